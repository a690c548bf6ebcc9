//! A counting allocator watches the thread that runs the real loop, in its frames and between them.

#![allow(unsafe_code, reason = "a global allocator")]

mod hostile_clients;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ironbird_bus::{Backend, BusName, Client};
use ironbird_engine::{
    Component, Context, Engine, EntityType, NodeRole, Pacing, RealtimeConfig, Registry, Simulation,
    WorldConfig,
};
use ironbird_flight::daveml::Model;
use ironbird_flight::{Earth, Weather};
use ironbird_world::config::parse_text;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Outcome, RemoteReports, builtin_types};
use ironbird_world::remote::{Address, Report, Reports};
use ironbird_world::settings::Camera;
use serde_json::json;

struct Counting;

thread_local!(static CALLS: Cell<u64> = const { Cell::new(0) });

// SAFETY: every call goes on to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        CALLS.set(CALLS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const REMOTE_ENTITIES: u32 = 2500;

const MODELLED: &str =
    "kind = 'ballistic'\nmass_kg = 9\ninertia_kgm2 = [1, 1, 1]\ndaveml.aerodynamics.file = ''";

/// This model has a spline, a plain table and an ungridded one.
const MODEL: &str = r#"<DAVEfunc>
  <variableDef varID="mach" units="nd"/>
  <variableDef varID="angleOfAttack" units="deg"/>
  <variableDef varID="referenceWingArea" units="m2" initialValue="0.1"/>
  <variableDef varID="totalCoefficientOfDrag" units="nd"/>
  <variableDef varID="totalCoefficientOfLift" units="nd"/>
  <variableDef varID="aeroBodyForceCoefficient_Y" units="nd"/>
  <function>
    <independentVarPts varID="mach" interpolate="cubicSpline">0 1 2</independentVarPts>
    <dependentVarPts varID="totalCoefficientOfDrag">0.4 0.9 0.7</dependentVarPts>
  </function>
  <function>
    <independentVarPts varID="angleOfAttack">-90 90</independentVarPts>
    <dependentVarPts varID="totalCoefficientOfLift">-1 1</dependentVarPts>
  </function>
  <function>
    <independentVarRef varID="mach"/><independentVarRef varID="angleOfAttack"/>
    <dependentVarRef varID="aeroBodyForceCoefficient_Y"/>
    <functionDefn><ungriddedTableDef>
      <dataPoint>0 0 0</dataPoint><dataPoint>1 0 1</dataPoint><dataPoint>0 90 1</dataPoint>
    </ungriddedTableDef></functionDefn>
  </function>
</DAVEfunc>"#;

/// Asks for the terrain and the weather at its entity in every frame.
struct EnvironmentProbe;

impl Component for EnvironmentProbe {
    fn step(&mut self, context: &mut Context<'_>) {
        let (position, _) = context.entity.pose();
        std::hint::black_box(context.ground_height_m(position));
        std::hint::black_box(context.wind_ned_mps(position));
        std::hint::black_box(context.air(position));
    }
}

/// Sends every message that the loop acts on, good and bad, with settings, arrivals and departures,
/// until the diver has crashed.
fn send_every_message(bus: &BusName) {
    let timeout = Duration::from_secs(30);
    let messages = [
        (
            "system.input.joystick",
            json!({ "entity": 1, "group": "controls", "function": "roll", "value": 0.5, "motion": "glide" }),
        ),
        ("property.set", json!({ "entity": 1, "property": "nothing", "value": 0 })),
        ("property.set", json!({ "entity": 1, "property": "x".repeat(99), "value": 0 })),
        ("attribute.set", json!({ "key": "page", "value": "map" })),
        (
            "entity.create",
            json!({ "name": "buoy", "latitude_deg": 0, "longitude_deg": 0, "altitude_m": 0 }),
        ),
        ("entity.set.data", json!({ "entity": "buoy", "key": "stores", "value": { "flares": 3 } })),
        (
            "entity.set.details",
            json!({ "entity": "ownship", "parent": "buoy", "damage": "slight" }),
        ),
        ("entity.set.location", json!({ "entity": "ownship", "altitude_m": 2000 })),
        ("entity.state.request", json!({ "entity": "ownship", "rate_hz": 1000 })),
        ("display.node.switch", json!({ "entity": "buoy", "on": false })),
        ("display.load", json!({ "file": "hangar.glb", "entity": "buoy" })),
        ("display.sequence", json!({ "entity": "buoy", "nodes": ["a", "b"], "step_s": 0.1 })),
        (
            "simulation.detonation",
            json!({ "entity": "sim", "target": "truck", "munition": "shell", "position_ecef_m": [6.4e6, 0, 0], "result": 1 }),
        ),
        ("entity.set.details", json!({ "entity": "truck", "damage": "none" })),
        ("display.camera", json!({ "view": "orbit" })),
        ("display.users", json!({ "list": [[1], [2]] })),
        ("display.reset", json!({ "to": "left" })),
        ("entity.remove", json!({ "entity": "buoy" })),
        (
            "entity.create",
            json!({ "name": "new", "type": "diver", "latitude_deg": 0, "longitude_deg": 0, "altitude_m": 2000 }),
        ),
        ("route.add", json!({ "entity": "new", "latitude_deg": 1, "longitude_deg": 1 })),
        ("property.set", json!({ "entity": "new", "property": "autopilot.route", "value": 1 })),
        ("route.clear", json!({ "entity": "new" })),
        ("entity.remove", json!({ "entity": "new" })),
        (
            "entity.create",
            json!({ "name": "new", "type": "truck", "latitude_deg": 47.26, "longitude_deg": 11.34 }),
        ),
        ("entity.remove", json!({ "entity": "new" })),
        (
            "entity.set.state",
            json!({ "entity": "modelled", "latitude_deg": 1, "longitude_deg": 2, "altitude_m": 900, "heading_deg": 0, "pitch_deg": 0, "roll_deg": 0 }),
        ),
        ("entity.set.location", json!({ "entity": "twin", "altitude_m": 2000, "trim": true })),
        ("property.set", json!({ "entity": "twin", "property": "controls.mixture", "value": 0.8 })),
        (
            "property.set",
            json!({ "entity": "sim", "property": "atmosphere.pressure_pa", "value": 1e5 }),
        ),
        ("entity.set.engine", json!({ "entity": "trainer", "rpm": 2000 })),
        ("entity.set.external", json!({ "entity": "trainer", "external": false })),
        ("formation.set", json!({ "formation": "pair", "pattern": "circle", "lights": "wave" })),
        ("formation.set", json!({ "formation": "cloud", "pattern": "sphere" })),
        ("formation.steer", json!({ "formation": "cloud", "member": 3, "offset_m": [1, 2, 3] })),
        ("users.own", json!({ "list": [1, 2, 3] })),
    ];
    for round in 0.. {
        let client = Client::attach(bus).unwrap();
        client
            .write_setting(&Camera { entity: EntityId(1), view: round % 2, ..Camera::default() })
            .unwrap();
        let mut snapshots = Vec::new();
        for (name, fields) in &messages {
            let address = Address::new(1, round as u16, snapshots.len() as u16);
            let report = Report {
                address,
                position_ecef_m: [6.4e6; 3],
                lifetime_s: 0.01,
                ..Report::default()
            };
            client
                .send(&RemoteReports { protocol: None, reports: [report; 2].into_iter().collect() })
                .unwrap();
            snapshots.push(client.snapshot(timeout).unwrap());
            let result = client.request_json(name, fields.as_object().unwrap().clone(), timeout);
            let is_bad = *name == "property.set" && fields["entity"] == 1;
            assert_eq!(result.is_err(), is_bad, "{name}: {result:?}");
        }
        if client.number("diver.crashed").unwrap() == 1.0 {
            client
                .request_json(
                    "entity.remove",
                    json!({ "entity": "drone" }).as_object().unwrap().clone(),
                    timeout,
                )
                .unwrap();
            for snapshot in &snapshots {
                client.restore(snapshot, timeout).unwrap();
            }
            return client.set("sim.reset", true, timeout).unwrap();
        }
    }
}

/// Reports thousands of remote entities beside the hostile clients, until the oldest have left and come
/// again, and some snapshots have been restored.
fn send_hostile_mix(bus: &BusName) {
    let tally = hostile_clients::Tally::default();
    let mut exercise = Client::attach(bus).unwrap();
    hostile_clients::run_beside(bus, &tally, || {
        let mut rounds = 0;
        while rounds < 3 || tally.restores.load(Ordering::Relaxed) < 3 {
            for first in (0..REMOTE_ENTITIES as u16).step_by(Reports::CAPACITY) {
                let reports = (first..).take(Reports::CAPACITY).map(|entity| Report {
                    address: Address::new(1, 1, entity),
                    position_ecef_m: [6.4e6; 3],
                    lifetime_s: if entity < 100 { 0.01 } else { 100.0 },
                    ..Report::default()
                });
                while !exercise.has_room() {
                    exercise.wait(Duration::from_secs(1));
                }
                exercise
                    .send(&RemoteReports { protocol: None, reports: reports.collect() })
                    .unwrap();
            }
            rounds += 1;
        }
    });
    assert!(exercise.frame().unwrap().entities.len() > 2048);
}

#[test]
fn frames_never_allocate() {
    fly_counting("generated", &WorldConfig::default(), send_every_message);
}

#[test]
fn frames_never_allocate_beside_hostile_clients_an_exercise_and_a_recording() {
    fly_counting("hostile", &WorldConfig::default(), send_hostile_mix);
}

#[test]
fn frames_never_allocate_while_tiles_are_read() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["N47E011.hgt", "N00E000.hgt", "N01E002.hgt"] {
        std::fs::write(folder.path().join(name), vec![0; 2 * 1201 * 1201]).unwrap();
    }
    fly_counting(
        "tiles",
        &parse_text(&format!("terrain = {:?}", folder.path())).unwrap(),
        send_every_message,
    );
}

fn simulation_with_everything(world: &WorldConfig, registry: &Registry) -> Simulation {
    let no_declarations = Default::default();
    let terrain = world.terrain(None, "".as_ref()).unwrap();
    let weather =
        Weather::new(&parse_text("speed_mps = 5\ngust_mps = 3\nturbulence_mps = 1").unwrap())
            .unwrap();
    let bus =
        ironbird_bus::Config { remote_entities: Some(REMOTE_ENTITIES + 100), ..Default::default() };
    let mut simulation =
        Simulation::new(1000, terrain, Earth::Wgs84, weather, &bus, &no_declarations).unwrap();
    let trainer = include_str!("../../../../configs/types/trainer.toml");
    for (name, kind, keys) in [
        (
            "ownship",
            trainer,
            "trim = true\nset.autopilot.route = true\n\
             components = [{ type = 'probe' }, { type = 'sensor', fov_deg = 360, scan_hz = 100 }]",
        ),
        ("trainer", trainer, ""),
        ("diver", trainer, "altitude_m = 20\npitch_deg = -45"),
        ("twin", include_str!("../../../../configs/types/twin.toml"), "trim = true"),
        ("truck", include_str!("../../../../configs/types/truck.toml"), ""),
        ("drone", include_str!("../../../../configs/types/quadcopter.toml"), "trim = true"),
        ("modelled", MODELLED, ""),
        (
            "follower",
            include_str!("../../../../configs/types/quadcopter.toml"),
            "components = [{ type = 'follower' }]",
        ),
    ] {
        let read = |_: &str| Ok(Model::compile(MODEL).unwrap());
        let kind = EntityType::new(kind.parse().unwrap(), read).unwrap();
        let type_index = simulation.add_type(name, kind, registry).unwrap();
        let config = parse_text(&format!("type = ''\n{keys}")).unwrap();
        simulation.add_entity(name, &config, type_index, &no_declarations, registry).unwrap();
    }
    let formation = parse_text("leader = 'drone'\nfollowers = ['follower']").unwrap();
    simulation
        .add_formation(
            "pair",
            &formation,
            |_| false,
            NodeRole::Hub { ordered: &[EntityId(7)] },
            registry,
        )
        .unwrap();
    simulation
        .add_swarm("cloud", &parse_text("count = 40\ntype = 'drone'").unwrap(), registry)
        .unwrap();
    simulation
        .add_event(
            "lesson",
            &parse_text("at_s = 0.01\nset.truck.controls.throttle = 1").unwrap(),
            &[],
        )
        .unwrap();
    simulation
}

/// Runs the loop on this thread until `stop` is set, and returns how often it called the allocator.
fn run_and_count_calls(engine: &mut Engine, stop: &AtomicBool) -> u64 {
    engine.request_realtime(&RealtimeConfig { priority: 0, ..Default::default() });
    let before = CALLS.get();
    engine.run(Pacing::RealTime { spin_us: Some(20) }, u64::MAX, stop);
    let after = CALLS.get();
    drop(std::hint::black_box(Box::new(0)));
    assert_eq!(CALLS.get() - after, 2, "the counter works");
    after - before
}

fn fly_counting(name: &str, world: &WorldConfig, send: fn(&BusName)) {
    let bus: BusName = format!("test-allocation-{name}-{}", std::process::id()).parse().unwrap();
    let mut registry = Registry::default();
    registry.add_component("probe", |_: toml::Table, setup| {
        setup.request_terrain(2000.0)?;
        Ok(EnvironmentProbe)
    });
    let simulation = simulation_with_everything(world, &registry);
    let record = &Default::default();
    let (backend, _housekeeper) =
        Backend::create(&bus, simulation.plan(&builtin_types(), record, true)).unwrap();
    let mut engine = Engine::new(backend, simulation, record);
    let _monitor = engine.timing_monitor(&registry);
    engine.record_from_start();
    engine.begin();

    let stop = AtomicBool::new(false);
    let calls = std::thread::scope(|scope| {
        let looping = scope.spawn(|| run_and_count_calls(&mut engine, &stop));
        let sent = scope.spawn(|| send(&bus)).join();
        stop.store(true, Ordering::Relaxed);
        sent.unwrap();
        looping.join().unwrap()
    });
    assert_eq!(calls, 0);
    for outcome in [
        Outcome::Applied,
        Outcome::Malformed,
        Outcome::NoSuchTarget,
        Outcome::Relayed,
        Outcome::Tracked,
    ] {
        assert!(engine.timing().messages(outcome) > 0, "{outcome:?}");
    }
}
