//! Whether a show or a formation is safe: its closest pair, and what it does against its limits.

mod check;
mod limits;
mod survey;
mod sweep;
#[cfg(test)]
mod tests;

pub use check::check;
pub(crate) use check::{forward_right_down, half_corner_s, velocity_mps};
pub use limits::{Limits, Measure};
pub use survey::{Fix, Survey, Worst};
pub use sweep::{Sweep, nearest_m};
