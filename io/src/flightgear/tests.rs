//! Tests of the packet's codec. Offsets are written as numbers, so that they check the layout too.

use glam::{DQuat, DVec3};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::units::METRES_PER_FOOT;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::config::Travel;
use super::decode::{DecodeError, Decoder, Sample};
use super::encode::Encoder;

const GEOID_HEIGHT_M: f64 = 48.0;
const TRAVEL_DEG: Travel = Travel { aileron: 20.0, elevator: 20.0, rudder: 20.0, flaps: 20.0 };
const DECODER: Decoder =
    Decoder { required_version: None, geoid_height_m: GEOID_HEIGHT_M, travel_deg: TRAVEL_DEG };
const POSITION_ECEF_M: [f64; 3] = [4e6, 1e6, -4.9e6];
const BODY_RATES_RADPS: [f64; 3] = [0.1, 0.2, -0.3];

fn encoder(version: u32) -> Encoder {
    Encoder { version, geoid_height_m: GEOID_HEIGHT_M, travel_deg: TRAVEL_DEG }
}

fn decode(bytes: &[u8]) -> Result<Sample, DecodeError> {
    DECODER.decode(bytes, EntityId(1))
}

/// The packet of an entity that is turning, with 5° of aileron.
fn turning_packet(version: u32) -> Vec<u8> {
    let entity = EntityState {
        position_ecef_m: POSITION_ECEF_M,
        ecef_from_body: DQuat::from_rotation_y(0.4).into(),
        body_rates_radps: BODY_RATES_RADPS,
        ..EntityState::default()
    };
    encoder(version).encode(&entity, &|name| (name == "surfaces.aileron_deg").then_some(5.0), 0)
}

/// The packet of an entity at rest, which has only the properties that `property` gives.
fn packet_with(version: u32, property: impl Fn(&str) -> Option<f64>) -> Vec<u8> {
    let entity = EntityState {
        position_ecef_m: POSITION_ECEF_M,
        ecef_from_body: DQuat::IDENTITY.into(),
        ..EntityState::default()
    };
    encoder(version).encode(&entity, &property, 1_800_000_000)
}

fn float_at(bytes: &[u8], offset: usize) -> f32 {
    f32::from_be_bytes(bytes[offset..offset + 4].try_into().unwrap())
}

fn overwrite(bytes: &mut [u8], offset: usize, word: [u8; 4]) {
    bytes[offset..offset + 4].copy_from_slice(&word);
}

#[test]
fn both_versions_come_back_and_a_wrong_one_is_named() {
    let check_round_trip = |version, length: usize| {
        let packet = turning_packet(version);
        assert_eq!(packet.len(), length);
        let state = decode(&packet).unwrap().state;
        let body_rates_radps = state.body_rates_dps.unwrap().map(f64::to_radians);
        assert!(body_rates_radps.distance(BODY_RATES_RADPS.into()) < 1e-6);
        assert_eq!(state.aileron_deg, Some(5.0));
        let error = decode(&packet[..400]).unwrap_err().to_string();
        assert_eq!(error, format!("it has 400 bytes, and version {version} has {length}"));
    };
    check_round_trip(24, 408);
    check_round_trip(25, 552);

    assert_eq!(decode(&turning_packet(23)), Err(DecodeError::UnknownVersion(23)));
    assert_eq!(decode(&turning_packet(24 << 24)), Err(DecodeError::LittleEndian(24)));
    let only_24 = Decoder { required_version: Some(24), ..DECODER };
    assert_eq!(
        only_24.decode(&turning_packet(25), EntityId(1)),
        Err(DecodeError::OtherVersion { found: 25, required: 24 })
    );
}

#[test]
fn right_pedal_is_sent_as_positive_rudder_and_steering() {
    for version in [24, 25] {
        let bytes = packet_with(version, |name| match name {
            "controls.yaw" => Some(0.75),
            "surfaces.rudder_deg" => Some(-10.0),
            _ => None,
        });
        let shift = if version == 25 { 144 } else { 0 };
        assert_eq!(float_at(&bytes, 392 + shift), 0.5);
        assert_eq!(float_at(&bytes, 396 + shift), 0.75);
        assert_eq!(float_at(&bytes, 332 + shift), 0.75);
        assert_eq!(decode(&bytes).unwrap().state.rudder_deg, Some(-10.0));
    }
}

#[test]
fn slip_ball_is_flightgears_own_function_of_the_force_at_the_pilot() {
    fn slip_ball(right_fps2: f64, down_fps2: f64) -> f32 {
        let bytes = packet_with(24, |name| match name {
            "seat.specific_force_y_mps2" => Some(right_fps2 * METRES_PER_FOOT),
            "seat.specific_force_z_mps2" => Some(down_fps2 * METRES_PER_FOOT),
            _ => None,
        });
        assert_eq!(f64::from(float_at(&bytes, 104)), right_fps2);
        assert_eq!(f64::from(float_at(&bytes, 108)), down_fps2);
        float_at(&bytes, 116)
    }
    assert_eq!(slip_ball(4.0, -32.0), 1.25);
    assert_eq!(slip_ball(-4.0, -64.0), -0.625);
    // Below 1 ft/s² of weight, as in inverted flight, FlightGear divides by 1.
    assert_eq!(slip_ball(2.0, 32.0), 20.0);
}

#[test]
fn rudder_is_taken_with_the_sign_of_its_sender() {
    let rudder_deg = |bytes: &[u8]| decode(bytes).unwrap().state.rudder_deg;
    // FlightGear may have JSBSim's visibility, and a nose wheel that follows the rudder.
    let mut bytes = packet_with(24, |name| match name {
        "sim.sky.visibility_m" => Some(25_000.0),
        "beta_deg" => Some(3.0),
        _ => None,
    });
    overwrite(&mut bytes, 392, 0.5_f32.to_be_bytes());
    overwrite(&mut bytes, 396, 0.5_f32.to_be_bytes());
    assert_eq!(rudder_deg(&bytes), Some(-10.0));

    let mut with_constant_clock = bytes.clone();
    overwrite(&mut with_constant_clock, 356, 1_234_567_890_u32.to_be_bytes());
    assert_eq!(rudder_deg(&with_constant_clock), Some(10.0));

    let mut with_sideslip_for_a_ball = bytes;
    overwrite(&mut with_sideslip_for_a_ball, 116, 3_f32.to_be_bytes());
    assert_eq!(rudder_deg(&with_sideslip_for_a_ball), Some(10.0));
}

#[test]
fn air_data_is_the_senders_unless_it_leaves_the_airspeed_empty() {
    let mut bytes = packet_with(25, |_| None);
    assert_eq!(decode(&bytes).unwrap().air_data.calibrated_airspeed_mps, None);

    overwrite(&mut bytes, 48, 0.125_f32.to_be_bytes());
    overwrite(&mut bytes, 52, (-0.0625_f32).to_be_bytes());
    overwrite(&mut bytes, 68, 100_f32.to_be_bytes());
    let air_data = decode(&bytes).unwrap().air_data;
    let found = DVec3::new(
        air_data.calibrated_airspeed_mps.unwrap(),
        air_data.alpha_deg.unwrap(),
        air_data.beta_deg.unwrap(),
    );
    assert!(found.abs_diff_eq(DVec3::new(51.444, 7.162, -3.581), 1e-3), "{found}");
}

#[test]
fn engine_runs_while_any_of_the_senders_does() {
    let is_running = |bytes: &[u8]| decode(bytes).unwrap().state.engine_running;
    let mut bytes = packet_with(24, |_| None);
    assert_eq!(is_running(&bytes), None);
    overwrite(&mut bytes, 120, u32::MAX.to_be_bytes());
    assert_eq!(is_running(&bytes), Some(false));
    overwrite(&mut bytes, 128, 2_u32.to_be_bytes());
    assert_eq!(is_running(&bytes), Some(true));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(24), ..Default::default() })]

    #[test]
    fn whatever_is_accepted_is_finite(
        word_index in 1_usize..102,
        number in prop::sample::select(vec![f32::NAN, f32::INFINITY, f32::MAX, -1.0]),
    ) {
        let mut bytes = turning_packet(24);
        overwrite(&mut bytes, 4 * word_index, number.to_be_bytes());
        let text = format!("{:?}", decode(&bytes));
        prop_assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
    }
}
