//! What a protocol must be able to send.

use super::event::{Acknowledgement, Event};
use super::state::OutgoingState;

/// Encodes and sends. Times are on the monotonic clock. A transport counts its own failures, since
/// the run goes on whether or not anything could be sent.
pub(crate) trait Transport {
    /// Sends the states that the local entities have at `time_ns`. There may be none.
    fn send_states(&mut self, states: &[OutgoingState], time_ns: u64);

    fn send_event(&mut self, event: &Event);

    /// Answers a command that was received at `time_ns`.
    fn send_acknowledgement(&mut self, acknowledgement: &Acknowledgement, time_ns: u64);
}
