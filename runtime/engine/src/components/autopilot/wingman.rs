//! Works out what a fixed wing must do to reach its slot in a formation. The autopilot flies that.

use ironbird_flight::Signals;

use crate::components::maths::GRAVITY_MPS2;

/// The bandwidths of the level loops.
const POSITION_PS: f64 = 0.13;
const VELOCITY_PS: f64 = 0.5;
/// The bandwidths of the vertical loops.
const HEIGHT_PS: f64 = 0.3;
const CLIMB_PS: f64 = 0.9;
/// The wingman closes on its slot at no more than this share of the formation's speed.
const MAX_CLOSING_SHARE: f64 = 0.25;
const MAX_TRACK_CORRECTION_RAD: f64 = 0.3;

pub(super) struct Demands {
    pub(super) bank_deg: f64,
    /// The upward acceleration.
    pub(super) pull_mps2: f64,
    /// How much more acceleration is needed along the flight path.
    pub(super) push_mps2: f64,
}

/// The wingman climbs at most `max_climb_mps` faster than its slot does, and flies no slower than
/// `min_airspeed_mps`.
pub(super) fn demands(signals: &Signals, max_climb_mps: f64, min_airspeed_mps: f64) -> Demands {
    let aim = signals.aim;
    let up = signals.up_ecef;
    let (forward, speed_mps) =
        signals.body.velocity_ecef_mps.reject_from_normalized(up).normalize_and_length();
    let right = forward.cross(up);

    let max_closing_mps = MAX_CLOSING_SHARE * aim.velocity_mps.length();
    let closing_mps =
        (aim.position_m.reject_from_normalized(up) * POSITION_PS).clamp_length_max(max_closing_mps);
    let wanted_mps = aim.velocity_mps.reject_from_normalized(up) + closing_mps;
    // In a turn, a wingman that is behind its slot must fly the track that the slot had there.
    let turned_rad = aim.position_m.dot(forward) * aim.acceleration_mps2.dot(right)
        / aim.velocity_mps.length_squared().max(1.0);
    let track_correction_rad =
        turned_rad.clamp(-MAX_TRACK_CORRECTION_RAD, MAX_TRACK_CORRECTION_RAD);
    let off_track_rad =
        libm::atan2(wanted_mps.dot(right), wanted_mps.dot(forward)) - track_correction_rad;
    let sideways_mps2 = aim.acceleration_mps2.dot(right) + speed_mps * off_track_rad * VELOCITY_PS;
    let forward_mps2 =
        aim.acceleration_mps2.dot(forward) + (wanted_mps.length() - speed_mps) * VELOCITY_PS;

    let speed_margin_mps = signals.equivalent_airspeed_mps - min_airspeed_mps;
    let climb_mps = aim.velocity_mps.dot(up)
        + (aim.position_m.dot(up) * HEIGHT_PS).clamp(-max_climb_mps, max_climb_mps);
    Demands {
        bank_deg: libm::atan2(sideways_mps2, GRAVITY_MPS2).to_degrees(),
        // Near the stall it gives up height.
        pull_mps2: aim.acceleration_mps2.dot(up)
            + (climb_mps.min(speed_margin_mps) - signals.vertical_speed_mps) * CLIMB_PS,
        push_mps2: forward_mps2.max(-speed_margin_mps * VELOCITY_PS)
            - signals.acceleration_ecef_mps2.dot(forward),
    }
}
