//! Opens a recording, and finds how much of it is there.

use std::fs::File;
use std::path::Path;

use mcap::records::Record;
use tracing::warn;

use super::cursor::Cursor;
use super::error::ReadError;
use super::item::Item;
use super::recording::{Losses, Recording};
use super::reorder::reorder;
use super::scan::{FileEnd, Scan};
use crate::recording::topic::Topic;

impl Recording {
    /// Opens a recording. One that was cut short or never closed opens too, with a warning.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let mut file = File::open(path)?;
        let mut scan = Scan::of(&file)?;
        let header = scan.read_header(&file)?;
        let mut end = scan.end;
        let mut losses = Losses::default();
        if !scan.is_in_ironbird_order() {
            let reordered = reorder(&file, &scan)?;
            file = reordered.file;
            losses.dropped_blocks = reordered.damaged_blocks;
            scan = Scan::of(&file)?;
            // Another program need not write an index when it closes a file.
            if end == FileEnd::Unindexed {
                end = FileEnd::Indexed;
            }
        }

        let mut recording = Self {
            clock: header.description.clock(),
            catalogue: header.description.catalogue(&[]),
            header,
            last_frame: 0,
            is_closed: end == FileEnd::Indexed,
            file,
            blocks: scan.blocks.into_values().collect(),
            topics: scan.topics,
            losses: losses.into(),
        };
        recording.read_fixed_channels();
        if !Cursor::new(&recording).any(|item| matches!(item, Item::Sample(_))) {
            return Err(match end {
                FileEnd::Truncated => ReadError::Truncated,
                _ => ReadError::Damaged("it has no frames".into()),
            });
        }
        recording.last_frame = recording.find_last_frame();

        let name = path.display();
        let duration_s = recording.seconds(recording.last_frame);
        match end {
            FileEnd::Truncated => {
                warn!("{name} is truncated; its first {duration_s:.3} s are whole")
            }
            FileEnd::Unindexed => warn!(
                "{name} was not closed, as when a run is killed or a disk is full; it holds {duration_s:.3} s"
            ),
            FileEnd::Indexed => {}
        }
        Ok(recording)
    }

    /// The channels that are not entities' are all declared in the first block.
    fn read_fixed_channels(&mut self) {
        let Some(first) = self.blocks.first() else { return };
        // If the block is damaged, the first cursor to reach it reports that.
        let _ = first.read_records(&self.file, |record| {
            if let Record::Channel(channel) = record {
                self.topics.insert(channel.id, Topic::of_channel(&channel.topic));
            }
        });
    }

    fn find_last_frame(&self) -> u64 {
        for (index, block) in self.blocks.iter().enumerate().rev() {
            match self.read_block(index) {
                Ok(messages) => {
                    let present = messages.iter().filter(|message| message.topic != Topic::Gap);
                    if let Some(last_frame) = present.map(|message| message.frame).max() {
                        return last_frame;
                    }
                }
                // The damaged block of a closed file was written whole, so its frames were flown.
                Err(_) if self.is_closed => return self.clock.frame_at(block.end_ns),
                Err(_) => {}
            }
        }
        0
    }
}
