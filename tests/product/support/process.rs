//! Child processes of a test: their output, their threads, their signals and their end.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use serde_json::Value;

use super::wait::{wait_for, wait_until};

/// How long a dropped process has to obey SIGTERM before it is killed.
const TERMINATION_TIMEOUT: Duration = Duration::from_secs(5);

/// The `stat` file that `/proc` has for a process or a thread. `man 5 proc_pid_stat` lists its
/// fields.
pub(crate) struct ProcStat(String);

impl ProcStat {
    /// Reads the file in a folder such as `/proc/self`. Returns `None` if the process has gone.
    pub(crate) fn read(folder: impl Into<PathBuf>) -> Option<Self> {
        fs::read_to_string(folder.into().join("stat")).ok().map(Self)
    }

    /// Returns a field by the manual's number. The name, which is field 2, may contain spaces.
    fn field(&self, number: usize) -> Option<&str> {
        let (_, after_name) = self.0.rsplit_once(") ")?;
        after_name.split(' ').nth(number - 3)
    }

    fn number(&self, field: usize) -> Option<u32> {
        self.field(field)?.parse().ok()
    }

    /// Returns the state's letter, such as `T` for stopped or `Z` for a zombie.
    pub(crate) fn state(&self) -> Option<&str> {
        self.field(3)
    }

    fn parent_id(&self) -> Option<u32> {
        self.number(4)
    }

    /// Returns the processor on which the thread last ran.
    pub(crate) fn processor(&self) -> Option<u32> {
        self.number(39)
    }

    pub(crate) fn real_time_priority(&self) -> Option<u32> {
        self.number(40)
    }

    pub(crate) fn scheduling_policy(&self) -> Option<u32> {
        self.number(41)
    }
}

pub(crate) fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// Returns whether a process exists and is not a zombie.
pub(crate) fn is_running(pid: u32) -> bool {
    let Some(stat) = ProcStat::read(format!("/proc/{pid}")) else { return false };
    stat.state().is_some_and(|state| state != "Z")
}

/// What a command that has ended has left.
#[derive(Debug)]
pub(crate) struct Ended {
    /// The program and its arguments, which tell a reader of a failure which case it was.
    #[expect(dead_code, reason = "only `Debug` reads it")]
    command: String,
    /// The exit status, or `None` if a signal ended the command.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ended {
    #[track_caller]
    pub(crate) fn assert_status(&self, code: i32) {
        assert_eq!(self.code, Some(code), "{self:?}");
    }

    #[track_caller]
    pub(crate) fn assert_stdout_contains(&self, text: &str) {
        assert!(self.stdout.contains(text), "standard output lacks {text:?}: {self:?}");
    }

    #[track_caller]
    pub(crate) fn assert_stderr_contains(&self, text: &str) {
        assert!(self.stderr.contains(text), "standard error lacks {text:?}: {self:?}");
    }
}

/// A running child process, whose output goes to files. Dropping it ends the process.
pub(crate) struct Process {
    child: Child,
    command: String,
    stdout_path: PathBuf,
    stderr_path: PathBuf,
}

impl Process {
    pub(super) fn spawn(mut command: Command, stdout_path: PathBuf, stderr_path: PathBuf) -> Self {
        command.stdin(Stdio::null());
        command.stdout(File::create(&stdout_path).unwrap());
        command.stderr(File::create(&stderr_path).unwrap());

        let program = command.get_program().display().to_string();
        let arguments: Vec<_> = command.get_args().collect();
        let description = format!("{program} {arguments:?}");
        let child =
            command.spawn().unwrap_or_else(|error| panic!("{program}: {error}; run scripts/test"));
        Self { child, command: description, stdout_path, stderr_path }
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn signal(&self, sent: Signal) {
        signal(self.id(), sent);
    }

    /// Makes every write past `bytes` in a file fail, as on a full disk. `None` lifts the limit.
    pub(crate) fn limit_file_size(&self, bytes: Option<u64>) {
        let limit = Rlimit { current: bytes, maximum: None };
        prlimit(Pid::from_raw(self.id() as i32), Resource::Fsize, limit).unwrap();
    }

    /// Returns the ids of the processes that this one has started.
    pub(crate) fn children(&self) -> Vec<u32> {
        let entries = fs::read_dir("/proc").unwrap();
        let pids = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let parent_of = |pid: u32| ProcStat::read(format!("/proc/{pid}"))?.parent_id();
        pids.filter(|&pid| parent_of(pid) == Some(self.id())).collect()
    }

    pub(crate) fn threads(&self) -> Vec<ProcStat> {
        let tasks = fs::read_dir(format!("/proc/{}/task", self.id())).unwrap();
        tasks.filter_map(|task| ProcStat::read(task.ok()?.path())).collect()
    }

    /// Finds the first thread whose `stat` contains `text`. That file starts with `ID (NAME)`.
    pub(crate) fn find_thread(&self, text: &str) -> Option<ProcStat> {
        self.threads().into_iter().find(|ProcStat(line)| line.contains(text))
    }

    /// Returns what the process has written to standard output so far.
    pub(crate) fn stdout(&self) -> String {
        fs::read_to_string(&self.stdout_path).unwrap()
    }

    /// Returns what the process has written to standard error so far.
    pub(crate) fn stderr(&self) -> String {
        fs::read_to_string(&self.stderr_path).unwrap()
    }

    /// Parses each whole line of standard output so far as JSON.
    pub(crate) fn json_lines(&self) -> Vec<Value> {
        let stdout = self.stdout();
        let whole_lines = stdout.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Waits until standard error contains `text`, and fails at once if the process ends without
    /// it.
    #[track_caller]
    pub(crate) fn wait_for_stderr(&self, text: &str) {
        wait_until(text, || {
            // This is read first, so that what the process writes as it ends is not missed.
            let was_running = is_running(self.id());
            let is_found = self.stderr().contains(text);
            assert!(is_found || was_running, "it ended without saying {text:?}");
            is_found
        });
    }

    /// Waits until standard output contains `text`.
    #[track_caller]
    pub(crate) fn wait_for_stdout(&self, text: &str) {
        wait_until(text, || self.stdout().contains(text));
    }

    /// Waits for the process to end by itself.
    pub(crate) fn end(mut self) -> Ended {
        let status = wait_for("the process's end", || self.child.try_wait().unwrap());
        Ended {
            command: self.command.clone(),
            code: status.code(),
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }

    /// Sends a signal, and waits for the process to end.
    pub(crate) fn end_by(self, signal: Signal) -> Ended {
        self.signal(signal);
        self.end()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let stderr = fs::read_to_string(&self.stderr_path).unwrap_or_default();
            eprintln!("standard error of process {}:\n{stderr}", self.id());
        }
        // SIGTERM comes before SIGKILL, so that a wrapper passes it on and Xvfb removes its socket.
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal(Signal::TERM);
            self.signal(Signal::CONT);
        }
        let signalled_at = Instant::now();
        while is_running(self.id()) && signalled_at.elapsed() < TERMINATION_TIMEOUT {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
