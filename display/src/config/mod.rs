//! The scenario's sections for displays, and the form in which the bus carries them.
//!
//! The doc comments of the types that derive `JsonSchema`, and of their fields, are the
//! descriptions in the scenario's JSON Schema. Users read them in their editors.

mod camera;
mod channel;
mod detail;
mod instrument;
mod model;
mod scenery;
pub(crate) mod screen;
mod size;
mod visuals;

pub use camera::CameraConfig;
pub use channel::ChannelConfig;
pub(crate) use channel::{ChannelKind, Monitor};
pub use detail::Detail;
pub(crate) use instrument::{GaugeConfig, InstrumentConfig, TextConfig};
pub use model::ModelConfig;
pub(crate) use model::{NodeConfig, Shape};
pub use scenery::{FormationSummary, Scenery, TypeAppearance};
pub use size::Size;
pub(crate) use visuals::Visuals;
