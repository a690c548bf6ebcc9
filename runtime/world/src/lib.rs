//! Plain data and maths that every part of Ironbird shares. Nothing here reads a clock or
//! touches a device, and all maths goes through `libm`, so results do not depend on the processor.
//!
//! # What releases keep
//!
//! What this documentation shows is promised. Hidden items are internal, and may change in any
//! release; so are the `ironbird-*` crates other than this and `ironbird-bus`. A built-in message's
//! struct gains no field, so it is safe to write or match one in full.

pub mod attitude;
pub mod config;

#[doc(hidden)]
pub mod elevation;
pub mod entity;
pub mod message;
mod number;
#[doc(hidden)]
pub mod number_format;
pub mod pattern;
#[doc(hidden)]
pub mod paving;
pub mod property;
#[doc(hidden)]
pub mod reckoning;
#[doc(hidden)]
pub mod remote;
pub mod role;
pub mod settings;
#[doc(hidden)]
pub mod show;
#[doc(hidden)]
pub mod shown_value;
#[doc(hidden)]
pub mod snapshot;
mod spelling;
pub mod stage;
pub mod store;
pub mod swarm;
#[doc(hidden)]
pub mod template;
#[doc(hidden)]
pub mod terrain;
mod text;
#[doc(hidden)]
pub mod text_file;
#[doc(hidden)]
pub mod units;
pub mod wgs84;
mod wire;

pub use glam::{DQuat, DVec3};
pub use text::{Text, TooLong};
