//! Runs real processes on one bus, and stops and kills them at seeded random moments.
//!
//! Each child is this test program again, in the role that its environment names.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ironbird_bus::{AttachError, Backend, BusName, Client, Plan, monotonic_ns, sleep_until};
use ironbird_world::message::Outcome;
use ironbird_world::property::Catalogue;
use ironbird_world::settings::Channels;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};
use zerocopy::{FromZeros, IntoBytes};

const SLOTS: u32 = 8;
const VALUES: usize = 4096;
/// The time-out only turns a hang into a failure.
const TIMEOUT: Duration = Duration::from_secs(60);
/// The byte that a child writes to standard error once it has checked a frame of a new backend.
const WORKING: u8 = 1;

/// What a child process does.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Backend,
    /// Checks whole frames.
    Reader,
    /// Checks one value of each frame, and so spends its time inside the frames' locks.
    FastReader,
    /// Also writes a setting over and over, and so spends its time inside that lock.
    Writer,
}

impl Role {
    const ALL: [Self; 4] = [Self::Backend, Self::Reader, Self::FastReader, Self::Writer];

    fn name(self) -> String {
        format!("{self:?}")
    }
}

/// Every value depends on its frame's sequence, so that a value of any other frame shows.
fn expected_value(sequence: u64, index: usize) -> f64 {
    (sequence.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(index as u32 % 64) >> 12) as f64
}

/// Checks the first `value_count` values of the newest frame, and returns its sequence. Returns
/// `None` if stopped readers hold the locks of both of the last frames.
fn check_frame(client: &mut Client, value_count: usize) -> Option<u64> {
    let frame = client.frame().ok()?;
    let sequence = frame.info.sequence;
    for (index, &value) in frame.values[..value_count].iter().enumerate() {
        assert!(value == expected_value(sequence, index), "torn frame");
    }
    Some(sequence)
}

fn setting_filled_with(byte: u8) -> Channels {
    let mut setting = Channels::new_zeroed();
    setting.as_mut_bytes().fill(byte);
    setting
}

/// Checks that the setting is filled with one byte, and returns that byte.
fn check_setting(client: &Client) -> u8 {
    let setting: Channels = client.setting();
    let byte = setting.as_bytes()[0];
    assert!(setting.as_bytes() == setting_filled_with(byte).as_bytes(), "torn setting");
    byte
}

fn run_backend(bus: &BusName) -> ! {
    let catalogue = Catalogue::default();
    let plan = Plan { values: VALUES as u32, ..Plan::empty(5000, SLOTS, &catalogue) };
    let (mut backend, mut housekeeper) = Backend::create(bus, plan).unwrap();
    let mut sequence = 0;
    loop {
        sequence += 1;
        backend.drain(16, |_| Outcome::Relayed);
        backend.publish(monotonic_ns(), 0, |frame| {
            for (index, value) in frame.values.iter_mut().enumerate() {
                *value = expected_value(sequence, index);
            }
            0
        });
        backend.signal();
        assert_eq!(backend.losses().unpublished, 0, "a client cost the loop a frame");
        if sequence % 50 == 0 {
            housekeeper.poll(|_| {});
        }
        sleep_until(monotonic_ns() + 20_000);
    }
}

fn run_client(bus: &BusName, role: Role) -> ! {
    let mut client = Client::attach_within(bus, TIMEOUT).unwrap();
    let value_count = if role == Role::Reader { VALUES } else { 1 };
    let mut reported_instance = 0;
    let mut last_sequence = 0;
    loop {
        client.wait(Duration::from_millis(1));
        let is_new_backend = client.instance() != reported_instance;
        if is_new_backend {
            last_sequence = 0;
        }
        let Some(sequence) = check_frame(&mut client, value_count) else { continue };
        assert!(last_sequence <= sequence, "time ran backwards");
        last_sequence = sequence;
        check_setting(&client);
        if role == Role::Writer {
            for byte in 1..40 {
                // A full ring or a dead backend may refuse the write, but neither may hang it.
                let _ = client.write_setting(&setting_filled_with(byte));
            }
        }
        if is_new_backend {
            reported_instance = client.instance();
            std::io::stderr().write_all(&[WORKING]).unwrap();
        }
    }
}

/// Children enter here, by way of the last test. It returns only in the test's own process.
fn run_role_if_child() {
    let Ok(role_name) = std::env::var("TORTURE_ROLE") else { return };
    set_parent_process_death_signal(Some(Signal::KILL)).unwrap();
    let bus = std::env::var("TORTURE_BUS").unwrap().parse().unwrap();
    match Role::ALL.into_iter().find(|role| role.name() == role_name).unwrap() {
        Role::Backend => run_backend(&bus),
        role => run_client(&bus, role),
    }
}

struct ChildProcess {
    process: Child,
    is_stopped: bool,
}

impl ChildProcess {
    fn start(bus: &BusName, role: Role) -> Self {
        let process = Command::new(std::env::current_exe().unwrap())
            .args(["stopped_and_killed_backend", "--nocapture"])
            .env("TORTURE_ROLE", role.name())
            .env("TORTURE_BUS", bus.to_string())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self { process, is_stopped: false }
    }

    fn signal(&mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
        self.is_stopped = signal == Signal::STOP;
    }

    /// Reads the child's standard error to its end, without the bytes that say it is working.
    fn error_output(&mut self) -> String {
        let mut output = String::new();
        self.process.stderr.as_mut().unwrap().read_to_string(&mut output).unwrap();
        output.replace(char::from(WORKING), "")
    }

    fn wait_until_working(&mut self) {
        let stderr = self.process.stderr.as_mut().unwrap();
        let timeout = TIMEOUT.try_into().unwrap();
        let ready = poll(&mut [PollFd::new(stderr, PollFlags::IN)], Some(&timeout));
        assert_eq!(ready, Ok(1), "a client hung");
        let mut byte = [0];
        let is_working = stderr.read_exact(&mut byte).is_ok() && byte == [WORKING];
        assert!(is_working, "{}", self.error_output());
    }

    /// Kills the child. One that had found a fault would have ended by itself, and said why.
    fn kill(&mut self) {
        self.signal(Signal::KILL);
        let status = self.process.wait().unwrap();
        assert_eq!(self.error_output(), "");
        assert_eq!(status.signal(), Some(Signal::KILL.as_raw()));
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The name of one test's bus. Its last backend is killed, so this removes the files that are left.
struct TestBus {
    name: BusName,
}

impl TestBus {
    fn new(test: &str) -> Self {
        Self { name: format!("test-torture-{test}-{}", std::process::id()).parse().unwrap() }
    }

    /// Checks that every client slot can be taken, and no more.
    fn assert_no_slot_leaked(&self) {
        let mut clients = Vec::new();
        eventually("every client slot", || {
            if let Ok(client) = Client::attach(&self.name) {
                clients.push(client);
            }
            clients.len() == SLOTS as usize
        });
        assert!(matches!(Client::attach(&self.name), Err(AttachError::Full { .. })));
    }
}

impl Drop for TestBus {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(self.name.segment_path());
        let _ = std::fs::remove_file(format!("{}+lock", self.name.segment_path().display()));
    }
}

fn eventually(what: &str, mut is_true: impl FnMut() -> bool) {
    let started_at = Instant::now();
    while !is_true() {
        assert!(started_at.elapsed() < TIMEOUT, "hung waiting for {what}");
        std::thread::yield_now();
    }
}

fn pause(random: &mut fastrand::Rng, max_us: u64) {
    std::thread::sleep(Duration::from_micros(random.u64(..max_us)));
}

/// Checks that a client gets new frames and can write the setting, whatever state the others are in.
fn assert_served(observer: &mut Client) {
    let before = check_frame(observer, VALUES);
    eventually("a new frame", || observer.wait(TIMEOUT) && check_frame(observer, VALUES) > before);
    check_setting(observer);
    observer.write_setting(&setting_filled_with(200)).unwrap();
}

#[test]
fn stopped_and_killed_readers_and_writers_tear_nothing_hang_nobody_and_leak_no_slot() {
    const ROLES: [Role; 5] =
        [Role::Reader, Role::Reader, Role::FastReader, Role::Writer, Role::Writer];
    let bus = TestBus::new("clients");
    let mut random = fastrand::Rng::with_seed(1);
    let mut backend = ChildProcess::start(&bus.name, Role::Backend);
    let mut observer = Client::attach_within(&bus.name, TIMEOUT).unwrap();
    let mut children = ROLES.map(|role| ChildProcess::start(&bus.name, role));
    let mut kills = 0;
    let mut stops = 0;
    while kills < 1000 || stops < 1000 {
        let chosen = random.usize(..ROLES.len());
        let child = &mut children[chosen];
        pause(&mut random, 1000);
        if random.u8(..3) == 0 {
            child.kill();
            *child = ChildProcess::start(&bus.name, ROLES[chosen]);
            // Mostly the child gets to work. Sometimes the next signal finds it still attaching.
            if random.u8(..4) != 0 {
                child.wait_until_working();
            }
            kills += 1;
        } else if child.is_stopped {
            child.signal(Signal::CONT);
        } else {
            child.signal(Signal::STOP);
            stops += 1;
        }
        assert_served(&mut observer);
    }

    // With every writer stopped, wherever that is, a write still takes effect.
    for child in &mut children {
        child.signal(Signal::STOP);
    }
    eventually("the setting", || {
        observer.write_setting(&setting_filled_with(201)).is_ok()
            && observer.wait(TIMEOUT)
            && check_setting(&observer) == 201
    });

    for child in &mut children {
        child.kill();
    }
    drop(observer);
    bus.assert_no_slot_leaked();
    backend.kill();
}

#[test]
fn stopped_and_killed_backend_tears_nothing_and_its_clients_find_each_successor() {
    run_role_if_child();
    let bus = TestBus::new("backend");
    let mut random = fastrand::Rng::with_seed(2);
    let mut clients = [Role::Reader, Role::Writer].map(|role| ChildProcess::start(&bus.name, role));
    for _ in 0..1000 {
        if random.u8(..8) == 0 {
            // This backend dies at some point of its start, perhaps with the segment half made.
            let mut short_lived = ChildProcess::start(&bus.name, Role::Backend);
            pause(&mut random, 4000);
            short_lived.kill();
        }
        let mut backend = ChildProcess::start(&bus.name, Role::Backend);
        let mut observer = Client::attach_within(&bus.name, TIMEOUT).unwrap();
        for client in &mut clients {
            client.wait_until_working();
        }
        assert_served(&mut observer);

        pause(&mut random, 300);
        backend.signal(Signal::STOP);
        check_frame(&mut observer, VALUES);
        if random.bool() {
            backend.signal(Signal::CONT);
            pause(&mut random, 300);
        }
        backend.kill();
        check_frame(&mut observer, VALUES);
        check_setting(&observer);
    }
    for client in &mut clients {
        client.kill();
    }
    let _last_backend = ChildProcess::start(&bus.name, Role::Backend);
    bus.assert_no_slot_leaked();
}
