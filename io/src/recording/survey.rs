//! Goes once through a recording's file, for its header and for where its messages lie.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use mcap::records::{Record, op};
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};

use super::ReadError;
use super::format::{Topic, VERSION};
use super::header::{DESCRIPTION, Description, Header, METADATA, SCENARIO, SHOW};

/// No record is longer, packed or unpacked. It bounds what a damaged length can cost.
const LONGEST_RECORD: u64 = 256 << 20;
/// An opcode and a length.
const PREFIX: u64 = 9;
/// Several times what the provisional ending of a file can hold.
const MAX_KEPT_BYTES: u64 = 8 << 20;

/// A record that holds messages.
pub(super) struct Block {
    pub(super) offset: u64,
    pub(super) length: u64,
    /// The times of its first message and its last.
    pub(super) span_ns: [u64; 2],
    /// A message that is in no chunk may be written over while the file is open, so it is kept.
    pub(super) kept: Option<Vec<u8>>,
}

impl Block {
    /// Hands `each` its records. `None` if it is damaged.
    pub(super) fn records(&self, file: &File, mut each: impl FnMut(Record<'_>)) -> Option<()> {
        let options = LinearReaderOptions::default()
            .with_skip_start_magic(true)
            .with_skip_end_magic(true)
            .with_prevalidate_chunk_crcs(true)
            .with_record_length_limit(LONGEST_RECORD as usize);
        let mut reader = LinearReader::new_with_options(options);
        let bytes = reader.insert(self.length as usize);
        match &self.kept {
            Some(kept) => bytes.copy_from_slice(kept),
            None => file.read_exact_at(bytes, self.offset).ok()?,
        }
        bytes.first().filter(|opcode| [op::CHUNK, op::MESSAGE].contains(opcode))?;
        reader.notify_read(self.length as usize);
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
}

/// What one pass over the records finds. It reads no block but for its times, and needs no index.
#[derive(Default)]
pub(super) struct Survey {
    /// By offset.
    pub(super) blocks: BTreeMap<u64, Block>,
    metadata: Option<BTreeMap<String, String>>,
    /// Where the body of each lies. They are read only once the file is known to be a recording.
    attachments: Vec<Range<u64>>,
    kept_bytes: u64,
    pub(super) topics: HashMap<u16, Option<Topic>>,
    library: Option<String>,
    /// Whether it has an index, if it has a footer.
    pub(super) indexed: Option<bool>,
}

/// Where the index begins, if the file ends with a footer that has one.
fn summary_start(file: &File, size: u64) -> Option<u64> {
    let mut ending = [0; 20 + mcap::MAGIC.len()];
    file.read_exact_at(&mut ending, size.checked_sub(28)?).ok()?;
    let start = u64::from_le_bytes(*ending.first_chunk()?);
    (ending.ends_with(mcap::MAGIC) && (1..size).contains(&start)).then_some(start)
}

impl Survey {
    pub(super) fn of(file: &File) -> Result<Self, ReadError> {
        let (size, mut magic, mut survey) = (file.metadata()?.len(), Vec::new(), Self::default());
        let mut start = file;
        start.rewind()?;
        start.take(mcap::MAGIC.len() as u64).read_to_end(&mut magic)?;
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
                op::MESSAGE if self.kept_bytes + length <= MAX_KEPT_BYTES => length,
                op::CHUNK | op::MESSAGE => length.min(16),
                op::HEADER | op::METADATA => length,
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
        self.blocks.insert(offset, Block { offset, length, span_ns, kept: None });
    }

    fn note(&mut self, opcode: u8, body: &[u8], offset: u64, length: u64) {
        let time_at = |start: usize| {
            body.get(start..)
                .and_then(<[u8]>::first_chunk)
                .map_or(0, |&word| u64::from_le_bytes(word))
        };
        match opcode {
            op::CHUNK => self.add(offset, length, [time_at(0), time_at(8)]),
            op::MESSAGE => {
                let whole = || [&[opcode][..], &(length - PREFIX).to_le_bytes(), body].concat();
                let kept = (PREFIX + body.len() as u64 == length).then(whole);
                self.kept_bytes += length;
                self.blocks
                    .insert(offset, Block { offset, length, span_ns: [time_at(6); 2], kept });
            }
            op::ATTACHMENT => self.attachments.push(offset + PREFIX..offset + length),
            _ => match mcap::parse_record(opcode, body) {
                Ok(Record::Header(header)) => self.library = Some(header.library),
                Ok(Record::Metadata(found)) if found.name == METADATA => {
                    self.metadata = Some(found.metadata)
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

    /// Whether the records are as Ironbird writes them, with a chunk of channels before any message.
    /// Another program may have written them again in any order.
    pub(super) fn is_in_our_order(&self) -> bool {
        let is_ours = self.library.as_ref().is_none_or(|library| library.starts_with("ironbird"));
        is_ours && self.blocks.values().next().is_none_or(|first| first.span_ns == [0; 2])
    }

    pub(super) fn header(&self, file: &File) -> Result<Header, ReadError> {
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
        let mut texts = BTreeMap::new();
        let mut show = None;
        for place in &self.attachments {
            let mut body = vec![0; (place.end - place.start) as usize];
            file.read_exact_at(&mut body, place.start)?;
            match mcap::parse_record(op::ATTACHMENT, &body) {
                Ok(Record::Attachment { header, data, .. }) if header.name == SHOW => {
                    show = Some(data.into())
                }
                Ok(Record::Attachment { header, data, .. }) => {
                    texts.extend(String::from_utf8(data.into()).map(|text| (header.name, text)));
                }
                _ => {}
            }
        }
        let mut take = |name: &str| {
            let missing = if cut && self.blocks.is_empty() {
                ReadError::Truncated
            } else {
                ReadError::Damaged(format!("{name} is missing"))
            };
            texts.remove(name).ok_or(missing)
        };
        let damaged =
            |why: &dyn std::fmt::Display| ReadError::Damaged(format!("{DESCRIPTION}: {why}"));
        let description: Description =
            serde_json::from_str(&take(DESCRIPTION)?).map_err(|why| damaged(&why))?;
        description.check().map_err(|why| damaged(&why))?;
        Ok(Header {
            description,
            scenario: take(SCENARIO)?,
            models: texts,
            show,
            withheld: Vec::new(),
            late_show: None,
        })
    }
}
