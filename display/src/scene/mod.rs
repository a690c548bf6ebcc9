//! What is to be shown, taken from the bus. Nothing here calls OpenGL.
//!
//! For each rendered frame, a [`SceneReader`] reads the newest frame, the camera and the kept
//! commands into a [`Scene`]. A [`Frustum`] then says how that scene lands on a channel's screen.

pub(crate) mod airfield;
mod assets;
mod attachment;
pub(crate) mod camera;
mod commands;
mod contents;
mod frustum;
mod interpolation;
mod loaded_files;
pub(crate) mod models;
mod reader;
mod rotation;
mod sequence;
mod staging;
mod trail_history;

pub(crate) use assets::Assets;
pub(crate) use attachment::attached_client;
pub use commands::Commands;
pub(crate) use contents::Scene;
pub(crate) use frustum::{DepthRange, Frustum};
pub(crate) use reader::{ChannelSetup, SceneReader};
pub(crate) use rotation::rotation_from_degrees;
pub use staging::Staging;
pub(crate) use trail_history::TrailHistory;
