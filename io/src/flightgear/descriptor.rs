//! Describes the `[flightgear.NAME]` sections to the command.

use std::collections::BTreeMap;

use ironbird_world::config::parse_keys;
use schemars::SchemaGenerator;

use super::config::Config;
use super::connection::NativeFdm;
use crate::descriptor::{Descriptor, ReplayPolicy, SectionLayout};

/// Each section is one stream, in either direction.
pub(crate) const DESCRIPTOR: Descriptor = Descriptor {
    section: "flightgear",
    layout: SectionLayout::Labelled,
    summary: "Sends one entity to FlightGear as native-fdm packets, or lets such packets move it.",
    schema: SchemaGenerator::subschema_for::<BTreeMap<String, Config>>,
    is_output: |keys| keys.contains_key("send"),
    in_replay: ReplayPolicy::KeepIfAddressed { address_keys: &["send", "listen"] },
    connect: Some(|keys, setup| {
        Ok(Box::new(NativeFdm::new(setup.label(), parse_keys(keys, &[])?, &setup.wiring)?))
    }),
    ..Descriptor::DEFAULT
};
