//! The buffer into which the MCAP writer puts its records.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A failed write would end the MCAP writer, so it writes here, where nothing fails. Clones share
/// one buffer.
#[derive(Clone, Default)]
pub(super) struct MemorySink(Arc<Mutex<Vec<u8>>>);

impl MemorySink {
    fn lock(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lock().is_empty()
    }

    /// Removes and returns all that has been written.
    pub(super) fn take_bytes(&self) -> Vec<u8> {
        std::mem::take(&mut self.lock())
    }
}

impl Write for MemorySink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
