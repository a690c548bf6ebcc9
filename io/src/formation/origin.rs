//! Converts between Earth-centred axes and the axes in which compact packets are measured.

use glam::{DQuat, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityState;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::settings::Site;
use ironbird_world::wgs84::Geodetic;

use super::compact::Pose;

/// The point from which compact packets are measured, which is the ground at the world's origin.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    position_ecef_m: DVec3,
    ecef_from_ned: DQuat,
}

impl Origin {
    pub(super) fn at(site: &Site) -> Self {
        let altitude_m = site.elevation_m + site.geoid_height_m;
        let ground = Geodetic::from_degrees(site.latitude_deg, site.longitude_deg, altitude_m);
        Self { position_ecef_m: ground.to_ecef(), ecef_from_ned: ground.ecef_from_ned() }
    }

    pub(super) fn pose_of(&self, entity: &EntityState) -> Pose {
        let ned_from_ecef = self.ecef_from_ned.inverse();
        Pose {
            position_ned_m: ned_from_ecef * (entity.position() - self.position_ecef_m),
            attitude: Euler::of(ned_from_ecef * entity.attitude()),
        }
    }

    /// Turns `local` into Earth-centred axes. Despite the names of its fields, it is in the
    /// origin's north, east and down axes.
    pub(super) fn to_ecef(self, local: Kinematics) -> Kinematics {
        Kinematics {
            position_ecef_m: self.position_ecef_m + self.ecef_from_ned * local.position_ecef_m,
            velocity_ecef_mps: self.ecef_from_ned * local.velocity_ecef_mps,
            acceleration_ecef_mps2: self.ecef_from_ned * local.acceleration_ecef_mps2,
            ecef_from_body: self.ecef_from_ned * local.ecef_from_body,
            ..local
        }
    }
}
