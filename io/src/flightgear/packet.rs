//! FlightGear's native-fdm packet, versions 24 and 25: fixed offsets, all big-endian.

use glam::DVec3;
use ironbird_world::attitude::Euler;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::SetState;
use ironbird_world::units::{METRES_PER_FOOT, MPS_PER_KNOT};

/// Longitude, latitude and altitude above sea level.
const PLACE: usize = 8;
const HEIGHT: usize = 32;
/// Roll, pitch and heading; then attack and sideslip.
const ANGLES: usize = 36;
/// Those of the Euler angles.
const RATES: usize = 56;
/// Calibrated airspeed, and climb.
const SPEEDS: usize = 68;
const VELOCITY_NED: usize = 76;
const VELOCITY_BODY: usize = 88;
const FORCE: usize = 100;
const STALL: usize = 112;
/// Their count, then each one's state.
const ENGINES: usize = 120;
const RPM: usize = 140;
/// From here on, version 25 has everything further back by what it says of tanks.
const WHEELS: usize = 304;
const GEAR: usize = 320;
const TIME: usize = 356;
const VISIBILITY: usize = 364;
/// Elevator, its trim, flaps and ailerons left and right, rudder, nose wheel.
const SURFACES: usize = 368;
const BYTES: usize = 408;
const TANK_BYTES: usize = 144;

const RUNNING: u32 = 2;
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

/// Roll, pitch and heading rates. Straight up they have no bound, and are cut off.
fn euler_rates(attitude: Euler, [p, q, r]: [f64; 3]) -> [f64; 3] {
    let ((sin, cos), pitch) = (attitude.roll_rad.sin_cos(), attitude.pitch_rad);
    let heading = (q * sin + r * cos) / pitch.cos().max(1e-3);
    [p + heading * pitch.sin(), q * cos - r * sin, heading]
}

fn body_rates([roll, pitch, _]: [f64; 3], [rolling, pitching, turning]: [f64; 3]) -> DVec3 {
    let ((sin, cos), level) = (roll.sin_cos(), turning * pitch.cos());
    DVec3::new(
        rolling - turning * pitch.sin(),
        pitching * cos + level * sin,
        level * cos - pitching * sin,
    )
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
        put(
            RATES,
            floats(&euler_rates(attitude, entity.body_rates_radps.map(|rate| rate * moving))),
        );
        put(
            SPEEDS,
            floats(&[airspeed.unwrap_or(0.0) / MPS_PER_KNOT, -velocity_ned.z / METRES_PER_FOOT]),
        );
        put(VELOCITY_NED, in_feet(velocity_ned));
        put(VELOCITY_BODY, in_feet(body_from_ecef * velocity));
        put(FORCE, in_feet(body_from_ecef * felt));
        put(STALL, floats(&[number("stall_warning")]));
        if let Some(running) = value("engine.running") {
            put(ENGINES, words(&[1, RUNNING * running as u32]));
            let rpm = RPM_RANGE[0] + (RPM_RANGE[1] - RPM_RANGE[0]) * number("engine.throttle");
            put(RPM, floats(&[running * rpm]));
        }
        let weight = number("on_ground") as u32;
        put(WHEELS, words(&[3, weight, weight, weight]));
        put(GEAR, floats(&[value("gear.extension").unwrap_or(1.0); 3]));
        put(TIME, words(&[unix_s]));
        put(VISIBILITY, floats(&[number("sim.sky.visibility_m")]));
        let Travel { aileron, elevator, rudder, flaps } = self.travel_deg;
        let (aileron, flaps) =
            (share("surfaces.aileron_deg", aileron), share("surfaces.flaps_deg", flaps));
        let (elevator, rudder) =
            (share("surfaces.elevator_deg", elevator), share("surfaces.rudder_deg", rudder));
        put(
            SURFACES,
            floats(&[
                elevator,
                -number("controls.pitch_trim"),
                flaps,
                flaps,
                -aileron,
                aileron,
                rudder,
                number("controls.yaw"),
            ]),
        );
        bytes
    }

    pub(super) fn decode(&self, bytes: &[u8], entity: EntityId) -> Result<SetState, Fault> {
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
        let word = |at| u32::from_be_bytes(bytes[offset(version, at)..].as_chunks().0[0]);
        let float = |at| f64::from(f32::from_bits(word(at)));
        let three = |at: usize| [at, at + 4, at + 8].map(float);
        let [longitude, latitude, altitude] =
            [0, 1, 2].map(|index| f64::from_be_bytes(bytes[PLACE..].as_chunks().0[index]));
        let ([roll, pitch, heading], force) =
            (three(ANGLES), DVec3::from(three(FORCE)) * METRES_PER_FOOT);
        let (velocity, rates) = (
            DVec3::from(three(VELOCITY_NED)) * METRES_PER_FOOT,
            body_rates(three(ANGLES), three(RATES)),
        );
        let (surface, wheels) =
            (|index: usize| float(SURFACES + 4 * index), word(WHEELS).min(3) as usize);
        let others =
            [longitude, roll, pitch, heading, float(GEAR)].into_iter().chain((0..7).map(surface));
        let is_sound = latitude.abs() <= std::f64::consts::FRAC_PI_2
            && (-11_000.0..9e7).contains(&altitude)
            && velocity.length() < 2e4
            && force.length() < 9e4
            && rates.length() < 900.0
            && others.map(f64::abs).sum::<f64>() < 1e6;
        is_sound.then_some(()).ok_or(Fault::Absurd)?;
        Ok(SetState {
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
            on_ground: Some((1..=wheels).any(|wheel| word(WHEELS + 4 * wheel) != 0)),
            crashed: None,
            engine_running: (word(ENGINES) > 0).then(|| word(ENGINES + 4) == RUNNING),
            aileron_deg: Some(-surface(4) * self.travel_deg.aileron),
            elevator_deg: Some(surface(0) * self.travel_deg.elevator),
            rudder_deg: Some(surface(6) * self.travel_deg.rudder),
            flaps_deg: Some(surface(2) * self.travel_deg.flaps),
            gear_extension: (wheels > 0).then(|| float(GEAR).clamp(0.0, 1.0)),
            lost: None,
        })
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
            let state = decode(&packet(version)).unwrap();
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
