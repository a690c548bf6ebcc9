//! What a fixed wing must do to reach its place in a formation. The autopilot flies that.

use ironbird_flight::Signals;

use super::GRAVITY_MPS2;

/// The bandwidths of the loops: level, and then vertical.
const PLACE_PS: f64 = 0.13;
const VELOCITY_PS: f64 = 0.5;
const HEIGHT_PS: f64 = 0.3;
const CLIMB_PS: f64 = 0.9;
/// It closes on its place at no more than this share of the formation's speed.
const CLOSING: f64 = 0.25;

pub(super) struct Demands {
    pub(super) bank_deg: f64,
    pub(super) pull_mps2: f64,
    /// What it lacks of the acceleration along its path.
    pub(super) push_mps2: f64,
}

/// It climbs no faster than `most_climb_mps` beyond its place's own rate, and flies no slower than `least_mps`.
pub(super) fn demands(signals: &Signals, most_climb_mps: f64, least_mps: f64) -> Demands {
    let (aim, up) = (signals.aim, signals.up_ecef);
    let (forward, speed_mps) =
        signals.body.velocity_ecef_mps.reject_from_normalized(up).normalize_and_length();
    let right = forward.cross(up);
    let closing_mps = (aim.position_m.reject_from_normalized(up) * PLACE_PS)
        .clamp_length_max(CLOSING * aim.velocity_mps.length());
    let wanted_mps = aim.velocity_mps.reject_from_normalized(up) + closing_mps;
    // In a turn, one that is behind its place must fly the track that the place had there.
    let turned_rad = aim.position_m.dot(forward) * aim.acceleration_mps2.dot(right)
        / aim.velocity_mps.length_squared().max(1.0);
    let off_track_rad =
        libm::atan2(wanted_mps.dot(right), wanted_mps.dot(forward)) - turned_rad.clamp(-0.3, 0.3);
    let sideways_mps2 = aim.acceleration_mps2.dot(right) + speed_mps * off_track_rad * VELOCITY_PS;
    let faster_mps2 =
        aim.acceleration_mps2.dot(forward) + (wanted_mps.length() - speed_mps) * VELOCITY_PS;
    let spare_mps = signals.equivalent_airspeed_mps - least_mps;
    let climb_mps = aim.velocity_mps.dot(up)
        + (aim.position_m.dot(up) * HEIGHT_PS).clamp(-most_climb_mps, most_climb_mps);
    Demands {
        bank_deg: libm::atan2(sideways_mps2, GRAVITY_MPS2).to_degrees(),
        // Near the stall it gives up height.
        pull_mps2: aim.acceleration_mps2.dot(up)
            + (climb_mps.min(spare_mps) - signals.vertical_speed_mps) * CLIMB_PS,
        push_mps2: faster_mps2.max(-spare_mps * VELOCITY_PS)
            - signals.acceleration_ecef_mps2.dot(forward),
    }
}
