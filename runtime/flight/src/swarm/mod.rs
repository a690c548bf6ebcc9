//! Many multirotors of one type, as a structure of arrays that is stepped with vector instructions.
//!
//! Positions are `f32`, north, east and down from an origin that the caller keeps near. The caller
//! also says where the ground is under each drone. Gravity is the standard one.

mod aims;
mod airframe;
mod block;
mod drones;
mod lanes;
mod pass;
mod pattern_aims;
mod rate;
mod show_aims;
mod statistics;
#[cfg(test)]
mod tests;

pub use airframe::{AirSample, Airframe, FlightEnvelope};
pub use drones::{FormationInputs, StepInputs, Swarm, Wreck};
pub use lanes::VectorWidth;
pub use rate::{RATE_HZ, STEP_S};
pub use statistics::{StepResult, SwarmSummary, TrackingErrors};
