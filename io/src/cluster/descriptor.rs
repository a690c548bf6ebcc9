//! Describes the `[cluster]` section to the command.

use ironbird_world::config::parse_keys;
use schemars::SchemaGenerator;

use super::config::Config;
use crate::descriptor::{Descriptor, Priority, ReplayPolicy, SectionLayout};

/// The command makes this connection itself, because the server is in a crate that a build may lack.
pub const DESCRIPTOR: Descriptor = Descriptor {
    section: "cluster",
    layout: SectionLayout::Single,
    summary: "Serves the bus to mirrors on other hosts, which then draw channels or run clients.",
    schema: SchemaGenerator::subschema_for::<Config>,
    priority: Priority::Cluster,
    in_replay: ReplayPolicy::Remove {
        notice: "the recorded run served a cluster. That is left out, unless --rig or --set gives [cluster] again",
    },
    runs_on_mirror: false,
    check_keys: |keys| parse_keys::<Config>(keys.clone(), &[]).map(drop),
    connect: None,
    ..Descriptor::DEFAULT
};
