//! Whole messages: the trait that encodes one, and the packet from which one is decoded.

use std::ops::Range;

use super::codec::{Reader, WireError, Writer};
use super::description::MessageType;
use super::field::Field;
use crate::entity::EntityId;

/// CBOR takes at most this many bytes for an [`EntityId`].
const MAX_ENTITY_ID_BYTES: usize = 5;

/// A type of message. Declare one with [`message!`](crate::message!).
pub trait Message: Sized {
    /// The message's hierarchical name.
    const NAME: &'static str;

    /// Returns the message's name, fields and documentation.
    fn describe() -> MessageType;

    /// Writes the map of the message's fields.
    #[doc(hidden)]
    fn write_fields(&self, writer: &mut Writer<'_>) -> Result<(), WireError>;

    /// Reads the map of the message's fields.
    #[doc(hidden)]
    fn read_fields(reader: &mut Reader<'_>) -> Result<Self, WireError>;

    /// Writes the wire form at the start of `buffer`, and returns that part of it.
    fn encode<'a>(&self, buffer: &'a mut [u8]) -> Result<&'a [u8], WireError> {
        let mut writer = Writer::begin_message(buffer, Self::NAME)?;
        self.write_fields(&mut writer)?;
        Ok(writer.finish())
    }
}

/// An encoded message whose name has been read.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    name: &'a str,
    /// The encoded map of fields, which is the end of `whole`.
    pub(crate) fields: &'a [u8],
    whole: &'a [u8],
}

/// A packet's field `entity`.
struct EntityField {
    id: EntityId,
    /// Where the encoded id lies among the packet's bytes.
    span: Range<usize>,
}

impl<'a> Packet<'a> {
    /// Reads the name of a message. Its fields are only checked when they are decoded.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, WireError> {
        let mut reader = Reader::new(bytes);
        let name = reader.begin_message()?;
        Ok(Self { name, fields: reader.unread(), whole: bytes })
    }

    /// Returns the bytes that the packet was parsed from.
    pub fn bytes(&self) -> &'a [u8] {
        self.whole
    }

    /// Returns the message's hierarchical name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Decodes the message as an `M`.
    pub fn decode<M: Message>(&self) -> Result<M, WireError> {
        if self.name != M::NAME {
            return Err(WireError::OtherType);
        }
        M::read_fields(&mut Reader::new(self.fields))
    }

    /// Returns the value of the message's field `entity`, if it has one.
    #[doc(hidden)]
    pub fn entity(&self) -> Option<EntityId> {
        Some(self.find_entity_field()?.id)
    }

    /// Copies the message to the start of `buffer`, with another value in its field `entity`.
    /// Returns `None` if it has no such field, or if the copy does not fit.
    #[doc(hidden)]
    pub fn readdressed<'b>(&self, entity: EntityId, buffer: &'b mut [u8]) -> Option<Packet<'b>> {
        let old_id_span = self.find_entity_field()?.span;
        let mut id_buffer = [0; MAX_ENTITY_ID_BYTES];
        let mut id_writer = Writer::new(&mut id_buffer);
        entity.write(&mut id_writer).ok()?;

        let before_id = &self.whole[..old_id_span.start];
        let after_id = &self.whole[old_id_span.end..];
        let mut length = 0;
        for part in [before_id, id_writer.finish(), after_id] {
            buffer.get_mut(length..length + part.len())?.copy_from_slice(part);
            length += part.len();
        }
        Packet::parse(&buffer[..length]).ok()
    }

    fn find_entity_field(&self) -> Option<EntityField> {
        let mut reader = Reader::new(self.fields);
        let offset = |reader: &Reader<'_>| self.whole.len() - reader.unread().len();
        for _ in 0..reader.fields().ok()? {
            if reader.field_name().ok()? == "entity" {
                let start = offset(&reader);
                let id = EntityId::read(&mut reader).ok()?;
                return Some(EntityField { id, span: start..offset(&reader) });
            }
            reader.skip().ok()?;
        }
        None
    }
}
