//! Makes the segment of a new bus.

use std::fs::{self, File};
use std::io;
use std::sync::atomic::Ordering::Relaxed;

use ironbird_world::property::PropertyInfo;
use shared_memory::ShmemConf;
use zerocopy::transmute;

use super::commit::commit;
use super::mapping::Mapping;
use super::ownership::{Ownership, private_file_options};
use super::{BACKEND_LOCK_BYTE, Segment};
use crate::error::CreateError;
use crate::layout::offsets::Layout;
use crate::layout::shape::ShapeWords;
use crate::layout::shared::Header;
use crate::layout::{MAGIC, VERSION};
use crate::name::BusName;
use crate::os::clock::monotonic_ns;
use crate::os::file_lock;
use crate::os::mutex::Lock;

/// The parts of a segment that are written once, before the bus is ready.
#[derive(Clone, Copy)]
pub(crate) struct StaticContents<'a> {
    pub(crate) catalogue: &'a [PropertyInfo],
    /// The message types, as JSON.
    pub(crate) message_types: &'a [u8],
    /// What displays need to know of the scenario, as JSON.
    pub(crate) visuals: &'a [u8],
}

impl Segment {
    /// Makes the segment of the bus that `ownership` holds, in place of any that a killed backend
    /// has left. The bus is not ready yet.
    pub(crate) fn create(
        ownership: &Ownership,
        layout: Layout,
        contents: StaticContents<'_>,
    ) -> Result<Self, CreateError> {
        let name = &ownership.name;
        let (mapping, file) = map_new_file(name, layout.total_bytes)
            .map_err(|error| CreateError::System(name.clone(), error))?;
        // SAFETY: the file is new, and nobody looks past the header of a bus that is not ready. The
        // header is all zeros before and after.
        unsafe { commit(&mapping, &file, 0..layout.journal) }
            .map_err(|error| CreateError::of_commit(name, error, layout.journal))?;

        // SAFETY: the bus is not ready, so nobody else looks past its header.
        unsafe {
            for mutex in mapping.mutexes(&layout) {
                Lock::initialise(mutex);
            }
            mapping.write(layout.catalogue, contents.catalogue);
            mapping.write(layout.message_types, contents.message_types);
            mapping.write(layout.visuals, contents.visuals);
        }

        let header: &Header = mapping.shared(0);
        header.magic.store(MAGIC, Relaxed);
        header.version.store(VERSION, Relaxed);
        header.instance.store(monotonic_ns(), Relaxed);
        let shape_words: ShapeWords = transmute!(layout.shape);
        for (word, value) in header.shape.iter().zip(shape_words) {
            word.store(value, Relaxed);
        }
        Ok(Self::new(mapping, layout, file))
    }
}

/// Creates and maps the segment's file, and takes the backend's lock on it.
fn map_new_file(name: &BusName, bytes: usize) -> io::Result<(Mapping, File)> {
    // If a leftover cannot be removed, creating the file anew reports that.
    let _ = fs::remove_file(name.segment_path());
    let config = ShmemConf::new().os_id(name.os_id()).size(bytes);
    let mut memory = config.create().map_err(io::Error::other)?;
    memory.set_owner(false);

    let file = private_file_options().open(name.segment_path())?;
    file_lock::try_lock(&file, BACKEND_LOCK_BYTE)?;
    Ok((Mapping::Created(memory), file))
}
