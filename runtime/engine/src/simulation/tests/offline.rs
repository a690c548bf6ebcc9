//! Stepping a simulation with no bus.

use std::sync::atomic::AtomicBool;

use ironbird_bus::{Backend, BusName};

use super::harness::*;
use crate::engine::{Engine, Pacing};
use crate::offline::OfflineEngine;

/// A trainer in turbulence, a swarm, and an event. At 1 kHz the swarm's result comes every tenth frame.
fn simulation_with_a_swarm() -> Simulation {
    let registry = Registry::default();
    let scenario = Scenario {
        rate_hz: 1000,
        wind: "speed_mps = 4\nturbulence_mps = 1",
        entities: &["trim = true"],
        ..Scenario::EMPTY
    };
    let mut simulation = scenario.build(&registry).unwrap();
    simulation
        .add_swarm("cloud", &parse_text("count = 12\nspeed_mps = 2").unwrap(), &registry)
        .unwrap();
    simulation
        .add_event(
            "lesson",
            &parse_text("at_s = 0.02\nset.ownship.controls.roll = 0.3").unwrap(),
            &[],
        )
        .unwrap();
    simulation
}

fn step(engine: &mut OfflineEngine, frames: usize) -> u64 {
    for _ in 0..frames {
        engine.step();
    }
    engine.digest().hash
}

fn read(engine: &OfflineEngine, path: &str) -> f64 {
    engine.directory().find(path).unwrap().read(engine.entities(), engine.values()).unwrap()
}

#[test]
fn offline_frames_have_the_bits_of_a_paced_run() {
    let bus: BusName = format!("test-offline-{}", std::process::id()).parse().unwrap();
    let simulation = simulation_with_a_swarm();
    let (backend, _housekeeper) =
        Backend::create(&bus, simulation.plan(&builtin_types(), &Default::default(), false))
            .unwrap();
    let mut live = Engine::new(backend, simulation, &Default::default());
    live.begin();

    let mut offline = OfflineEngine::start(simulation_with_a_swarm());
    assert_eq!(offline.digest().hash, live.state_hash());
    live.run(Pacing::RealTime { spin_us: Some(20) }, 55, &AtomicBool::new(false));
    assert_eq!(step(&mut offline, 55), live.state_hash());
}

#[test]
fn message_has_its_outcome_at_once_and_a_reset_takes_its_effect_back() {
    let mut engine = OfflineEngine::start(simulation_with_a_swarm());

    let client = ClientId::first_in_slot(0);
    let set_flaps = |value| {
        encoded(&SetProperty { entity: OWNSHIP, property: Text::clipped("controls.flaps"), value })
    };
    assert_eq!(engine.apply(client, &set_flaps(2.0)), Outcome::OutOfRange);
    assert_eq!(engine.apply(client, &set_flaps(0.5)), Outcome::Applied);
    engine.refresh();
    assert_eq!(read(&engine, "ownship.controls.flaps"), 0.5);
    assert_eq!(read(&engine, "sim.frame"), 0.0);

    let reset = SetProperty { entity: EntityId::SIM, property: Text::clipped("reset"), value: 1.0 };
    assert_eq!(engine.apply(client, &encoded(&reset)), Outcome::Applied);
    engine.refresh();
    assert_eq!(read(&engine, "ownship.controls.flaps"), 0.0);
}

#[test]
fn snapshot_has_the_drones_and_is_taken_only_when_it_would_be_whole() {
    let mut engine = OfflineEngine::start(simulation_with_a_swarm());
    assert!(engine.snapshot().is_some());
    step(&mut engine, 35);
    assert!(engine.snapshot().is_none());
    step(&mut engine, 5);
    let snapshot = engine.snapshot().unwrap();

    let mut twin = OfflineEngine::new(simulation_with_a_swarm());
    assert_eq!(twin.resume(&snapshot), Ok(engine.digest()));
    assert_eq!(step(&mut twin, 50), step(&mut engine, 50));

    engine.restore(&snapshot).unwrap();
    assert_eq!(engine.simulation().time_s(), 0.04);
    assert_eq!(read(&engine, "sim.frame"), 90.0);
}

#[test]
fn rerun_from_a_keyframe_trims_in_the_wind_that_the_frozen_run_still_had() {
    let client = ClientId::first_in_slot(0);
    let set = |name, value| {
        encoded(&SetProperty { entity: EntityId::SIM, property: Text::clipped(name), value })
    };
    let trainer = || {
        let scenario = Scenario { entities: &["trim = true"], ..Scenario::EMPTY };
        scenario.build(&Registry::default()).unwrap()
    };
    let mut live = OfflineEngine::start(trainer());
    live.apply(client, &set("frozen", 1.0));
    live.apply(client, &set("wind.speed_mps", 15.0));
    live.step();
    let mut rerun = OfflineEngine::new(trainer());
    assert_eq!(rerun.resume(&live.snapshot().unwrap()).unwrap(), live.digest());

    let fields = serde_json::json!({ "entity": 1, "altitude_m": 2000, "airspeed_mps": 50 });
    let reposition = encode_json(SetLocation::NAME, fields.as_object().unwrap()).unwrap();
    assert_eq!(live.apply(client, &reposition), Outcome::Applied);
    assert_eq!(rerun.apply(client, &reposition), Outcome::Applied);
    assert_eq!(rerun.step(), live.step());
}
