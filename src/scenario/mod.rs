//! Reads a whole scenario: its simulation through `ironbird-scenario`, and its rig through
//! [`crate::rig`]. Every mistake is found here, before the bus exists.

mod hardware;
mod parsed;
mod sanitise;
mod scenery;
pub(crate) mod schema;

pub(crate) use hardware::{Hardware, IncludedMapping};
pub(crate) use parsed::{ParsedScenario, Scenario};
pub(crate) use scenery::visual_model;
