//! Subscribing to messages, and delivering them to the handlers.
//!
//! A handler may call back into its client, so no borrow of the subscriptions is held while one runs.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::message::{Handling, MAX_MESSAGE_BYTES, Message, Packet};

use super::Client;
use super::announcements::Announced;
use super::handlers::{Delivery, Handler, QueuedAnnouncement, Subscription};
use crate::client_id::ClientId;
use crate::error::FrameError;
use crate::journal::event::JournalEvent;
use crate::os::clock::monotonic_ns;

impl Client {
    /// Calls `handler` for each message whose name matches `pattern`. Handlers run in the order in
    /// which they were added, until one eats the message.
    ///
    /// Messages from other clients arrive in [`Self::dispatch`]. They begin with an
    /// `entity.discovered` for each entity and an `attribute.changed` for each attribute that is
    /// already there.
    pub fn subscribe(
        &self,
        pattern: &str,
        handler: impl FnMut(&Self, &Delivery<'_>) -> Handling + Send + 'static,
    ) -> Result<Subscription, FrameError> {
        let mut subscriptions = self.subscriptions.borrow_mut();
        let id = subscriptions.next_id();
        let registered = Arc::new(Handler::new(id, pattern, Box::new(handler)));
        self.with_frame(|frame| {
            if subscriptions.journal.is_none() {
                subscriptions.journal = Some(self.attachment.journal_after(frame.info));
            }
            registered.start_frame.store(frame.info.sequence, Relaxed);
            let present = subscriptions.announced.announce_present(self.segment(), &frame);
            subscriptions.queue(std::slice::from_ref(&registered), &present);
        })?;
        subscriptions.handlers.push(registered);
        Ok(id)
    }

    /// Works as [`Self::subscribe`], for one type of message. A message that has the type's name
    /// but does not decode as that type is ignored.
    pub fn on<M: Message>(
        &self,
        mut handler: impl FnMut(&Self, M) -> Handling + Send + 'static,
    ) -> Result<Subscription, FrameError> {
        self.subscribe(M::NAME, move |client, delivery| match delivery.packet.decode() {
            Ok(message) => handler(client, message),
            Err(_) => Handling::Ignored,
        })
    }

    /// Removes a handler. It is not called again, even for a message that is being delivered now.
    pub fn unsubscribe(&self, id: Subscription) {
        let mut subscriptions = self.subscriptions.borrow_mut();
        for handler in subscriptions.handlers.extract_if(.., |handler| handler.id == id) {
            handler.cancel();
        }
    }

    /// Runs the handlers for all that others have sent, up to the newest frame. Inside a handler it
    /// does nothing.
    ///
    /// Returns how many journal entries were overwritten before this client read them. After such a
    /// gap, the handlers are told again which entities and attributes exist, and which have gone.
    pub fn dispatch(&self) -> Result<u64, FrameError> {
        let mut subscriptions = self.subscriptions.borrow_mut();
        if subscriptions.handlers.is_empty() {
            subscriptions.journal = None;
            subscriptions.announced = Announced::default();
            return Ok(0);
        }
        if subscriptions.handlers.iter().any(|handler| handler.is_running()) {
            return Ok(0);
        }
        let has_reader = subscriptions.journal.is_some();
        drop(subscriptions);
        if !has_reader {
            self.resynchronise()?;
        }

        // A client that reads no frames should not keep a block from the loop because it dispatches.
        let had_pin = self.attachment.frame_pin.get().is_some();
        let journal_end = self.with_frame(|frame| frame.info.journal_position)?;
        if !had_pin {
            self.unpin_frame();
        }

        let lost = self.deliver_journal_before(journal_end);
        if lost > 0 {
            self.attachment.note_drops(lost);
            self.resynchronise()?;
            self.deliver_announcements();
        }
        Ok(lost)
    }

    /// Delivers the journal's messages up to position `end`, and returns how many entries were lost.
    fn deliver_journal_before(&self, end: u64) -> u64 {
        let mut lost = 0;
        let mut buffer = [0; MAX_MESSAGE_BYTES];
        loop {
            self.deliver_announcements();
            let mut subscriptions = self.subscriptions.borrow_mut();
            let Some(journal) = &mut subscriptions.journal else { return lost };
            let Some(entry) = journal.read_before(end) else { return lost };
            lost += entry.lost;
            let Some(incoming) = self.incoming_message(entry.event) else { continue };

            // The message is copied out of the reader, so that handlers are free to subscribe.
            let Incoming { sender, read_ns, encoded } = incoming;
            let frame = Some(entry.frame);
            let copy = &mut buffer[..encoded.len()];
            copy.copy_from_slice(encoded);
            drop(subscriptions);

            if let Ok(packet) = Packet::parse(copy) {
                self.subscriptions.borrow_mut().announced.track(&packet);
                self.deliver(&Delivery { packet, sender, read_ns, frame });
            }
        }
    }

    /// The message in `event`, if this client's handlers are to get it. They have had this client's
    /// messages already, when it sent them.
    fn incoming_message<'a>(&self, event: JournalEvent<'a>) -> Option<Incoming<'a>> {
        match event {
            JournalEvent::Consumed { sender, read_ns, outcome, message }
                if outcome.is_passed_on() && sender != self.id() =>
            {
                Some(Incoming { sender, read_ns, encoded: message })
            }
            JournalEvent::Raised { to, message } if self.is_recipient(to) => {
                Some(Incoming { sender: ClientId::LOOP, read_ns: monotonic_ns(), encoded: message })
            }
            _ => None,
        }
    }

    /// Whether a message that the loop has sent `to` one client, or to all, is for this one.
    pub(super) fn is_recipient(&self, to: Option<ClientId>) -> bool {
        to.is_none_or(|recipient| recipient == self.id())
    }

    /// Queues for every handler what has gone and what exists. If the client has no reader of the
    /// journal, as in a new run, it starts one.
    fn resynchronise(&self) -> Result<(), FrameError> {
        let subscriptions = &mut *self.subscriptions.borrow_mut();
        self.with_frame(|frame| {
            let mut announcements =
                subscriptions.announced.announce_removed(self.segment(), &frame);
            announcements.extend(subscriptions.announced.announce_present(self.segment(), &frame));
            let handlers = subscriptions.handlers.clone();
            subscriptions.queue(&handlers, &announcements);
            if subscriptions.journal.is_none() {
                for handler in &handlers {
                    handler.start_frame.store(frame.info.sequence, Relaxed);
                }
                subscriptions.journal = Some(self.attachment.journal_after(frame.info));
            }
        })
    }

    /// Moves the subscriptions to a new run of the backend.
    pub(super) fn restart_subscriptions(&self) {
        self.subscriptions.borrow_mut().journal = None;
        if !self.subscriptions.borrow().handlers.is_empty() {
            // If no frame can be had now, the next dispatch tries again.
            let _ = self.resynchronise();
        }
    }

    fn deliver_announcements(&self) {
        loop {
            let next = self.subscriptions.borrow_mut().queued_announcements.pop_front();
            let Some(QueuedAnnouncement { handler, encoded }) = next else { return };
            let Ok(packet) = Packet::parse(&encoded) else { continue };
            let delivery = Delivery {
                packet,
                sender: ClientId::LOOP,
                read_ns: monotonic_ns(),
                frame: Some(handler.start_frame.load(Relaxed)),
            };
            handler.call(self, &delivery);
        }
    }

    /// Runs the handlers that want `delivery` until one eats it, and returns their strongest answer.
    pub(super) fn deliver(&self, delivery: &Delivery<'_>) -> Handling {
        let subscriptions = self.subscriptions.borrow();
        let handlers: Vec<_> = subscriptions
            .handlers
            .iter()
            .filter(|handler| handler.wants(delivery))
            .cloned()
            .collect();
        drop(subscriptions);

        let mut handling = Handling::Ignored;
        for handler in handlers {
            handling = handling.max(handler.call(self, delivery));
            if handling == Handling::Eaten {
                break;
            }
        }
        handling
    }
}

/// A message in the journal that is for this client's handlers.
struct Incoming<'a> {
    sender: ClientId,
    read_ns: u64,
    encoded: &'a [u8],
}
