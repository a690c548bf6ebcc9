//! The state of a peer's UAV, and the message that gives it to the loop.

use glam::DVec3;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::SetState;
use ironbird_world::reckoning::Kinematics;

#[derive(Clone, Copy)]
pub(super) struct UavUpdate {
    pub(super) entity: EntityId,
    pub(super) motion: Kinematics,
    /// The motion is the last good one, and the UAV is to be held there at rest.
    pub(super) is_held: bool,
}

impl UavUpdate {
    pub(super) fn to_message(self) -> SetState {
        let motion = if self.is_held { self.motion.at_rest() } else { self.motion };
        let mut state = EntityState::default();
        motion.write_to(&mut state);
        let (position, attitude) = state.pose();
        let ned_from_ecef = position.ecef_from_ned().inverse();
        SetState {
            entity: self.entity,
            latitude_deg: position.latitude_rad.to_degrees(),
            longitude_deg: position.longitude_rad.to_degrees(),
            altitude_m: position.altitude_m,
            heading_deg: attitude.heading_deg(),
            pitch_deg: attitude.pitch_rad.to_degrees(),
            roll_deg: attitude.roll_rad.to_degrees(),
            velocity_ned_mps: Some(ned_from_ecef * DVec3::from(state.velocity_ecef_mps)),
            acceleration_ned_mps2: Some(ned_from_ecef * DVec3::from(state.acceleration_ecef_mps2)),
            specific_force_mps2: None,
            body_rates_dps: Some(state.body_rates_radps.map(f64::to_degrees).into()),
            time_s: None,
            sequence: None,
            placement: None,
            on_ground: None,
            crashed: None,
            engine_running: None,
            aileron_deg: None,
            elevator_deg: None,
            rudder_deg: None,
            flaps_deg: None,
            gear_extension: None,
            lost: Some(self.is_held),
        }
    }
}
