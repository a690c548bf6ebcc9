//! The bus between a backend and clients in one process, stepped by hand. These reach inside to
//! hold a lock as a stopped client would.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::Duration;

use ironbird_world::entity::EntityId;
use ironbird_world::message::{ClientLeft, Handling, Message, Outcome, Packet};
use ironbird_world::property::Catalogue;
use ironbird_world::settings::{Camera, Setting};
use ironbird_world::stage::Stage;

use crate::segment::Segment;
use crate::*;

ironbird_world::message! {
    struct Note = "test.note" { n: u32 }
}

const SEATS: u32 = 4;

struct Bus {
    name: BusName,
    backend: Backend,
    steward: Steward,
    sequence: f64,
}

impl Bus {
    fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let name = format!("test-bus-{}-{}", std::process::id(), NEXT.fetch_add(1, Relaxed));
        Self::named(name.parse().unwrap())
    }

    fn named(name: BusName) -> Self {
        let catalogue = &Catalogue::default();
        let plan = Plan {
            visuals: "",
            journal_bytes: 0,
            swarms: Default::default(),
            rate_hz: 1000,
            seats: SEATS,
            entities: 0,
            values: 8,
            catalogue,
            entries: 0,
            types: &[],
        };
        let (backend, steward) = Backend::create(&name, plan).unwrap();
        let mut bus = Self { name, backend, steward, sequence: 0.0 };
        assert!(matches!(Client::attach(&bus.name), Err(AttachError::NoBackend(_))), "not ready");
        bus.frame();
        bus
    }

    /// Runs one frame, whose values are all its sequence. Returns the names of its messages.
    fn frame(&mut self) -> Vec<String> {
        let mut names = Vec::new();
        self.backend.drain(16, |inbound| {
            names.push(Packet::parse(inbound.bytes).map_or("?", |packet| packet.name()).into());
            Outcome::Applied
        });
        self.sequence += 1.0;
        self.backend.publish(monotonic_ns(), 0, |frame| {
            frame.values.fill(self.sequence);
            0
        });
        self.backend.signal();
        names
    }

    fn client(&self) -> Client {
        Client::attach(&self.name).unwrap()
    }
}

#[test]
fn every_seat_may_keep_a_different_frame_for_ever() {
    let mut bus = Bus::new();
    let mut clients: Vec<_> = (0..SEATS).map(|_| bus.client()).collect();
    let frames: Vec<_> = (clients.iter_mut())
        .map(|client| {
            bus.frame();
            client.frame().unwrap()
        })
        .collect();
    (0..50).for_each(|_| _ = bus.frame());
    assert_eq!(
        frames.iter().map(|frame| frame.values[7]).collect::<Vec<_>>(),
        [2.0, 3.0, 4.0, 5.0]
    );
    assert_eq!(bus.backend.losses().unpublished, 0);
}

#[test]
fn reader_stopped_inside_the_lock_costs_others_one_frame_and_the_loop_none() {
    let mut bus = Bus::new();
    bus.frame();
    let (stopped, mut other) = (Segment::open(&bus.name).unwrap(), bus.client());
    let pool = stopped.pool();
    let _held =
        (pool.block)((pool.newest.load(Relaxed) >> 8) as u8 as usize).lock.try_lock().unwrap();
    assert_eq!(other.frame().unwrap().values[0], 1.0);
    for _ in 0..20 {
        bus.frame();
        assert_eq!(other.frame().unwrap().values[0], bus.sequence);
    }
}

#[test]
fn setting_is_read_and_written_past_a_stopped_writer_and_after_a_dead_one() {
    let mut bus = Bus::new();
    let camera = |view| Camera { entity: EntityId(1), view, ..Camera::default() };
    let (writer, client) = (Segment::open(&bus.name).unwrap(), bus.client());
    client.write_setting(&camera(1)).unwrap();
    let held = writer.settings(Camera::BLOCK).lock.unwrap().try_lock().unwrap();
    client.write_setting(&camera(2)).unwrap();
    assert_eq!(client.setting::<Camera>(), camera(1));
    let mut journal = client.journal().unwrap();
    bus.frame();
    assert_eq!(client.setting::<Camera>(), camera(2));
    let adopted = std::iter::from_fn(|| {
        Some(matches!(journal.read()?.event, Event::Adopted { block: 0, .. }))
    });
    assert_eq!(adopted.filter(|&adopted| adopted).count(), 1);

    drop(held);
    let die_in_the_lock =
        || std::mem::forget(writer.settings(Camera::BLOCK).lock.unwrap().try_lock().unwrap());
    std::thread::scope(|scope| scope.spawn(die_in_the_lock).join().unwrap());
    client.write_setting(&camera(3)).unwrap();
    assert_eq!(client.setting::<Camera>(), camera(3));
}

#[test]
fn full_bus_refuses_until_a_seat_is_left_and_the_loop_hears_of_that() {
    let mut bus = Bus::new();
    let mut clients: Vec<_> = (0..SEATS).map(|_| bus.client()).collect();
    assert!(matches!(Client::attach(&bus.name), Err(AttachError::Full { seats: 4, .. })));
    clients.pop();
    bus.client().send(&Note { n: 0 }).unwrap();
    assert_eq!(bus.frame(), [ClientLeft::NAME, Note::NAME, ClientLeft::NAME]);
}

#[test]
fn flooding_client_is_refused_and_counted_and_gets_only_its_quota() {
    let mut bus = Bus::new();
    let (flooder, polite) = (bus.client(), bus.client());
    let refusal = std::iter::repeat_with(|| flooder.send(&ClientLeft {})).find_map(Result::err);
    assert_eq!((refusal, bus.backend.losses().sends_refused), (Some(SendError::RingFull), 1));
    polite.send(&Note { n: 0 }).unwrap();
    assert_eq!(bus.frame()[16..], [Note::NAME]);
}

#[test]
fn client_is_due_only_at_its_declared_rate() {
    let mut bus = Bus::new();
    let (mut every, mut tenth) = (bus.client(), bus.client());
    tenth.set_rate(100.0);
    let (start_ns, mut woken) = (monotonic_ns(), [0, 0]);
    for frame in 0..100 {
        bus.backend.publish(start_ns + frame * 1_000_000, 0, |_| 0);
        bus.backend.signal();
        for (count, client) in woken.iter_mut().zip([&mut every, &mut tenth]) {
            *count += (0..2).filter(|_| client.wait(Duration::ZERO)).count();
        }
    }
    assert_eq!(woken, [100, 10]);
}

#[test]
fn sleeper_wakes_on_the_next_backend_with_its_subscriptions() {
    let bus = Bus::new();
    let (name, mut client) = (bus.name.clone(), bus.client());
    let heard = listen(&client, "*", Handling::Handled);
    assert!(client.wait(Duration::MAX));
    let old = client.instance();
    drop(bus);
    assert_eq!(
        (client.health(), client.send(&Note { n: 0 })),
        (Health::Gone, Err(SendError::Gone))
    );
    let sleeper = std::thread::spawn(move || client.wait(Duration::MAX).then_some(client));
    let mut bus = Bus::named(name);
    let client = sleeper.join().unwrap().unwrap();
    assert_ne!(client.instance(), old);
    let sender = bus.client();
    sender.send(&Note { n: 1 }).unwrap();
    bus.frame();
    client.dispatch().unwrap();
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), [1]);
}

/// Subscribes, and passes on the number of each note.
fn listen(client: &Client, pattern: &str, answer: Handling) -> mpsc::Receiver<u32> {
    let (sender, heard) = mpsc::channel();
    let handler = move |_: &Client, delivery: &Delivery<'_>| {
        delivery
            .packet
            .decode()
            .map_or(Handling::Ignored, |Note { n }| sender.send(n).map_or(answer, |()| answer))
    };
    client.subscribe(pattern, handler).unwrap();
    heard
}

#[test]
fn message_reaches_its_own_client_at_once_and_others_after_a_frame_and_each_once() {
    let mut bus = Bus::new();
    let (sender, other) = (bus.client(), bus.client());
    let [own, others, unrelated] = [(&sender, "test.*"), (&other, "*.note"), (&other, "entity.*")]
        .map(|(client, pattern)| listen(client, pattern, Handling::Handled));
    sender.send(&Note { n: 7 }).unwrap();
    other.dispatch().unwrap();
    assert_eq!((own.try_recv().ok(), others.try_recv().ok()), (Some(7), None));
    bus.frame();
    let late = listen(&other, "*", Handling::Handled);
    [&sender, &other, &other]
        .into_iter()
        .for_each(|client| assert_eq!(client.dispatch().unwrap(), 0));
    assert_eq!([own, others, unrelated, late].map(|heard| heard.try_iter().count()), [0, 1, 0, 0]);
}

#[test]
fn eaten_message_reaches_no_later_handler_and_never_leaves_its_client() {
    let mut bus = Bus::new();
    let client = bus.client();
    let heard = [Handling::Ignored, Handling::Handled, Handling::Eaten, Handling::Handled]
        .map(|answer| listen(&client, "*", answer));
    assert_eq!(client.request(&Note { n: 1 }, Duration::ZERO), Ok(Outcome::Eaten));
    assert_eq!(heard.map(|heard| heard.try_iter().count()), [1, 1, 1, 0]);
    assert!(bus.frame().is_empty());
}

#[test]
fn handler_may_send_and_unsubscribe_and_is_not_given_its_own_message() {
    let bus = Bus::new();
    let client = bus.client();
    let answer = |client: &Client, Note { n }| {
        client.send(&Note { n: n + 1 }).unwrap();
        client.unsubscribe(Subscription(2));
        Handling::Handled
    };
    client.on(answer).unwrap();
    let heard = listen(&client, "*", Handling::Handled);
    client.send(&Note { n: 1 }).unwrap();
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), [2]);
}

#[test]
fn seats_last_holder_is_not_mistaken_for_its_next() {
    let mut bus = Bus::new();
    bus.client().send(&Note { n: 1 }).unwrap();
    let next = bus.client();
    let heard = listen(&next, "*", Handling::Handled);
    bus.frame();
    next.dispatch().unwrap();
    assert_eq!((next.id().seat(), heard.try_recv()), (0, Ok(1)));
}

#[test]
fn slow_subscriber_is_told_exactly_what_it_lost() {
    const FRAMES: u32 = 20_000;
    let mut bus = Bus::new();
    let (sender, slow) = (bus.client(), bus.client());
    let heard = listen(&slow, "*", Handling::Handled);
    for n in 0..FRAMES {
        sender.send(&Note { n }).unwrap();
        bus.frame();
    }
    let lost = slow.dispatch().unwrap();
    let heard: Vec<_> = heard.try_iter().collect();
    // Each frame has two entries, and the reader starts at the last of the frame before.
    assert_eq!(u64::from(heard[0]), lost / 2);
    assert!(lost > 0 && heard.into_iter().eq(lost as u32 / 2..FRAMES));
}

#[test]
fn rubbish_in_a_ring_is_counted_and_harms_neither_the_others_nor_the_seats_next_holder() {
    let mut bus = Bus::new();
    let (vandal, polite, inside) = (bus.client(), bus.client(), Segment::open(&bus.name).unwrap());
    let (space, mut random) = (&inside.seats()[0].messages, fastrand::Rng::with_seed(1));
    for _ in 0..300 {
        let tail = space.tail.word.load(Relaxed);
        let mut word = || {
            [random.u64(..), random.u64(..64), tail.wrapping_add(random.u64(..5000))]
                [random.usize(..3)]
        };
        space
            .words
            .iter()
            .chain([&space.head.word, &space.tail.word])
            .for_each(|place| place.store(word(), Relaxed));
        polite.send(&Note { n: 0 }).unwrap();
        assert_eq!(bus.frame().last().unwrap(), Note::NAME);
    }
    assert!(bus.backend.losses().rubbish >= 250);
    (0..300).for_each(|_| _ = bus.frame());
    drop(vandal);
    let next = bus.client();
    next.send(&Note { n: 0 }).unwrap();
    assert_eq!(
        (next.id().seat(), bus.frame()),
        (0, vec![ClientLeft::NAME.into(), Note::NAME.into()])
    );
}

#[test]
fn output_that_hangs_is_charged_with_the_inputs_that_it_never_showed() {
    let mut bus = Bus::new();
    let (sender, mut hung) = (bus.client(), bus.client());
    hung.frame().unwrap();
    hung.shown(Stage::InputToDisplay);
    sender.send_input(&Note { n: 0 }, monotonic_ns() - 5_000_000_000, Duration::ZERO).unwrap();
    bus.frame();
    let mut samples = Vec::new();
    bus.steward.finish(|own| samples.push((own.stage, own.duration_ns >= 5_000_000_000)));
    assert_eq!(samples, [(Stage::InputToDisplay, true)]);
}

#[test]
fn other_layout_version_is_refused_with_both_numbers() {
    let bus = Bus::new();
    Segment::open(&bus.name).unwrap().header().version.store(99, Relaxed);
    let refusal = Client::attach(&bus.name).err().unwrap().to_string();
    assert!(refusal.contains("has layout version 99, and this client reads version 2"));
}

#[test]
fn message_that_is_not_ready_keeps_its_place_and_is_timed_from_when_it_is() {
    let mut bus = Bus::new();
    let client = bus.client();
    bus.frame();
    for n in 0..2 {
        client.send_input(&Note { n }, 7, Duration::ZERO).unwrap();
    }
    let mut taken = Vec::new();
    for is_ready in [false, true] {
        assert!(taken.is_empty());
        let handle = |taken: &mut Vec<_>, inbound: Inbound<'_>| {
            let note: Note = Packet::parse(inbound.bytes).unwrap().decode().unwrap();
            taken.push((note.n, inbound.read_ns == 7));
            Outcome::Applied
        };
        bus.backend.drain_into(&mut taken, 16, |_, _| is_ready, handle, |_, _| {});
    }
    assert_eq!(taken, [(0, false), (1, true)]);
}
