//! Taking and giving up seats, and what a seat's ring carries.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use ironbird_world::Text;
use ironbird_world::message::{ClientLeft, Message};
use zerocopy::transmute;

use crate::layout::{Activity, Seat};
use crate::monotonic_ns;
use crate::os::file_lock;
use crate::segment::{BACKEND_BYTE, Segment};

/// What a ring's record is: an encoded message.
pub(crate) const MESSAGE: u16 = 0;
/// An encoded message whose sender waits for the outcome.
pub(crate) const REQUEST: u16 = 1;
/// Plus the block's number: a value for a settings block whose lock could not be had.
pub(crate) const SETTING: u16 = 0x100;

/// What a client is called in reports. One on a mirror has `@` and its host after its own name.
pub type ClientName = Text<64>;

impl Seat {
    pub(crate) fn name(&self) -> ClientName {
        transmute!(self.name.each_ref().map(|word| word.load(Relaxed)))
    }

    pub(crate) fn set_name(&self, name: &str) {
        let words: [u64; size_of::<ClientName>() / 8] = transmute!(ClientName::clipped(name));
        self.name.iter().zip(words).for_each(|(word, value)| word.store(value, Relaxed));
    }
}

/// Tells a client from the others, and from those who had its seat before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientId {
    pub(crate) seat: u8,
    pub(crate) generation: u8,
}

impl ClientId {
    /// The loop, when it or one of its components is the sender.
    pub const LOOP: Self = Self { seat: u8::MAX, generation: 0 };

    /// The first client to have `seat`, for tests that have no bus.
    #[doc(hidden)]
    pub fn first_in(seat: u8) -> Self {
        Self { seat, generation: 0 }
    }

    /// Its seat's number.
    pub fn seat(self) -> u8 {
        self.seat
    }

    /// The whole of it as a number, for a recording.
    #[doc(hidden)]
    pub fn to_bits(self) -> u16 {
        u16::from_le_bytes([self.seat, self.generation])
    }

    /// The reverse of [`Self::to_bits`].
    #[doc(hidden)]
    pub fn from_bits(bits: u16) -> Self {
        let [seat, generation] = bits.to_le_bytes();
        Self { seat, generation }
    }

    fn of(seat: usize, turnover: u64) -> Self {
        Self { seat: seat as u8, generation: (turnover / 2) as u8 }
    }

    /// The tag of a record in its ring.
    pub(crate) fn tag(self, what: u16) -> u32 {
        u32::from(self.generation) << 16 | u32::from(what)
    }

    pub(crate) fn from_tag(seat: u8, tag: u32) -> (Self, u16) {
        (Self { seat, generation: (tag >> 16) as u8 }, tag as u16)
    }
}

pub(crate) fn lock_byte(seat: usize) -> usize {
    BACKEND_BYTE + 1 + seat
}

/// Takes the lowest free seat, for as long as the segment's file stays open.
pub(crate) fn claim(segment: &Segment) -> io::Result<Option<ClientId>> {
    for (index, seat) in segment.seats().iter().enumerate() {
        if !file_lock::try_lock(&segment.file, lock_byte(index))? {
            continue;
        }
        if vacate(segment, index) {
            let program = std::env::args_os().next().unwrap_or_default();
            seat.set_name(
                &std::path::Path::new(&program).file_name().unwrap_or_default().to_string_lossy(),
            );
            let Activity { read, sent, messages, drops } = &seat.activity;
            [read, sent, messages, drops].into_iter().for_each(|word| word.store(0, Relaxed));
            segment.header().seating.seats_used.fetch_max(index as u64 + 1, Relaxed);
            return Ok(Some(ClientId::of(index, seat.turnover.fetch_add(1, Release))));
        }
        file_lock::unlock(&segment.file, lock_byte(index));
    }
    Ok(None)
}

/// Clears up after a seat's holder if it has died. `file` must hold no seat.
pub(crate) fn reclaim(segment: &Segment, file: &File, index: usize, inquest: impl FnOnce()) {
    let occupied = segment.seats()[index].turnover.load(Relaxed) % 2 == 1;
    if occupied && file_lock::try_lock(file, lock_byte(index)).unwrap_or(false) {
        inquest();
        vacate(segment, index);
        file_lock::unlock(file, lock_byte(index));
    }
}

/// Drops the seat's pin and tells the loop that its holder has left. The caller holds the seat's
/// lock. False if the ring has no room for that yet; whoever locks the seat next tries again.
pub(crate) fn vacate(segment: &Segment, index: usize) -> bool {
    let seat = &segment.seats()[index];
    let turnover = seat.turnover.load(Acquire);
    if turnover.is_multiple_of(2) {
        return true;
    }
    seat.shown.word.store(0, Relaxed);
    seat.awaited.word.store(0, Relaxed);
    segment.barrier().arrivals[index].store(0, Relaxed);
    let pool = segment.pool();
    (0..pool.blocks).for_each(|block| pool.unpin(index, block));
    let pool = segment.swarm_pool(&segment.header().swarms.adopted);
    (0..pool.blocks).for_each(|block| pool.unpin(index, block));
    segment.signal().due_ns[index].store(0, Relaxed);
    let tag = ClientId::of(index, turnover).tag(MESSAGE);
    let queued = ClientLeft {}
        .encode(&mut [0; 32])
        .is_ok_and(|bytes| seat.messages.ring().push(tag, monotonic_ns(), bytes).is_some());
    if queued {
        seat.turnover.fetch_add(1, Release);
    }
    queued
}
