//! Keeps commands to displays as attributes, whose keys sort in the order in which they were given.

use std::io::Write;

use glam::DVec3;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AttributeChanged, DISPLAY_COMMANDS, DisplayAddress, Message, MoveCamera, Outcome, Packet,
    ResetDisplays, SwitchNode, TransformNode,
};
use ironbird_world::remote::address_in;
use ironbird_world::settings::{Camera, View};
use ironbird_world::store::{Datum, Key, StoreEntry};

use super::Simulation;
use super::messages::decode;

/// Its number, if it keeps a command.
fn number(entry: &StoreEntry) -> Option<u64> {
    entry
        .key
        .as_str()
        .strip_prefix(DISPLAY_COMMANDS)
        .filter(|_| entry.entity == EntityId::SIM)?
        .parse()
        .ok()
}

fn key(number: u64) -> Key {
    let mut text = [0; size_of::<Key>()];
    write!(&mut text[..], "{DISPLAY_COMMANDS}{number:010}").expect("a key has room for any number");
    zerocopy::transmute!(text)
}

/// Refuses a built-in command that no display could obey. Displays judge users' own.
fn check(command: &Packet<'_>) -> Result<(), Outcome> {
    let is_near =
        |offset_m: Option<DVec3>| offset_m.unwrap_or_default().length() <= Camera::FARTHEST_M;
    let is_sound = match command.name() {
        SwitchNode::NAME => decode::<SwitchNode>(command).map(|_| true)?,
        TransformNode::NAME => {
            let TransformNode { offset_m, scale, .. } = decode(command)?;
            is_near(offset_m) && (1e-3..=1e3).contains(&scale.unwrap_or(1.0))
        }
        MoveCamera::NAME => {
            let MoveCamera { view, elevation_deg, distance_m, offset_m, .. } = decode(command)?;
            view.is_none_or(|view| View::ALL.iter().any(|own| own.name() == view.as_str()))
                && elevation_deg.unwrap_or(0.0).abs() <= 90.0
                && (0.0..=Camera::FARTHEST_M).contains(&distance_m.unwrap_or(0.0))
                && is_near(offset_m)
        }
        _ => true,
    };
    is_sound.then_some(()).ok_or(Outcome::OutOfRange)
}

impl Simulation {
    pub(super) fn keep_display_command(
        &mut self,
        command: &Packet<'_>,
    ) -> Result<Outcome, Outcome> {
        let address = DisplayAddress::of(command).map_err(|_| Outcome::Malformed)?;
        if command.name() == ResetDisplays::NAME {
            self.forget_display_commands(|_, own| address.to.is_none() || own.to == address.to);
            return Ok(Outcome::Applied);
        }
        check(command)?;
        if let Ok(MoveCamera { follow: Some(name), .. }) = command.decode()
            && !self.may_have_entity(name.as_str())
        {
            return Err(Outcome::NoSuchTarget);
        }
        address
            .entity
            .filter(|entity| !entity.is_remote() && !entity.is_drone())
            .map(|entity| self.target(entity))
            .transpose()?;
        let value = Some(Datum::of_packet(command).map_err(|_| Outcome::Malformed)?);
        let last = self.shared.store.iter().filter_map(|(entry, _)| number(entry)).max();
        self.forget_display_commands(|name, own| name == command.name() && *own == address);
        let key = key(last.unwrap_or(0).saturating_add(1));
        let outcome = self.shared.store.set(EntityId::SIM, key, value);
        if outcome != Outcome::Applied {
            return Err(outcome);
        }
        self.shared.outbox.send(&AttributeChanged { key, value });
        Ok(Outcome::Kept)
    }

    /// Another simulator's entity may be heard at any time.
    fn may_have_entity(&self, name: &str) -> bool {
        address_in(name).is_some()
            || self.is_name_of_a_group_or_drone(name)
            || self.entities.iter().any(|entity| entity.state.name.as_str() == name)
    }

    /// Removes those that `is_void` picks by their name and their address.
    pub(super) fn forget_display_commands(
        &mut self,
        is_void: impl Fn(&str, &DisplayAddress) -> bool,
    ) {
        let is_picked = |entry: &&StoreEntry| {
            let command = number(entry).and_then(|_| entry.value.packet());
            command.is_some_and(|own| {
                DisplayAddress::of(&own).is_ok_and(|address| is_void(own.name(), &address))
            })
        };
        loop {
            let Some(key) =
                self.shared.store.iter().map(|own| own.0).find(is_picked).map(|entry| entry.key)
            else {
                return;
            };
            self.shared.store.set(EntityId::SIM, key, None);
            self.shared.outbox.send(&AttributeChanged { key, value: None });
        }
    }
}
