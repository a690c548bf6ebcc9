//! What the main thread does while the loop runs: all that needs a system call or a word to the user.

use ironbird_bus::{BusName, Client, Event, JournalReader, Sample, Steward};
use ironbird_engine::Timing;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AttributeConflict, ComponentFailed, EntityCrashed, EntityDiverged, LeaderChanged, Packet,
    StartRecording, StopRecording,
};
use ironbird_world::property::Property;
use tracing::{info, warn};

use super::outputs::Outputs;
use super::taper::Request;
use crate::failure::Failure;

/// The report counts them all.
const CONFLICTS_SHOWN: u64 = 20;

pub(super) struct Monitor {
    steward: Steward,
    pub(super) client: Client,
    journal: JournalReader,
    /// The latencies that clients measured.
    pub(super) timing: Timing,
    /// The same, for each of them.
    pub(super) outputs: Outputs,
    /// Journal entries that were overwritten before they were looked at.
    pub(super) unread: u64,
    pub(super) failed_components: u64,
    /// How many frames have been published.
    pub(super) published: u64,
    /// What clients have asked of the recorder, in order.
    pub(super) requests: Vec<Request>,
    conflicts: u64,
    waiting: Option<Property>,
    was_waiting: bool,
    /// The show's time and its duration, until it has been said to be over.
    show: Option<[Property; 2]>,
}

fn record(timing: &mut Timing, outputs: &mut Outputs, sample: Sample<'_>) {
    timing.record(sample.stage, sample.duration_ns);
    outputs.record(sample);
}

impl Monitor {
    pub(super) fn new(bus: &BusName, steward: Steward) -> Result<Self, Failure> {
        let client = Client::attach(bus)?;
        let directory = client.directory()?;
        let [time, duration] = ["show.time_s", "show.duration_s"]
            .map(|name| directory.of(EntityId::SIM, name).cloned());
        Ok(Self {
            show: time.zip(duration).map(Into::into),
            steward,
            journal: client.journal()?,
            waiting: directory.of(EntityId::SIM, "cockpit.waiting").cloned(),
            was_waiting: false,
            client,
            timing: Timing::default(),
            outputs: Outputs::default(),
            unread: 0,
            failed_components: 0,
            published: 0,
            requests: Vec::new(),
            conflicts: 0,
        })
    }

    pub(super) fn round(&mut self) {
        self.steward.round(|sample| record(&mut self.timing, &mut self.outputs, sample));
        let Ok(frame) = self.client.frame() else { return };
        let is_waiting =
            self.waiting.as_ref().and_then(|waiting| frame.value(waiting)) == Some(1.0);
        match (std::mem::replace(&mut self.was_waiting, is_waiting), is_waiting) {
            (false, true) => info!(
                "frozen until every device is there and agrees; P in a display, or `ironbird set sim.frozen false`, overrules that"
            ),
            (true, false) => info!("the wait for the cockpit is over"),
            _ => {}
        }
        if self
            .show
            .take_if(|[time, duration]| frame.value(time) >= frame.value(duration))
            .is_some()
        {
            info!("the show is over; its report comes when the run ends");
        }
        self.published = frame.info.sequence;
        self.client.let_go();
        // An unpaced loop can write faster than this reads, so stop just after that frame.
        let mut is_past = false;
        while !is_past && let Some(entry) = self.journal.read() {
            is_past = entry.frame > self.published;
            self.unread += entry.lost;
            let message = match entry.event {
                Event::Raised { to: None, message } => message,
                Event::Consumed { message, outcome, .. } if outcome.is_passed_on() => message,
                _ => continue,
            };
            let Ok(packet) = Packet::parse(message) else { continue };
            let mut name = |id| {
                self.client
                    .frame()
                    .ok()
                    .and_then(|frame| Some(frame.entity(id)?.name))
                    .unwrap_or_default()
            };
            let again = "R in a display, or `ironbird set sim.reset true`, starts again";
            if let Ok(StartRecording { file }) = packet.decode() {
                self.requests.push(Request::Start(file.as_str().into()));
            } else if let Ok(StopRecording {}) = packet.decode() {
                self.requests.push(Request::Stop);
            } else if let Ok(EntityCrashed { entity }) = packet.decode() {
                warn!("`{}` has crashed; {again}", name(entity));
            } else if let Ok(LeaderChanged { formation, lost }) = packet.decode() {
                if lost {
                    warn!("formation `{formation}` has no leader, and holds where it is")
                } else {
                    info!("formation `{formation}` has its leader")
                }
            } else if let Ok(EntityDiverged { entity }) = packet.decode() {
                warn!("`{}` has diverged, and is held; {again}", name(entity));
            } else if let Ok(ComponentFailed { entity, component }) = packet.decode() {
                self.failed_components += 1;
                warn!("component `{component}` of `{}` panicked, and is run no more", name(entity));
            } else if let Ok(AttributeConflict { key, owner, writer }) = packet.decode() {
                self.conflicts += 1;
                if self.conflicts <= CONFLICTS_SHOWN {
                    warn!(
                        "attribute `{key}` belongs to the client in seat {owner}; the one in seat {writer} was refused"
                    );
                }
            }
        }
    }

    pub(super) fn finish(&mut self) {
        self.round();
        self.steward.finish(|sample| record(&mut self.timing, &mut self.outputs, sample));
    }
}
