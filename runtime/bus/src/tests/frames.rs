//! Tests of how clients wait for frames, read them and show them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::Duration;

use ironbird_world::entity::{EntityId, EntityName, EntityState};
use ironbird_world::message::{EntityDiscovered, Handling, Message};
use ironbird_world::property::{Catalogue, Kind, PropertyInfo};
use ironbird_world::stage::Stage;

use super::{Note, SLOTS, TestBus, new_name, small_plan};
use crate::protocol::pool::Newest;
use crate::*;

#[test]
fn every_client_may_keep_a_different_frame_for_ever() {
    let mut bus = TestBus::new();
    let mut clients: Vec<_> = (0..SLOTS).map(|_| bus.client()).collect();
    let mut frames = Vec::new();
    for client in &mut clients {
        bus.step();
        frames.push(client.frame().unwrap());
    }
    bus.step_times(50);
    let last_values: Vec<_> = frames.iter().map(|frame| frame.values[7]).collect();
    assert_eq!(last_values, [2.0, 3.0, 4.0, 5.0]);
    assert_eq!(bus.backend.losses().unpublished, 0);
}

#[test]
fn reader_stopped_inside_the_lock_costs_others_one_frame_and_the_loop_none() {
    let mut bus = TestBus::new();
    bus.step();
    let stopped_reader = bus.segment();
    let mut other = bus.client();
    let pool = stopped_reader.frame_pool();
    let newest = Newest::from_word(pool.newest.load(Relaxed));
    let _guard = (pool.block_at)(newest.block).lock.try_lock().unwrap();

    assert_eq!(other.frame().unwrap().values[0], 1.0);
    for sequence in 3..23 {
        bus.step();
        assert_eq!(other.frame().unwrap().values[0], f64::from(sequence));
    }
}

#[test]
fn client_is_due_only_at_its_declared_rate() {
    let mut bus = TestBus::new();
    let mut every_frame = bus.client();
    let mut every_tenth = bus.client();
    every_tenth.set_rate(100.0);
    // Each client tries twice, to show that one frame does not make it due twice.
    let count_wakes = |client: &mut Client| {
        u32::from(client.wait(Duration::ZERO)) + u32::from(client.wait(Duration::ZERO))
    };

    let start_ns = monotonic_ns();
    let mut every_frame_wakes = 0;
    let mut every_tenth_wakes = 0;
    for frame in 0..100 {
        bus.backend.publish(start_ns + frame * 1_000_000, 0, |_| 0);
        bus.backend.signal();
        every_frame_wakes += count_wakes(&mut every_frame);
        every_tenth_wakes += count_wakes(&mut every_tenth);
    }
    assert_eq!(every_frame_wakes, 100);
    assert_eq!(every_tenth_wakes, 10);
}

#[test]
fn output_that_hangs_is_charged_with_the_inputs_that_it_never_showed() {
    const AGE_NS: u64 = 5_000_000_000;
    let mut bus = TestBus::new();
    let sender = bus.client();
    let mut hung = bus.client();
    hung.frame().unwrap();
    hung.shown(Stage::InputToDisplay);
    sender.send_input(&Note { n: 0 }, monotonic_ns() - AGE_NS, Duration::ZERO).unwrap();
    bus.step();

    let mut sample_count = 0;
    bus.housekeeper.finish(|sample| {
        assert_eq!(sample.stage, Stage::InputToDisplay);
        assert!(sample.duration_ns >= AGE_NS);
        sample_count += 1;
    });
    assert_eq!(sample_count, 1);
}

#[test]
fn panic_while_reading_the_swarms_lets_go_of_them() {
    let catalogue = Catalogue::default();
    let swarms = SwarmPlan { swarms: 1, drones: 1, bulk_log_bytes_per_frame: 0 };
    let mut bus = TestBus::with_plan(new_name(), Plan { swarms, ..small_plan(&catalogue) });
    let mut publisher = bus.backend.take_swarm_publisher().unwrap();
    let client = bus.client();
    let mut publish = |time_s| {
        let staged = publisher.stage(|infos, _| infos[0].time_s = time_s).unwrap();
        bus.backend.adopt_swarm_block(staged);
    };

    publish(1.0);
    let read = std::panic::AssertUnwindSafe(|| client.with_swarms(|_| panic!("a client's bug")));
    assert!(std::panic::catch_unwind(read).is_err());
    let pool = client.segment().adopted_swarm_pool();
    assert!((0..pool.block_count).all(|block| (pool.block_at)(block).is_unpinned()));

    publish(2.0);
    assert_eq!(client.with_swarms(|swarms| swarms.infos[0].time_s).unwrap(), 2.0);
}

#[test]
fn entity_that_has_left_is_not_found_while_frames_still_have_its_record() {
    let mut catalogue = Catalogue::default();
    catalogue.extend_sim(&[PropertyInfo::new("entity_count", Kind::Float, "", "")]);
    let schema = catalogue.add_schema([PropertyInfo::new("fuel", Kind::Float, "", "")]);
    let mut bus = TestBus::with_plan(new_name(), Plan { entities: 2, ..small_plan(&catalogue) });
    let mut client = bus.client();
    let record = |number: u32, flags| EntityState {
        name: EntityName::clipped("tank"),
        id: EntityId(EntityId::FIRST_REMOTE.0 + number),
        schema,
        first_value: number,
        flags,
        ..EntityState::default()
    };
    let mut publish = |records: &[EntityState], present_count: f64| {
        bus.backend.publish(monotonic_ns(), records.len(), |frame| {
            frame.entities.copy_from_slice(records);
            frame.values[..3].copy_from_slice(&[present_count, 10.0, 20.0]);
            0
        });
    };

    publish(&[record(1, 0)], 1.0);
    let fuel = client.directory().unwrap().find("tank.fuel").unwrap().clone();
    assert_eq!(client.frame().unwrap().value(&fuel), Some(10.0));

    let left = record(1, EntityState::REMOVED);
    publish(&[left], 0.0);
    assert_eq!(client.frame().unwrap().value(&fuel), None);
    assert!(client.directory().unwrap().find("tank.fuel").is_err());

    let returned = record(2, 0);
    publish(&[left, returned], 1.0);
    assert_eq!(client.values(&["tank.fuel"]).unwrap()["tank.fuel"], 20.0);
    let (sender, discovered) = mpsc::channel();
    let subscribed = client.subscribe(EntityDiscovered::NAME, move |_, delivery| {
        sender.send(delivery.packet.entity()).unwrap();
        Handling::Handled
    });
    subscribed.unwrap();
    client.dispatch().unwrap();
    assert_eq!(discovered.try_iter().collect::<Vec<_>>(), [Some(returned.id)]);
}
