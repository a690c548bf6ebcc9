//! Pinning frames, and reading them in place.

use std::cell::Cell;
use std::sync::Arc;

use ironbird_world::entity::EntityState;

use crate::protocol::pool::{Block, Pin, Pool};
use crate::segment::Segment;
use crate::{Client, Frame, FrameError, FrameInfo, monotonic_ns};

/// Keeps a bus's memory mapped after its client has left it, for a language whose views of a frame
/// may outlive their welcome.
pub struct Mapped(#[expect(dead_code, reason = "held for its lifetime")] Arc<Segment>);

/// A frame whose pin is kept by hand.
#[non_exhaustive]
pub struct HeldFrame {
    /// Its sequence and time.
    pub info: FrameInfo,
    /// In place, and good until the frame is released.
    pub entities: *const [EntityState],
}

impl Client {
    /// Whether there is a newer frame than the one last read. It is one load from memory, for a
    /// client that has a processor to spin on.
    pub fn poll(&self) -> bool {
        self.now.segment.pool().newest_sequence() > self.now.pin.get().map_or(0, |pin| pin.sequence)
    }

    /// The newest frame, in place.
    pub fn frame(&mut self) -> Result<Frame<'_>, FrameError> {
        let pin = self.pin()?;
        // SAFETY: only this client's methods move the pin, and the frame borrows it exclusively.
        Ok(unsafe { Frame::pinned(&self.now.segment, pin.block) })
    }

    /// Lets go of the frame last read. A client that reads seldom thereby spares the loop a block
    /// that has gone cold, which tells when there are thousands of entities.
    pub fn let_go(&mut self) {
        self.unpin();
    }

    /// No frame may be borrowed.
    pub(super) fn unpin(&self) {
        if let Some(pin) = self.now.pin.get().filter(|_| !self.holding.get()) {
            self.now.pin.set(None);
            self.now.segment.pool().unpin(self.now.seat(), pin.block);
        }
    }

    /// Lets `look` see the newest frame. It must not call back into this client.
    pub(super) fn with_frame<T>(&self, look: impl FnOnce(Frame<'_>) -> T) -> Result<T, FrameError> {
        let pin = self.pin()?;
        // SAFETY: the frame cannot leave `look`, which moves no pin, and no other thread has `self`.
        Ok(look(unsafe { Frame::pinned(&self.now.segment, pin.block) }))
    }

    pub(super) fn pin(&self) -> Result<Pin, FrameError> {
        self.pin_in(&self.now.segment.pool(), &self.now.pin)
            .inspect(|pin| self.note_read(pin.sequence))
    }

    pub(super) fn pin_in<'a>(
        &self,
        pool: &Pool<'a, impl Fn(usize) -> Block<'a>>,
        held: &Cell<Option<Pin>>,
    ) -> Result<Pin, FrameError> {
        let (mut pin, mut until_ns) = (held.get(), None);
        loop {
            if !(self.holding.get() && pin.is_some()) {
                pool.pin_newest(self.now.seat(), &mut pin);
                held.set(pin);
            }
            if let Some(pin) = pin {
                return Ok(pin);
            }
            let now_ns = monotonic_ns();
            if now_ns > *until_ns.get_or_insert(now_ns + self.stale_after_ns()) {
                return Err(FrameError);
            }
            std::thread::yield_now();
        }
    }

    /// Pins the newest frame until [`Self::release_frame`], for languages with no borrow checker.
    /// Meanwhile every read is of that frame, and the client stays with its backend.
    #[doc(hidden)]
    pub fn hold_frame(&self) -> Result<HeldFrame, FrameError> {
        let held =
            self.with_frame(|frame| HeldFrame { info: *frame.info, entities: frame.entities })?;
        self.with_swarms(|_| ())?;
        self.holding.set(true);
        Ok(held)
    }

    /// Ends [`Self::hold_frame`].
    #[doc(hidden)]
    pub fn release_frame(&self) {
        self.holding.set(false);
    }

    /// See [`Mapped`].
    #[doc(hidden)]
    pub fn keep_mapped(&self) -> Mapped {
        Mapped(self.now.segment.clone())
    }
}
