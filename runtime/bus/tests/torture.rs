//! Real processes on one bus, stopped and killed at seeded random moments.
//!
//! Each child is this test program again, playing the part that its environment names.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ironbird_bus::{AttachError, Backend, BusName, Client, Plan, monotonic_ns, sleep_until};
use ironbird_world::message::Outcome;
use ironbird_world::property::Catalogue;
use ironbird_world::settings::Channels;
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};
use zerocopy::{FromZeros, IntoBytes};

const SEATS: u32 = 8;
const VALUES: u32 = 4096;
/// It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);
/// What a child writes to standard error once it has checked a frame of a new backend.
const AT_WORK: u8 = 1;

/// Every word depends on the frame's sequence, so a word of any other frame shows.
fn expected_value(sequence: u64, index: usize) -> f64 {
    (sequence.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(index as u32 % 64) >> 12) as f64
}

/// Gives the frame's sequence, or `None` if stopped readers hold both of the last frames.
fn check_frame(client: &mut Client, words: usize) -> Option<u64> {
    let frame = client.frame().ok()?;
    let (sequence, values) = (frame.info.sequence, &frame.values[..words]);
    assert!(
        values.iter().enumerate().all(|(index, &value)| value == expected_value(sequence, index)),
        "torn frame"
    );
    Some(sequence)
}

fn filled(byte: u8) -> Channels {
    let mut setting = Channels::new_zeroed();
    setting.as_mut_bytes().fill(byte);
    setting
}

fn check_setting(client: &Client) -> u8 {
    let setting: Channels = client.setting();
    assert!(setting.as_bytes() == filled(setting.as_bytes()[0]).as_bytes(), "torn setting");
    setting.as_bytes()[0]
}

fn backend(bus: &BusName) -> ! {
    let catalogue = &Catalogue::default();
    let plan = Plan {
        visuals: "",
        journal_bytes: 0,
        swarms: Default::default(),
        rate_hz: 5000,
        seats: SEATS,
        entities: 0,
        values: VALUES,
        catalogue,
        entries: 0,
        types: &[],
    };
    let (mut backend, mut steward) = Backend::create(bus, plan).unwrap();
    for sequence in 1.. {
        backend.drain(16, |_| Outcome::Relayed);
        backend.publish(monotonic_ns(), 0, |frame| {
            (0..)
                .zip(frame.values)
                .for_each(|(index, value)| *value = expected_value(sequence, index));
            0
        });
        backend.signal();
        assert_eq!(backend.losses().unpublished, 0, "a client cost the loop a frame");
        if sequence % 50 == 0 {
            steward.round(|_| {});
        }
        sleep_until(monotonic_ns() + 20_000);
    }
    unreachable!()
}

/// A `reader` checks whole frames. A `snatcher` and a `writer` spend their time inside the locks.
fn client(bus: &BusName, part: &str) -> ! {
    let mut client = Client::attach_within(bus, PATIENCE).unwrap();
    let (mut known, mut last) = (0, 0);
    loop {
        client.wait(Duration::from_millis(1));
        if client.instance() != known {
            last = 0;
        }
        let words = if part == "reader" { VALUES as usize } else { 1 };
        let Some(sequence) = check_frame(&mut client, words) else { continue };
        assert!(std::mem::replace(&mut last, sequence) <= sequence, "time ran backwards");
        check_setting(&client);
        if part == "writer" {
            // A full ring or a dead backend may refuse it; neither may hang it.
            (1..40).for_each(|byte| _ = client.write_setting(&filled(byte)));
        }
        if std::mem::replace(&mut known, client.instance()) != client.instance() {
            std::io::stderr().write_all(&[AT_WORK]).unwrap();
        }
    }
}

/// Children enter here, by way of the last test. It returns only in the test's own process.
fn play_part() {
    let Ok(part) = std::env::var("TORTURE_PART") else { return };
    set_parent_process_death_signal(Some(Signal::KILL)).unwrap();
    let bus = std::env::var("TORTURE_BUS").unwrap().parse().unwrap();
    if part == "backend" { backend(&bus) } else { client(&bus, &part) }
}

struct Victim {
    process: Child,
    stopped: bool,
}

impl Victim {
    fn start(bus: &BusName, part: &str) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["stopped_and_killed_backend", "--nocapture"])
            .env("TORTURE_PART", part)
            .env("TORTURE_BUS", bus.to_string());
        Self {
            process: command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap(),
            stopped: false,
        }
    }

    fn signal(&mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
        self.stopped = signal == Signal::STOP;
    }

    fn last_words(&mut self) -> String {
        let mut words = String::new();
        self.process.stderr.as_mut().unwrap().read_to_string(&mut words).unwrap();
        words.replace(char::from(AT_WORK), "")
    }

    fn await_work(&mut self) {
        let (stderr, mut byte) = (self.process.stderr.as_mut().unwrap(), [0]);
        let limit = PATIENCE.try_into().unwrap();
        let ready = rustix::event::poll(
            &mut [rustix::event::PollFd::new(stderr, rustix::event::PollFlags::IN)],
            Some(&limit),
        );
        assert_eq!(ready, Ok(1), "a client hung");
        assert!(stderr.read_exact(&mut byte).is_ok() && byte == [AT_WORK], "{}", self.last_words());
    }

    /// A child that had found a fault would have ended by itself, saying so.
    fn kill(&mut self) {
        self.signal(Signal::KILL);
        let status = self.process.wait().unwrap();
        assert_eq!((status.signal(), &*self.last_words()), (Some(9), ""));
    }
}

impl Drop for Victim {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A bus of the test's own. Its last backend is killed, so the test removes what that leaves.
struct Arena(BusName);

impl Arena {
    fn new(name: &str) -> Self {
        Self(format!("test-torture-{name}-{}", std::process::id()).parse().unwrap())
    }

    /// Every seat can be taken, and no more.
    fn assert_no_seat_leaked(&self) {
        let mut seated = Vec::new();
        eventually("every seat", || {
            seated.extend(Client::attach(&self.0));
            seated.len() == SEATS as usize
        });
        assert!(matches!(Client::attach(&self.0), Err(AttachError::Full { .. })));
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(self.0.segment_path());
        let _ = std::fs::remove_file(format!("{}+lock", self.0.segment_path().display()));
    }
}

fn eventually(what: &str, mut check: impl FnMut() -> bool) {
    let began = Instant::now();
    while !check() {
        assert!(began.elapsed() < PATIENCE, "hung waiting for {what}");
        std::thread::yield_now();
    }
}

fn pause(random: &mut fastrand::Rng, most_us: u64) {
    std::thread::sleep(Duration::from_micros(random.u64(..most_us)));
}

/// Whatever state the others are in, a client gets new frames and can write the setting.
fn assert_served(witness: &mut Client) {
    let before = check_frame(witness, VALUES as usize);
    eventually("a new frame", || {
        witness.wait(PATIENCE) && check_frame(witness, VALUES as usize) > before
    });
    check_setting(witness);
    witness.write_setting(&filled(200)).unwrap();
}

#[test]
fn stopped_and_killed_readers_and_writers_tear_nothing_hang_nobody_and_leak_no_seat() {
    const PARTS: [&str; 5] = ["reader", "reader", "snatcher", "writer", "writer"];
    let (arena, mut random) = (Arena::new("clients"), fastrand::Rng::with_seed(1));
    let mut backend = Victim::start(&arena.0, "backend");
    let mut witness = Client::attach_within(&arena.0, PATIENCE).unwrap();
    let mut victims = PARTS.map(|part| Victim::start(&arena.0, part));
    let (mut kills, mut stops) = (0, 0);
    while kills < 1000 || stops < 1000 {
        let chosen = random.usize(..PARTS.len());
        let victim = &mut victims[chosen];
        pause(&mut random, 1000);
        if random.u8(..3) == 0 {
            victim.kill();
            *victim = Victim::start(&arena.0, PARTS[chosen]);
            // Mostly it gets to work; sometimes the next blow finds it still attaching.
            if random.u8(..4) != 0 {
                victim.await_work();
            }
            kills += 1;
        } else if victim.stopped {
            victim.signal(Signal::CONT);
        } else {
            victim.signal(Signal::STOP);
            stops += 1;
        }
        assert_served(&mut witness);
    }
    // With every writer stopped, wherever that is, a write still lands.
    victims.iter_mut().for_each(|victim| victim.signal(Signal::STOP));
    eventually("the setting", || {
        witness.write_setting(&filled(201)).is_ok()
            && witness.wait(PATIENCE)
            && check_setting(&witness) == 201
    });
    victims.iter_mut().for_each(Victim::kill);
    drop(witness);
    arena.assert_no_seat_leaked();
    backend.kill();
}

#[test]
fn stopped_and_killed_backend_tears_nothing_and_its_clients_find_each_successor() {
    play_part();
    let (arena, mut random) = (Arena::new("backend"), fastrand::Rng::with_seed(2));
    let mut clients = ["reader", "writer"].map(|part| Victim::start(&arena.0, part));
    for _ in 0..1000 {
        if random.u8(..8) == 0 {
            // This one dies at some point of its start, perhaps with the segment half made.
            let mut stillborn = Victim::start(&arena.0, "backend");
            pause(&mut random, 4000);
            stillborn.kill();
        }
        let mut backend = Victim::start(&arena.0, "backend");
        let mut witness = Client::attach_within(&arena.0, PATIENCE).unwrap();
        clients.iter_mut().for_each(Victim::await_work);
        assert_served(&mut witness);
        pause(&mut random, 300);
        backend.signal(Signal::STOP);
        check_frame(&mut witness, VALUES as usize);
        if random.bool() {
            backend.signal(Signal::CONT);
            pause(&mut random, 300);
        }
        backend.kill();
        check_frame(&mut witness, VALUES as usize);
        check_setting(&witness);
    }
    clients.iter_mut().for_each(Victim::kill);
    let _last = Victim::start(&arena.0, "backend");
    arena.assert_no_seat_leaked();
}
