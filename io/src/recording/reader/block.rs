//! A block is a top-level MCAP record that holds messages: a chunk, or a single message.

use std::fs::File;
use std::os::unix::fs::FileExt;

use mcap::records::{Record, op};
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};

/// No record is longer than this, packed or unpacked. It bounds what a damaged length can cost.
pub(super) const MAX_RECORD_BYTES: u64 = 256 << 20;

/// A block cannot be read, or cannot be parsed.
pub(super) struct DamagedBlock;

pub(super) struct Block {
    pub(super) offset: u64,
    pub(super) length: u64,
    /// The time of the block's first message.
    pub(super) start_ns: u64,
    /// The time of the block's last message.
    pub(super) end_ns: u64,
    /// A message that is in no chunk may be written over while the file is open, so it is copied.
    pub(super) copy: Option<Vec<u8>>,
}

impl Block {
    /// Calls `visit` with each of the block's records, up to any damage.
    pub(super) fn read_records(
        &self,
        file: &File,
        mut visit: impl FnMut(Record<'_>),
    ) -> Result<(), DamagedBlock> {
        let options = LinearReaderOptions::default()
            .with_skip_start_magic(true)
            .with_skip_end_magic(true)
            .with_prevalidate_chunk_crcs(true)
            .with_record_length_limit(MAX_RECORD_BYTES as usize);
        let mut reader = LinearReader::new_with_options(options);
        let bytes = reader.insert(self.length as usize);
        match &self.copy {
            Some(copy) => bytes.copy_from_slice(copy),
            None => file.read_exact_at(bytes, self.offset).map_err(|_| DamagedBlock)?,
        }
        if !matches!(bytes.first(), Some(&(op::CHUNK | op::MESSAGE))) {
            return Err(DamagedBlock);
        }
        reader.notify_read(self.length as usize);
        while let Some(event) = reader.next_event() {
            match event.map_err(|_| DamagedBlock)? {
                // The reader has the whole block already, so this tells it that the input has
                // ended.
                LinearReadEvent::ReadRequest(_) => reader.notify_read(0),
                LinearReadEvent::Record { opcode, data } => {
                    visit(mcap::parse_record(opcode, data).map_err(|_| DamagedBlock)?)
                }
            }
        }
        Ok(())
    }
}
