//! The mapped memory of a segment, and checked access to it by offset.

use std::io;

use memmap2::MmapRaw;
use rustix::mm::{MprotectFlags, mprotect};
use shared_memory::Shmem;

use crate::layout::offsets::Layout;
use crate::layout::shared::{BlockHeader, SettingsHeader, Shared};
use crate::os::mutex::MutexStorage;

/// A segment's memory, which stays mapped until this is dropped.
pub(super) enum Mapping {
    /// The backend's mapping. When dropped, `shared_memory` would unlink the segment by name, even
    /// if the name is a successor's by then. That is switched off, and `Ownership` unlinks the
    /// segment under its lock.
    Created(Shmem),
    /// A client's mapping.
    Opened(MmapRaw),
}

// SAFETY: a mapping belongs to the process, and not to a thread.
unsafe impl Send for Mapping {}
// SAFETY: the memory is reached only through atomics or under the pool's protocol.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub(super) fn as_ptr(&self) -> *mut u8 {
        match self {
            Self::Created(memory) => memory.as_ptr(),
            Self::Opened(memory) => memory.as_mut_ptr(),
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Created(memory) => memory.len(),
            Self::Opened(memory) => memory.len(),
        }
    }

    /// The address of `count` values of `T` at `offset`. It panics unless they are aligned and
    /// inside the mapping.
    pub(super) fn address<T>(&self, offset: usize, count: usize) -> *mut T {
        assert!(offset + count * size_of::<T>() <= self.len());
        assert!(offset.is_multiple_of(align_of::<T>()));
        self.as_ptr().wrapping_add(offset).cast()
    }

    pub(super) fn shared_slice<T: Shared>(&self, offset: usize, count: usize) -> &[T] {
        // SAFETY: the values are in bounds, aligned, and mapped while `self` lives. Any bits are a
        // valid `T`, and its atomics allow others to write.
        unsafe { std::slice::from_raw_parts(self.address(offset, count), count) }
    }

    pub(super) fn shared<T: Shared>(&self, offset: usize) -> &T {
        &self.shared_slice(offset, 1)[0]
    }

    /// Copies `values` to `offset`.
    ///
    /// # Safety
    /// Nobody else may read or write that part of the mapping meanwhile.
    pub(super) unsafe fn write<T: Copy>(&self, offset: usize, values: &[T]) {
        let destination = self.address::<T>(offset, values.len());
        // SAFETY: the destination is in bounds and aligned, and the caller has it to itself.
        unsafe { destination.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
    }

    /// The headers of the frame blocks, and then of the swarm blocks.
    pub(super) fn block_headers(&self, layout: &Layout) -> &[BlockHeader] {
        let count = layout.frame_block_count() + layout.swarm_block_count();
        self.shared_slice(layout.block_headers, count)
    }

    /// Every mutex of the segment: those of [`Self::block_headers`], and then the settings blocks'.
    pub(super) fn mutexes(&self, layout: &Layout) -> impl Iterator<Item = &MutexStorage> {
        let blocks = self.block_headers(layout).iter().map(|header| &header.mutex);
        let settings = layout.settings.map(|offset| &self.shared::<SettingsHeader>(offset).mutex);
        blocks.chain(settings)
    }

    /// Makes a write through this mapping to anything from `offset` on a fault of the writer.
    pub(super) fn forbid_writes_from(&self, offset: usize) -> io::Result<()> {
        let length = self.len() - offset;
        let start = self.address::<u8>(offset, length).cast();
        // SAFETY: the range is this mapping's own, and it stays readable.
        Ok(unsafe { mprotect(start, length, MprotectFlags::READ) }?)
    }
}
