//! The anchor is the body that a pattern is fixed to. In steady flight it is the leader itself. It
//! follows a sudden move only as fast as the outermost member can, and flies on if the leader is lost.

use glam::{DQuat, DVec3};
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityKind;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::wgs84::Geodetic;

use super::Aim;

/// The bandwidths with which it closes on the leader.
const PLACE_PS: f64 = 0.7;
const VELOCITY_PS: f64 = 3.0;
const ATTITUDE_PS: f64 = 1.5;
/// More than this is a leader that has hit something.
const HARDEST_MPS2: f64 = 60.0;

/// What may be asked of a member, beyond the leader's own motion.
#[derive(Clone, Copy, Debug)]
pub struct Agility {
    /// To change places.
    pub change_mps: f64,
    pub(super) change_mps2: f64,
    /// To swing with the leader's attitude, or to catch up with it.
    swing_mps: f64,
    swing_mps2: f64,
}

/// How a formation flies by itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Course {
    /// Forward.
    pub speed_mps: f64,
    /// To the right.
    pub turn_dps: f64,
    /// Up.
    pub climb_mps: f64,
}

/// North, east and down from one point.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    /// That point.
    pub origin_ecef_m: DVec3,
    /// Its axes.
    pub ned_from_ecef: DQuat,
}

impl Local {
    /// From `origin_ecef_m`.
    pub fn at(origin_ecef_m: DVec3) -> Self {
        Self {
            origin_ecef_m,
            ned_from_ecef: Geodetic::from_ecef(origin_ecef_m).ecef_from_ned().inverse(),
        }
    }

    /// A body's motion in these terms.
    pub fn aim_of(&self, body: &Kinematics) -> Aim {
        let ecef = [
            body.position_ecef_m - self.origin_ecef_m,
            body.velocity_ecef_mps,
            body.acceleration_ecef_mps2,
        ];
        Aim::from_array(ecef.map(|vector| self.ned_from_ecef * vector))
    }

    /// Which way a body's nose points.
    pub fn heading_rad(&self, body: &Kinematics) -> f64 {
        Euler::of(self.ned_from_ecef * body.ecef_from_body).yaw_rad
    }
}

/// The same body with its heading, and with no pitch or roll.
pub fn level(body: &Kinematics) -> Kinematics {
    let local = Local::at(body.position_ecef_m);
    let turning_radps = local.ned_from_ecef * body.ecef_from_body * body.body_rates_radps;
    Kinematics {
        ecef_from_body: local.ned_from_ecef.inverse()
            * DQuat::from_rotation_z(local.heading_rad(body)),
        body_rates_radps: DVec3::Z * turning_radps.z,
        ..*body
    }
}

impl Agility {
    /// The usual one for members of this kind.
    pub fn of(kind: EntityKind) -> Self {
        match kind {
            EntityKind::FixedWing => {
                Self { change_mps: 3.0, change_mps2: 0.4, swing_mps: 8.0, swing_mps2: 1.5 }
            }
            _ => Self { change_mps: 3.0, change_mps2: 1.5, swing_mps: 4.0, swing_mps2: 2.0 },
        }
    }

    /// Sets the acceleration and the rates of an anchor whose pattern reaches `radius_m`, for the next step.
    pub fn chase(&self, anchor: &mut Kinematics, leader: &Kinematics, radius_m: f64, step_s: f64) {
        let closing_mps = ((leader.position_ecef_m - anchor.position_ecef_m) * PLACE_PS)
            .clamp_length_max(self.swing_mps);
        let lacking_mps = leader.velocity_ecef_mps + closing_mps - anchor.velocity_ecef_mps;
        anchor.acceleration_ecef_mps2 =
            leader.acceleration_ecef_mps2.clamp_length_max(HARDEST_MPS2)
                + (lacking_mps * VELOCITY_PS).clamp_length_max(self.swing_mps2);

        let [most_radps, most_radps2] =
            [self.swing_mps, self.swing_mps2].map(|limit| limit / radius_m.max(1.0));
        let turn = anchor.ecef_from_body.inverse() * leader.ecef_from_body;
        let off_rad = turn.xyz() * 2.0 * turn.w.signum();
        // No faster than it can stop from.
        let closing_radps =
            (off_rad * ATTITUDE_PS).clamp_length_max((most_radps2 * off_rad.length()).sqrt());
        let wanted_radps =
            (turn * leader.body_rates_radps + closing_radps).clamp_length_max(most_radps);
        anchor.body_rates_radps +=
            (wanted_radps - anchor.body_rates_radps).clamp_length_max(most_radps2 * step_s);
    }

    /// What an anchor with no leader chases.
    pub fn ghost(&self, anchor: &Kinematics, course: Course) -> Kinematics {
        let level = level(anchor);
        let wanted_mps =
            level.ecef_from_body * DVec3::new(course.speed_mps, 0.0, -course.climb_mps);
        let turning_mps2 =
            (level.ecef_from_body * level.body_rates_radps).cross(anchor.velocity_ecef_mps);
        Kinematics {
            acceleration_ecef_mps2: (wanted_mps - anchor.velocity_ecef_mps)
                .clamp_length_max(self.swing_mps2)
                + turning_mps2,
            body_rates_radps: DVec3::Z * course.turn_dps.to_radians(),
            ..level
        }
    }
}
