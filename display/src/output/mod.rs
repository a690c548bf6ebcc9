//! Puts a rendered frame together, passes it through the output stages, and delivers it to a window
//! or a file.

pub(crate) mod inhibit;
pub(crate) mod log;
pub(crate) mod renderer;
pub(crate) mod screenshot;
pub(crate) mod stages;
pub(crate) mod window;
