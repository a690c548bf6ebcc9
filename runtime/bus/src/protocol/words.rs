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

    /// The words from `position` to the end of the buffer, and then those before it.
    fn split_at(&self, position: u64) -> (&[AtomicU64], &[AtomicU64]) {
        let (before, after) = self.0.split_at(position as usize & (self.0.len() - 1));
        (after, before)
    }

    pub(crate) fn store(&self, position: u64, bytes: &[u8]) {
        let (first_words, wrapped_words) = self.split_at(position);
        let (first, wrapped) = bytes.split_at(bytes.len().min(first_words.len() * WORD_BYTES));
        store(first_words, first);
        store(wrapped_words, wrapped);
    }

    pub(crate) fn load(&self, position: u64, bytes: &mut [u8]) {
        let (first_words, wrapped_words) = self.split_at(position);
        let (first, wrapped) = bytes.split_at_mut(bytes.len().min(first_words.len() * WORD_BYTES));
        load(first_words, first);
        load(wrapped_words, wrapped);
    }
}

/// How many words it takes to hold `length` bytes.
pub(crate) fn words_for(length: usize) -> u64 {
    length.div_ceil(WORD_BYTES) as u64
}

/// Copies `bytes` into `words`, and pads the last word with zeros.
pub(crate) fn store(words: &[AtomicU64], bytes: &[u8]) {
    let (whole, rest) = bytes.as_chunks::<WORD_BYTES>();
    for (chunk, word) in whole.iter().zip(words) {
        word.store(u64::from_ne_bytes(*chunk), Relaxed);
    }
    if !rest.is_empty()
        && let Some(word) = words.get(whole.len())
    {
        let mut padded = [0; WORD_BYTES];
        padded[..rest.len()].copy_from_slice(rest);
        word.store(u64::from_ne_bytes(padded), Relaxed);
    }
}

/// Fills `bytes` from `words`.
pub(crate) fn load(words: &[AtomicU64], bytes: &mut [u8]) {
    let (whole, rest) = bytes.as_chunks_mut::<WORD_BYTES>();
    for (chunk, word) in whole.iter_mut().zip(words) {
        *chunk = word.load(Relaxed).to_ne_bytes();
    }
    if !rest.is_empty()
        && let Some(word) = words.get(whole.len())
    {
        rest.copy_from_slice(&word.load(Relaxed).to_ne_bytes()[..rest.len()]);
    }
}
