//! The scenario's `[entity.NAME]` sections, and the initial conditions that they give.

use glam::DVec2;
use ironbird_flight::{InitialConditions, InitialSpeed, StartError, VehicleType};
use ironbird_world::config::{KeyError, require};
use ironbird_world::entity::{EntityId, EntityKind};
use ironbird_world::message::AddWaypoint;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{Geodetic, Vertical};
use schemars::JsonSchema;
use serde::Deserialize;

use super::placement::{MAX_ALTITUDE_M, MAX_SPEED_MPS, can_trim, initial_speed};

/// An entity that is given no altitude starts this far above the airfield.
const DEFAULT_HEIGHT_M: f64 = 1500.0;
/// A recorded start that is now underground is lifted to this height above the ground.
const LIFTED_HEIGHT_M: f64 = 100.0;
/// An entity on the ground that is given no position stands this far along the runway.
const LINE_UP_M: f64 = 30.0;

/// Refuses a `latitude_deg` or a `longitude_deg` that is out of range.
pub(crate) fn check_position(
    latitude_deg: Option<f64>,
    longitude_deg: Option<f64>,
) -> Result<(), KeyError> {
    require("latitude_deg", latitude_deg.unwrap_or(0.0), -90.0..=90.0)?;
    require("longitude_deg", longitude_deg.unwrap_or(0.0), -180.0..=360.0)
}

/// One item of an entity's `route`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Waypoint {
    /// The waypoint's latitude, with north positive.
    latitude_deg: f64,
    /// The waypoint's longitude, with east positive.
    longitude_deg: f64,
    /// The altitude above sea level at which to fly on the way to this waypoint.
    altitude_msl_m: Option<f64>,
    /// The calibrated airspeed at which to fly on the way to this waypoint.
    calibrated_airspeed_mps: Option<f64>,
}

impl Waypoint {
    pub(super) fn to_message(&self, entity: EntityId) -> AddWaypoint {
        let &Self { latitude_deg, longitude_deg, altitude_msl_m, calibrated_airspeed_mps } = self;
        AddWaypoint { entity, latitude_deg, longitude_deg, altitude_msl_m, calibrated_airspeed_mps }
    }
}

/// One `[entity.NAME]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EntityConfig {
    /// The entity's type: a type's name, or a path that ends in `.toml`.
    #[serde(rename = "type")]
    pub type_name: String,
    /// The name that labels show, of up to 48 bytes. The default is the entity's own name.
    pub(super) display_name: Option<String>,
    /// The name of the entity that this one belongs to. It does not move with that entity.
    pub parent: Option<String>,
    /// Components that this entity has besides those of its type. They run after those of its type.
    #[serde(default)]
    #[schemars(schema_with = "crate::registry::component_list_schema")]
    pub(super) components: Vec<toml::Table>,
    /// Starting values of the entity's properties, such as `set.controls.flaps = 0.5`. They are set
    /// before the trim and again after it, so a throttle or a pitch trim here displaces the
    /// aircraft from its trim. Use an event to start with an engine off.
    #[serde(default)]
    #[schemars(with = "ironbird_world::config::AnyTable")]
    pub(super) set: toml::Table,
    /// Up to 64 waypoints for the entity's autopilot.
    #[serde(default)]
    pub(super) route: Vec<Waypoint>,
    /// Whether the entity starts standing on the terrain, by default at the start of the runway and
    /// pointing along it. `altitude_m`, `pitch_deg`, `roll_deg`, `trim` and an aircraft's
    /// `airspeed_mps` are then not used. On a slope it needs `set.controls.parking_brake`. The
    /// default is true only for a ground vehicle.
    on_ground: Option<bool>,
    /// The starting latitude, with north positive. The default is that of the world's origin.
    pub(crate) latitude_deg: Option<f64>,
    /// The starting longitude, with east positive. The default is that of the world's origin.
    pub(crate) longitude_deg: Option<f64>,
    /// The starting height above the WGS-84 ellipsoid. The default is 1,500 m above the world's
    /// origin.
    altitude_m: Option<f64>,
    /// The starting true heading. By default the entity points along its velocity, or else north.
    heading_deg: Option<f64>,
    /// The starting pitch, with nose up positive. With `trim`, it displaces the aircraft from its
    /// trim. The default is 0, or the trimmed pitch.
    pitch_deg: Option<f64>,
    /// The starting bank, with right wing down positive. With `trim`, it displaces the aircraft
    /// from its trim. The default is 0.
    roll_deg: Option<f64>,
    /// The starting true airspeed. It is along the nose, or level if the aircraft is trimmed. By
    /// default an aeroplane has its type's `cruise_mps`, and anything else is at rest.
    airspeed_mps: Option<f64>,
    /// The starting velocity as `[north, east, down]`. Give this instead of `airspeed_mps`.
    velocity_ned_mps: Option<[f64; 3]>,
    /// The starting roll, pitch and yaw rates `[p, q, r]`, relative to inertial space. By default
    /// the entity does not turn relative to the Earth.
    body_rates_dps: Option<[f64; 3]>,
    /// Whether an aircraft starts trimmed, so that it holds its height and speed. Without a trim
    /// its controls start at 0.
    #[serde(default)]
    trim: bool,
}

impl EntityConfig {
    /// Whether the section gives a latitude or a longitude.
    pub fn has_position(&self) -> bool {
        self.latitude_deg.is_some() || self.longitude_deg.is_some()
    }

    /// Adds the component with which the entity can follow in a formation. Returns false if it has
    /// that already.
    pub fn make_follower(&mut self) -> bool {
        let follower = toml::toml! { type = "follower" };
        if self.components.contains(&follower) {
            return false;
        }
        self.components.push(follower);
        true
    }

    fn check(&self) -> Result<(), KeyError> {
        check_position(self.latitude_deg, self.longitude_deg)?;
        require("altitude_m", self.altitude_m.unwrap_or(0.0), -1000.0..=MAX_ALTITUDE_M)?;
        require("heading_deg", self.heading_deg.unwrap_or(0.0), -360.0..=360.0)?;
        require("pitch_deg", self.pitch_deg.unwrap_or(0.0), -90.0..=90.0)?;
        require("roll_deg", self.roll_deg.unwrap_or(0.0), -180.0..=180.0)?;
        require("airspeed_mps", self.airspeed_mps.unwrap_or(0.0), 0.0..=MAX_SPEED_MPS)?;
        for speed_mps in self.velocity_ned_mps.unwrap_or_default() {
            require("velocity_ned_mps", speed_mps, -MAX_SPEED_MPS..=MAX_SPEED_MPS)?;
        }
        for rate_dps in self.body_rates_dps.unwrap_or_default() {
            require("body_rates_dps", rate_dps, -3600.0..=3600.0)?;
        }
        let Some([_, _, down_mps]) = self.velocity_ned_mps else { return Ok(()) };
        if self.airspeed_mps.is_some() {
            return Err(KeyError::at(
                "velocity_ned_mps",
                "give `airspeed_mps` or `velocity_ned_mps`, not both",
            ));
        }
        if self.trim && down_mps != 0.0 {
            return Err(KeyError::at(
                "velocity_ned_mps",
                "`trim` finds level flight, so the downward speed must be 0",
            ));
        }
        Ok(())
    }

    /// The position that the keys give, whether it is above the ground or not.
    fn given_position(&self, terrain: &Terrain) -> Geodetic {
        let site = terrain.site();
        Geodetic::from_degrees(
            self.latitude_deg.unwrap_or(site.latitude_deg),
            self.longitude_deg.unwrap_or(site.longitude_deg),
            self.altitude_m.unwrap_or(terrain.airfield_height_m() + DEFAULT_HEIGHT_M),
        )
    }

    fn position_on_ground(&self, terrain: &Terrain) -> Geodetic {
        if self.has_position() {
            return self.given_position(terrain);
        }
        let up_ecef = terrain
            .up_at_runway_offset(DVec2::X * (LINE_UP_M - terrain.site().runway.length_m / 2.0));
        Geodetic::from_ecef(Vertical { up_ecef, altitude_m: 0.0 }.to_ecef())
    }

    fn position_in_air(
        &self,
        terrain: &Terrain,
        lifts_if_underground: bool,
    ) -> Result<Geodetic, KeyError> {
        let position = self.given_position(terrain);
        match terrain.impact_height_m(position.vertical().up_ecef, position.altitude_m) {
            Some(ground_m) if lifts_if_underground => {
                Ok(Geodetic { altitude_m: ground_m + LIFTED_HEIGHT_M, ..position })
            }
            Some(ground_m) => Err(KeyError::at(
                "altitude_m",
                format!("that is underground: the terrain here is at {ground_m:.0} m"),
            )),
            None => Ok(position),
        }
    }

    /// How the entity starts. On the ground it takes its height and attitude from the terrain, and
    /// stands still unless it has a velocity. So one key puts an aircraft of any scenario on the runway.
    pub(super) fn initial_conditions(
        &self,
        vehicle_type: &VehicleType,
        terrain: &Terrain,
        lifts_if_underground: bool,
    ) -> Result<InitialConditions, KeyError> {
        self.check()?;
        let is_ground_vehicle = vehicle_type.kind == EntityKind::GroundVehicle;
        let on_ground = self.on_ground.unwrap_or(is_ground_vehicle);
        if self.trim && !on_ground && !can_trim(vehicle_type) {
            let kind = vehicle_type.kind.name();
            return Err(KeyError::at(
                "trim",
                format!("an entity of the kind {kind} cannot be trimmed"),
            ));
        }
        let speed = match self.velocity_ned_mps {
            Some(velocity_ned_mps) => InitialSpeed::Ground(velocity_ned_mps.into()),
            None if on_ground && !is_ground_vehicle => initial_speed(vehicle_type, None, on_ground),
            None => initial_speed(vehicle_type, self.airspeed_mps, on_ground),
        };
        let mut heading_deg = self.heading_deg;
        if on_ground && self.velocity_ned_mps.is_none() {
            heading_deg.get_or_insert(terrain.site().runway.heading_deg);
        }
        Ok(InitialConditions {
            position: if on_ground {
                self.position_on_ground(terrain)
            } else {
                self.position_in_air(terrain, lifts_if_underground)?
            },
            on_ground,
            heading_rad: heading_deg.map(f64::to_radians),
            pitch_rad: self.pitch_deg.map(f64::to_radians),
            roll_rad: self.roll_deg.map(f64::to_radians),
            speed,
            rates_radps: self.body_rates_dps.map(|rates_dps| rates_dps.map(f64::to_radians).into()),
            trim: self.trim,
        })
    }

    /// Says why the entity could not start, at the key that is most to blame.
    pub(super) fn start_error(&self, conditions: &InitialConditions, why: StartError) -> KeyError {
        if conditions.on_ground {
            return KeyError::at("on_ground", format!("it cannot stand: {why}"));
        }
        if !conditions.trim {
            return KeyError::at("type", "its models give no finite forces here");
        }
        let key = if self.velocity_ned_mps.is_some() {
            "velocity_ned_mps"
        } else if self.airspeed_mps.is_some() {
            "airspeed_mps"
        } else {
            "trim"
        };
        let speed_mps = match conditions.speed {
            InitialSpeed::Air(airspeed_mps) => airspeed_mps,
            InitialSpeed::Ground(velocity_ned_mps) => velocity_ned_mps.length(),
        };
        let altitude_m = conditions.position.altitude_m;
        KeyError::at(key, format!("cannot trim at {speed_mps:.1} m/s and {altitude_m:.0} m: {why}"))
    }
}
