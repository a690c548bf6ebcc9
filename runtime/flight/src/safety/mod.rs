//! Whether a show or a formation is safe: its closest pair, and what it does against its limits.

mod airspace;
mod check;
mod clearance;
mod limits;
mod survey;
mod sweep;
#[cfg(test)]
mod tests;
mod track;

pub use airspace::{Airspace, Neighbour};
pub use check::check;
pub use clearance::Clearance;
pub use limits::{Limits, Measure};
pub use survey::{Fix, Survey, Sweeps, Worst};
pub(crate) use sweep::Sweep;
pub use sweep::nearest_m;
pub(crate) use track::{forward_right_down, half_corner_s, is_dense, smoothed, velocity_mps};
