//! A settings block: a small value that either side writes and nobody waits for.
//!
//! It has four buffers. Clients share one pair under the block's lock, and the loop has the other
//! pair, so it can write while a client is stopped inside the lock. A writer fills the buffer of
//! its pair that is not committed, and then commits it with one store. A reader takes no lock: it
//! copies the committed buffer, and checks that the commit word has not changed.

use super::sync::Ordering::{Acquire, Relaxed, Release};
use super::sync::{AtomicU64, Lock, MAX_LOCK_TRIES, fence, spin_loop};
use super::words;

/// How many buffers a block has if clients can write it too.
pub(crate) const BUFFERS: usize = 4;
/// How many buffers a block has if only the loop writes it.
pub(crate) const LOOP_BUFFERS: usize = 2;

const FIRST_LOOP_BUFFER: u64 = 0;
const FIRST_CLIENT_BUFFER: u64 = 2;
/// How many of the commit word's low bits name the buffer.
const BUFFER_BITS: u32 = BUFFERS.ilog2();

pub(crate) struct SettingsBlock<'a> {
    /// The clients' lock. A block that only the loop writes has none.
    pub(crate) lock: Option<&'a Lock>,
    /// The ticket of the last committed write, above the index of the buffer that it filled.
    pub(crate) commit: &'a AtomicU64,
    /// Numbers the writes, so that no two of them commit the same word.
    pub(crate) tickets: &'a AtomicU64,
    /// The buffers, one after another.
    pub(crate) words: &'a [AtomicU64],
}

impl SettingsBlock<'_> {
    /// Copies the value and returns its commit word, or `None` if a write was committed meanwhile.
    pub(crate) fn try_read(&self, bytes: &mut [u8]) -> Option<u64> {
        let commit = self.commit.load(Acquire);
        words::load(self.buffer(commit), bytes);
        // This pairs with the fence in `write`: a copy that met a newer word sees a newer commit.
        fence(Acquire);
        (self.commit.load(Relaxed) == commit).then_some(commit)
    }

    /// Copies the value. Each retry means that a write was committed, and a write is slower than a
    /// copy, so the retries end.
    pub(crate) fn read(&self, bytes: &mut [u8]) {
        while self.try_read(bytes).is_none() {
            spin_loop();
        }
    }

    /// Writes the value under the lock. Returns false if the lock could not be had.
    pub(crate) fn try_write_as_client(&self, bytes: &[u8]) -> bool {
        for _ in 0..MAX_LOCK_TRIES {
            if let Some(_guard) = self.lock.and_then(Lock::try_lock) {
                self.write(FIRST_CLIENT_BUFFER, bytes);
                return true;
            }
            spin_loop();
        }
        false
    }

    /// Writes the value without the lock, and returns its commit word.
    pub(crate) fn write_as_loop(&self, bytes: &[u8]) -> u64 {
        self.write(FIRST_LOOP_BUFFER, bytes)
    }

    /// Fills and commits one buffer of the pair that starts at `first_buffer`. Only this writer can
    /// commit a buffer of that pair, so the one that it fills stays unread until then.
    fn write(&self, first_buffer: u64, bytes: &[u8]) -> u64 {
        let committed_buffer = self.commit.load(Acquire) % BUFFERS as u64;
        let buffer = if committed_buffer == first_buffer { first_buffer + 1 } else { first_buffer };
        let ticket = self.tickets.fetch_add(1, Relaxed).wrapping_add(1);
        let commit = ticket << BUFFER_BITS | buffer;
        // This pairs with the fence in `try_read`.
        fence(Release);
        words::store(self.buffer(commit), bytes);
        self.commit.store(commit, Release);
        commit
    }

    /// The buffer that a commit word names.
    fn buffer(&self, commit: u64) -> &[AtomicU64] {
        let buffer_count = if self.lock.is_some() { BUFFERS } else { LOOP_BUFFERS };
        let length = self.words.len() / buffer_count;
        let start = commit as usize % buffer_count * length;
        &self.words[start..][..length]
    }
}
