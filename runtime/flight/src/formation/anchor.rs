//! The anchor is the body that a pattern is fixed to. In steady flight it is the leader itself. It
//! follows a sudden move only as fast as the outermost member can, and flies on if the leader is lost.

use glam::DVec3;
use ironbird_world::entity::EntityKind;
use ironbird_world::reckoning::Kinematics;

use super::local_frame::levelled;

// These are the bandwidths with which the anchor closes on the leader.
const POSITION_GAIN_PS: f64 = 0.7;
const VELOCITY_GAIN_PS: f64 = 3.0;
const ATTITUDE_GAIN_PS: f64 = 1.5;
/// A leader that accelerates harder than this has hit something.
const MAX_LEADER_ACCELERATION_MPS2: f64 = 60.0;

/// What may be asked of a member, beyond the leader's own motion.
#[derive(Clone, Copy, Debug)]
pub struct Agility {
    /// The greatest speed with which a member changes slots.
    pub transition_mps: f64,
    pub(super) transition_mps2: f64,
    /// The greatest speed with which a member swings with the leader's attitude, or catches up.
    swing_mps: f64,
    swing_mps2: f64,
}

/// How a formation flies when it has no leader.
#[derive(Clone, Copy, Debug, Default)]
pub struct Course {
    /// The forward speed.
    pub speed_mps: f64,
    /// The rate of turn to the right.
    pub turn_dps: f64,
    /// The rate of climb.
    pub climb_mps: f64,
}

impl Agility {
    /// The usual agility of members of this kind.
    pub fn of(kind: EntityKind) -> Self {
        if kind == EntityKind::FixedWing {
            Self { transition_mps: 3.0, transition_mps2: 0.4, swing_mps: 8.0, swing_mps2: 1.5 }
        } else {
            Self { transition_mps: 3.0, transition_mps2: 1.5, swing_mps: 4.0, swing_mps2: 2.0 }
        }
    }

    /// Sets the anchor's acceleration and rates for the next step, so that it closes on the leader.
    /// The outermost slot is `radius_m` from the anchor.
    pub fn chase(&self, anchor: &mut Kinematics, leader: &Kinematics, radius_m: f64, step_s: f64) {
        let position_error_m = leader.position_ecef_m - anchor.position_ecef_m;
        let closing_mps = (position_error_m * POSITION_GAIN_PS).clamp_length_max(self.swing_mps);
        let velocity_error_mps = leader.velocity_ecef_mps + closing_mps - anchor.velocity_ecef_mps;
        anchor.acceleration_ecef_mps2 =
            leader.acceleration_ecef_mps2.clamp_length_max(MAX_LEADER_ACCELERATION_MPS2)
                + (velocity_error_mps * VELOCITY_GAIN_PS).clamp_length_max(self.swing_mps2);

        let max_radps = self.swing_mps / radius_m.max(1.0);
        let max_radps2 = self.swing_mps2 / radius_m.max(1.0);
        let anchor_from_leader = anchor.ecef_from_body.inverse() * leader.ecef_from_body;
        let attitude_error_rad = anchor_from_leader.xyz() * 2.0 * anchor_from_leader.w.signum();
        // The anchor closes no faster than it can stop from.
        let stoppable_radps = (max_radps2 * attitude_error_rad.length()).sqrt();
        let closing_radps =
            (attitude_error_rad * ATTITUDE_GAIN_PS).clamp_length_max(stoppable_radps);
        let wanted_radps = (anchor_from_leader * leader.body_rates_radps + closing_radps)
            .clamp_length_max(max_radps);
        anchor.body_rates_radps +=
            (wanted_radps - anchor.body_rates_radps).clamp_length_max(max_radps2 * step_s);
    }

    /// The body that an anchor with no leader chases, in order to fly `course`.
    pub fn virtual_leader(&self, anchor: &Kinematics, course: Course) -> Kinematics {
        let level = levelled(anchor);
        let wanted_mps =
            level.ecef_from_body * DVec3::new(course.speed_mps, 0.0, -course.climb_mps);
        let centripetal_mps2 =
            (level.ecef_from_body * level.body_rates_radps).cross(anchor.velocity_ecef_mps);
        let correction_mps2 =
            (wanted_mps - anchor.velocity_ecef_mps).clamp_length_max(self.swing_mps2);
        Kinematics {
            acceleration_ecef_mps2: correction_mps2 + centripetal_mps2,
            body_rates_radps: DVec3::Z * course.turn_dps.to_radians(),
            ..level
        }
    }
}
