//! Bus clients that draw: display channels, screenshots and the operator's station.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

mod airfield;
mod commands;
mod config;
mod drones;
mod eye;
mod gl;
mod inhibit;
mod model;
mod motion;
mod overlay;
mod renderer;
mod scene;
mod screenshot;
mod sky;
mod station;
mod terrain;
mod traffic;
mod trails;
mod view;
mod watcher;
mod window;
mod world;

pub use commands::{Commands, Staging};
pub use config::{
    CameraConfig, ChannelConfig, Channels, Detail, FormationLook, ModelConfig, Scenery, Size,
    TypeLook,
};
pub use inhibit::Inhibitor;
use ironbird_bus::{AttachError, BusName, FrameError};
pub use screenshot::screenshot;
pub use station::{SnapshotFiles, show_station};
pub use window::show_window;

/// What to draw, and how large.
#[derive(Clone, Debug)]
pub struct Options {
    /// The bus to read.
    pub bus: BusName,
    /// One of the scenario's channels; by default the first.
    pub channel: Option<String>,
    /// In pixels; by default the channel's own.
    pub size: Option<Size>,
    /// By default the channel's own.
    pub detail: Option<Detail>,
    /// Whether to say on standard output what is drawn, as lines of JSON.
    pub log: bool,
    /// Those that it obeys.
    pub commands: Commands,
}

/// Why a display ended.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DisplayError {
    /// The bus cannot be joined.
    #[error(transparent)]
    Attach(#[from] AttachError),
    /// The bus has no frame.
    #[error(transparent)]
    Frame(#[from] FrameError),
    /// The scenario has no such channel.
    #[error("{0}")]
    Channel(String),
    /// There is no X server.
    #[error(
        "cannot open a window: it needs X11 or XWayland with DISPLAY set to it, and libx11-6, \
         libx11-xcb1, libxcursor1, libxi6 and libxkbcommon-x11-0"
    )]
    NoScreen,
    /// OpenGL is missing, or failed.
    #[error(
        "OpenGL 3.1 failed: {0}; it needs libgl1, libglx-mesa0, libegl1, libegl-mesa0 and \
         libgl1-mesa-dri, or a GPU's own driver"
    )]
    OpenGl(String),
    /// A plug-in's command, or the display itself, has a bug.
    #[error("drawing panicked; the message above says where")]
    Panicked,
    /// The picture could not be made into a PNG file.
    #[error("cannot encode the picture: {0}")]
    Encode(std::io::Error),
}

/// The name of the renderer that a screenshot would get, and whether that is software.
pub fn renderer() -> Result<(String, bool), DisplayError> {
    gl::surfaceless().map(|gl| (gl.get_opengl_renderer_string().into(), gl::is_software(&gl)))
}

fn gl_error(error: impl std::fmt::Display) -> DisplayError {
    DisplayError::OpenGl(error.to_string())
}

fn log(line: &serde_json::Value) {
    use std::io::Write;
    // A reader that has gone is no reason to blank a screen.
    let _ = writeln!(std::io::stdout(), "{line}");
}
