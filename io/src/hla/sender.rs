//! Turns the local entities' states and events into commands for the bridge.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironbird_bus::monotonic_ns;
use ironbird_world::remote::Report;

use super::bridge::{Command, Outgoing, Values};
use super::receiver::Objects;
use super::rpr::interactions::Interaction;
use super::rpr::{entity, tag};
use crate::exercise::{
    Acknowledgement, Event, EventKind, OutgoingState, Settings, Timestamp, Transport,
};

/// What the federation has of one local entity.
struct Published {
    values: Values,
    /// When all the attributes were last sent. An update may be lost, so they all are now and then.
    whole_ns: u64,
}

/// What a session has published. It exists while the session is a member of its federation.
struct Publications {
    entities: BTreeMap<u16, Published>,
    /// The classes that the federation's FOM lacks.
    unknown_classes: BTreeSet<String>,
}

pub(super) struct Sender {
    settings: Arc<Settings>,
    publications: Option<Publications>,
    /// The commands that the bridge is yet to be given.
    pub(super) commands: Vec<Command>,
    /// How many events could not be sent.
    pub(super) unsent: u64,
}

impl Sender {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        Self { settings, publications: None, commands: Vec::new(), unsent: 0 }
    }

    pub(super) fn begin_session(&mut self, unknown_classes: BTreeSet<String>) {
        self.publications = Some(Publications { entities: BTreeMap::new(), unknown_classes });
    }

    pub(super) fn end_session(&mut self) {
        self.publications = None;
        self.commands.clear();
    }

    pub(super) fn is_member(&self) -> bool {
        self.publications.is_some()
    }

    /// Has an entity's next update carry all its attributes.
    pub(super) fn forget(&mut self, number: u16) {
        if let Some(publications) = &mut self.publications {
            publications.entities.remove(&number);
        }
    }

    /// The transport for one turn. With a `time_s`, updates and shots go in timestamp order.
    pub(super) fn transport<'a>(
        &'a mut self,
        objects: &'a Objects,
        time_s: Option<f64>,
    ) -> impl Transport + 'a {
        Turn { sender: self, objects, time_s }
    }

    fn tag_at(&self, time_ns: u64) -> Vec<u8> {
        tag::encode(Timestamp::for_sending(time_ns, self.settings.absolute_time))
    }

    fn send_state(&mut self, state: &OutgoingState, time_ns: u64, time_s: Option<f64>) {
        let tag = self.tag_at(time_ns);
        let Some(publications) = &mut self.publications else { return };
        let number = state.report.address.entity;
        if state.report.appearance & Report::DEACTIVATED != 0 {
            publications.entities.remove(&number);
            self.commands.push(Command::Delete { number });
            return;
        }
        let mut class = entity::class_of(&state.report);
        if publications.unknown_classes.contains(class) {
            class = entity::PHYSICAL_ENTITY;
        }

        let current = entity::encode(state);
        let mut values = current.clone();
        let mut whole_ns = time_ns;
        // Half a heartbeat, so that the update which the heartbeat brings is always whole.
        let whole_period_ns = (self.settings.heartbeat_s / 2.0 * 1e9) as u64;
        if let Some(earlier) = publications.entities.get(&number)
            && time_ns.saturating_sub(earlier.whole_ns) < whole_period_ns
        {
            values.retain(|name, value| {
                name == entity::SPATIAL || earlier.values.get(name) != Some(value)
            });
            whole_ns = earlier.whole_ns;
        }
        publications.entities.insert(number, Published { values: current, whole_ns });
        self.commands
            .push(Command::Update { number, update: Outgoing { class, time_s, tag, values } });
    }

    /// Returns false if the run is in no federation, or in one whose FOM lacks the class.
    fn send_interaction(&mut self, interaction: Interaction, time_s: Option<f64>) -> bool {
        let Interaction { class, values } = interaction;
        let can_send = self
            .publications
            .as_ref()
            .is_some_and(|publications| !publications.unknown_classes.contains(class));
        if can_send {
            let tag = self.tag_at(monotonic_ns());
            self.commands.push(Command::Send(Outgoing { class, time_s, tag, values }));
        }
        can_send
    }
}

struct Turn<'a> {
    sender: &'a mut Sender,
    objects: &'a Objects,
    time_s: Option<f64>,
}

impl Transport for Turn<'_> {
    fn send_states(&mut self, states: &[OutgoingState], time_ns: u64) {
        for state in states {
            self.sender.send_state(state, time_ns, self.time_s);
        }
    }

    /// Only shots are in timestamp order. A start must arrive even while time stands still.
    fn send_event(&mut self, event: &Event) {
        let Some(interaction) = Interaction::of_event(event, self.objects) else { return };
        let time_s = self.time_s.filter(|_| matches!(event.kind, EventKind::Shot(_)));
        if !self.sender.send_interaction(interaction, time_s) {
            self.sender.unsent += 1;
        }
    }

    fn send_acknowledgement(&mut self, acknowledgement: &Acknowledgement, _time_ns: u64) {
        if !self.sender.send_interaction(Interaction::of_acknowledgement(acknowledgement), None) {
            self.sender.unsent += 1;
        }
    }
}
