//! A paced loop over ground that is never read in time.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ironbird_bus::{Backend, BusName, Client, Housekeeper};
use ironbird_world::elevation::{Elevation, HeightRange, Location, Urgency};
use ironbird_world::message::builtin_types;
use serde_json::json;

use super::harness::Harness;
use crate::engine::{Engine, Pacing};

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

    fn range_msl_m(&self) -> HeightRange {
        HeightRange { min_m: -180.0, max_m: 9000.0 }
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

/// An engine with a jet that is 310 m short of the next strip. The bus lasts as long as the housekeeper.
fn engine_over(disk: &Arc<SlowDisk>, bus: &BusName) -> (Engine, Housekeeper) {
    let jet = "type = 'jet'\nlatitude_deg = 0\nlongitude_deg = 10.9972\naltitude_m = 300\n\
               heading_deg = 90\nairspeed_mps = 250\ntrim = true";
    let mut simulation = Harness::in_world("terrain = 'flat'", "", jet).simulation;
    *simulation.environment.terrain_mut() =
        simulation.terrain().clone().with_elevation(disk.clone());
    let (backend, housekeeper) =
        Backend::create(bus, simulation.plan(&builtin_types(), &Default::default(), false))
            .unwrap();
    let mut engine = Engine::new(backend, simulation, &Default::default());
    engine.begin();
    (engine, housekeeper)
}

fn bus(name: &str) -> BusName {
    format!("test-{name}-{}", std::process::id()).parse().unwrap()
}

const PACED: Pacing = Pacing::RealTime { spin_us: Some(20) };

/// What has come of a flight onto the next strip.
struct Crossing {
    state_hash: u64,
    late_deadlines: u64,
    waits: u32,
}

fn cross_onto_next_strip(pacing: Pacing) -> Crossing {
    let disk = Arc::default();
    let (mut engine, _housekeeper) = engine_over(&disk, &bus("late-tile"));
    engine.run(pacing, 150, &AtomicBool::new(false));
    Crossing {
        state_hash: engine.state_hash(),
        late_deadlines: engine.timing().terrain_late,
        waits: disk.waits.load(Relaxed),
    }
}

#[test]
fn late_tile_costs_counted_deadlines_and_changes_no_result() {
    let paced = cross_onto_next_strip(PACED);
    let unpaced = cross_onto_next_strip(Pacing::Unpaced);
    assert_eq!(paced.state_hash, unpaced.state_hash);
    assert_eq!(paced.late_deadlines, u64::from(DELAY) - 1);
    assert_eq!(paced.waits, 0);
    assert!(unpaced.waits > 0, "the flight reaches the next strip");
}

#[test]
fn message_that_needs_far_ground_waits_for_it_while_frames_go_on() {
    let disk = Arc::default();
    let bus = bus("far-ground");
    let (mut engine, _housekeeper) = engine_over(&disk, &bus);
    let stop = AtomicBool::new(false);
    let command = || {
        let timeout = Duration::from_secs(30);
        let client = Client::attach(&bus).unwrap();
        let request = |name, fields: serde_json::Value| {
            client.request_json(name, fields.as_object().unwrap().clone(), timeout).unwrap();
        };
        request("entity.set.location", json!({ "entity": 1, "longitude_deg": 50.5 }));
        let snapshot = client.snapshot(timeout).unwrap();
        let van =
            json!({ "name": "van", "type": "truck", "latitude_deg": 0, "longitude_deg": 90.5 });
        request("entity.create", van);
        assert!((client.number("van.altitude_m").unwrap() - 91.0).abs() < 1.0);
        request("entity.set.location", json!({ "entity": 1, "longitude_deg": 120.5 }));
        disk.requests.lock().unwrap().remove(&50);
        client.restore(&snapshot, timeout).unwrap();
        client.snapshot(timeout).unwrap();
    };
    // The jet's own flight is to find its ground.
    disk.requests.lock().unwrap().insert(11, DELAY);
    std::thread::scope(|scope| {
        scope.spawn(|| engine.run(PACED, u64::MAX, &stop));
        let commanded = scope.spawn(command).join();
        stop.store(true, Relaxed);
        commanded.unwrap();
    });
    assert_eq!(engine.timing().terrain_late, 0);
    assert_eq!(disk.waits.load(Relaxed), 0);
}
