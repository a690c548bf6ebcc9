//! Formation keeping, for multirotors and fixed wings alike.
//!
//! A [`Pattern`] gives each member a slot, which is an offset from the leader. A [`Transition`] takes
//! every member from one slot to another. The anchor is a smoothed copy of the leader, and a
//! [`SlotTransform`] turns slots into [`Aim`]s around it.

mod aim;
mod anchor;
mod assignment;
mod guidance;
mod lights;
mod local_frame;
mod pattern;
#[cfg(test)]
mod tests;
mod transition;

pub use aim::Aim;
pub use anchor::{Agility, Course};
pub use assignment::{assign_few, assign_many};
pub use guidance::{Guidance, GuidanceLaw, Member, Situation, Steering};
pub use lights::Palette;
pub use local_frame::{LocalFrame, levelled};
pub use pattern::{MAX_RADIUS_M, Pattern, Patterns, radius_m};
pub(crate) use transition::PEAK_RATE;
pub use transition::{SlotTransform, Transition};
