//! Opens recordings for the commands, and simulates them again to verify them or to fly on from them.

mod corrections;
mod difference;
mod file;
mod rerun;
mod take_over;
mod verify;

pub(crate) use corrections::CORRECTIONS;
pub(crate) use file::{check_all_was_read, frame_at, open};
pub(crate) use take_over::take_over;
pub(crate) use verify::verify;
