//! Describes the `[joystick]` section to the command.

use std::collections::BTreeMap;

use ironbird_world::config::{KeyError, parse_keys};
use schemars::SchemaGenerator;
use toml::Table;

use super::config::Config;
use super::connection::Joysticks;
use super::profile::Profiles;
use crate::descriptor::{ConnectionSetup, Descriptor, Priority, ReplayPolicy, SectionLayout};

/// One connection reads all the joysticks, whatever sections they have.
pub const DESCRIPTOR: Descriptor = Descriptor {
    section: "joystick",
    layout: SectionLayout::Implicit,
    summary: "A joystick, yoke, throttle or set of pedals. A device must fit every key of its section that identifies it. If a scenario has no such section, every known device flies by its built-in profile.",
    schema: SchemaGenerator::subschema_for::<BTreeMap<String, Config>>,
    priority: Priority::Device,
    in_replay: ReplayPolicy::Keep,
    connect: Some(|keys, setup| Ok(Box::new(make(keys, setup)?))),
    ..Descriptor::DEFAULT
};

/// Makes the connection from `keys`, which have a table for each `[joystick.LABEL]`.
pub fn make(keys: Table, setup: &ConnectionSetup) -> Result<Joysticks, KeyError> {
    let sections = parse_keys(keys, &[])?;
    Joysticks::new(&sections, Profiles::built_in(), &setup.wiring)
}
