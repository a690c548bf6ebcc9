//! Tests of a swarm in flight, and of its vector code against its scalar code.

use glam::{DVec3, Quat, Vec3};
use ironbird_world::config::parse_text;
use ironbird_world::entity::EntityKind;
use ironbird_world::message::Lights;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::swarm::Drone;
use ironbird_world::wgs84::Geodetic;

use super::*;
use crate::formation::{
    Agility, Aim, LocalFrame, Palette, Pattern, Patterns, Transition, assign_many,
};
use crate::{VehicleType, Weather};

const SPACING_M: f32 = 3.0;

/// Quadcopters that go from a grid to a sphere, 60 m up.
struct Flight {
    swarm: Swarm,
    transition: Transition,
    weather: Weather,
    step: u64,
    records: Vec<Drone>,
}

/// What came of some steps of a flight.
#[derive(Debug, Default)]
struct Outcome {
    max_error_m: f64,
    /// The swarm after the last of the steps.
    summary: SwarmSummary,
}

/// All that must be the same at every width.
#[derive(PartialEq)]
struct Bits {
    hashes: [u64; 2],
    max_error_m: f64,
    state: Vec<u8>,
    records: Vec<Drone>,
}

fn quadcopter(battery_wh: f64) -> Airframe {
    let mut keys: toml::Table =
        include_str!("../../../../configs/types/quadcopter.toml").parse().unwrap();
    keys.retain(|key, _| !["components", "property", "damage"].contains(&key));
    keys["resource"]["battery"]["capacity"] = battery_wh.into();
    let vehicle_type = VehicleType::new(keys, &[], |_| unreachable!()).unwrap();
    let envelope = FlightEnvelope { speed_mps: 12.0, climb_mps: 4.0, tilt_deg: 35.0 };
    Airframe::new(&vehicle_type, envelope).unwrap()
}

fn slots_m(pattern_name: &str, count: usize) -> Vec<Vec3> {
    let patterns = Patterns::new(count, false, &Default::default()).unwrap();
    let pattern: Pattern = patterns.find(pattern_name, SPACING_M.into()).unwrap();
    let mut slots_m = vec![Vec3::ZERO; count];
    patterns.lay_out(pattern, &mut slots_m);
    slots_m
}

/// The unit vector along which a drone's rotors push.
fn thrust_direction(drone: &Drone) -> Vec3 {
    Quat::from_array(drone.ned_from_body) * Vec3::NEG_Z
}

impl Flight {
    fn new(count: usize, wind_keys: &str, battery_wh: f64) -> Self {
        let from_m = slots_m("grid", count);
        let mut to_m = slots_m("sphere", count);
        assign_many(&from_m, &mut to_m, SPACING_M);
        let agility = Agility::of(EntityKind::Multirotor);
        let mut flight = Self {
            swarm: Swarm::new(quadcopter(battery_wh), count),
            transition: Transition::plan(&from_m, &to_m, None, &agility).unwrap(),
            weather: Weather::new(&parse_text(wind_keys).unwrap()).unwrap(),
            step: 0,
            records: vec![Drone::default(); count],
        };
        flight.swarm.set_slots(&from_m, &to_m);
        flight.swarm.start(&flight.inputs());
        flight
    }

    fn inputs(&self) -> StepInputs<'static> {
        let frame = LocalFrame::at(Geodetic::from_degrees(47.0, 11.0, 0.0).to_ecef());
        let centre = Geodetic::from_degrees(47.0, 11.0, 60.0);
        let anchor = Kinematics {
            position_ecef_m: centre.to_ecef(),
            ecef_from_body: centre.ecef_from_ned(),
            ..Default::default()
        };
        let time_s = self.step as f64 * STEP_S;
        StepInputs {
            time_s,
            air: self.swarm.airframe().sample_air(&self.weather, 0.0, 80.0, self.step),
            heading_rad: 0.5,
            formation: FormationInputs {
                slot_transform: self.transition.slot_transform(time_s, &anchor, &frame),
                fraction: self.transition.fraction(time_s),
                palette: Palette::new(Lights::Rainbow, DVec3::ONE, 10.0, time_s),
                leader: Aim::default(),
                steerings: &[],
            },
        }
    }

    fn fly(&mut self, steps: u64) -> Outcome {
        let mut outcome = Outcome::default();
        for _ in 0..steps {
            let result = self.swarm.step(&self.inputs(), Some(&mut self.records));
            self.step += 1;
            outcome.max_error_m = outcome.max_error_m.max(result.tracking.max_error_m);
            outcome.summary = result.summary;
        }
        outcome
    }
}

/// Flies in turbulence until the batteries are empty and all the drones have crashed.
fn bits_at_width(width_bits: u16) -> Bits {
    let mut flight = Flight::new(77, "speed_mps = 9\nturbulence_mps = 1.5", 0.3);
    flight.swarm.width = VectorWidth::up_to(width_bits);
    assert_eq!(flight.swarm.width.bits(), width_bits, "this processor lacks that width");
    let flying = flight.fly(400).summary;
    let Outcome { max_error_m, summary: fallen } = flight.fly(900);
    assert_eq!(flying.crashed, 0);
    assert_eq!(fallen.crashed, 77);
    assert_eq!(fallen.battery, 0.0);
    assert_ne!(flying.hash, fallen.hash);
    Bits {
        hashes: [flying.hash, fallen.hash],
        max_error_m,
        state: flight.swarm.state_bytes_mut().to_vec(),
        records: flight.records,
    }
}

#[test]
fn narrowest_vectors_give_the_same_bits_as_scalar_code() {
    assert!(bits_at_width(128) == bits_at_width(0));
}

#[test]
#[ignore = "needs AVX2"]
fn vectors_give_the_same_bits_as_scalar_code_with_avx2() {
    assert!(bits_at_width(256) == bits_at_width(0));
}

#[test]
#[ignore = "needs AVX-512"]
fn vectors_give_the_same_bits_as_scalar_code_with_avx512() {
    assert!(bits_at_width(512) == bits_at_width(0));
}

#[test]
fn drone_leans_into_the_wind_by_its_drag_and_draws_what_momentum_theory_says() {
    let mut flight = Flight::new(40, "speed_mps = 10\nfrom_deg = 270", 75.0);
    let outcome = flight.fly(6000);
    assert!(outcome.max_error_m < 0.3 && outcome.summary.ever_saturated == 0, "{outcome:?}");

    let drone = &flight.records[7];
    let thrust = thrust_direction(drone);
    let density_kgpm3 = 1.2203;
    let weight_n = 1.5 * 9.806_65;
    let drag_n = 0.5 * density_kgpm3 * 100.0 * 0.04;
    assert!((thrust.y / thrust.z - drag_n / weight_n).abs() < 1e-3, "{thrust}");
    assert!(thrust.x.abs() < 1e-3, "{thrust}");

    let thrust_share = libm::hypotf(drag_n, weight_n) / (36.0 * density_kgpm3 / 1.225);
    let discharge = (6.0 + 694.0 * thrust_share * thrust_share.sqrt()) / 60.0 / 75.0;
    assert!((1.0 - drone.battery - discharge).abs() < 0.01 * discharge, "{drone:?}");
}

#[test]
fn gale_beyond_the_tilt_limit_carries_a_drone_off_and_is_counted() {
    let mut flight = Flight::new(5, "speed_mps = 25\nfrom_deg = 0", 75.0);
    let outcome = flight.fly(2000);
    let tilt_deg = libm::acosf(-thrust_direction(&flight.records[0]).z).to_degrees();
    assert!(outcome.max_error_m > 50.0);
    assert_eq!(outcome.summary.ever_saturated, 5);
    assert!((tilt_deg - 35.0).abs() < 0.1);
}
