//! Simulates a recording again, from a snapshot and the inputs that follow it.

use std::collections::VecDeque;
use std::ops::ControlFlow::{self, Continue};

use ironbird_engine::{Digest, Simulation};
use ironbird_io::recording::{Cursor, FrameBatch, Item, Lazy, RecordedMessage, Recording, Sample};
use ironbird_scenario::Session;
use ironbird_world::message::SnapshotMismatch;
use tracing::warn;

use crate::failure::Failure;

/// What a [`Rerun`] reports to its caller, in the order of the frames.
pub(super) enum RerunEvent {
    /// A frame has been simulated again.
    Frame { frame: u64, simulated: Digest, recorded: Digest },
    /// The recording has a sample of the frame that was simulated last.
    Sample(Sample),
    /// Something is missing or damaged, so nothing can be simulated until the next snapshot.
    Gap,
}

/// Is given each event, with the session at that event's frame, and says whether to go on.
type Visitor<'a> = &'a mut dyn FnMut(&Session, RerunEvent) -> ControlFlow<()>;

pub(super) struct Rerun<'a> {
    recording: &'a Recording,
    pub(super) cursor: Cursor<'a>,
    pub(super) session: Session,
    /// The frame that `session` is at. It is `None` before the first snapshot, and after a gap.
    frame: Option<u64>,
    /// Inputs come in the file before the digests of their frames, so they wait here.
    inputs: VecDeque<RecordedMessage>,
    /// Samples wait here in the same way.
    samples: VecDeque<Lazy<Sample>>,
    /// The last frame whose digest was read, whether or not it could be simulated.
    last_read: Option<RecordedFrame>,
}

#[derive(Clone, Copy)]
struct RecordedFrame {
    frame: u64,
    digest: Digest,
}

impl<'a> Rerun<'a> {
    pub(super) fn new(
        recording: &'a Recording,
        cursor: Cursor<'a>,
        simulation: Simulation,
    ) -> Self {
        Self {
            recording,
            cursor,
            session: Session::for_recording(simulation, &recording.catalogue),
            frame: None,
            inputs: VecDeque::new(),
            samples: VecDeque::new(),
            last_read: None,
        }
    }

    /// Goes on until `visit` breaks or the recording ends.
    pub(super) fn run(&mut self, visit: Visitor<'_>) -> Result<(), Failure> {
        let mut known_damage = 0;
        while let Some(item) = self.cursor.next() {
            if self.cursor.damaged_blocks != known_damage {
                known_damage = self.cursor.damaged_blocks;
                if self.report_gap(visit).is_break() {
                    break;
                }
            }
            let flow = match item {
                Item::Snapshot(snapshot) if self.frame.is_none() => {
                    self.restore(snapshot.to_snapshot())?;
                    self.report_restored(snapshot.frame, visit)
                }
                Item::Gap(_) => self.report_gap(visit),
                Item::Input(input) => self.queue_input(&input, visit),
                Item::Sample(sample) => self.queue_sample(sample, visit),
                Item::Frames(batch) => self.simulate_batch(&batch, visit),
                _ => Continue(()),
            };
            if flow.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn restore(&mut self, snapshot: Option<Vec<u8>>) -> Result<(), Failure> {
        let snapshot = snapshot.ok_or(Failure::bad_input("the recording's snapshot is damaged"))?;
        self.session.resume(&snapshot).map_err(|SnapshotMismatch { owner, field }| {
            Failure::BadInput(format!(
                "the recording's snapshot does not fit its scenario in `{owner}.{field}`: \
                 --set, or another build, has changed the rate, entities or properties"
            ))
        })
    }

    fn report_restored(&mut self, frame: u64, visit: Visitor<'_>) -> ControlFlow<()> {
        self.frame = Some(frame);
        let simulated = self.session.digest();
        // A cursor that starts at this snapshot has not seen the frame's digest.
        let recorded = match self.last_read {
            Some(last) if last.frame == frame => last.digest,
            _ => simulated,
        };
        visit(&self.session, RerunEvent::Frame { frame, simulated, recorded })?;
        self.report_sample(frame, visit)
    }

    fn queue_input(
        &mut self,
        input: &Lazy<RecordedMessage>,
        visit: Visitor<'_>,
    ) -> ControlFlow<()> {
        let Some(input) = input.decode() else { return self.report_damage(visit) };
        self.inputs.push_back(input);
        Continue(())
    }

    fn queue_sample(&mut self, sample: Lazy<Sample>, visit: Visitor<'_>) -> ControlFlow<()> {
        self.samples.push_back(sample);
        // The sample of a run's last frame may come after that frame's digest.
        match self.frame {
            Some(frame) => self.report_sample(frame, visit),
            None => Continue(()),
        }
    }

    fn simulate_batch(&mut self, batch: &Lazy<FrameBatch>, visit: Visitor<'_>) -> ControlFlow<()> {
        let Some(batch) = batch.decode() else { return self.report_damage(visit) };
        for recorded in batch.digests() {
            let digest = Digest { hash: recorded.state_hash, locator: recorded.locator };
            self.simulate(RecordedFrame { frame: recorded.frame, digest }, visit)?;
        }
        Continue(())
    }

    fn simulate(&mut self, recorded: RecordedFrame, visit: Visitor<'_>) -> ControlFlow<()> {
        let frame = recorded.frame;
        self.last_read = Some(recorded);
        let is_next_frame = self.frame.is_some_and(|last| last + 1 == frame);
        while let Some(input) = self.inputs.pop_front_if(|input| input.frame <= frame) {
            if is_next_frame && input.frame == frame {
                self.session.replay_input(input.sender(), &input.wire);
            }
        }
        if is_next_frame {
            self.session.step(1);
            self.frame = Some(frame);
            let simulated = self.session.digest();
            visit(
                &self.session,
                RerunEvent::Frame { frame, simulated, recorded: recorded.digest },
            )?;
        } else {
            self.report_gap(visit)?;
        }
        self.report_sample(frame, visit)
    }

    /// Drops the samples before `frame`. Reports the sample of `frame`, if that was simulated.
    fn report_sample(&mut self, frame: u64, visit: Visitor<'_>) -> ControlFlow<()> {
        while self.samples.pop_front_if(|sample| sample.frame < frame).is_some() {}
        if self.frame != Some(frame) {
            return Continue(());
        }
        let Some(encoded) = self.samples.pop_front_if(|sample| sample.frame == frame) else {
            return Continue(());
        };
        match encoded.decode_in(self.recording) {
            Some(sample) if sample.entities.len() == encoded.entity_count() => {
                visit(&self.session, RerunEvent::Sample(sample))
            }
            _ => self.report_damage(visit),
        }
    }

    fn report_damage(&mut self, visit: Visitor<'_>) -> ControlFlow<()> {
        let frame = self.last_read.map_or(0, |last| last.frame);
        warn!("the recording has a damaged message after frame {frame}");
        self.cursor.damaged_blocks += 1;
        self.report_gap(visit)
    }

    /// A gap is reported once, however much is missing.
    fn report_gap(&mut self, visit: Visitor<'_>) -> ControlFlow<()> {
        match self.frame.take() {
            Some(_) => visit(&self.session, RerunEvent::Gap),
            None => Continue(()),
        }
    }
}
