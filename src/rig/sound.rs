//! The scenario's `[sound]` section, and the process that plays the sound of a run or a replay.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use ironbird_bus::BusName;
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;
use tracing::warn;

/// The scenario's `[sound]` section.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SoundConfig {
    /// Whether the sound is played on this host. By default it is when a window opens here.
    play: Option<bool>,
    /// The loudness, from 0 to 1. The default is 1.
    volume: Option<f64>,
}

impl SoundConfig {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require("volume", self.volume.unwrap_or(1.0), 0.0..=1.0)
    }
}

/// A process of its own keeps the sound's libraries and threads out of the backend. It holds the reading
/// end of a pipe, and ends when that closes.
pub(super) struct SoundProcess(Child);

impl SoundProcess {
    pub(super) fn start(bus: &BusName, config: SoundConfig, has_window: bool) -> Option<Self> {
        if !config.play.unwrap_or(has_window) {
            return None;
        }
        let spawned = std::env::current_exe().and_then(|program| {
            Command::new(program)
                .args(["sound", "--until-stdin-closes"])
                .arg(format!("--bus={bus}"))
                .arg(format!("--volume={}", config.volume.unwrap_or(1.0)))
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .process_group(0)
                .spawn()
        });
        if let Err(error) = &spawned {
            warn!("flying on without sound, which cannot be started: {error}");
        }
        spawned.ok().map(Self)
    }

    /// Whether the process has ended. It then leaves no entry in the table of processes.
    pub(super) fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for SoundProcess {
    fn drop(&mut self) {
        // It has nothing to save, and a sound server that hangs must not hold the run's end up.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
