//! Handlers, and the delivery of messages to them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, TryLockError};

use ironbird_world::message::{Handling, MAX_MESSAGE_BYTES, Message, Packet};
use ironbird_world::pattern::matches;

use super::briefing::{Known, News};
use crate::{Client, ClientId, Event, FrameError, JournalReader, monotonic_ns};

/// A message, as a handler gets it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Delivery<'a> {
    /// Its name and fields.
    pub packet: Packet<'a>,
    /// Who sent it.
    pub sender: ClientId,
    /// When the input behind it was read; for the loop's own messages, when it was delivered.
    pub read_ns: u64,
    /// The sequence of the frame that carried it; `None` if it came straight from this client.
    pub frame: Option<u64>,
}

/// Names a handler, for [`Client::unsubscribe`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subscription(#[doc(hidden)] pub u64);

type Callback = dyn FnMut(&Client, &Delivery<'_>) -> Handling + Send;

struct Handler {
    id: Subscription,
    pattern: String,
    /// Locked while it runs, so that it is not given a message that it sends itself.
    callback: Mutex<Box<Callback>>,
    cancelled: AtomicBool,
    /// It has been told how things stood at this frame, so earlier entries are not for it.
    since_frame: AtomicU64,
}

#[derive(Default)]
pub(super) struct Subscriptions {
    /// In the order of registration.
    handlers: Vec<Arc<Handler>>,
    next_id: u64,
    journal: Option<JournalReader>,
    known: Known,
    /// How things stood when a handler began to listen, as messages for it alone.
    briefings: VecDeque<(Arc<Handler>, Vec<u8>)>,
}

impl Subscriptions {
    fn tell(&mut self, handlers: &[Arc<Handler>], news: &News) {
        for (name, bytes) in news {
            let interested = handlers.iter().filter(|handler| matches(&handler.pattern, name));
            self.briefings.extend(interested.map(|handler| (handler.clone(), bytes.clone())));
        }
    }
}

impl Handler {
    fn is_running(&self) -> bool {
        matches!(self.callback.try_lock(), Err(TryLockError::WouldBlock))
    }

    fn call(&self, client: &Client, delivery: &Delivery<'_>) -> Handling {
        match self.callback.try_lock() {
            Ok(mut callback) if !self.cancelled.load(Relaxed) => callback(client, delivery),
            _ => Handling::Ignored,
        }
    }
}

impl Client {
    /// Calls `handler` for each message whose name fits `pattern`. Handlers run in the order in
    /// which they were added, until one eats the message. Messages from others arrive in
    /// [`Self::dispatch`], beginning with an `entity.discovered` for each entity and an
    /// `attribute.changed` for each attribute that is already there.
    pub fn subscribe(
        &self,
        pattern: &str,
        handler: impl FnMut(&Self, &Delivery<'_>) -> Handling + Send + 'static,
    ) -> Result<Subscription, FrameError> {
        let mut subscriptions = self.subscriptions.borrow_mut();
        subscriptions.next_id += 1;
        let handler = Arc::new(Handler {
            id: Subscription(subscriptions.next_id),
            pattern: pattern.into(),
            callback: Mutex::new(Box::new(handler)),
            cancelled: AtomicBool::new(false),
            since_frame: AtomicU64::new(0),
        });
        self.with_frame(|frame| {
            let journal = || JournalReader::new(self.now.segment.clone(), frame.journal_end());
            subscriptions.journal.get_or_insert_with(journal);
            handler.since_frame.store(frame.info.sequence, Relaxed);
            let present = subscriptions.known.present(self, &frame);
            subscriptions.tell(std::slice::from_ref(&handler), &present);
        })?;
        subscriptions.handlers.push(handler.clone());
        Ok(handler.id)
    }

    /// As [`Self::subscribe`], for one type. A message that does not decode as it is ignored.
    pub fn on<M: Message>(
        &self,
        mut handler: impl FnMut(&Self, M) -> Handling + Send + 'static,
    ) -> Result<Subscription, FrameError> {
        self.subscribe(M::NAME, move |client, delivery| {
            delivery.packet.decode().map_or(Handling::Ignored, |message| handler(client, message))
        })
    }

    /// Removes a handler. It is not called again, even for the message in hand.
    pub fn unsubscribe(&self, id: Subscription) {
        let handlers = &mut self.subscriptions.borrow_mut().handlers;
        handlers
            .extract_if(.., |handler| handler.id == id)
            .for_each(|gone| gone.cancelled.store(true, Relaxed));
    }

    /// Tells every handler what has gone and what is there. With no place in the journal, as in a
    /// new run, it takes one.
    fn resynchronise(&self) -> Result<(), FrameError> {
        let subscriptions = &mut *self.subscriptions.borrow_mut();
        self.with_frame(|frame| {
            let mut news = subscriptions.known.vanished(self, &frame);
            news.extend(subscriptions.known.present(self, &frame));
            let handlers = subscriptions.handlers.clone();
            subscriptions.tell(&handlers, &news);
            subscriptions.journal.get_or_insert_with(|| {
                handlers
                    .iter()
                    .for_each(|handler| handler.since_frame.store(frame.info.sequence, Relaxed));
                JournalReader::new(self.now.segment.clone(), frame.journal_end())
            });
        })
    }

    pub(super) fn restart_subscriptions(&self) {
        self.subscriptions.borrow_mut().journal = None;
        // With no frame to be had, the next dispatch tries again.
        if !self.subscriptions.borrow().handlers.is_empty() {
            let _ = self.resynchronise();
        }
    }

    /// Runs the handlers for all that others have sent, up to the newest frame. Inside a handler
    /// it does nothing. Returns how many journal entries were overwritten before this client came
    /// for them; after such a gap handlers are told again what is there, and what has gone.
    pub fn dispatch(&self) -> Result<u64, FrameError> {
        let mut subscriptions = self.subscriptions.borrow_mut();
        if subscriptions.handlers.is_empty() {
            (subscriptions.journal, subscriptions.known) = Default::default();
            return Ok(0);
        } else if subscriptions.handlers.iter().any(|handler| handler.is_running()) {
            return Ok(0);
        }
        let has_place = subscriptions.journal.is_some();
        drop(subscriptions);
        if !has_place {
            self.resynchronise()?;
        }
        let had_frame = self.now.pin.get().is_some();
        let end = self.with_frame(|frame| frame.journal_end().position)?;
        if !had_frame {
            self.unpin();
        }
        let (mut lost, mut buffer) = (0, [0; MAX_MESSAGE_BYTES]);
        loop {
            self.deliver_briefings();
            let mut subscriptions = self.subscriptions.borrow_mut();
            let Some(entry) =
                subscriptions.journal.as_mut().and_then(|journal| journal.read_before(end))
            else {
                break;
            };
            lost += entry.lost;
            let (sender, read_ns, message) = match entry.event {
                Event::Consumed { sender, read_ns, outcome, message }
                    if outcome.is_passed_on() && sender != self.id() =>
                {
                    (sender, read_ns, message)
                }
                Event::Raised { to, message } if to.is_none_or(|to| to == self.id()) => {
                    (ClientId::LOOP, monotonic_ns(), message)
                }
                _ => continue,
            };
            // A copy, so that handlers are free to subscribe.
            let (frame, bytes) = (Some(entry.frame), &mut buffer[..message.len()]);
            bytes.copy_from_slice(message);
            drop(subscriptions);
            if let Ok(packet) = Packet::parse(bytes) {
                self.subscriptions.borrow_mut().known.note(&packet);
                self.deliver(&Delivery { packet, sender, read_ns, frame });
            }
        }
        if lost > 0 {
            self.note_drops(lost);
            self.resynchronise()?;
            self.deliver_briefings();
        }
        Ok(lost)
    }

    fn deliver_briefings(&self) {
        let next = || self.subscriptions.borrow_mut().briefings.pop_front();
        for (handler, bytes) in std::iter::from_fn(next) {
            let (sender, frame) = (ClientId::LOOP, Some(handler.since_frame.load(Relaxed)));
            if let Ok(packet) = Packet::parse(&bytes) {
                handler.call(self, &Delivery { packet, sender, read_ns: monotonic_ns(), frame });
            }
        }
    }

    pub(super) fn deliver(&self, delivery: &Delivery<'_>) -> Handling {
        let wants = |handler: &&Arc<Handler>| {
            matches(&handler.pattern, delivery.packet.name())
                && delivery.frame.is_none_or(|frame| frame > handler.since_frame.load(Relaxed))
        };
        let handlers: Vec<_> =
            self.subscriptions.borrow().handlers.iter().filter(wants).cloned().collect();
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
