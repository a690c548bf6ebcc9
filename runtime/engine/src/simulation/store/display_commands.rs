//! Keeps commands to displays as attributes, so that a display which starts late still gets them.
//! Their keys sort in the order in which the commands were given.

use std::ops::RangeInclusive;

use glam::DVec3;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    AttributeChanged, CommandKey, DisplayAddress, LoadFile, Message, MoveCamera, Outcome,
    ResetDisplays, SequenceNodes, SwitchNode, TransformNode,
};
use ironbird_world::settings::{Camera, View};
use ironbird_world::store::{Datum, StoreEntry};

use super::Store;
use super::known_entities::KnownEntities;
use crate::simulation::incoming::{Incoming, Reply, refuse};
use crate::simulation::outbox::Outbox;

const SCALES: RangeInclusive<f64> = 1e-3..=1e3;
const SEQUENCE_STEPS_S: RangeInclusive<f64> = 1e-3..=1e6;
const ALTITUDES_M: RangeInclusive<f64> = -20e3..=1e6;

/// The sequence number of the command that an entry keeps, if it keeps one.
fn command_number(entry: &StoreEntry) -> Option<u64> {
    if entry.entity != EntityId::SIM {
        return None;
    }
    Some(CommandKey::parse(entry.key.as_str())?.number)
}

/// Whether `entry` keeps a command that `is_wanted` picks by its name and its address.
fn keeps_command(entry: &StoreEntry, is_wanted: impl Fn(&str, &DisplayAddress) -> bool) -> bool {
    if command_number(entry).is_none() {
        return false;
    }
    let Some(command) = entry.value.packet() else { return false };
    DisplayAddress::of(&command).is_ok_and(|address| is_wanted(command.name(), &address))
}

fn is_within_reach(offset_m: Option<DVec3>) -> bool {
    offset_m.unwrap_or_default().length() <= Camera::FARTHEST_M
}

/// A model is fixed either to an entity or to a place. A place has both of its coordinates, or neither.
fn is_valid_load(load: &LoadFile) -> bool {
    let is_carried = load.entity.is_some_and(|entity| entity != EntityId::SIM);
    let has_place = load.latitude_deg.is_some() || load.altitude_m.is_some();
    !(is_carried && has_place)
        && load.latitude_deg.is_some() == load.longitude_deg.is_some()
        && load.latitude_deg.unwrap_or(0.0).abs() <= 90.0
        && load.longitude_deg.unwrap_or(0.0).abs() <= 360.0
        && ALTITUDES_M.contains(&load.altitude_m.unwrap_or(0.0))
        && is_within_reach(load.offset_m)
        && SCALES.contains(&load.scale.unwrap_or(1.0))
        && !load.file.as_str().is_empty()
}

/// Refuses a built-in command that no display could obey. Displays judge users' own commands.
fn check_command(command: Incoming<'_>, entities: &impl KnownEntities) -> Reply<()> {
    match command.name() {
        SwitchNode::NAME => {
            command.decode::<SwitchNode>()?;
        }
        TransformNode::NAME => {
            let TransformNode { offset_m, scale, .. } = command.decode()?;
            if !(is_within_reach(offset_m) && SCALES.contains(&scale.unwrap_or(1.0))) {
                return refuse(Outcome::OutOfRange);
            }
        }
        LoadFile::NAME if !is_valid_load(&command.decode()?) => return refuse(Outcome::OutOfRange),
        SequenceNodes::NAME => {
            let SequenceNodes { nodes, step_s, .. } = command.decode()?;
            if nodes.as_slice().is_empty() || !(step_s == 0.0 || SEQUENCE_STEPS_S.contains(&step_s))
            {
                return refuse(Outcome::OutOfRange);
            }
        }
        MoveCamera::NAME => {
            let MoveCamera { view, follow, elevation_deg, distance_m, offset_m, .. } =
                command.decode()?;
            let is_in_range = view
                .is_none_or(|view| View::ALL.iter().any(|known| known.name() == view.as_str()))
                && elevation_deg.unwrap_or(0.0).abs() <= 90.0
                && (0.0..=Camera::FARTHEST_M).contains(&distance_m.unwrap_or(0.0))
                && is_within_reach(offset_m);
            if !is_in_range {
                return refuse(Outcome::OutOfRange);
            }
            if follow.is_some_and(|name| !entities.may_have_name(name.as_str())) {
                return refuse(Outcome::NoSuchTarget);
            }
        }
        _ => {}
    }
    Ok(())
}

impl Store {
    /// Keeps a command in place of any earlier one of the same name and address. `time_s` is now.
    pub(super) fn keep_display_command(
        &mut self,
        command: Incoming<'_>,
        time_s: f64,
        entities: &impl KnownEntities,
        outbox: &mut Outbox,
    ) -> Reply {
        let address = DisplayAddress::of(command.packet).map_err(|_| Outcome::Malformed)?;
        if command.name() == ResetDisplays::NAME {
            self.remove_display_commands(outbox, |_, kept| {
                address.to.is_none() || kept.to == address.to
            });
            return Ok(Outcome::Applied);
        }
        check_command(command, entities)?;
        if let Some(entity) = address.entity
            && !entity.is_remote()
            && !entity.is_drone()
            && !entities.has_id(entity)
        {
            return refuse(Outcome::NoSuchTarget);
        }
        let value = Some(Datum::of_packet(command.packet).map_err(|_| Outcome::Malformed)?);
        let last_number = self.used_entries().filter_map(command_number).max().unwrap_or(0);
        self.remove_display_commands(outbox, |name, kept| {
            name == command.name() && *kept == address
        });
        // A display that starts later must know how far a sequence has got.
        let sent_ms = (command.name() == SequenceNodes::NAME).then_some((time_s * 1e3) as u64);
        let key = CommandKey { number: last_number.saturating_add(1), sent_ms }.to_key();
        let outcome = self.set(EntityId::SIM, key, value);
        if outcome != Outcome::Applied {
            return refuse(outcome);
        }
        outbox.send(&AttributeChanged { key, value });
        Ok(Outcome::Kept)
    }

    /// Removes the commands that `is_obsolete` picks by their name and their address.
    pub(crate) fn remove_display_commands(
        &mut self,
        outbox: &mut Outbox,
        is_obsolete: impl Fn(&str, &DisplayAddress) -> bool,
    ) {
        for index in 0..self.keys.len() {
            if keeps_command(&self.entries[index], &is_obsolete) {
                let key = self.entries[index].key;
                self.remove(index);
                outbox.send(&AttributeChanged { key, value: None });
            }
        }
    }
}
