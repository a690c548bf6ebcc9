//! Tests that take screenshots of a bus of their own, to check the points at which a display is
//! extended.

mod instruments;
mod rig;
mod stages;
