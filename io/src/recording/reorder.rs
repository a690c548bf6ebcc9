//! Puts the messages of a recording that another program has written again into Ironbird's own order.
//! MCAP allows any, and chunks that overlap in time.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use mcap::WriteOptions;
use mcap::records::{MessageHeader, Record};

use super::format::Topic;
use super::survey::Survey;

const CHUNK_BYTES: u64 = 1 << 20;

/// A message whose bytes wait in a file.
struct Spooled {
    header: MessageHeader,
    offset: u64,
    length: u32,
}

/// The same messages in order, in a file that has no name.
pub(super) struct Reordered {
    pub(super) file: File,
    /// How many of the original's blocks could not be read.
    pub(super) damaged: u64,
}

/// Its place within one frame.
fn rank(topic: Topic) -> u8 {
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

/// Memory is taken for where each message is, and not for what it holds.
pub(super) fn reorder(original: &File, survey: &Survey) -> io::Result<Reordered> {
    let spool = tempfile::tempfile()?;
    let mut spooling = BufWriter::new(&spool);
    let mut topics = survey.topics.clone();
    let mut messages = Vec::new();
    let mut offset = 0;
    let mut damaged = 0;
    for block in survey.blocks.values() {
        let mut written = Ok(());
        let read = block.records(original, |record| match record {
            Record::Channel(channel) => _ = topics.insert(channel.id, Topic::of(&channel.topic)),
            Record::Message { header, data } if written.is_ok() => {
                written = spooling.write_all(&data);
                messages.push(Spooled { header, offset, length: data.len() as u32 });
                offset += data.len() as u64;
            }
            _ => {}
        });
        written?;
        damaged += u64::from(read.is_none());
    }
    spooling.flush()?;

    let topic_of = |message: &Spooled| topics.get(&message.header.channel_id).copied().flatten();
    messages.sort_by_cached_key(|message| (message.header.log_time, topic_of(message).map(rank)));

    let file = tempfile::tempfile()?;
    let options = WriteOptions::new()
        .chunk_size(Some(CHUNK_BYTES))
        .compression_level(1)
        .compression_threads(0);
    let mut writer = options.create(BufWriter::new(&file)).map_err(io::Error::other)?;
    let mut channels = HashMap::new();
    let mut data = Vec::new();
    for message in &messages {
        let Some(topic) = topic_of(message) else { continue };
        let original_id = message.header.channel_id;
        let channel_id = match channels.get(&original_id) {
            Some(&known) => known,
            None => {
                let fixed = Topic::FIXED.iter().find(|fixed| fixed.0 == topic);
                let name = fixed
                    .map_or(format!("{}{original_id}", Topic::ENTITY_PREFIX), |fixed| {
                        fixed.1.into()
                    });
                let added = writer
                    .add_channel(0, &name, "json", &BTreeMap::new())
                    .map_err(io::Error::other)?;
                *channels.entry(original_id).or_insert(added)
            }
        };
        data.resize(message.length as usize, 0);
        spool.read_exact_at(&mut data, message.offset)?;
        let header = MessageHeader { channel_id, ..message.header };
        writer.write_to_known_channel(&header, &data).map_err(io::Error::other)?;
    }
    writer.finish().map_err(io::Error::other)?;
    writer.into_inner().flush()?;
    Ok(Reordered { file, damaged })
}
