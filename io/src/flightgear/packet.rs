//! FlightGear's native-fdm packet, versions 24 and 25: fixed offsets, all big-endian.

use glam::DVec3;
use ironbird_world::attitude::Euler;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::{SetAirData, SetState};
use ironbird_world::units::{METRES_PER_FOOT, MPS_PER_KNOT};

/// Longitude, latitude and altitude above sea level.
const PLACE: usize = 8;
const HEIGHT: usize = 32;
/// Roll, pitch and heading; then attack and sideslip.
const ANGLES: usize = 36;
const ATTACK: usize = 48;
const SIDESLIP: usize = 52;
/// Those of the Euler angles.
const RATES: usize = 56;
/// Calibrated airspeed, and climb.
const SPEEDS: usize = 68;
const VELOCITY_NED: usize = 76;
const VELOCITY_BODY: usize = 88;
/// The specific force at the pilot.
const FORCE: usize = 100;
const STALL: usize = 112;
const SLIP_BALL: usize = 116;
/// Their count, then each one's state.
const ENGINES: usize = 120;
const RPM: usize = 140;
/// From here on, version 25 has everything further back by what it says of tanks.
const WHEELS: usize = 304;
const GEAR: usize = 320;
/// Of each wheel, the nose wheel first.
const STEERING: usize = 332;
const TIME: usize = 356;
const VISIBILITY: usize = 364;
/// Elevator, its trim, flaps and ailerons left and right.
const SURFACES: usize = 368;
const RUDDER: usize = 392;
const NOSE_WHEEL: usize = 396;
const BYTES: usize = 408;
const TANK_BYTES: usize = 144;

const MAX_ENGINES: u32 = 4;
const RUNNING: u32 = 2;
const JSBSIM_TIME_S: u32 = 1_234_567_890;
const JSBSIM_VISIBILITY_M: f64 = 25_000.0;
/// A height at which the receiver works it out.
const UNKNOWN_HEIGHT_M: f64 = -9999.0;
/// Ironbird's engines have no speed, but FlightGear's propellers and sounds need one.
const RPM_RANGE: [f64; 2] = [700.0, 2500.0];

/// The deflections that the packet's ±1 stand for.
#[derive(Clone, Copy, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Travel {
    pub(super) aileron: f64,
    pub(super) elevator: f64,
    pub(super) rudder: f64,
    pub(super) flaps: f64,
}

impl Default for Travel {
    fn default() -> Self {
        Self { aileron: 20.0, elevator: 25.0, rudder: 25.0, flaps: 30.0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Codec {
    /// Of those sent; and of those taken, if the user has named one.
    pub(super) version: Option<u32>,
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
pub(super) enum Fault {
    #[error("it is native-fdm version {0}, and Ironbird knows 24 and 25")]
    Version(u32),
    #[error("it is native-fdm version {0}, and `version` asks for {1}")]
    Unwanted(u32, u32),
    #[error("it is version {0} with the bytes the wrong way round; native-fdm is big-endian")]
    Swapped(u32),
    #[error("it has {0} bytes, and version {1} has {2}")]
    Length(usize, u32, usize),
    #[error("a number in it is NaN, infinite or absurd")]
    Absurd,
}

impl Fault {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Length(..) => "wrong_length",
            Self::Absurd => "absurd",
            _ => "wrong_version",
        }
    }
}

/// Where version 24's offset is in `version`.
fn offset(version: u32, at: usize) -> usize {
    if version == 25 && at >= WHEELS { at + TANK_BYTES } else { at }
}

/// FlightGear's slip ball, from the specific force at the pilot. Despite its name in the packet it
/// is not an angle, and it is positive when the ball is to the left.
fn slip_ball(force_fps2: DVec3) -> f64 {
    10.0 * force_fps2.y / (-force_fps2.z).max(1.0)
}

/// A packet whose version and length have been checked.
#[derive(Clone, Copy)]
struct Fields<'a> {
    bytes: &'a [u8],
    version: u32,
}

impl Fields<'_> {
    fn word(self, at: usize) -> u32 {
        u32::from_be_bytes(self.bytes[offset(self.version, at)..].as_chunks().0[0])
    }

    fn float(self, at: usize) -> f64 {
        f32::from_bits(self.word(at)).into()
    }

    fn vector(self, at: usize) -> DVec3 {
        DVec3::from([at, at + 4, at + 8].map(|at| self.float(at)))
    }

    /// The packet does not name its sender, but stand-alone JSBSim leaves marks in it. Its clock is
    /// a constant, unless it is told to send simulation time. Its visibility is a constant, its
    /// nose wheel is a copy of the rudder, and its slip ball is the sideslip in degrees.
    fn is_from_jsbsim(self) -> bool {
        if self.word(TIME) == JSBSIM_TIME_S {
            return true;
        }
        let sideslip_deg = self.float(SIDESLIP).to_degrees();
        self.float(VISIBILITY) == JSBSIM_VISIBILITY_M
            && self.word(NOSE_WHEEL) == self.word(RUDDER)
            && (self.float(SLIP_BALL) - sideslip_deg).abs() <= 1e-5 * sideslip_deg.abs()
    }

    /// The rudder's share of its travel, positive to the left as Ironbird's is. FlightGear sends it
    /// positive to the right, and stand-alone JSBSim positive to the left.
    fn rudder_left(self) -> f64 {
        if self.is_from_jsbsim() { self.float(RUDDER) } else { -self.float(RUDDER) }
    }

    fn air_data(self, entity: EntityId) -> Result<SetAirData, Fault> {
        let airspeed_mps = self.float(SPEEDS) * MPS_PER_KNOT;
        let [alpha_deg, beta_deg] = [ATTACK, SIDESLIP].map(|at| self.float(at).to_degrees());
        if !(airspeed_mps.abs() < 2e4 && alpha_deg.abs() <= 360.0 && beta_deg.abs() <= 360.0) {
            return Err(Fault::Absurd);
        }
        // Many senders leave the airspeed empty. JSBSim never does.
        let is_given = airspeed_mps != 0.0 || self.is_from_jsbsim();
        Ok(SetAirData {
            entity,
            // Some models give a negative airspeed in a tailwind.
            calibrated_airspeed_mps: is_given.then_some(airspeed_mps.max(0.0)),
            alpha_deg: Some(alpha_deg),
            beta_deg: Some(beta_deg),
        })
    }

    /// Whether any engine runs, if the packet has engines.
    fn engine_running(self) -> Option<bool> {
        let count = self.word(ENGINES).min(MAX_ENGINES) as usize;
        let is_running = (1..=count).any(|engine| self.word(ENGINES + 4 * engine) == RUNNING);
        (count > 0).then_some(is_running)
    }
}

impl Codec {
    /// `value` gives the entity's properties, and those that start with `sim.`.
    pub(super) fn encode(
        &self,
        entity: &EntityState,
        value: impl Fn(&str) -> Option<f64>,
        unix_s: u32,
    ) -> Vec<u8> {
        let (version, (place, attitude)) = (self.version.unwrap_or(24), entity.pose());
        let mut bytes = vec![0; offset(version, BYTES)];
        let mut put = |at, field: Vec<u8>| {
            bytes[offset(version, at)..][..field.len()].copy_from_slice(&field)
        };
        let words = |all: &[u32]| all.iter().flat_map(|word| word.to_be_bytes()).collect();
        let floats =
            |all: &[f64]| all.iter().flat_map(|&number| (number as f32).to_be_bytes()).collect();
        let in_feet = |vector: DVec3| floats(&(vector / METRES_PER_FOOT).to_array());
        let number = |name: &str| value(name).unwrap_or(0.0);
        let share = |name, travel: f64| (number(name) / travel).clamp(-1.0, 1.0);

        let moving = f64::from(entity.flags & EntityState::HALTED == 0);
        let (velocity, body_from_ecef) =
            (DVec3::from(entity.velocity_ecef_mps) * moving, entity.attitude().inverse());
        let velocity_ned = place.ecef_from_ned().inverse() * velocity;
        let felt = DVec3::from(entity.acceleration_ecef_mps2) * moving
            + place.vertical().up_ecef * 9.806_65;
        let seat = |name, at_centre: f64| value(name).unwrap_or(at_centre);
        let at_centre = body_from_ecef * felt;
        let at_pilot = DVec3::new(
            seat("seat.specific_force_x_mps2", at_centre.x),
            seat("seat.specific_force_y_mps2", at_centre.y),
            seat("seat.specific_force_z_mps2", at_centre.z),
        );
        let airspeed = ["calibrated_airspeed_mps", "airspeed_mps"].into_iter().find_map(&value);
        put(0, words(&[version]));
        put(
            PLACE,
            [place.longitude_rad, place.latitude_rad, place.altitude_m - self.geoid_height_m]
                .map(f64::to_be_bytes)
                .concat(),
        );
        put(HEIGHT, floats(&[value("height_m").unwrap_or(UNKNOWN_HEIGHT_M)]));
        let [alpha, beta] = ["alpha_deg", "beta_deg"].map(|name| number(name).to_radians());
        put(
            ANGLES,
            floats(&[
                attitude.roll_rad,
                attitude.pitch_rad,
                attitude.heading_deg().to_radians(),
                alpha,
                beta,
            ]),
        );
        let body_rates_radps = DVec3::from(entity.body_rates_radps) * moving;
        put(RATES, floats(&attitude.rates(body_rates_radps).to_array()));
        put(
            SPEEDS,
            floats(&[airspeed.unwrap_or(0.0) / MPS_PER_KNOT, -velocity_ned.z / METRES_PER_FOOT]),
        );
        put(VELOCITY_NED, in_feet(velocity_ned));
        put(VELOCITY_BODY, in_feet(body_from_ecef * velocity));
        put(FORCE, in_feet(at_pilot));
        put(STALL, floats(&[number("stall_warning")]));
        put(SLIP_BALL, floats(&[slip_ball(at_pilot / METRES_PER_FOOT)]));
        if let Some(running) = value("engine.running") {
            put(ENGINES, words(&[1, RUNNING * running as u32]));
            let rpm = RPM_RANGE[0] + (RPM_RANGE[1] - RPM_RANGE[0]) * number("engine.throttle");
            put(RPM, floats(&[running * rpm]));
        }
        let weight = number("on_ground") as u32;
        put(WHEELS, words(&[3, weight, weight, weight]));
        put(GEAR, floats(&[value("gear.extension").unwrap_or(1.0); 3]));
        put(STEERING, floats(&[number("controls.yaw")]));
        put(TIME, words(&[unix_s]));
        put(VISIBILITY, floats(&[number("sim.sky.visibility_m")]));
        let Travel { aileron, elevator, rudder, flaps } = self.travel_deg;
        let (aileron, flaps) =
            (share("surfaces.aileron_deg", aileron), share("surfaces.flaps_deg", flaps));
        let (elevator, rudder) =
            (share("surfaces.elevator_deg", elevator), share("surfaces.rudder_deg", rudder));
        put(
            SURFACES,
            floats(&[elevator, -number("controls.pitch_trim"), flaps, flaps, -aileron, aileron]),
        );
        // FlightGear's is positive to the right.
        put(RUDDER, floats(&[-rudder]));
        put(NOSE_WHEEL, floats(&[number("controls.yaw")]));
        bytes
    }

    pub(super) fn decode(&self, bytes: &[u8], entity: EntityId) -> Result<Sample, Fault> {
        let version = bytes.first_chunk().copied().map(u32::from_be_bytes).ok_or(Fault::Length(
            bytes.len(),
            24,
            BYTES,
        ))?;
        match (version, self.version) {
            (24 | 25, Some(wanted)) if wanted != version => Err(Fault::Unwanted(version, wanted)),
            (24 | 25, _) if bytes.len() == offset(version, BYTES) => Ok(()),
            (24 | 25, _) => Err(Fault::Length(bytes.len(), version, offset(version, BYTES))),
            _ if version.swap_bytes() < 256 => Err(Fault::Swapped(version.swap_bytes())),
            _ => Err(Fault::Version(version)),
        }?;
        let fields = Fields { bytes, version };
        let [longitude, latitude, altitude] =
            [0, 1, 2].map(|index| f64::from_be_bytes(bytes[PLACE..].as_chunks().0[index]));
        let [roll, pitch, heading] = fields.vector(ANGLES).to_array();
        let attitude = Euler { yaw_rad: heading, pitch_rad: pitch, roll_rad: roll };
        let force = fields.vector(FORCE) * METRES_PER_FOOT;
        let velocity = fields.vector(VELOCITY_NED) * METRES_PER_FOOT;
        let rates = attitude.body_rates(fields.vector(RATES));
        let surface = |index: usize| fields.float(SURFACES + 4 * index);
        let rudder = fields.rudder_left();
        let wheels = fields.word(WHEELS).min(3) as usize;
        let gear = fields.float(GEAR);
        let others =
            [longitude, roll, pitch, heading, rudder, gear].into_iter().chain((0..6).map(surface));
        let is_sound = latitude.abs() <= std::f64::consts::FRAC_PI_2
            && (-11_000.0..9e7).contains(&altitude)
            && velocity.length() < 2e4
            && force.length() < 9e4
            && rates.length() < 900.0
            && others.map(f64::abs).sum::<f64>() < 1e6;
        is_sound.then_some(()).ok_or(Fault::Absurd)?;
        let state = SetState {
            entity,
            latitude_deg: latitude.to_degrees(),
            longitude_deg: longitude.to_degrees(),
            altitude_m: altitude + self.geoid_height_m,
            heading_deg: heading.to_degrees(),
            pitch_deg: pitch.to_degrees(),
            roll_deg: roll.to_degrees(),
            velocity_ned_mps: Some(velocity),
            acceleration_ned_mps2: None,
            // Many senders leave it empty, and are not falling.
            specific_force_mps2: Some(force).filter(|force| *force != DVec3::ZERO),
            body_rates_dps: Some(rates.map(f64::to_degrees)),
            time_s: None,
            sequence: None,
            placement: None,
            on_ground: Some((1..=wheels).any(|wheel| fields.word(WHEELS + 4 * wheel) != 0)),
            crashed: None,
            engine_running: fields.engine_running(),
            aileron_deg: Some(-surface(4) * self.travel_deg.aileron),
            elevator_deg: Some(surface(0) * self.travel_deg.elevator),
            rudder_deg: Some(rudder * self.travel_deg.rudder),
            flaps_deg: Some(surface(2) * self.travel_deg.flaps),
            gear_extension: (wheels > 0).then(|| gear.clamp(0.0, 1.0)),
            lost: None,
        };
        Ok(Sample { state, air_data: fields.air_data(entity)? })
    }
}

#[cfg(test)]
mod tests {
    use glam::DQuat;
    use proptest::prelude::*;

    use super::*;

    const ANY: Codec = Codec {
        version: None,
        geoid_height_m: 48.0,
        travel_deg: Travel { aileron: 20.0, elevator: 20.0, rudder: 20.0, flaps: 20.0 },
    };

    fn packet(version: u32) -> Vec<u8> {
        let entity = EntityState {
            position_ecef_m: [4e6, 1e6, -4.9e6],
            ecef_from_body: DQuat::from_rotation_y(0.4).into(),
            body_rates_radps: [0.1, 0.2, -0.3],
            ..EntityState::default()
        };
        Codec { version: Some(version), ..ANY }.encode(
            &entity,
            |name| (name == "surfaces.aileron_deg").then_some(5.0),
            0,
        )
    }

    #[test]
    fn both_versions_come_back_and_a_wrong_one_is_named() {
        let decode = |bytes: &[u8]| ANY.decode(bytes, EntityId(1));
        for (version, length) in [(24, 408), (25, 552)] {
            let state = decode(&packet(version)).unwrap().state;
            assert!(
                state
                    .body_rates_dps
                    .unwrap()
                    .map(f64::to_radians)
                    .distance([0.1, 0.2, -0.3].into())
                    < 1e-6
            );
            assert_eq!((state.aileron_deg, packet(version).len()), (Some(5.0), length));
            assert_eq!(decode(&packet(version)[..400]), Err(Fault::Length(400, version, length)));
        }
        assert_eq!(decode(&packet(23)), Err(Fault::Version(23)));
        assert_eq!(decode(&packet(24 << 24)), Err(Fault::Swapped(24)));
        assert_eq!(
            Codec { version: Some(24), ..ANY }.decode(&packet(25), EntityId(1)),
            Err(Fault::Unwanted(25, 24))
        );
    }

    /// The packet of an entity that has only these properties.
    fn packet_with(version: u32, properties: &[(&str, f64)]) -> Vec<u8> {
        let entity = EntityState {
            position_ecef_m: [4e6, 1e6, -4.9e6],
            ecef_from_body: DQuat::IDENTITY.into(),
            ..EntityState::default()
        };
        let value = |name: &str| properties.iter().find(|own| own.0 == name).map(|own| own.1);
        Codec { version: Some(version), ..ANY }.encode(&entity, value, 1_800_000_000)
    }

    fn float_at(bytes: &[u8], at: usize) -> f32 {
        f32::from_be_bytes(bytes[at..at + 4].try_into().unwrap())
    }

    fn overwrite(bytes: &mut [u8], at: usize, field: [u8; 4]) {
        bytes[at..at + 4].copy_from_slice(&field);
    }

    #[test]
    fn right_pedal_is_sent_as_positive_rudder_and_steering() {
        let right_pedal = [("controls.yaw", 0.75), ("surfaces.rudder_deg", -10.0)];
        for (version, shift) in [(24, 0), (25, 144)] {
            let bytes = packet_with(version, &right_pedal);
            assert_eq!(float_at(&bytes, 392 + shift), 0.5);
            assert_eq!(float_at(&bytes, 396 + shift), 0.75);
            assert_eq!(float_at(&bytes, 332 + shift), 0.75);
            assert_eq!(ANY.decode(&bytes, EntityId(1)).unwrap().state.rudder_deg, Some(-10.0));
        }
    }

    #[test]
    fn slip_ball_is_flightgears_own_function_of_the_force_at_the_pilot() {
        // Below 1 ft/s² of weight, as in inverted flight, FlightGear divides by 1.
        for (right_fps2, down_fps2, ball) in
            [(4.0, -32.0, 1.25), (-4.0, -64.0, -0.625), (2.0, 32.0, 20.0)]
        {
            let seat = [
                ("seat.specific_force_y_mps2", right_fps2 * METRES_PER_FOOT),
                ("seat.specific_force_z_mps2", down_fps2 * METRES_PER_FOOT),
            ];
            let bytes = packet_with(24, &seat);
            assert_eq!(f64::from(float_at(&bytes, 104)), right_fps2);
            assert_eq!(f64::from(float_at(&bytes, 108)), down_fps2);
            assert_eq!(float_at(&bytes, 116), ball);
        }
    }

    #[test]
    fn rudder_is_taken_with_the_sign_of_its_sender() {
        let rudder_deg = |bytes: &[u8]| ANY.decode(bytes, EntityId(1)).unwrap().state.rudder_deg;
        // FlightGear may have JSBSim's visibility, and a nose wheel that follows the rudder.
        let mut bytes = packet_with(24, &[("sim.sky.visibility_m", 25_000.0), ("beta_deg", 3.0)]);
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
        let air_data = |bytes: &[u8]| ANY.decode(bytes, EntityId(1)).unwrap().air_data;
        let mut bytes = packet_with(25, &[]);
        assert_eq!(air_data(&bytes).calibrated_airspeed_mps, None);
        overwrite(&mut bytes, 48, 0.125_f32.to_be_bytes());
        overwrite(&mut bytes, 52, (-0.0625_f32).to_be_bytes());
        overwrite(&mut bytes, 68, 100_f32.to_be_bytes());
        let SetAirData { calibrated_airspeed_mps, alpha_deg, beta_deg, .. } = air_data(&bytes);
        let found = DVec3::from([calibrated_airspeed_mps, alpha_deg, beta_deg].map(Option::unwrap));
        assert!(found.abs_diff_eq(DVec3::new(51.444, 7.162, -3.581), 1e-3), "{found}");
    }

    #[test]
    fn engine_runs_while_any_of_the_senders_does() {
        let running = |bytes: &[u8]| ANY.decode(bytes, EntityId(1)).unwrap().state.engine_running;
        let mut bytes = packet_with(24, &[]);
        assert_eq!(running(&bytes), None);
        overwrite(&mut bytes, 120, u32::MAX.to_be_bytes());
        assert_eq!(running(&bytes), Some(false));
        overwrite(&mut bytes, 128, 2_u32.to_be_bytes());
        assert_eq!(running(&bytes), Some(true));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(24), ..ProptestConfig::default() })]

        #[test]
        fn whatever_is_taken_is_finite(at in 1_usize..102, word in prop::sample::select(vec![f32::NAN, f32::INFINITY, f32::MAX, -1.0])) {
            let mut bytes = packet(24);
            bytes[4 * at..][..4].copy_from_slice(&word.to_be_bytes());
            let text = format!("{:?}", ANY.decode(&bytes, EntityId(1)));
            prop_assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
        }
    }
}
