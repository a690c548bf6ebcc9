//! Simulates a recording again, from a snapshot and the inputs that follow it.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use ironbird_engine::{Digest, Rerun, Simulation};
use ironbird_io::recording::{Cursor, Item, Lazy, Letter, Recording, Sample};
use ironbird_world::message::SnapshotMismatch;
use tracing::warn;

use crate::failure::Failure;

/// One frame that has been simulated again, or a sample of the last such frame.
pub(super) enum Step {
    Frame {
        frame: u64,
        ours: Digest,
        recorded: Digest,
    },
    Sample(Sample),
    /// It cannot go on from here until the next snapshot.
    Gap,
}

pub(super) struct Walk<'a> {
    recording: &'a Recording,
    pub(super) cursor: Cursor<'a>,
    pub(super) rerun: Rerun,
    /// The frame that `rerun` is at, unless a gap has come since.
    frame: Option<u64>,
    /// Read, and waiting for their frames.
    inputs: VecDeque<Letter>,
    samples: VecDeque<Lazy<Sample>>,
    /// The last frame that was read, whether simulated or not.
    last_recorded: Option<(u64, Digest)>,
}

type Visit<'a> = &'a mut dyn FnMut(&Rerun, Step) -> ControlFlow<()>;

impl<'a> Walk<'a> {
    pub(super) fn new(
        recording: &'a Recording,
        cursor: Cursor<'a>,
        simulation: Simulation,
    ) -> Self {
        let (inputs, samples) = Default::default();
        Self {
            recording,
            cursor,
            rerun: Rerun::new(simulation),
            frame: None,
            inputs,
            samples,
            last_recorded: None,
        }
    }

    /// Goes on until `visit` stops it or the recording ends.
    pub(super) fn run(&mut self, visit: Visit<'_>) -> Result<(), Failure> {
        let mut damaged = 0;
        while let Some(item) = self.cursor.next() {
            if std::mem::replace(&mut damaged, self.cursor.damaged) != self.cursor.damaged
                && self.lose(visit).is_break()
            {
                break;
            }
            let flow = match item {
                Item::Snapshot(snapshot) if self.frame.is_none() => {
                    let damaged =
                        || Failure::BadInput("the recording's snapshot is damaged".into());
                    let unfit = |SnapshotMismatch { owner, field }| {
                        Failure::BadInput(format!(
                            "the recording's snapshot does not fit its scenario in `{owner}.{field}`: \
                             --set, or another build, has changed the rate, entities or properties"
                        ))
                    };
                    let ours = self
                        .rerun
                        .resume(&snapshot.to_snapshot().ok_or_else(damaged)?)
                        .map_err(unfit)?;
                    self.resume(snapshot.frame, ours, visit)
                }
                other => self.take(other, visit),
            };
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn lose(&mut self, visit: Visit<'_>) -> ControlFlow<()> {
        self.frame.take().map_or(ControlFlow::Continue(()), |_| visit(&self.rerun, Step::Gap))
    }

    fn resume(&mut self, frame: u64, ours: Digest, visit: Visit<'_>) -> ControlFlow<()> {
        self.frame = Some(frame);
        let recorded =
            self.last_recorded.filter(|last| last.0 == frame).map_or(ours, |last| last.1);
        visit(&self.rerun, Step::Frame { frame, ours, recorded })?;
        self.show_samples(frame, visit)
    }

    /// Drops the samples before `frame`, and visits one of it.
    fn show_samples(&mut self, frame: u64, visit: Visit<'_>) -> ControlFlow<()> {
        while self.samples.pop_front_if(|sample| sample.frame < frame).is_some() {}
        match self.samples.pop_front_if(|sample| sample.frame == frame && self.frame == Some(frame))
        {
            Some(lazy) => match lazy.decode_in(self.recording) {
                Some(sample) if sample.entities.len() == lazy.entity_count() => {
                    visit(&self.rerun, Step::Sample(sample))
                }
                _ => self.note_damage(visit),
            },
            None => ControlFlow::Continue(()),
        }
    }

    fn note_damage(&mut self, visit: Visit<'_>) -> ControlFlow<()> {
        warn!(
            "the recording has a damaged message after frame {}",
            self.last_recorded.map_or(0, |last| last.0)
        );
        self.cursor.damaged += 1;
        self.lose(visit)
    }

    fn take(&mut self, item: Item, visit: Visit<'_>) -> ControlFlow<()> {
        match item {
            Item::Gap(_) => self.lose(visit)?,
            Item::Input(input) => match input.decode() {
                Some(input) => self.inputs.push_back(input),
                None => self.note_damage(visit)?,
            },
            Item::Sample(sample) => {
                self.samples.push_back(sample);
                // The last frame's sample may follow its hash.
                self.frame
                    .map_or(ControlFlow::Continue(()), |frame| self.show_samples(frame, visit))?;
            }
            Item::Frames(frames) => match frames.decode() {
                Some(frames) => frames.digests().try_for_each(|(frame, hash, locator)| {
                    self.simulate(frame, Digest { hash, locator }, visit)
                })?,
                None => self.note_damage(visit)?,
            },
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn simulate(&mut self, frame: u64, recorded: Digest, visit: Visit<'_>) -> ControlFlow<()> {
        self.last_recorded = Some((frame, recorded));
        let count = self.inputs.iter().take_while(|input| input.frame <= frame).count();
        if self.frame.is_some() && self.frame == frame.checked_sub(1) {
            let own = self.inputs.range(..count).filter(|input| input.frame == frame);
            let ours = self.rerun.frame(own.map(|input| (input.sender(), &input.wire[..])));
            self.frame = Some(frame);
            visit(&self.rerun, Step::Frame { frame, ours, recorded })?;
        } else {
            self.lose(visit)?;
        }
        self.inputs.drain(..count);
        self.show_samples(frame, visit)
    }
}

/// The simulation as it was in `wanted`, ready to be flown on.
pub(crate) fn take_over(
    recording: &Recording,
    simulation: Simulation,
    wanted: u64,
) -> Result<Simulation, Failure> {
    let mut walk = Walk::new(recording, Cursor::at_snapshot(recording, wanted), simulation);
    let (mut reached, mut same) = (None, true);
    walk.run(&mut |_, step| match step {
        Step::Frame { frame, ours, recorded } => {
            (reached, same) = (Some(frame), ours == recorded);
            if frame >= wanted { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
        Step::Gap => ControlFlow::Break(()),
        Step::Sample(_) => ControlFlow::Continue(()),
    })?;
    let reached = reached
        .ok_or_else(|| Failure::BadInput("the recording has no snapshot to fly on from".into()))?;
    if reached != wanted {
        let [wanted_s, reached_s] = [wanted, reached].map(|frame| recording.seconds(frame));
        warn!(
            "the recording has a gap before {wanted_s:.3} s, so the flight goes on from {reached_s:.3} s"
        );
    } else if !same {
        warn!(
            "--set, or another build, changes the flight since the last snapshot, so it goes on from a state that differs from the recorded one"
        );
    }
    Ok(walk.rerun.take_over())
}
