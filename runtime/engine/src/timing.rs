//! The latency histograms and the counts of a run.

use hdrhistogram::Histogram;
use ironbird_world::message::Outcome;
use ironbird_world::stage::Stage;

use crate::pacer::Tick;

/// Longer times count as this: an hour.
const LONGEST_NS: u64 = 3_600_000_000_000;
/// A stall's skipped deadlines are recorded in at most this many groups, to bound the work.
const STALL_GROUPS: u64 = 64;

/// Times, to three digits. Recording never allocates.
#[derive(Clone, Debug)]
pub struct Series(Histogram<u64>);

impl Default for Series {
    fn default() -> Self {
        let mut histogram =
            Histogram::new_with_bounds(1, LONGEST_NS, 3).expect("the bounds are in order");
        // Emptying a histogram writes every count, so that the loop takes no page fault later.
        histogram.saturating_record(1);
        histogram.reset();
        Self(histogram)
    }
}

impl Series {
    /// Adds one.
    pub fn record(&mut self, duration_ns: u64) {
        self.0.saturating_record(duration_ns);
    }

    /// How many there are.
    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// The time that `percentile` % of them do not exceed; 0 if there are none.
    pub fn percentile_us(&self, percentile: f64) -> f64 {
        self.0.value_at_percentile(percentile) as f64 / 1000.0
    }
}

/// What was measured. Recording never allocates.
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
    outcomes: [u64; Outcome::ALL.len()],
    histograms: Vec<Series>,
}

impl Default for Timing {
    fn default() -> Self {
        let histograms = Stage::ALL.iter().map(|_| Series::default()).collect();
        Self { frames: 0, missed: 0, skipped: 0, late: 0, outcomes: [0; _], histograms }
    }
}

impl Timing {
    /// Adds one sample.
    pub fn record(&mut self, stage: Stage, duration_ns: u64) {
        self.histograms[stage as usize].record(duration_ns);
    }

    /// Adds all that another has measured.
    pub fn add(&mut self, other: &Self) {
        self.frames += other.frames;
        self.missed += other.missed;
        self.skipped += other.skipped;
        self.late += other.late;
        self.outcomes.iter_mut().zip(other.outcomes).for_each(|(ours, theirs)| *ours += theirs);
        for (ours, theirs) in self.histograms.iter_mut().zip(&other.histograms) {
            ours.0 += &theirs.0;
        }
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

    pub(crate) fn record_deadline(&mut self, tick: Tick, end_ns: u64, period_ns: u64) {
        let late_ns = tick.start_ns - tick.deadline_ns;
        self.record(Stage::Wake, late_ns);
        self.missed += tick.skipped + u64::from(end_ns - tick.deadline_ns > period_ns);
        self.skipped += tick.skipped;
        // Left out, the deadlines that a stall swallowed would flatter the percentiles.
        let group = tick.skipped.div_ceil(STALL_GROUPS).max(1);
        for first in (0..tick.skipped).step_by(group as usize) {
            let count = group.min(tick.skipped - first);
            let worst_ns = late_ns + (first + count) * period_ns;
            self.histograms[Stage::Wake as usize].0.saturating_record_n(worst_ns, count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stall_counts_once_for_each_deadline_that_it_swallowed() {
        let mut timing = Timing::default();
        let tick = Tick { deadline_ns: 0, start_ns: 20_000_000, skipped: 980 };
        timing.record_deadline(tick, 20_001_000, 1_000_000);
        assert_eq!((timing.missed, timing.of(Stage::Wake).count()), (981, 981));
        assert!((timing.of(Stage::Wake).percentile_us(100.0) / 1e6 - 1.0).abs() < 0.002);
        assert!((timing.of(Stage::Wake).percentile_us(50.0) / 510e3 - 1.0).abs() < 0.04);
    }
}
