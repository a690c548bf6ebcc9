//! Opens a recording, whole or not, and reads the messages of its blocks.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Mutex;

use ironbird_world::property::Catalogue;
use mcap::records::{Record, op};
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use tracing::warn;

use super::format::{Topic, VERSION};
use super::header::{Clock, Header};
use super::survey::{Block, LONGEST_RECORD, Survey};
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
    file: File,
    pub(super) clock: Clock,
    pub(super) blocks: Vec<Block>,
    topics: HashMap<u16, Option<Topic>>,
    /// The damaged blocks that the user knows of.
    told: Mutex<HashSet<usize>>,
}

impl Recording {
    /// A file that was cut short or never closed opens too, with a warning.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let file = File::open(path)?;
        let mut survey = Survey::of(&file)?;
        let header = survey.header()?;
        let (clock, catalogue) = (header.description.clock(), header.description.catalogue(&[]));
        let Survey { blocks, topics, indexed, .. } = survey;
        let (blocks, told) = (blocks.into_values().collect(), Mutex::default());
        let mut recording =
            Self { header, catalogue, last_frame: 0, file, clock, blocks, topics, told };
        // The channels that are not entities' are all declared at the start.
        let mut declared = Vec::new();
        recording.blocks.first().and_then(|first| {
            recording.records(first, |record| {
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

    /// `None` if the block is damaged.
    fn records(&self, block: &Block, mut each: impl FnMut(Record<'_>)) -> Option<()> {
        let options = LinearReaderOptions::default()
            .with_skip_start_magic(true)
            .with_skip_end_magic(true)
            .with_prevalidate_chunk_crcs(true)
            .with_record_length_limit(LONGEST_RECORD as usize);
        let (mut reader, length) = (LinearReader::new_with_options(options), block.length as usize);
        let bytes = reader.insert(length);
        self.file.read_exact_at(bytes, block.offset).ok()?;
        bytes.first().filter(|opcode| [op::CHUNK, op::MESSAGE].contains(opcode))?;
        reader.notify_read(length);
        while let Some(event) = reader.next_event() {
            match event.ok()? {
                LinearReadEvent::ReadRequest(_) => reader.notify_read(0),
                LinearReadEvent::Record { opcode, data } => {
                    each(mcap::parse_record(opcode, data).ok()?)
                }
            }
        }
        Some(())
    }

    /// The messages of one block, unless it is damaged.
    pub(super) fn messages(&self, block: usize) -> Option<Vec<Raw>> {
        let mut messages = Vec::new();
        self.records(&self.blocks[block], |record| {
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

    /// Warns of a damaged block, once.
    pub(super) fn tell_damage(&self, block: usize) {
        if self.told.lock().is_ok_and(|mut told| told.insert(block)) {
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
