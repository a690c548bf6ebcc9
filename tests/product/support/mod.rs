//! What the tests share: a [`Rig`] that runs the command as a user would, and stand-ins for
//! hardware, networks and screens.
//!
//! Nothing here asserts how long something takes. It waits for conditions, so that a busy machine
//! makes a test slow and does not make it fail.

pub(crate) mod bridge;
pub(crate) mod certificates;
pub(crate) mod channels;
pub(crate) mod dis;
pub(crate) mod fixtures;
pub(crate) mod geodesy;
pub(crate) mod hosts;
pub(crate) mod joystick;
pub(crate) mod mobiflight;
pub(crate) mod network;
mod numbers;
mod placard;
mod process;
pub(crate) mod recording;
mod rig;
pub(crate) mod screenshot;
pub(crate) mod serial_board;
mod wait;
pub(crate) mod xvfb;

pub(crate) use numbers::{assert_near, assert_within, is_near, number_at};
pub(crate) use process::{Ended, ProcStat, Process, is_running, signal};
pub(crate) use rig::{IRONBIRD, REPOSITORY, Rig, built_path};
pub(crate) use rustix::process::Signal;
pub(crate) use wait::{TIMEOUT, wait_for, wait_until};
