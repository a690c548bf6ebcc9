//! Turns journal entries into the messages of a recording. It knows no thread, clock or file.

use ironbird_bus::{BulkKind, FrameEnd, FrameSample, JournalEvent};
use ironbird_world::snapshot;
use mcap::McapResult;
use serde_json::Value;

use super::channels::ChannelWriter;
use super::memory_sink::MemorySink;
use super::provisional;
use crate::recording::drones::DroneSample;
use crate::recording::header::Header;
use crate::recording::records::{FrameBatch, Gap, RecordedMessage};
use crate::recording::sample::Sample;
use crate::recording::topic::Topic;

/// The channel `/frames` has this many messages a second.
const BATCHES_PER_SECOND: u32 = 10;

/// The frames of a gap, including both ends.
#[derive(Clone, Copy)]
pub(super) struct LostFrames {
    pub(super) first: u64,
    pub(super) last: u64,
}

/// What the journal has given so far of a frame that has not ended.
#[derive(Default)]
struct PartialFrame {
    state_hash: Option<u64>,
    /// The remote entities' part of a snapshot, which comes before the rest of it.
    remote_state: Option<Vec<u8>>,
    /// The swarms' part of a snapshot, which comes before the rest of it.
    swarm_state: Option<Vec<u8>>,
    snapshot: Option<Value>,
}

pub(super) struct Encoder {
    channels: ChannelWriter,
    /// The bus's sequence number of the recording's frame 0.
    first_sequence: u64,
    frames_per_batch: usize,
    swarm_count: usize,
    partial: PartialFrame,
    batch: FrameBatch,
    /// The frame after the last that is whole.
    next_frame: u64,
    /// Entries were lost in this frame, so the rest of it is of no use.
    incomplete_frame: Option<u64>,
    /// Entries were lost before a chunk, which does not say in which frame that was.
    has_lost_entries: bool,
    has_ended: bool,
}

impl Encoder {
    pub(super) fn new(
        sink: MemorySink,
        header: &Header,
        entity_names: &[String],
        first_sequence: u64,
    ) -> McapResult<Self> {
        Ok(Self {
            channels: ChannelWriter::new(sink, header, entity_names)?,
            first_sequence,
            frames_per_batch: header.description.rate_hz.div_ceil(BATCHES_PER_SECOND) as usize,
            swarm_count: header.description.swarms as usize,
            partial: PartialFrame::default(),
            batch: FrameBatch::default(),
            next_frame: 0,
            incomplete_frame: None,
            has_lost_entries: false,
            has_ended: false,
        })
    }

    /// Encodes one entry of the frame with `sequence`, before which `lost` entries were overwritten. It
    /// returns the gap that ends just before it, if there is one.
    /// `bulk` is the data that the entry promises or points to, unless that has been overwritten.
    pub(super) fn encode(
        &mut self,
        sequence: u64,
        lost: u64,
        event: JournalEvent<'_>,
        bulk: Option<Vec<u8>>,
    ) -> McapResult<Option<LostFrames>> {
        if self.has_ended {
            return Ok(None);
        }
        // A chunk is of an earlier frame, and has been given with its promise.
        if matches!(event, JournalEvent::Chunk { .. }) {
            self.has_lost_entries |= lost > 0;
            return Ok(None);
        }
        let Some(frame) = sequence.checked_sub(self.first_sequence) else { return Ok(None) };
        let has_bulk =
            matches!(event, JournalEvent::BulkLogged { .. } | JournalEvent::Promised { .. });
        if std::mem::take(&mut self.has_lost_entries) || lost > 0 || has_bulk && bulk.is_none() {
            self.write_batch()?;
            self.incomplete_frame = Some(frame);
            self.partial = PartialFrame::default();
        }
        let gap = match self.incomplete_frame {
            Some(incomplete) if incomplete == frame => return Ok(None),
            Some(_) => Some(self.write_gap(frame - 1)?),
            None => None,
        };

        match event {
            JournalEvent::Consumed { sender, outcome, message, .. } => {
                let input = RecordedMessage::new(frame, Some(sender), Some(outcome), message);
                self.channels.write_bus_message(Topic::Input, &input)?;
            }
            JournalEvent::Raised { to, message } => {
                let event = RecordedMessage::new(frame, to, None, message);
                self.channels.write_bus_message(Topic::Event, &event)?;
            }
            JournalEvent::Published { state_hash } => self.partial.state_hash = Some(state_hash),
            JournalEvent::Promised { kind } | JournalEvent::BulkLogged { kind, .. } => {
                self.take_bulk(frame, kind, bulk.unwrap_or_default())?;
            }
            // In the first frame, this mark is the end of the recording before this one.
            JournalEvent::RecordingEnded => self.has_ended = frame > 0,
            JournalEvent::FrameEnded(end) => self.end_frame(frame, end)?,
            _ => {}
        }
        Ok(gap)
    }

    fn take_bulk(&mut self, frame: u64, kind: BulkKind, bytes: Vec<u8>) -> McapResult<()> {
        match kind {
            BulkKind::Sample => {
                if let Some(FrameSample { entities, values }) = FrameSample::decode(&bytes) {
                    self.channels.write_sample(&Sample { frame, entities, values })?;
                }
            }
            BulkKind::RemoteState => self.partial.remote_state = Some(bytes),
            BulkKind::Drones => {
                let sample = DroneSample::from_block_bytes(frame, self.swarm_count, &bytes);
                self.channels.write(Topic::Drones, frame, &sample)?;
            }
            BulkKind::SwarmState => self.partial.swarm_state = Some(bytes),
            _ => self.partial.snapshot = self.assemble_snapshot(&bytes),
        }
        Ok(())
    }

    /// Joins the parts of a keyframe. A run with swarms needs their state.
    fn assemble_snapshot(&mut self, loop_snapshot: &[u8]) -> Option<Value> {
        let swarm_state = self.partial.swarm_state.take();
        let mut document = snapshot::to_json(loop_snapshot).ok()?;
        if let Some(remote_state) = self.partial.remote_state.take() {
            let section = snapshot::to_json(&remote_state).ok()?;
            document.as_object_mut()?.insert(snapshot::REMOTE.into(), section);
        }
        match swarm_state {
            Some(state) => snapshot::add_drones(&mut document, &state),
            None if self.swarm_count > 0 => return None,
            None => {}
        }
        Some(document)
    }

    fn end_frame(&mut self, frame: u64, end: &FrameEnd) -> McapResult<()> {
        let PartialFrame { state_hash, snapshot, .. } = std::mem::take(&mut self.partial);
        let Some(state_hash) = state_hash else { return Ok(()) };
        self.batch.push(frame, state_hash, end);
        self.next_frame = frame + 1;
        // A snapshot follows the hashes of every frame up to its own.
        if snapshot.is_some() || self.batch.frame_count() >= self.frames_per_batch {
            self.write_batch()?;
        }
        if let Some(snapshot) = snapshot {
            self.channels.write(Topic::Snapshot, frame, &snapshot)?;
        }
        Ok(())
    }

    fn write_batch(&mut self) -> McapResult<()> {
        let batch = std::mem::take(&mut self.batch);
        if batch.frame_count() > 0 {
            self.channels.write(Topic::Frames, self.next_frame - 1, &batch)?;
        }
        Ok(())
    }

    /// Marks the frames after the last whole one, up to `last_frame`, as missing.
    fn write_gap(&mut self, last_frame: u64) -> McapResult<LostFrames> {
        let first_frame = self.next_frame;
        self.incomplete_frame = None;
        self.next_frame = last_frame + 1;
        let reason = "the disk did not keep up".into();
        let gap = Gap { first_frame, last_frame: Some(last_frame), reason };
        self.channels.write(Topic::Gap, last_frame, &gap)?;
        Ok(LostFrames { first: first_frame, last: last_frame })
    }

    /// Whether the journal has marked the end of the recording. The run may go on.
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Whether the encoder must be flushed before it can give a provisional ending.
    pub(super) fn needs_flush(&self) -> bool {
        self.channels.has_new_channel()
    }

    /// Writes all that has been encoded to the sink, as a chunk.
    pub(super) fn flush(&mut self) -> McapResult<()> {
        self.write_batch()?;
        self.channels.flush()
    }

    /// The bytes that follow the last chunk in a file that stops here.
    pub(super) fn provisional_ending(&self) -> Vec<u8> {
        let mut ending = self.channels.unchunked_messages().to_vec();
        if self.batch.frame_count() > 0 {
            self.channels.append_provisional(
                &mut ending,
                Topic::Frames,
                self.next_frame - 1,
                &self.batch,
            );
        }
        let reason = "the recording was not closed: its run was killed, or the disk was full";
        let gap = Gap { first_frame: self.next_frame, last_frame: None, reason: reason.into() };
        self.channels.append_provisional(&mut ending, Topic::Gap, self.next_frame, &gap);
        provisional::append_footer(&mut ending);
        ending
    }

    /// Writes the rest of the recording and its index to the sink. If the recording ends in a gap,
    /// that is returned.
    pub(super) fn finish(&mut self) -> McapResult<Option<LostFrames>> {
        self.write_batch()?;
        let gap = match self.incomplete_frame {
            Some(frame) => Some(self.write_gap(frame)?),
            None => None,
        };
        self.channels.finish()?;
        Ok(gap)
    }
}
