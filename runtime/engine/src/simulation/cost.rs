//! Which messages are too much work for a frame, and when a paced loop can take one without waiting.

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    CreateEntity, Joystick, Message, Packet, RemoteArticulatedReports, RemoteReports, RemoveEntity,
    RestoreSnapshot, SetApproach, SetLocation, SetProperty, SnapshotPart,
};

use super::Simulation;

/// How much work a message can be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cost {
    /// It takes about a microsecond, as an input does.
    Light,
    /// It has reports of remote entities, and its work goes with its length.
    Reports,
    /// It may trim a vehicle or go through every entity, or it is a piece of a snapshot.
    Heavy,
}

impl Cost {
    pub(crate) fn of(message: &[u8]) -> Self {
        let Ok(packet) = Packet::parse(message) else { return Self::Light };
        match packet.name() {
            RemoteReports::NAME | RemoteArticulatedReports::NAME => Self::Reports,
            CreateEntity::NAME
            | RemoveEntity::NAME
            | SetLocation::NAME
            | SetApproach::NAME
            | SnapshotPart::NAME
            | RestoreSnapshot::NAME => Self::Heavy,
            _ if is_reset(&packet) => Self::Heavy,
            _ => Self::Light,
        }
    }
}

/// Whether a message writes `sim.reset`.
fn is_reset(packet: &Packet<'_>) -> bool {
    let (entity, property) = if let Ok(set) = packet.decode::<SetProperty>() {
        (set.entity, set.property)
    } else if let Ok(input) = packet.decode::<Joystick>() {
        (input.entity, input.function)
    } else {
        return false;
    };
    entity == EntityId::SIM && property.as_str() == "reset"
}

impl Simulation {
    /// Has another thread start on what a heavy message needs of it. Returns whether that is done.
    pub(crate) fn prepare_for(&mut self, sender: ClientId, message: &[u8]) -> bool {
        let Some(uploads) = &mut self.uploads else { return true };
        match Packet::parse(message).map(|packet| packet.name()) {
            Ok(SnapshotPart::NAME) => uploads.has_room(),
            Ok(RestoreSnapshot::NAME) => uploads.has_room() && uploads.prepare_to_finish(sender),
            _ => true,
        }
    }
}
