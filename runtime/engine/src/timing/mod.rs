//! What the loop measures: the latency histograms and the counts of a run.

pub(crate) mod frame_start;
pub(crate) mod stopwatch;
pub(crate) mod trace;

use frame_start::FrameStart;
use hdrhistogram::Histogram;
use ironbird_world::message::Outcome;
use ironbird_world::stage::Stage;

/// A longer duration is recorded as this, which is an hour.
const MAX_DURATION_NS: u64 = 3_600_000_000_000;
const SIGNIFICANT_DIGITS: u8 = 3;

/// A histogram of durations, to three digits. It grows with the longest, to 264 KiB at most.
#[derive(Clone, Debug)]
pub struct Series(Histogram<u64>);

impl Default for Series {
    fn default() -> Self {
        Self(Histogram::new(SIGNIFICANT_DIGITS).expect("it takes up to five digits"))
    }
}

impl Series {
    /// Adds one sample.
    pub fn record(&mut self, duration_ns: u64) {
        self.record_many(duration_ns, 1);
    }

    fn record_many(&mut self, duration_ns: u64, count: u64) {
        // This fails only for a duration that the histogram cannot grow to.
        let _ = self.0.record_n(duration_ns.min(MAX_DURATION_NS), count);
    }

    /// How many samples there are.
    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// The duration that `percentile` % of the samples do not exceed; 0 if there are none.
    pub fn percentile_us(&self, percentile: f64) -> f64 {
        self.0.value_at_percentile(percentile) as f64 / 1000.0
    }

    /// The mean of the samples; 0 if there are none.
    pub fn mean_us(&self) -> f64 {
        self.0.mean() / 1000.0
    }

    /// How many samples are longer than `limit_us`.
    pub(crate) fn count_over(&self, limit_us: f64) -> u64 {
        self.count() - self.0.count_between(0, (limit_us * 1000.0) as u64)
    }

    /// The histogram itself, in nanoseconds.
    pub fn histogram(&self) -> &Histogram<u64> {
        &self.0
    }
}

/// A run's counts of frames, deadlines and messages, and a [`Series`] for each stage.
#[derive(Clone, Debug)]
pub struct Timing {
    /// The frames that were run.
    pub frames: u64,
    /// The deadlines whose frame was skipped, or was not finished within one period.
    pub missed: u64,
    /// The missed deadlines that got no frame, by which simulation time fell behind the clock.
    pub skipped: u64,
    /// The missed deadlines at which a rate group's result was not ready.
    pub rate_group_late: u64,
    /// The skipped deadlines that passed while the ground under an entity was being read.
    pub terrain_late: u64,
    outcomes: [u64; Outcome::ALL.len()],
    stages: Vec<Series>,
}

impl Default for Timing {
    fn default() -> Self {
        let stages = vec![Series::default(); Stage::ALL.len()];
        Self {
            frames: 0,
            missed: 0,
            skipped: 0,
            rate_group_late: 0,
            terrain_late: 0,
            outcomes: [0; _],
            stages,
        }
    }
}

impl Timing {
    /// Timing for the loop. Its histograms are grown to the full and emptied, so that the loop never
    /// allocates or takes a page fault in them.
    pub(crate) fn preallocated() -> Self {
        let mut timing = Self::default();
        for &stage in Stage::ALL.iter().filter(|stage| stage.is_timed_by_loop()) {
            timing.record(stage, MAX_DURATION_NS);
            timing.stages[stage as usize].0.reset();
        }
        timing
    }

    pub(crate) fn record(&mut self, stage: Stage, duration_ns: u64) {
        self.stages[stage as usize].record(duration_ns);
    }

    /// Replaces what has been gathered from the loop's traces, some of which may have been lost,
    /// with the loop's own complete figures. The stages that clients measure stay as they are.
    pub(crate) fn adopt_loop_figures(&mut self, of_loop: &Self) {
        let mut stages = std::mem::take(&mut self.stages);
        for &stage in Stage::ALL.iter().filter(|stage| stage.is_timed_by_loop()) {
            stages[stage as usize] = of_loop.of(stage).clone();
        }
        *self = Self { stages, ..*of_loop };
    }

    /// The samples of one stage.
    pub fn of(&self, stage: Stage) -> &Series {
        &self.stages[stage as usize]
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

    pub(crate) fn count_late_rate_group(&mut self) {
        self.rate_group_late += 1;
        self.missed += 1;
    }

    /// Records how late a frame started, and counts the deadlines that it missed.
    pub(crate) fn record_deadline(&mut self, start: FrameStart, end_ns: u64, period_ns: u64) {
        self.missed += start.missed(end_ns, period_ns);
        self.skipped += start.skipped;
        for lateness in start.latenesses(period_ns) {
            self.stages[Stage::Wake as usize].record_many(lateness.late_ns, lateness.deadlines);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stall_counts_once_for_each_deadline_that_it_swallowed() {
        let mut timing = Timing::default();
        let start = FrameStart { start_ns: 20_000_000, skipped: 980, ..FrameStart::default() };
        timing.record_deadline(start, 20_001_000, 1_000_000);
        let wake = timing.of(Stage::Wake);
        assert_eq!(timing.missed, 981);
        assert_eq!(wake.count(), 981);
        assert!((wake.percentile_us(100.0) / 1e6 - 1.0).abs() < 0.002);
        assert!((wake.percentile_us(50.0) / 510e3 - 1.0).abs() < 0.04);
    }
}
