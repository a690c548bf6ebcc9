//! An open recording: the messages of its blocks, and a count of what could not be read.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ironbird_world::property::Catalogue;
use mcap::records::Record;
use tracing::warn;

use super::block::{Block, DamagedBlock};
use crate::recording::clock::FrameClock;
use crate::recording::header::Header;
use crate::recording::topic::Topic;

/// One message of a recording, which has not been decoded.
pub(in crate::recording) struct RawMessage {
    pub(in crate::recording) topic: Topic,
    pub(in crate::recording) channel: u16,
    pub(in crate::recording) frame: u64,
    pub(in crate::recording) json: Vec<u8>,
}

/// An open recording. It holds in memory only its header and where its blocks lie.
pub struct Recording {
    /// What stands at the start of the recording.
    pub header: Header,
    /// The properties that the recording's samples have.
    pub catalogue: Catalogue,
    /// The frame of the recording's last message.
    pub last_frame: u64,
    /// This is false if the run was killed, or the file has been cut short.
    pub is_closed: bool,
    pub(in crate::recording) clock: FrameClock,
    pub(super) file: File,
    pub(super) blocks: Vec<Block>,
    pub(super) topics: HashMap<u16, Option<Topic>>,
    pub(super) losses: Mutex<Losses>,
}

/// What readers have found to be missing or damaged so far. Each part is keyed, so that reading
/// the same place twice counts it once.
#[derive(Default)]
pub(super) struct Losses {
    /// The number of frames in each gap, by the gap's first frame.
    gap_lengths: HashMap<u64, u64>,
    /// The indices of the damaged blocks that the user has been warned of.
    damaged_blocks: HashSet<usize>,
    /// How many damaged blocks were left out when the file was put in order.
    pub(super) dropped_blocks: u64,
    /// The number of unreadable messages in each frame's sample, by frame.
    unreadable_messages: HashMap<u64, usize>,
}

impl Recording {
    /// The time of a frame, from the start of the recording.
    pub fn seconds(&self, frame: u64) -> f64 {
        frame as f64 / f64::from(self.header.description.rate_hz)
    }

    /// The frame that is nearest to a time from the start of the recording.
    pub fn frame_at(&self, seconds: f64) -> u64 {
        (seconds * f64::from(self.header.description.rate_hz)).round() as u64
    }

    /// Says in words how much could not be read, of all that has been read so far. It returns
    /// `None` if all could.
    pub fn describe_unreadable(&self) -> Option<String> {
        let losses = self.lock_losses();
        let mut parts = Vec::new();
        let messages: usize = losses.unreadable_messages.values().sum();
        if messages > 0 {
            let samples = losses.unreadable_messages.len();
            parts.push(format!("{messages} messages in {samples} samples"));
        }
        let chunks = losses.damaged_blocks.len() as u64 + losses.dropped_blocks;
        if chunks > 0 {
            parts.push(format!("{chunks} of its chunks"));
        }
        if parts.is_empty() { None } else { Some(parts.join(" and ")) }
    }

    /// How many frames the recorder lost, in all that has been exported so far.
    pub fn lost_frames(&self) -> u64 {
        self.lock_losses().gap_lengths.values().fold(0, |sum, &frames| sum.saturating_add(frames))
    }

    /// Reads the messages of one block, without those of other tools' channels.
    pub(super) fn read_block(&self, index: usize) -> Result<Vec<RawMessage>, DamagedBlock> {
        let mut messages = Vec::new();
        self.blocks[index].read_records(&self.file, |record| {
            if let Record::Message { header, data } = record
                && let Some(topic) = self.topic_of(header.channel_id)
            {
                let frame = self.clock.frame_at(header.log_time);
                messages.push(RawMessage {
                    topic,
                    channel: header.channel_id,
                    frame,
                    json: data.into(),
                });
            }
        })?;
        Ok(messages)
    }

    /// In a file with no index, the only channels that are not known are those of entities, which
    /// are declared within later chunks.
    fn topic_of(&self, channel: u16) -> Option<Topic> {
        self.topics.get(&channel).copied().unwrap_or(Some(Topic::Entity))
    }

    /// How many blocks start at or before `frame`.
    pub(super) fn blocks_through(&self, frame: u64) -> usize {
        self.blocks.partition_point(|block| self.clock.frame_at(block.start_ns) <= frame)
    }

    fn lock_losses(&self) -> MutexGuard<'_, Losses> {
        self.losses.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn count_unreadable(&self, frame: u64, messages: usize) {
        self.lock_losses().unreadable_messages.insert(frame, messages);
    }

    pub(in crate::recording) fn count_gap(&self, first_frame: u64, last_frame: u64) {
        let length = last_frame.saturating_sub(first_frame) + 1;
        self.lock_losses().gap_lengths.insert(first_frame, length);
    }

    /// Counts a damaged block, and warns of it the first time.
    pub(super) fn report_damaged_block(&self, index: usize) {
        if !self.lock_losses().damaged_blocks.insert(index) {
            return;
        }
        let block = &self.blocks[index];
        let from_s = self.seconds(self.clock.frame_at(block.start_ns));
        let to_s = self.seconds(self.clock.frame_at(block.end_ns));
        warn!(
            "the recording is damaged from {from_s:.3} s to {to_s:.3} s; that part is passed over"
        );
    }
}
