//! Runs the command as a user would. Nothing here asserts a time; it waits for conditions.

pub(crate) mod dis;
pub(crate) mod hosts;
pub(crate) mod mobiflight;
pub(crate) mod picture;
mod placard;
pub(crate) mod pty;
pub(crate) mod stick;
mod tape;
pub(crate) mod xvfb;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use ironbird_bus::{BusName, Client};
use ironbird_world::wgs84::Geodetic;
pub(crate) use rustix::process::Signal;
use rustix::process::{Pid, Resource, Rlimit, kill_process, prlimit};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const IRONBIRD: &str = env!("CARGO_BIN_EXE_ironbird");
/// It only turns a hang into a failure.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
const SHORTEST_POLL: Duration = Duration::from_millis(10);
const LONGEST_POLL: Duration = Duration::from_millis(100);

/// Polls until `check` gives a value.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "never happened: {what}");
        // Many checks start a process, so a long wait looks less often.
        std::thread::sleep((began.elapsed() / 2).clamp(SHORTEST_POLL, LONGEST_POLL));
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    wait_for(what, || check().then_some(()));
}

/// The number at a JSON pointer.
#[track_caller]
pub(crate) fn figure(all: &Value, pointer: &str) -> f64 {
    all.pointer(pointer).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {pointer} in {all}"))
}

pub(crate) fn is_near(found: [f64; 3], wanted: [f64; 3], within: f64) -> bool {
    found.into_iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < within)
}

/// A loopback address on which nothing listens for datagrams.
pub(crate) fn spare_address() -> String {
    dis::Tap::new().address()
}

pub(crate) fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

pub(crate) fn is_running(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with('Z'))
}

/// A working folder and a bus name that no other test has.
pub(crate) struct Rig {
    folder: TempDir,
    pub(crate) bus: BusName,
    /// The X display, if the test has one.
    pub(crate) screen: Option<String>,
    /// More variables for every program that it starts.
    pub(crate) environment: Vec<(&'static str, String)>,
    /// The command that `ironbird` is run through, if it is on a host of its own.
    within: Vec<String>,
}

/// A command that has ended.
#[derive(Debug)]
pub(crate) struct Ended {
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

fn unique() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Rig {
    pub(crate) fn new() -> Self {
        let bus = format!("test-{}-{}", std::process::id(), unique()).parse().unwrap();
        Self {
            folder: TempDir::new().unwrap(),
            bus,
            screen: None,
            environment: Vec::new(),
            within: Vec::new(),
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    /// Starts any program in this rig's folder and environment.
    pub(crate) fn start_program(&self, program: &str, arguments: &[&str]) -> Process {
        let [out, err] = ["out", "err"].map(|stream| self.path(&format!("{}.{stream}", unique())));
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).env("IRONBIRD_BUS", self.bus.to_string());
        command.env("XDG_RUNTIME_DIR", self.folder.path());
        command.env_remove("DISPLAY").envs(self.screen.iter().map(|screen| ("DISPLAY", screen)));
        // No test reaches the desktop of the person who runs it.
        let desktop_bus = format!("unix:path={}", self.path("dbus").display());
        command.env("DBUS_SESSION_BUS_ADDRESS", format!("{desktop_bus}-session"));
        command.env("DBUS_SYSTEM_BUS_ADDRESS", format!("{desktop_bus}-system"));
        command.envs(self.environment.iter().cloned());
        command
            .stdin(Stdio::null())
            .stdout(File::create(&out).unwrap())
            .stderr(File::create(&err).unwrap());
        let child =
            command.spawn().unwrap_or_else(|error| panic!("{program}: {error}; run scripts/test"));
        Process { child, out, err }
    }

    /// Runs a program that must succeed, and gives its standard output.
    #[track_caller]
    pub(crate) fn output_of(&self, program: &str, arguments: &[&str]) -> String {
        let ended = self.start_program(program, arguments).end();
        assert_eq!(ended.code, Some(0), "{program}: {ended:?}");
        ended.out
    }

    /// Starts `ironbird` with arguments that are split at spaces.
    pub(crate) fn start(&self, arguments: &str) -> Process {
        let words: Vec<_> = self
            .within
            .iter()
            .map(String::as_str)
            .chain([IRONBIRD])
            .chain(arguments.split(' '))
            .collect();
        self.start_program(words[0], &words[1..])
    }

    /// The same for one of the commands in `examples/`.
    pub(crate) fn start_example(&self, name: &str, arguments: &str) -> Process {
        self.start_program(
            &crate::examples::built(&format!("examples/{name}")),
            &arguments.split(' ').collect::<Vec<_>>(),
        )
    }

    /// Starts a backend, and returns once its loop is running.
    pub(crate) fn fly(&self, arguments: &str) -> Process {
        let backend = self.start(arguments);
        backend.expect("Ctrl-C ends the run");
        self.frames_advance();
        backend
    }

    /// Starts `trace`, and returns once it is listening.
    pub(crate) fn trace(&self, arguments: &str) -> Process {
        let tracer = self.start(&format!("trace {arguments}"));
        tracer.expect("tracing");
        tracer
    }

    pub(crate) fn run(&self, arguments: &str) -> Ended {
        self.start(arguments).end()
    }

    #[track_caller]
    pub(crate) fn succeed(&self, arguments: &str) -> String {
        let ended = self.run(arguments);
        assert_eq!(ended.code, Some(0), "{arguments}: {ended:?}");
        ended.out
    }

    /// Runs a command that must end with this status, and say `words` on one of its streams.
    #[track_caller]
    pub(crate) fn expect_end(&self, arguments: &str, code: i32, words: &str) -> Ended {
        let ended = self.run(arguments);
        let has_said = ended.out.contains(words) || ended.err.contains(words);
        assert!(ended.code == Some(code) && has_said, "{arguments}: no {words:?} in {ended:?}");
        ended
    }

    /// Runs a command that must be refused as bad input, in these `words`.
    #[track_caller]
    pub(crate) fn refuse(&self, arguments: &str, words: &str) {
        self.expect_end(arguments, 2, words);
    }

    /// Flies unpaced under `--enforce`, which must not pass, and gives the report.
    #[track_caller]
    pub(crate) fn rehearse_in_vain(&self, arguments: &str) -> Value {
        let flags = "--headless --unpaced --enforce --report report.json";
        self.expect_end(&format!("run {flags} {arguments}"), 3, "FAILED");
        self.json("report.json")
    }

    /// Runs a script of bash, in which `$0` is the command.
    pub(crate) fn shell(&self, script: &str) -> Ended {
        self.start_program("bash", &["-c", script, IRONBIRD]).end()
    }

    /// Reads properties, from another process.
    #[track_caller]
    pub(crate) fn get_all(&self, patterns: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("get --json {patterns}"))).unwrap()
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> f64 {
        let value = &self.get_all(path)[path];
        value.as_f64().or(value.as_bool().map(f64::from)).unwrap()
    }

    /// Polls as a client of the bus, which costs far less than a command for each look.
    #[track_caller]
    pub(crate) fn becomes(&self, path: &str, test: impl Fn(f64) -> bool) {
        let attach = || Client::attach_within(&self.bus, PATIENCE).unwrap();
        wait_until(path, || test(attach().number(path).unwrap()));
    }

    /// Flies unpaced, and gives the report.
    #[track_caller]
    pub(crate) fn rehearse(&self, arguments: &str) -> Value {
        self.succeed(&format!("run --headless --unpaced --report report.json {arguments}"));
        self.json("report.json")
    }

    /// From one entity or drone to another in one frame: north, east and up. They must be near each other.
    #[track_caller]
    pub(crate) fn apart_m(&self, from: &str, to: &str) -> [f64; 3] {
        let all = self.get_all(&format!("{from}.* {to}.*"));
        let [from, to] = [from, to].map(|name| {
            let [latitude, longitude, altitude] = ["latitude_deg", "longitude_deg", "altitude_m"]
                .map(|key| all[format!("{name}.{key}")].as_f64().unwrap());
            Geodetic::from_degrees(latitude, longitude, altitude)
        });
        let ned_m = from.ecef_from_ned().inverse() * (to.to_ecef() - from.to_ecef());
        [ned_m.x, ned_m.y, -ned_m.z]
    }

    pub(crate) fn frames_advance(&self) {
        let frame = self.get("sim.frame");
        self.becomes("sim.frame", |later| later > frame + 5.0);
    }

    /// What this bus has in /dev/shm.
    pub(crate) fn leftovers(&self) -> Vec<PathBuf> {
        let segment = self.bus.segment_path();
        let lock = PathBuf::from(format!("{}+lock", segment.display()));
        [segment, lock].into_iter().filter(|path| path.exists()).collect()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.leftovers().iter().for_each(|path| _ = fs::remove_file(path));
    }
}

/// A process of ours. It is ended when dropped.
pub(crate) struct Process {
    child: Child,
    out: PathBuf,
    err: PathBuf,
}

impl Process {
    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn signal(&self, sent: Signal) {
        signal(self.child.id(), sent);
    }

    /// Writing past it fails, as on a full disk.
    pub(crate) fn limit_file_size(&self, bytes: Option<u64>) {
        let limit = Rlimit { current: bytes, maximum: None };
        prlimit(Pid::from_raw(self.child.id() as i32), Resource::Fsize, limit).unwrap();
    }

    pub(crate) fn children(&self) -> Vec<u32> {
        let pid = self.child.id();
        let parent = |stat: String| stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok();
        let all = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        all.filter(|other| {
            fs::read_to_string(format!("/proc/{other}/stat")).ok().and_then(parent) == Some(pid)
        })
        .collect()
    }

    /// The `stat` of each.
    pub(crate) fn threads(&self) -> Vec<String> {
        let tasks = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("stat")).ok()).collect()
    }

    pub(crate) fn out(&self) -> String {
        fs::read_to_string(&self.out).unwrap()
    }

    /// The whole lines of standard output so far, as JSON.
    pub(crate) fn lines(&self) -> Vec<Value> {
        let out = self.out();
        let whole = out.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub(crate) fn err(&self) -> String {
        fs::read_to_string(&self.err).unwrap()
    }

    /// Waits until standard error has said `text`.
    #[track_caller]
    pub(crate) fn expect(&self, text: &str) {
        wait_until(text, || {
            let running = is_running(self.child.id());
            let said = self.err().contains(text);
            assert!(said || running, "it ended without saying {text:?}");
            said
        });
    }

    /// Waits until standard output has said `text`.
    #[track_caller]
    pub(crate) fn prints(&self, text: &str) {
        wait_until(text, || self.out().contains(text));
    }

    pub(crate) fn end(mut self) -> Ended {
        let status: ExitStatus = wait_for("the process's end", || self.child.try_wait().unwrap());
        Ended { code: status.code(), out: self.out(), err: self.err() }
    }

    pub(crate) fn end_by(self, signal: Signal) -> Ended {
        self.signal(signal);
        self.end()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "standard error of process {}:\n{}",
                self.child.id(),
                fs::read_to_string(&self.err).unwrap_or_default()
            );
        }
        // SIGTERM first, so that a wrapper passes it on and Xvfb removes its socket.
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            [Signal::TERM, Signal::CONT].into_iter().for_each(|sent| self.signal(sent));
        }
        let told = Instant::now();
        while is_running(self.child.id()) && told.elapsed() < Duration::from_secs(5) {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
