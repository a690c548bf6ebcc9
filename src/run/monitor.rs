//! What the main thread does while the loop runs: all that needs a system call or a word to the user.

use std::collections::BTreeMap;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, Event, JournalReader, Sample, Steward};
use ironbird_engine::{Budget, Review, Timing};
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AttributeConflict, ComponentFailed, EntityCrashed, EntityDiverged, LeaderChanged, Packet,
    StartRecording, StopRecording,
};
use ironbird_world::property::Property;
use ironbird_world::stage::Stage;
use tracing::{info, warn};

use super::MONITOR_PERIOD;
use super::taper::Request;
use crate::bulletin::Bulletin;
use crate::failure::Failure;

/// The report counts them all.
const CONFLICTS_SHOWN: u64 = 20;
const BULLETIN_PERIOD: Duration = Duration::from_millis(500);

/// A [`Sample`] that can go to another thread.
pub(crate) struct Timed {
    pub(crate) client: String,
    pub(crate) stage: Stage,
    pub(crate) began_ns: u64,
    pub(crate) duration_ns: u64,
}

pub(super) struct Monitor {
    steward: Steward,
    pub(super) client: Client,
    journal: JournalReader,
    pub(super) review: Review,
    /// Is given every sample.
    pub(super) listener: Option<SyncSender<Timed>>,
    posted: Option<Instant>,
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

fn tell(
    listener: Option<&SyncSender<Timed>>,
    Sample { client, stage, began_ns, duration_ns, .. }: Sample<'_>,
) {
    listener.map(|listener| {
        listener.try_send(Timed { client: client.into(), stage, began_ns, duration_ns })
    });
}

fn name_of(client: &mut Client, id: EntityId) -> String {
    let name = client.frame().ok().and_then(|frame| Some(frame.entity(id)?.name.to_string()));
    name.unwrap_or_else(|| format!("entity {}", id.0))
}

impl Monitor {
    pub(super) fn new(bus: &BusName, steward: Steward, review: Review) -> Result<Self, Failure> {
        let mut client = Client::attach(bus)?;
        client.introduce("monitor");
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
            review,
            listener: None,
            posted: None,
            unread: 0,
            failed_components: 0,
            published: 0,
            requests: Vec::new(),
            conflicts: 0,
        })
    }

    /// Call it after each [`MONITOR_PERIOD`] of sleep.
    pub(super) fn round(&mut self, watchdog: Duration) {
        self.review.watch(MONITOR_PERIOD, watchdog, |id| name_of(&mut self.client, id));
        self.take_times();
        self.take_news();
    }

    fn take_times(&mut self) {
        let listener = self.listener.as_ref();
        self.review
            .follow(&mut |id| name_of(&mut self.client, id), &mut |sample| tell(listener, sample));
        self.steward.round(|sample| (self.review.record(sample), tell(listener, sample)).0);
    }

    /// Renews what `top` shows, if that is due.
    pub(super) fn post(&mut self, budget: &Budget, counts: impl FnOnce() -> BTreeMap<String, u64>) {
        if self.posted.is_none_or(|posted| posted.elapsed() >= BULLETIN_PERIOD) {
            self.posted = Some(Instant::now());
            let mut bulletin = Bulletin::new(&self.review, budget, counts());
            while !self.steward.post(&serde_json::to_vec(&bulletin).unwrap_or_default())
                && bulletin.shorten()
            {}
        }
    }

    fn take_news(&mut self) {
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
            let mut name = |id| name_of(&mut self.client, id);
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

    /// `loops` is what the loop has measured, unless it has hung.
    pub(super) fn finish(&mut self, loops: Option<&Timing>) {
        self.take_times();
        self.take_news();
        self.steward.finish(|sample| self.review.record(sample));
        match loops {
            Some(timing) => self.review.close(timing),
            None => self.review.abandon(),
        }
    }
}
