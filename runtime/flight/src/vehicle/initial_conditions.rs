//! How a vehicle is asked to start, and why that can be refused.

use glam::DVec3;
use ironbird_world::wgs84::Geodetic;

/// How fast a vehicle starts.
#[derive(Clone, Copy, Debug)]
pub enum InitialSpeed {
    /// A speed through the air, along the nose.
    Air(f64),
    /// A velocity over the ground: north, east and down.
    Ground(DVec3),
}

/// How a vehicle starts.
#[derive(Clone, Copy, Debug)]
pub struct InitialConditions {
    /// Where the vehicle is. The height is not used if it starts `on_ground`.
    pub position: Geodetic,
    /// Whether the vehicle stands on its contacts.
    pub on_ground: bool,
    /// By default the nose points along the path through the air, or north.
    pub heading_rad: Option<f64>,
    /// By default the nose is level, or as trimmed.
    pub pitch_rad: Option<f64>,
    /// By default the wings are level, or as trimmed.
    pub roll_rad: Option<f64>,
    /// On the ground, either kind of speed is over the ground.
    pub speed: InitialSpeed,
    /// The body rates relative to the stars. By default the vehicle turns with the Earth.
    pub rates_radps: Option<DVec3>,
    /// Whether the controls and the attitude are set so that the vehicle holds its height and speed.
    pub trim: bool,
}

/// The path that an aeroplane is trimmed on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FlightPath {
    /// Level flight at the initial speed.
    Level,
    /// A descent at the approach speed, down this gradient over the ground. An aeroplane that cannot
    /// hold that with its engine glides.
    Approach(f64),
}

/// Why a vehicle cannot start as it was asked to.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The wing would have to be at the stall or past it.
    #[error("the wing cannot carry the weight without stalling; raise the speed")]
    TooSlow,
    /// Full throttle is not enough.
    #[error("it needs more than full throttle; lower the speed, the altitude or the weight")]
    TooLittlePower,
    /// The vehicle gains speed with the throttle closed.
    #[error("it gains speed even at idle")]
    TooMuchPower,
    /// The pitch trim's travel is not enough.
    #[error("it needs more than full pitch trim")]
    TooLittleTrim,
    /// Pitch trim changes nothing.
    #[error("`controls.pitch_trim` moves nothing; give the type an actuator or a control law")]
    NoTrim,
    /// The throttle changes nothing.
    #[error(
        "`controls.throttle` gives no thrust here; it needs a running engine, air, and an actuator"
    )]
    NoThrust,
    /// The search did not converge, or a load model gave no finite force.
    #[error("no balance of its forces was found")]
    NoBalance,
    /// There is nothing to stand on, or nothing to stand with.
    #[error("it needs terrain, and at least three contacts")]
    NoFooting,
    /// The vehicle tips over, or its struts bottom.
    #[error("its contacts cannot bear it here; see the slope, its weight and its gear lever")]
    Collapses,
}
