//! Opens a recording, whole or not, and reads the messages of its blocks.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ironbird_world::property::Catalogue;
use mcap::records::Record;
use tracing::warn;

use super::format::{Topic, VERSION};
use super::header::{Clock, Header};
use super::reorder::reorder;
use super::survey::{Block, Survey};
use super::{Cursor, Item};

/// Why a recording cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// It is not MCAP.
    #[error("it is not a recording, or any MCAP file")]
    NotMcap,
    /// It is some other program's.
    #[error("it is a foreign MCAP file, not an Ironbird recording")]
    Foreign,
    /// It is of a later format.
    #[error("it is of the newer format version {0}, and this Ironbird reads up to {VERSION}")]
    Newer(u64),
    /// Too little of it is left.
    #[error("it is truncated before its first frame")]
    Truncated,
    /// Its header makes no sense.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// The system refused.
    #[error(transparent)]
    System(#[from] io::Error),
}

/// One message, not yet decoded.
pub(super) struct Raw {
    pub(super) topic: Topic,
    pub(super) channel: u16,
    pub(super) frame: u64,
    pub(super) data: Vec<u8>,
}

/// An open recording. It holds in memory only its header and where its blocks lie.
pub struct Recording {
    /// What stands at its start.
    pub header: Header,
    /// The properties that its samples have.
    pub catalogue: Catalogue,
    /// The frame of its last message.
    pub last_frame: u64,
    /// False if its run was killed, or the file has been cut short.
    pub is_closed: bool,
    file: File,
    pub(super) clock: Clock,
    pub(super) blocks: Vec<Block>,
    topics: HashMap<u16, Option<Topic>>,
    damage: Mutex<Damage>,
}

/// What readers have not been able to read so far.
#[derive(Default)]
struct Damage {
    /// How many frames each gap has, by its first.
    gaps: HashMap<u64, u64>,
    /// The user knows of these.
    blocks: HashSet<usize>,
    /// Those of a file that was put in order when it was opened.
    lost_blocks: u64,
    /// How many messages of each frame's sample.
    messages: HashMap<u64, usize>,
}

impl Recording {
    /// A file that was cut short or never closed opens too, with a warning.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let mut file = File::open(path)?;
        let mut survey = Survey::of(&file)?;
        let header = survey.header(&file)?;
        let mut indexed = survey.indexed;
        let mut damage = Damage::default();
        if !survey.is_in_our_order() {
            let reordered = reorder(&file, &survey)?;
            file = reordered.file;
            damage.lost_blocks = reordered.damaged;
            survey = Survey::of(&file)?;
            // Another program need not write an index.
            indexed = indexed.map(|_| true);
        }
        let mut recording = Self {
            clock: header.description.clock(),
            catalogue: header.description.catalogue(&[]),
            header,
            last_frame: 0,
            is_closed: indexed == Some(true),
            file,
            blocks: survey.blocks.into_values().collect(),
            topics: survey.topics,
            damage: damage.into(),
        };
        // The channels that are not entities' are all declared at the start.
        let mut declared = Vec::new();
        recording.blocks.first().and_then(|first| {
            first.records(&recording.file, |record| {
                if let Record::Channel(channel) = record {
                    declared.push((channel.id, Topic::of(&channel.topic)));
                }
            })
        });
        recording.topics.extend(declared);

        let is_sample = |item| matches!(item, Item::Sample(_));
        if !Cursor::new(&recording).any(is_sample) {
            return Err(indexed
                .map_or(ReadError::Truncated, |_| ReadError::Damaged("it has no frames".into())));
        }
        let mut ends = (0..recording.blocks.len()).rev().filter_map(|block| {
            let Some(messages) = recording.messages(block) else {
                return indexed.filter(|&closed| closed).map(|_| recording.span(block)[1]);
            };
            messages.into_iter().filter(|raw| raw.topic != Topic::Gap).map(|raw| raw.frame).max()
        });
        recording.last_frame = ends.next().unwrap_or(0);
        let (name, held_s) = (path.display(), recording.seconds(recording.last_frame));
        match indexed {
            None => warn!("{name} is truncated; its first {held_s:.3} s are whole"),
            Some(false) => warn!(
                "{name} was not closed, as when a run is killed or a disk is full; it holds {held_s:.3} s"
            ),
            Some(true) => {}
        }
        Ok(recording)
    }

    /// The time of a frame, from the start of the recording.
    pub fn seconds(&self, frame: u64) -> f64 {
        frame as f64 / f64::from(self.header.description.rate_hz)
    }

    /// The frame nearest to such a time.
    pub fn frame_at(&self, seconds: f64) -> u64 {
        (seconds * f64::from(self.header.description.rate_hz)).round() as u64
    }

    /// The messages of one block, unless it is damaged.
    pub(super) fn messages(&self, block: usize) -> Option<Vec<Raw>> {
        let mut messages = Vec::new();
        self.blocks[block].records(&self.file, |record| {
            if let Record::Message { header, data } = record
                && let Some(topic) =
                    *self.topics.get(&header.channel_id).unwrap_or(&Some(Topic::Entity))
            {
                let frame = self.clock.frame(header.log_time);
                messages.push(Raw { topic, channel: header.channel_id, frame, data: data.into() });
            }
        })?;
        Some(messages)
    }

    /// The first frame and the last of one block.
    fn span(&self, block: usize) -> [u64; 2] {
        self.blocks[block].span_ns.map(|time_ns| self.clock.frame(time_ns))
    }

    fn damage(&self) -> MutexGuard<'_, Damage> {
        self.damage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note_unreadable(&self, frame: u64, messages: usize) {
        self.damage().messages.insert(frame, messages);
    }

    /// Counts what could not be read of all that has been read so far, if there was any such.
    pub fn unreadable(&self) -> Option<String> {
        let damage = self.damage();
        let chunks = damage.blocks.len() as u64 + damage.lost_blocks;
        let messages: usize = damage.messages.values().sum();
        let parts = [
            (messages > 0)
                .then(|| format!("{messages} messages in {} samples", damage.messages.len())),
            (chunks > 0).then(|| format!("{chunks} of its chunks")),
        ];
        parts.into_iter().flatten().reduce(|first, second| format!("{first} and {second}"))
    }

    pub(super) fn note_gap(&self, first_frame: u64, last_frame: u64) {
        self.damage().gaps.insert(first_frame, last_frame.saturating_sub(first_frame) + 1);
    }

    /// How many frames the recorder lost, in all that has been exported so far.
    pub fn lost_frames(&self) -> u64 {
        self.damage().gaps.values().fold(0, |sum, &frames| sum.saturating_add(frames))
    }

    /// Warns of a damaged block, once.
    pub(super) fn tell_damage(&self, block: usize) {
        if self.damage().blocks.insert(block) {
            let [from_s, to_s] = self.span(block).map(|frame| self.seconds(frame));
            warn!(
                "the recording is damaged from {from_s:.3} s to {to_s:.3} s; that part is passed over"
            );
        }
    }

    /// How many blocks start at or before `frame`.
    pub(super) fn blocks_through(&self, frame: u64) -> usize {
        self.blocks.partition_point(|block| self.clock.frame(block.span_ns[0]) <= frame)
    }
}
