//! Tests that take screenshots of a bus of their own.

mod instruments;
mod resolution;
mod rig;
mod stages;
