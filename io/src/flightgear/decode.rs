//! Decodes a native-fdm packet into the messages that move an entity.

use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

use glam::DVec3;
use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{SetAirData, SetState};
use ironbird_world::units::{METRES_PER_FOOT, MPS_PER_KNOT};

use super::config::Travel;
use super::layout::{self, DEFAULT_VERSION, ENGINE_RUNNING, MAX_ENGINES, MAX_WHEELS, WORD_BYTES};

/// Stand-alone JSBSim sends these constants as its time and its visibility.
const JSBSIM_TIME_S: u32 = 1_234_567_890;
const JSBSIM_VISIBILITY_M: f64 = 25_000.0;

// A packet with a number beyond these limits is absurd.
const ALTITUDE_RANGE_M: Range<f64> = -11_000.0..9e7;
const MAX_SPEED_MPS: f64 = 2e4;
const MAX_SPECIFIC_FORCE_MPS2: f64 = 9e4;
const MAX_BODY_RATE_RADPS: f64 = 900.0;
const MAX_SUM_OF_OTHER_NUMBERS: f64 = 1e6;

#[derive(Clone, Copy, Debug)]
pub(super) struct Decoder {
    /// The only version that is accepted, if the user has named one.
    pub(super) required_version: Option<u32>,
    pub(super) geoid_height_m: f64,
    pub(super) travel_deg: Travel,
}

/// What one packet says.
#[derive(Debug, PartialEq)]
pub(super) struct Sample {
    pub(super) state: SetState,
    pub(super) air_data: SetAirData,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum DecodeError {
    #[error("it is native-fdm version {0}, and Ironbird knows 24 and 25")]
    UnknownVersion(u32),
    #[error("it is native-fdm version {found}, and `version` asks for {required}")]
    OtherVersion { found: u32, required: u32 },
    #[error("it is version {0} with the bytes the wrong way round; native-fdm is big-endian")]
    LittleEndian(u32),
    #[error("it has {found} bytes, and version {version} has {}", layout::packet_bytes(*.version))]
    WrongLength { found: usize, version: u32 },
    #[error("a number in it is NaN, infinite or absurd")]
    Absurd,
}

impl DecodeError {
    /// The name under which such packets are counted in the run's report.
    pub(super) fn count_name(&self) -> &'static str {
        match self {
            Self::WrongLength { .. } => "wrong_length",
            Self::Absurd => "absurd",
            _ => "wrong_version",
        }
    }
}

/// A packet whose version and length have been checked.
#[derive(Clone, Copy)]
struct PacketReader<'a> {
    bytes: &'a [u8],
    version: u32,
}

impl PacketReader<'_> {
    fn array<const N: usize>(self, field: usize) -> [u8; N] {
        let from_field = &self.bytes[layout::offset_in(self.version, field)..];
        *from_field.first_chunk().expect("the packet's length has been checked")
    }

    fn word(self, field: usize) -> u32 {
        u32::from_be_bytes(self.array(field))
    }

    fn float(self, field: usize) -> f64 {
        f32::from_be_bytes(self.array(field)).into()
    }

    fn vector(self, field: usize) -> DVec3 {
        DVec3::from_array(std::array::from_fn(|index| self.float(field + WORD_BYTES * index)))
    }

    /// Reads a count of at most `max_count`, and gives that many of the words that follow it.
    fn counted_words(self, field: usize, max_count: u32) -> impl ExactSizeIterator<Item = u32> {
        let count = self.word(field).min(max_count) as usize;
        (0..count).map(move |index| self.word(field + WORD_BYTES * (1 + index)))
    }

    /// The packet does not name its sender, but stand-alone JSBSim leaves marks in it. Its clock is
    /// a constant, unless it is told to send simulation time. Its visibility is a constant, its
    /// nose wheel is a copy of the rudder, and its slip ball is the sideslip in degrees.
    fn is_from_jsbsim(self) -> bool {
        if self.word(layout::TIME) == JSBSIM_TIME_S {
            return true;
        }
        let sideslip_deg = self.float(layout::SIDESLIP).to_degrees();
        self.float(layout::VISIBILITY) == JSBSIM_VISIBILITY_M
            && self.word(layout::NOSE_WHEEL) == self.word(layout::RUDDER)
            && (self.float(layout::SLIP_BALL) - sideslip_deg).abs() <= 1e-5 * sideslip_deg.abs()
    }

    /// The rudder's fraction of its travel, positive to the left as Ironbird's is. FlightGear sends
    /// it positive to the right, and stand-alone JSBSim positive to the left.
    fn rudder_left(self) -> f64 {
        let rudder = self.float(layout::RUDDER);
        if self.is_from_jsbsim() { rudder } else { -rudder }
    }

    /// Whether any engine runs, or `None` if the packet has no engines.
    fn is_engine_running(self) -> Option<bool> {
        let mut states = self.counted_words(layout::ENGINES, MAX_ENGINES);
        if states.len() == 0 {
            return None;
        }
        Some(states.any(|state| state == ENGINE_RUNNING))
    }

    /// Whether the fields that have no limit of their own are finite and not huge.
    fn other_numbers_are_plausible(self, longitude_rad: f64) -> bool {
        let fields = [
            layout::ATTITUDE,
            layout::ATTITUDE + WORD_BYTES,
            layout::ATTITUDE + 2 * WORD_BYTES,
            layout::RUDDER,
            layout::GEAR_EXTENSION,
            layout::ELEVATOR,
            layout::ELEVATOR_TRIM,
            layout::LEFT_FLAP,
            layout::RIGHT_FLAP,
            layout::LEFT_AILERON,
            layout::RIGHT_AILERON,
        ];
        let sum = fields
            .into_iter()
            .fold(longitude_rad.abs(), |sum, field| sum + self.float(field).abs());
        sum < MAX_SUM_OF_OTHER_NUMBERS
    }

    fn air_data(self, entity: EntityId) -> Result<SetAirData, DecodeError> {
        let airspeed_mps = self.float(layout::CALIBRATED_AIRSPEED) * MPS_PER_KNOT;
        let alpha_deg = self.float(layout::ANGLE_OF_ATTACK).to_degrees();
        let beta_deg = self.float(layout::SIDESLIP).to_degrees();
        let is_plausible = airspeed_mps.abs() < MAX_SPEED_MPS
            && alpha_deg.abs() <= 360.0
            && beta_deg.abs() <= 360.0;
        if !is_plausible {
            return Err(DecodeError::Absurd);
        }
        // Many senders leave the airspeed empty. JSBSim never does.
        let has_airspeed = airspeed_mps != 0.0 || self.is_from_jsbsim();
        Ok(SetAirData {
            entity,
            // Some models give a negative airspeed in a tailwind.
            calibrated_airspeed_mps: has_airspeed.then_some(airspeed_mps.max(0.0)),
            alpha_deg: Some(alpha_deg),
            beta_deg: Some(beta_deg),
        })
    }
}

impl Decoder {
    /// Decodes a packet into messages for `entity`.
    pub(super) fn decode(&self, bytes: &[u8], entity: EntityId) -> Result<Sample, DecodeError> {
        let packet = self.check_version_and_length(bytes)?;
        Ok(Sample { state: self.state(packet, entity)?, air_data: packet.air_data(entity)? })
    }

    fn check_version_and_length<'a>(
        &self,
        bytes: &'a [u8],
    ) -> Result<PacketReader<'a>, DecodeError> {
        let Some(&version_bytes) = bytes.first_chunk() else {
            return Err(DecodeError::WrongLength { found: bytes.len(), version: DEFAULT_VERSION });
        };
        let version = u32::from_be_bytes(version_bytes);
        if !matches!(version, 24 | 25) {
            let swapped = version.swap_bytes();
            return Err(if swapped < 256 {
                DecodeError::LittleEndian(swapped)
            } else {
                DecodeError::UnknownVersion(version)
            });
        }
        if let Some(required) = self.required_version
            && required != version
        {
            return Err(DecodeError::OtherVersion { found: version, required });
        }
        if bytes.len() != layout::packet_bytes(version) {
            return Err(DecodeError::WrongLength { found: bytes.len(), version });
        }
        Ok(PacketReader { bytes, version })
    }

    fn state(&self, packet: PacketReader<'_>, entity: EntityId) -> Result<SetState, DecodeError> {
        let coordinate = |index: usize| {
            f64::from_be_bytes(packet.array(layout::POSITION + size_of::<f64>() * index))
        };
        let longitude_rad = coordinate(0);
        let latitude_rad = coordinate(1);
        let altitude_msl_m = coordinate(2);
        let angles_rad = packet.vector(layout::ATTITUDE);
        let attitude =
            Euler { roll_rad: angles_rad.x, pitch_rad: angles_rad.y, yaw_rad: angles_rad.z };
        let force_mps2 = packet.vector(layout::SPECIFIC_FORCE) * METRES_PER_FOOT;
        let velocity_ned_mps = packet.vector(layout::VELOCITY_NED) * METRES_PER_FOOT;
        let body_rates_radps = attitude.body_rates(packet.vector(layout::EULER_RATES));

        let is_plausible = latitude_rad.abs() <= FRAC_PI_2
            && ALTITUDE_RANGE_M.contains(&altitude_msl_m)
            && velocity_ned_mps.length() < MAX_SPEED_MPS
            && force_mps2.length() < MAX_SPECIFIC_FORCE_MPS2
            && body_rates_radps.length() < MAX_BODY_RATE_RADPS
            && packet.other_numbers_are_plausible(longitude_rad);
        if !is_plausible {
            return Err(DecodeError::Absurd);
        }

        let mut weight_on_wheels = packet.counted_words(layout::WHEELS, MAX_WHEELS);
        let has_wheels = weight_on_wheels.len() > 0;
        let gear_extension = packet.float(layout::GEAR_EXTENSION).clamp(0.0, 1.0);
        Ok(SetState {
            entity,
            latitude_deg: latitude_rad.to_degrees(),
            longitude_deg: longitude_rad.to_degrees(),
            altitude_m: altitude_msl_m + self.geoid_height_m,
            heading_deg: attitude.yaw_rad.to_degrees(),
            pitch_deg: attitude.pitch_rad.to_degrees(),
            roll_deg: attitude.roll_rad.to_degrees(),
            velocity_ned_mps: Some(velocity_ned_mps),
            acceleration_ned_mps2: None,
            // Many senders leave the force empty, though they are not in free fall.
            specific_force_mps2: (force_mps2 != DVec3::ZERO).then_some(force_mps2),
            body_rates_dps: Some(body_rates_radps.map(f64::to_degrees)),
            time_s: None,
            sequence: None,
            placement: None,
            on_ground: Some(weight_on_wheels.any(|weight| weight != 0)),
            crashed: None,
            engine_running: packet.is_engine_running(),
            aileron_deg: Some(-packet.float(layout::LEFT_AILERON) * self.travel_deg.aileron),
            elevator_deg: Some(packet.float(layout::ELEVATOR) * self.travel_deg.elevator),
            rudder_deg: Some(packet.rudder_left() * self.travel_deg.rudder),
            flaps_deg: Some(packet.float(layout::LEFT_FLAP) * self.travel_deg.flaps),
            gear_extension: has_wheels.then_some(gear_extension),
            lost: None,
        })
    }
}
