//! A mirror's estimate of the backend's monotonic clock, from round trips as in NTP.

/// Two quartz clocks drift apart by no more than one part in this many.
const DRIFT_DIVISOR: u64 = 10_000;

/// The four timestamps of a request from the mirror and the backend's reply.
pub(crate) struct RoundTrip {
    /// When the request left, on the mirror's clock.
    pub(crate) mirror_sent_ns: u64,
    /// When the request arrived, on the backend's clock.
    pub(crate) backend_received_ns: u64,
    /// When the reply left, on the backend's clock.
    pub(crate) backend_sent_ns: u64,
    /// When the reply arrived, on the mirror's clock.
    pub(crate) mirror_received_ns: u64,
}

/// The backend's clock, less the mirror's, lies within `uncertainty_ns` of `offset_ns`.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct ClockEstimate {
    pub(crate) offset_ns: i64,
    pub(crate) uncertainty_ns: u64,
    /// When that was so, on the mirror's clock.
    valid_at_ns: u64,
}

impl ClockEstimate {
    /// Nothing is assumed about how the time on the network is divided between the two directions,
    /// so the uncertainty is half of that time.
    pub(crate) fn from_round_trip(trip: RoundTrip) -> Self {
        let mirror_middle_ns = trip.mirror_sent_ns.midpoint(trip.mirror_received_ns);
        let backend_middle_ns = trip.backend_received_ns.midpoint(trip.backend_sent_ns);
        let total_ns = trip.mirror_received_ns.saturating_sub(trip.mirror_sent_ns);
        let at_backend_ns = trip.backend_sent_ns.saturating_sub(trip.backend_received_ns);
        let on_network_ns = total_ns.saturating_sub(at_backend_ns);
        Self {
            offset_ns: backend_middle_ns.wrapping_sub(mirror_middle_ns) as i64,
            uncertainty_ns: on_network_ns / 2 + 1,
            valid_at_ns: trip.mirror_received_ns,
        }
    }

    /// This estimate, with the uncertainty that drift may have given it by `now_ns`.
    pub(crate) fn aged(self, now_ns: u64) -> Self {
        let drift_ns = now_ns.saturating_sub(self.valid_at_ns) / DRIFT_DIVISOR;
        Self { uncertainty_ns: self.uncertainty_ns + drift_ns, valid_at_ns: now_ns, ..self }
    }

    /// Takes `newer` in place of this estimate, unless this one is still the more certain.
    pub(crate) fn refine(&mut self, newer: Self) {
        if newer.uncertainty_ns <= self.aged(newer.valid_at_ns).uncertainty_ns {
            *self = newer;
        }
    }

    pub(crate) fn backend_time_ns(&self, mirror_ns: u64) -> u64 {
        mirror_ns.saturating_add_signed(self.offset_ns)
    }

    pub(crate) fn mirror_time_ns(&self, backend_ns: u64) -> u64 {
        backend_ns.saturating_sub_signed(self.offset_ns)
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
            let true_backend_ns = |mirror_ns: u64| {
                let drift_ns = (mirror_ns - start_ns) as i64 * drift_ppm / 1_000_000;
                mirror_ns.saturating_add_signed(offset_ns + drift_ns)
            };
            let mut clock = ClockEstimate { uncertainty_ns: u64::MAX / 2, ..Default::default() };
            for (round, [up_ns, at_backend_ns, down_ns]) in (0..).zip(trips) {
                let sent_ns = start_ns + round * 100_000_000;
                let received_ns = sent_ns + up_ns + at_backend_ns + down_ns;
                clock.refine(ClockEstimate::from_round_trip(RoundTrip {
                    mirror_sent_ns: sent_ns,
                    backend_received_ns: true_backend_ns(sent_ns + up_ns),
                    backend_sent_ns: true_backend_ns(sent_ns + up_ns + at_backend_ns),
                    mirror_received_ns: received_ns,
                }));
                let bound_ns = clock.aged(received_ns).uncertainty_ns;
                let error_ns =
                    clock.backend_time_ns(received_ns).abs_diff(true_backend_ns(received_ns));
                // The slack is for drift within the round trip itself.
                prop_assert!(error_ns <= bound_ns + 2000);
                prop_assert!(bound_ns <= (up_ns + down_ns) / 2 + 100);
            }
        }
    }
}
