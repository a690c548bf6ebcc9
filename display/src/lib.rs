//! Bus clients that draw: display channels, screenshots and the operator's station.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.
//!
//! A *frame* is one step of the simulation, and a *rendered frame* is one image on a screen. A
//! rendered frame passes through these folders in order, and each imports only those before it.
//!
//! | folder | job |
//! | --- | --- |
//! | `config` | The scenario's sections for displays, and the form in which the bus carries them |
//! | `gl` | OpenGL contexts, targets, programs and buffers |
//! | `scene` | Reads from the bus what is to be shown. It makes no call to OpenGL |
//! | `outside` | Draws the sky, the terrain, the airfield and the traffic |
//! | `instruments` | Draws the HUD, dials, texts and warnings over that |
//! | `output` | Passes the rendered frame through the output stages, to a window or a file |
//! | `station` | The operator's window |

mod channels;
mod config;
mod error;
mod gl;
mod instruments;
mod options;
mod output;
mod outside;
mod plugins;
mod scene;
mod station;
#[cfg(test)]
mod tests;

pub use channels::{ChannelHost, Channels};
pub use config::{
    CameraConfig, ChannelConfig, Detail, FormationSummary, ModelConfig, Scenery, Size,
    TypeAppearance,
};
pub use error::DisplayError;
pub use gl::{RendererInfo, probe_renderer};
pub use instruments::api as instrument;
pub use instruments::registry::Instruments;
pub use options::Options;
pub use output::inhibit::Inhibitor;
pub use output::screenshot::screenshot;
pub use output::window::show_window;
pub use plugins::DisplayPlugins;
pub use scene::{Commands, Staging};
pub use station::{SnapshotFiles, show_station};
