//! Finds how late each of an entity's PDUs is from its timestamp, while the sender's clock is sound.
//!
//! Some senders put milliseconds, hundredths of a second or a count where the timestamp belongs.
//! Every PDU of theirs would seem later than the last. So stamps are used only while they have
//! lately advanced as far as the time of arrival has.

/// A longer delay is taken for a jump of the sender's clock.
pub(super) const MAX_DELAY_S: f64 = 0.5;
/// The pace is judged over this much of the recent past.
const MIN_SPAN_S: f64 = 0.15;
const MAX_SPAN_S: f64 = 10.0;
/// Stamps keep pace if they are within this share of that span, plus a time for the scheduler.
const TOLERANCE: f64 = 0.02;
const TOLERANCE_S: f64 = 0.002;
/// Once they have kept pace, they are trusted for this long, and for at least this many PDUs.
const TRUST_S: f64 = 1.0;
const TRUST_PDUS: u8 = 3;
/// A delay is measured against the quickest PDU of this period and of the one before.
const PERIOD_S: f64 = 2.0;

/// The last PDU at which the stamps had kept pace.
#[derive(Clone, Copy)]
struct Agreement {
    ago_s: f64,
    ago_pdus: u8,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    span_s: f64,
    /// By how much less than `span_s` the stamps have advanced.
    lag_s: f64,
    agreement: Option<Agreement>,
    has_jumped: bool,
    period_age_s: f64,
    /// How much later the last PDU was than the quickest of this period, and of the one before.
    delays_s: [f64; 2],
}

impl Pace {
    /// Whether the stamps have been seen not to keep pace.
    pub(super) fn is_refuted(&self) -> bool {
        self.agreement.is_none() && (self.has_jumped || self.span_s >= MIN_SPAN_S)
    }

    /// Takes a PDU that came `elapsed_s` after the last, with a stamp `step_s` after that one's.
    /// Gives how much longer it took than the quickest, or 0 if that is not known.
    pub(super) fn delay_s(&mut self, elapsed_s: f64, step_s: f64) -> f64 {
        let lost_s = elapsed_s - step_s;
        if lost_s.abs() > MAX_DELAY_S {
            *self = Self { has_jumped: true, ..Self::default() };
            return 0.0;
        }
        self.judge(elapsed_s, lost_s);
        self.period_age_s += elapsed_s;
        self.delays_s = self.delays_s.map(|delay_s| (delay_s + lost_s).max(0.0));
        if self.period_age_s >= PERIOD_S {
            self.period_age_s = 0.0;
            self.delays_s = [0.0, self.delays_s[0]];
        }
        let delay_s = self.delays_s[0].max(self.delays_s[1]);
        let is_known = self.agreement.is_some() && step_s > 0.0 && delay_s <= MAX_DELAY_S;
        if is_known { delay_s } else { 0.0 }
    }

    fn judge(&mut self, elapsed_s: f64, lost_s: f64) {
        self.span_s += elapsed_s;
        self.lag_s += lost_s;
        if self.span_s > MAX_SPAN_S {
            self.lag_s *= MAX_SPAN_S / self.span_s;
            self.span_s = MAX_SPAN_S;
        }
        if self.span_s >= MIN_SPAN_S && self.lag_s.abs() <= TOLERANCE * self.span_s + TOLERANCE_S {
            self.agreement = Some(Agreement { ago_s: 0.0, ago_pdus: 0 });
        } else if let Some(last) = &mut self.agreement {
            last.ago_s += elapsed_s;
            last.ago_pdus = last.ago_pdus.saturating_add(1);
            if last.ago_s > TRUST_S && last.ago_pdus > TRUST_PDUS {
                self.agreement = None;
            }
        }
    }
}
