//! Pinning frames, and reading them in place.

use std::cell::Cell;
use std::sync::Arc;

use ironbird_world::entity::EntityState;

use super::Client;
use crate::error::FrameError;
use crate::frame::Frame;
use crate::frame_info::FrameInfo;
use crate::os::clock::monotonic_ns;
use crate::os::prefetch::Intent;
use crate::protocol::pool::{Block, Pin, Pool};
use crate::segment::Segment;

/// Keeps a bus's memory mapped after its client has left it. It is for languages in which a view
/// of a frame can still be reached after the frame has been released.
pub struct MappingGuard(#[expect(dead_code, reason = "held for its lifetime")] Arc<Segment>);

/// A frame that stays pinned until [`Client::release_frame`].
#[non_exhaustive]
pub struct HeldFrame {
    /// The frame's sequence and time.
    pub info: FrameInfo,
    /// The frame's entities, in place. The pointer is valid until the frame is released.
    pub entities: *const [EntityState],
}

impl Client {
    /// Whether there is a newer frame than the one that was read last. The check is one load from
    /// memory, so it suits a client that has a processor to spin on.
    pub fn poll(&self) -> bool {
        let last_read = self.attachment.frame_pin.get().map_or(0, |pin| pin.sequence);
        self.segment().frame_pool().newest_sequence() > last_read
    }

    /// The newest frame, read in place.
    pub fn frame(&mut self) -> Result<Frame<'_>, FrameError> {
        let pin = self.pin_newest_frame()?;
        // SAFETY: only this client's methods move the pin, and the frame borrows it exclusively.
        Ok(unsafe { Frame::pinned(self.segment(), pin.block) })
    }

    /// Releases the frame that was read last. A client that reads seldom should call this, or the
    /// backend needs one more block. With thousands of entities, that is megabytes of memory.
    pub fn let_go(&mut self) {
        self.unpin_frame();
    }

    /// Drops the pin, unless the frame is being held. No frame may be borrowed at the time.
    pub(super) fn unpin_frame(&self) {
        if self.is_holding_frame.get() {
            return;
        }
        if let Some(pin) = self.attachment.frame_pin.take() {
            self.segment().frame_pool().unpin(self.attachment.slot_index(), pin.block);
        }
    }

    /// Lends the newest frame to `read`, which must call nothing that moves this client's frame pin.
    pub(crate) fn with_frame<T>(&self, read: impl FnOnce(Frame<'_>) -> T) -> Result<T, FrameError> {
        let pin = self.pin_newest_frame()?;
        // SAFETY: the frame cannot leave `read`, which moves no pin, and no other thread has `self`.
        Ok(read(unsafe { Frame::pinned(self.segment(), pin.block) }))
    }

    pub(super) fn pin_newest_frame(&self) -> Result<Pin, FrameError> {
        let pool = self.segment().frame_pool();
        let newest_block = pool.newest_block();
        if self.attachment.frame_pin.get().is_none_or(|pin| pin.block != newest_block) {
            self.segment().prefetch_frame(newest_block, Intent::Read);
        }
        let pin = self.pin_newest_in(&pool, &self.attachment.frame_pin)?;
        self.attachment.note_read(pin.sequence);
        Ok(pin)
    }

    /// Moves `current`, which is this client's pin in `pool`, to the newest block. While a frame is
    /// being held, the pin stays where it is. It fails if no block can be had for so long that the
    /// bus counts as stale.
    pub(super) fn pin_newest_in<'a>(
        &self,
        pool: &Pool<'a, impl Fn(usize) -> Block<'a>>,
        current: &Cell<Option<Pin>>,
    ) -> Result<Pin, FrameError> {
        let mut pin = current.get();
        if let Some(held) = pin
            && self.is_holding_frame.get()
        {
            return Ok(held);
        }
        // The clock is read only after a failure, which keeps it off the usual path.
        let mut deadline_ns = None;
        loop {
            pool.pin_newest(self.attachment.slot_index(), &mut pin);
            current.set(pin);
            if let Some(pin) = pin {
                return Ok(pin);
            }
            let now_ns = monotonic_ns();
            if now_ns > *deadline_ns.get_or_insert(now_ns + self.stale_after_ns()) {
                return Err(FrameError);
            }
            std::thread::yield_now();
        }
    }

    /// Pins the newest frame and swarms until [`Self::release_frame`], for languages with no borrow
    /// checker. Meanwhile every read is of that frame, and the client stays with its backend.
    #[doc(hidden)]
    pub fn hold_frame(&self) -> Result<HeldFrame, FrameError> {
        let held =
            self.with_frame(|frame| HeldFrame { info: *frame.info, entities: frame.entities })?;
        self.with_swarms(|_| ())?;
        self.is_holding_frame.set(true);
        Ok(held)
    }

    /// Ends what [`Self::hold_frame`] began.
    #[doc(hidden)]
    pub fn release_frame(&self) {
        self.is_holding_frame.set(false);
    }

    /// Keeps the present backend's segment mapped for as long as the result lives.
    #[doc(hidden)]
    pub fn keep_mapped(&self) -> MappingGuard {
        MappingGuard(self.attachment.segment.clone())
    }
}
