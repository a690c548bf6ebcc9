//! Tests of the paced loop on a real bus, stepped by hand. Its background work gets no time beyond the
//! one slice of each job, so that everything is spread over as many frames as it can be.

use std::collections::BTreeMap;

use ironbird_bus::{BulkKind, BusName, Client, FrameSample, JournalEvent, JournalReader};
use ironbird_flight::{Earth, Weather};
use ironbird_world::Text;
use ironbird_world::config::parse_text;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::{
    CreateEntity, Message, RemoteReports, RemoveEntity, SetAttribute, builtin_types,
};
use ironbird_world::remote::{Address, Report, Reports};
use ironbird_world::snapshot;
use zerocopy::IntoBytes;

use super::*;
use crate::simulation::remote_entities::FRAME_VALUES;
use crate::{OfflineEngine, WorldConfig};

const NO_IDLE_TIME: IdleTime = IdleTime { start_ns: 0, end_ns: 0 };
const REMOTE_CAPACITY: u32 = 3000;

fn empty_simulation() -> Simulation {
    let terrain = WorldConfig::default().terrain(None, "".as_ref()).unwrap();
    let weather = Weather::new(&Default::default()).unwrap();
    let bus = ironbird_bus::Config { remote_entities: Some(REMOTE_CAPACITY), ..Default::default() };
    Simulation::new(1000, terrain, Earth::Wgs84, weather, &bus, &Default::default()).unwrap()
}

/// A recorded run, and a rerun that follows its journal.
struct Run {
    bus: BusName,
    engine: Engine,
    journal: JournalReader,
    rerun: OfflineEngine,
    /// The chunks so far of each kind of data, by the sequence of its frame.
    bulk: BTreeMap<(u64, u8), Vec<u8>>,
    /// The data that is complete, with the sequence of its frame.
    finished_bulk: Vec<(u64, BulkKind, Vec<u8>)>,
}

impl Run {
    fn start(name: &str) -> Self {
        Self::of(name, empty_simulation)
    }

    fn of(name: &str, make_simulation: fn() -> Simulation) -> Self {
        let bus: BusName = format!("test-engine-{name}-{}", std::process::id()).parse().unwrap();
        let record = parse_text("snapshot_s = 0.15").unwrap();
        let simulation = make_simulation();
        let (backend, _) =
            Backend::create(&bus, simulation.plan(&builtin_types(), &record, true)).unwrap();
        let mut engine = Engine::new(backend, simulation, &record);
        engine.record_from_start();
        engine.begin();
        let journal = Client::attach(&bus).unwrap().journal().unwrap();
        let rerun = OfflineEngine::start(make_simulation());
        Self { bus, engine, journal, rerun, bulk: BTreeMap::new(), finished_bulk: Vec::new() }
    }

    fn client(&self) -> Client {
        Client::attach(&self.bus).unwrap()
    }

    fn work_in_background(&mut self, idle: IdleTime) {
        self.engine.work_in_background(idle);
    }

    /// Runs a frame that has time for messages until `until_ns`. Returns the names of the messages that
    /// the journal has for it.
    fn run_frame(&mut self, until_ns: u64) -> Vec<String> {
        let now_ns = monotonic_ns();
        self.engine.simulation.stopwatch().start(None);
        self.engine.run_frame(now_ns, now_ns, Occasion::InFrame { until_ns });
        self.engine.end_frame(FrameEnd::default());

        let mut names = Vec::new();
        while let Some(entry) = self.journal.read() {
            assert_eq!(entry.lost, 0);
            match entry.event {
                JournalEvent::Consumed { sender, outcome, message, .. } => {
                    assert_eq!(self.rerun.apply(sender, message), outcome);
                    names.push(
                        ironbird_world::message::Packet::parse(message).unwrap().name().into(),
                    );
                }
                JournalEvent::Chunk { kind, is_last, bytes } => {
                    let key = (entry.frame, kind as u8);
                    self.bulk.entry(key).or_default().extend(bytes);
                    if is_last {
                        self.finished_bulk.push((
                            entry.frame,
                            kind,
                            self.bulk.remove(&key).unwrap(),
                        ));
                    }
                }
                _ => {}
            }
        }
        assert_eq!(self.rerun.step(), self.engine.digest);
        names
    }
}

fn buoy() -> CreateEntity {
    CreateEntity {
        name: Text::clipped("buoy"),
        r#type: None,
        latitude_deg: 0.0,
        longitude_deg: 0.0,
        altitude_m: Some(0.0),
        heading_deg: None,
        pitch_deg: None,
        roll_deg: None,
        airspeed_mps: None,
        trim: None,
    }
}

fn light_message() -> SetAttribute {
    SetAttribute { key: Text::clipped("page"), value: None }
}

#[test]
fn heavy_message_and_those_behind_it_wait_for_the_end_of_the_frame_and_hold_up_no_other_client() {
    let mut run = Run::start("heavy");
    let instructor = run.client();
    let pilot = run.client();
    run.run_frame(u64::MAX);
    instructor.send(&buoy()).unwrap();
    instructor.send(&RemoveEntity { entity: EntityId(1) }).unwrap();
    pilot.send(&light_message()).unwrap();
    assert_eq!(run.run_frame(u64::MAX), [SetAttribute::NAME]);

    // With no idle time, one message is still taken after each frame.
    run.work_in_background(NO_IDLE_TIME);
    assert_eq!(run.run_frame(u64::MAX), [CreateEntity::NAME]);
    run.work_in_background(NO_IDLE_TIME);
    assert_eq!(run.run_frame(u64::MAX), [RemoveEntity::NAME]);
}

/// In its second frame, an event creates two entities.
fn simulation_with_event() -> Simulation {
    let create = |name| {
        format!(
            "{{ message = 'entity.create', name = '{name}', latitude_deg = 0, longitude_deg = 0 }}"
        )
    };
    let keys = format!("at_s = 0.001\nsend = [{}, {}]", create("first"), create("second"));
    let mut simulation = empty_simulation();
    simulation.add_event("buoys", &parse_text(&keys).unwrap(), &builtin_types()).unwrap();
    simulation
}

#[test]
fn heavy_actions_of_an_event_run_between_frames_one_at_a_time_and_before_any_message() {
    let mut run = Run::of("event", simulation_with_event);
    let instructor = run.client();
    let names = |run: &mut Run| {
        let entities = run.engine.simulation.entities_mut().all().iter();
        entities.map(|entity| entity.state().name.to_string()).collect::<Vec<_>>()
    };
    run.run_frame(u64::MAX);
    assert!(names(&mut run).is_empty());

    instructor.send(&buoy()).unwrap();
    for expected in [&["first", "buoy"][..], &["first", "buoy", "second"]] {
        run.work_in_background(NO_IDLE_TIME);
        run.work_in_background(NO_IDLE_TIME);
        assert_eq!(names(&mut run), expected);
        run.run_frame(u64::MAX);
        assert_eq!(names(&mut run), expected);
    }
}

#[test]
fn client_that_floods_has_its_quota_between_frames_and_leaves_the_frame_to_the_others() {
    let mut run = Run::start("flood");
    let flooder = run.client();
    let pilot = run.client();
    run.run_frame(u64::MAX);
    while flooder.send(&light_message()).is_ok() {}
    run.work_in_background(IdleTime { start_ns: 0, end_ns: u64::MAX / 100 });
    pilot.send(&RemoteReports { protocol: None, reports: std::iter::empty().collect() }).unwrap();

    // The frame has time for only one message.
    let mut expected = vec![SetAttribute::NAME; run.engine.quota];
    expected.push(RemoteReports::NAME);
    assert_eq!(run.run_frame(0), expected);
}

/// The entities of a frame, each with its values, apart from those that have left.
fn contents(entities: &[EntityState], values: &[f64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for entity in entities.iter().filter(|entity| !entity.is_removed()) {
        bytes.extend(EntityState { first_value: 0, ..*entity }.as_bytes());
        if entity.id.is_remote() {
            bytes.extend(values[entity.first_value as usize..][..FRAME_VALUES].as_bytes());
        }
    }
    bytes
}

/// Reports some of more entities than there is room for. Now and then one of the oldest leaves.
fn send_reports(client: &Client, frame: u64) {
    for batch in 0..3 {
        let reports = (0..Reports::CAPACITY as u64).map(|index| {
            let entity = ((frame * 3 + batch) * Reports::CAPACITY as u64 + index) % 3100;
            let is_leaving = frame > 80 && (entity + frame).is_multiple_of(97);
            Report {
                address: Address::new(2, 3, entity as u16),
                position_ecef_m: [6.4e6, entity as f64, frame as f64],
                velocity_mps: [0.0, frame as f32, 0.0],
                algorithm: 2,
                lifetime_s: 10.0,
                appearance: if is_leaving { Report::DEACTIVATED } else { frame as u32 & 8 },
                ..Report::default()
            }
        });
        // The ring is full while the loop waits for rows to be closed up.
        let _ = client.send(&RemoteReports { protocol: None, reports: reports.collect() });
    }
}

#[test]
fn heavy_message_gets_its_turn_in_a_loop_that_two_floods_leave_no_idle_time() {
    let mut run = Run::start("overload");
    let flooders = [run.client(), run.client()];
    let instructor = run.client();
    run.run_frame(u64::MAX);
    instructor.send(&buoy()).unwrap();
    let mut names = Vec::new();
    for _ in 0..5 {
        for flooder in &flooders {
            while flooder.send(&light_message()).is_ok() {}
        }
        run.work_in_background(NO_IDLE_TIME);
        names.extend(run.run_frame(u64::MAX));
    }
    assert!(names.iter().any(|name| name == CreateEntity::NAME));
}

#[test]
fn frames_samples_and_keyframes_of_a_large_exercise_are_right_whichever_blocks_readers_keep() {
    let mut run = Run::start("exercise");
    let exercise = run.client();
    let mut readers: Vec<_> = (0..3).map(|_| run.client()).collect();
    let mut observer = run.client();
    let mut expected = BTreeMap::new();
    let mut frames_with_removed = 0;
    let mut was_closing_up = false;
    for frame in 1..=420_u64 {
        send_reports(&exercise, frame);
        if frame % 40 == 7 {
            readers[0].send(&buoy()).unwrap();
        } else if frame % 40 == 27 {
            readers[0].send(&RemoveEntity { entity: EntityId(1 + frame as u32 / 40) }).unwrap();
        }
        for (period, reader) in [5, 17, 101].into_iter().zip(&mut readers) {
            if frame.is_multiple_of(period) {
                reader.frame().unwrap();
            }
        }
        for _ in 0..3 {
            run.work_in_background(NO_IDLE_TIME);
        }
        was_closing_up |= run.engine.simulation.remotes().wanted_spare_blocks() > 8;
        run.run_frame(u64::MAX);

        let shown = observer.frame().unwrap();
        let of_rerun = contents(run.rerun.entities(), run.rerun.values());
        assert!(contents(shown.entities, shown.values) == of_rerun, "frame {frame}");
        assert!(shown.entities.is_sorted_by_key(|entity| entity.id));
        frames_with_removed += u32::from(shown.entities.iter().any(EntityState::is_removed));
        expected.insert(shown.info.sequence, (run.rerun.digest(), crc32fast::hash(&of_rerun)));
        observer.let_go();
    }
    assert!(was_closing_up && frames_with_removed > 0);

    let mut keyframes: BTreeMap<u64, serde_json::Value> = BTreeMap::new();
    let mut resumed_count = 0;
    let mut sample_count = 0;
    for (sequence, kind, data) in run.finished_bulk.iter().filter(|(sequence, ..)| *sequence > 2) {
        let (digest, contents_hash) = expected[sequence];
        if *kind == BulkKind::Sample {
            let sample = FrameSample::decode(data).unwrap();
            assert_eq!(crc32fast::hash(&contents(&sample.entities, &sample.values)), contents_hash);
            sample_count += 1;
        } else if *kind == BulkKind::Snapshot {
            keyframes.insert(*sequence, snapshot::to_json(data).unwrap());
        } else {
            let mut keyframe = keyframes.remove(sequence).unwrap();
            keyframe[snapshot::REMOTE] = snapshot::to_json(data).unwrap();
            let mut resumed = OfflineEngine::new(empty_simulation());
            assert_eq!(resumed.resume(&snapshot::from_json(&keyframe).unwrap()), Ok(digest));
            resumed_count += 1;
        }
    }
    assert_eq!(resumed_count, 2);
    // Samples of so many entities come less often than every 20 frames.
    assert!((6..12).contains(&sample_count), "{sample_count}");
}
