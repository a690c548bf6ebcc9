//! Describes the `[hla]` section to the command.

use ironbird_world::config::parse_keys;
use schemars::SchemaGenerator;

use super::config::Config;
use super::connection::Federate;
use crate::descriptor::{Descriptor, ReplayPolicy, SectionLayout};

pub(crate) const DESCRIPTOR: Descriptor = Descriptor {
    section: "hla",
    layout: SectionLayout::Single,
    summary: "Joins an HLA federation that has the RPR FOM 2.0, through an RTI for IEEE 1516-2010.",
    schema: SchemaGenerator::subschema_for::<Config>,
    is_output: |_| true,
    receives_entities: |_| true,
    // Other federates dead-reckon by the wall clock.
    needs_pacing: |_| true,
    // The section names a library to run.
    in_replay: ReplayPolicy::Remove {
        notice: "the recorded run was in an HLA federation. To join one, give [hla] with --rig or --set",
    },
    // A run is one federate, and that is on the backend's host.
    runs_on_mirror: false,
    // A step must make an update at once, and not only when dead reckoning has drifted.
    qualify_overrides: &["hla.threshold_deg=0"],
    shared_keys: &["site", "application", "force", "munitions"],
    connect: Some(|keys, setup| Ok(Box::new(Federate::new(parse_keys(keys, &[])?, setup)?))),
    ..Descriptor::DEFAULT
};
