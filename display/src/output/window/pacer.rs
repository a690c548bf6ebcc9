//! Decides when to begin each rendered frame. That is as late as will still be in time for the next
//! refresh, so that it is drawn from the newest state. Times are on the monotonic clock.

/// The time that is allowed for the scheduler, and for the swap itself.
const MARGIN_NS: u64 = 2_000_000;
/// The pacer allows for the slowest of this many recent rendered frames.
const HISTORY_LENGTH: usize = 32;

pub(super) struct Pacer {
    /// The monitor's refresh period.
    pub(super) period_ns: u64,
    /// When the next rendered frame should be begun.
    pub(super) next_start_ns: u64,
    recent_drawing_ns: [u64; HISTORY_LENGTH],
    recorded_count: usize,
}

impl Pacer {
    pub(super) fn new(refresh_hz: f64) -> Self {
        Self {
            period_ns: (1e9 / refresh_hz) as u64,
            next_start_ns: 0,
            recent_drawing_ns: [0; HISTORY_LENGTH],
            recorded_count: 0,
        }
    }

    /// Records when a rendered frame was begun, was ready to swap, and had been swapped.
    pub(super) fn record(&mut self, begun_ns: u64, drawn_ns: u64, swapped_ns: u64) {
        self.recent_drawing_ns[self.recorded_count % HISTORY_LENGTH] = drawn_ns - begun_ns;
        self.recorded_count += 1;

        let slowest_ns = self.recent_drawing_ns.into_iter().max().unwrap_or(0);
        let lead_ns = slowest_ns * 5 / 4 + MARGIN_NS;
        // With vertical sync a swap ends at a refresh, so the next refresh is one period later.
        let before_refresh_ns = (swapped_ns + self.period_ns).saturating_sub(lead_ns);
        // Without vertical sync only this holds the rate down, to a little above the monitor's.
        let earliest_ns = begun_ns + self.period_ns * 24 / 25;
        self.next_start_ns = before_refresh_ns.max(earliest_ns);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NS_PER_MS: u64 = 1_000_000;

    #[derive(PartialEq)]
    enum VerticalSync {
        On,
        Off,
    }

    #[derive(Debug, Default, PartialEq)]
    struct Pace {
        /// The time from one swap to the next.
        interval_ms: u64,
        /// The time from the beginning of a rendered frame to its swap.
        age_ms: u64,
    }

    /// The pace of the last of 200 rendered frames on a monitor of 50 Hz.
    fn settled_pace(drawing_ms: u64, sync: VerticalSync) -> Pace {
        let mut pacer = Pacer::new(50.0);
        let mut last_swap_ns = 0;
        let mut pace = Pace::default();
        for _ in 0..200 {
            let begun_ns = pacer.next_start_ns.max(last_swap_ns);
            let drawn_ns = begun_ns + drawing_ms * NS_PER_MS;
            let swapped_ns = if sync == VerticalSync::On {
                drawn_ns.next_multiple_of(20 * NS_PER_MS)
            } else {
                drawn_ns
            };
            pacer.record(begun_ns, drawn_ns, swapped_ns);
            pace = Pace {
                interval_ms: (swapped_ns - last_swap_ns) / NS_PER_MS,
                age_ms: (swapped_ns - begun_ns) / NS_PER_MS,
            };
            last_swap_ns = swapped_ns;
        }
        pace
    }

    #[test]
    fn quick_rendered_frame_is_begun_just_before_its_refresh_and_a_slow_one_at_once() {
        assert_eq!(settled_pace(4, VerticalSync::On), Pace { interval_ms: 20, age_ms: 7 });
        assert_eq!(settled_pace(4, VerticalSync::Off), Pace { interval_ms: 19, age_ms: 4 });
        assert_eq!(settled_pace(30, VerticalSync::Off), Pace { interval_ms: 30, age_ms: 30 });
    }
}
