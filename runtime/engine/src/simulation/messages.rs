//! What the loop does with a message. Components have it first, in order, and then each part of the
//! simulation is asked until one takes it. A message that none takes is passed on to the clients.

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    ClientLeft, Handling, MAX_MESSAGE_BYTES, Message, Outcome, Packet, RestoreSnapshot,
    is_announcement,
};
use ironbird_world::remote::RemoteId;

use super::Simulation;
use super::entities::Entities;
use super::entities::entity::is_consumed;
use super::entities::reposition::Repositioned;
use super::formations::Formations;
use super::incoming::{Handled, Incoming, Refusal, Reply};
use super::nodes::Routing;
use super::remote_entities::RemoteEntities;
use super::services::borrow_services;
use super::store::known_entities::KnownEntities;

/// Returns from the calling function with a part's outcome, if that part has taken the message.
macro_rules! return_if_handled {
    ($handled:expr) => {
        if let Some(outcome) = $handled? {
            return Ok(outcome);
        }
    };
}

/// The parts that have things with names and ids.
struct AllEntities<'a> {
    entities: &'a Entities,
    remotes: &'a RemoteEntities,
    formations: &'a Formations,
}

impl KnownEntities for AllEntities<'_> {
    fn has_id(&self, id: EntityId) -> bool {
        self.entities.get(id).is_some() || self.remotes.contains(id)
    }

    /// A user has typed the name, and a remote entity of that name may be reported at any time.
    fn may_have_name(&self, name: &str) -> bool {
        RemoteId::parse_name(name).is_some()
            || self.formations.has_drones_named(name)
            || self.entities.all().iter().any(|entity| entity.state().name.as_str() == name)
    }
}

impl Simulation {
    /// Acts on one message from a client, and on all the messages that follow from it.
    pub(crate) fn handle(&mut self, sender: ClientId, bytes: &[u8]) -> Outcome {
        self.run_early_events();
        let outcome = self.dispatch(sender, bytes, None);
        self.dispatch_outbox();
        self.publish_entity_count();
        outcome
    }

    /// Handles the messages that the loop, its events and its components have sent, as it does a client's.
    pub(super) fn dispatch_outbox(&mut self) {
        if !self.outbox.has_undispatched() {
            return;
        }
        let mut buffer = [0; MAX_MESSAGE_BYTES];
        while let Some(message) = self.outbox.next_undispatched(&mut buffer) {
            let outcome = self.dispatch(ClientId::LOOP, message.bytes, message.event);
            if let Some(event) = message.event {
                self.events.record_outcome(event, outcome, &mut self.outbox);
            } else if outcome.refusal().is_some() {
                self.outbox.count_refused_writes(1);
            }
            if !outcome.is_passed_on() {
                self.outbox.withhold(message.index);
            }
        }
        self.publish_entity_count();
    }

    /// `event` is the index of the scenario's event that has sent the message.
    fn dispatch(&mut self, sender: ClientId, bytes: &[u8], event: Option<usize>) -> Outcome {
        let Ok(packet) = Packet::parse(bytes) else { return Outcome::Malformed };
        // What is sent to a removed entity goes to the one that has taken its name.
        if self.entities.has_retired()
            && let Some(addressee) = packet.entity()
            && let successor = self.entities.current_id(addressee)
            && successor != addressee
            && let Some(readdressed) = packet.readdressed(successor, &mut [0; MAX_MESSAGE_BYTES])
        {
            return self.route(Incoming { sender, packet: &readdressed }, event);
        }
        self.route(Incoming { sender, packet: &packet }, event)
    }

    fn route(&mut self, message: Incoming<'_>, event: Option<usize>) -> Outcome {
        // These come before the components, which must not eat a rate group's lateness, and must not
        // see an input from the wrong role or a command that is a node's.
        if message.sender != ClientId::LOOP && is_announcement(message.name()) {
            return Outcome::LoopOnly;
        }
        if self.rate_groups.handle_lateness(message.packet) {
            return Outcome::Tracked;
        }
        if self.cockpit.is_from_wrong_role(message, &self.entities) {
            return Outcome::WrongRole;
        }
        let routing = self.nodes.route(
            message,
            &self.clock,
            &self.properties,
            &self.entities,
            &self.formations,
        );
        if let Routing::NotLoop(outcome) = routing {
            return outcome;
        }

        let handling =
            self.entities.offer_to_components(message, self.clock.step_s(), borrow_services!(self));
        if is_consumed(message, handling) {
            return Outcome::Eaten;
        }

        let was_frozen = self.clock.is_frozen(&self.properties);
        let outcome =
            self.offer_to_parts(message, handling, event).unwrap_or_else(Refusal::outcome);
        if was_frozen && !self.clock.is_frozen(&self.properties) {
            // Being let go ends a count of steps, and a wait for the cockpit.
            self.clock.cancel_steps(&mut self.properties);
            self.cockpit.end_wait(&mut self.properties, &mut self.entities, &mut self.outbox);
        }
        // The reset comes at once, so that a press and a release within one frame still count.
        self.reset_if_requested();
        match outcome {
            Outcome::Relayed if handling == Handling::Handled => Outcome::Applied,
            Outcome::Applied if routing == Routing::LoopAndNodes => Outcome::Forwarded,
            outcome => outcome,
        }
    }

    /// The parts that get the most messages are asked first. `handling` is what the components have
    /// made of the message.
    fn offer_to_parts(
        &mut self,
        message: Incoming<'_>,
        handling: Handling,
        event: Option<usize>,
    ) -> Reply {
        let sim = &mut self.properties;
        return_if_handled!(self.remotes.handle(message, &mut self.outbox));
        return_if_handled!(self.cockpit.handle(
            message,
            sim,
            &mut self.entities,
            &self.remotes,
            &mut self.outbox
        ));
        return_if_handled!(self.formations.handle(message, &self.clock, sim, &self.entities));
        return_if_handled!(self.nodes.handle(message, &self.clock, sim));
        return_if_handled!(self.offer_to_entities(message, handling));
        let known = AllEntities {
            entities: &self.entities,
            remotes: &self.remotes,
            formations: &self.formations,
        };
        return_if_handled!(self.store.handle(
            message,
            self.clock.run_time_s(),
            &known,
            &mut self.outbox
        ));
        return_if_handled!(self.saving.requests.handle(message));
        if let Some(uploads) = &mut self.uploads {
            return_if_handled!(uploads.handle(message));
        }
        return_if_handled!(
            self.recording_requests.handle(message, event.map(|index| self.events.name_of(index)))
        );
        match message.name() {
            RestoreSnapshot::NAME => self.restore_uploaded(message.sender),
            ClientLeft::NAME => {
                self.forget_client(message.sender);
                Ok(Outcome::Relayed)
            }
            _ => Ok(Outcome::Relayed),
        }
    }

    fn offer_to_entities(&mut self, message: Incoming<'_>, handling: Handling) -> Handled {
        let services = borrow_services!(self);
        let entities = &mut self.entities;
        let sim = &mut self.properties;
        if let Some(repositioned) = entities.handle_reposition(message, &self.remotes, services)? {
            if let Repositioned::Restarted(id) = repositioned {
                self.cockpit.reconcile_after_trim(id, sim, entities, services.outbox);
            }
            return Ok(Some(Outcome::Applied));
        }
        let is_name_reserved = |name: &str| self.formations.has_drones_named(name);
        let mut handled =
            entities.handle_external_model(message, &self.clock, sim, &self.remotes, services)?;
        if handled.is_none() {
            handled =
                entities.handle_lifecycle(message, &self.remotes, is_name_reserved, services)?;
        }
        if handled.is_none() {
            handled = entities.handle_state_request(
                message,
                &self.clock,
                &self.remotes,
                services.outbox,
            )?;
        }
        if handled.is_none() {
            handled =
                entities.handle_systems(message, handling, sim, &self.remotes, services.outbox)?;
        }
        Ok(handled)
    }

    /// Lets go of all that a client held.
    fn forget_client(&mut self, client: ClientId) {
        self.cockpit.forget_client(client, &mut self.properties, &mut self.entities);
        self.entities.forget_client(client);
        self.store.release_claims(|owner| owner == client);
        self.abandon_upload(|sender| sender == client);
    }

    /// Lets go of all that the clients of a recording held, so that the run can be flown on from there.
    pub(crate) fn forget_all_clients(&mut self) {
        self.cockpit.forget_all_clients(&mut self.properties, &mut self.entities);
        self.entities.forget_all_clients();
        self.remotes.forget_all_clients();
        self.nodes.forget_all_clients(&mut self.properties);
        self.events.forget_refusals();
        self.store.release_claims(|_| true);
        self.abandon_upload(|_| true);
    }
}
