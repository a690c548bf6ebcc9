//! The other clients of the bus, and the status that the backend publishes about the run.

use std::sync::atomic::Ordering::Relaxed;

use super::Client;
use crate::client_id::ClientName;
use crate::layout::shared::{ClientSlot, STATUS_BLOCK_BYTES};

/// A client, as the other clients see it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Peer {
    /// The number of the client's slot.
    pub seat: u8,
    /// The name that the client has given itself, or else that of its program.
    pub name: ClientName,
    /// How many frames old the last frame is that the client read, if it has read any.
    pub read_age: Option<u64>,
    /// How many frames ago the client last sent a message, if it has sent any.
    pub sent_age: Option<u64>,
    /// How many messages the client has sent.
    pub messages: u64,
    /// How many of its messages and samples found no room, plus the journal entries that it missed.
    pub drops: u64,
}

impl Peer {
    fn from_slot(index: u8, slot: &ClientSlot, newest_sequence: u64) -> Self {
        let age =
            |sequence: u64| (sequence > 0).then_some(newest_sequence.saturating_sub(sequence));
        Self {
            seat: index,
            name: slot.name(),
            read_age: age(slot.activity.last_read_sequence.load(Relaxed)),
            sent_age: age(slot.activity.last_sent_sequence.load(Relaxed)),
            messages: slot.activity.messages.load(Relaxed),
            drops: slot.activity.drops.load(Relaxed),
        }
    }
}

impl Client {
    /// Every client of this bus, including this one.
    pub fn peers(&self) -> Vec<Peer> {
        let newest_sequence = self.segment().frame_pool().newest_sequence();
        (0..)
            .zip(self.segment().used_slots())
            .filter(|(_, slot)| slot.is_occupied())
            .map(|(index, slot)| Peer::from_slot(index, slot, newest_sequence))
            .collect()
    }

    /// The text that was last given to
    /// [`Housekeeper::publish_status`](crate::Housekeeper::publish_status). Its form is no part of
    /// the interface.
    #[doc(hidden)]
    pub fn status_block(&self) -> Vec<u8> {
        let mut text = vec![0; STATUS_BLOCK_BYTES];
        self.segment().status_block().read(&mut text);
        if let Some(length) = text.iter().position(|&byte| byte == 0) {
            text.truncate(length);
        }
        text
    }
}
