//! How long before a deadline the loop stops sleeping and spins.

use crate::pacer::WARM_UP_NS;

/// What the spin may take of an ordinary frame: a tenth of the period, between these.
const ALLOWANCE_NS: (u64, u64) = (100_000, 500_000);
/// A late wake-up is forgotten over about this many frames, so the margin covers all but one in
/// some thousands.
const MEMORY: u64 = 4096;
/// The usual lateness is a median, which moves by this much a frame.
const CREEP_NS: u64 = 250;

pub(crate) struct Margin {
    fixed_ns: Option<u64>,
    period_ns: u64,
    usual_ns: u64,
    worst_ns: u64,
}

impl Margin {
    /// Unless it is fixed, it starts at its largest.
    pub(crate) fn new(fixed_ns: Option<u64>, period_ns: u64) -> Self {
        Self { fixed_ns, period_ns, usual_ns: 0, worst_ns: ALLOWANCE_NS.1 }
    }

    fn most_ns(&self) -> u64 {
        self.usual_ns + (self.period_ns / 10).clamp(ALLOWANCE_NS.0, ALLOWANCE_NS.1)
    }

    pub(crate) fn ns(&self) -> u64 {
        let adapted_ns = || (self.worst_ns * 5 / 4 + WARM_UP_NS).min(self.most_ns());
        self.fixed_ns.unwrap_or_else(adapted_ns).min(self.period_ns / 2)
    }

    /// A sleep has ended this much later than was asked.
    pub(crate) fn note(&mut self, late_ns: u64) {
        self.usual_ns =
            late_ns.clamp(self.usual_ns.saturating_sub(CREEP_NS), self.usual_ns + CREEP_NS);
        let fading_ns = self.worst_ns - self.worst_ns.div_ceil(MEMORY);
        self.worst_ns = fading_ns.max(late_ns).min(self.most_ns());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In µs, at 1 kHz, after wake-ups that are `usual_us` late and each 500th `worst_us`.
    fn settled(fixed_ns: Option<u64>, usual_us: u64, worst_us: u64) -> u64 {
        let mut margin = Margin::new(fixed_ns, 1_000_000);
        (1..=50_000).for_each(|frame| {
            margin.note(1000 * if frame % 500 == 0 { worst_us } else { usual_us })
        });
        margin.ns() / 1000
    }

    #[test]
    fn margin_covers_the_late_wake_ups_of_its_machine_as_far_as_a_tenth_of_a_processor_allows() {
        assert_eq!(settled(None, 2, 8), 40);
        assert_eq!(settled(None, 20, 60), 105);
        assert_eq!(settled(None, 20, 5000), 120);
        assert_eq!(settled(None, 700, 700), 500);
        assert_eq!([Some(0), Some(70_000)].map(|fixed_ns| settled(fixed_ns, 20, 5000)), [0, 70]);
    }
}
