//! What the main thread does while the loop runs: all that needs a system call or a word to the user.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client, Event, JournalReader, Sample, Steward};
use ironbird_engine::{Budget, Review, Timing};
use ironbird_world::entity::{EntityId, EntityName};
use ironbird_world::message::{
    AttributeConflict, ComponentFailed, DroneCrashed, EntityCrashed, EntityDiscovered,
    EntityDiverged, EntityRemoved, EventRefused, LeaderChanged, Packet,
};
use ironbird_world::property::Property;
use ironbird_world::settings::Camera;
use ironbird_world::stage::Stage;
use tracing::{info, warn};

use super::{MONITOR_PERIOD, panics};
use crate::bulletin::Bulletin;
use crate::failure::Failure;

/// The report counts them all.
const CONFLICTS_SHOWN: u64 = 20;
const DRONE_CRASHES_SHOWN: u64 = 5;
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
    /// The entities that have crashed or diverged.
    pub(super) wrecks: BTreeSet<String>,
    drone_crashes: u64,
    /// The entity that the camera followed until it was removed.
    unfollowed: Option<(EntityId, EntityName)>,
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
            wrecks: BTreeSet::new(),
            drone_crashes: 0,
            unfollowed: None,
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
        panics::tell();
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
            if let Ok(EventRefused { event, command, outcome }) = packet.decode() {
                warn!(
                    "event `{event}`: `{command}` was refused: {}",
                    outcome.refusal().unwrap_or_default()
                );
            } else if let Ok(EntityCrashed { entity }) = packet.decode() {
                let name = name(entity);
                warn!("`{name}` has crashed; {again}");
                self.wrecks.insert(name);
            } else if let Ok(DroneCrashed { drone, time_s, .. }) = packet.decode() {
                self.drone_crashes += 1;
                if self.drone_crashes <= DRONE_CRASHES_SHOWN {
                    warn!(
                        "`{drone}` has crashed at {time_s:.2} s; the report lists every drone that does"
                    );
                }
            } else if let Ok(EntityRemoved { entity, name }) = packet.decode() {
                if self.client.setting::<Camera>().entity == entity {
                    self.unfollowed = Some((entity, name));
                }
            } else if let Ok(EntityDiscovered { entity, name, .. }) = packet.decode() {
                let camera = self.client.setting::<Camera>();
                if self.unfollowed.take_if(|old| *old == (camera.entity, name)).is_some() {
                    // It fails only when the bus has gone.
                    let _ = self.client.write_setting(&Camera { entity, ..camera });
                }
            } else if let Ok(LeaderChanged { formation, lost }) = packet.decode() {
                if lost {
                    warn!("formation `{formation}` has no leader, and holds where it is")
                } else {
                    info!("formation `{formation}` has its leader")
                }
            } else if let Ok(EntityDiverged { entity }) = packet.decode() {
                let name = name(entity);
                warn!("`{name}` has diverged, and is held; {again}");
                self.wrecks.insert(name);
            } else if let Ok(ComponentFailed { entity, component }) = packet.decode() {
                self.failed_components += 1;
                warn!(
                    "component `{component}` of `{}` panicked, and is not run again until a reset",
                    name(entity)
                );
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
