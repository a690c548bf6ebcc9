//! Writes and reads the CBOR items of a message, in buffers that the caller owns.

use minicbor::encode::write::Cursor;
use minicbor::{Decoder, Encoder};

/// The most bytes that one encoded message may take.
pub const MAX_MESSAGE_BYTES: usize = 2048;

/// A message is a CBOR array of two items: its name, and the map of its fields.
const MESSAGE_ITEMS: u64 = 2;

/// Why a message could not be encoded, or why bytes are not the message that was expected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WireError {
    /// The message does not fit in the buffer.
    #[error("the message is longer than {MAX_MESSAGE_BYTES} bytes")]
    TooLong,
    /// The bytes are not a message at all.
    #[error("the bytes are not a well-formed message")]
    Malformed,
    /// The bytes are a message of another name.
    #[error("the message is of another type")]
    OtherType,
    /// The named field is of the wrong type, or is absent and not optional.
    #[error("the field `{0}` is missing or of the wrong type")]
    Field(&'static str),
}

impl<E> From<minicbor::encode::Error<E>> for WireError {
    fn from(_: minicbor::encode::Error<E>) -> Self {
        Self::TooLong
    }
}

impl From<minicbor::decode::Error> for WireError {
    fn from(_: minicbor::decode::Error) -> Self {
        Self::Malformed
    }
}

/// Encodes a message into a fixed buffer.
pub struct Writer<'a> {
    pub(crate) encoder: Encoder<Cursor<&'a mut [u8]>>,
}

impl<'a> Writer<'a> {
    /// Starts to write at the beginning of `buffer`.
    #[doc(hidden)]
    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self { encoder: Encoder::new(Cursor::new(buffer)) }
    }

    /// Writes all of a message that comes before the map of its fields.
    pub(super) fn begin_message(buffer: &'a mut [u8], name: &str) -> Result<Self, WireError> {
        let mut writer = Self::new(buffer);
        writer.encoder.array(MESSAGE_ITEMS)?.str(name)?;
        Ok(writer)
    }

    /// Returns the part of the buffer that has been written.
    #[doc(hidden)]
    pub fn finish(self) -> &'a [u8] {
        let cursor = self.encoder.into_writer();
        let length = cursor.position();
        &cursor.into_inner()[..length]
    }

    /// How many bytes have been written.
    #[doc(hidden)]
    pub fn position(&self) -> usize {
        self.encoder.writer().position()
    }

    /// Opens a map of `count` fields.
    #[doc(hidden)]
    pub fn fields(&mut self, count: usize) -> Result<(), WireError> {
        self.encoder.map(count as u64)?;
        Ok(())
    }

    /// Writes a string.
    pub fn text(&mut self, text: &str) -> Result<(), WireError> {
        self.encoder.str(text)?;
        Ok(())
    }

    /// Opens a list of `count` items.
    #[doc(hidden)]
    pub fn items(&mut self, count: usize) -> Result<(), WireError> {
        self.encoder.array(count as u64)?;
        Ok(())
    }
}

/// Decodes a message from bytes that anyone may have written.
#[derive(Clone)]
pub struct Reader<'a> {
    pub(crate) decoder: Decoder<'a>,
}

impl<'a> Reader<'a> {
    /// Starts to read at the beginning of `bytes`.
    #[doc(hidden)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { decoder: Decoder::new(bytes) }
    }

    /// Reads all of a message that comes before the map of its fields, and returns its name.
    pub(crate) fn begin_message(&mut self) -> Result<&'a str, WireError> {
        self.list_of_length(MESSAGE_ITEMS)?;
        self.text()
    }

    pub(super) fn unread(&self) -> &'a [u8] {
        &self.decoder.input()[self.decoder.position()..]
    }

    /// Opens a map, and returns how many fields it has.
    #[doc(hidden)]
    pub fn fields(&mut self) -> Result<u64, WireError> {
        self.decoder.map()?.ok_or(WireError::Malformed)
    }

    /// Reads the name of the next field of a map.
    #[doc(hidden)]
    pub fn field_name(&mut self) -> Result<&'a str, WireError> {
        self.text()
    }

    /// Passes over one value of any type.
    #[doc(hidden)]
    pub fn skip(&mut self) -> Result<(), WireError> {
        Ok(self.decoder.skip()?)
    }

    /// Reads a string.
    pub fn text(&mut self) -> Result<&'a str, WireError> {
        Ok(self.decoder.str()?)
    }

    /// Opens a list, and returns how many items it has.
    #[doc(hidden)]
    pub fn list(&mut self) -> Result<u64, WireError> {
        self.decoder.array()?.ok_or(WireError::Malformed)
    }

    /// Opens a list that must have exactly `length` items.
    pub(super) fn list_of_length(&mut self, length: u64) -> Result<(), WireError> {
        if self.list()? == length { Ok(()) } else { Err(WireError::Malformed) }
    }
}
