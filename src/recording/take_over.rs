//! Brings a simulation to a moment of a recording, so that it can be flown on from there.

use std::ops::ControlFlow::{Break, Continue};

use ironbird_engine::Simulation;
use ironbird_io::recording::{Cursor, Recording};
use tracing::warn;

use super::rerun::{Rerun, RerunEvent};
use crate::failure::Failure;

/// Restores the last snapshot before `wanted_frame`, and simulates the frames in between.
pub(crate) fn take_over(
    recording: &Recording,
    simulation: Simulation,
    wanted_frame: u64,
) -> Result<Simulation, Failure> {
    let mut rerun = Rerun::new(recording, Cursor::at_snapshot(recording, wanted_frame), simulation);
    let mut reached_frame = None;
    let mut matches_recording = true;
    rerun.run(&mut |_, event| match event {
        RerunEvent::Frame { frame, simulated, recorded } => {
            reached_frame = Some(frame);
            matches_recording = simulated == recorded;
            if frame >= wanted_frame { Break(()) } else { Continue(()) }
        }
        RerunEvent::Gap => Break(()),
        RerunEvent::Sample(_) => Continue(()),
    })?;

    let Some(reached_frame) = reached_frame else {
        return Err(Failure::bad_input("the recording has no snapshot to fly on from"));
    };
    if reached_frame != wanted_frame {
        let wanted_s = recording.seconds(wanted_frame);
        let reached_s = recording.seconds(reached_frame);
        warn!(
            "the recording has a gap before {wanted_s:.3} s, so the flight goes on from {reached_s:.3} s"
        );
    } else if !matches_recording {
        warn!(
            "--set, or another build, changes the flight since the last snapshot, so it goes on from a state that differs from the recorded one"
        );
    }
    Ok(rerun.session.into_simulation())
}
