//! Describes the `[cluster]` section to the command.

use ironbird_world::config::parse_keys;
use schemars::SchemaGenerator;

use super::config::Config;
use crate::descriptor::{Descriptor, Priority, ReplayPolicy, SectionLayout};

/// The command makes this connection itself, because the server is in a crate that a build may lack.
pub const DESCRIPTOR: Descriptor = Descriptor {
    section: "cluster",
    layout: SectionLayout::Single,
    summary: "Serves the bus to mirrors on other hosts.",
    schema: SchemaGenerator::subschema_for::<Config>,
    priority: Priority::Cluster,
    in_replay: ReplayPolicy::Remove {
        notice: "the run served a cluster; that is done again only from --rig or --set",
    },
    runs_on_mirror: false,
    check_keys: |keys| parse_keys::<Config>(keys.clone(), &[]).map(drop),
    connect: None,
    ..Descriptor::DEFAULT
};
