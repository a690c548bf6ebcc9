//! Finds from its timestamp how late each update of an entity is, while the sender's clock is
//! sound.
//!
//! Some senders put milliseconds, hundredths of a second or a count where the timestamp belongs.
//! Every update of theirs would seem later than the last. So timestamps are used only while they
//! keep pace: while they have lately advanced as far as the time of arrival has.

/// A longer delay is taken for a jump of the sender's clock.
pub(super) const MAX_DELAY_S: f64 = 0.5;
/// The pace is judged over a window of the recent past that is between these two lengths.
const MIN_WINDOW_S: f64 = 0.15;
const MAX_WINDOW_S: f64 = 10.0;
/// Timestamps keep pace if they are within this fraction of the window, plus a time for the
/// scheduler.
const TOLERANCE_FRACTION: f64 = 0.02;
const TOLERANCE_S: f64 = 0.002;
/// Once timestamps have kept pace, they are trusted for this long, and for at least this many
/// updates.
const TRUST_S: f64 = 1.0;
const TRUST_UPDATES: u8 = 3;
/// A delay is measured against the quickest update of this period and of the one before.
const PERIOD_S: f64 = 2.0;

/// How long ago the timestamps last kept pace.
#[derive(Clone, Copy)]
struct Trust {
    age_s: f64,
    age_updates: u8,
}

#[derive(Clone, Copy, Default)]
pub(super) struct DelayEstimator {
    window_s: f64,
    /// By how much less than `window_s` the timestamps have advanced.
    lag_s: f64,
    trust: Option<Trust>,
    has_clock_jumped: bool,
    period_age_s: f64,
    /// How much later the last update was than the quickest of this period.
    delay_in_period_s: f64,
    /// How much later the last update was than the quickest since the start of the period before.
    delay_in_previous_period_s: f64,
}

impl DelayEstimator {
    /// Whether the timestamps have been seen not to keep pace.
    pub(super) fn distrusts_timestamps(&self) -> bool {
        self.trust.is_none() && (self.has_clock_jumped || self.window_s >= MIN_WINDOW_S)
    }

    /// Takes an update that arrived `elapsed_s` after the last, with a timestamp `timestamp_step_s`
    /// after that one's. Returns how much longer it took than the quickest, or 0 if that is
    /// unknown.
    pub(super) fn measure_delay_s(&mut self, elapsed_s: f64, timestamp_step_s: f64) -> f64 {
        let added_delay_s = elapsed_s - timestamp_step_s;
        if added_delay_s.abs() > MAX_DELAY_S {
            *self = Self { has_clock_jumped: true, ..Self::default() };
            return 0.0;
        }
        self.update_trust(elapsed_s, added_delay_s);

        self.delay_in_period_s = (self.delay_in_period_s + added_delay_s).max(0.0);
        self.delay_in_previous_period_s =
            (self.delay_in_previous_period_s + added_delay_s).max(0.0);
        self.period_age_s += elapsed_s;
        if self.period_age_s >= PERIOD_S {
            self.period_age_s = 0.0;
            self.delay_in_previous_period_s = self.delay_in_period_s;
            self.delay_in_period_s = 0.0;
        }
        let delay_s = self.delay_in_period_s.max(self.delay_in_previous_period_s);
        let is_known = self.trust.is_some() && timestamp_step_s > 0.0 && delay_s <= MAX_DELAY_S;
        if is_known { delay_s } else { 0.0 }
    }

    fn update_trust(&mut self, elapsed_s: f64, added_delay_s: f64) {
        self.window_s += elapsed_s;
        self.lag_s += added_delay_s;
        if self.window_s > MAX_WINDOW_S {
            self.lag_s *= MAX_WINDOW_S / self.window_s;
            self.window_s = MAX_WINDOW_S;
        }
        let tolerance_s = TOLERANCE_FRACTION * self.window_s + TOLERANCE_S;
        if self.window_s >= MIN_WINDOW_S && self.lag_s.abs() <= tolerance_s {
            self.trust = Some(Trust { age_s: 0.0, age_updates: 0 });
        } else if let Some(trust) = &mut self.trust {
            trust.age_s += elapsed_s;
            trust.age_updates = trust.age_updates.saturating_add(1);
            if trust.age_s > TRUST_S && trust.age_updates > TRUST_UPDATES {
                self.trust = None;
            }
        }
    }
}
