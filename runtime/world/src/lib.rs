//! Plain data and maths that every part of Ironbird shares. Nothing here reads a clock or
//! touches a device, and all maths goes through `libm`, so results do not depend on the processor.

pub mod attitude;
pub mod config;
pub mod elevation;
pub mod entity;
pub mod message;
pub mod pattern;
pub mod property;
pub mod reckoning;
pub mod remote;
pub mod role;
pub mod settings;
pub mod show;
pub mod snapshot;
pub mod stage;
pub mod store;
pub mod swarm;
pub mod template;
pub mod terrain;
mod text;
pub mod units;
pub mod wgs84;
mod wording;

pub use text::{Text, TooLong};
