//! The scenario's `[record]` section, and the room in the journal that follows from it.

use ironbird_flight::swarm::RATE_HZ;
use ironbird_world::config::{KeyError, require};
use ironbird_world::entity::EntityState;
use ironbird_world::remote::Report;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::remote_entities::FRAME_VALUES;
use crate::simulation::remote_entities::snapshot::MAX_TRACK_BYTES;

/// With `--record`, the journal holds this much of the run, for when the recorder gets no processor. A
/// pause of the disk takes none of it, since the recorder has its own room for that.
const RECORDED_SLACK_S: f64 = 10.0;
const MIN_RECORDED_JOURNAL_BYTES: u64 = 4 << 20;
/// Any other run may be asked for a recording at any time, so its journal holds this much.
const STANDBY_SLACK_S: f64 = 0.5;
const MAX_SLACK_BYTES: u64 = 256 << 20;
/// A recorded frame with no input puts this much in the journal.
const EMPTY_FRAME_BYTES: f64 = 88.0;
const DEFAULT_SAMPLES_HZ: f64 = 50.0;
/// By default, samples of more remote entities than this come less often, so that the recorder can
/// keep up.
const MAX_REMOTES_AT_DEFAULT_RATE: usize = 1000;
/// The journal has room for this many reports of each remote entity, which is a second's worth.
const JOURNALLED_REPORTS: usize = 5;
/// No connection can send more in half a second.
const MAX_JOURNALLED_REPORT_BYTES: usize = 16 << 20;
/// In a recorded run it also has room for this many samples of them, up to a second's worth.
const JOURNALLED_REMOTE_SAMPLES: usize = 10;
const MAX_JOURNALLED_REMOTE_SAMPLES: usize = 50 * MAX_REMOTES_AT_DEFAULT_RATE;
const DEFAULT_DRONE_SAMPLES_HZ: f64 = 10.0;
/// By default no more drones than this are written in a second, which is about 4 MB of file.
const MAX_DRONES_PER_S: f64 = 100_000.0;

/// The scenario's `[record]` section.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RecordConfig {
    /// How many samples of the state are recorded in a second. The interval is rounded to a whole
    /// number of frames. The default is 50, or fewer if that would be over 50,000 entities of other
    /// simulators a second.
    state_hz: Option<f64>,
    /// The time between two snapshots in the recording, from 0.1 to 600.
    snapshot_s: f64,
    /// How many samples of swarms and shows are recorded in a second. The default is 10, or fewer
    /// if that would be over 100,000 drones a second.
    drones_hz: Option<f64>,
    /// How much of the recording may wait in memory while the disk is stalled, from 0 to 4,096.
    pub backlog_mib: f64,
}

impl Default for RecordConfig {
    fn default() -> Self {
        Self { state_hz: None, snapshot_s: 10.0, drones_hz: None, backlog_mib: 64.0 }
    }
}

fn whole_frames(seconds: f64, rate_hz: u32) -> u64 {
    (seconds * f64::from(rate_hz)).round().max(1.0) as u64
}

/// The room that this many remote entities need in the journal.
pub(crate) fn remote_journal_bytes(count: usize, is_recorded: bool) -> usize {
    let report_bytes =
        (count * JOURNALLED_REPORTS * size_of::<Report>()).min(MAX_JOURNALLED_REPORT_BYTES);
    if !is_recorded {
        return report_bytes;
    }
    let sample_bytes = size_of::<EntityState>() + FRAME_VALUES * size_of::<f64>();
    let samples = (count * JOURNALLED_REMOTE_SAMPLES).min(MAX_JOURNALLED_REMOTE_SAMPLES);
    // A sample and a keyframe of them all may come on top of that, as for the local entities.
    report_bytes + samples * sample_bytes + 2 * count * (sample_bytes + MAX_TRACK_BYTES)
}

impl RecordConfig {
    /// Refuses rates that are of no use.
    pub fn check(&self) -> Result<(), KeyError> {
        require("state_hz", self.state_hz.unwrap_or(DEFAULT_SAMPLES_HZ), 0.1..=10_000.0)?;
        require("drones_hz", self.drones_hz.unwrap_or(1.0), 0.01..=RATE_HZ.into())?;
        require("backlog_mib", self.backlog_mib, 0.0..=4096.0)?;
        require("snapshot_s", self.snapshot_s, 0.1..=600.0)
    }

    pub(super) fn frames_per_sample(&self, rate_hz: u32) -> u64 {
        whole_frames(1.0 / self.state_hz.unwrap_or(DEFAULT_SAMPLES_HZ), rate_hz)
    }

    /// How many intervals between samples one sample stands for, with this many remote entities.
    pub(super) fn thinning(&self, remote_count: usize) -> u64 {
        if self.state_hz.is_some() {
            return 1;
        }
        remote_count.div_ceil(MAX_REMOTES_AT_DEFAULT_RATE).max(1) as u64
    }

    pub(super) fn frames_per_keyframe(&self, rate_hz: u32) -> u64 {
        whole_frames(self.snapshot_s, rate_hz)
    }

    /// The swarms' steps from one sample of their drones to the next.
    pub(crate) fn steps_per_drone_sample(&self, drone_count: usize) -> u64 {
        let default_hz = (MAX_DRONES_PER_S / drone_count as f64).min(DEFAULT_DRONE_SAMPLES_HZ);
        (f64::from(RATE_HZ) / self.drones_hz.unwrap_or(default_hz)).round() as u64
    }

    /// The room that recording needs in the journal.
    pub(crate) fn journal_bytes(
        &self,
        rate_hz: u32,
        sample_bytes: u64,
        snapshot_bytes: u64,
        is_recorded: bool,
    ) -> u64 {
        let bytes_per_frame =
            EMPTY_FRAME_BYTES + sample_bytes as f64 / self.frames_per_sample(rate_hz) as f64;
        let slack_s = if is_recorded { RECORDED_SLACK_S } else { STANDBY_SLACK_S };
        let slack_bytes =
            ((bytes_per_frame * f64::from(rate_hz) * slack_s) as u64).min(MAX_SLACK_BYTES);
        // An unpaced loop fills a quarter of the journal before it waits, and one frame may then add a
        // sample and a snapshot.
        let bytes = slack_bytes.max(2 * (sample_bytes + snapshot_bytes));
        if is_recorded { bytes.max(MIN_RECORDED_JOURNAL_BYTES) } else { bytes }
    }
}
