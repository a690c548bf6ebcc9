//! Tests of a backend and its clients in one process, stepped by hand. Some reach inside the
//! segment, to hold a lock as a stopped client would.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::Duration;

use ironbird_world::entity::{EntityId, EntityName, EntityState};
use ironbird_world::message::{ClientLeft, EntityDiscovered, Handling, Message, Outcome, Packet};
use ironbird_world::property::{Catalogue, Kind, PropertyInfo};
use ironbird_world::settings::{Camera, Setting};
use ironbird_world::stage::Stage;

use crate::protocol::pool::Newest;
use crate::segment::Segment;
use crate::*;

ironbird_world::message! {
    struct Note = "test.note" { n: u32 }
}

const SLOTS: u32 = 4;
/// How many messages a frame takes from each client.
const QUOTA: usize = 16;

struct TestBus {
    name: BusName,
    backend: Backend,
    housekeeper: Housekeeper,
}

fn new_name() -> BusName {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("test-bus-{}-{}", std::process::id(), NEXT.fetch_add(1, Relaxed)).parse().unwrap()
}

fn small_plan(catalogue: &Catalogue) -> Plan<'_> {
    Plan {
        rate_hz: 1000,
        client_slots: SLOTS,
        entities: 0,
        values: 8,
        catalogue,
        store_entries: 0,
        message_types: &[],
        visuals: "",
        journal_bytes: 0,
        remote: Default::default(),
        swarms: SwarmPlan::default(),
    }
}

impl TestBus {
    fn new() -> Self {
        Self::named(new_name())
    }

    fn named(name: BusName) -> Self {
        Self::with_plan(name, small_plan(&Catalogue::default()))
    }

    fn with_plan(name: BusName, plan: Plan<'_>) -> Self {
        let (backend, housekeeper) = Backend::create(&name, plan).unwrap();
        let mut bus = Self { name, backend, housekeeper };
        assert!(matches!(Client::attach(&bus.name), Err(AttachError::NoBackend(_))), "not ready");
        bus.step();
        bus
    }

    /// Runs one frame, in which every value is the frame's sequence. Returns the names of the
    /// messages that it took.
    fn step(&mut self) -> Vec<String> {
        let mut names = Vec::new();
        self.backend.drain(QUOTA, |inbound| {
            names.push(Packet::parse(inbound.bytes).map_or("?", |packet| packet.name()).into());
            Outcome::Applied
        });
        let sequence = self.backend.sequence() + 1;
        self.backend.publish(monotonic_ns(), 0, |frame| {
            frame.values.fill(sequence as f64);
            0
        });
        self.backend.signal();
        names
    }

    fn step_times(&mut self, count: usize) {
        for _ in 0..count {
            self.step();
        }
    }

    fn client(&self) -> Client {
        Client::attach(&self.name).unwrap()
    }

    /// Maps the segment without taking a client slot.
    fn segment(&self) -> Segment {
        Segment::open(&self.name).unwrap()
    }
}

/// Subscribes a handler that gives `answer` to each note, and passes on the note's number.
fn listen(client: &Client, pattern: &str, answer: Handling) -> mpsc::Receiver<u32> {
    let (sender, numbers) = mpsc::channel();
    let subscribed = client.subscribe(pattern, move |_, delivery| {
        let Ok(Note { n }) = delivery.packet.decode() else { return Handling::Ignored };
        // A test may have dropped the receiver.
        let _ = sender.send(n);
        answer
    });
    subscribed.unwrap();
    numbers
}

fn received(numbers: &mpsc::Receiver<u32>) -> Vec<u32> {
    numbers.try_iter().collect()
}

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
fn setting_is_read_and_written_past_a_stopped_writer_and_after_a_dead_one() {
    let mut bus = TestBus::new();
    let camera = |view| Camera { entity: EntityId(1), view, ..Camera::default() };
    let other_writer = bus.segment();
    let lock = other_writer.settings(Camera::BLOCK).lock.unwrap();
    let client = bus.client();
    client.write_setting(&camera(1)).unwrap();

    let guard = lock.try_lock().unwrap();
    client.write_setting(&camera(2)).unwrap();
    assert_eq!(client.setting::<Camera>(), camera(1));
    let mut journal = client.journal().unwrap();
    bus.step();
    assert_eq!(client.setting::<Camera>(), camera(2));
    let mut adoptions = 0;
    while let Some(entry) = journal.read() {
        if matches!(entry.event, JournalEvent::SettingAdopted { block: 0, .. }) {
            adoptions += 1;
        }
    }
    assert_eq!(adoptions, 1);
    drop(guard);

    let die_holding_the_lock = || std::mem::forget(lock.try_lock().unwrap());
    std::thread::scope(|scope| scope.spawn(die_holding_the_lock).join().unwrap());
    client.write_setting(&camera(3)).unwrap();
    assert_eq!(client.setting::<Camera>(), camera(3));
}

#[test]
fn full_bus_refuses_until_a_slot_is_left_and_the_loop_is_told_of_that() {
    let mut bus = TestBus::new();
    let mut clients: Vec<_> = (0..SLOTS).map(|_| bus.client()).collect();
    assert!(matches!(Client::attach(&bus.name), Err(AttachError::Full { seats: 4, .. })));
    clients.pop();
    bus.client().send(&Note { n: 0 }).unwrap();
    assert_eq!(bus.step(), [ClientLeft::NAME, Note::NAME, ClientLeft::NAME]);
}

#[test]
fn flooding_client_is_refused_and_counted_and_gets_only_its_quota() {
    let mut bus = TestBus::new();
    let flooder = bus.client();
    let other = bus.client();
    let refusal = std::iter::repeat_with(|| flooder.send(&ClientLeft {})).find_map(Result::err);
    assert_eq!(refusal, Some(SendError::RingFull));
    assert_eq!(bus.backend.losses().sends_refused, 1);
    other.send(&Note { n: 0 }).unwrap();
    let taken = bus.step();
    assert_eq!(taken.len(), QUOTA + 1);
    assert!(taken.iter().any(|name| name == Note::NAME));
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
fn sleeper_wakes_on_the_next_backend_with_its_subscriptions() {
    let first_bus = TestBus::new();
    let name = first_bus.name.clone();
    let mut client = first_bus.client();
    let notes = listen(&client, "*", Handling::Handled);
    assert!(client.wait(Duration::MAX));
    let first_instance = client.instance();

    drop(first_bus);
    assert_eq!(client.health(), Health::Gone);
    assert_eq!(client.send(&Note { n: 0 }), Err(SendError::Gone));

    let sleeper = std::thread::spawn(move || client.wait(Duration::MAX).then_some(client));
    let mut second_bus = TestBus::named(name);
    let woken = sleeper.join().unwrap().unwrap();
    assert_ne!(woken.instance(), first_instance);

    let sender = second_bus.client();
    sender.send(&Note { n: 1 }).unwrap();
    second_bus.step();
    woken.dispatch().unwrap();
    assert_eq!(received(&notes), [1]);
}

#[test]
fn message_reaches_its_sender_at_once_and_others_after_a_frame_and_each_once() {
    let mut bus = TestBus::new();
    let sender = bus.client();
    let other = bus.client();
    let at_sender = listen(&sender, "test.*", Handling::Handled);
    let at_other = listen(&other, "*.note", Handling::Handled);
    let unrelated = listen(&other, "entity.*", Handling::Handled);

    sender.send(&Note { n: 7 }).unwrap();
    other.dispatch().unwrap();
    assert_eq!(received(&at_sender), [7]);
    assert!(received(&at_other).is_empty());

    bus.step();
    let late = listen(&other, "*", Handling::Handled);
    for client in [&sender, &other, &other] {
        assert_eq!(client.dispatch().unwrap(), 0);
    }
    assert!(received(&at_sender).is_empty());
    assert_eq!(received(&at_other), [7]);
    assert!(received(&unrelated).is_empty());
    assert!(received(&late).is_empty());
}

#[test]
fn eaten_message_reaches_no_later_handler_and_never_leaves_its_client() {
    let mut bus = TestBus::new();
    let client = bus.client();
    let listeners = [Handling::Ignored, Handling::Handled, Handling::Eaten, Handling::Handled]
        .map(|answer| listen(&client, "*", answer));
    assert_eq!(client.request(&Note { n: 1 }, Duration::ZERO), Ok(Outcome::Eaten));
    assert_eq!(listeners.map(|notes| received(&notes).len()), [1, 1, 1, 0]);
    assert!(bus.step().is_empty());
}

#[test]
fn handler_may_send_and_unsubscribe_and_is_not_given_its_own_message() {
    let bus = TestBus::new();
    let client = bus.client();
    let second_handler = Subscription(2);
    let subscribed = client.on(move |client, Note { n }| {
        client.send(&Note { n: n + 1 }).unwrap();
        client.unsubscribe(second_handler);
        Handling::Handled
    });
    subscribed.unwrap();
    let notes = listen(&client, "*", Handling::Handled);
    client.send(&Note { n: 1 }).unwrap();
    assert_eq!(received(&notes), [2]);
}

#[test]
fn previous_client_of_a_slot_is_not_mistaken_for_the_next() {
    let mut bus = TestBus::new();
    bus.client().send(&Note { n: 1 }).unwrap();
    let next = bus.client();
    let notes = listen(&next, "*", Handling::Handled);
    bus.step();
    next.dispatch().unwrap();
    assert_eq!(next.id().seat(), 0);
    assert_eq!(received(&notes), [1]);
}

#[test]
fn slow_subscriber_is_told_exactly_what_it_lost() {
    const FRAMES: u32 = 20_000;
    let mut bus = TestBus::new();
    let sender = bus.client();
    let slow = bus.client();
    let notes = listen(&slow, "*", Handling::Handled);
    for n in 0..FRAMES {
        sender.send(&Note { n }).unwrap();
        bus.step();
    }
    let lost = slow.dispatch().unwrap();
    let numbers = received(&notes);
    assert!(lost > 0);
    // Each frame has two entries, and the reader starts at the last entry of the frame before.
    assert_eq!(u64::from(numbers[0]), lost / 2);
    assert!(numbers.into_iter().eq(lost as u32 / 2..FRAMES));
}

#[test]
fn corrupted_ring_is_counted_and_harms_neither_the_others_nor_the_next_client_of_its_slot() {
    let mut bus = TestBus::new();
    let faulty = bus.client();
    let other = bus.client();
    let segment = bus.segment();
    let ring = segment.slots()[0].messages.ring();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let tail = ring.tail.load(Relaxed);
        for word in ring.words.iter().chain([ring.head, ring.tail]) {
            // A small word passes for a length, and one near the tail for a position.
            let choices = [random.u64(..), random.u64(..64), tail.wrapping_add(random.u64(..5000))];
            word.store(choices[random.usize(..choices.len())], Relaxed);
        }
        other.send(&Note { n: 0 }).unwrap();
        assert!(bus.step().iter().any(|name| name == Note::NAME));
    }
    assert!(bus.backend.losses().malformed >= 250);

    bus.step_times(300);
    drop(faulty);
    let next = bus.client();
    next.send(&Note { n: 0 }).unwrap();
    assert_eq!(next.id().seat(), 0);
    assert_eq!(bus.step(), [ClientLeft::NAME, Note::NAME]);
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
fn other_layout_version_is_refused_with_both_numbers() {
    let bus = TestBus::new();
    bus.segment().header().version.store(99, Relaxed);
    let refusal = Client::attach(&bus.name).err().unwrap().to_string();
    assert!(refusal.contains("has layout version 99, and this client reads version 3"));
}

#[test]
fn message_that_is_not_ready_keeps_its_turn_and_is_timed_from_when_it_is_ready() {
    const READ_NS: u64 = 7;
    #[derive(Debug, PartialEq)]
    struct Taken {
        number: u32,
        has_senders_time: bool,
    }
    struct Receiver {
        is_ready: bool,
        taken: Vec<Taken>,
    }
    impl MessageReceiver for Receiver {
        fn is_ready(&mut self, _: Inbound<'_>) -> bool {
            self.is_ready
        }

        fn handle(&mut self, message: Inbound<'_>) -> Outcome {
            let note: Note = Packet::parse(message.bytes).unwrap().decode().unwrap();
            self.taken.push(Taken { number: note.n, has_senders_time: message.read_ns == READ_NS });
            Outcome::Applied
        }

        fn finish(&mut self, _: &mut Backend) -> bool {
            true
        }
    }

    let mut bus = TestBus::new();
    let client = bus.client();
    bus.step();
    for n in 0..2 {
        client.send_input(&Note { n }, READ_NS, Duration::ZERO).unwrap();
    }
    let mut receiver = Receiver { is_ready: false, taken: Vec::new() };
    bus.backend.drain_into(&mut receiver, QUOTA, &mut Turn::default());
    assert!(receiver.taken.is_empty());
    receiver.is_ready = true;
    bus.backend.drain_into(&mut receiver, QUOTA, &mut Turn::default());
    let deferred = Taken { number: 0, has_senders_time: false };
    let behind_it = Taken { number: 1, has_senders_time: true };
    assert_eq!(receiver.taken, [deferred, behind_it]);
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
