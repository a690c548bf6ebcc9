//! Finds the segment of a running backend by the name of its bus.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use memmap2::MmapRaw;
use zerocopy::transmute;

use super::mapping::Mapping;
use super::ownership::is_file_at;
use super::{BACKEND_LOCK_BYTE, Segment};
use crate::error::AttachError;
use crate::layout::offsets::Layout;
use crate::layout::shape::ShapeWords;
use crate::layout::shared::Header;
use crate::layout::{MAGIC, VERSION};
use crate::name::BusName;
use crate::os::{file_lock, user_id};

impl Segment {
    /// Maps the segment of a backend that is running and ready.
    pub(crate) fn open(name: &BusName) -> Result<Self, AttachError> {
        let file = open_live_file(name)?;
        // `shared_memory` is of no use here, since it opens by name alone and follows no link.
        let memory = MmapRaw::map_raw(&file).map_err(|error| attach_error(name, error))?;
        let mapping = Mapping::Opened(memory);
        let layout = read_layout(name, &mapping)?;
        mapping.forbid_writes_from(layout.read_only).map_err(|error| attach_error(name, error))?;
        Ok(Self::new(mapping, layout, file))
    }

    /// Opens another description of the segment's file, whose locks are separate from this one's.
    pub(crate) fn reopen(&self) -> io::Result<File> {
        let path = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        File::options().read(true).write(true).open(path)
    }
}

fn attach_error(name: &BusName, error: io::Error) -> AttachError {
    match error.kind() {
        ErrorKind::NotFound => AttachError::NoBackend(name.clone()),
        _ => AttachError::System(name.clone(), error),
    }
}

/// Opens the segment's file, if it is this user's and a backend holds it.
fn open_live_file(name: &BusName) -> Result<File, AttachError> {
    let system_error = |error| attach_error(name, error);
    let path = name.segment_path();

    // The path is a link if the backend has had to restore it. Only this user's link is followed.
    if fs::symlink_metadata(&path).map_err(system_error)?.uid() != user_id() {
        return Err(AttachError::Foreign(name.clone()));
    }
    // A killed backend's link may by now lead to any descriptor of another process.
    if !path.is_file() {
        return Err(AttachError::NoBackend(name.clone()));
    }
    let file = File::options().read(true).write(true).open(&path).map_err(system_error)?;
    if file.metadata().map_err(system_error)?.uid() != user_id() {
        return Err(AttachError::Foreign(name.clone()));
    }
    // The backend locks the file after it has set its size, so a locked file can be mapped.
    if !file_lock::is_held(&file, BACKEND_LOCK_BYTE) || !is_file_at(&file, &path) {
        return Err(AttachError::NoBackend(name.clone()));
    }
    Ok(file)
}

/// Validates the segment's header, and returns the layout that it describes.
fn read_layout(name: &BusName, mapping: &Mapping) -> Result<Layout, AttachError> {
    if mapping.len() < size_of::<Header>() {
        return Err(AttachError::Foreign(name.clone()));
    }
    let header: &Header = mapping.shared(0);
    // Acquire pairs with the backend's store after its first frame.
    if header.ready.load(Acquire) == 0 {
        return Err(AttachError::NoBackend(name.clone()));
    }
    if header.magic.load(Relaxed) != MAGIC {
        return Err(AttachError::Foreign(name.clone()));
    }
    let version = header.version.load(Relaxed);
    if version != VERSION {
        return Err(AttachError::Version { name: name.clone(), theirs: version, ours: VERSION });
    }
    let shape_words: ShapeWords = header.shape.each_ref().map(|word| word.load(Relaxed));
    match Layout::new(transmute!(shape_words)) {
        Some(layout) if layout.total_bytes == mapping.len() => Ok(layout),
        _ => Err(AttachError::Foreign(name.clone())),
    }
}
