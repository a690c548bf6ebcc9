//! Tells from its swaps that a window is covered or its monitor is off.
//!
//! Under a compositor no event says so. X and XWayland instead let such a window swap once a
//! second.
//! Only the time that a rendered frame waits for the window system counts here, so slow drawing is
//! never taken for a hidden window.

use std::ops::RangeInclusive;

/// A longer wait than this is more than a wait for the next refresh.
const STALL_NS: u64 = 50_000_000;
/// A throttled window waits for the part of each second in which it does not draw. One that waits
/// longer has hung.
const THROTTLED_WAIT_NS: RangeInclusive<u64> = 500_000_000..=1_500_000_000;
const MIN_THROTTLED_INTERVAL_NS: u64 = 900_000_000;
/// A hidden window is visible again after this many swaps that were not throttled. That is more
/// than a driver has spare buffers for.
const SWAPS_TO_REAPPEAR: u32 = 4;

/// What a swap says of the window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Visibility {
    Visible,
    /// The swap has stalled. The next one tells whether this was late, or was the first to be
    /// hidden.
    Stalled,
    Hidden,
}

#[derive(Default)]
pub(super) struct VisibilityDetector {
    last_swap_ns: u64,
    was_stalled: bool,
    was_throttled: bool,
    swaps_until_visible: u32,
}

impl VisibilityDetector {
    /// Records a swap that ended at `swapped_ns`, after `waited_ns` of waiting for a buffer and for
    /// the swap itself.
    pub(super) fn record_swap(&mut self, waited_ns: u64, swapped_ns: u64) -> Visibility {
        let is_stalled = waited_ns > STALL_NS;
        let is_throttled = THROTTLED_WAIT_NS.contains(&waited_ns)
            && swapped_ns - self.last_swap_ns >= MIN_THROTTLED_INTERVAL_NS;
        // One stall alone could have any cause. A window is covered and uncovered in the middle of
        // a second, so its first and its last stall can be short.
        let begins_hiding =
            (is_throttled && self.was_stalled) || (is_stalled && self.was_throttled);
        if begins_hiding || (is_throttled && self.is_hidden()) {
            self.swaps_until_visible = SWAPS_TO_REAPPEAR;
        } else {
            self.swaps_until_visible = self.swaps_until_visible.saturating_sub(1);
        }
        self.last_swap_ns = swapped_ns;
        self.was_stalled = is_stalled;
        self.was_throttled = is_throttled;

        if self.is_hidden() {
            Visibility::Hidden
        } else if is_stalled {
            Visibility::Stalled
        } else {
            Visibility::Visible
        }
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.swaps_until_visible > 0
    }

    /// Whether other channels can expect this window's next swap in time.
    pub(super) fn keeps_pace(&self) -> bool {
        !self.is_hidden() && !self.was_throttled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first letter of the visibility after each swap, for rendered frames that take
    /// `drawing_ms` to draw and then wait for each of `waits_ms`.
    fn visibilities(drawing_ms: u64, waits_ms: &[u64]) -> String {
        let mut detector = VisibilityDetector::default();
        let mut now_ms = 0;
        let mut letters = String::new();
        for waited_ms in waits_ms {
            now_ms += drawing_ms + waited_ms;
            letters.push(match detector.record_swap(waited_ms * 1_000_000, now_ms * 1_000_000) {
                Visibility::Visible => 'V',
                Visibility::Stalled => 'S',
                Visibility::Hidden => 'H',
            });
        }
        letters
    }

    #[test]
    fn window_that_swaps_once_a_second_is_hidden_until_its_swaps_are_prompt_again() {
        assert_eq!(visibilities(5, &[10, 995, 995, 995, 10, 10, 10, 10]), "VSHHHHHV");
        assert_eq!(visibilities(5, &[10, 300, 995, 995]), "VSHH");
        assert_eq!(visibilities(5, &[10, 995, 300, 10]), "VSHH");
        assert_eq!(visibilities(200, &[10, 800, 800, 0, 0, 800, 0]), "VSHHHHH");
    }

    #[test]
    fn slow_drawing_slow_swaps_and_a_hang_are_not_taken_for_hiding() {
        assert_eq!(visibilities(990, &[10, 10, 10]), "VVV");
        assert_eq!(visibilities(700, &[300, 300, 300]), "SSS");
        assert_eq!(visibilities(5, &[600, 600, 600]), "SSS");
        assert_eq!(visibilities(5, &[10, 995, 10, 3000, 3000]), "VSVSS");
    }
}
