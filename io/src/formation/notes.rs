//! The messages that Ironbird's own nodes and their hub exchange beside the states. A flight computer
//! sends none, and may pass over all that it gets.

use ironbird_world::Text;
use ironbird_world::message::Outcome;

/// What starts a datagram that holds a message.
pub(super) const NOTE: &[u8] = b"IRBD";
/// The longest command, in hexadecimal.
pub(super) const COMMAND_DIGITS: usize = 1024;

ironbird_world::message! {
    /// Each party repeats this. So a node that sends it is known to take commands.
    pub(super) struct NodeStatus = "system.node.status" {
        /// A bit for each of its UAVs that is a wreck.
        crashed: u64,
        /// A bit for each that has been removed.
        removed: u64,
    }

    /// The hub repeats this until the node has answered.
    pub(super) struct NodeCommand = "system.node.command" {
        /// It differs for each command, even of a hub that has started again.
        number: u64,
        /// The message that the node is to carry out.
        hex: Text<COMMAND_DIGITS>,
    }

    /// What came of a command.
    pub(super) struct NodeAnswer = "system.node.answer" {
        /// The command's.
        number: u64,
        /// At the node's loop.
        outcome: Outcome,
    }
}
