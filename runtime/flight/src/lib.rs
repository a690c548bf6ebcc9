//! Flight dynamics. There is no clock, thread or device here: a step is a pure function of an
//! entity's values and the step's length, and gives the same bits on every processor.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

mod aerodynamics;
pub mod atmosphere;
pub mod daveml;
mod earth;
pub mod formation;
mod ground;
mod propulsion;
mod resources;
mod rigid_body;
mod rotors;
pub mod safety;
mod signals;
pub mod swarm;
mod turbulence;
mod vehicle;
mod vehicle_type;
mod wind;

pub use earth::{Earth, north_and_east};
pub use rigid_body::RigidBody;
pub use signals::{Access, SignalInfo, Signals};
pub use vehicle::{FlightPath, Halt, OutsideAirData, Speed, Start, StartError, Vehicle, World};
pub use vehicle_type::VehicleType;
pub use wind::{Weather, WeatherConfig, WindSettings};
