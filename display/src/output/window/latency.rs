//! Gives the backend latency samples for each rendered frame that somebody could see.

use std::ops::Range;

use ironbird_bus::{Client, FrameInfo};
use ironbird_world::stage::Stage;

use super::visibility::Visibility;

/// A rendered frame that has been swapped.
pub(super) struct Swap {
    /// The frame that it showed.
    pub(super) frame: FrameInfo,
    /// The time from its beginning to the end of its swap.
    pub(super) span_ns: Range<u64>,
}

#[derive(Default)]
pub(super) struct LatencyReporter {
    /// The instance of the bus of the last swap.
    instance: u64,
    /// The last swap, if it stalled. It gives its samples once the window is known to be visible.
    stalled: Option<Swap>,
}

impl LatencyReporter {
    /// Times a rendered frame and the inputs that it shows, unless nobody could see it.
    pub(super) fn report(&mut self, client: &mut Client, swap: Swap, visibility: Visibility) {
        let stalled = self.stalled.take();
        let is_first_of_run = self.instance != client.instance();
        self.instance = client.instance();
        if visibility == Visibility::Hidden {
            client.forget_unshown();
            return;
        }
        if is_first_of_run {
            // The first rendered frame of a run compiles the shaders, so inputs count from its end.
            if client.frame().is_ok() {
                client.shown(Stage::InputToDisplay);
            }
            return;
        }

        if let Some(stalled) = stalled {
            client.rendered_frame_shown(&stalled.frame, stalled.span_ns);
        }
        if visibility == Visibility::Stalled {
            self.stalled = Some(swap);
        } else {
            client.rendered_frame_shown(&swap.frame, swap.span_ns);
        }
    }

    /// Drops the samples of a stalled swap, when the window system says that the window is hidden.
    pub(super) fn discard_stalled(&mut self) {
        self.stalled = None;
    }
}
