//! What the records in a client's message ring mean, and the word in which the loop replies.
//!
//! A record's tag has the sender's generation in its upper 16 bits, and the kind of record in its
//! lower 16. Its stamp is the time at which the input behind it was read.

use ironbird_world::message::Outcome;
use ironbird_world::settings::BLOCK_SIZES;

use crate::client_id::ClientId;

const MESSAGE_CODE: u16 = 0;
const REQUEST_CODE: u16 = 1;
/// The code of a setting is this plus the number of its block.
const FIRST_SETTING_CODE: u16 = 0x100;

/// What the bytes of a record are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RecordKind {
    /// An encoded message.
    Message,
    /// An encoded message whose sender waits for the outcome.
    Request,
    /// A value for a settings block whose lock the sender could not get.
    Setting { block: usize },
}

impl RecordKind {
    pub(crate) fn to_tag(self, sender: ClientId) -> u32 {
        let code = match self {
            Self::Message => MESSAGE_CODE,
            Self::Request => REQUEST_CODE,
            Self::Setting { block } => FIRST_SETTING_CODE + block as u16,
        };
        u32::from(sender.generation) << 16 | u32::from(code)
    }

    /// The kind of a record with this tag and `length` bytes. Returns `None` if there is no such
    /// kind, or if a setting does not have the size of its block.
    #[inline]
    pub(crate) fn from_tag(tag: u32, length: usize) -> Option<Self> {
        match tag as u16 {
            MESSAGE_CODE => Some(Self::Message),
            REQUEST_CODE => Some(Self::Request),
            code => {
                let block = usize::from(code.checked_sub(FIRST_SETTING_CODE)?);
                (*BLOCK_SIZES.get(block)? == length).then_some(Self::Setting { block })
            }
        }
    }
}

/// The client that put a record with this tag in the ring of `slot`. It may have left since.
#[inline]
pub(crate) fn sender_of(slot: usize, tag: u32) -> ClientId {
    ClientId { slot: slot as u8, generation: (tag >> 16) as u8 }
}

/// The reply to the request that ends at `ring_position`: that position, then 8 bits of outcome.
#[inline]
pub(crate) fn encode_reply(ring_position: u64, outcome: Outcome) -> u64 {
    ring_position << 8 | outcome as u64
}

/// The outcome in `reply`, if that answers the request that ends at `ring_position`.
pub(crate) fn decode_reply(reply: u64, ring_position: u64) -> Option<Outcome> {
    if reply & !0xff != ring_position << 8 {
        return None;
    }
    Outcome::ALL.get(usize::from(reply as u8)).copied()
}
