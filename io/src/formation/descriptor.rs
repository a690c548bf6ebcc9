//! Describes the `[hub]` section to the command.

use ironbird_world::config::parse_keys;
use schemars::SchemaGenerator;

use super::config::HubConfig;
use crate::descriptor::{Descriptor, ReplayPolicy, SectionLayout};

/// The command makes this connection itself, because it needs the nodes and the formations too.
pub const DESCRIPTOR: Descriptor = Descriptor {
    section: "hub",
    layout: SectionLayout::Single,
    summary: "What gathers the nodes.",
    schema: SchemaGenerator::subschema_for::<HubConfig>,
    // Each node is a real-time run of its own.
    needs_pacing: |_| true,
    in_replay: ReplayPolicy::Remove {
        notice: "the run had nodes; flying on from it, their UAVs are flown here unless --rig has a [hub]",
    },
    runs_on_mirror: false,
    check_keys: |keys| parse_keys::<HubConfig>(keys.clone(), &[]).map(drop),
    connect: None,
    ..Descriptor::DEFAULT
};
