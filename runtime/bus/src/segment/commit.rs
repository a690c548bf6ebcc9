//! Gives memory to parts of the segment, whose file has none when it is made.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;
use rustix::mm::mlock;

use super::Segment;
use super::mapping::Mapping;

/// The smallest page of any processor that Ironbird runs on.
const MIN_PAGE_BYTES: usize = 4096;

impl Segment {
    /// Commits memory to `bytes` of the backend's own mapping, and locks it if the limit allows that.
    ///
    /// # Safety
    /// Nothing may have been written there, and nobody may read or write there meanwhile.
    pub(crate) unsafe fn commit(&self, bytes: Range<usize>) -> io::Result<()> {
        // SAFETY: the caller gives the same guarantee.
        unsafe { commit(&self.mapping, &self.file, bytes.clone()) }?;
        self.lock(bytes);
        Ok(())
    }

    /// Asks the kernel never to swap out `bytes`, which must have memory.
    pub(crate) fn lock(&self, bytes: Range<usize>) {
        if bytes.is_empty() {
            return;
        }
        let start = self.mapping.address::<u8>(bytes.start, bytes.len());
        // SAFETY: locking changes no memory's contents, and the range is in the mapping.
        if unsafe { mlock(start.cast(), bytes.len()) }.is_err() {
            self.has_failed_to_lock.store(true, Relaxed);
        }
    }

    pub(crate) fn is_locked(&self) -> bool {
        !self.has_failed_to_lock.load(Relaxed)
    }
}

/// Reserves the pages of `bytes`, and writes to each. So a full `/dev/shm` is an error here and not a
/// SIGBUS later, and the loop takes no page fault there.
///
/// # Safety
/// Nothing may have been written to `bytes`, and nobody may read or write them meanwhile.
pub(super) unsafe fn commit(mapping: &Mapping, file: &File, bytes: Range<usize>) -> io::Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    let next_page = (bytes.start + 1).next_multiple_of(MIN_PAGE_BYTES);
    let one_in_each_page =
        [bytes.start].into_iter().chain((next_page..bytes.end).step_by(MIN_PAGE_BYTES));
    match fallocate(file, FallocateFlags::empty(), bytes.start as u64, bytes.len() as u64) {
        Ok(()) => {}
        // On a file system without `fallocate`, writing to the file reserves a page.
        Err(Errno::OPNOTSUPP) => {
            for offset in one_in_each_page.clone() {
                file.write_all_at(&[0], offset as u64)?;
            }
        }
        Err(errno) => return Err(errno.into()),
    }
    for offset in one_in_each_page {
        // SAFETY: the byte is in the mapping, it is 0 already, and the caller has it to itself.
        unsafe { mapping.address::<u8>(offset, 1).write_volatile(0) };
    }
    Ok(())
}
