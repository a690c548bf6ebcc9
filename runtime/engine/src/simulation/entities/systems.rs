//! The loop's own answers to messages for a vehicle's systems: its stores, its route and its damage.

use ironbird_world::message::{
    AddWaypoint, ClearRoute, Detonation, Fire, Handling, Message, Outcome,
};
use ironbird_world::property::Kind;

use super::Entities;
use crate::components::autopilot::ROUTE_SWITCH;
use crate::components::autopilot::route::is_in_range;
use crate::simulation::incoming::{Handled, Incoming, Reply, refuse};
use crate::simulation::outbox::Outbox;
use crate::simulation::properties::table::PropertyTable;
use crate::simulation::remote_entities::RemoteEntities;

/// Takes what is fired out of the entity's resources. A munition that is not among them is only passed on.
fn fire(table: &mut PropertyTable, fire: &Fire) -> Reply {
    let found = table.find_control(|info| {
        info.kind() == Kind::Integer
            && info.group_and_function() == ("resources", fire.munition.as_str())
    });
    let Ok(Some(stores)) = found else { return Ok(Outcome::Relayed) };
    let quantity = f64::from(fire.quantity.unwrap_or(1));
    if quantity > *stores.value {
        return refuse(Outcome::UsedUp);
    }
    *stores.value -= quantity;
    Ok(Outcome::Applied)
}

impl Entities {
    /// `handling` is what the components have made of the message. The autopilot keeps the route, so
    /// all that is left to do here is to say why no autopilot has taken a change to it.
    pub(crate) fn handle_systems(
        &mut self,
        message: Incoming<'_>,
        handling: Handling,
        sim: &mut PropertyTable,
        remotes: &RemoteEntities,
        outbox: &mut Outbox,
    ) -> Handled {
        match message.name() {
            Fire::NAME => {
                let request: Fire = message.decode()?;
                match self.target_table(request.entity, sim, remotes) {
                    Ok(table) => fire(table, &request).map(Some),
                    Err(_) => Ok(Some(Outcome::Relayed)),
                }
            }
            Detonation::NAME => {
                let detonation: Detonation = message.decode()?;
                let mut has_damaged = false;
                for entity in &mut self.active {
                    has_damaged |= entity.take_damage(&detonation, outbox);
                }
                Ok(Some(if has_damaged { Outcome::Applied } else { Outcome::Relayed }))
            }
            AddWaypoint::NAME if handling == Handling::Ignored => {
                let waypoint: AddWaypoint = message.decode()?;
                let table = self.target_table(waypoint.entity, sim, remotes)?;
                table
                    .find_control(|info| info.name.as_str() == ROUTE_SWITCH)?
                    .ok_or(Outcome::NoAutopilot)?;
                refuse(if is_in_range(&waypoint) { Outcome::NoRoom } else { Outcome::OutOfRange })
            }
            ClearRoute::NAME if handling == Handling::Ignored => {
                self.target(message.decode::<ClearRoute>()?.entity, remotes)?;
                refuse(Outcome::NoAutopilot)
            }
            _ => Ok(None),
        }
    }
}
