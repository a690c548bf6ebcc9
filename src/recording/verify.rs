//! The command `ironbird replay --verify`, which compares every frame's hash and every sample.

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::RangeInclusive;

use ironbird_engine::Simulation;
use ironbird_io::recording::{Cursor, Recording};
use ironbird_scenario::Session;

use super::corrections::CORRECTIONS;
use super::difference::{SampleDifference, blame, compare_sample};
use super::rerun::{Rerun, RerunEvent};
use crate::failure::Failure;
use crate::progress::Progress;
use crate::terminal::print;
use crate::verdict::Verdict;

/// The first frame that differs.
struct Difference {
    frame: u64,
    /// The entity that differs, if the hashes point to only one.
    owner: Option<String>,
    /// What the first sample from that frame on shows.
    sample: Option<SampleDifference>,
}

/// What has been found so far.
struct Comparison<'a> {
    recording: &'a Recording,
    progress: Progress,
    difference: Option<Difference>,
    matching_frames: u64,
    /// The frame that comes next unless there is a gap.
    next_frame: u64,
    unchecked: Vec<RangeInclusive<u64>>,
}

pub(crate) fn verify(recording: &Recording, simulation: Simulation) -> Result<(), Failure> {
    let mut rerun = Rerun::new(recording, Cursor::new(recording), simulation);
    let mut comparison = Comparison {
        recording,
        progress: Progress::new("verifying", recording.last_frame),
        difference: None,
        matching_frames: 0,
        next_frame: 0,
        unchecked: Vec::new(),
    };
    rerun.run(&mut |session, event| comparison.visit(session, event))?;
    let Comparison { progress, difference, matching_frames, next_frame, mut unchecked, .. } =
        comparison;
    drop(progress);

    if let Some(difference) = difference {
        print_difference(&difference, recording)?;
        return Err(Failure::failed("the recording does not verify"));
    }
    // A file that was not closed may end within a frame, or before the hashes of its last few frames.
    if next_frame <= recording.last_frame && recording.is_closed {
        unchecked.push(next_frame..=recording.last_frame);
    }

    let mut verdict = Verdict::default();
    for frames in unchecked {
        verdict.add_not_done(describe_gap(&frames, recording));
    }
    let is_damaged = rerun.cursor.damaged_blocks > 0 || recording.describe_unreadable().is_some();
    if is_damaged || matching_frames == 0 {
        verdict.fail("the recording is damaged", []);
    }
    if !recording.is_closed {
        verdict.add_warning(
            "not closed: the recording may lack the end of its run, as when the run is killed"
                .into(),
        );
    }
    let agreement = format!("{matching_frames} frames are the same to the bit");
    if !verdict.passed() {
        verdict.add_warning(agreement.clone());
    }
    print(verdict.to_text(&format!("VERIFIED: {agreement}")))?;
    match verdict.failure() {
        Some(reason) => Err(Failure::failed(format!("the recording does not verify: {reason}"))),
        None => Ok(()),
    }
}

impl Comparison<'_> {
    /// After a hash has differed, the rerun goes on to the next sample, which can name the property.
    fn visit(&mut self, session: &Session, event: RerunEvent) -> ControlFlow<()> {
        match event {
            RerunEvent::Frame { .. } if self.difference.is_some() => {}
            RerunEvent::Frame { frame, simulated, recorded } if simulated != recorded => {
                let owner = blame(session, simulated, recorded);
                self.difference = Some(Difference { frame, owner, sample: None });
            }
            RerunEvent::Frame { frame, .. } => {
                if self.next_frame < frame {
                    self.unchecked.push(self.next_frame..=frame - 1);
                }
                self.matching_frames += 1;
                self.next_frame = frame + 1;
            }
            RerunEvent::Sample(sample) => {
                self.progress.update(sample.frame);
                let found = compare_sample(&sample, &self.recording.catalogue, session);
                if found.is_some() || self.difference.is_some() {
                    let of_sample = Difference { frame: sample.frame, owner: None, sample: None };
                    self.difference.get_or_insert(of_sample).sample = found;
                    return Break(());
                }
            }
            RerunEvent::Gap if self.difference.is_some() => return Break(()),
            RerunEvent::Gap => {}
        }
        Continue(())
    }
}

fn print_difference(difference: &Difference, recording: &Recording) -> Result<(), Failure> {
    let Difference { frame, owner, sample } = difference;
    let owner = match owner.as_ref().or(sample.as_ref().map(|sample| &sample.owner)) {
        Some(name) => format!("`{}`", name.escape_debug()),
        None => "more than one entity".into(),
    };
    let time_s = recording.seconds(*frame);
    print(format!("DIFFERS: first in frame {frame}, at {time_s:.3} s, in {owner}"))?;
    if let Some(SampleDifference { frame, owner, detail }) = sample {
        print(format!("In the sample of frame {frame}, of `{}`: {detail}", owner.escape_debug()))?;
    }
    let later_corrections = CORRECTIONS.get(recording.header.description.corrections..);
    if let Some(corrections @ [_, ..]) = later_corrections {
        print(format!(
            "The simulation has been corrected since this was recorded, which can make it differ:\n  {}",
            corrections.join("\n  ")
        ))?;
    }
    Ok(())
}

fn describe_gap(frames: &RangeInclusive<u64>, recording: &Recording) -> String {
    let first = *frames.start();
    let last = *frames.end();
    format!(
        "frames {first} to {last}, from {:.3} s to {:.3} s, are in a gap and could not be checked",
        recording.seconds(first),
        recording.seconds(last)
    )
}
