//! Runs the command as a user would, in a folder and on a bus that belong to one test.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use ironbird_bus::{BusName, Client};
use ironbird_world::wgs84::Geodetic;
use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::Value;
use tempfile::TempDir;

use super::process::{Ended, Process};
use super::wait::{TIMEOUT, wait_until};

/// The path of the command under test.
pub(crate) const IRONBIRD: &str = env!("CARGO_BIN_EXE_ironbird");
/// The root folder of the repository.
pub(crate) const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// Returns the path of something that cargo has built beside the command, such as
/// `examples/client`.
pub(crate) fn built_path(name: &str) -> String {
    Path::new(IRONBIRD).with_file_name(name).display().to_string()
}

/// Returns a number that no other caller in this process gets.
fn unique_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A working folder and a bus name that no other test has.
///
/// A method that takes `arguments` as one string splits it at spaces, with no shell and no quoting.
pub(crate) struct Rig {
    folder: TempDir,
    pub(crate) bus: BusName,
    /// The name of the X display, if the test has one.
    pub(crate) screen: Option<String>,
    /// More environment variables for every program that the rig starts.
    pub(crate) environment: Vec<(&'static str, String)>,
    /// The command that `ironbird` is run through, if the rig is on a host of its own.
    pub(super) wrapper: Vec<String>,
}

// The rig's files.
impl Rig {
    pub(crate) fn new() -> Self {
        let bus = format!("test-{}-{}", std::process::id(), unique_number()).parse().unwrap();
        Self {
            folder: TempDir::new().unwrap(),
            bus,
            screen: None,
            environment: Vec::new(),
            wrapper: Vec::new(),
        }
    }

    /// Returns the absolute path of a file in the rig's folder.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file, and makes the folders that lead to it.
    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub(crate) fn read_text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Reads a file as JSON.
    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub(crate) fn make_named_pipe(&self, name: &str) {
        mkfifoat(CWD, self.path(name), Mode::RWXU).unwrap();
    }

    /// Lists the files that the rig's bus has in `/dev/shm`.
    pub(crate) fn bus_files(&self) -> Vec<PathBuf> {
        let segment = self.bus.segment_path();
        let lock = PathBuf::from(format!("{}+lock", segment.display()));
        [segment, lock].into_iter().filter(|path| path.exists()).collect()
    }
}

// Starting programs, and running them to their end.
impl Rig {
    /// Starts any program in the rig's folder and environment.
    pub(crate) fn start_program(&self, program: &str, arguments: &[&str]) -> Process {
        let mut command = Command::new(program);
        command.args(arguments);
        command.current_dir(&self.folder);
        command.env("IRONBIRD_BUS", self.bus.to_string());
        command.env("XDG_RUNTIME_DIR", self.folder.path());

        // No test may reach the desktop of the person who runs it.
        match &self.screen {
            Some(screen) => command.env("DISPLAY", screen),
            None => command.env_remove("DISPLAY"),
        };
        command.env("ALSA_CONFIG_PATH", self.path("alsa.conf"));
        let dbus_address = format!("unix:path={}", self.path("dbus").display());
        command.env("DBUS_SESSION_BUS_ADDRESS", format!("{dbus_address}-session"));
        command.env("DBUS_SYSTEM_BUS_ADDRESS", format!("{dbus_address}-system"));
        command.envs(self.environment.iter().cloned());

        let stdout_path = self.path(&format!("{}.out", unique_number()));
        let stderr_path = self.path(&format!("{}.err", unique_number()));
        Process::spawn(command, stdout_path, stderr_path)
    }

    /// Runs a program that must succeed, and returns its standard output.
    #[track_caller]
    pub(crate) fn output_of(&self, program: &str, arguments: &[&str]) -> String {
        let ended = self.start_program(program, arguments).end();
        ended.assert_status(0);
        ended.stdout
    }

    /// Starts `ironbird`.
    pub(crate) fn start(&self, arguments: &str) -> Process {
        let mut words: Vec<_> = self.wrapper.iter().map(String::as_str).collect();
        words.push(IRONBIRD);
        words.extend(arguments.split(' '));
        self.start_program(words[0], &words[1..])
    }

    /// Starts one of the commands in `examples/`.
    pub(crate) fn start_example(&self, name: &str, arguments: &str) -> Process {
        let words: Vec<_> = arguments.split(' ').collect();
        self.start_program(&built_path(&format!("examples/{name}")), &words)
    }

    /// Starts a backend, and returns once its loop is running.
    pub(crate) fn fly(&self, arguments: &str) -> Process {
        let backend = self.start(arguments);
        backend.wait_for_stderr("Ctrl-C ends the run");
        self.wait_for_frames();
        backend
    }

    /// Starts `ironbird trace`, and returns once it is listening.
    pub(crate) fn trace(&self, arguments: &str) -> Process {
        let tracer = self.start(&format!("trace {arguments}"));
        tracer.wait_for_stderr("tracing");
        tracer
    }

    /// Runs `ironbird` to its end, whatever its status.
    pub(crate) fn run(&self, arguments: &str) -> Ended {
        self.start(arguments).end()
    }

    /// Runs `ironbird`, which must succeed, and returns its standard output.
    #[track_caller]
    pub(crate) fn succeed(&self, arguments: &str) -> String {
        let ended = self.run(arguments);
        ended.assert_status(0);
        ended.stdout
    }

    /// Runs `ironbird`, which must end with the status `code` and write `words` to either stream.
    #[track_caller]
    pub(crate) fn expect_end(&self, arguments: &str, code: i32, words: &str) -> Ended {
        let ended = self.run(arguments);
        ended.assert_status(code);
        let has_words = ended.stdout.contains(words) || ended.stderr.contains(words);
        assert!(has_words, "no {words:?} in {ended:?}");
        ended
    }

    /// Runs `ironbird`, which must refuse its input with status 2 and these `words`.
    #[track_caller]
    pub(crate) fn refuse(&self, arguments: &str, words: &str) {
        self.expect_end(arguments, 2, words);
    }

    /// Flies an unpaced run that must succeed, and returns its report.
    #[track_caller]
    pub(crate) fn fly_unpaced(&self, arguments: &str) -> Value {
        self.succeed(&format!("run --headless --unpaced --report report.json {arguments}"));
        self.json("report.json")
    }

    /// Flies an unpaced run under `--enforce`, whose verdict must be FAILED, and returns its
    /// report.
    #[track_caller]
    pub(crate) fn fly_unpaced_and_fail(&self, arguments: &str) -> Value {
        let flags = "--headless --unpaced --enforce --report report.json";
        self.expect_end(&format!("run {flags} {arguments}"), 3, "FAILED");
        self.json("report.json")
    }

    /// Runs a bash script, in which `$0` is `ironbird`.
    pub(crate) fn shell(&self, script: &str) -> Ended {
        self.start_program("bash", &["-c", script, IRONBIRD]).end()
    }
}

// Reading the properties of the run that is on the rig's bus.
impl Rig {
    /// Reads the properties that match `patterns` with `ironbird get`, as an object keyed by path.
    #[track_caller]
    pub(crate) fn get_all(&self, patterns: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("get --json {patterns}"))).unwrap()
    }

    /// Reads one property with `ironbird get`. A boolean is returned as 0 or 1.
    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> f64 {
        let value = &self.get_all(path)[path];
        value.as_f64().or(value.as_bool().map(f64::from)).unwrap()
    }

    /// Waits until the property at `path` meets `condition`. A boolean is given as 0 or 1.
    ///
    /// This polls as a client of the bus, which costs far less than starting a command each time.
    #[track_caller]
    pub(crate) fn becomes(&self, path: &str, condition: impl Fn(f64) -> bool) {
        wait_until(path, || {
            let client = Client::attach_within(&self.bus, TIMEOUT).unwrap();
            condition(client.number(path).unwrap())
        });
    }

    /// Waits until the loop has run several more frames.
    pub(crate) fn wait_for_frames(&self) {
        let frame = self.get("sim.frame");
        self.becomes("sim.frame", |later| later > frame + 5.0);
    }

    /// Returns the offset north, east and up from one entity or drone to another, in the same
    /// simulation frame. The two must be near each other.
    #[track_caller]
    pub(crate) fn offset_neu_m(&self, from: &str, to: &str) -> [f64; 3] {
        let values = self.get_all(&format!("{from}.* {to}.*"));
        let origin = position_of(&values, from);
        let target = position_of(&values, to);
        let ned_m = origin.ecef_from_ned().inverse() * (target.to_ecef() - origin.to_ecef());
        [ned_m.x, ned_m.y, -ned_m.z]
    }
}

/// Picks an entity's position out of the answer of `ironbird get --json`.
fn position_of(values: &Value, entity: &str) -> Geodetic {
    let number = |key: &str| values[format!("{entity}.{key}")].as_f64().unwrap();
    Geodetic::from_degrees(number("latitude_deg"), number("longitude_deg"), number("altitude_m"))
}

impl Drop for Rig {
    fn drop(&mut self) {
        for path in self.bus_files() {
            let _ = fs::remove_file(path);
        }
    }
}
