//! The latency histograms and the counts of a run.

use hdrhistogram::Histogram;
use ironbird_world::message::Outcome;
use ironbird_world::stage::Stage;

use crate::pacer::Tick;

/// Longer times count as this: an hour.
const LONGEST_NS: u64 = 3_600_000_000_000;
const DIGITS: u8 = 3;

/// Times, to three digits. It grows with the longest, to 264 KiB at most.
#[derive(Clone, Debug)]
pub struct Series(Histogram<u64>);

impl Default for Series {
    fn default() -> Self {
        Self(Histogram::new(DIGITS).expect("it takes up to five digits"))
    }
}

impl Series {
    /// Adds one.
    pub fn record(&mut self, duration_ns: u64) {
        self.record_many(duration_ns, 1);
    }

    fn record_many(&mut self, duration_ns: u64, count: u64) {
        // It fails only for a time that it cannot grow to.
        let _ = self.0.record_n(duration_ns.min(LONGEST_NS), count);
    }

    /// How many there are.
    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// The time that `percentile` % of them do not exceed; 0 if there are none.
    pub fn percentile_us(&self, percentile: f64) -> f64 {
        self.0.value_at_percentile(percentile) as f64 / 1000.0
    }

    /// Their mean; 0 if there are none.
    pub fn mean_us(&self) -> f64 {
        self.0.mean() / 1000.0
    }

    /// How many are longer than this.
    pub(crate) fn count_over(&self, limit_us: f64) -> u64 {
        self.count() - self.0.count_between(0, (limit_us * 1000.0) as u64)
    }

    /// In nanoseconds.
    pub fn histogram(&self) -> &Histogram<u64> {
        &self.0
    }
}

/// What was measured.
#[derive(Clone, Debug)]
pub struct Timing {
    /// Frames that were run.
    pub frames: u64,
    /// Deadlines whose frame was skipped, or was not finished within one period.
    pub missed: u64,
    /// Those of the missed that got no frame, by which simulation time fell behind the clock.
    pub skipped: u64,
    /// Those of the missed that were the swarms': a result that was not ready in its frame.
    pub late: u64,
    /// Those of the skipped that passed while the ground under an entity was being read.
    pub terrain_late: u64,
    outcomes: [u64; Outcome::ALL.len()],
    histograms: Vec<Series>,
}

impl Default for Timing {
    fn default() -> Self {
        let histograms = Stage::ALL.iter().map(|_| Series::default()).collect();
        Self {
            frames: 0,
            missed: 0,
            skipped: 0,
            late: 0,
            terrain_late: 0,
            outcomes: [0; _],
            histograms,
        }
    }
}

impl Timing {
    /// For the loop. Its histograms are grown to the full and emptied, so that it never allocates or
    /// takes a page fault later.
    pub(crate) fn resident() -> Self {
        let mut timing = Self::default();
        for &stage in Stage::ALL.iter().filter(|stage| stage.is_timed_by_loop()) {
            timing.record(stage, LONGEST_NS);
            timing.histograms[stage as usize].0.reset();
        }
        timing
    }

    pub(crate) fn record(&mut self, stage: Stage, duration_ns: u64) {
        self.histograms[stage as usize].record(duration_ns);
    }

    /// Takes the loop's own figures, which lack nothing, in place of what it has heard of them.
    pub(crate) fn correct(&mut self, loops: &Self) {
        let heard = std::mem::replace(self, Self { histograms: Vec::new(), ..*loops }).histograms;
        let choose = |(&stage, heard): (&Stage, _)| {
            if stage.is_timed_by_loop() { loops.of(stage).clone() } else { heard }
        };
        self.histograms = Stage::ALL.iter().zip(heard).map(choose).collect();
    }

    /// The samples of one stage.
    pub fn of(&self, stage: Stage) -> &Series {
        &self.histograms[stage as usize]
    }

    /// How many messages had this outcome.
    pub fn messages(&self, outcome: Outcome) -> u64 {
        self.outcomes[outcome as usize]
    }

    pub(crate) fn count_message(&mut self, outcome: Outcome) {
        self.outcomes[outcome as usize] += 1;
    }

    pub(crate) fn count_late_terrain(&mut self) {
        self.terrain_late += 1;
        self.skipped += 1;
        self.missed += 1;
    }

    pub(crate) fn record_deadline(&mut self, tick: Tick, end_ns: u64, period_ns: u64) {
        self.missed += tick.missed(end_ns, period_ns);
        self.skipped += tick.skipped;
        for (late_ns, count) in tick.latenesses(period_ns) {
            self.histograms[Stage::Wake as usize].record_many(late_ns, count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stall_counts_once_for_each_deadline_that_it_swallowed() {
        let mut timing = Timing::default();
        let tick = Tick { start_ns: 20_000_000, skipped: 980, ..Tick::default() };
        timing.record_deadline(tick, 20_001_000, 1_000_000);
        assert_eq!((timing.missed, timing.of(Stage::Wake).count()), (981, 981));
        assert!((timing.of(Stage::Wake).percentile_us(100.0) / 1e6 - 1.0).abs() < 0.002);
        assert!((timing.of(Stage::Wake).percentile_us(50.0) / 510e3 - 1.0).abs() < 0.04);
    }
}
