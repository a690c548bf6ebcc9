//! Starts child processes, measures them, and ends them.

use std::fs::{self, DirEntry};
use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};

use super::command::ironbird;

/// A child process, which is ended when this is dropped.
pub(crate) struct Process {
    child: Child,
}

impl Process {
    /// Starts a command with its output discarded.
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self { child: spawned.with_context(|| format!("{command:?}"))? })
    }

    /// Starts a command whose standard output is to be read through [`Self::take_stdout`].
    pub(crate) fn start_piped(command: &mut Command) -> Result<Self> {
        Ok(Self { child: command.stdout(Stdio::piped()).spawn()? })
    }

    pub(crate) fn take_stdout(&mut self) -> Result<BufReader<ChildStdout>> {
        Ok(BufReader::new(self.child.stdout.take().context("no output")?))
    }

    pub(crate) fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// Waits until the process has ended.
    pub(crate) fn wait(&mut self) -> Result<ExitStatus> {
        Ok(self.child.wait()?)
    }

    /// Returns the percentage of one processor that all the process's threads take in the next
    /// `seconds`.
    pub(crate) fn cpu_percent(&self, seconds: u64) -> Result<f64> {
        let before_ns = self.cpu_time_ns()?;
        let began = Instant::now();
        std::thread::sleep(Duration::from_secs(seconds));
        let used_ns = self.cpu_time_ns()? - before_ns;
        Ok(100.0 * used_ns as f64 / began.elapsed().as_nanos() as f64)
    }

    /// Returns the process's proportional set size.
    pub(crate) fn memory_mib(&self) -> Result<f64> {
        let text = fs::read_to_string(self.proc_path("smaps_rollup"))?;
        let kib_text =
            text.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next());
        let kib: f64 = kib_text.context("no Pss")?.parse()?;
        Ok(kib / 1024.0)
    }

    /// Returns how many file descriptors the process has open.
    pub(crate) fn descriptor_count(&self) -> Result<usize> {
        Ok(fs::read_dir(self.proc_path("fd"))?.count())
    }

    fn cpu_time_ns(&self) -> Result<u64> {
        let tasks = fs::read_dir(self.proc_path("task"))?.flatten();
        Ok(tasks.filter_map(|task| thread_cpu_time_ns(&task)).sum())
    }

    fn proc_path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.child.id()).into()
    }
}

/// Returns `None` for a thread that has just ended.
fn thread_cpu_time_ns(task: &DirEntry) -> Option<u64> {
    let statistics = fs::read_to_string(task.path().join("schedstat")).ok()?;
    statistics.split(' ').next()?.parse().ok()
}

impl Drop for Process {
    fn drop(&mut self) {
        let is_running = matches!(self.child.try_wait(), Ok(None));
        if is_running {
            // These can fail only if the process has ended meanwhile, which is what is wanted.
            let _ = self.signal(Signal::TERM);
            // A stopped process acts on the first signal only once it has been continued.
            let _ = self.signal(Signal::CONT);
            let _ = self.child.wait();
        }
    }
}

/// Starts a headless backend that runs for two minutes, or until it is dropped.
pub(crate) fn start_backend(arguments: &[&str]) -> Result<Process> {
    Process::start(ironbird()?.args(["run", "--headless", "--duration", "120"]).args(arguments))
}
