//! The facts that load models offer to the trim, to the ground handling and to swarms.

use glam::DVec3;

/// The constant facts of a vehicle. Each of its load models fills in those that it knows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Characteristics {
    /// The angles of attack between which the wing's flow is fully attached.
    pub(crate) attached_alpha: Option<AlphaRange>,
    /// Above this height, no part of the vehicle can touch the ground within a step.
    pub(crate) ground_reach_m: f64,
    /// The height of the centre of gravity at which all contacts press a little, when level.
    pub(crate) stance_m: Option<f64>,
    pub(crate) has_retractable_gear: bool,
    /// Whether an engine turns a propeller. It then draws its own fuel, says whether it runs, and
    /// makes the vehicle roll and yaw.
    pub(crate) has_piston_engine: bool,
    /// Whether a model computes the dry mass and the inertia, in place of the type's own.
    pub(crate) computes_mass: bool,
    /// The area times the drag coefficient of a body that has no lift.
    pub(crate) drag_area_m2: f64,
    pub(crate) rotor_ring: Option<RotorRing>,
}

/// A range of angles of attack.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AlphaRange {
    pub(crate) min_rad: f64,
    pub(crate) max_rad: f64,
}

/// What a swarm needs to know of a ring of rotors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RotorRing {
    /// The greatest thrust of all the rotors together, at sea level.
    pub(crate) total_thrust_n: f64,
    /// The moment that a newton of thrust makes in roll and pitch on a whole arm, and in yaw.
    pub(crate) moment_arms_m: DVec3,
    pub(crate) lag_s: f64,
}

/// What a load model has found of the ground beneath its vehicle.
#[derive(Clone, Copy, Debug)]
pub struct GroundSurvey {
    /// The unit vector that stands at right angles to the ground.
    pub(crate) normal_ecef: DVec3,
    /// Whether something has touched that must not, or a strut has bottomed.
    pub(crate) is_struck: bool,
}
