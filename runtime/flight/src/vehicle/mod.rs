//! One vehicle's dynamics. A step uses up resources, sums the loads, integrates the motion, and
//! then works out the readings.

mod builder;
mod derivative;
mod dynamics;
mod external_air_data;
mod initial_conditions;
mod lateral_trim;
mod newton;
mod readings;
mod start;
#[cfg(test)]
mod tests;
mod trim;

pub use builder::{BuiltVehicle, VehicleBuilder};
pub use dynamics::{Halt, Vehicle};
pub use external_air_data::ExternalAirData;
pub use initial_conditions::{FlightPath, InitialConditions, InitialSpeed, StartError};
