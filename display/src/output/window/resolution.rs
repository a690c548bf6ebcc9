//! Trades the resolution of the outside world for rate, on a host that is too slow to have both.

/// The resolutions, as shares of the window's width and height. Each has about half the pixels of the one
/// before, since a smaller step would not repay the cost of enlarging the image.
const RESOLUTIONS: [f64; 5] = [1.0, 0.7, 0.5, 1.0 / 3.0, 0.25];
/// A rendered frame that takes longer than this is too slow. An input waits half as long again for its
/// swap, on average, so this keeps it under 50 ms, and the rate over 30 a second.
const MAX_TIME_NS: u64 = 30_000_000;
/// A finer resolution is taken if it is expected to take no longer than this.
const COMFORTABLE_TIME_NS: u64 = 25_000_000;
/// Each decision goes by the median of this many rendered frames, so that one pause changes nothing.
const SAMPLE_COUNT: usize = 7;
/// After a step down, this many decisions pass before a step up. So the image does not pump.
const SETTLING_DECISIONS: u32 = 12;
/// If the coarsest resolution takes over this share of the full one's time, pixels are not what is slow.
const USELESS_SHARE: f64 = 0.9;
/// The full resolution is then kept for this many decisions.
const GIVEN_UP_DECISIONS: u32 = 100;

#[derive(Default)]
pub(super) struct ResolutionControl {
    /// The index of the present resolution.
    step: usize,
    times_ns: Vec<u64>,
    /// The time at each finer resolution, when it was last left.
    left_at_ns: [u64; RESOLUTIONS.len()],
    /// The first time that was measured at the present resolution.
    arrived_at_ns: Option<u64>,
    /// For how many more decisions the resolution may not be made finer.
    decisions_until_finer: u32,
    /// For how many more it may not be made coarser.
    decisions_until_coarser: u32,
}

impl ResolutionControl {
    /// The resolution of the next rendered frame.
    pub(super) fn resolution(&self) -> f64 {
        RESOLUTIONS[self.step]
    }

    /// Takes in how long a rendered frame took, without any wait for the monitor or for other channels.
    pub(super) fn record(&mut self, time_ns: u64) {
        self.times_ns.push(time_ns);
        if self.times_ns.len() == SAMPLE_COUNT {
            self.times_ns.sort_unstable();
            let median_ns = self.times_ns[SAMPLE_COUNT / 2];
            self.times_ns.clear();
            self.decide(median_ns);
        }
    }

    fn decide(&mut self, time_ns: u64) {
        self.decisions_until_finer = self.decisions_until_finer.saturating_sub(1);
        self.decisions_until_coarser = self.decisions_until_coarser.saturating_sub(1);
        let is_first_here = self.arrived_at_ns.is_none();
        let arrived_at_ns = *self.arrived_at_ns.get_or_insert(time_ns);
        let is_coarsest = self.step == RESOLUTIONS.len() - 1;

        if time_ns > MAX_TIME_NS {
            if is_coarsest
                && is_first_here
                && time_ns as f64 > USELESS_SHARE * self.left_at_ns[0] as f64
            {
                self.go_to(0);
                self.decisions_until_coarser = GIVEN_UP_DECISIONS;
            } else if !is_coarsest && self.decisions_until_coarser == 0 {
                self.left_at_ns[self.step] = time_ns;
                self.go_to(self.step + 1);
                self.decisions_until_finer = SETTLING_DECISIONS;
            }
        } else if self.step > 0 && self.decisions_until_finer == 0 {
            // The host's speed may have changed between those two times, so their ratio is kept plausible.
            let ratio =
                (self.left_at_ns[self.step - 1] as f64 / arrived_at_ns as f64).clamp(1.3, 2.0);
            if time_ns as f64 * ratio <= COMFORTABLE_TIME_NS as f64 {
                self.go_to(self.step - 1);
            }
        }
    }

    fn go_to(&mut self, step: usize) {
        self.step = step;
        self.arrived_at_ns = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Draws on a host that takes `fixed_ms` and, at the full resolution, `pixels_ms` more. Returns each
    /// resolution that was taken in turn.
    fn draw(control: &mut ResolutionControl, fixed_ms: f64, pixels_ms: f64) -> Vec<f64> {
        let mut resolutions = Vec::new();
        for _ in 0..500 {
            let resolution = control.resolution();
            resolutions.push(resolution);
            control.record(((fixed_ms + pixels_ms * resolution * resolution) * 1e6) as u64);
        }
        resolutions.dedup();
        resolutions
    }

    #[test]
    fn slow_host_settles_at_the_finest_resolution_that_is_quick_enough_and_recovers() {
        let mut control = ResolutionControl::default();
        assert_eq!(draw(&mut control, 5.0, 20.0), [1.0]);
        assert_eq!(draw(&mut control, 12.0, 50.0), [1.0, 0.7, 0.5]);
        assert_eq!(draw(&mut control, 12.0, 50.0), [0.5]);
        assert_eq!(draw(&mut control, 3.0, 10.0), [0.5, 0.7, 1.0]);
    }

    #[test]
    fn single_pause_changes_nothing() {
        let mut control = ResolutionControl::default();
        control.record(2_000_000_000);
        assert_eq!(draw(&mut control, 5.0, 10.0), [1.0]);
    }

    #[test]
    fn image_stays_sharp_if_fewer_pixels_do_not_help() {
        let resolutions = draw(&mut ResolutionControl::default(), 60.0, 2.0);
        assert_eq!(resolutions, [&RESOLUTIONS[..], &[1.0]].concat());
    }
}
