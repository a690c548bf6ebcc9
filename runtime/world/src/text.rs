//! Text of a fixed capacity, for shared memory and for messages that the loop decodes.

use std::fmt;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// Up to `N` bytes of UTF-8, padded with zeros. It lives in shared memory and never allocates.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, FromBytes, IntoBytes, Immutable, KnownLayout,
)]
#[repr(transparent)]
pub struct Text<const N: usize>([u8; N]);

/// The error for a string that does not fit in a [`Text`].
#[derive(Debug, thiserror::Error)]
#[error("longer than {0} bytes")]
pub struct TooLong(usize);

impl<const N: usize> Text<N> {
    /// Copies `text` up to its first zero, and fails if `text` is longer than `N` bytes.
    pub fn new(text: &str) -> Result<Self, TooLong> {
        if text.len() > N {
            return Err(TooLong(N));
        }
        Ok(Self::clipped(text))
    }

    /// Copies as many whole characters of `text` as fit, up to its first zero.
    pub fn clipped(text: &str) -> Self {
        // What follows a zero is never shown, so it must not make two texts differ.
        let text = text.split_once('\0').map_or(text, |(shown, _)| shown);
        let length = text.floor_char_boundary(N);
        let mut bytes = [0; N];
        bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        Self(bytes)
    }

    /// Formats `arguments` and clips the result as [`Self::clipped`] does, without allocating.
    #[doc(hidden)]
    pub fn formatted(arguments: fmt::Arguments<'_>) -> Self {
        let mut bytes = [0; N];
        // The only error is that the rest does not fit.
        let _ = std::io::Write::write_fmt(&mut &mut bytes[..], arguments);
        // The end of the buffer may have cut a character in two.
        let whole_characters = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        Self::clipped(whole_characters)
    }

    /// Returns the text. It is empty if another process left bytes here that are not UTF-8.
    pub fn as_str(&self) -> &str {
        let length = self.0.iter().position(|&byte| byte == 0).unwrap_or(N);
        str::from_utf8(&self.0[..length]).unwrap_or_default()
    }
}

impl<const N: usize> Default for Text<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> fmt::Display for Text<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl<const N: usize> fmt::Debug for Text<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_keeps_whole_characters() {
        assert_eq!(Text::<4>::clipped("abcé").as_str(), "abc");
        assert_eq!(Text::<5>::new("abcé").unwrap().as_str(), "abcé");
        assert!(Text::<4>::new("abcé").is_err());
    }

    #[test]
    fn texts_that_read_the_same_are_equal() {
        assert_eq!(Text::<4>::new("a\0b").unwrap(), Text::<4>::clipped("a"));
    }
}
