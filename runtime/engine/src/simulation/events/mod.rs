//! The scenario's events: properties that are set, and messages that are sent, at a given time after
//! the start and after each reset.

pub(crate) mod config;

use config::{Action, EventConfig, EventTargets};
use ironbird_bus::ClientId;
use ironbird_world::Text;
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    CreateEntity, DISPLAY_COMMANDS, DisplayAddress, EventRefused, Outcome, Packet, RemoveEntity,
    SetAttribute, SetData, SetProperty,
};
use ironbird_world::property::PropertyName;

use super::clock::Clock;
use super::cost::Cost;
use super::entities::Entities;
use super::incoming::Refusal;
use super::nodes::Nodes;
use super::outbox::Outbox;
use super::properties::table::PropertyTable;
use super::remote_entities::RemoteEntities;
use super::services::Services;

/// A frame runs actions up to this load. An ordinary action's load is 1.
const MAX_FRAME_LOAD: u32 = 127;
/// The load of an action that may trim a vehicle. No frame has room for two.
const HEAVY_LOAD: u32 = 64;

/// What has come, in this run, of one thing that an event does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EventRecord {
    /// The event's name.
    pub event: String,
    /// The type of the message, or the path of the property.
    pub command: String,
    /// When the event is due.
    pub at_s: f64,
    /// Whether that time has ever been reached.
    pub has_run: bool,
    /// Why the command was refused, if it ever was.
    pub refusal: Option<Outcome>,
}

/// One action of an event. An event's *index* in the other parts is that of such an action.
struct ScheduledAction {
    /// The frame in which it is due, counted from the start or from the last reset.
    due_frame: u64,
    /// The frame in which it runs. That is later if the frames before have had enough to do.
    frame: u64,
    /// The work of the actions in that frame, up to and with this one.
    frame_load: u32,
    action: Action,
    record: EventRecord,
}

impl ScheduledAction {
    fn load(&self) -> u32 {
        match &self.action {
            Action::Send(message) if Cost::of(message) == Cost::Heavy => HEAVY_LOAD,
            _ => 1,
        }
    }
}

#[derive(Default)]
pub(crate) struct Events {
    /// The actions, in the order in which they are due.
    schedule: Vec<ScheduledAction>,
    /// The index of the first action that has not run since the start or the last reset.
    next_index: usize,
}

impl Events {
    pub(crate) fn add(
        &mut self,
        name: &str,
        config: &EventConfig,
        rate_hz: u32,
        targets: &EventTargets<'_>,
    ) -> Result<(), KeyError> {
        let frame = (config.at_s * f64::from(rate_hz)).round() as u64;
        for named in config.actions(targets)? {
            let record = EventRecord {
                event: name.into(),
                command: named.command,
                at_s: config.at_s,
                has_run: false,
                refusal: None,
            };
            let index = self.schedule.partition_point(|other| other.due_frame <= frame);
            let action = named.action;
            self.schedule.insert(
                index,
                ScheduledAction { due_frame: frame, frame, frame_load: 0, action, record },
            );
            self.spread_from(index);
        }
        Ok(())
    }

    /// Gives the actions from `first_index` on their frames, in order, so that no frame is overloaded.
    /// That depends on the scenario alone, and so is the same in every run.
    fn spread_from(&mut self, first_index: usize) {
        for index in first_index..self.schedule.len() {
            let load = self.schedule[index].load();
            let mut frame = self.schedule[index].due_frame;
            let mut frame_load = load;
            if let Some(previous) = self.schedule[..index].last()
                && previous.frame >= frame
            {
                frame = previous.frame;
                if previous.frame_load + load <= MAX_FRAME_LOAD {
                    frame_load += previous.frame_load;
                } else {
                    frame += 1;
                }
            }
            let scheduled = &mut self.schedule[index];
            if scheduled.frame == frame && scheduled.frame_load == frame_load {
                return;
            }
            scheduled.frame = frame;
            scheduled.frame_load = frame_load;
        }
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = &EventRecord> {
        self.schedule.iter().map(|scheduled| &scheduled.record)
    }

    pub(crate) fn name_of(&self, index: usize) -> &str {
        &self.schedule[index].record.event
    }

    /// The messages that events have yet to send, up to the frame `last_frame` since the last reset.
    pub(crate) fn messages_until(&self, last_frame: u64) -> impl Iterator<Item = &[u8]> {
        let due = self.schedule[self.next_index..]
            .iter()
            .take_while(move |scheduled| scheduled.frame <= last_frame);
        due.filter_map(|scheduled| match &scheduled.action {
            Action::Send(message) => Some(&message[..]),
            Action::SetProperty { .. } => None,
        })
    }

    /// Whether the coming frame has an action that is too much work to be done in it.
    pub(crate) fn has_heavy_action_due(&self, clock: &Clock) -> bool {
        let mut due = self.schedule[self.next_index..]
            .iter()
            .take_while(|scheduled| scheduled.frame <= clock.elapsed_frames());
        due.any(|scheduled| scheduled.load() == HEAVY_LOAD)
    }

    /// Sets the properties that are due, as `property.set` would, and puts the messages that are due
    /// in the outbox.
    pub(crate) fn run_due(
        &mut self,
        clock: &Clock,
        sim: &mut PropertyTable,
        entities: &mut Entities,
        remotes: &RemoteEntities,
        nodes: &Nodes,
        outbox: &mut Outbox,
    ) {
        while let Some(scheduled) = self.schedule.get_mut(self.next_index)
            && scheduled.frame <= clock.elapsed_frames()
        {
            let index = self.next_index;
            self.next_index += 1;
            scheduled.record.has_run = true;
            if let Some(refusal) =
                nodes.refusal_of_event(scheduled.action.target(), clock, sim, entities)
            {
                self.record_outcome(index, refusal, outbox);
            }
            match &self.schedule[index].action {
                &Action::SetProperty { entity, property, value } => {
                    let table = entities.target_table(entities.current_id(entity), sim, remotes);
                    let reply = table.and_then(|table| table.set_by_name(property, value));
                    self.record_outcome(index, reply.unwrap_or_else(Refusal::outcome), outbox);
                }
                // The outcome of a message is recorded when the outbox is dispatched.
                Action::Send(message) => {
                    if !outbox.send_for_event(index, message) {
                        self.record_outcome(index, Outcome::NoRoom, outbox);
                    }
                }
            }
        }
    }

    /// Records and announces the outcome of the action at `index`, if that is a refusal.
    pub(crate) fn record_outcome(&mut self, index: usize, outcome: Outcome, outbox: &mut Outbox) {
        if outcome.refusal().is_none() {
            return;
        }
        let record = &mut self.schedule[index].record;
        record.refusal = Some(outcome);
        outbox.send(&EventRefused {
            event: Text::clipped(&record.event),
            command: Text::clipped(&record.command),
            outcome,
        });
    }

    /// Forgets the refusals so far, for a run that is flown on from a recording. They were that recording's.
    pub(crate) fn forget_refusals(&mut self) {
        for scheduled in &mut self.schedule {
            scheduled.record.refusal = None;
        }
    }

    /// Starts the events again. First it takes back what they have done to things that a reset
    /// otherwise leaves alone, so that the next flight starts as the first did.
    pub(crate) fn reset(
        &mut self,
        clock: &Clock,
        sim: &mut PropertyTable,
        entities: &mut Entities,
        services: &mut Services<'_>,
    ) {
        for scheduled in self.schedule[..self.next_index].iter().rev() {
            match &scheduled.action {
                &Action::SetProperty { entity: EntityId::SIM, property, .. } => {
                    undo_sim_property(property, clock, sim)
                }
                Action::SetProperty { .. } => {}
                Action::Send(message) => {
                    if let Ok(packet) = Packet::parse(message) {
                        undo_message(&packet, clock, sim, entities, services);
                    }
                }
            }
        }
        self.next_index = 0;
    }

    /// The index of the next action, which is all that a snapshot holds of the events.
    pub(crate) fn snapshot(&self) -> u32 {
        self.next_index as u32
    }

    /// Call this once the clock has been restored. The events may have been edited since the snapshot
    /// was taken, so `saved_index` decides only among those of this very frame.
    pub(crate) fn restore(&mut self, saved_index: u32, clock: &Clock) {
        let past =
            self.schedule.partition_point(|scheduled| scheduled.frame < clock.elapsed_frames());
        let due =
            self.schedule.partition_point(|scheduled| scheduled.frame <= clock.elapsed_frames());
        self.next_index = (saved_index as usize).clamp(past, due);
    }
}

/// Brings back the initial value of a built-in `sim` property, such as the wind.
fn undo_sim_property(property: PropertyName, clock: &Clock, sim: &mut PropertyTable) {
    let Some(control) = sim.controls().iter().find(|control| control.info.name == property) else {
        return;
    };
    if !clock.is_run_command(control.handle) {
        sim.reset_value(control.handle);
    }
}

fn undo_message(
    packet: &Packet<'_>,
    clock: &Clock,
    sim: &mut PropertyTable,
    entities: &mut Entities,
    services: &mut Services<'_>,
) {
    if let Ok(SetProperty { entity: EntityId::SIM, property, .. }) = packet.decode() {
        undo_sim_property(property, clock, sim);
    } else if let Ok(CreateEntity { name, .. }) = packet.decode() {
        if let Some(index) = entities
            .all()
            .iter()
            .position(|entity| entity.state().name == name && !entity.is_from_scenario())
        {
            entities.remove(index, services);
        }
    } else if let Ok(RemoveEntity { entity }) = packet.decode() {
        entities.reinstate(entity, services.outbox);
    } else if let Ok(SetAttribute { key, .. }) = packet.decode() {
        services.store.set_attribute(
            ClientId::LOOP,
            SetAttribute { key, value: None },
            services.outbox,
        );
    } else if let Ok(SetData { entity, key, .. }) = packet.decode() {
        services.store.set(entities.current_id(entity), key, None);
    } else if packet.name().starts_with(DISPLAY_COMMANDS)
        && let Ok(address) = DisplayAddress::of(packet)
    {
        services.store.remove_display_commands(services.outbox, |name, kept| {
            name == packet.name() && *kept == address
        });
    }
}
