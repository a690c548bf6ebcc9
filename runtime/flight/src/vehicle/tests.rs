//! Tests of vehicles whose types list their load models, built-in or from outside.

use std::sync::Arc;

use glam::DVec3;
use ironbird_world::config::KeyError;
use ironbird_world::property::{Kind, PropertyInfo};
use ironbird_world::settings::Site;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Geodetic;
use toml::Table;

use super::*;
use crate::daveml::Model;
use crate::swarm::{Airframe, FlightEnvelope};
use crate::values::{Layout, Memory, Output, Reading};
use crate::{
    Earth, FlightEnvironment, LoadContext, LoadModel, LoadModelRegistry, LoadSetup, Loads, Signals,
    VehicleType, Weather, implausible_value,
};

const TRAINER: &str = include_str!("../../../../configs/types/trainer.toml");
const QUADCOPTER: &str = include_str!("../../../../configs/types/quadcopter.toml");
const STEP_S: f64 = 0.01;

const TWO_ENGINES: &str = "
    [[loads]]
    type = 'engine'
    name = 'left'
    position_m = [0.5, -1.8, 0.0]
    static_thrust_n = 1000.0

    [[loads]]
    type = 'engine'
    name = 'right'
    position_m = [0.5, 1.8, 0.0]
    static_thrust_n = 1000.0";

const LIFT_ROTOR: &str = "loads = [{ type = 'lift_rotor', thrust_n = 30.0 }]";

/// A load model such as a plug-in would write. It uses only what the crate exports.
struct LiftRotor {
    thrust_n: f64,
    collective: Reading,
    running: Reading,
    /// A property that is declared after the model, as a component's output would be.
    boost: Reading,
    speed: Output,
    turns: Memory<1>,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct LiftRotorKeys {
    thrust_n: f64,
}

impl LiftRotorKeys {
    fn build(self, setup: &mut LoadSetup<'_>) -> Result<LiftRotor, KeyError> {
        let speed = PropertyInfo::new("rotor.speed", Kind::Float, "", "From 0 to 1");
        Ok(LiftRotor {
            thrust_n: self.thrust_n,
            collective: setup.reading("engine.throttle")?,
            running: setup.reading("engine.running")?,
            boost: setup.reading("boost")?,
            speed: setup.declare(speed, 0.0)?,
            turns: setup.memory("rotor.turns")?,
        })
    }
}

impl LoadModel for LiftRotor {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        assert!(context.get(self.boost) >= 0.0, "the test asked for a panic");
        let share =
            context.get(self.collective) * context.get(self.speed) + context.get(self.boost);
        Loads::at(DVec3::NEG_Z * 0.1, DVec3::NEG_Z * self.thrust_n * share)
    }

    fn advance(&mut self, context: &mut LoadContext<'_>) {
        let speed = context.get(self.speed);
        let step_s = context.step_s;
        context.set(self.speed, speed + (context.get(self.running) - speed) * step_s);
        context.memory(self.turns)[0] += speed * step_s;
    }

    fn settle(&mut self, context: &mut LoadContext<'_>) {
        context.set(self.speed, context.get(self.running));
    }

    fn stop(&mut self, context: &mut LoadContext<'_>) {
        context.set(self.speed, f64::NAN);
    }
}

/// A DAVE-ML file that gives a steady 100 N of thrust.
fn read_booster(_path: &str) -> Result<Model, String> {
    let text = "<DAVEfunc><variableDef varID='thrustBodyForce_X' units='N' initialValue='100'/></DAVEfunc>";
    Model::compile(text).map_err(|error| error.to_string())
}

/// A built-in type without its components and its `removed` sections, and with the `added` keys.
fn vehicle_type(built_in: &str, removed: &[&str], added: &str) -> Result<VehicleType, KeyError> {
    let mut table: Table = built_in.parse().unwrap();
    table.retain(|key, _| {
        !["components", "property", "damage"].contains(&key) && !removed.contains(&key)
    });
    table.extend(added.parse::<Table>().unwrap());
    VehicleType::new(table, &[], read_booster)
}

fn builder(vehicle_type: VehicleType) -> Result<VehicleBuilder, KeyError> {
    let mut registry = LoadModelRegistry::default();
    registry.add("lift_rotor", LiftRotorKeys::build);
    VehicleBuilder::new(&Arc::new(vehicle_type), &registry)
}

/// One vehicle, with the property `boost`, in still air.
struct Flight {
    vehicle: Vehicle,
    layout: Layout,
    values: Vec<f64>,
    environment: FlightEnvironment,
}

impl Flight {
    fn new(built_in: &str, removed: &[&str], added: &str) -> Self {
        let mut builder = builder(vehicle_type(built_in, removed, added).unwrap()).unwrap();
        builder.values.declare(PropertyInfo::new("boost", Kind::Float, "", ""), 0.0).unwrap();
        let BuiltVehicle { vehicle, layout, initial_values } = builder.finish().unwrap();
        let environment = FlightEnvironment {
            earth: Earth::Wgs84,
            terrain: Terrain::new(&Site { terrain: Site::GENERATED, ..Site::default() }),
            geoid_height_m: 0.0,
            weather: Weather::default(),
        };
        Self { vehicle, layout, values: initial_values, environment }
    }

    /// The conditions for a trimmed start 1,000 m over the airfield.
    fn in_the_air(&self, airspeed_mps: f64) -> InitialConditions {
        let site = self.environment.terrain.site();
        let altitude_m = site.elevation_m + 1000.0;
        InitialConditions {
            position: Geodetic::from_degrees(site.latitude_deg, site.longitude_deg, altitude_m),
            on_ground: false,
            heading_rad: Some(90_f64.to_radians()),
            pitch_rad: None,
            roll_rad: None,
            speed: InitialSpeed::Air(airspeed_mps),
            rates_radps: None,
            trim: true,
        }
    }

    /// Starts the vehicle, with actuators that move the elevator and every named engine's throttle.
    fn start(&mut self, conditions: &InitialConditions) -> Result<(), StartError> {
        let throttles: Vec<_> = ["engine.left.throttle", "engine.right.throttle"]
            .into_iter()
            .filter_map(|name| Some(self.layout.handles[self.layout.find(name).ok()?]))
            .collect();
        let mut actuate = |values: &mut [f64]| {
            let signals = Signals::of_mut(values);
            signals.elevator_deg = -12.0 * signals.pitch_trim;
            let lever = signals.throttle;
            for &throttle in &throttles {
                values[throttle] = lever;
            }
        };
        self.vehicle.start(
            &mut self.values,
            &self.environment,
            conditions,
            FlightPath::Level,
            &mut actuate,
        )
    }

    fn fly(&mut self, duration_s: f64) -> Option<Halt> {
        let steps = (duration_s / STEP_S).round() as u32;
        (0..steps).find_map(|_| self.vehicle.step(&mut self.values, &self.environment, STEP_S))
    }

    fn property(&mut self, name: &str) -> &mut f64 {
        &mut self.values[self.layout.handles[self.layout.find(name).unwrap()].index()]
    }

    fn signals(&self) -> &Signals {
        Signals::of(&self.values)
    }

    /// The fuel that the next second of flight takes.
    fn fuel_for_a_second_kg(&mut self) -> f64 {
        let before_kg = *self.property("resources.fuel_kg");
        assert_eq!(self.fly(1.0), None);
        before_kg - *self.property("resources.fuel_kg")
    }
}

fn twin_in_cruise() -> Flight {
    let mut flight = Flight::new(TRAINER, &["engine"], TWO_ENGINES);
    flight.start(&flight.in_the_air(55.0)).unwrap();
    flight
}

fn helicopter_in_hover() -> Flight {
    let mut flight = Flight::new(QUADCOPTER, &["rotors"], LIFT_ROTOR);
    flight.start(&flight.in_the_air(0.0)).unwrap();
    flight
}

#[test]
fn twin_flies_straight_and_then_yaws_towards_the_engine_that_fails() {
    for (failed, working, direction) in [("left", "right", -1.0), ("right", "left", 1.0)] {
        let mut flight = twin_in_cruise();
        let on_both_kg = flight.fuel_for_a_second_kg();
        assert!((flight.signals().heading_deg - 90.0).abs() < 0.05);

        *flight.property(&format!("failures.{failed}_engine")) = 1.0;
        let on_one_kg = flight.fuel_for_a_second_kg();
        assert!((flight.signals().heading_deg - 90.0) * direction > 1.0);
        assert_eq!(*flight.property(&format!("engine.{failed}.running")), 0.0);
        assert_eq!(*flight.property(&format!("engine.{working}.running")), 1.0);
        assert!(on_one_kg < 0.7 * on_both_kg);
    }
}

#[test]
fn failure_of_the_whole_vehicles_engine_stops_both_of_a_twin() {
    let mut flight = twin_in_cruise();
    *flight.property("failures.engine") = 1.0;
    assert_eq!(flight.fuel_for_a_second_kg(), 0.0);
    assert_eq!(*flight.property("engine.left.running"), 0.0);
    assert_eq!(*flight.property("engine.right.running"), 0.0);
}

#[test]
fn listed_rotors_give_the_same_bits_as_the_section() {
    let listed = "loads = [{ type = 'rotors', count = 4, arm_m = 0.225, thrust_n = 9.0, \
        lag_s = 0.025, torque_per_thrust_m = 0.016 }]";
    let body_after_a_roll = |mut flight: Flight| {
        flight.start(&flight.in_the_air(5.0)).unwrap();
        *flight.property("rotors.roll") = 0.001;
        assert_eq!(flight.fly(1.0), None);
        flight.signals().body
    };
    assert_eq!(
        body_after_a_roll(Flight::new(QUADCOPTER, &["rotors"], listed)),
        body_after_a_roll(Flight::new(QUADCOPTER, &[], ""))
    );
}

#[test]
fn listed_daveml_file_adds_its_thrust() {
    let added = "daveml.booster.file = 'booster.dml'
        loads = [{ type = 'daveml', propulsion = 'booster' }]";
    let mut flight = Flight::new(QUADCOPTER, &[], added);
    flight.start(&InitialConditions { trim: false, ..flight.in_the_air(0.0) }).unwrap();
    assert!((flight.signals().specific_force_mps2.x - 100.0 / 1.5).abs() < 1e-9);
    assert!(flight.vehicle.vehicle_type().daveml.warnings(|_| false).is_empty());
}

#[test]
fn outside_model_is_trimmed_to_a_hover_and_integrates_its_own_state() {
    let mut flight = helicopter_in_hover();
    assert_eq!(flight.fly(2.0), None);
    assert!((flight.signals().height_m - 1000.0).abs() < 0.01);
    assert_eq!(*flight.property("rotor.speed"), 1.0);

    *flight.property("failures.engine") = 1.0;
    assert_eq!(flight.fly(1.0), None);
    assert!((*flight.property("rotor.speed") - (-1.0_f64).exp()).abs() < 0.01);
    assert!(flight.signals().vertical_speed_mps < -2.0);
}

#[test]
fn outside_model_stands_on_the_built_in_gear_and_reads_a_property_that_is_declared_later() {
    let mut flight = Flight::new(QUADCOPTER, &["rotors"], LIFT_ROTOR);
    flight.start(&InitialConditions { on_ground: true, ..flight.in_the_air(0.0) }).unwrap();
    assert_eq!(flight.fly(1.0), None);
    assert_eq!(flight.signals().on_ground, 1.0);

    *flight.property("boost") = 0.7;
    assert_eq!(flight.fly(1.0), None);
    assert!(flight.signals().on_ground == 0.0 && flight.signals().height_m > 1.0);
}

#[test]
fn copy_of_the_values_is_the_whole_state_of_an_outside_model() {
    let mut flight = helicopter_in_hover();
    *flight.property("failures.engine") = 1.0;
    flight.fly(0.5);
    let mut restored = Flight::new(QUADCOPTER, &["rotors"], LIFT_ROTOR);
    restored.values.clone_from(&flight.values);
    assert_eq!(implausible_value(&restored.layout, &restored.values, &restored.environment), None);
    flight.fly(1.0);
    restored.fly(1.0);
    assert_eq!(restored.values, flight.values);
}

#[test]
fn model_that_panics_halts_its_vehicle_and_one_that_writes_nan_is_refused() {
    let mut flight = helicopter_in_hover();
    *flight.property("boost") = -1.0;
    assert_eq!(flight.fly(1.0), Some(Halt::ModelPanicked));
    assert_eq!(*flight.property("rotor.speed"), 1.0);
    assert_eq!(flight.vehicle.take_refused_writes(), 1);
    assert_eq!(flight.start(&flight.in_the_air(0.0)), Err(StartError::NoBalance));
}

#[test]
fn rotor_thrust_beyond_its_range_is_implausible() {
    let mut flight = Flight::new(QUADCOPTER, &[], "");
    flight.start(&flight.in_the_air(0.0)).unwrap();
    let thrusts =
        flight.layout.inner.iter().find(|inner| inner.name == "state.rotor_thrusts").unwrap();
    flight.values[thrusts.indices.start] = 1.5;
    let name = implausible_value(&flight.layout, &flight.values, &flight.environment);
    assert_eq!(name, Some("state.rotor_thrusts"));
}

#[test]
fn mistake_in_a_listed_model_names_its_key_and_its_cause() {
    let engine = "{ type = 'engine', name = 'left', static_thrust_n = 1 }";
    let mistakes = [
        (
            "{ type = 'engin' }",
            "loads.[0].type",
            "unknown load model `engin`; did you mean `engine`?",
        ),
        ("{ type = 'drag', area_m2 = -1 }", "loads.[0].area_m2", "must be from 0"),
        ("{ type = 'lift_rotor', thrust = 1 }", "loads.[0].thrust", "did you mean `thrust_n`?"),
        ("{ type = 'lift_rotor', thrust_n = 1 }", "loads.[0]", "unknown property `boost`"),
        ("{ type = 'engine', name = 'a.b', static_thrust_n = 1 }", "loads.[0].name", "without `.`"),
        (&format!("{engine}, {engine}"), "loads.[1].name", "already a property"),
        (
            "{ type = 'daveml', propulsion = 'x' }",
            "loads.[0].propulsion",
            "unknown [daveml.NAME] `x`",
        ),
        ("{ type = 'gear', drive = { power_w = 1, force_n = 1 } }", "loads.[0].drive", "`driven`"),
    ];
    for (entries, key, cause) in mistakes {
        let vehicle_type = vehicle_type(TRAINER, &[], &format!("loads = [{entries}]")).unwrap();
        let Err(error) = builder(vehicle_type).and_then(VehicleBuilder::finish) else {
            panic!("{entries} was taken");
        };
        assert_eq!(error.key.join("."), key, "{error}");
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn kind_still_needs_its_section_when_no_loads_are_listed() {
    let error = vehicle_type(QUADCOPTER, &["rotors"], "loads = []").unwrap_err();
    assert_eq!(error.message, "a type of the kind multirotor needs [rotors]");
}

#[test]
fn swarm_refuses_a_type_whose_listed_loads_it_would_ignore() {
    let envelope = FlightEnvelope { speed_mps: 12.0, climb_mps: 4.0, tilt_deg: 35.0 };
    let error =
        Airframe::new(&vehicle_type(QUADCOPTER, &[], LIFT_ROTOR).unwrap(), envelope).unwrap_err();
    assert!(error.message.contains("[[loads]]"), "{error}");
}
