//! The volume that a sensor covers in one frame, and what it measures of an entity there.

use glam::{DQuat, DVec2, DVec3};
use ironbird_flight::values::Output;
use ironbird_world::attitude::Euler;
use ironbird_world::config::KeyError;
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::wgs84::Geodetic;

use super::keys::{Keys, MIN_FIELD_DEG};
use crate::simulation::component::others::OtherEntity;
use crate::simulation::component::{context::Context, setup::Setup};

/// What a sensor measures of a contact.
#[derive(Clone, Copy, Default)]
pub(super) struct Measurement {
    pub(super) bearing_deg: f64,
    pub(super) elevation_deg: f64,
    pub(super) range_m: f64,
    pub(super) closure_mps: f64,
}

/// Where a sensor is on its entity, and the controls that point it.
pub(super) struct Mount {
    position_body_m: DVec3,
    is_stabilised: bool,
    azimuth_deg: Output,
    elevation_deg: Output,
    range_m: Output,
    fov_deg: Output,
    vertical_fov_deg: Output,
}

impl Mount {
    pub(super) fn declare(keys: &Keys, setup: &mut Setup<'_>) -> Result<Self, KeyError> {
        let mut control = |name: &str, unit, description, [min, max]: [f64; 2], initial| {
            let path = format!("{}.{name}", keys.name);
            let info = PropertyInfo::new(&path, Kind::Float, unit, description);
            setup.declare(info.writable(min, max), initial)
        };
        Ok(Self {
            position_body_m: keys.position_m.into(),
            is_stabilised: keys.stabilised,
            azimuth_deg: control(
                "azimuth_deg",
                "deg",
                "How far the sensor is slewed to the right of the nose",
                [-keys.max_azimuth_deg, keys.max_azimuth_deg],
                0.0,
            )?,
            elevation_deg: control(
                "elevation_deg",
                "deg",
                "How far the sensor is slewed up",
                [-keys.max_elevation_deg, keys.max_elevation_deg],
                0.0,
            )?,
            range_m: control(
                "range_m",
                "m",
                "The greatest distance at which the sensor finds an entity",
                [0.0, keys.range_m],
                keys.range_m,
            )?,
            fov_deg: control(
                "fov_deg",
                "deg",
                "The width of the sensor's field of view",
                [MIN_FIELD_DEG, keys.fov_deg],
                keys.fov_deg,
            )?,
            vertical_fov_deg: control(
                "vertical_fov_deg",
                "deg",
                "The height of the sensor's field of view",
                [MIN_FIELD_DEG, keys.vertical_fov_deg()],
                keys.vertical_fov_deg(),
            )?,
        })
    }

    /// What the sensor covers in the present frame.
    pub(super) fn coverage(&self, context: &Context<'_>) -> Coverage {
        let entity = context.entity;
        let position_ecef_m = entity.position() + entity.attitude() * self.position_body_m;
        let ecef_from_ned = Geodetic::from_ecef(position_ecef_m).ecef_from_ned();
        let ecef_from_base = if self.is_stabilised {
            let yaw_rad = Euler::of(ecef_from_ned.inverse() * entity.attitude()).yaw_rad;
            ecef_from_ned * DQuat::from_rotation_z(yaw_rad)
        } else {
            entity.attitude()
        };
        let slew = Euler {
            yaw_rad: context.get(self.azimuth_deg).to_radians(),
            pitch_rad: context.get(self.elevation_deg).to_radians(),
            roll_rad: 0.0,
        };
        let is_still = context.signals().is_halted() || context.signals().stale != 0.0;
        let half_cosine = |field| libm::cos(context.get(field).to_radians() / 2.0);
        Coverage {
            position_ecef_m,
            velocity_ecef_mps: if is_still { DVec3::ZERO } else { entity.velocity_ecef_mps.into() },
            ned_from_ecef: ecef_from_ned.inverse(),
            sensor_from_ecef: (ecef_from_base * slew.reference_from_body()).inverse(),
            range_m: context.get(self.range_m),
            cos_half_width: half_cosine(self.fov_deg),
            cos_half_height: half_cosine(self.vertical_fov_deg),
        }
    }
}

/// The sensor's own axes are along its boresight, to the right of that, and down.
pub(super) struct Coverage {
    pub(super) position_ecef_m: DVec3,
    velocity_ecef_mps: DVec3,
    ned_from_ecef: DQuat,
    sensor_from_ecef: DQuat,
    range_m: f64,
    cos_half_width: f64,
    cos_half_height: f64,
}

impl Coverage {
    /// The range of a point, if that point is within the sensor's range and its field of view.
    pub(super) fn range_to_m(&self, point_ecef_m: DVec3) -> Option<f64> {
        let offset_ecef_m = point_ecef_m - self.position_ecef_m;
        if offset_ecef_m.length_squared() > self.range_m * self.range_m {
            return None;
        }
        let offset_m = self.sensor_from_ecef * offset_ecef_m;
        let range_m = offset_m.length();
        let in_plane_m = offset_m.truncate().length();
        let is_within_width = offset_m.x >= self.cos_half_width * in_plane_m;
        let is_within_height = in_plane_m >= self.cos_half_height * range_m;
        (is_within_width && is_within_height).then_some(range_m)
    }

    pub(super) fn measure(&self, other: &OtherEntity) -> Measurement {
        let offset_ecef_m = other.position_ecef_m - self.position_ecef_m;
        let offset_ned_m = self.ned_from_ecef * offset_ecef_m;
        let level_m: DVec2 = offset_ned_m.truncate();
        let approach_ecef_mps = self.velocity_ecef_mps - other.velocity_ecef_mps;
        Measurement {
            // Adding a turn first keeps a tiny negative angle from being rounded to 360.
            bearing_deg: (libm::atan2(level_m.y, level_m.x).to_degrees() + 360.0) % 360.0,
            elevation_deg: libm::atan2(-offset_ned_m.z, level_m.length()).to_degrees(),
            range_m: offset_ecef_m.length(),
            closure_mps: approach_ecef_mps.dot(offset_ecef_m.normalize_or_zero()),
        }
    }
}
