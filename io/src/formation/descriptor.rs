//! Describes the `[hub]` section to the command.

use ironbird_world::config::parse_keys;
use schemars::SchemaGenerator;

use super::config::HubConfig;
use crate::descriptor::{Descriptor, ReplayPolicy, SectionLayout};

/// The command makes this connection itself, because it needs the nodes and the formations too.
pub const DESCRIPTOR: Descriptor = Descriptor {
    section: "hub",
    layout: SectionLayout::Single,
    summary: "The hub, which is the run that gathers the states of all nodes.",
    schema: SchemaGenerator::subschema_for::<HubConfig>,
    // Each node is a real-time run of its own.
    needs_pacing: |_| true,
    in_replay: ReplayPolicy::Remove {
        notice: "the recorded run had nodes. If you fly on from it, this process flies their UAVs, unless --rig gives a [hub]",
    },
    runs_on_mirror: false,
    check_keys: |keys| parse_keys::<HubConfig>(keys.clone(), &[]).map(drop),
    connect: None,
    ..Descriptor::DEFAULT
};
