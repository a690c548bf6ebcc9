//! Reads the JSON report that a run writes when it ends.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::process::Process;

/// The report of a run. Its values are found by JSON pointers, such as `/latency_us/work/p99`.
pub(crate) struct Report(Value);

impl Report {
    /// Reads a report by its path. A file that was opened earlier would not do, since a run puts a
    /// new file in the place of the old.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let json =
            serde_json::from_slice(&std::fs::read(path)?).context("the run gave no report")?;
        Ok(Self(json))
    }

    /// Returns the value at `pointer`, which is null if the report has none.
    pub(crate) fn value(&self, pointer: &str) -> &Value {
        self.0.pointer(pointer).unwrap_or(&Value::Null)
    }

    /// Returns a number that the report must have.
    pub(crate) fn number(&self, pointer: &str) -> Result<f64> {
        self.value(pointer).as_f64().with_context(|| format!("the report has no {pointer}"))
    }

    /// Returns a number, or 0 if the report has none, as for a count of something that never
    /// happened.
    pub(crate) fn number_or_zero(&self, pointer: &str) -> f64 {
        self.value(pointer).as_f64().unwrap_or(0.0)
    }

    /// Whether the run held its budget. This does not ask whether it passed, because a run that is
    /// ended before its `--duration` never does.
    pub(crate) fn held_budget(&self) -> bool {
        self.value("/breaches").as_array().is_some_and(Vec::is_empty)
    }

    /// Returns the word that tables show for [`Self::held_budget`].
    pub(crate) fn budget_word(&self) -> &'static str {
        if self.held_budget() { "held" } else { "missed" }
    }
}

/// Makes a temporary file whose name `--report` accepts.
pub(crate) fn report_file() -> Result<NamedTempFile> {
    Ok(tempfile::Builder::new().suffix(".json").tempfile()?)
}

/// A running backend that will write a report.
pub(crate) struct ReportingRun {
    pub(crate) process: Process,
    report_file: NamedTempFile,
}

impl ReportingRun {
    /// Adds `--report` to a command, and starts it.
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        let report_file = report_file()?;
        let process = Process::start(command.arg("--report").arg(report_file.path()))?;
        Ok(Self { process, report_file })
    }

    /// Waits until the run ends by itself, and returns its report.
    pub(crate) fn wait(mut self) -> Result<Report> {
        self.process.wait()?;
        self.stop()
    }

    /// Ends the run now, and returns its report.
    pub(crate) fn stop(self) -> Result<Report> {
        drop(self.process);
        Report::read(self.report_file.path())
    }
}
