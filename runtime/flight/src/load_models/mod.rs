//! Load models: everything other than gravity that puts a force or a moment on a vehicle.
//!
//! Each implements [`LoadModel`], and is made by name from a [`LoadModelRegistry`] for an entry of
//! a type's `[[loads]]`. A built-in model may also own sections of the type file, such as
//! `[engine]`. To add a built-in model, write a file here and give it a line in `built_in.rs`.

mod aerodynamics;
mod built_in;
mod characteristics;
mod context;
mod daveml;
mod descriptor;
mod drag;
mod engine;
mod gear;
mod loads;
mod model;
mod registry;
mod rotors;
mod set;
mod setup;

pub(crate) use built_in::{BUILT_IN, list_schema};
pub(crate) use characteristics::{AlphaRange, Characteristics, GroundSurvey};
pub use context::LoadContext;
pub(crate) use context::Motion;
pub(crate) use descriptor::{KindRestriction, Sections, TypeFile};
pub use engine::EngineNames;
pub(crate) use engine::count_engines;
pub use engine::gauges::{EngineReadings, PistonGauges};
pub use loads::Loads;
pub use model::LoadModel;
pub use registry::LoadModelRegistry;
pub(crate) use set::LoadModelSet;
pub use setup::LoadSetup;
