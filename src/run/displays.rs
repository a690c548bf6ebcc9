//! The display processes that `run`, `replay` and `mirror` start.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ironbird_bus::BusName;

use tracing::{info, warn};

/// A display that has not ended this long after being told to is stopped or hung, and is killed.
const GRACE: Duration = Duration::from_secs(1);
/// One that fails this many times in a row, each time sooner than this, is not started again.
const MOST_FAILURES: u32 = 3;
const SETTLED: Duration = Duration::from_secs(10);

struct Display {
    name: String,
    child: Child,
    started: Instant,
    failures: u32,
}

/// Each holds the reading end of a pipe, and so ends when this process does, even by `kill -9`.
#[derive(Default)]
pub(crate) struct Displays {
    launcher: Launcher,
    open: Vec<Display>,
    /// A sentence for each channel that was to be drawn and is not.
    pub(super) not_done: Vec<String>,
    pub(super) has_no_screen: bool,
}

/// What a display is started from.
#[derive(Default)]
struct Launcher {
    /// Found once, because a process no longer knows its path when a build has replaced that file.
    program: PathBuf,
    bus: BusName,
}

impl Display {
    fn start(launcher: &Launcher, name: &str, failures: u32) -> Option<Self> {
        let child = launcher
            .spawn(name)
            .inspect_err(|error| warn!("cannot start display `{name}`: {error}"));
        Some(Self { name: name.into(), child: child.ok()?, started: Instant::now(), failures })
    }

    /// Itself, or its successor if it has died. One that the user has closed stays closed.
    fn tended(mut self, launcher: &Launcher, not_done: &mut Vec<String>) -> Option<Self> {
        let Ok(Some(status)) = self.child.try_wait() else { return Some(self) };
        let failures = if self.started.elapsed() < SETTLED { self.failures + 1 } else { 1 };
        let name = &self.name;
        let advice =
            format!("flying on until Ctrl-C, and `ironbird display --channel {name}` opens it");
        if status.success() {
            info!("display `{name}` was closed; {advice}");
        } else if failures < MOST_FAILURES {
            warn!("display `{name}` has ended ({status}); starting it again");
            return Self::start(launcher, name, failures);
        } else {
            warn!("display `{name}` has ended ({status}) {failures} times in a row; {advice}");
            not_done.push(format!(
                "display `{name}` ended {failures} times in a row, and was not started again"
            ));
        }
        None
    }
}

impl Displays {
    pub(crate) fn start(bus: &BusName, channels: &[String], headless: bool) -> Self {
        if headless || channels.is_empty() {
            return Self::default();
        } else if std::env::var_os("DISPLAY").is_none_or(|name| name.is_empty()) {
            warn!("there is no screen (DISPLAY is not set); flying on without a display");
            let mut none = Self::default();
            none.has_no_screen = true;
            return none;
        }
        let launcher = match std::env::current_exe() {
            Ok(program) => Launcher { program, bus: bus.clone() },
            Err(error) => {
                warn!("cannot start displays: {error}");
                let mut none = Self::default();
                none.not_done.push("the displays could not be started".into());
                return none;
            }
        };
        let open: Vec<_> =
            channels.iter().filter_map(|name| Display::start(&launcher, name, 0)).collect();
        let not_done =
            (open.len() < channels.len()).then(|| "a display could not be started".into());
        Self { launcher, open, not_done: not_done.into_iter().collect(), has_no_screen: false }
    }

    /// Starts again those that have died.
    pub(crate) fn tend(&mut self) {
        self.open = self
            .open
            .drain(..)
            .filter_map(|display| display.tended(&self.launcher, &mut self.not_done))
            .collect();
    }
}

impl Launcher {
    fn spawn(&self, channel: &str) -> io::Result<Child> {
        Command::new(&self.program)
            .args([
                "display",
                "--until-stdin-closes",
                &format!("--bus={}", self.bus),
                &format!("--channel={channel}"),
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            // Out of the terminal's reach: Ctrl-C is for `run`, which then ends its displays in order.
            .process_group(0)
            .spawn()
    }
}

impl Drop for Displays {
    fn drop(&mut self) {
        self.open.iter_mut().for_each(|display| drop(display.child.stdin.take()));
        let told = Instant::now();
        for Display { child, .. } in &mut self.open {
            while matches!(child.try_wait(), Ok(None)) && told.elapsed() < GRACE {
                std::thread::sleep(Duration::from_millis(5));
            }
            // Both are harmless for a child that has been waited for.
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
