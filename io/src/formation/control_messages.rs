//! The messages that Ironbird's own nodes and their hub exchange beside the UAVs' states.
//!
//! A flight computer sends none of them, and may ignore all that it receives.

use ironbird_world::Text;
use ironbird_world::message::Outcome;

/// A datagram that holds a message, and not states, starts with these bytes.
pub(super) const MESSAGE_PREFIX: &[u8] = b"IRBD";
/// The length of the longest command, in hexadecimal digits.
pub(super) const MAX_COMMAND_DIGITS: usize = 1024;

ironbird_world::message! {
    /// Each party repeats its status. So a node that sends one is known to accept commands.
    pub(super) struct NodeStatus = "system.node.status" {
        /// A bit for each of the party's UAVs that is a wreck.
        crashed: u64,
        /// A bit for each of the party's UAVs that has been removed.
        removed: u64,
    }

    /// The hub repeats a command until the node has answered it.
    pub(super) struct NodeCommand = "system.node.command" {
        /// The number differs for each command, even if the hub has started again.
        number: u64,
        /// The message that the node is to carry out, in hexadecimal.
        hex: Text<MAX_COMMAND_DIGITS>,
    }

    /// A node's answer to a command.
    pub(super) struct NodeAnswer = "system.node.answer" {
        /// The number of the command.
        number: u64,
        /// What the node's loop did with the command.
        outcome: Outcome,
    }
}

/// Whether a mask of a [`NodeStatus`] has the bit of the UAV with this index.
pub(super) fn has_uav_bit(mask: u64, uav_index: usize) -> bool {
    mask >> uav_index & 1 != 0
}
