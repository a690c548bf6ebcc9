//! Processes that a benchmark starts.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::ironbird;

/// A process of ours, which ends when this is dropped.
pub(crate) struct Running(pub(crate) Child);

impl Running {
    /// With its output thrown away.
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        Ok(Self(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .with_context(|| format!("{command:?}"))?,
        ))
    }

    /// The share of one processor that all its threads take in the next `seconds`, in per cent.
    pub(crate) fn cpu_percent(&self, seconds: u64) -> Result<f64> {
        let running_ns = || -> Result<u64> {
            let of = |task: std::fs::DirEntry| {
                std::fs::read_to_string(task.path().join("schedstat"))
                    .ok()?
                    .split(' ')
                    .next()?
                    .parse::<u64>()
                    .ok()
            };
            Ok(std::fs::read_dir(format!("/proc/{}/task", self.0.id()))?
                .flatten()
                .filter_map(of)
                .sum())
        };
        let (before_ns, began) = (running_ns()?, Instant::now());
        std::thread::sleep(Duration::from_secs(seconds));
        Ok(100.0 * (running_ns()? - before_ns) as f64 / began.elapsed().as_nanos() as f64)
    }

    pub(crate) fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.0), signal)?)
    }

    pub(crate) fn memory_mib(&self) -> Result<f64> {
        let text = std::fs::read_to_string(format!("/proc/{}/smaps_rollup", self.0.id()))?;
        let kib =
            text.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next());
        Ok(kib.context("no Pss")?.parse::<f64>()? / 1024.0)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            let _ = (self.signal(Signal::TERM), self.signal(Signal::CONT), self.0.wait());
        }
    }
}

pub(crate) fn backend(arguments: &[&str]) -> Result<Running> {
    Running::start(ironbird()?.args(["run", "--headless", "--duration", "120"]).args(arguments))
}

/// By its name, since a run puts a new file in the place of the old.
pub(crate) fn read_report(path: &Path) -> Result<Value> {
    serde_json::from_slice(&std::fs::read(path)?).context("the run gave no report")
}

/// A run that is ended before its `--duration` has not passed, and can still have held its budget.
pub(crate) fn held_its_budget(report: &Value) -> bool {
    report["breaches"].as_array().is_some_and(Vec::is_empty)
}

/// A backend that is to give its report.
pub(crate) struct Reporting {
    pub(crate) process: Running,
    report: NamedTempFile,
}

impl Reporting {
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        let report = tempfile::Builder::new().suffix(".json").tempfile()?;
        Ok(Self { process: Running::start(command.arg("--report").arg(report.path()))?, report })
    }

    /// Waits until it ends by itself.
    pub(crate) fn wait(mut self) -> Result<Value> {
        self.process.0.wait()?;
        self.end()
    }

    pub(crate) fn end(self) -> Result<Value> {
        drop(self.process);
        read_report(self.report.path())
    }
}
