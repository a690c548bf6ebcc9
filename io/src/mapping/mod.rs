//! Maps a device's controls to the simulation's properties.
//!
//! A rig file's [`MappingKeys`] are checked and turned into a rule for each control. A [`Mapper`]
//! holds the rules of one device, and turns each [`Reading`] into inputs for the loop. This module
//! knows no device, clock or bus, so joysticks and serial boards share it.

mod finest_step;
mod keys;
mod mapper;
mod reading;
mod rule;
mod shape;
mod target;
#[cfg(test)]
mod tests;

pub use finest_step::FinestSteps;
pub(crate) use keys::{Amount, DeviceRange, MappingKeys, SwitchKeys, unit_factor};
pub(crate) use mapper::Mapper;
pub(crate) use reading::{Cause, Reading};
pub(crate) use shape::interpolate;
pub(crate) use target::Target;
