//! What a connection has received and the loop has not yet been sent: entities, events and counts.

use std::collections::VecDeque;
use std::sync::Arc;

use super::counts::{IgnoreReason, ReceiveCounts};
use super::event::{Event, EventKind};
use super::remote_table::RemoteTable;
use super::settings::Settings;

const MAX_QUEUED_EVENTS: usize = 1024;
/// An event is a repeat if it is the same as one of this many recent ones, within this time.
const MAX_RECENT_EVENTS: usize = 64;
const REPEAT_WINDOW_NS: u64 = 2_000_000_000;

pub(super) struct ReceivedEvent {
    pub(super) event: Event,
    pub(super) received_ns: u64,
}

struct RecentEvent {
    hash: u64,
    received_ns: u64,
}

/// A `Source` is whatever tells one sender from another, such as the address of its socket.
pub(crate) struct Inbox<Source> {
    settings: Arc<Settings>,
    pub(crate) entities: RemoteTable<Source>,
    pub(crate) counts: ReceiveCounts,
    pub(super) events: VecDeque<ReceivedEvent>,
    recent_events: VecDeque<RecentEvent>,
    warn_of_limit: fn(IgnoreReason),
}

impl<Source: Copy + PartialEq> Inbox<Source> {
    /// Makes an inbox for up to `max_entities` remote entities. `warn_of_limit` is called the first
    /// time that something is lost to each limit that the user can raise.
    pub(crate) fn new(
        settings: Arc<Settings>,
        max_entities: usize,
        warn_of_limit: fn(IgnoreReason),
    ) -> Self {
        Self {
            entities: RemoteTable::new(settings.clone(), max_entities),
            settings,
            counts: ReceiveCounts::default(),
            events: VecDeque::new(),
            recent_events: VecDeque::new(),
            warn_of_limit,
        }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Whether any report or event is waiting to go to the loop.
    pub(crate) fn has_undelivered(&self) -> bool {
        self.entities.has_pending() || !self.events.is_empty()
    }

    pub(crate) fn count_ignored(&mut self, reason: IgnoreReason, count: u64) {
        let total = self.counts.ignored.entry(reason).or_default();
        if *total == 0 && reason.is_capacity_limit() {
            (self.warn_of_limit)(reason);
        }
        *total += count;
    }

    /// Queues an event for the loop, or says why it is ignored. `hash` is of the event's bytes as
    /// they arrived, so that a copy that came by another route is recognised.
    pub(crate) fn queue_event(
        &mut self,
        event: Event,
        hash: u64,
        now_ns: u64,
    ) -> Result<(), IgnoreReason> {
        let concerns_everyone = matches!(event.kind, EventKind::Shot(_) | EventKind::Data { .. });
        if !concerns_everyone && !self.settings.is_addressed_to_run(event.recipient) {
            return Err(IgnoreReason::NotForUs);
        }
        if matches!(event.kind, EventKind::SetData { .. }) && !self.settings.obey {
            return Err(IgnoreReason::NotObeyed);
        }
        let is_same = |recent: &RecentEvent| {
            recent.hash == hash && now_ns - recent.received_ns < REPEAT_WINDOW_NS
        };
        if self.recent_events.iter().any(is_same) {
            return Err(IgnoreReason::Repeated);
        }
        if self.events.len() == MAX_QUEUED_EVENTS {
            return Err(IgnoreReason::NoRoom);
        }
        self.recent_events.truncate(MAX_RECENT_EVENTS - 1);
        self.recent_events.push_front(RecentEvent { hash, received_ns: now_ns });
        self.events.push_back(ReceivedEvent { event, received_ns: now_ns });
        Ok(())
    }
}
