//! The run's part in an exercise, which a protocol's connection calls in each of its turns.

use std::sync::{Arc, mpsc};

use ironbird_bus::{Client, Counts, Delivery, Link};
use ironbird_world::message::{
    EntityDiscovered, EntityRemoved, Handling, Message, Packet, RadioSignal, RadioTransmitter,
    SetData,
};
use ironbird_world::remote::Address;

use super::counts::IgnoreReason;
use super::event::{Event, EventKind, NO_ADDRESS};
use super::identity::SharedIdentity;
use super::inbound::Inbound;
use super::inbox::Inbox;
use super::outbound::Outbound;
use super::settings::Settings;
use super::transport::Transport;
use crate::Wiring;

const SUBSCRIPTIONS: [&str; 4] =
    ["simulation.*", SetData::NAME, EntityDiscovered::NAME, EntityRemoved::NAME];
const RADIO_SUBSCRIPTIONS: [&str; 2] = [RadioTransmitter::NAME, RadioSignal::NAME];

pub(crate) struct Participant {
    settings: Arc<Settings>,
    identity: SharedIdentity,
    is_replay: bool,
    inbound: Inbound,
    outbound: Outbound,
    /// The client's handlers put messages here. The queue is emptied after each dispatch, whose
    /// size the journal bounds.
    message_sender: mpsc::Sender<Vec<u8>>,
    message_receiver: mpsc::Receiver<Vec<u8>>,
    /// The counts as the link last had them.
    reported_counts: Counts,
}

/// What a replay sends of an event. It shows what happened, and asks nothing of a live simulator.
fn sanitise_for_replay(settings: &Settings, event: Event) -> Option<Event> {
    match event.kind {
        EventKind::RunControl { .. } | EventKind::SetData { .. } => None,
        // The owner of a remote target would take the hit.
        EventKind::Shot(_) if !settings.is_local(event.recipient) => {
            Some(Event { recipient: NO_ADDRESS, ..event })
        }
        _ => Some(event),
    }
}

impl Participant {
    pub(crate) fn new(settings: Arc<Settings>, wiring: &Wiring) -> Self {
        let identity = wiring.identity.clone();
        let (message_sender, message_receiver) = mpsc::channel();
        Self {
            inbound: Inbound::new(settings.clone(), wiring.remote_entities as usize),
            outbound: Outbound::new(settings.clone(), identity.clone()),
            settings,
            identity,
            is_replay: wiring.is_replay,
            message_sender,
            message_receiver,
            reported_counts: Counts::new(),
        }
    }

    /// Subscribes to the messages that concern an exercise. Call it once, as the connection starts.
    pub(crate) fn subscribe(&mut self, client: &mut Client) {
        self.identity.add_connection(client.id());
        let radios = if self.settings.carries_radios { &RADIO_SUBSCRIPTIONS[..] } else { &[] };
        for pattern in SUBSCRIPTIONS.iter().chain(radios) {
            let queue = self.message_sender.clone();
            let identity = self.identity.clone();
            let is_replay = self.is_replay;
            let _ = client.subscribe(pattern, move |_: &Client, delivery: &Delivery<'_>| {
                // What came in over any connection to an exercise is not sent out as the run's own.
                if is_replay || !identity.is_connection(delivery.sender) {
                    let _ = queue.send(delivery.packet.bytes().to_vec());
                }
                Handling::Ignored
            });
        }
    }

    /// Publishes the local entities that are due. Call it at the settings' `rate_hz`.
    pub(crate) fn publish_entities(&mut self, client: &mut Client, transport: &mut dyn Transport) {
        self.outbound.publish_entities(client, transport);
    }

    /// Makes the local entities whose addresses are picked due, whatever receivers have of them.
    pub(crate) fn request_entities(&mut self, is_wanted: impl Fn(Address) -> bool) {
        self.outbound.entities.request(is_wanted);
    }

    /// Publishes the local entities' extended data. Call it a few times a second.
    pub(crate) fn publish_data(
        &mut self,
        client: &Client,
        transport: &mut dyn Transport,
        now_ns: u64,
    ) {
        self.outbound.publish_data(client, transport, now_ns);
    }

    /// Takes the local entities out of the exercise, after the run's last frame.
    pub(crate) fn withdraw_entities(&mut self, client: &mut Client, transport: &mut dyn Transport) {
        self.outbound.withdraw_entities(client, transport);
    }

    /// Acts on the bus's messages since the last call, and on a start or a stop that is due.
    pub(crate) fn process_messages(&mut self, client: &mut Client, transport: &mut dyn Transport) {
        while let Ok(wire) = self.message_receiver.try_recv() {
            let Ok(packet) = Packet::parse(&wire) else { continue };
            if let Ok(EntityDiscovered { entity, name, .. }) = packet.decode() {
                self.inbound.admission.entity_discovered(entity, name);
            } else if let Ok(EntityRemoved { entity, .. }) = packet.decode() {
                self.inbound.entity_removed(entity);
            } else if let Some(event) = self.outbound.event_for(&packet, client) {
                self.send_event(event, transport);
            }
        }
        if self.inbound.admission.has_unidentified()
            && let Ok(frame) = client.frame()
        {
            self.inbound.admission.identify(&frame);
        }
        self.inbound.obey_due_command(client);
    }

    fn send_event(&mut self, event: Event, transport: &mut dyn Transport) {
        if self.is_replay {
            if let Some(harmless) = sanitise_for_replay(&self.settings, event) {
                transport.send_event(&harmless);
            }
            return;
        }
        transport.send_event(&event);
        // The run obeys the starts and the stops that it sends to others.
        if let EventKind::RunControl { command, .. } = event.kind {
            self.inbound.schedule_now(command);
        }
    }

    /// Delivers to the loop as much of the inbox as there is room for. Answers go to `transport`.
    pub(crate) fn deliver<Source: Copy + PartialEq>(
        &mut self,
        inbox: &mut Inbox<Source>,
        client: &Client,
        transport: &mut dyn Transport,
        now_ns: u64,
    ) {
        self.inbound.deliver_events(inbox, &self.outbound.entities, client, transport, now_ns);
        self.inbound.deliver_reports(&mut inbox.entities, client, now_ns);
    }

    /// Keeps the table of remote entities and the loop in step. Call it a few times a second.
    pub(crate) fn reconcile<Source: Copy + PartialEq>(
        &mut self,
        inbox: &mut Inbox<Source>,
        client: &mut Client,
        now_ns: u64,
    ) {
        let admission = &mut self.inbound.admission;
        if let Ok(frame) = client.frame() {
            admission.reconcile(&frame);
        }
        client.let_go();
        let never_admitted = inbox.entities.remove_timed_out(now_ns);
        if never_admitted > 0 {
            inbox.count_ignored(IgnoreReason::OverCap, never_admitted as u64);
        }
        for address in admission.take_refused(now_ns) {
            inbox.entities.resend(address);
        }
        // Another connection may have brought some of the waiting entities into the loop.
        inbox.entities.retry_waiting(usize::MAX);
    }

    /// Brings the link's counts up to date. `unsent` is how many sends of the transport have
    /// failed.
    pub(crate) fn report_counts<Source>(
        &mut self,
        link: &mut Link,
        inbox: &Inbox<Source>,
        unsent: u64,
    ) {
        for (reason, &total) in &inbox.counts.ignored {
            self.report_count(link, reason.name(), total);
        }
        // An event that is still queued may yet be ignored, and a link's count cannot fall.
        let delivered = inbox.counts.accepted - inbox.events.len() as u64;
        self.report_count(link, "accepted", delivered);
        self.report_count(link, "unsent", unsent);
        self.report_count(link, "doubtful_shots", self.outbound.incomplete_shots);
        self.report_count(link, "bad_radio_messages", self.outbound.bad_radio_messages);
    }

    fn report_count(&mut self, link: &mut Link, name: &'static str, total: u64) {
        if total > 0 {
            let reported = self.reported_counts.insert(name, total).unwrap_or(0);
            link.count_many(name, total - reported);
        }
    }
}
