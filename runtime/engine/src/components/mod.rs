//! The built-in components. Each file has the keys that a list of components gives it, and a `build`
//! function, which the [registry](crate::registry) names.

pub(crate) mod actuator;
pub(crate) mod air_data;
pub(crate) mod annunciators;
pub(crate) mod autopilot;
pub(crate) mod control_forces;
pub(crate) mod control_law;
pub(crate) mod course_deviation;
pub(crate) mod electrical;
mod engine_drive;
pub(crate) mod engines;
pub(crate) mod follower;
pub(crate) mod gear_warning;
pub(crate) mod gyros;
mod maths;
mod power;
pub(crate) mod seat;
pub(crate) mod sensor;
mod shorthands;
pub(crate) mod stabiliser;
pub(crate) mod stall_warning;
pub(crate) mod steering_aid;
pub(crate) mod threshold;
pub(crate) mod vacuum;
