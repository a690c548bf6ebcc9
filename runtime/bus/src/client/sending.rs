//! Sending messages and settings to the loop.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use ironbird_world::message::{Handling, MAX_MESSAGE_BYTES, Message, Outcome, Packet};
use ironbird_world::settings::Setting;

use super::handlers::Delivery;
use super::{Client, Health, MAX_SLEEP_NS};
use crate::error::SendError;
use crate::layout::shared::BusRole;
use crate::os::clock::{NO_WAIT, deadline_after, monotonic_ns};
use crate::protocol::signal::CLOSED;
use crate::ring_record::{RecordKind, decode_reply};

/// What has become of a message on the sender's side.
pub(super) enum Submitted {
    /// One of this client's handlers has eaten it, so it goes no further.
    Eaten,
    /// It is in the ring, where it ends at this position.
    Queued { ring_position: u64 },
}

impl Client {
    /// Delivers a message at once to this client's handlers. Unless one of them eats it, it then
    /// goes through the loop to the handlers of every other client. The call never waits.
    pub fn send(&self, message: &impl Message) -> Result<(), SendError> {
        self.send_input(message, monotonic_ns(), Duration::ZERO)
    }

    /// Works as [`Self::send`], for an input that was read at `read_ns` on [`monotonic_ns`].
    /// Latency is measured from that time. If this client's ring is full, the loop is given up to
    /// `timeout` to make room.
    pub fn send_input(
        &self,
        message: &impl Message,
        read_ns: u64,
        timeout: Duration,
    ) -> Result<(), SendError> {
        let mut buffer = [0; MAX_MESSAGE_BYTES];
        let encoded = message.encode(&mut buffer)?;
        self.submit(RecordKind::Message, read_ns, encoded, deadline_after(timeout))?;
        Ok(())
    }

    /// Works as [`Self::send`], for a message that is encoded already. If this client's ring is
    /// full, the loop is given up to `timeout` to make room.
    #[doc(hidden)]
    pub fn send_encoded(&self, encoded: &[u8], timeout: Duration) -> Result<(), SendError> {
        self.submit(RecordKind::Message, monotonic_ns(), encoded, deadline_after(timeout))?;
        Ok(())
    }

    /// Whether a message of any size can be sent now. A refusal is counted as a loss, so a client
    /// that would keep the message and send it later should ask first.
    pub fn has_room(&self) -> bool {
        self.attachment.slot().messages.ring().has_room(MAX_MESSAGE_BYTES)
    }

    /// Works as [`Self::send`], but returns only once a frame that holds the message's effect has
    /// been published. If the recorder, a node or a display carries the message out, the outcome is
    /// that one's answer.
    pub fn request(&self, message: &impl Message, timeout: Duration) -> Result<Outcome, SendError> {
        let mut buffer = [0; MAX_MESSAGE_BYTES];
        self.request_encoded(message.encode(&mut buffer)?, timeout)
    }

    /// Works as [`Self::request`], for a message that is encoded already.
    #[doc(hidden)]
    pub fn request_encoded(&self, encoded: &[u8], timeout: Duration) -> Result<Outcome, SendError> {
        let deadline_ns = deadline_after(timeout);
        let journal_start = self.journal_head();
        let submitted = self.submit(RecordKind::Request, monotonic_ns(), encoded, deadline_ns)?;
        let Submitted::Queued { ring_position } = submitted else { return Ok(Outcome::Eaten) };
        let reply = self.retry_each_frame(deadline_ns, || {
            // Acquire pairs with the store in `Backend::signal`.
            decode_reply(self.attachment.slot().reply.load(Acquire), ring_position)
        })?;
        let loop_outcome = reply.ok_or(SendError::NoAnswer)?;
        self.await_answer(encoded, loop_outcome, journal_start, deadline_ns)
    }

    /// Gives a message to this client's handlers and then, unless one eats it, to the ring.
    pub(super) fn submit(
        &self,
        kind: RecordKind,
        read_ns: u64,
        encoded: &[u8],
        deadline_ns: u64,
    ) -> Result<Submitted, SendError> {
        // Room comes first, so that a message which is refused and sent again is not handled twice.
        self.await_room(encoded.len(), deadline_ns)?;
        let packet = Packet::parse(encoded)?;
        let delivery = Delivery { packet, sender: self.id(), read_ns, frame: None };
        if self.deliver(&delivery) == Handling::Eaten {
            return Ok(Submitted::Eaten);
        }
        let ring_position = self.push_record(kind, read_ns, encoded, deadline_ns)?;
        Ok(Submitted::Queued { ring_position })
    }

    /// Waits until the ring has room for `length` bytes. If it has none in time, that is counted.
    fn await_room(&self, length: usize, deadline_ns: u64) -> Result<(), SendError> {
        if self.health() == Health::Gone {
            return Err(SendError::Gone);
        }
        let ring = self.attachment.slot().messages.ring();
        let room = self.retry_each_frame(deadline_ns, || ring.has_room(length).then_some(()))?;
        if room.is_none() {
            self.segment().header().clients.sends_refused.fetch_add(1, Relaxed);
            self.attachment.note_drops(1);
            return Err(SendError::RingFull);
        }
        Ok(())
    }

    /// Queues a record for the loop, and returns the ring position at which it ends.
    fn push_record(
        &self,
        kind: RecordKind,
        read_ns: u64,
        bytes: &[u8],
        deadline_ns: u64,
    ) -> Result<u64, SendError> {
        self.await_room(bytes.len(), deadline_ns)?;
        let ring = self.attachment.slot().messages.ring();
        let position =
            ring.push(kind.to_tag(self.id()), read_ns, bytes).ok_or(SendError::RingFull)?;
        self.attachment.note_sent();
        self.wake_mirror();
        Ok(position)
    }

    /// A loop collects what is sent in its next frame. A mirror has no loop, so it must be woken.
    fn wake_mirror(&self) {
        if self.segment().header().role() != BusRole::Original {
            self.segment().ring_doorbell();
        }
    }

    /// Tries `attempt` now and after each frame, until it gives a value. Returns `None` if it has
    /// given none by `deadline_ns`.
    pub(super) fn retry_each_frame<T>(
        &self,
        deadline_ns: u64,
        mut attempt: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>, SendError> {
        loop {
            // The heartbeat is read first, so that a frame during the attempt ends the wait below.
            let heartbeat_ns = self.segment().signal().heartbeat_ns.load(Acquire);
            if let Some(value) = attempt() {
                return Ok(Some(value));
            }
            if heartbeat_ns == CLOSED || self.health() == Health::Gone {
                return Err(SendError::Gone);
            }
            if monotonic_ns() >= deadline_ns {
                return Ok(None);
            }
            self.wait_for_heartbeat(
                heartbeat_ns + 1,
                deadline_ns.min(monotonic_ns() + MAX_SLEEP_NS),
            );
        }
    }

    /// Writes a settings block. That happens at once, or through the loop if another writer holds
    /// the block's lock.
    pub fn write_setting<S: Setting>(&self, setting: &S) -> Result<(), SendError> {
        if self.segment().header().role() == BusRole::WatchingMirror {
            return Err(SendError::WatchOnly);
        }
        self.write_settings_block(S::BLOCK, setting.as_bytes())
    }

    pub(crate) fn write_settings_block(&self, block: usize, value: &[u8]) -> Result<(), SendError> {
        if self.segment().settings(block).try_write_as_client(value) {
            self.wake_mirror();
        } else {
            self.push_record(RecordKind::Setting { block }, monotonic_ns(), value, NO_WAIT)?;
        }
        Ok(())
    }
}
