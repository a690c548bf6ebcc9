//! Takes the place of the loop on a mirror's bus. It publishes what comes from the backend, and
//! forwards what this host's clients send.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ironbird_bus::replica::{
    BusImage, Doorbell, MirrorAccess, OutgoingMessage, RenderGroup, Replica, RequestTicket,
    SwapLock, WrittenSetting,
};
use ironbird_bus::{
    AttachError, BulkKind, BusName, ClientId, Counts, CreateError, Housekeeper, JournalEvent,
    monotonic_ns,
};
use ironbird_world::message::Outcome;

use super::error::Disconnection;
use super::uplink::{Uplink, is_departure};
use crate::clock::{ClockEstimate, RoundTrip};
use crate::delta;
use crate::wire::items::{
    DownlinkItem, FrameUpdate, LatencyBatch, PerRenderGroup, RenderOrder, UplinkItem, Welcome,
    WireEntry, WireEvent, WireSample,
};

/// Channels stop waiting for the backend's host when it has been silent for this long.
const SWAP_LOCK_TIMEOUT: Duration = Duration::from_millis(250);
const HOUSEKEEPING_PERIOD_NS: u64 = 15_000_000;
/// How many messages are refused at a time, so that an endless sender does not hold up the frames.
const MAX_REFUSALS_AT_ONCE: usize = 256;

/// The outcome of a request from one of this host's clients.
struct Answer {
    ticket: RequestTicket,
    outcome: Outcome,
}

/// What the latency samples of one batch have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BatchKey {
    client: String,
    stage: usize,
}

pub(super) struct MirrorPublisher {
    /// The swap lock is a client, so it can attach only after the first frame. It is the first
    /// field, so that its client slots are freed before the bus goes.
    swap_lock: Option<SwapLock>,
    replica: Replica,
    housekeeper: Housekeeper,
    uplink: Uplink,
    /// The backend's bus, as of the last update.
    image: BusImage,
    access: MirrorAccess,
    /// After this long a silence, the backend is lost.
    timeout_ns: u64,
    last_received_ns: u64,
    last_housekeeping_ns: u64,
    settings_sent: u64,
    /// The number of the last order that each render group has had.
    last_render_orders: PerRenderGroup<u64>,
    disconnection: Option<Disconnection>,
    counts: Counts,
}

impl MirrorPublisher {
    /// Makes the mirror's bus.
    pub(super) fn new(
        bus: &BusName,
        welcome: &Welcome,
        uplink: Uplink,
    ) -> Result<Self, CreateError> {
        let (replica, housekeeper) = Replica::create(bus, &welcome.bus, welcome.access)?;
        Ok(Self {
            swap_lock: None,
            replica,
            housekeeper,
            uplink,
            image: BusImage::default(),
            access: welcome.access,
            timeout_ns: welcome.timeout_ns,
            last_received_ns: monotonic_ns(),
            last_housekeeping_ns: 0,
            settings_sent: 0,
            last_render_orders: [0; _],
            disconnection: None,
            counts: Counts::new(),
        })
    }

    /// Attaches the swap lock, which is possible once the first frame has been published.
    pub(super) fn attach_swap_lock(&mut self, bus: &BusName) -> Result<Doorbell, AttachError> {
        let swap_lock = SwapLock::attach(bus)?;
        let doorbell = swap_lock.doorbell();
        self.swap_lock = Some(swap_lock);
        Ok(doorbell)
    }

    pub(super) fn disconnection(&self) -> Option<Disconnection> {
        self.disconnection.clone()
    }

    pub(super) fn take_counts(&mut self) -> Counts {
        std::mem::take(&mut self.counts)
    }

    fn count(&mut self, name: &'static str) {
        *self.counts.entry(name).or_default() += 1;
    }

    /// Gives the backend up. If that has happened already, the first reason stands.
    pub(super) fn lose_backend(&mut self, reason: &str) {
        if self.disconnection.is_none() {
            self.disconnection = Some(Disconnection::Lost(reason.into()));
        }
        if let Some(swap_lock) = &self.swap_lock {
            swap_lock.deactivate();
        }
    }

    /// Tells the backend that this mirror is leaving, and removes the bus.
    pub(super) fn leave(mut self) {
        if self.disconnection.is_none() {
            self.uplink.queue(UplinkItem::Close);
            self.uplink.flush();
        }
    }

    /// Acts on the items of one packet from the backend.
    pub(super) fn receive(&mut self, items: Vec<DownlinkItem>, received_ns: u64) {
        self.last_received_ns = self.last_received_ns.max(received_ns);
        for item in items {
            if self.disconnection.is_none() {
                self.handle_item(item, received_ns);
            }
        }
        if self.disconnection.is_some() {
            return;
        }
        if let Some(swap_lock) = &self.swap_lock {
            swap_lock.activate_for(SWAP_LOCK_TIMEOUT);
        }
        self.drain_clients();
        self.uplink.flush();
    }

    fn handle_item(&mut self, item: DownlinkItem, received_ns: u64) {
        match item {
            DownlinkItem::Frame(update) => {
                if self.publish(update).is_none() {
                    self.lose_backend("it sent a frame that does not fit its own bus");
                }
            }
            DownlinkItem::Pong { mirror_sent_ns, backend_received_ns, backend_sent_ns } => {
                self.uplink.clock.refine(ClockEstimate::from_round_trip(RoundTrip {
                    mirror_sent_ns,
                    backend_received_ns,
                    backend_sent_ns,
                    mirror_received_ns: received_ns,
                }));
            }
            DownlinkItem::ReleaseSwap { round, dropped_hosts } => {
                if let Some(swap_lock) = &self.swap_lock {
                    swap_lock.release(round, dropped_hosts);
                }
            }
            DownlinkItem::Close { reason: None } => {
                self.disconnection = Some(Disconnection::RunEnded);
            }
            DownlinkItem::Close { reason: Some(reason) } => {
                self.lose_backend(&format!("it has let this mirror go: {}", reason.escape_debug()));
            }
            DownlinkItem::Welcome(_) => {
                self.lose_backend(
                    "two backends have answered; give each a `cluster.name` of its own",
                );
            }
        }
    }

    /// Publishes one frame with its part of the journal. Returns `None` if the update is malformed.
    fn publish(&mut self, update: FrameUpdate) -> Option<()> {
        for changed in &update.deltas {
            let words = Arc::make_mut(self.image.sections.get_mut(changed.section)?);
            delta::apply(words, &changed.delta)?;
        }
        self.image.sequence = update.sequence;
        // The clocks' offset is only an estimate, and a frame must not seem to be from the future.
        self.image.deadline_ns =
            self.uplink.clock.mirror_time_ns(update.deadline_ns).min(monotonic_ns());

        let answers = self.journal_entries(update.journal, update.sequence)?;
        // An image that lacks one of this host's writes would undo that write for a moment.
        if update.settings_received == self.settings_sent {
            self.replica.publish_settings(&self.image);
        }
        let has_changed = |section| update.deltas.iter().any(|changed| changed.section == section);
        self.replica.publish(&self.image, has_changed)?;
        // Requests are answered only now, so that their senders find the frame with their effects.
        for Answer { ticket, outcome } in answers {
            self.replica.answer(ticket, outcome);
        }
        self.replica.signal();

        for group in RenderGroup::ALL {
            if let Some(order) = update.render_orders[group.index()] {
                self.start_render(group, order);
            }
        }
        self.count("frames");
        self.uplink.queue(UplinkItem::FrameAcknowledged);
        Some(())
    }

    /// Journals the entries that came with the frame of this `sequence`. Returns the answers to
    /// this host's requests that are among them, or `None` if an entry is malformed.
    fn journal_entries(&mut self, entries: Vec<WireEntry>, sequence: u64) -> Option<Vec<Answer>> {
        let mut answers = Vec::new();
        for entry in entries {
            let frame = if entry.frame == WireEntry::NO_FRAME { sequence } else { entry.frame };
            match entry.event {
                WireEvent::Consumed { sender, read_ns, outcome, message, number } => {
                    let outcome = *Outcome::ALL.get(usize::from(outcome))?;
                    let event = JournalEvent::Consumed {
                        sender: ClientId::from_bits(sender),
                        read_ns: self.uplink.clock.mirror_time_ns(read_ns),
                        outcome,
                        message: &message,
                    };
                    self.replica.journal(frame, event);
                    if let Some(number) = number
                        && let Some(ticket) = self.uplink.complete(number)
                    {
                        answers.push(Answer { ticket, outcome });
                    }
                }
                WireEvent::Raised { to, message } => {
                    let to = to.map(ClientId::from_bits);
                    self.replica.journal(frame, JournalEvent::Raised { to, message: &message });
                }
                WireEvent::SnapshotChunk { is_last, bytes } => {
                    let kind = BulkKind::Snapshot;
                    self.replica
                        .journal(frame, JournalEvent::Chunk { kind, is_last, bytes: &bytes });
                }
                WireEvent::SwarmState(state) => self.replica.journal_swarm_state(frame, &state),
            }
        }
        Some(answers)
    }

    /// Has the channels of `group` render the frame that has just been published.
    fn start_render(&mut self, group: RenderGroup, order: RenderOrder) {
        let Some(swap_lock) = &mut self.swap_lock else { return };
        self.last_render_orders[group.index()] = order.number;
        let is_pinned = swap_lock.client(group).frame().is_ok();
        if is_pinned {
            swap_lock.start_render(group, self.uplink.clock.mirror_time_ns(order.begun_ns));
        }
    }

    /// Takes what this host's clients have sent, and forwards it or refuses it.
    fn drain_clients(&mut self) {
        let settings = self.replica.take_written_settings();
        if self.disconnection.is_some() {
            self.refuse_messages(Outcome::CutOff);
        } else if self.access == MirrorAccess::Watch {
            self.refuse_messages(Outcome::WatchOnly);
        } else {
            // The settings go first, since a message may have been sent on the strength of them.
            self.forward_settings(settings);
            self.forward_messages();
        }
    }

    fn forward_settings(&mut self, settings: Vec<WrittenSetting>) {
        for WrittenSetting { block, value } in settings {
            self.settings_sent += 1;
            self.uplink.queue(UplinkItem::Setting { block, value: value.into() });
        }
    }

    fn forward_messages(&mut self) {
        while self.uplink.has_room()
            && let Some(outgoing) = self.replica.take_message()
        {
            self.uplink.forward(outgoing);
        }
    }

    fn refuse_messages(&mut self, outcome: Outcome) {
        for _ in 0..MAX_REFUSALS_AT_ONCE {
            let Some(outgoing) = self.replica.take_message() else { return };
            if is_departure(&outgoing) {
                continue;
            }
            let OutgoingMessage { sender, read_ns, message, ticket, .. } = outgoing;
            let event = JournalEvent::Consumed { sender, read_ns, outcome, message: &message };
            self.replica.journal(self.replica.sequence() + 1, event);
            if let Some(ticket) = ticket {
                self.replica.answer(ticket, outcome);
            }
            self.count(outcome.name());
        }
    }

    /// Does what this host's clients have asked for, and what is due by the clock.
    pub(super) fn poll(&mut self) {
        let now_ns = monotonic_ns();
        if now_ns.saturating_sub(self.last_received_ns) > self.timeout_ns {
            let timeout_s = self.timeout_ns as f64 / 1e9;
            self.lose_backend(&format!("nothing has come from it for {timeout_s} s"));
        }
        self.drain_clients();
        if let Some(swap_lock) = &self.swap_lock {
            for request in swap_lock.take_requests() {
                self.uplink
                    .queue(UplinkItem::SwapLock { request, last_orders: self.last_render_orders });
            }
        }
        if now_ns >= self.last_housekeeping_ns + HOUSEKEEPING_PERIOD_NS {
            self.last_housekeeping_ns = now_ns;
            self.run_housekeeping(now_ns);
        }
        if self.disconnection.is_some() {
            self.uplink.discard_queued();
            return;
        }
        self.uplink.flush();
        self.uplink.ping_if_due(monotonic_ns());
    }

    /// Frees the slots of dead clients, and queues the latencies that clients have measured.
    fn run_housekeeping(&mut self, now_ns: u64) {
        let clock = self.uplink.clock;
        let mut batches = BTreeMap::<BatchKey, Vec<WireSample>>::new();
        self.housekeeper.poll(|sample| {
            let key = BatchKey { client: sample.client.into(), stage: sample.stage as usize };
            batches.entry(key).or_default().push(WireSample {
                began_ns: clock.backend_time_ns(sample.began_ns),
                duration_ns: sample.duration_ns,
            });
        });
        let uncertainty_ns = clock.aged(now_ns).uncertainty_ns;
        for (BatchKey { client, stage }, samples) in batches {
            let batch = LatencyBatch { client, stage, samples, uncertainty_ns };
            self.uplink.queue(UplinkItem::Latencies(batch));
        }
    }
}
