//! A receiver of our PDUs stays within the thresholds, with few PDUs.

use glam::{DMat3, DQuat, DVec3};
use ironbird_world::entity::{EntityId, EntityState};

use super::support::{MILLISECOND_NS, offset};
use crate::dis::config::Config;
use crate::exercise::{LocalEntities, SharedIdentity};

const STEP_S: f64 = 0.001;
const VELOCITY_BODY_MPS: DVec3 = DVec3::new(200.0, 0.0, 0.0);

/// A receiver that applies the standard's algorithm 4 by matrices, from the bytes of a PDU alone.
struct ReferenceReceiver {
    pdu: Vec<u8>,
}

impl ReferenceReceiver {
    fn vector(&self, offset: usize) -> DVec3 {
        let (words, _) = self.pdu[offset..].as_chunks();
        DVec3::from_array(std::array::from_fn(|axis| f32::from_be_bytes(words[axis]).into()))
    }

    fn position_ecef_m(&self, age_s: f64) -> DVec3 {
        let (words, _) = self.pdu[offset::POSITION..].as_chunks();
        let start_m =
            DVec3::from_array(std::array::from_fn(|axis| f64::from_be_bytes(words[axis])));
        start_m
            + self.vector(offset::VELOCITY) * age_s
            + self.vector(offset::ACCELERATION) * age_s * age_s / 2.0
    }

    fn attitude(&self, age_s: f64) -> DQuat {
        let angles_rad = self.vector(offset::ANGLES);
        let (axis, rate_radps) = self.vector(offset::BODY_RATES).normalize_and_length();
        let rotation = DMat3::from_rotation_z(angles_rad.x)
            * DMat3::from_rotation_y(angles_rad.y)
            * DMat3::from_rotation_x(angles_rad.z)
            * DMat3::from_axis_angle(axis, rate_radps * age_s);
        DQuat::from_mat3(&rotation)
    }
}

/// These are rolls of up to 230° a second and pulls of up to 8 g, and from 49 s on, straight
/// flight.
fn aerobatic_rates_radps(time_s: f64) -> DVec3 {
    if time_s >= 49.0 {
        return DVec3::ZERO;
    }
    let wave = |frequency_radps: f64| (time_s * frequency_radps).sin().powi(3);
    DVec3::new(4.0 * wave(1.1), 0.39 * wave(0.45), 0.1 * wave(2.0))
}

#[test]
fn receiver_stays_within_the_thresholds_through_aerobatics() {
    let config = Config::default();
    let mut local_entities =
        LocalEntities::new(config.settings().into(), SharedIdentity::default());
    let mut receiver = ReferenceReceiver { pdu: Vec::new() };
    let mut sent_count = 0;
    let mut sent_s = 0.0;
    let mut max_error_m = 0.0_f64;
    let mut max_error_deg = 0.0_f64;
    let mut position_m = DVec3::new(4e6, 1e6, 4.9e6);
    let mut attitude = DQuat::from_rotation_y(1.2);

    for step in 0..60_000_u64 {
        let time_s = step as f64 / 1000.0;
        let rates_radps = aerobatic_rates_radps(time_s);
        let entity = EntityState {
            id: EntityId(1),
            position_ecef_m: position_m.into(),
            velocity_ecef_mps: (attitude * VELOCITY_BODY_MPS).into(),
            acceleration_ecef_mps2: (attitude * rates_radps.cross(VELOCITY_BODY_MPS)).into(),
            ecef_from_body: attitude.into(),
            body_rates_radps: rates_radps.into(),
            ..EntityState::default()
        };
        // The default section checks a hundred times a second.
        if step % 10 == 0
            && let Some(state) =
                local_entities.take_due_state(&entity, &|_| None, step * MILLISECOND_NS)
        {
            receiver.pdu = config.encoder().encode_state(&state, 0).into();
            sent_count += 1;
            sent_s = time_s;
        }

        let age_s = time_s - sent_s;
        assert!(age_s < 5.001, "there is a heartbeat");
        max_error_m = max_error_m.max(position_m.distance(receiver.position_ecef_m(age_s)));
        max_error_deg =
            max_error_deg.max(receiver.attitude(age_s).angle_between(attitude).to_degrees());

        let half_step_turn = DQuat::from_scaled_axis(rates_radps * (STEP_S / 2.0));
        let midway_attitude = attitude * half_step_turn;
        position_m += midway_attitude * VELOCITY_BODY_MPS * STEP_S;
        attitude = (midway_attitude * half_step_turn).normalize();
    }
    assert!((0.5..1.0).contains(&max_error_m), "{max_error_m} m");
    assert!((2.0..3.0).contains(&max_error_deg), "{max_error_deg}°");
    assert!(sent_count < 400, "{sent_count} PDUs");
}
