//! Decides how long before a deadline the loop stops sleeping and spins.

/// With less than this to go before a deadline, warming the caches could make the frame late.
pub(super) const WARM_UP_NS: u64 = 30_000;
/// The spin may take this share of an ordinary frame's period, within the two limits below.
const ALLOWANCE_PERCENT: u64 = 7;
const MIN_ALLOWANCE_NS: u64 = 70_000;
const MAX_ALLOWANCE_NS: u64 = 500_000;
/// A late wake-up is forgotten over about this many frames, so the margin covers all but one in
/// some thousands.
const DECAY_FRAMES: u64 = 4096;
/// The running median of the lateness moves by at most this much in a frame.
const MEDIAN_STEP_NS: u64 = 250;

/// The spin's length, which adapts to how late this machine ends a sleep.
pub(super) struct SpinMargin {
    /// The length that the scenario asks for, which turns the adaptation off.
    fixed_ns: Option<u64>,
    period_ns: u64,
    median_lateness_ns: u64,
    worst_lateness_ns: u64,
}

impl SpinMargin {
    /// A margin that is not fixed starts at its largest.
    pub(super) fn new(fixed_ns: Option<u64>, period_ns: u64) -> Self {
        Self { fixed_ns, period_ns, median_lateness_ns: 0, worst_lateness_ns: MAX_ALLOWANCE_NS }
    }

    fn max_ns(&self) -> u64 {
        let allowance_ns = self.period_ns * ALLOWANCE_PERCENT / 100;
        self.median_lateness_ns + allowance_ns.clamp(MIN_ALLOWANCE_NS, MAX_ALLOWANCE_NS)
    }

    /// The margin for the next frame. It is never more than half a period.
    pub(super) fn margin_ns(&self) -> u64 {
        let adapted_ns = (self.worst_lateness_ns * 5 / 4 + WARM_UP_NS).min(self.max_ns());
        self.fixed_ns.unwrap_or(adapted_ns).min(self.period_ns / 2)
    }

    /// Takes in a sleep that has ended `late_ns` after it was meant to.
    pub(super) fn record_wake_up(&mut self, late_ns: u64) {
        let median_ns = self.median_lateness_ns;
        self.median_lateness_ns =
            late_ns.clamp(median_ns.saturating_sub(MEDIAN_STEP_NS), median_ns + MEDIAN_STEP_NS);
        let decayed_ns = self.worst_lateness_ns - self.worst_lateness_ns.div_ceil(DECAY_FRAMES);
        self.worst_lateness_ns = decayed_ns.max(late_ns).min(self.max_ns());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The margin at 1 kHz, after many wake-ups that are `usual_us` late, and each 500th `worst_us`.
    fn settled_margin_us(fixed_ns: Option<u64>, usual_us: u64, worst_us: u64) -> u64 {
        let mut margin = SpinMargin::new(fixed_ns, 1_000_000);
        for frame in 1..=50_000 {
            let late_us = if frame % 500 == 0 { worst_us } else { usual_us };
            margin.record_wake_up(1000 * late_us);
        }
        margin.margin_ns() / 1000
    }

    #[test]
    fn margin_covers_the_late_wake_ups_of_its_machine_as_far_as_its_allowance_goes() {
        assert_eq!(settled_margin_us(None, 2, 8), 40);
        assert_eq!(settled_margin_us(None, 20, 40), 80);
        assert_eq!(settled_margin_us(None, 20, 5000), 90);
        assert_eq!(settled_margin_us(None, 700, 700), 500);
        assert_eq!(settled_margin_us(Some(0), 20, 5000), 0);
        assert_eq!(settled_margin_us(Some(70_000), 20, 5000), 70);
    }
}
