//! A client's message handlers, and what is waiting to be delivered to them.
//!
//! A handler is called with its client, whose type is the parameter `C` here, because the client
//! in turn holds these types.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, TryLockError};

use ironbird_world::message::{Handling, Packet};
use ironbird_world::pattern::matches;

use super::announcements::{Announced, Announcement};
use crate::client_id::ClientId;
use crate::journal::reader::JournalReader;

/// A message, as a handler gets it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Delivery<'a> {
    /// The message's name and fields.
    pub packet: Packet<'a>,
    /// The client that sent the message, or [`ClientId::LOOP`].
    pub sender: ClientId,
    /// When the input behind the message was read. For a message from the loop, it is the time of
    /// this delivery.
    pub read_ns: u64,
    /// The sequence of the frame that carried the message, or `None` if the message has come
    /// straight from this client.
    pub frame: Option<u64>,
}

/// Identifies a handler, for [`Client::unsubscribe`](crate::Client::unsubscribe).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subscription(#[doc(hidden)] pub u64);

type Callback<C> = dyn FnMut(&C, &Delivery<'_>) -> Handling + Send;

pub(super) struct Handler<C> {
    pub(super) id: Subscription,
    pattern: String,
    /// The callback is locked while it runs, so that it is not given a message that it sends itself.
    callback: Mutex<Box<Callback<C>>>,
    is_cancelled: AtomicBool,
    /// The handler has been told the state as of this frame, so it gets only later frames' messages.
    pub(super) start_frame: AtomicU64,
}

impl<C> Handler<C> {
    pub(super) fn new(id: Subscription, pattern: &str, callback: Box<Callback<C>>) -> Self {
        Self {
            id,
            pattern: pattern.into(),
            callback: Mutex::new(callback),
            is_cancelled: AtomicBool::new(false),
            start_frame: AtomicU64::new(0),
        }
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.callback.try_lock(), Err(TryLockError::WouldBlock))
    }

    pub(super) fn wants(&self, delivery: &Delivery<'_>) -> bool {
        matches(&self.pattern, delivery.packet.name())
            && delivery.frame.is_none_or(|frame| frame > self.start_frame.load(Relaxed))
    }

    pub(super) fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Runs the callback, unless it is running already or has been cancelled.
    pub(super) fn call(&self, client: &C, delivery: &Delivery<'_>) -> Handling {
        match self.callback.try_lock() {
            Ok(mut callback) if !self.is_cancelled.load(Relaxed) => callback(client, delivery),
            _ => Handling::Ignored,
        }
    }
}

/// An announcement that is waiting to be delivered to one handler.
pub(super) struct QueuedAnnouncement<C> {
    pub(super) handler: Arc<Handler<C>>,
    pub(super) encoded: Vec<u8>,
}

pub(super) struct Subscriptions<C> {
    /// The handlers, in the order of their subscription.
    pub(super) handlers: Vec<Arc<Handler<C>>>,
    last_id: u64,
    /// How far the journal has been dispatched, once there is a handler.
    pub(super) journal: Option<JournalReader>,
    pub(super) announced: Announced,
    pub(super) queued_announcements: VecDeque<QueuedAnnouncement<C>>,
}

impl<C> Default for Subscriptions<C> {
    fn default() -> Self {
        Self {
            handlers: Vec::new(),
            last_id: 0,
            journal: None,
            announced: Announced::default(),
            queued_announcements: VecDeque::new(),
        }
    }
}

impl<C> Subscriptions<C> {
    pub(super) fn next_id(&mut self) -> Subscription {
        self.last_id += 1;
        Subscription(self.last_id)
    }

    /// Queues each announcement for each of `handlers` whose pattern matches it.
    pub(super) fn queue(&mut self, handlers: &[Arc<Handler<C>>], announcements: &[Announcement]) {
        for Announcement { name, encoded } in announcements {
            for handler in handlers.iter().filter(|handler| matches(&handler.pattern, name)) {
                let queued =
                    QueuedAnnouncement { handler: handler.clone(), encoded: encoded.clone() };
                self.queued_announcements.push_back(queued);
            }
        }
    }
}
