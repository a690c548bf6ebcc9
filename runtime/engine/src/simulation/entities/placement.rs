//! Where a message asks for an entity to be, and the initial conditions that follow from that.

use glam::DVec3;
use ironbird_flight::{
    FlightEnvironment, InitialConditions, InitialSpeed, StartError, VehicleType,
};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityKind;
use ironbird_world::message::{CreateEntity, Outcome};
use ironbird_world::wgs84::Geodetic;

use crate::simulation::incoming::{Refusal, Reply, refuse};

pub(super) const MAX_SPEED_MPS: f64 = 10_000.0;
/// This is below the deepest sea floor.
pub(super) const MIN_ALTITUDE_M: f64 = -12_000.0;
pub(super) const MAX_ALTITUDE_M: f64 = 1e6;

pub(super) fn can_trim(vehicle_type: &VehicleType) -> bool {
    matches!(vehicle_type.kind, EntityKind::FixedWing | EntityKind::Multirotor)
}

/// With no airspeed given, an aeroplane in the air cruises and all else is at rest.
pub(super) fn initial_speed(
    vehicle_type: &VehicleType,
    airspeed_mps: Option<f64>,
    on_ground: bool,
) -> InitialSpeed {
    match airspeed_mps {
        Some(airspeed_mps) => InitialSpeed::Air(airspeed_mps),
        None if vehicle_type.kind == EntityKind::FixedWing && !on_ground => {
            InitialSpeed::Air(vehicle_type.cruise_mps)
        }
        None => InitialSpeed::Ground(DVec3::ZERO),
    }
}

/// What the sender of a message is told when a vehicle cannot be started.
pub(super) fn start_refusal(why: StartError) -> Refusal {
    let outcome = match why {
        StartError::TooSlow => Outcome::TooSlow,
        StartError::TooLittlePower | StartError::NoThrust => Outcome::TooLittlePower,
        StartError::NoFooting | StartError::Collapses => Outcome::CannotStand,
        _ => Outcome::CannotTrim,
    };
    outcome.into()
}

/// Checks the coordinates in a message. With no altitude, the position is on the ground.
pub(super) fn checked_position(
    latitude_deg: f64,
    longitude_deg: f64,
    altitude_m: Option<f64>,
    world: &FlightEnvironment,
) -> Reply<Geodetic> {
    let is_in_range = latitude_deg.abs() <= 90.0
        && longitude_deg.abs() <= 360.0
        && (MIN_ALTITUDE_M..=MAX_ALTITUDE_M).contains(&altitude_m.unwrap_or(0.0));
    if !is_in_range {
        return refuse(Outcome::OutOfRange);
    }
    let on_ellipsoid = Geodetic::from_degrees(latitude_deg, longitude_deg, 0.0);
    let altitude_m =
        altitude_m.unwrap_or_else(|| world.terrain.height_m(on_ellipsoid.vertical().up_ecef));
    Ok(Geodetic { altitude_m, ..on_ellipsoid })
}

/// Where an entity is to be. What is `None` has been left to a default.
pub(super) struct Placement {
    pub(super) position: Geodetic,
    pub(super) on_ground: bool,
    pub(super) heading_deg: Option<f64>,
    pub(super) pitch_deg: Option<f64>,
    pub(super) roll_deg: Option<f64>,
    pub(super) airspeed_mps: Option<f64>,
    pub(super) trim: Option<bool>,
}

impl Placement {
    pub(super) fn of_new_entity(request: &CreateEntity, world: &FlightEnvironment) -> Reply<Self> {
        Ok(Self {
            position: checked_position(
                request.latitude_deg,
                request.longitude_deg,
                request.altitude_m,
                world,
            )?,
            on_ground: request.altitude_m.is_none(),
            heading_deg: request.heading_deg,
            pitch_deg: request.pitch_deg,
            roll_deg: request.roll_deg,
            airspeed_mps: request.airspeed_mps,
            trim: request.trim,
        })
    }

    /// The attitude, with the angles of `default` where none is given.
    pub(super) fn attitude_or(&self, default: Euler) -> Euler {
        Euler {
            yaw_rad: self.heading_deg.map_or(default.yaw_rad, f64::to_radians),
            pitch_rad: self.pitch_deg.map_or(default.pitch_rad, f64::to_radians),
            roll_rad: self.roll_deg.map_or(default.roll_rad, f64::to_radians),
        }
    }

    pub(super) fn initial_conditions(
        &self,
        vehicle_type: &VehicleType,
        world: &FlightEnvironment,
    ) -> Reply<InitialConditions> {
        let trim = self.trim.unwrap_or(can_trim(vehicle_type));
        if !(0.0..=MAX_SPEED_MPS).contains(&self.airspeed_mps.unwrap_or(0.0)) {
            return refuse(Outcome::OutOfRange);
        }
        if trim && !can_trim(vehicle_type) {
            return refuse(Outcome::CannotTrim);
        }
        if world
            .terrain
            .impact_height_m(self.position.vertical().up_ecef, self.position.altitude_m)
            .is_some()
        {
            return refuse(Outcome::Underground);
        }
        Ok(InitialConditions {
            position: self.position,
            on_ground: self.on_ground,
            heading_rad: self.heading_deg.map(f64::to_radians),
            pitch_rad: self.pitch_deg.map(f64::to_radians),
            roll_rad: self.roll_deg.map(f64::to_radians),
            speed: initial_speed(vehicle_type, self.airspeed_mps, self.on_ground),
            rates_radps: None,
            trim,
        })
    }
}
