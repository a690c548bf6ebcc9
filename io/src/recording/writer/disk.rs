//! The file of a recording that is being written.
//!
//! After every write the file has a provisional ending: the messages that are in no chunk yet, a
//! mark that the rest is missing, and a footer with no index. The next write goes over it. So the
//! file is valid MCAP and up to date whenever the process is killed, and a full disk always has
//! room for the mark.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};

/// A kernel without full preemption copies a long write into large pages of its cache, and holds its
/// processor meanwhile. A write of 1 MiB was seen to keep the loop waiting for 1.5 ms.
const MAX_WRITE_BYTES: usize = 32 << 10;

pub(super) struct DiskFile {
    file: File,
    /// A pipe cannot be written over, and gets no provisional endings.
    pub(super) is_regular: bool,
    /// The length of the file without its provisional ending.
    permanent_length: u64,
    ending: Vec<u8>,
}

impl DiskFile {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let is_regular = file.metadata()?.is_file();
        Ok(Self { file, is_regular, permanent_length: 0, ending: Vec::new() })
    }

    /// Appends `permanent`, and puts `ending` after it. On failure the file is as it was.
    pub(super) fn commit(&mut self, permanent: &[u8], ending: &[u8]) -> io::Result<()> {
        if self.is_regular {
            self.overwrite_ending(&[permanent, ending].concat())?;
            ending.clone_into(&mut self.ending);
        } else {
            self.file.write_all(permanent)?;
        }
        self.permanent_length += permanent.len() as u64;
        Ok(())
    }

    fn overwrite_ending(&self, bytes: &[u8]) -> io::Result<()> {
        let start = self.permanent_length;
        // An ending mostly begins as the last one did, and that part need not be written again.
        let unchanged = bytes.iter().zip(&self.ending).take_while(|(new, old)| new == old).count();
        if let Err(error) = self.write_in_pieces(&bytes[unchanged..], start + unchanged as u64) {
            self.file.set_len(start + self.ending.len() as u64)?;
            self.file.write_all_at(&self.ending, start)?;
            return Err(error);
        }
        if bytes.len() < self.ending.len() {
            self.file.set_len(start + bytes.len() as u64)?;
        }
        Ok(())
    }

    fn write_in_pieces(&self, bytes: &[u8], mut offset: u64) -> io::Result<()> {
        for piece in bytes.chunks(MAX_WRITE_BYTES) {
            self.file.write_all_at(piece, offset)?;
            offset += piece.len() as u64;
        }
        Ok(())
    }

    /// Makes sure that the file is on the disk and intact, and returns its length.
    pub(super) fn close(self) -> io::Result<u64> {
        if !self.is_regular {
            return Ok(self.permanent_length);
        }
        // Some file systems report a full disk only now.
        self.file.sync_data()?;
        if self.file.metadata()?.nlink() == 0 {
            return Err(io::Error::other(
                "the file, or its folder, was deleted while it was being written",
            ));
        }
        let mut magic = [0; mcap::MAGIC.len()];
        self.file.read_exact_at(&mut magic, 0)?;
        if magic != mcap::MAGIC {
            return Err(io::Error::other("another program emptied or wrote over the file"));
        }
        Ok(self.permanent_length)
    }
}
