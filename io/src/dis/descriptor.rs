//! Describes the `[dis]` section to the command.

use ironbird_world::config::parse_keys;
use schemars::SchemaGenerator;
use toml::Table;

use super::config::Config;
use super::connection::Exercise;
use crate::descriptor::{Descriptor, ReplayPolicy, SectionLayout};

/// Further connections to an exercise are `[connection.NAME]` sections of this type.
pub(crate) const DESCRIPTOR: Descriptor = Descriptor {
    section: "dis",
    layout: SectionLayout::Single,
    summary: "Joins a DIS exercise, as IEEE 1278.1 defines it.",
    schema: SchemaGenerator::subschema_for::<Config>,
    is_output: sends,
    receives_entities: |keys| keys.contains_key("listen"),
    // Whoever receives the PDUs dead-reckons them by the wall clock.
    needs_pacing: sends,
    in_replay: ReplayPolicy::KeepIfAddressed { address_keys: &["send", "listen"] },
    // A run is one simulator to an exercise, and that is on the backend's host.
    runs_on_mirror: false,
    // A step must make a PDU at once, and not only when dead reckoning has drifted.
    qualify_overrides: &["dis.threshold_deg=0"],
    shared_keys: &["exercise", "site", "application", "force", "munitions"],
    connect: Some(|keys, setup| {
        Ok(Box::new(Exercise::new(parse_keys(keys, &[])?, &setup.wiring)?))
    }),
    ..Descriptor::DEFAULT
};

/// A section that names no address at all sends to the default one.
fn sends(keys: &Table) -> bool {
    keys.contains_key("send") || !keys.contains_key("listen")
}
