//! The reasons for which a display can end.

use std::fmt::Display;

use ironbird_bus::{AttachError, FrameError};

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
        "cannot open a window: it needs X11 or XWayland, and DISPLAY must name that server. It also needs the packages libx11-6, \
         libx11-xcb1, libxcursor1, libxi6 and libxkbcommon-x11-0"
    )]
    NoScreen,
    /// OpenGL is missing, or has failed.
    #[error(
        "OpenGL 3.1 failed: {0}; it needs libgl1, libglx-mesa0, libegl1, libegl-mesa0 and \
         libgl1-mesa-dri, or a GPU's own driver"
    )]
    OpenGl(String),
    /// A plug-in's command or instrument, or the display itself, has a bug.
    #[error("drawing panicked; the message above says where")]
    Panicked,
    /// The rendered frame could not be encoded as a PNG file.
    #[error("cannot encode the screenshot: {0}")]
    Encode(std::io::Error),
}

/// Wraps any of the many error types of glium and glutin.
pub(crate) fn gl_error(error: impl Display) -> DisplayError {
    DisplayError::OpenGl(error.to_string())
}
