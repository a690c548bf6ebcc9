//! Puts the messages of a recording that another program has rewritten back into Ironbird's order.
//!
//! MCAP allows any order, and chunks that overlap in time. The messages are copied to a spool file
//! while they are sorted, so memory is taken only for where each one is.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use mcap::WriteOptions;
use mcap::records::{MessageHeader, Record};

use super::scan::Scan;
use crate::recording::topic::Topic;

const CHUNK_BYTES: u64 = 1 << 20;
const NO_SCHEMA: u16 = 0;

/// A message whose bytes are in the spool file.
struct SpooledMessage {
    header: MessageHeader,
    offset: u64,
    length: u32,
}

struct Spool {
    file: File,
    messages: Vec<SpooledMessage>,
    topics: HashMap<u16, Option<Topic>>,
    damaged_blocks: u64,
}

/// A recording's messages in order, in a temporary file that has no name.
pub(super) struct Reordered {
    pub(super) file: File,
    /// How many of the original's blocks could not be read.
    pub(super) damaged_blocks: u64,
}

fn order_within_frame(topic: Topic) -> u8 {
    match topic {
        Topic::Input | Topic::Event => 0,
        Topic::Sim => 1,
        Topic::Entity => 2,
        Topic::Drones => 3,
        Topic::Frames => 4,
        Topic::Snapshot => 5,
        Topic::Gap => 6,
    }
}

pub(super) fn reorder(original: &File, scan: &Scan) -> io::Result<Reordered> {
    let mut spool = Spool::fill(original, scan)?;
    spool.messages.sort_by_cached_key(|message| {
        let topic = spool.topics.get(&message.header.channel_id).copied().flatten();
        (message.header.log_time, topic.map(order_within_frame))
    });
    Ok(Reordered { file: spool.write_recording()?, damaged_blocks: spool.damaged_blocks })
}

impl Spool {
    fn fill(original: &File, scan: &Scan) -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        let mut writer = BufWriter::new(&file);
        let mut topics = scan.topics.clone();
        let mut messages = Vec::new();
        let mut offset = 0;
        let mut damaged_blocks = 0;
        for block in scan.blocks.values() {
            let mut write_result = Ok(());
            let read_result = block.read_records(original, |record| match record {
                Record::Channel(channel) => {
                    topics.insert(channel.id, Topic::of_channel(&channel.topic));
                }
                Record::Message { header, data } if write_result.is_ok() => {
                    write_result = writer.write_all(&data);
                    messages.push(SpooledMessage { header, offset, length: data.len() as u32 });
                    offset += data.len() as u64;
                }
                _ => {}
            });
            write_result?;
            if read_result.is_err() {
                damaged_blocks += 1;
            }
        }
        writer.flush()?;
        drop(writer);
        Ok(Self { file, messages, topics, damaged_blocks })
    }

    /// Writes the messages to a new file in their present order, without other tools' channels.
    fn write_recording(&self) -> io::Result<File> {
        let file = tempfile::tempfile()?;
        let options = WriteOptions::new()
            .chunk_size(Some(CHUNK_BYTES))
            .compression_level(1)
            .compression_threads(0);
        let mut writer = options.create(BufWriter::new(&file)).map_err(io::Error::other)?;
        let mut new_channel_ids = HashMap::new();
        let mut data = Vec::new();
        for message in &self.messages {
            let original_id = message.header.channel_id;
            let Some(&Some(topic)) = self.topics.get(&original_id) else { continue };
            let channel_id = match new_channel_ids.entry(original_id) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => {
                    let mut name = topic.channel_name().to_owned();
                    if topic == Topic::Entity {
                        // Readers take an entity's name from its messages, so any unique one will
                        // do.
                        name += &original_id.to_string();
                    }
                    let added = writer.add_channel(NO_SCHEMA, &name, "json", &BTreeMap::new());
                    *unknown.insert(added.map_err(io::Error::other)?)
                }
            };
            data.resize(message.length as usize, 0);
            self.file.read_exact_at(&mut data, message.offset)?;
            let header = MessageHeader { channel_id, ..message.header };
            writer.write_to_known_channel(&header, &data).map_err(io::Error::other)?;
        }
        writer.finish().map_err(io::Error::other)?;
        writer.into_inner().flush()?;
        Ok(file)
    }
}
