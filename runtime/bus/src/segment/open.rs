//! Making a segment, and finding one by name.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use ironbird_world::property::PropertyInfo;
use memmap2::MmapRaw;
use shared_memory::ShmemConf;
use zerocopy::transmute;

use super::ownership::{Ownership, is_at, options};
use super::{BACKEND_BYTE, Mapping, Segment};
use crate::layout::{Header, Layout, MAGIC, Shape, VERSION};
use crate::os::mutex::Lock;
use crate::os::{file_lock, user_id};
use crate::{AttachError, BusName, CreateError, monotonic_ns};

type ShapeWords = [u64; size_of::<Shape>() / 8];

impl Ownership {
    /// Makes the segment, in place of any that a killed backend left.
    pub(crate) fn create(
        &self,
        layout: Layout,
        catalogue: &[PropertyInfo],
        [types, visuals]: [&[u8]; 2],
    ) -> Result<Segment, CreateError> {
        let (mapping, file) = self.allocate(layout.size).map_err(|error| match error.kind() {
            ErrorKind::StorageFull => {
                CreateError::NoRoom { name: self.name.clone(), kib: layout.size.div_ceil(1024) }
            }
            _ => CreateError::System(self.name.clone(), error),
        })?;
        // SAFETY: the bus is not ready, so nobody else looks past its header. Writing every page
        // also spares the loop the faults.
        unsafe {
            mapping.address::<u8>(0, layout.size).write_bytes(0, layout.size);
            mapping.mutexes(&layout).for_each(|space| Lock::initialise(space));
            let records = mapping.address::<PropertyInfo>(layout.catalogue, catalogue.len());
            records.copy_from_nonoverlapping(catalogue.as_ptr(), catalogue.len());
            for (offset, text) in [(layout.types, types), (layout.visuals, visuals)] {
                mapping
                    .address::<u8>(offset, text.len())
                    .copy_from_nonoverlapping(text.as_ptr(), text.len());
            }
        }
        let header: &Header = mapping.one(0);
        header.magic.store(MAGIC, Relaxed);
        header.version.store(VERSION, Relaxed);
        header.instance.store(monotonic_ns(), Relaxed);
        let shape: ShapeWords = transmute!(layout.shape);
        header.shape.iter().zip(shape).for_each(|(word, value)| word.store(value, Relaxed));
        Ok(Segment::new(mapping, layout, file))
    }

    fn allocate(&self, size: usize) -> io::Result<(Mapping, File)> {
        // If a leftover cannot be removed, creating it anew reports that.
        let _ = fs::remove_file(self.name.segment_path());
        let config = ShmemConf::new().os_id(self.name.os_id()).size(size);
        let mut memory = config.create().map_err(io::Error::other)?;
        memory.set_owner(false);
        let file = options().open(self.name.segment_path())?;
        // Pages are otherwise found at first touch, where a full /dev/shm would be a SIGBUS.
        // SAFETY: the descriptor is open, and the call takes no pointer.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, size as libc::off_t) } {
            0 => file_lock::try_lock(&file, BACKEND_BYTE).map(|_| (Mapping::Created(memory), file)),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    }
}

impl Segment {
    /// Maps the segment of a backend that is running and ready.
    pub(crate) fn open(name: &BusName) -> Result<Self, AttachError> {
        let absent = || AttachError::NoBackend(name.clone());
        let foreign = || AttachError::Foreign(name.clone());
        let system = |error: io::Error| match error.kind() {
            ErrorKind::NotFound => absent(),
            _ => AttachError::System(name.clone(), error),
        };
        // It is a link if the backend has put it back; and then only this user's own is followed.
        let path = name.segment_path();
        if fs::symlink_metadata(&path).map_err(system)?.uid() != user_id() {
            return Err(foreign());
        }
        // A killed backend's link may by now lead to any file of another process.
        if !path.is_file() {
            return Err(absent());
        }
        let file = File::options().read(true).write(true).open(&path).map_err(system)?;
        if file.metadata().map_err(system)?.uid() != user_id() {
            return Err(foreign());
        }
        // The backend locks the file after sizing it, so from here it can be mapped.
        if !file_lock::is_held(&file, BACKEND_BYTE) {
            return Err(absent());
        }
        if !is_at(&file, &path) {
            return Err(absent());
        }
        // `shared_memory` opens by name alone, and follows no link.
        let mapping = Mapping::Opened(MmapRaw::map_raw(&file).map_err(system)?);
        if mapping.len() < size_of::<Header>() {
            return Err(foreign());
        }
        let header: &Header = mapping.one(0);
        // Acquire: pairs with the backend's store after its first frame.
        if header.ready.load(Acquire) == 0 {
            return Err(absent());
        }
        match (header.magic.load(Relaxed), header.version.load(Relaxed)) {
            (MAGIC, VERSION) => {}
            (MAGIC, theirs) => {
                return Err(AttachError::Version { name: name.clone(), theirs, ours: VERSION });
            }
            _ => return Err(foreign()),
        }
        let shape: ShapeWords = header.shape.each_ref().map(|word| word.load(Relaxed));
        let layout = Layout::of(transmute!(shape)).filter(|layout| layout.size == mapping.len());
        Ok(Self::new(mapping, layout.ok_or_else(foreign)?, file))
    }

    /// Another description of the same file, whose locks are its own.
    pub(crate) fn reopen(&self) -> io::Result<File> {
        File::options()
            .read(true)
            .write(true)
            .open(format!("/proc/self/fd/{}", self.file.as_raw_fd()))
    }
}
