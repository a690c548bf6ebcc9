//! Flight dynamics. There is no clock, thread or device here: a step is a pure function of an
//! entity's values and the step's length, and gives the same bits on every processor.
//!
//! A [`VehicleType`] is read from a type file. A [`VehicleBuilder`] makes a [`Vehicle`] of it,
//! whose state is an array of [`values`] that starts with the [`Signals`]. Every force other than
//! gravity comes from a [`LoadModel`]. [`swarm`] flies thousands of simpler multirotors,
//! [`formation`] says where each member of a group should be, and [`safety`] checks the result.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

pub mod atmosphere;
mod balance;
mod bounds;
mod branchless;
mod built_in_show;
pub mod daveml;
mod earth;
mod environment;
pub mod formation;
mod load_models;
mod local_ground;
mod pair_index;
mod plausibility;
mod random;
mod resources;
mod rigid_body;
pub mod safety;
mod signals;
pub mod swarm;
mod tanks;
mod trajectory;
mod turbulence;
pub mod values;
mod vehicle;
mod vehicle_type;
mod wind;

pub use bounds::Bounds;
pub use built_in_show::firebird;
pub use earth::{Earth, LevelAxes};
pub use environment::FlightEnvironment;
#[doc(hidden)]
pub use load_models::PistonGauges;
pub use load_models::{
    EngineNames, EngineReadings, LoadContext, LoadModel, LoadModelRegistry, LoadSetup, Loads,
};
pub use local_ground::LocalGround;
pub use pair_index::min_distance_m;
pub use plausibility::implausible_value;
pub use rigid_body::RigidBody;
pub use signals::{SignalHandles, Signals};
pub use vehicle::{
    BuiltVehicle, ExternalAirData, FlightPath, Halt, InitialConditions, InitialSpeed, StartError,
    Vehicle, VehicleBuilder,
};
pub use vehicle_type::VehicleType;
pub use wind::{Weather, WeatherConfig, WindSettings};
