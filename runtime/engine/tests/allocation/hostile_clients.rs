//! Clients that ask all that they can of the loop. The test of allocation and the benchmark of the
//! longest frame both have this file as a module.
//!
//! The run must have an aeroplane `ownship`, a type `trainer` and a swarm `cloud`.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::Duration;

use ironbird_bus::{BusName, Client};
use ironbird_world::message::{Message, RestoreSnapshot, SnapshotPart, Stop, StopRecording};
use serde_json::{Map, Value};

const TIMEOUT: Duration = Duration::from_secs(30);
/// A client keeps each frame that it reads for one of these times, as a display or a gauge would.
const READING_PERIODS_MS: [u64; 3] = [7, 16, 400];
/// A reset starts the drones again, so one in every frame would leave them nothing else to do.
const RESET_PERIOD: Duration = Duration::from_millis(700);
/// Sent over and over with no fields, these would keep the run frozen, end the recording, or end the
/// upload of the client that restores.
const LEFT_OUT: [&str; 4] =
    [Stop::NAME, StopRecording::NAME, SnapshotPart::NAME, RestoreSnapshot::NAME];
/// These are the heads, in CBOR, of a list of two items, of a text of under 256 bytes, and of an empty map.
const LIST_OF_TWO: u8 = 0x82;
const SHORT_TEXT: u8 = 0x78;
const EMPTY_MAP: u8 = 0xa0;

/// The names and the fields of some messages.
type Mix = Vec<(String, Map<String, Value>)>;

/// What one client does, over and over.
type Behaviour<'a> = Box<dyn Fn(&mut Client) + Send + 'a>;

/// What the clients have done so far.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) messages: AtomicU64,
    pub(crate) restores: AtomicU64,
}

fn mix(name: &str) -> Mix {
    let mut mixes: Value = serde_json::from_str(include_str!("hostile_mix.json")).unwrap();
    serde_json::from_value(mixes[name].take()).unwrap()
}

fn wait_for_room(client: &mut Client) {
    while !client.has_room() {
        client.wait(TIMEOUT);
    }
}

/// Sends each message of a mix. One that names an entity which is not there just now is not sent.
fn send_mix(client: &mut Client, mix: &Mix, tally: &Tally) {
    for (name, fields) in mix {
        wait_for_room(client);
        let sent = client.send_json(name, fields.clone());
        assert!(sent.is_ok() || name == "entity.remove", "{name}: {sent:?}");
        tally.messages.fetch_add(sent.is_ok().into(), Relaxed);
    }
}

/// Sends every type of message with no fields, so that those which the mixes lack are sent too.
fn send_every_type(client: &mut Client, tally: &Tally) {
    let names: Vec<_> = client.message_types().iter().map(|known| known.name.to_string()).collect();
    for name in names.iter().filter(|name| !LEFT_OUT.contains(&name.as_str())) {
        let head = [LIST_OF_TWO, SHORT_TEXT, name.len() as u8];
        wait_for_room(client);
        client.send_encoded(&[&head, name.as_bytes(), &[EMPTY_MAP]].concat(), TIMEOUT).unwrap();
        tally.messages.fetch_add(1, Relaxed);
    }
}

/// Runs the clients, each on a thread of its own, for as long as `meanwhile` runs.
pub(crate) fn run_beside<T>(bus: &BusName, tally: &Tally, meanwhile: impl FnOnce() -> T) -> T {
    /// Stops the clients when it is dropped, also by a panic.
    struct StopOnDrop<'a>(&'a AtomicBool);

    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let stop = &AtomicBool::new(false);
    let heavy = &mix("heavy");
    let light = &mix("light");
    let mut behaviours: Vec<Behaviour<'_>> = vec![
        Box::new(|client| send_mix(client, heavy, tally)),
        Box::new(|client| send_mix(client, light, tally)),
        Box::new(|client| send_every_type(client, tally)),
        Box::new(|client| {
            let snapshot = client.snapshot(TIMEOUT).unwrap();
            client.restore(&snapshot, TIMEOUT).unwrap();
            tally.restores.fetch_add(1, Relaxed);
        }),
        Box::new(|client| {
            thread::sleep(RESET_PERIOD);
            client.set("sim.frozen", true, TIMEOUT).unwrap();
            client.set("sim.reset", true, TIMEOUT).unwrap();
            client.set("sim.frozen", false, TIMEOUT).unwrap();
        }),
    ];
    for period_ms in READING_PERIODS_MS {
        behaviours.push(Box::new(move |client| {
            client.frame().unwrap();
            client.with_swarms(|_| ()).unwrap();
            thread::sleep(Duration::from_millis(period_ms));
        }));
    }
    thread::scope(|scope| {
        let _stop = StopOnDrop(stop);
        for behave in behaviours {
            let mut client = Client::attach(bus).unwrap();
            scope.spawn(move || {
                while !stop.load(Relaxed) {
                    behave(&mut client);
                }
            });
        }
        meanwhile()
    })
}
