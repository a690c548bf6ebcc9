//! Stands in for a large DIS exercise on loopback.
//!
//! Entity State PDUs are written and read here by their offsets, so that the benchmarks do not rely
//! on the codec that they measure.

use std::net::{SocketAddr, UdpSocket};

use anyhow::Result;
use glam::{DQuat, DVec3, EulerRot};
use ironbird_bus::{monotonic_ns, sleep_until};

pub(crate) const ENTITY_COUNT: u64 = 10_000;
/// [`send_traffic`] sends for this long.
pub(crate) const TRAFFIC_DURATION_MS: u64 = 10_000;

const GRID_SIDE: u64 = 100;
const GRID_SPACING_M: f64 = 200.0;
const TURN_RADIUS_M: f64 = 500.0;
const SPEED_MPS: f64 = 50.0;
const TURN_RATE_RADPS: f64 = 0.1;
const CENTRIPETAL_MPS2: f64 = 5.0;
const HOUR_NS: u64 = 3_600_000_000_000;

// These are the size of an Entity State PDU, and the offsets of its fields.
const PDU_BYTES: usize = 144;
const TIMESTAMP_AT: usize = 4;
const LENGTH_AT: usize = 8;
const SITE_AT: usize = 12;
const APPLICATION_AT: usize = 14;
const ENTITY_AT: usize = 16;
const FORCE_AT: usize = 18;
const TYPE_AT: usize = 20;
const VELOCITY_AT: usize = 36;
const LOCATION_AT: usize = 48;
const ORIENTATION_AT: usize = 72;
const APPEARANCE_AT: usize = 84;
const ALGORITHM_AT: usize = 88;
const ACCELERATION_AT: usize = 104;
const ANGULAR_VELOCITY_AT: usize = 116;
const MARKING_AT: usize = 128;

/// These say version 7, exercise 1, an Entity State PDU, and the family of entity information.
const HEADER_START: [u8; 4] = [7, 1, 1, 1];
const SITE: u16 = 5;
const FIRST_APPLICATION: u16 = 6;
const ENTITIES_PER_APPLICATION: u64 = 50_000;
const DEACTIVATED: u32 = 1 << 23;
const OPPOSING_FORCE: u8 = 2;
/// These say a platform, in the air, of country 225, and a fighter.
const FIGHTER_TYPE: [u8; 5] = [1, 2, 0, 225, 1];
/// Dead-reckoning algorithm 4 has a steady acceleration in world axes, and steady body rates.
const ALGORITHM_RVW: u8 = 4;
/// The first byte says that the marking is ASCII.
const MARKING: &[u8] = b"\x01BANDIT";

/// Opens a UDP socket on a free port of the loopback interface.
pub(crate) fn bind_loopback() -> Result<UdpSocket> {
    Ok(UdpSocket::bind("127.0.0.1:0")?)
}

/// Returns a loopback address that nothing listens on just now, for a backend to listen on.
pub(crate) fn free_udp_address() -> Result<SocketAddr> {
    Ok(bind_loopback()?.local_addr()?)
}

/// The aircraft of an exercise, which circle on a grid 20 km wide.
#[derive(Clone, Copy)]
pub(crate) struct Exercise {
    pub(crate) entity_count: u64,
    pub(crate) pdus_per_ms: u64,
    /// One PDU in so many says that its entity has left. That entity comes again with its next.
    pub(crate) pdus_per_departure: Option<u64>,
}

/// Sends `pdus_per_ms` PDUs each millisecond of [`ENTITY_COUNT`] aircraft, none of which leaves.
pub(crate) fn send_traffic(to: SocketAddr, centre_ecef_m: DVec3, pdus_per_ms: u64) -> Result<f64> {
    let exercise = Exercise { entity_count: ENTITY_COUNT, pdus_per_ms, pdus_per_departure: None };
    send_exercise(to, centre_ecef_m, exercise)
}

/// Sends the PDUs of an exercise around `centre_ecef_m`, or as many of them as it can. Returns how many
/// it sent.
pub(crate) fn send_exercise(
    to: SocketAddr,
    centre_ecef_m: DVec3,
    exercise: Exercise,
) -> Result<f64> {
    let Exercise { entity_count, pdus_per_ms, pdus_per_departure } = exercise;
    let socket = bind_loopback()?;
    let began_ns = monotonic_ns();
    socket.connect(to)?;
    let mut sent_count = 0;
    loop {
        let elapsed_ms = (monotonic_ns() - began_ns) / 1_000_000;
        if elapsed_ms >= TRAFFIC_DURATION_MS {
            return Ok(sent_count as f64);
        }
        // After a stall the sender catches up at twice the rate, and not all at once.
        let due_count = ((elapsed_ms + 1) * pdus_per_ms).min(sent_count + 2 * pdus_per_ms);
        let time_s = elapsed_ms as f64 / 1000.0;
        for number in sent_count..due_count {
            let mut pdu = circling_aircraft_pdu(number % entity_count, centre_ecef_m, time_s);
            if number >= entity_count
                && pdus_per_departure.is_some_and(|count| number.is_multiple_of(count))
            {
                pdu[APPEARANCE_AT..][..4].copy_from_slice(&DEACTIVATED.to_be_bytes());
            }
            socket.send(&pdu)?;
        }
        sent_count = due_count;
        sleep_until(began_ns + (elapsed_ms + 1) * 1_000_000);
    }
}

/// Returns a relative timestamp: the time past the hour in 31 bits, and then a zero bit.
fn timestamp(time_ns: u64) -> u32 {
    let past_hour = (u128::from(time_ns % HOUR_NS) << 31) / u128::from(HOUR_NS);
    (past_hour as u32) << 1
}

fn circling_aircraft_pdu(entity: u64, centre_ecef_m: DVec3, time_s: f64) -> [u8; PDU_BYTES] {
    let (grid_x, grid_y) = centre_ecef_m.normalize().any_orthonormal_pair();
    let half_side = (GRID_SIDE / 2) as f64;
    let column = (entity % GRID_SIDE) as f64 - half_side;
    let row = (entity / GRID_SIDE % GRID_SIDE) as f64 - half_side;
    let turn_centre_m = centre_ecef_m + (grid_x * column + grid_y * row) * GRID_SPACING_M;
    let (sin, cos) = (time_s * TURN_RATE_RADPS + entity as f64).sin_cos();
    let outward = grid_x * cos + grid_y * sin;
    let forward = grid_y * cos - grid_x * sin;
    let position_m = turn_centre_m + outward * TURN_RADIUS_M;

    let mut pdu = [0; PDU_BYTES];
    let mut put = |offset: usize, bytes: &[u8]| pdu[offset..][..bytes.len()].copy_from_slice(bytes);
    put(0, &HEADER_START);
    put(TIMESTAMP_AT, &timestamp(monotonic_ns()).to_be_bytes());
    put(LENGTH_AT, &(PDU_BYTES as u16).to_be_bytes());
    put(SITE_AT, &SITE.to_be_bytes());
    put(
        APPLICATION_AT,
        &(FIRST_APPLICATION + (entity / ENTITIES_PER_APPLICATION) as u16).to_be_bytes(),
    );
    put(ENTITY_AT, &((entity % ENTITIES_PER_APPLICATION) as u16 + 1).to_be_bytes());
    put(FORCE_AT, &[OPPOSING_FORCE]);
    put(TYPE_AT, &FIGHTER_TYPE);
    put(VELOCITY_AT, f32_bytes(forward * SPEED_MPS).as_flattened());
    put(LOCATION_AT, position_m.to_array().map(f64::to_be_bytes).as_flattened());
    put(ORIENTATION_AT, f32_bytes(DVec3::new(sin, 0.3, cos)).as_flattened());
    put(ALGORITHM_AT, &[ALGORITHM_RVW]);
    put(ACCELERATION_AT, f32_bytes(outward * -CENTRIPETAL_MPS2).as_flattened());
    put(ANGULAR_VELOCITY_AT, f32_bytes(DVec3::Z * TURN_RATE_RADPS).as_flattened());
    put(MARKING_AT, MARKING);
    pdu
}

fn f32_bytes(vector: DVec3) -> [[u8; 4]; 3] {
    vector.as_vec3().to_array().map(f32::to_be_bytes)
}

/// The motion that an Entity State PDU reports, as a receiver reads it.
pub(crate) struct ReportedMotion {
    timestamp: u32,
    position_ecef_m: DVec3,
    velocity_ecef_mps: DVec3,
    ecef_from_body: DQuat,
    pub(crate) acceleration_ecef_mps2: DVec3,
    pub(crate) body_rates_radps: DVec3,
}

/// A position and an attitude.
pub(crate) struct Pose {
    pub(crate) position_ecef_m: DVec3,
    pub(crate) ecef_from_body: DQuat,
}

impl ReportedMotion {
    /// Reads a PDU, which must have at least the bytes of an Entity State PDU.
    pub(crate) fn read(pdu: &[u8]) -> Self {
        let f32_vector_at = |offset: usize| {
            let (numbers, _) = pdu[offset..].as_chunks();
            DVec3::from_array(std::array::from_fn(|axis| f32::from_be_bytes(numbers[axis]).into()))
        };
        let (location, _) = pdu[LOCATION_AT..].as_chunks();
        let (timestamp, _) = pdu[TIMESTAMP_AT..].as_chunks();
        let [psi_rad, theta_rad, phi_rad] = f32_vector_at(ORIENTATION_AT).to_array();
        Self {
            timestamp: u32::from_be_bytes(timestamp[0]),
            position_ecef_m: DVec3::from_array(std::array::from_fn(|axis| {
                f64::from_be_bytes(location[axis])
            })),
            velocity_ecef_mps: f32_vector_at(VELOCITY_AT),
            ecef_from_body: DQuat::from_euler(EulerRot::ZYX, psi_rad, theta_rad, phi_rad),
            acceleration_ecef_mps2: f32_vector_at(ACCELERATION_AT),
            body_rates_radps: f32_vector_at(ANGULAR_VELOCITY_AT),
        }
    }

    /// Extrapolates to a time on the monotonic clock, by dead-reckoning algorithm 4.
    pub(crate) fn pose_at(&self, time_ns: u64) -> Pose {
        // Timestamps wrap each hour, so the difference is taken as signed.
        let elapsed_units = timestamp(time_ns).wrapping_sub(self.timestamp) as i32;
        let elapsed_s = f64::from(elapsed_units) * 3600.0 / 2_f64.powi(32);
        let mean_velocity_mps =
            self.velocity_ecef_mps + self.acceleration_ecef_mps2 * elapsed_s / 2.0;
        let rotation = DQuat::from_scaled_axis(self.body_rates_radps * elapsed_s);
        Pose {
            position_ecef_m: self.position_ecef_m + mean_velocity_mps * elapsed_s,
            ecef_from_body: self.ecef_from_body * rotation,
        }
    }
}
