//! The fixed rate at which swarms are stepped.

/// How many steps a swarm takes in a second.
pub const RATE_HZ: u32 = 100;
/// The length of one step of a swarm.
pub const STEP_S: f64 = 1.0 / RATE_HZ as f64;
