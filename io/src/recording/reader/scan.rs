//! Goes once through a recording's file, to find its header and where its messages lie.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use mcap::records::{ChunkIndex, Record, op};

use super::block::{Block, MAX_RECORD_BYTES};
use super::error::ReadError;
use crate::recording::header::{
    DESCRIPTION_ATTACHMENT, Description, FORMAT_VERSION, Header, METADATA_NAME,
    SCENARIO_ATTACHMENT, SHOW_ATTACHMENT,
};
use crate::recording::topic::Topic;

/// Every record starts with an opcode and a length.
const PREFIX_BYTES: u64 = 9;
const FOOTER_BODY_BYTES: usize = 20;
/// This much of a block's body holds its times, at the offsets below.
const BLOCK_TIMES_BYTES: u64 = 16;
const CHUNK_START_TIME_OFFSET: usize = 0;
const CHUNK_END_TIME_OFFSET: usize = 8;
const MESSAGE_TIME_OFFSET: usize = 6;
/// This is several times what the provisional ending of a file can hold.
const MAX_COPIED_BYTES: u64 = 8 << 20;

/// How a file ends.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum FileEnd {
    /// The file does not end with a footer.
    #[default]
    Truncated,
    /// The footer points to no index, as that of a provisional ending does not.
    Unindexed,
    Indexed,
}

/// What one pass over the records finds. It reads only the times of a block, and needs no index.
#[derive(Default)]
pub(super) struct Scan {
    /// The blocks, by their offsets.
    pub(super) blocks: BTreeMap<u64, Block>,
    /// The topic of each channel. A channel that another tool has added has none.
    pub(super) topics: HashMap<u16, Option<Topic>>,
    pub(super) end: FileEnd,
    metadata: Option<BTreeMap<String, String>>,
    /// Where each attachment's body lies. They are read once the file is known to be a recording.
    attachments: Vec<Range<u64>>,
    unchunked_bytes: u64,
    /// The program that wrote the file.
    library: Option<String>,
}

#[derive(Default)]
struct Attachments {
    texts: BTreeMap<String, String>,
    show: Option<Vec<u8>>,
}

/// Where the index begins, if the file ends with a footer that points to one.
fn index_start(file: &File, file_size: u64) -> Option<u64> {
    let mut ending = [0; FOOTER_BODY_BYTES + mcap::MAGIC.len()];
    let ending_offset = file_size.checked_sub(ending.len() as u64)?;
    file.read_exact_at(&mut ending, ending_offset).ok()?;
    let start = u64::from_le_bytes(*ending.first_chunk()?);
    (ending.ends_with(mcap::MAGIC) && (1..file_size).contains(&start)).then_some(start)
}

/// Reads a time from the body of a record. A body that is too short gives 0.
fn time_at(body: &[u8], offset: usize) -> u64 {
    body.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u64::from_le_bytes(word))
}

impl Scan {
    pub(super) fn of(mut file: &File) -> Result<Self, ReadError> {
        let file_size = file.metadata()?.len();
        let mut magic = Vec::new();
        file.rewind()?;
        file.take(mcap::MAGIC.len() as u64).read_to_end(&mut magic)?;
        if !mcap::MAGIC.starts_with(&magic) {
            return Err(ReadError::NotMcap);
        }
        let mut scan = Self::default();
        scan.walk(file, magic.len() as u64, file_size)?;
        // A damaged length ends that walk, and then only the index knows what lies beyond.
        if scan.end == FileEnd::Truncated
            && let Some(start) = index_start(file, file_size)
        {
            scan.walk(file, start, file_size)?;
        }
        Ok(scan)
    }

    /// Goes from record to record, until the footer or a record that cannot be right.
    fn walk(&mut self, file: &File, mut offset: u64, file_size: u64) -> io::Result<()> {
        let mut reader = BufReader::new(file);
        reader.seek(SeekFrom::Start(offset))?;
        while offset + PREFIX_BYTES <= file_size && self.end == FileEnd::Truncated {
            let mut prefix = [0; PREFIX_BYTES as usize];
            reader.read_exact(&mut prefix)?;
            let [opcode, length_bytes @ ..] = prefix;
            let body_length = u64::from_le_bytes(length_bytes);
            if opcode == 0 || body_length > MAX_RECORD_BYTES.min(file_size - offset - PREFIX_BYTES)
            {
                break;
            }
            let needed_length = match opcode {
                op::MESSAGE if self.unchunked_bytes + body_length <= MAX_COPIED_BYTES => {
                    body_length
                }
                op::CHUNK | op::MESSAGE => body_length.min(BLOCK_TIMES_BYTES),
                op::HEADER | op::METADATA | op::CHANNEL | op::CHUNK_INDEX | op::FOOTER => {
                    body_length
                }
                _ => 0,
            };
            let mut body = vec![0; needed_length as usize];
            reader.read_exact(&mut body)?;
            reader.seek_relative((body_length - needed_length) as i64)?;
            self.add_record(opcode, &body, offset, PREFIX_BYTES + body_length);
            offset += PREFIX_BYTES + body_length;
        }
        // A footer counts only if nothing but the closing magic follows it.
        if offset + mcap::MAGIC.len() as u64 != file_size {
            self.end = FileEnd::Truncated;
        }
        Ok(())
    }

    /// `body` is as much of the record's body as has been read. `length` is that of the whole
    /// record.
    fn add_record(&mut self, opcode: u8, body: &[u8], offset: u64, length: u64) {
        match opcode {
            op::CHUNK => {
                let start_ns = time_at(body, CHUNK_START_TIME_OFFSET);
                let end_ns = time_at(body, CHUNK_END_TIME_OFFSET);
                self.blocks.insert(offset, Block { offset, length, start_ns, end_ns, copy: None });
            }
            op::MESSAGE => self.add_unchunked_message(body, offset, length),
            op::ATTACHMENT => self.attachments.push(offset + PREFIX_BYTES..offset + length),
            _ => match mcap::parse_record(opcode, body) {
                Ok(Record::Header(header)) => self.library = Some(header.library),
                Ok(Record::Metadata(record)) if record.name == METADATA_NAME => {
                    self.metadata = Some(record.metadata)
                }
                Ok(Record::Channel(channel)) => {
                    self.topics.insert(channel.id, Topic::of_channel(&channel.topic));
                }
                Ok(Record::ChunkIndex(index)) => self.add_indexed_chunk(&index),
                Ok(Record::Footer(footer)) if footer.summary_start == 0 => {
                    self.end = FileEnd::Unindexed
                }
                Ok(Record::Footer(_)) => self.end = FileEnd::Indexed,
                _ => {}
            },
        }
    }

    fn add_unchunked_message(&mut self, body: &[u8], offset: u64, length: u64) {
        let body_length = length - PREFIX_BYTES;
        let mut copy = None;
        if body.len() as u64 == body_length {
            copy = Some([&[op::MESSAGE][..], &body_length.to_le_bytes(), body].concat());
        }
        self.unchunked_bytes += length;
        let time_ns = time_at(body, MESSAGE_TIME_OFFSET);
        self.blocks
            .insert(offset, Block { offset, length, start_ns: time_ns, end_ns: time_ns, copy });
    }

    fn add_indexed_chunk(&mut self, index: &ChunkIndex) {
        if index.chunk_length > MAX_RECORD_BYTES {
            return;
        }
        let block = Block {
            offset: index.chunk_start_offset,
            length: index.chunk_length,
            start_ns: index.message_start_time,
            end_ns: index.message_end_time,
            copy: None,
        };
        // Damage to the index itself must not cost a block that the walk has found.
        self.blocks.entry(block.offset).or_insert(block);
    }

    fn may_be_written_by_ironbird(&self) -> bool {
        self.library.as_ref().is_none_or(|library| library.starts_with("ironbird"))
    }

    /// Whether the records are as Ironbird writes them, with a chunk of channels before any
    /// message. Another program may have written them again in any order.
    pub(super) fn is_in_ironbird_order(&self) -> bool {
        let has_no_messages = |block: &Block| block.start_ns == 0 && block.end_ns == 0;
        self.may_be_written_by_ironbird() && self.blocks.values().next().is_none_or(has_no_messages)
    }

    pub(super) fn read_header(&self, file: &File) -> Result<Header, ReadError> {
        self.check_metadata()?;
        let Attachments { mut texts, show } = self.read_attachments(file)?;
        let json = self.take_required(&mut texts, DESCRIPTION_ATTACHMENT)?;
        let damaged =
            |why: &dyn Display| ReadError::Damaged(format!("{DESCRIPTION_ATTACHMENT}: {why}"));
        let description: Description = serde_json::from_str(&json).map_err(|why| damaged(&why))?;
        description.check().map_err(|why| damaged(&why))?;
        let scenario = self.take_required(&mut texts, SCENARIO_ATTACHMENT)?;
        Ok(Header {
            description,
            scenario,
            models: texts,
            show,
            withheld: Vec::new(),
            late_show: None,
        })
    }

    /// Refuses a file that is not a recording, or is one of a newer format.
    fn check_metadata(&self) -> Result<(), ReadError> {
        let Some(metadata) = &self.metadata else {
            if self.end == FileEnd::Truncated && self.may_be_written_by_ironbird() {
                return Err(ReadError::Truncated);
            }
            return Err(ReadError::Foreign);
        };
        match metadata.get("format_version").and_then(|version| version.parse().ok()) {
            Some(version) if version > FORMAT_VERSION => Err(ReadError::Newer(version)),
            _ => Ok(()),
        }
    }

    fn read_attachments(&self, file: &File) -> io::Result<Attachments> {
        let mut attachments = Attachments::default();
        for range in &self.attachments {
            let mut body = vec![0; (range.end - range.start) as usize];
            file.read_exact_at(&mut body, range.start)?;
            let Ok(Record::Attachment { header, data, .. }) =
                mcap::parse_record(op::ATTACHMENT, &body)
            else {
                continue;
            };
            if header.name == SHOW_ATTACHMENT {
                attachments.show = Some(data.into());
            } else if let Ok(text) = String::from_utf8(data.into()) {
                attachments.texts.insert(header.name, text);
            }
        }
        Ok(attachments)
    }

    fn take_required(
        &self,
        texts: &mut BTreeMap<String, String>,
        name: &str,
    ) -> Result<String, ReadError> {
        match texts.remove(name) {
            Some(text) => Ok(text),
            None if self.end == FileEnd::Truncated && self.blocks.is_empty() => {
                Err(ReadError::Truncated)
            }
            None => Err(ReadError::Damaged(format!("{name} is missing"))),
        }
    }
}
