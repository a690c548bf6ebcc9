//! A virtual X server for displays to draw on, and glxgears as their peer.

use std::io::{BufRead, BufReader, Read};
use std::process::{ChildStdout, Command};

use anyhow::{Context, Result};

use super::process::Process;

/// The server prints its display's number on a line that is shorter than this.
const MAX_NUMBER_BYTES: u64 = 16;

/// A running Xvfb, which ends when this is dropped.
pub(crate) struct Xvfb {
    _server: Process,
    /// The pipe stays open for as long as the server runs, so that a write to it cannot fail.
    _stdout: BufReader<ChildStdout>,
    /// The value of `DISPLAY` that selects this server.
    pub(crate) display: String,
}

impl Xvfb {
    pub(crate) fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    pub(crate) fn start_with(options: &[&str]) -> Result<Self> {
        let mut command = Command::new("Xvfb");
        command.args("-displayfd 1 -screen 0 1920x1080x24 -nolisten tcp -noreset".split(' '));
        let mut server = Process::start_piped(command.args(options))?;
        let mut stdout = server.take_stdout()?;
        let mut number = String::new();
        stdout.by_ref().take(MAX_NUMBER_BYTES).read_line(&mut number)?;
        Ok(Self { _server: server, _stdout: stdout, display: format!(":{}", number.trim()) })
    }

    /// Runs glxgears in a window of a channel's size, and returns the first rate that it prints.
    pub(crate) fn glxgears_fps(&self) -> Result<f64> {
        let mut command = Command::new("glxgears");
        command.args(["-geometry", "1280x720"]).env("DISPLAY", &self.display);
        let mut glxgears = Process::start_piped(&mut command).context("glxgears")?;
        let mut lines = glxgears.take_stdout()?.lines().map_while(Result::ok);
        lines.find_map(|line| parse_fps(&line)).context("glxgears printed no rate")
    }
}

/// Parses a line such as "3001 frames in 5.0 seconds = 600.100 FPS".
fn parse_fps(line: &str) -> Option<f64> {
    line.strip_suffix(" FPS")?.rsplit(' ').next()?.parse().ok()
}
