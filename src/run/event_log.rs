//! Follows the journal and the frames of a run, and tells the user of what happens, such as a crash.

use std::collections::BTreeSet;

use ironbird_bus::{Client, Frame, JournalEvent, JournalReader};
use ironbird_world::entity::{EntityId, EntityName};
use ironbird_world::message::{
    AttributeConflict, ComponentFailed, DroneCrashed, EntityCrashed, EntityDiscovered,
    EntityDiverged, EntityRemoved, EventRefused, LeaderChanged, Packet,
};
use ironbird_world::property::Property;
use ironbird_world::settings::Camera;
use tracing::{info, warn};

use crate::failure::Failure;

/// Further conflicts and crashes are not logged. The report counts them all.
const MAX_LOGGED_CONFLICTS: u64 = 20;
const MAX_LOGGED_DRONE_CRASHES: u64 = 5;

const RESET_ADVICE: &str =
    "to start again, press R in a display, or run `ironbird set sim.reset true`";

pub(super) struct EventLog {
    journal: JournalReader,
    /// The number of journal entries that were overwritten before they were read.
    pub(super) unread_entries: u64,
    pub(super) failed_components: u64,
    pub(super) published_frames: u64,
    /// The names of the entities that have crashed or diverged.
    wrecks: BTreeSet<String>,
    drone_crashes: u64,
    attribute_conflicts: u64,
    lost_camera_target: Option<RemovedEntity>,
    /// The property `sim.cockpit.waiting`.
    cockpit_waiting: Option<Property>,
    was_cockpit_waiting: bool,
    /// This is `None` if there is no show, or once its end has been logged.
    show_clock: Option<ShowClock>,
}

/// The entity that the camera followed until it was removed.
#[derive(PartialEq)]
struct RemovedEntity {
    id: EntityId,
    name: EntityName,
}

struct ShowClock {
    time_s: Property,
    duration_s: Property,
}

/// Returns an entity's name, or else its number if it has gone.
pub(super) fn entity_name(client: &mut Client, id: EntityId) -> String {
    let name = client.frame().ok().and_then(|frame| Some(frame.entity(id)?.name.to_string()));
    name.unwrap_or_else(|| format!("entity {}", id.0))
}

impl EventLog {
    pub(super) fn new(client: &Client) -> Result<Self, Failure> {
        let directory = client.directory()?;
        let find = |name| directory.of(EntityId::SIM, name).cloned();
        let show_clock = match (find("show.time_s"), find("show.duration_s")) {
            (Some(time_s), Some(duration_s)) => Some(ShowClock { time_s, duration_s }),
            _ => None,
        };
        Ok(Self {
            journal: client.journal()?,
            unread_entries: 0,
            failed_components: 0,
            published_frames: 0,
            wrecks: BTreeSet::new(),
            drone_crashes: 0,
            attribute_conflicts: 0,
            lost_camera_target: None,
            cockpit_waiting: find("cockpit.waiting"),
            was_cockpit_waiting: false,
            show_clock,
        })
    }

    /// Logs what has happened up to the newest frame.
    pub(super) fn poll(&mut self, client: &mut Client) {
        let Ok(frame) = client.frame() else { return };
        self.log_cockpit_wait(&frame);
        self.log_end_of_show(&frame);
        self.published_frames = frame.info.sequence;
        client.let_go();

        let mut message = Vec::new();
        while let Some(entry) = self.journal.read() {
            self.unread_entries += entry.lost;
            // An unpaced loop can write faster than this reads, so reading stops just after that frame.
            let is_last = entry.frame > self.published_frames;
            message.clear();
            message.extend_from_slice(message_for_everyone(&entry.event).unwrap_or_default());
            if let Ok(packet) = Packet::parse(&message) {
                self.handle(&packet, client);
            }
            if is_last {
                break;
            }
        }
    }

    /// Returns a warning for the report, if any entity has crashed or diverged.
    pub(super) fn describe_wrecks(&self) -> Option<String> {
        if self.wrecks.is_empty() {
            return None;
        }
        let names: Vec<_> = self.wrecks.iter().map(|name| format!("`{name}`")).collect();
        Some(format!("crashed or diverged: {}", names.join(", ")))
    }

    fn log_cockpit_wait(&mut self, frame: &Frame<'_>) {
        let value = self.cockpit_waiting.as_ref().and_then(|property| frame.value(property));
        let is_waiting = value == Some(1.0);
        if is_waiting && !self.was_cockpit_waiting {
            info!(
                "frozen until every device is there and agrees with the simulation. To fly anyway, press P in a display, or run `ironbird set sim.frozen false`"
            );
        } else if !is_waiting && self.was_cockpit_waiting {
            info!("the wait for the cockpit is over");
        }
        self.was_cockpit_waiting = is_waiting;
    }

    fn log_end_of_show(&mut self, frame: &Frame<'_>) {
        if let Some(clock) = &self.show_clock
            && frame.value(&clock.time_s) >= frame.value(&clock.duration_s)
        {
            info!("the show is over; its report comes when the run ends");
            self.show_clock = None;
        }
    }

    fn handle(&mut self, packet: &Packet<'_>, client: &mut Client) {
        if let Ok(EventRefused { event, command, outcome }) = packet.decode() {
            let reason = outcome.refusal().unwrap_or_default();
            warn!("event `{event}`: `{command}` was refused: {reason}");
        } else if let Ok(EntityCrashed { entity }) = packet.decode() {
            let name = entity_name(client, entity);
            warn!("`{name}` has crashed; {RESET_ADVICE}");
            self.wrecks.insert(name);
        } else if let Ok(EntityDiverged { entity }) = packet.decode() {
            let name = entity_name(client, entity);
            warn!("`{name}` has diverged, and is held; {RESET_ADVICE}");
            self.wrecks.insert(name);
        } else if let Ok(DroneCrashed { drone, time_s, .. }) = packet.decode() {
            self.drone_crashes += 1;
            if self.drone_crashes <= MAX_LOGGED_DRONE_CRASHES {
                warn!(
                    "`{drone}` has crashed at {time_s:.2} s; the closing report counts all crashes"
                );
            }
        } else if let Ok(EntityRemoved { entity, name }) = packet.decode() {
            if client.setting::<Camera>().entity == entity {
                self.lost_camera_target = Some(RemovedEntity { id: entity, name });
            }
        } else if let Ok(EntityDiscovered { entity, name, .. }) = packet.decode() {
            self.return_camera(client, entity, name);
        } else if let Ok(LeaderChanged { formation, lost }) = packet.decode() {
            if lost {
                warn!("formation `{formation}` has no leader, and holds where it is");
            } else {
                info!("formation `{formation}` has its leader");
            }
        } else if let Ok(ComponentFailed { entity, component }) = packet.decode() {
            self.failed_components += 1;
            let name = entity_name(client, entity);
            warn!(
                "component `{component}` of `{name}` panicked, and is not run again until a reset"
            );
        } else if let Ok(AttributeConflict { key, owner, writer }) = packet.decode() {
            self.attribute_conflicts += 1;
            if self.attribute_conflicts <= MAX_LOGGED_CONFLICTS {
                warn!(
                    "attribute `{key}` belongs to the client in slot {owner}, so the client in slot {writer} was refused"
                );
            }
        }
    }

    /// An entity that is created again under its old name gets a new id. The camera goes back to it,
    /// unless the user has pointed the camera elsewhere meanwhile.
    fn return_camera(&mut self, client: &Client, entity: EntityId, name: EntityName) {
        let camera = client.setting::<Camera>();
        if self.lost_camera_target == Some(RemovedEntity { id: camera.entity, name }) {
            self.lost_camera_target = None;
            // This fails only when the bus has gone.
            let _ = client.write_setting(&Camera { entity, ..camera });
        }
    }
}

/// Returns the message in a journal entry, if the loop has passed it on to every client.
fn message_for_everyone<'a>(event: &JournalEvent<'a>) -> Option<&'a [u8]> {
    match *event {
        JournalEvent::Raised { to: None, message } => Some(message),
        JournalEvent::Consumed { message, outcome, .. } if outcome.is_passed_on() => Some(message),
        _ => None,
    }
}
