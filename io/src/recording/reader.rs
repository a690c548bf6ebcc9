//! Opens a recording, whole or not, and finds where its messages lie.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Mutex;

use ironbird_world::property::Catalogue;
use mcap::records::{Record, op};
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use tracing::warn;

use super::format::{Topic, VERSION};
use super::header::{Clock, DESCRIPTION, Description, Header, METADATA, SCENARIO, SHOW};
use super::{Cursor, Item};

/// No record is longer, packed or unpacked. It bounds what a damaged length can cost.
const LONGEST_RECORD: u64 = 256 << 20;
/// An opcode and a length.
const PREFIX: u64 = 9;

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

/// A record that holds messages.
pub(super) struct Block {
    offset: u64,
    length: u64,
    /// The times of its first message and its last.
    span_ns: [u64; 2],
}

/// What one pass over the records finds. It reads no block but for its times, and needs no index.
#[derive(Default)]
struct Survey {
    /// By offset.
    blocks: BTreeMap<u64, Block>,
    metadata: Option<BTreeMap<String, String>>,
    attachments: BTreeMap<String, String>,
    show: Option<Vec<u8>>,
    topics: HashMap<u16, Option<Topic>>,
    library: Option<String>,
    /// Whether it has an index, if it has a footer.
    indexed: Option<bool>,
}

/// Where the index begins, if the file ends with a footer that has one.
fn summary_start(file: &File, size: u64) -> Option<u64> {
    let mut ending = [0; 20 + mcap::MAGIC.len()];
    file.read_exact_at(&mut ending, size.checked_sub(28)?).ok()?;
    let start = u64::from_le_bytes(*ending.first_chunk()?);
    (ending.ends_with(mcap::MAGIC) && (1..size).contains(&start)).then_some(start)
}

impl Survey {
    fn of(file: &File) -> Result<Self, ReadError> {
        let (size, mut magic, mut survey) = (file.metadata()?.len(), Vec::new(), Self::default());
        file.take(mcap::MAGIC.len() as u64).read_to_end(&mut magic)?;
        if !mcap::MAGIC.starts_with(&magic) {
            return Err(ReadError::NotMcap);
        }
        survey.walk(file, magic.len() as u64..size)?;
        // A damaged length ends that walk, and then only the index knows what lies beyond.
        if survey.indexed.is_none()
            && let Some(start) = summary_start(file, size)
        {
            survey.walk(file, start..size)?;
        }
        Ok(survey)
    }

    fn walk(
        &mut self,
        file: &File,
        Range { start: mut offset, end: size }: Range<u64>,
    ) -> io::Result<()> {
        let (mut reader, mut prefix) = (BufReader::new(file), [0; PREFIX as usize]);
        reader.seek(SeekFrom::Start(offset))?;
        while offset + PREFIX <= size && self.indexed.is_none() {
            reader.read_exact(&mut prefix)?;
            let [opcode, length @ ..] = prefix;
            let length = u64::from_le_bytes(length);
            if opcode == 0 || length > LONGEST_RECORD.min(size - offset - PREFIX) {
                break;
            }
            let wanted = match opcode {
                op::CHUNK | op::MESSAGE => length.min(16),
                op::ATTACHMENT if self.metadata.is_none() => 0,
                op::HEADER | op::METADATA | op::ATTACHMENT => length,
                op::CHANNEL | op::CHUNK_INDEX | op::FOOTER => length,
                _ => 0,
            };
            let mut body = vec![0; wanted as usize];
            reader.read_exact(&mut body)?;
            reader.seek_relative((length - wanted) as i64)?;
            self.note(opcode, &body, offset, PREFIX + length);
            offset += PREFIX + length;
        }
        self.indexed.take_if(|_| offset + mcap::MAGIC.len() as u64 != size);
        Ok(())
    }

    fn add(&mut self, offset: u64, length: u64, span_ns: [u64; 2]) {
        self.blocks.insert(offset, Block { offset, length, span_ns });
    }

    fn note(&mut self, opcode: u8, body: &[u8], offset: u64, length: u64) {
        let time_at = |start: usize| {
            body.get(start..)
                .and_then(<[u8]>::first_chunk)
                .map_or(0, |&word| u64::from_le_bytes(word))
        };
        match opcode {
            op::CHUNK => self.add(offset, length, [time_at(0), time_at(8)]),
            op::MESSAGE => self.add(offset, length, [time_at(6); 2]),
            _ => match mcap::parse_record(opcode, body) {
                Ok(Record::Header(header)) => self.library = Some(header.library),
                Ok(Record::Metadata(found)) if found.name == METADATA => {
                    self.metadata = Some(found.metadata)
                }
                Ok(Record::Attachment { header, data, .. }) if header.name == SHOW => {
                    self.show = Some(data.into())
                }
                Ok(Record::Attachment { header, data, .. }) => {
                    self.attachments
                        .extend(String::from_utf8(data.into()).map(|text| (header.name, text)));
                }
                Ok(Record::Channel(channel)) => {
                    _ = self.topics.insert(channel.id, Topic::of(&channel.topic))
                }
                // Damage to the index itself must not cost a good block.
                Ok(Record::ChunkIndex(chunk))
                    if chunk.chunk_length <= LONGEST_RECORD
                        && !self.blocks.contains_key(&chunk.chunk_start_offset) =>
                {
                    let span_ns = [chunk.message_start_time, chunk.message_end_time];
                    self.add(chunk.chunk_start_offset, chunk.chunk_length, span_ns);
                }
                Ok(Record::Footer(footer)) => self.indexed = Some(footer.summary_start != 0),
                _ => {}
            },
        }
    }

    fn header(&mut self) -> Result<Header, ReadError> {
        let ours = self.library.as_ref().is_none_or(|library| library.starts_with("ironbird"));
        let cut = self.indexed.is_none();
        let metadata = self.metadata.as_ref().ok_or(if cut && ours {
            ReadError::Truncated
        } else {
            ReadError::Foreign
        })?;
        let version = metadata.get("format_version").and_then(|version| version.parse().ok());
        if let Some(newer) = version.filter(|&version| version > VERSION) {
            return Err(ReadError::Newer(newer));
        }
        let mut take = |name: &str| {
            let missing = if cut && self.blocks.is_empty() {
                ReadError::Truncated
            } else {
                ReadError::Damaged(format!("{name} is missing"))
            };
            self.attachments.remove(name).ok_or(missing)
        };
        let damaged =
            |why: &dyn std::fmt::Display| ReadError::Damaged(format!("{DESCRIPTION}: {why}"));
        let description: Description =
            serde_json::from_str(&take(DESCRIPTION)?).map_err(|why| damaged(&why))?;
        description.check().map_err(|why| damaged(&why))?;
        Ok(Header {
            description,
            scenario: take(SCENARIO)?,
            models: std::mem::take(&mut self.attachments),
            show: self.show.take(),
        })
    }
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
