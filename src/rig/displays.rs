//! Starts the display processes of a run, a replay or a mirror, and restarts those that fail.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ironbird_bus::BusName;
use tracing::{info, warn};

use super::sound::{SoundConfig, SoundProcess};
use crate::process::has_screen;

/// A display that has not ended this long after it was asked to is stopped or hung, and is killed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
const EXIT_POLL_PERIOD: Duration = Duration::from_millis(5);

/// A display that fails this many times in a row is not started again.
const MAX_FAILURES: u32 = 3;

/// A display that has run for this long has its earlier failures forgotten.
const STABLE_TIME: Duration = Duration::from_secs(10);

/// Each display holds the reading end of a pipe, and ends when that closes. So the displays end with
/// this process, even after `kill -9`.
#[derive(Default)]
pub(crate) struct Displays {
    launcher: Launcher,
    running: Vec<DisplayProcess>,
    sound: Option<SoundProcess>,
    /// A sentence for each channel that was to be drawn and is not.
    pub(crate) not_done: Vec<String>,
    /// The channels whose processes have failed and have been started again.
    restarted: BTreeSet<String>,
    pub(crate) lacks_screen: bool,
}

struct DisplayProcess {
    channel: String,
    child: Child,
    started: Instant,
    /// How many processes have failed in a row on this channel before this one.
    failures: u32,
}

#[derive(Default)]
struct Launcher {
    /// This is found once, because a process no longer knows its path after a build replaces that file.
    program: PathBuf,
    bus: BusName,
}

impl Displays {
    /// Starts a process for each of `channels`.
    pub(crate) fn start(bus: &BusName, channels: &[String], headless: bool) -> Self {
        let mut displays = Self::default();
        if headless || channels.is_empty() {
            return displays;
        }
        if !has_screen() {
            warn!("there is no screen (DISPLAY is not set); flying on without a display");
            displays.lacks_screen = true;
            return displays;
        }
        match std::env::current_exe() {
            Ok(program) => displays.launcher = Launcher { program, bus: bus.clone() },
            Err(error) => {
                warn!("cannot start displays: {error}");
                displays.not_done.push("the displays could not be started".into());
                return displays;
            }
        }
        for channel in channels {
            displays.launch(channel, 0);
        }
        if displays.running.len() < channels.len() {
            displays.not_done.push("a display could not be started".into());
        }
        displays
    }

    /// Starts the sound too, if the scenario asks for it or there is a window.
    pub(crate) fn with_sound(mut self, bus: &BusName, config: SoundConfig) -> Self {
        self.sound = SoundProcess::start(bus, config, !self.running.is_empty());
        self
    }

    /// Restarts each display that has failed. One that the user has closed stays closed.
    pub(crate) fn supervise(&mut self) {
        self.sound.take_if(|sound| sound.has_ended());
        for mut display in std::mem::take(&mut self.running) {
            let Ok(Some(status)) = display.child.try_wait() else {
                self.running.push(display);
                continue;
            };
            let was_stable = display.started.elapsed() >= STABLE_TIME;
            let failures = if was_stable { 1 } else { display.failures + 1 };
            let name = &display.channel;
            let advice = format!(
                "the flight goes on until Ctrl-C. To open it again, run `ironbird display --channel {name}`"
            );
            if status.success() {
                info!("display `{name}` was closed; {advice}");
            } else if failures < MAX_FAILURES {
                warn!("display `{name}` has ended ({status}); starting it again");
                self.restarted.insert(name.clone());
                self.launch(name, failures);
            } else {
                warn!("display `{name}` has ended ({status}) {failures} times in a row; {advice}");
                self.not_done.push(format!(
                    "display `{name}` ended {failures} times in a row, and was not started again"
                ));
            }
        }
    }

    /// Returns a sentence for each channel that was dark for a while, because its process failed.
    pub(crate) fn describe_restarts(&self) -> impl Iterator<Item = String> {
        self.restarted.iter().map(|name| {
            format!("interrupted: display `{name}` ended unexpectedly, and was started again")
        })
    }

    fn launch(&mut self, channel: &str, failures: u32) {
        match self.launcher.spawn(channel) {
            Ok(child) => {
                let started = Instant::now();
                self.running.push(DisplayProcess {
                    channel: channel.into(),
                    child,
                    started,
                    failures,
                });
            }
            Err(error) => warn!("cannot start display `{channel}`: {error}"),
        }
    }
}

impl Launcher {
    fn spawn(&self, channel: &str) -> io::Result<Child> {
        Command::new(&self.program)
            .args(["display", "--until-stdin-closes"])
            .arg(format!("--bus={}", self.bus))
            .arg(format!("--channel={channel}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            // Ctrl-C must reach only this process, which then ends its displays in order.
            .process_group(0)
            .spawn()
    }
}

impl Drop for Displays {
    fn drop(&mut self) {
        for display in &mut self.running {
            display.child.stdin = None;
        }
        let asked = Instant::now();
        for DisplayProcess { child, .. } in &mut self.running {
            while matches!(child.try_wait(), Ok(None)) && asked.elapsed() < EXIT_TIMEOUT {
                std::thread::sleep(EXIT_POLL_PERIOD);
            }
            // Both calls are harmless for a child that has already been waited for.
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
