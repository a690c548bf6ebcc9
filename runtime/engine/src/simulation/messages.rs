//! What the loop does with a message: components have it first, in order, and then the loop.

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AddWaypoint, ClearRoute, ClientLeft, CreateEntity, DISPLAY_COMMANDS, DeviceAwaited, DeviceLost,
    Fire, FormationOrder, Handling, Joystick, MAX_MESSAGE_BYTES, Message, NodeCounts, Outcome,
    Packet, RemoteArticulatedReports, RemoteReports, RemoveEntity, RequestState, RestoreSnapshot,
    SetAirData, SetAttribute, SetData, SetDetails, SetExternal, SetFormation, SetLocation,
    SetProperty, SetState, SnapshotPart, Steer, SwarmsLate, TakeSnapshot, is_announcement,
};
use ironbird_world::property::{Kind, PropertyInfo};

use super::Simulation;
use super::control::{Control, Source};
use crate::components::is_flyable;

pub(super) fn decode<M: Message>(packet: &Packet<'_>) -> Result<M, Outcome> {
    packet.decode().map_err(|_| Outcome::Malformed)
}

impl Simulation {
    /// Acts on one message from a client, and on all that follows from it.
    pub(crate) fn handle(&mut self, sender: ClientId, bytes: &[u8]) -> Outcome {
        let outcome = self.dispatch(sender, bytes);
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
            let outcome = self.dispatch(ClientId::LOOP, bytes);
            self.shared.refused_writes += u64::from(outcome.refusal().is_some());
            if !outcome.is_passed_on() {
                self.shared.outbox.withhold(number);
            }
        }
    }

    fn dispatch(&mut self, sender: ClientId, bytes: &[u8]) -> Outcome {
        let Ok(packet) = Packet::parse(bytes) else { return Outcome::Malformed };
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
            !self.roles.admits(input.role.as_ref(), input.entity, input.group.as_str())
        }) {
            return Outcome::WrongRole;
        }
        let handling = self.offer(sender, &packet);
        // A departure is a fact, and the loop must let go of what the client held.
        if handling == Handling::Eaten && packet.name() != ClientLeft::NAME {
            return Outcome::Eaten;
        }
        let was_frozen = self.is_frozen();
        let outcome = self.act(sender, &packet, handling).unwrap_or_else(|refusal| refusal);
        if was_frozen && !self.is_frozen() {
            self.unfrozen();
        }
        // At once, so that a press and a release within one frame still count.
        self.reset_if_asked();
        if outcome == Outcome::Relayed && handling == Handling::Handled {
            Outcome::Applied
        } else {
            outcome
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
    ) -> Result<Outcome, Outcome> {
        let applied = |()| Outcome::Applied;
        match packet.name() {
            Joystick::NAME => self.joystick(sender, &decode(packet)?),
            SetProperty::NAME => {
                let SetProperty { entity, property, value: wanted } = decode(packet)?;
                // The instructor's freeze outlasts a wait for the cockpit.
                self.agreement.was_frozen |=
                    (entity, property.as_str(), wanted) == (EntityId::SIM, "frozen", 1.0);
                let (control, value) = self
                    .control(entity, |info| info.name == property)?
                    .ok_or(Outcome::NoSuchTarget)?;
                Ok(control.set(value, wanted))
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
            SetLocation::NAME => self.relocate(&decode(packet)?).map(applied),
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
            RemoteReports::NAME => self.hear(&decode(packet)?),
            RemoteArticulatedReports::NAME => self.hear_articulated(&decode(packet)?),
            SetFormation::NAME => self.set_formation(&decode(packet)?),
            Steer::NAME => self.steer(&decode(packet)?),
            FormationOrder::NAME if sender != ClientId::LOOP => self.obey(&decode(packet)?),
            NodeCounts::NAME => self.count_node(&decode(packet)?),
            Fire::NAME => self.fire(&decode(packet)?),
            AddWaypoint::NAME if handling == Handling::Ignored => {
                let waypoint: AddWaypoint = decode(packet)?;
                self.control(waypoint.entity, |info| info.name.as_str() == "autopilot.route")?
                    .ok_or(Outcome::NoSuchTarget)?;
                Err(if is_flyable(&waypoint) { Outcome::NoRoom } else { Outcome::OutOfRange })
            }
            ClearRoute::NAME if handling == Handling::Ignored => Err(Outcome::NoSuchTarget),
            name if name.starts_with(DISPLAY_COMMANDS) => self.keep_display_command(packet),
            _ => Ok(Outcome::Relayed),
        }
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
