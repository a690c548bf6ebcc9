//! Copies bytes to and from atomic words, so that a race with another process is never undefined
//! behaviour.

use super::sync::AtomicU64;
use super::sync::Ordering::Relaxed;

const WORD_BYTES: usize = size_of::<u64>();

/// A circular buffer whose length is a power of two. It is addressed by a position that keeps
/// rising.
#[derive(Clone, Copy)]
pub(crate) struct CircularWords<'a>(pub(crate) &'a [AtomicU64]);

impl CircularWords<'_> {
    pub(crate) fn capacity(&self) -> u64 {
        self.0.len() as u64
    }

    pub(crate) fn at(&self, position: u64) -> &AtomicU64 {
        &self.0[position as usize & (self.0.len() - 1)]
    }

    pub(crate) fn store(&self, position: u64, bytes: &[u8]) {
        store((0..).map(|offset| self.at(position.wrapping_add(offset))), bytes);
    }

    pub(crate) fn load(&self, position: u64, bytes: &mut [u8]) {
        load((0..).map(|offset| self.at(position.wrapping_add(offset))), bytes);
    }
}

/// How many words it takes to hold `length` bytes.
pub(crate) fn words_for(length: usize) -> u64 {
    length.div_ceil(WORD_BYTES) as u64
}

/// Copies `bytes` into `words`, and pads the last word with zeros.
pub(crate) fn store<'a>(words: impl IntoIterator<Item = &'a AtomicU64>, bytes: &[u8]) {
    for (chunk, word) in bytes.chunks(WORD_BYTES).zip(words) {
        let mut padded = [0; WORD_BYTES];
        padded[..chunk.len()].copy_from_slice(chunk);
        word.store(u64::from_ne_bytes(padded), Relaxed);
    }
}

/// Fills `bytes` from `words`.
pub(crate) fn load<'a>(words: impl IntoIterator<Item = &'a AtomicU64>, bytes: &mut [u8]) {
    for (chunk, word) in bytes.chunks_mut(WORD_BYTES).zip(words) {
        chunk.copy_from_slice(&word.load(Relaxed).to_ne_bytes()[..chunk.len()]);
    }
}
