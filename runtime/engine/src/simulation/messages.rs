//! What the loop does with a message: components have it first, in order, and then the loop.

use ironbird_bus::ClientId;
use ironbird_world::Text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AddWaypoint, Answer, ClearRoute, ClientLeft, CreateEntity, DISPLAY_COMMANDS, Detonation,
    DeviceAwaited, DeviceLost, EntityCrashed, EntityDiverged, Fire, FormationOrder, Handling,
    Joystick, MAX_MESSAGE_BYTES, Message, NodeCounts, Outcome, Packet, RemoteArticulatedReports,
    RemoteReports, RemoveEntity, RequestState, RestoreSnapshot, SetAirData, SetApproach,
    SetAttribute, SetData, SetDetails, SetExternal, SetFormation, SetLocation, SetProperty,
    SetState, SnapshotPart, StartRecording, Steer, StopRecording, SwarmsLate, TakeSnapshot,
    is_announcement,
};
use ironbird_world::property::{Kind, PropertyInfo, PropertyName};

use super::Simulation;
use super::control::{Control, Source};
use super::nodes::NodesPart;
use super::placement::Occasion;
use crate::components::is_flyable;
use crate::record::RecordingRequest;

pub(super) fn decode<M: Message>(packet: &Packet<'_>) -> Result<M, Outcome> {
    packet.decode().map_err(|_| Outcome::Malformed)
}

fn seat_bit(client: ClientId) -> u64 {
    if client == ClientId::LOOP { 0 } else { 1_u64.wrapping_shl(client.seat().into()) }
}

impl Simulation {
    /// Acts on one message from a client, and on all that follows from it.
    pub(crate) fn handle(&mut self, sender: ClientId, bytes: &[u8]) -> Outcome {
        let outcome = self.dispatch(sender, bytes, None);
        self.dispatch_own();
        outcome
    }

    /// Hands the messages that the loop and its components have sent to the same handlers.
    pub(super) fn dispatch_own(&mut self) {
        if !self.shared.outbox.has_undispatched() {
            return;
        }
        let mut buffer = [0; MAX_MESSAGE_BYTES];
        while let Some((number, bytes)) = self.shared.outbox.next_undispatched(&mut buffer) {
            let event = self.shared.outbox.event_of(number);
            let outcome = self.dispatch(ClientId::LOOP, bytes, event);
            match event {
                Some(rank) => self.note_event_outcome(rank, outcome),
                None => self.shared.refused_writes += u64::from(outcome.refusal().is_some()),
            }
            if !outcome.is_passed_on() {
                self.shared.outbox.withhold(number);
            }
        }
    }

    /// `event` is the rank of the scenario's event that has sent it.
    fn dispatch(&mut self, sender: ClientId, bytes: &[u8], event: Option<usize>) -> Outcome {
        let Ok(packet) = Packet::parse(bytes) else { return Outcome::Malformed };
        if !self.retired.is_empty()
            && let Some(entity) = packet.entity()
            && let namesake = self.bearer_of(entity)
            && namesake != entity
            && let Some(packet) = packet.readdressed(namesake, &mut [0; MAX_MESSAGE_BYTES])
        {
            return self.route(sender, packet, event);
        }
        self.route(sender, packet, event)
    }

    fn route(&mut self, sender: ClientId, packet: Packet<'_>, event: Option<usize>) -> Outcome {
        if sender != ClientId::LOOP && is_announcement(packet.name()) {
            return Outcome::LoopOnly;
        }
        // No component may eat this.
        if let (Ok(SwarmsLate { late }), Some(swarms)) = (packet.decode(), &mut self.swarms) {
            swarms.is_late = late;
            return Outcome::Tracked;
        }
        // Routing comes first, so that a component never sees input from the wrong role.
        if packet.decode::<Joystick>().is_ok_and(|input| {
            !self.roles.admits(
                input.role.as_ref(),
                self.scenario_id_of(input.entity),
                input.group.as_str(),
            )
        }) {
            return Outcome::WrongRole;
        }
        let is_for_nodes = match self.part_of_nodes(sender, &packet) {
            NodesPart::None => false,
            NodesPart::Too => true,
            NodesPart::Instead(outcome) => return outcome,
        };
        let handling = self.offer(sender, &packet);
        // A departure is a fact, and the loop must let go of what the client held.
        if handling == Handling::Eaten && packet.name() != ClientLeft::NAME {
            return Outcome::Eaten;
        }
        let was_frozen = self.is_frozen();
        let outcome = self.act(sender, &packet, handling, event).unwrap_or_else(|refusal| refusal);
        if was_frozen && !self.is_frozen() {
            self.unfrozen();
        }
        // At once, so that a press and a release within one frame still count.
        self.reset_if_asked();
        match outcome {
            Outcome::Relayed if handling == Handling::Handled => Outcome::Applied,
            Outcome::Applied if is_for_nodes => Outcome::Forwarded,
            outcome => outcome,
        }
    }

    /// Hands a message to the components that have asked for it, until one eats it.
    fn offer(&mut self, sender: ClientId, packet: &Packet<'_>) -> Handling {
        let (mut handling, step_s) = (Handling::Ignored, self.step_s());
        for entity in &mut self.entities {
            handling = handling.max(entity.offer(&mut self.shared, step_s, sender, packet));
            if handling == Handling::Eaten && packet.name() != ClientLeft::NAME {
                break;
            }
        }
        handling
    }

    fn act(
        &mut self,
        sender: ClientId,
        packet: &Packet<'_>,
        handling: Handling,
        event: Option<usize>,
    ) -> Result<Outcome, Outcome> {
        let applied = |()| Outcome::Applied;
        match packet.name() {
            Joystick::NAME => self.joystick(sender, &decode(packet)?),
            SetProperty::NAME => {
                let SetProperty { entity, property, value: wanted } = decode(packet)?;
                // The instructor's freeze outlasts a wait for the cockpit.
                self.agreement.was_frozen |=
                    (entity, property.as_str(), wanted) == (EntityId::SIM, "frozen", 1.0);
                Ok(self.set_property(entity, property, wanted))
            }
            DeviceLost::NAME => {
                let DeviceLost { device } = decode(packet)?;
                self.release(|source| (source.client, source.device) == (sender, device));
                Ok(Outcome::Relayed)
            }
            DeviceAwaited::NAME => {
                self.await_device(sender, decode::<DeviceAwaited>(packet)?.awaited);
                Ok(Outcome::Relayed)
            }
            ClientLeft::NAME => {
                self.await_device(sender, false);
                self.release(|source| source.client == sender);
                self.shared.store.release(|owner| owner == sender);
                self.snapshots.abandon(|uploader| uploader == sender);
                self.streams.retain(|stream| stream.to != sender);
                self.disown(sender);
                Ok(Outcome::Relayed)
            }
            SetAttribute::NAME => Ok(self.shared.store.set_attribute(
                sender,
                decode(packet)?,
                &mut self.shared.outbox,
            )),
            SetData::NAME => {
                let SetData { entity, key, value } = decode(packet)?;
                self.record_of(entity)?;
                Ok(self.shared.store.set(entity, key, value))
            }
            CreateEntity::NAME => self.create(&decode(packet)?).map(applied),
            RemoveEntity::NAME => self.remove(decode::<RemoveEntity>(packet)?.entity).map(applied),
            SetLocation::NAME => self.relocate(&decode(packet)?, Occasion::Reposition).map(applied),
            SetApproach::NAME => self.put_on_approach(&decode(packet)?).map(applied),
            SetDetails::NAME => self.set_details(&decode(packet)?).map(applied),
            RequestState::NAME => self.request_state(sender, &decode(packet)?).map(applied),
            TakeSnapshot::NAME => {
                self.snapshots.wanted = true;
                Ok(Outcome::Applied)
            }
            SnapshotPart::NAME => self.snapshots.receive(sender, &decode(packet)?),
            RestoreSnapshot::NAME => self.restore_received(sender).map(applied),
            SetState::NAME => self.set_state(sender, &decode(packet)?),
            SetExternal::NAME => self.set_external(&decode(packet)?).map(applied),
            SetAirData::NAME => self.set_air_data(sender, &decode(packet)?),
            RemoteArticulatedReports::NAME => {
                self.reporting_seats |= seat_bit(sender);
                self.hear_articulated(&decode(packet)?)
            }
            RemoteReports::NAME => {
                self.reporting_seats |= seat_bit(sender);
                self.hear(&decode(packet)?)
            }
            StartRecording::NAME => {
                let StartRecording { file } = decode(packet)?;
                self.ask_recorder(Some(file), packet, event)
            }
            StopRecording::NAME => self.ask_recorder(None, packet, event),
            EntityCrashed::NAME | EntityDiverged::NAME => {
                self.note_crash(packet.entity().ok_or(Outcome::Malformed)?);
                Ok(Outcome::Relayed)
            }
            // Only the connection that hears of another simulator's entity may say that it has fired.
            Fire::NAME | Detonation::NAME
                if packet.entity().is_some_and(EntityId::is_remote)
                    && self.reporting_seats & seat_bit(sender) == 0 =>
            {
                Err(Outcome::Remote)
            }
            SetFormation::NAME => self.set_formation(&decode(packet)?),
            Steer::NAME => self.steer(&decode(packet)?),
            FormationOrder::NAME if sender != ClientId::LOOP => self.obey(&decode(packet)?),
            NodeCounts::NAME => self.count_node(&decode(packet)?),
            Fire::NAME => self.fire(&decode(packet)?),
            AddWaypoint::NAME if handling == Handling::Ignored => {
                let waypoint: AddWaypoint = decode(packet)?;
                self.control(waypoint.entity, |info| info.name.as_str() == "autopilot.route")?
                    .ok_or(Outcome::NoAutopilot)?;
                Err(if is_flyable(&waypoint) { Outcome::NoRoom } else { Outcome::OutOfRange })
            }
            ClearRoute::NAME if handling == Handling::Ignored => {
                self.target(decode::<ClearRoute>(packet)?.entity)?;
                Err(Outcome::NoAutopilot)
            }
            name if name.starts_with(DISPLAY_COMMANDS) => self.keep_display_command(packet),
            _ => Ok(Outcome::Relayed),
        }
    }

    pub(super) fn set_property(
        &mut self,
        entity: EntityId,
        property: PropertyName,
        wanted: f64,
    ) -> Outcome {
        match self.control(entity, |info| info.name == property) {
            Ok(Some((control, value))) => control.set(value, wanted),
            Ok(None) => Outcome::NoSuchTarget,
            Err(refusal) => refusal,
        }
    }

    /// With no `file` it is to stop.
    fn ask_recorder(
        &mut self,
        file: Option<Text<1024>>,
        packet: &Packet<'_>,
        event: Option<usize>,
    ) -> Result<Outcome, Outcome> {
        if self.recording_requests.len() == self.recording_requests.capacity() {
            return Err(Outcome::AlreadyRecording);
        }
        self.recording_requests.push_back(RecordingRequest {
            file,
            command: Answer::hash_of(packet.bytes()),
            event: event.map(|rank| Text::clipped(&self.events[rank].record.event)),
        });
        Ok(Outcome::Forwarded)
    }

    /// What is not among the entity's stores is only passed on.
    fn fire(&mut self, fire: &Fire) -> Result<Outcome, Outcome> {
        let stores = self.control(fire.entity, |info| {
            info.kind() == Kind::Integer
                && info.group_and_function() == ("resources", fire.munition.as_str())
        });
        let Ok(Some((_, left))) = stores else { return Ok(Outcome::Relayed) };
        let quantity = f64::from(fire.quantity.unwrap_or(1));
        if quantity > *left {
            return Err(Outcome::UsedUp);
        }
        *left -= quantity;
        Ok(Outcome::Applied)
    }

    /// The writable property of `entity` that `is_it` picks, if it has one of that name.
    pub(super) fn control(
        &mut self,
        entity: EntityId,
        is_it: impl Fn(&PropertyInfo) -> bool,
    ) -> Result<Option<(&mut Control, &mut f64)>, Outcome> {
        self.board_of(entity)?.control(is_it)
    }

    pub(super) fn release(&mut self, lost: impl Fn(Source) -> bool) {
        self.board.release(&lost);
        self.entities.iter_mut().for_each(|entity| entity.board.release(&lost));
    }
}
