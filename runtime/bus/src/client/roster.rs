//! Who else is on the bus, and what the backend has to say of the run.

use std::sync::atomic::Ordering::Relaxed;

use crate::layout::{BULLETIN_BYTES, Seat};
use crate::{Client, ClientName};

/// A client, as the others see it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Peer {
    /// Its seat's number.
    pub seat: u8,
    /// What it calls itself.
    pub name: ClientName,
    /// How many frames old the last one is that it read, if it has read any.
    pub read_age: Option<u64>,
    /// How many frames ago it last sent a message, if it has sent any.
    pub sent_age: Option<u64>,
    /// How many it has sent.
    pub messages: u64,
    /// Its messages and samples that found no room, and the entries of the journal that it missed.
    pub drops: u64,
}

impl Client {
    /// Every client of this bus, this one too.
    pub fn peers(&self) -> Vec<Peer> {
        let newest = self.now.segment.pool().newest_sequence();
        let age = |sequence: u64| (sequence > 0).then(|| newest.saturating_sub(sequence));
        let peer = |(seat, own): (u8, &Seat)| Peer {
            seat,
            name: own.name(),
            read_age: age(own.activity.read.load(Relaxed)),
            sent_age: age(own.activity.sent.load(Relaxed)),
            messages: own.activity.messages.load(Relaxed),
            drops: own.activity.drops.load(Relaxed),
        };
        let seats = (0..).zip(self.now.segment.used_seats());
        seats.filter(|own| own.1.turnover.load(Relaxed) % 2 == 1).map(peer).collect()
    }

    /// What was last given to [`Steward::post`](crate::Steward::post). Its form is no part of the interface.
    #[doc(hidden)]
    pub fn bulletin(&self) -> Vec<u8> {
        let mut text = vec![0; BULLETIN_BYTES];
        self.now.segment.bulletin().read(&mut text);
        text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(BULLETIN_BYTES));
        text
    }

    pub(super) fn note_read(&self, sequence: u64) {
        self.now.shared_seat().activity.read.store(sequence, Relaxed);
    }

    pub(super) fn note_sent(&self) {
        let activity = &self.now.shared_seat().activity;
        activity.sent.store(self.now.segment.pool().newest_sequence(), Relaxed);
        activity.messages.fetch_add(1, Relaxed);
    }

    pub(super) fn note_drops(&self, count: u64) {
        self.now.shared_seat().activity.drops.fetch_add(count, Relaxed);
    }
}
