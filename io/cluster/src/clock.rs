//! A mirror's estimate of the backend's monotonic clock, from questions and their answers.

/// Two quartz clocks drift apart by no more than one part in this many.
const DRIFT: u64 = 10_000;

/// The backend's clock, less the mirror's, lies within `uncertainty_ns` of `offset_ns`.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Clock {
    pub(super) offset_ns: i64,
    pub(super) uncertainty_ns: u64,
    /// When that was so, on the mirror's clock.
    at_ns: u64,
}

impl Clock {
    /// `ours` are when a question left and its answer came; `theirs` when it came and the answer left.
    /// Nothing is assumed of how the round trip is divided, so the bound is half of it.
    pub(super) fn measured(
        [asked_ns, told_ns]: [u64; 2],
        [heard_ns, answered_ns]: [u64; 2],
    ) -> Self {
        Self {
            offset_ns: heard_ns.midpoint(answered_ns).wrapping_sub(asked_ns.midpoint(told_ns))
                as i64,
            uncertainty_ns: told_ns
                .saturating_sub(asked_ns)
                .saturating_sub(answered_ns.saturating_sub(heard_ns))
                / 2
                + 1,
            at_ns: told_ns,
        }
    }

    /// The same, with the bound that still holds at `now_ns`.
    pub(super) fn aged(self, now_ns: u64) -> Self {
        Self {
            uncertainty_ns: self.uncertainty_ns + now_ns.saturating_sub(self.at_ns) / DRIFT,
            at_ns: now_ns,
            ..self
        }
    }

    /// Keeps whichever has the tighter bound.
    pub(super) fn refine(&mut self, newer: Self) {
        if newer.uncertainty_ns <= self.aged(newer.at_ns).uncertainty_ns {
            *self = newer;
        }
    }

    pub(super) fn theirs(&self, ours_ns: u64) -> u64 {
        ours_ns.saturating_add_signed(self.offset_ns)
    }

    pub(super) fn ours(&self, theirs_ns: u64) -> u64 {
        theirs_ns.saturating_sub_signed(self.offset_ns)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn true_offset_is_within_the_bound_however_the_paths_differ_and_the_clocks_drift(
            offset_ns in -(1_i64 << 50)..1 << 50,
            drift_ppm in -95_i64..95,
            trips in prop::collection::vec([1000_u64..9_000_000, 0..900_000, 1000..9_000_000], 1..40),
        ) {
            let start_ns = 1_u64 << 51;
            let theirs = |ours_ns: u64| ours_ns.saturating_add_signed(offset_ns + (ours_ns - start_ns) as i64 * drift_ppm / 1_000_000);
            let mut clock = Clock { uncertainty_ns: u64::MAX / 2, ..Clock::default() };
            for (round, [there_ns, held_ns, back_ns]) in (0..).zip(trips) {
                let asked_ns = start_ns + round * 100_000_000;
                let (heard_ns, told_ns) = (asked_ns + there_ns, asked_ns + there_ns + held_ns + back_ns);
                clock.refine(Clock::measured([asked_ns, told_ns], [heard_ns, heard_ns + held_ns].map(theirs)));
                let bound_ns = clock.aged(told_ns).uncertainty_ns;
                // The slack is for drift within the round trip itself.
                prop_assert!(clock.theirs(told_ns).abs_diff(theirs(told_ns)) <= bound_ns + 2000);
                prop_assert!(bound_ns <= (there_ns + back_ns) / 2 + 100);
            }
        }
    }
}
