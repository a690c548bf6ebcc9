//! How much of a run the loop puts in the journal for a recorder.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use ironbird_flight::swarm::RATE_HZ;
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

/// The journal holds this much of a recorded run, so that a disk may pause for as long.
const SLACK_S: f64 = 10.0;
const LEAST_JOURNAL_BYTES: u64 = 4 << 20;
const MOST_SLACK_BYTES: u64 = 256 << 20;
/// What a frame with no input puts there.
const FRAME_BYTES: f64 = 88.0;
/// By default no more drones than this are written in a second, which is about 4 MB of file.
const DRONE_SAMPLES_HZ: f64 = 100_000.0;

/// The scenario's `[record]` section.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RecordConfig {
    /// Samples of the state, rounded to a whole number of frames apart.
    state_hz: f64,
    /// Between snapshots, 0.1 to 600.
    snapshot_s: f64,
    /// Samples of swarms; by default 10, or fewer to keep to 100,000 drones a second.
    drones_hz: Option<f64>,
}

impl Default for RecordConfig {
    fn default() -> Self {
        Self { state_hz: 50.0, snapshot_s: 10.0, drones_hz: None }
    }
}

impl RecordConfig {
    /// Refuses rates that are of no use.
    pub fn check(&self) -> Result<(), KeyError> {
        require("state_hz", self.state_hz, 0.1..=10_000.0)?;
        require("drones_hz", self.drones_hz.unwrap_or(1.0), 0.01..=RATE_HZ.into())?;
        require("snapshot_s", self.snapshot_s, 0.1..=600.0)
    }

    /// The frames from one sample of the state to the next, and from one snapshot to the next.
    pub(crate) fn intervals(&self, rate_hz: u32) -> [u64; 2] {
        [1.0 / self.state_hz, self.snapshot_s]
            .map(|seconds| (seconds * f64::from(rate_hz)).round().max(1.0) as u64)
    }

    /// The swarms' steps from one sample of their drones to the next.
    pub(crate) fn drone_steps(&self, drones: usize) -> u64 {
        let usual_hz = (DRONE_SAMPLES_HZ / drones as f64).min(10.0);
        (f64::from(RATE_HZ) / self.drones_hz.unwrap_or(usual_hz)).round() as u64
    }

    /// An unpaced loop fills a quarter of the journal before it waits, and one frame may then add a
    /// sample and a snapshot.
    pub(crate) fn journal_bytes(
        &self,
        rate_hz: u32,
        sample_bytes: u64,
        snapshot_bytes: u64,
    ) -> u64 {
        let each_frame = FRAME_BYTES + sample_bytes as f64 / self.intervals(rate_hz)[0] as f64;
        let slack_bytes =
            ((each_frame * f64::from(rate_hz) * SLACK_S) as u64).min(MOST_SLACK_BYTES);
        slack_bytes.max(2 * (sample_bytes + snapshot_bytes)).max(LEAST_JOURNAL_BYTES)
    }
}

/// Has the loop begin and cease to journal what a recorder needs. It changes nothing that is simulated.
#[derive(Clone, Debug, Default)]
pub struct TapeSwitch(Arc<AtomicU64>);

/// What the switch holds, when that is not the sequence of the recording's first frame.
const OFF: u64 = 0;
const TURNING_ON: u64 = u64::MAX;
const TURNING_OFF: u64 = u64::MAX - 1;

impl TapeSwitch {
    /// The next frame is a recording's first.
    pub fn turn_on(&self) {
        self.0.store(TURNING_ON, Release);
    }

    /// The next frame is its last.
    pub fn turn_off(&self) {
        self.0.store(TURNING_OFF, Release);
    }

    /// The bus's sequence number for the recording's first frame, once the loop has come to that.
    pub fn first_sequence(&self) -> Option<u64> {
        Some(self.0.load(Acquire)).filter(|state| (1..TURNING_OFF).contains(state))
    }

    /// Whether the journal has all that there will be of the recording.
    pub fn is_off(&self) -> bool {
        self.0.load(Acquire) == OFF
    }

    /// For the loop: which frame of the recording that of `sequence` is, and whether it is the last.
    /// None begins unless it `can_begin`.
    pub(crate) fn frame(&self, sequence: u64, can_begin: bool) -> Option<(u64, bool)> {
        match self.0.load(Acquire) {
            OFF => None,
            TURNING_ON if !can_begin => None,
            TURNING_OFF => Some((0, true)),
            TURNING_ON => self
                .0
                .compare_exchange(TURNING_ON, sequence, AcqRel, Acquire)
                .ok()
                .map(|_| (0, false)),
            first => Some((sequence - first, false)),
        }
    }

    pub(crate) fn is_turning_on(&self) -> bool {
        self.0.load(Acquire) == TURNING_ON
    }

    /// For the loop, after the last frame's last entry.
    pub(crate) fn rest(&self) {
        self.0.store(OFF, Release);
    }
}
