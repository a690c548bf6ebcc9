//! The registry of rate groups. A new one is a folder beside `swarms`, and one line here.

use super::rate_group::RateGroup;
use super::swarms::Swarms;
use crate::simulation::environment::Environment;

/// One of each kind of rate group, with nothing in it yet.
pub(super) fn all_rate_groups(environment: &Environment) -> Vec<Box<dyn RateGroup>> {
    vec![Box::new(Swarms::new(environment))]
}
