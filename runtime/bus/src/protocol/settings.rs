//! A settings block: a small value that either side writes and nobody waits for.
//!
//! It has four buffers. Clients share two under the block's lock, and the loop has two of its own,
//! so it can write while a client is stopped inside the lock. A writer fills its buffer that is not
//! committed and then commits it with one store. A reader takes no lock: it copies the committed
//! buffer, and checks that the commit has not changed.

use super::sync::Ordering::{Acquire, Relaxed, Release};
use super::sync::{AtomicU64, LOCK_TRIES, Lock, fence, spin_loop};
use super::words;

pub(crate) const BUFFERS: usize = 4;
pub(crate) const LOOP_BUFFERS: usize = 2;

pub(crate) struct SettingsBlock<'a> {
    /// `None` for a block that only the loop writes. Such a block has just the loop's two buffers.
    pub(crate) lock: Option<&'a Lock>,
    /// A ticket, then the buffer in the low two bits. No two writes commit the same word.
    pub(crate) commit: &'a AtomicU64,
    pub(crate) tickets: &'a AtomicU64,
    pub(crate) words: &'a [AtomicU64],
}

impl SettingsBlock<'_> {
    /// Copies the value and gives its commit word. `None` if a write was committed meanwhile.
    pub(crate) fn try_read(&self, bytes: &mut [u8]) -> Option<u64> {
        let commit = self.commit.load(Acquire);
        words::load(self.buffer(commit), bytes);
        // Pairs with the fence in `write`: a copy that met a newer word sees a newer commit.
        fence(Acquire);
        (self.commit.load(Relaxed) == commit).then_some(commit)
    }

    /// Copies the value. Each retry means that a write was committed, which is slower than a copy.
    pub(crate) fn read(&self, bytes: &mut [u8]) {
        while self.try_read(bytes).is_none() {
            spin_loop();
        }
    }

    /// False if the lock could not be had.
    pub(crate) fn try_write_as_client(&self, bytes: &[u8]) -> bool {
        for _ in 0..LOCK_TRIES {
            if let Some(_guard) = self.lock.and_then(Lock::try_lock) {
                self.write(2, bytes);
                return true;
            }
            spin_loop();
        }
        false
    }

    /// Gives the commit word.
    pub(crate) fn write_as_loop(&self, bytes: &[u8]) -> u64 {
        self.write(0, bytes)
    }

    /// Only this writer can commit a buffer of its pair, so the one that it fills stays unread.
    fn write(&self, pair: u64, bytes: &[u8]) -> u64 {
        let buffer = if self.commit.load(Acquire) % 4 == pair { pair + 1 } else { pair };
        let commit = self.tickets.fetch_add(1, Relaxed).wrapping_add(1) << 2 | buffer;
        fence(Release);
        words::store(self.buffer(commit), bytes);
        self.commit.store(commit, Release);
        commit
    }

    fn buffer(&self, commit: u64) -> &[AtomicU64] {
        let buffers = if self.lock.is_some() { BUFFERS } else { LOOP_BUFFERS };
        let length = self.words.len() / buffers;
        &self.words[commit as usize % buffers * length..][..length]
    }
}
