//! The messages that move controls: inputs from devices, and `property.set`.

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    DeviceAwaited, DeviceLost, Joystick, Message, Motion, Outcome, SetProperty,
};

use super::{Cockpit, disagreement};
use crate::simulation::entities::Entities;
use crate::simulation::incoming::{Handled, Incoming, Reply, client_slot_bit, refuse};
use crate::simulation::outbox::Outbox;
use crate::simulation::properties::control::InputSource;
use crate::simulation::properties::table::{ControlEntry, PropertyTable};
use crate::simulation::remote_entities::RemoteEntities;

fn release_controls(
    sim: &mut PropertyTable,
    entities: &mut Entities,
    is_lost: impl Fn(InputSource) -> bool,
) {
    sim.release_controls(&is_lost);
    entities.release_controls(&is_lost);
}

impl Cockpit {
    /// Whether this is an input for a group of functions that belongs to another role.
    pub(crate) fn is_from_wrong_role(&self, message: Incoming<'_>, entities: &Entities) -> bool {
        let Ok(input) = message.decode::<Joystick>() else { return false };
        !self.roles.admits(
            input.role.as_ref(),
            entities.scenario_id(input.entity),
            input.group.as_str(),
        )
    }

    pub(crate) fn handle(
        &mut self,
        message: Incoming<'_>,
        sim: &mut PropertyTable,
        entities: &mut Entities,
        remotes: &RemoteEntities,
        outbox: &mut Outbox,
    ) -> Handled {
        let sender = message.sender;
        let outcome = match message.name() {
            Joystick::NAME => {
                let input: Joystick = message.decode()?;
                let is_waiting = self.is_waiting(sim);
                let table = entities.target_table(input.entity, sim, remotes)?;
                self.apply_input(sender, &input, table, is_waiting, outbox)?
            }
            SetProperty::NAME => {
                let SetProperty { entity, property, value } = message.decode()?;
                // The instructor's freeze outlasts a wait for the cockpit.
                if entity == EntityId::SIM && property.as_str() == "frozen" && value == 1.0 {
                    self.stays_frozen = true;
                }
                entities.target_table(entity, sim, remotes)?.set_by_name(property, value)?
            }
            DeviceLost::NAME => {
                let DeviceLost { device } = message.decode()?;
                release_controls(sim, entities, |source| {
                    source.client == sender && source.device == device
                });
                Outcome::Relayed
            }
            DeviceAwaited::NAME => {
                let DeviceAwaited { awaited } = message.decode()?;
                self.awaited_slots &= !client_slot_bit(sender);
                if awaited {
                    self.awaited_slots |= client_slot_bit(sender);
                }
                Outcome::Relayed
            }
            _ => return Ok(None),
        };
        Ok(Some(outcome))
    }

    /// Stops waiting for a client that has left, and lets go of what its devices held.
    pub(crate) fn forget_client(
        &mut self,
        client: ClientId,
        sim: &mut PropertyTable,
        entities: &mut Entities,
    ) {
        self.awaited_slots &= !client_slot_bit(client);
        release_controls(sim, entities, |source| source.client == client);
    }

    pub(crate) fn forget_all_clients(&mut self, sim: &mut PropertyTable, entities: &mut Entities) {
        self.awaited_slots = 0;
        release_controls(sim, entities, |_| true);
    }

    /// An input for a function that is no property is passed on, for components and clients to act on.
    fn apply_input(
        &mut self,
        client: ClientId,
        input: &Joystick,
        table: &mut PropertyTable,
        is_waiting: bool,
        outbox: &mut Outbox,
    ) -> Reply {
        let reset_range = table.reset_range();
        let found = table.find_control(|info| {
            info.group_and_function() == (input.group.as_str(), input.function.as_str())
        })?;
        let Some(ControlEntry { control, value }) = found else { return Ok(Outcome::Relayed) };
        let source = InputSource {
            client,
            device: input.device.unwrap_or(0),
            control: input.control.unwrap_or(0),
        };
        if input.repeat == Some(true) {
            // A control that is only being held goes on if it has the property, and otherwise waits.
            return Ok(if control.is_held_by(source) {
                Outcome::Relayed
            } else {
                Outcome::Outranked
            });
        }
        if !control.admits_options(input.safe, input.repeat_hz) {
            return refuse(Outcome::OutOfRange);
        }

        let is_position = input.motion.is_none_or(|motion| motion == Motion::Position);
        if is_waiting
            && is_position
            && input.entity == EntityId::SIM
            && control.handle == self.frozen.untyped()
        {
            // A pause switch says what follows the wait, and does not end it.
            let mut stays_frozen = self.stays_frozen.into();
            let outcome = control.apply_input(&mut stays_frozen, source, input);
            self.stays_frozen = stays_frozen != 0.0;
            return Ok(outcome);
        }

        let must_agree = input.latched == Some(true)
            && is_position
            && control.info.admits(input.value)
            && reset_range.contains(&control.handle.index());
        if must_agree && is_waiting {
            // A second lever that only jitters must not become the one that has to agree.
            let is_second_lever = control.lever_index(source) != control.latched_lever_index();
            if !(is_second_lever && control.is_jitter(source, input.value)) {
                control.remember_lever(source, input);
            }
            return Ok(Outcome::Applied);
        }

        // A device that comes late is compared with the simulation at its first input.
        let is_first_input = must_agree && control.lever_index(source).is_none();
        let wanted = *value;
        let outcome = control.apply_input(value, source, input);
        if is_first_input
            && self.config.disagrees(&control.info, input.value, wanted)
            && let Some(lever) = &control.levers[0]
        {
            outbox.send(&disagreement(input.entity, control.info.name, lever, Some(wanted), false));
        }
        Ok(outcome)
    }
}
