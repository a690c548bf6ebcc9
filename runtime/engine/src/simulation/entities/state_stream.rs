//! A client's standing request for one entity's detailed state.

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;

/// How many streams there can be, for all clients together.
pub(super) const MAX_STREAMS: usize = 64;
/// This margin keeps ten tenths from falling short of one.
const ROUNDING_MARGIN: f64 = 1e-9;

pub(super) struct StateStream {
    pub(super) recipient: ClientId,
    pub(super) entity: EntityId,
    /// This is at most 1.
    pub(super) messages_per_frame: f64,
    /// How much of a message is owed.
    pub(super) owed: f64,
}

impl StateStream {
    /// Counts one frame, and returns whether a message is due in it.
    pub(super) fn count_frame(&mut self) -> bool {
        self.owed += self.messages_per_frame;
        let is_due = self.owed > 1.0 - ROUNDING_MARGIN;
        if is_due {
            self.owed -= 1.0;
        }
        is_due
    }
}
