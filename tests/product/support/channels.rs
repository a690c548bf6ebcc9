//! Display channels in small windows, followed through the line that each logs for a rendered
//! frame.

use serde_json::Value;

use super::process::Process;
use super::rig::Rig;
use super::wait::wait_until;

/// How many rendered frames in a row must agree before displays count as being in step.
const FRAMES_IN_STEP: usize = 20;

/// Starts a channel in a window of 96 by 54 pixels, with its log on standard output.
pub(crate) fn start_channel(rig: &Rig, channel: &str) -> Process {
    rig.start(&format!("display --log --size 96x54 --channel {channel}"))
}

/// Returns the numbers of the simulation frames that a display has rendered while they were live.
fn live_frames(display: &Process) -> Vec<u64> {
    let live = display.json_lines().into_iter().filter(|line| line["live"] == true);
    live.map(|line| line["frame"].as_u64().unwrap()).collect()
}

/// Waits until all `displays` have rendered the same run of new simulation frames, in the same
/// order and with no other frame between.
#[track_caller]
pub(crate) fn wait_until_in_step(displays: &[&Process]) {
    let old_count = live_frames(displays[0]).len();
    wait_until("twenty rendered frames in step", || {
        let logs: Vec<_> = displays.iter().map(|display| live_frames(display)).collect();
        let runs = logs[0][old_count..].windows(FRAMES_IN_STEP);
        let mut rising_runs = runs.filter(|run| run.is_sorted_by(|a, b| a < b));
        rising_runs.any(|run| logs.iter().all(|log| contains_run(log, run)))
    });
}

fn contains_run(frames: &[u64], run: &[u64]) -> bool {
    frames.windows(run.len()).any(|window| window == run)
}

/// Waits until a display logs a new rendered frame in which `key` has this `value`.
#[track_caller]
pub(crate) fn wait_for_rendered_frame(display: &Process, key: &str, value: Value) {
    let old_count = display.json_lines().len();
    wait_until(key, || display.json_lines()[old_count..].iter().any(|line| line[key] == value));
}
