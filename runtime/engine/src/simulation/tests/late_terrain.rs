//! A paced loop over ground that is never read in time.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ironbird_bus::{Backend, BusName, Client, Steward};
use ironbird_world::elevation::{Elevation, Location, Urgency};
use ironbird_world::message::builtin_types;
use serde_json::json;

use super::Rig;
use crate::{Engine, Pacing};

/// How often a strip must be asked for urgently before it has been read.
const DELAY: u32 = 5;

/// Strips of one degree of longitude, each as many metres high as its number. It reads nothing ahead.
#[derive(Debug, Default)]
struct SlowDisk {
    requests: Mutex<BTreeMap<i32, u32>>,
    /// How often a height was asked for too early.
    waits: AtomicU32,
}

impl Elevation for SlowDisk {
    fn height_msl_m(&self, location: Location) -> f64 {
        let strip = location.longitude_deg.floor();
        if self.requests.lock().unwrap().get(&(strip as i32)).is_none_or(|&count| count < DELAY) {
            self.waits.fetch_add(1, Relaxed);
        }
        strip
    }

    fn range_msl_m(&self) -> [f64; 2] {
        [-180.0, 9000.0]
    }

    fn request(&self, centre: Location, radius_m: f64, urgency: Urgency) -> bool {
        let mut requests = self.requests.lock().unwrap();
        let is_read = [-radius_m, radius_m].map(|east_m| {
            let strip = (centre.longitude_deg + east_m / 111e3).floor();
            let count = requests.entry(strip as i32).or_default();
            *count += u32::from(urgency == Urgency::Now);
            *count >= DELAY
        });
        is_read == [true; 2]
    }
}

/// A jet that is 310 m short of the next strip.
fn engine_over(disk: &Arc<SlowDisk>, bus: &BusName) -> (Engine, Steward) {
    let jet = "type = 'jet'\nlatitude_deg = 0\nlongitude_deg = 10.9972\naltitude_m = 300\n\
               heading_deg = 90\nairspeed_mps = 250\ntrim = true";
    let mut simulation = Rig::within("terrain = 'flat'", "", jet).simulation;
    simulation.world.terrain = simulation.world.terrain.clone().with_elevation(disk.clone());
    let (backend, steward) =
        Backend::create(bus, simulation.plan(&builtin_types(), &Default::default(), false))
            .unwrap();
    let mut engine = Engine::new(backend, simulation, &Default::default());
    engine.begin();
    (engine, steward)
}

fn bus(name: &str) -> BusName {
    format!("test-{name}-{}", std::process::id()).parse().unwrap()
}

const PACED: Pacing = Pacing::RealTime { spin_us: Some(20) };

#[test]
fn late_tile_costs_counted_deadlines_and_changes_no_result() {
    let [paced, unpaced] = [PACED, Pacing::Unpaced].map(|pacing| {
        let disk = Arc::default();
        let (mut engine, _steward) = engine_over(&disk, &bus("late-tile"));
        engine.run(pacing, 150, &AtomicBool::new(false));
        (engine.state_hash(), engine.timing().terrain_late, disk.waits.load(Relaxed))
    });
    assert_eq!(paced, (unpaced.0, u64::from(DELAY) - 1, 0));
    assert!(unpaced.2 > 0, "the flight reaches the next strip");
}

#[test]
fn message_that_needs_far_ground_waits_for_it_while_frames_go_on() {
    let disk = Arc::default();
    let bus = bus("far-ground");
    let (mut engine, _steward) = engine_over(&disk, &bus);
    let stop = AtomicBool::new(false);
    let command = || {
        let patience = Duration::from_secs(30);
        let client = Client::attach(&bus).unwrap();
        let request = |name, fields: serde_json::Value| {
            client.request_json(name, fields.as_object().unwrap().clone(), patience).unwrap();
        };
        request("entity.set.location", json!({ "entity": 1, "longitude_deg": 50.5 }));
        let snapshot = client.snapshot(patience).unwrap();
        let van =
            json!({ "name": "van", "type": "truck", "latitude_deg": 0, "longitude_deg": 90.5 });
        request("entity.create", van);
        assert!((client.number("van.altitude_m").unwrap() - 91.0).abs() < 1.0);
        request("entity.set.location", json!({ "entity": 1, "longitude_deg": 120.5 }));
        disk.requests.lock().unwrap().remove(&50);
        client.restore(&snapshot, patience).unwrap();
        client.snapshot(patience).unwrap();
    };
    // So that the jet's own flight finds its ground.
    disk.requests.lock().unwrap().insert(11, DELAY);
    std::thread::scope(|scope| {
        scope.spawn(|| engine.run(PACED, u64::MAX, &stop));
        let commanded = scope.spawn(command).join();
        stop.store(true, Relaxed);
        commanded.unwrap();
    });
    assert_eq!((engine.timing().terrain_late, disk.waits.load(Relaxed)), (0, 0));
}
