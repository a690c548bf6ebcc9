//! The file of a recording that is being written.
//!
//! After every write the file has a provisional ending: the messages that are in no chunk yet, a mark
//! that the rest is missing, and a footer with no index. The next write goes over it. So the file is
//! valid MCAP and up to date whenever the process is killed, and a full disk always has room for the mark.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mcap::records::{MessageHeader, op};

/// Where the MCAP writer puts its records. It never fails, so neither does the writer.
#[derive(Clone, Default)]
pub(super) struct Pending(Arc<Mutex<Vec<u8>>>);

impl Pending {
    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes().is_empty()
    }

    pub(super) fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.bytes())
    }
}

impl Write for Pending {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct Disk {
    file: File,
    /// A pipe cannot be written over, and gets no provisional endings.
    pub(super) is_regular: bool,

    /// Of what stays.
    pub(super) length: u64,
    ending: Vec<u8>,
}

fn add_record(bytes: &mut Vec<u8>, opcode: u8, parts: &[&[u8]]) {
    bytes.push(opcode);
    bytes.extend(parts.iter().map(|part| part.len() as u64).sum::<u64>().to_le_bytes());
    parts.iter().for_each(|part| bytes.extend_from_slice(part));
}

/// Adds the record of a message that is in no chunk.
pub(super) fn add_message(bytes: &mut Vec<u8>, header: &MessageHeader, message: &[u8]) {
    let MessageHeader { channel_id, sequence, log_time, publish_time } = header;
    let parts: [&[u8]; 5] = [
        &channel_id.to_le_bytes(),
        &sequence.to_le_bytes(),
        &log_time.to_le_bytes(),
        &publish_time.to_le_bytes(),
        message,
    ];
    add_record(bytes, op::MESSAGE, &parts);
}

/// Adds the last records of a file that has no index.
pub(super) fn add_footer(bytes: &mut Vec<u8>) {
    add_record(bytes, op::DATA_END, &[&[0; 4]]);
    add_record(bytes, op::FOOTER, &[&[0; 20]]);
    bytes.extend_from_slice(mcap::MAGIC);
}

impl Disk {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let is_regular = file.metadata()?.is_file();
        Ok(Self { file, is_regular, length: 0, ending: Vec::new() })
    }

    /// Writes `lasting` bytes, and `ending` after them. On failure the file is as it was.
    pub(super) fn commit(&mut self, lasting: &[u8], ending: &[u8]) -> io::Result<()> {
        if self.is_regular {
            let new = [lasting, ending].concat();
            // An ending mostly begins as the last one did.
            let same = new.iter().zip(&self.ending).take_while(|(new, old)| new == old).count();
            if let Err(error) = self.file.write_all_at(&new[same..], self.length + same as u64) {
                self.file.set_len(self.length + self.ending.len() as u64)?;
                self.file.write_all_at(&self.ending, self.length)?;
                return Err(error);
            } else if new.len() < self.ending.len() {
                self.file.set_len(self.length + new.len() as u64)?;
            }
            ending.clone_into(&mut self.ending);
        } else {
            self.file.write_all(lasting)?;
        }
        self.length += lasting.len() as u64;
        Ok(())
    }

    /// Some file systems tell of a full disk only now.
    pub(super) fn sync(&self) -> io::Result<()> {
        if !self.is_regular {
            return Ok(());
        }
        self.file.sync_data()?;
        if self.file.metadata()?.nlink() == 0 {
            return Err(io::Error::other(
                "the file, or its folder, was deleted while it was being written",
            ));
        }
        let mut start = [0; mcap::MAGIC.len()];
        self.file.read_exact_at(&mut start, 0)?;
        if start != mcap::MAGIC {
            return Err(io::Error::other("another program emptied or wrote over the file"));
        }
        Ok(())
    }
}
