//! Who wants a snapshot, and when the next may be taken. None of this changes what is simulated.

use ironbird_world::message::{Message, Outcome, TakeSnapshot};

use crate::simulation::incoming::{Handled, Incoming};

/// The rate groups' state is captured at no more than this many bytes a second. That leaves their
/// threads time to fly, and a recorder time to read the bulk log before it is overwritten.
const MAX_STATE_BYTES_PER_S: f64 = 50e6;

#[derive(Default)]
pub(crate) struct SnapshotRequests {
    /// Whether a client has asked for a snapshot.
    pub(crate) is_requested: bool,
    /// Whether a recording is owed a keyframe.
    pub(crate) is_keyframe_due: bool,
    /// How long the next snapshot must still wait.
    rest_s: f64,
}

impl SnapshotRequests {
    pub(crate) fn handle(&mut self, message: Incoming<'_>) -> Handled {
        if message.name() != TakeSnapshot::NAME {
            return Ok(None);
        }
        self.is_requested = true;
        Ok(Some(Outcome::Applied))
    }

    pub(crate) fn is_resting(&self) -> bool {
        self.rest_s > 0.0
    }

    /// Call this when a snapshot is taken whose rate groups have `state_bytes`.
    pub(crate) fn begin_rest(&mut self, state_bytes: usize) {
        self.rest_s = state_bytes as f64 / MAX_STATE_BYTES_PER_S;
    }

    /// Call this once a frame.
    pub(crate) fn count_frame(&mut self, step_s: f64) {
        self.rest_s -= step_s;
    }
}
