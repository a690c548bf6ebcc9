//! Plays a recording onto a bus. The player takes the place of the loop, and simulates nothing.

mod announcer;
mod controls;
mod cursor;
mod playing;
mod swarms;

pub use controls::Playback;
pub use playing::{Player, ReplayEnd};
