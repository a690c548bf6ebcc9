//! Runs a display channel, and collects the times at which it swaps its buffers.

use std::io::BufRead;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::command::ironbird;
use super::process::Process;
use super::xvfb::Xvfb;

/// A display needs this long to compile its shaders and to build the ground.
pub(crate) const WARM_UP: Duration = Duration::from_secs(5);

/// One line of a channel's log: a rendered frame whose buffer swap has finished.
#[derive(Clone, Copy)]
pub(crate) struct Swap {
    /// The simulation frame that was shown.
    pub(crate) frame: Option<u64>,
    swapped_ns: u64,
    /// The time from reading the frame to the end of the swap.
    pub(crate) duration_ms: f64,
    /// The resolution of the outside world.
    pub(crate) resolution: f64,
}

impl Swap {
    fn parse(line: &str) -> Option<Self> {
        let json: Value = serde_json::from_str(line).ok()?;
        let swapped_ns = json["swapped_ns"].as_u64()?;
        Some(Self {
            frame: json["frame"].as_u64(),
            swapped_ns,
            duration_ms: swapped_ns.saturating_sub(json["instant_ns"].as_u64()?) as f64 / 1e6,
            resolution: json["resolution"].as_f64()?,
        })
    }

    /// Returns the time of the swap on the monotonic clock.
    pub(crate) fn time_ms(&self) -> f64 {
        self.swapped_ns as f64 / 1e6
    }
}

/// A running `ironbird display`.
pub(crate) struct Channel {
    pub(crate) process: Process,
    log_reader: JoinHandle<Vec<Swap>>,
}

impl Channel {
    pub(crate) fn open(xvfb: &Xvfb, name: &str) -> Result<Self> {
        let mut command = ironbird()?;
        command.args(["display", "--log", "--channel", name]).env("DISPLAY", &xvfb.display);
        let mut process = Process::start_piped(&mut command)?;
        let lines = process.take_stdout()?.lines();
        let log_reader =
            thread::spawn(|| lines.filter_map(|line| Swap::parse(&line.ok()?)).collect());
        Ok(Self { process, log_reader })
    }

    /// Ends the channel, and returns the swaps that it made after `since_ns`.
    pub(crate) fn close(self, since_ns: u64) -> Vec<Swap> {
        drop(self.process);
        let mut swaps = self.log_reader.join().unwrap_or_default();
        swaps.retain(|swap| swap.swapped_ns > since_ns);
        swaps
    }
}

/// Returns the time between each swap and the next.
pub(crate) fn intervals_ms(swaps: &[Swap]) -> Vec<f64> {
    swaps.windows(2).map(|pair| pair[1].time_ms() - pair[0].time_ms()).collect()
}

/// Returns the mean number of rendered frames per second.
pub(crate) fn mean_fps(intervals_ms: &[f64]) -> f64 {
    1000.0 * intervals_ms.len() as f64 / intervals_ms.iter().sum::<f64>()
}
