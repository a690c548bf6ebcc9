//! Messages and settings on their way to the loop.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use ironbird_world::message::{Handling, MAX_MESSAGE_BYTES, Message, Outcome, Packet};
use ironbird_world::settings::Setting;

use super::{Delivery, STALE_AFTER_NS};
use crate::layout::Standing;
use crate::os::clock::after;
use crate::protocol::signal::CLOSED;
use crate::seat::{MESSAGE, REQUEST, SETTING};
use crate::{Client, Health, SendError, monotonic_ns};

impl Client {
    /// Delivers a message: at once to this client's own handlers and then, unless one eats it,
    /// through the loop to everyone else's. It never waits.
    pub fn send(&self, message: &impl Message) -> Result<(), SendError> {
        self.send_input(message, monotonic_ns(), Duration::ZERO)
    }

    /// As [`Self::send`], for a message in its wire form.
    #[doc(hidden)]
    pub fn send_encoded(&self, bytes: &[u8], patience: Duration) -> Result<(), SendError> {
        self.post(MESSAGE, monotonic_ns(), bytes, after(patience)).map(drop)
    }

    /// Whether any message can be sent now. A client that keeps what does not fit asks first, since
    /// a refusal is counted as a loss.
    pub fn has_room(&self) -> bool {
        self.now.shared_seat().messages.ring().has_room(MAX_MESSAGE_BYTES)
    }

    /// As [`Self::send`], for an input that was read at `read_ns` on [`monotonic_ns`]; latency is
    /// measured from there. It gives the loop up to `patience` to make room.
    pub fn send_input(
        &self,
        message: &impl Message,
        read_ns: u64,
        patience: Duration,
    ) -> Result<(), SendError> {
        self.post(MESSAGE, read_ns, message.encode(&mut [0; MAX_MESSAGE_BYTES])?, after(patience))
            .map(drop)
    }

    /// As [`Self::send`], but returns once a frame that holds its effect has been published.
    /// If the recorder, a node or a display carries it out, the outcome is that one's answer.
    pub fn request(&self, message: &impl Message, timeout: Duration) -> Result<Outcome, SendError> {
        self.request_encoded(message.encode(&mut [0; MAX_MESSAGE_BYTES])?, timeout)
    }

    /// As [`Self::request`], for a message in its wire form.
    #[doc(hidden)]
    pub fn request_encoded(&self, bytes: &[u8], timeout: Duration) -> Result<Outcome, SendError> {
        let until_ns = after(timeout);
        let journal_head = self.journal_head();
        let Some(ticket) = self.post(REQUEST, monotonic_ns(), bytes, until_ns)? else {
            return Ok(Outcome::Eaten);
        };
        let answer = self.each_frame(until_ns, || {
            let reply = self.now.shared_seat().reply.load(Acquire);
            let outcome = Outcome::ALL.get(reply as u8 as usize).copied();
            outcome.filter(|_| reply & !0xff == ticket << 8)
        });
        let outcome = answer?.ok_or(SendError::NoAnswer)?;
        self.await_answer(bytes, outcome, journal_head, until_ns)
    }

    /// The message's place in the ring, or `None` if it was eaten here.
    pub(super) fn post(
        &self,
        what: u16,
        read_ns: u64,
        bytes: &[u8],
        until_ns: u64,
    ) -> Result<Option<u64>, SendError> {
        // Room first, so that a message which is refused and sent again is not handled here twice.
        self.await_room(bytes.len(), until_ns)?;
        let delivery =
            Delivery { packet: Packet::parse(bytes)?, sender: self.id(), read_ns, frame: None };
        if self.deliver(&delivery) == Handling::Eaten {
            return Ok(None);
        }
        self.push(what, read_ns, bytes, until_ns).map(Some)
    }

    fn await_room(&self, bytes: usize, until_ns: u64) -> Result<(), SendError> {
        if self.health() == Health::Gone {
            return Err(SendError::Gone);
        }
        let ring = self.now.shared_seat().messages.ring();
        self.each_frame(until_ns, || ring.has_room(bytes).then_some(()))?.ok_or_else(|| {
            self.now.segment.header().seating.sends_refused.fetch_add(1, Relaxed);
            self.note_drops(1);
            SendError::RingFull
        })
    }

    fn push(&self, what: u16, read_ns: u64, bytes: &[u8], until_ns: u64) -> Result<u64, SendError> {
        self.await_room(bytes.len(), until_ns)?;
        let ring = self.now.shared_seat().messages.ring();
        let place = ring.push(self.id().tag(what), read_ns, bytes).ok_or(SendError::RingFull)?;
        self.note_sent();
        self.alert_mirror();
        Ok(place)
    }

    /// A loop comes for what is sent in its next frame. A mirror has none, and must be told.
    fn alert_mirror(&self) {
        if self.now.segment.standing() != Standing::Original {
            self.now.segment.ring_bell();
        }
    }

    /// Tries `attempt` now and after each frame, until it succeeds or the time is up.
    pub(super) fn each_frame<T>(
        &self,
        until_ns: u64,
        mut attempt: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>, SendError> {
        let signal = self.now.segment.signal();
        loop {
            let heartbeat_ns = signal.heartbeat_ns.load(Acquire);
            let result = attempt();
            if result.is_none() && (heartbeat_ns == CLOSED || self.health() == Health::Gone) {
                return Err(SendError::Gone);
            } else if result.is_some() || monotonic_ns() >= until_ns {
                return Ok(result);
            }
            signal.wait(
                self.now.seat(),
                heartbeat_ns + 1,
                until_ns.min(monotonic_ns() + STALE_AFTER_NS),
            );
        }
    }

    /// Writes a settings block: at once, or through the loop if another writer is in the way.
    pub fn write_setting<S: Setting>(&self, setting: &S) -> Result<(), SendError> {
        if self.now.segment.standing() == Standing::Watching {
            return Err(SendError::WatchOnly);
        }
        self.write_block(S::BLOCK, setting.as_bytes())
    }

    pub(super) fn write_block(&self, block: usize, bytes: &[u8]) -> Result<(), SendError> {
        if self.now.segment.settings(block).try_write_as_client(bytes) {
            self.alert_mirror();
        } else {
            self.push(SETTING + block as u16, monotonic_ns(), bytes, 0)?;
        }
        Ok(())
    }
}
