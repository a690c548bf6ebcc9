//! The built-in messages that say what came of a command.

use super::builtin::builtin;
use super::outcome::Outcome;
use crate::entity::EntityName;
use crate::text::Text;

builtin! {
    /// Gives the outcome of a command that the loop has forwarded or kept. The recorder, the hub or
    /// a display sends it, after carrying the command out.
    pub struct Answer = "system.answer" {
        /// The 64-bit FNV-1a hash of the command's bytes.
        command: u64,
        /// The outcome of the command.
        outcome: Outcome,
    }

    /// The loop has refused something that one of the scenario's events asked for.
    pub struct EventRefused = "event.refused" {
        /// The name of the event.
        event: Text<64>,
        /// The name of the message, or the path of the property, that was refused.
        command: Text<96>,
        /// The reason for the refusal.
        outcome: Outcome,
    }

    /// Tells the sender of a snapshot which of its fields does not fit the run.
    pub struct SnapshotMismatch = "snapshot.mismatch" {
        /// The name of the entity that the field belongs to, or `sim`.
        owner: EntityName,
        /// The first field that does not fit.
        field: Text<64>,
    }
}

impl Answer {
    /// Makes the answer to the command that has this wire form.
    pub fn to(command: &[u8], outcome: Outcome) -> Self {
        Self { command: Self::hash_of(command), outcome }
    }

    /// Returns the hash by which an answer names the command that has this wire form.
    pub fn hash_of(command: &[u8]) -> u64 {
        const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
        const PRIME: u64 = 0x0100_0000_01b3;
        command
            .iter()
            .fold(OFFSET_BASIS, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME))
    }
}
