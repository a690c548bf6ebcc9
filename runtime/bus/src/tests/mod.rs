//! Tests of a backend and its clients in one process, stepped by hand. Some reach inside the
//! segment, to hold a lock as a stopped client would.

mod attaching;
mod frames;
mod messages;
mod settings;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;

use ironbird_world::message::{Handling, Outcome, Packet};
use ironbird_world::property::Catalogue;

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
    Plan { values: 8, ..Plan::empty(1000, SLOTS, catalogue) }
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
