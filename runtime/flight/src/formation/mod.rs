//! Formation keeping, for multirotors and fixed wings alike.
//!
//! A [`Pattern`] gives offsets from the leader. A [`Change`] takes every member from one offset to
//! another. The anchor is a smoothed copy of the leader, and a [`Placing`] turns offsets into
//! [`Aim`]s around it.

mod anchor;
mod assignment;
mod change;
mod guidance;
mod lights;
mod pattern;
#[cfg(test)]
mod tests;

pub use anchor::{Agility, Course, Local, level};
pub use assignment::{assign_few, assign_many};
pub use change::{Change, Placing};
pub use guidance::{Aim, Guidance, Law, Member, Situation, Steering};
pub use lights::Palette;
pub use pattern::{FARTHEST_M, Pattern, Patterns, radius_m};
