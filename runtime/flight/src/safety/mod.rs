//! Whether a show or a formation is safe: its closest pair, and what it does against its limits.

mod airspace;
mod clearance;
mod fence;
mod limit_check;
mod limits;
mod show_check;
#[cfg(test)]
mod tests;
mod worst_case;

pub use airspace::{Airspace, Neighbour, PairSearch};
pub use clearance::Clearance;
pub use limit_check::{Interval, LimitCheck, MotionSample, PairIndexes};
pub use limits::{Limits, Measure};
pub use show_check::check_show;
pub use worst_case::WorstCase;
