//! The types that a message's fields may have, and their CBOR forms.

use glam::DVec3;
use minicbor::data::Type;
use minicbor::encode::write::Cursor;
use minicbor::{Decoder, Encoder};

use super::WireError;
use crate::Text;
use crate::entity::EntityId;

/// What a field holds.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FieldType {
    /// True or false.
    Bool,
    /// A whole number.
    Integer,
    /// A finite number.
    Float,
    /// UTF-8.
    String,
    /// One of these words.
    Enum(Vec<String>),
    /// Three numbers.
    Vector,
    /// An entity's id.
    Entity,
    /// A [`Datum`](crate::store::Datum).
    Datum,
    /// Bytes that only the loop and the built-in connections read.
    Bytes,
    /// Any number of one type.
    List(Box<FieldType>),
    /// A value that may be left out.
    Optional(Box<FieldType>),
}

/// A type that a message's field may have.
pub trait Field: Sized {
    /// Its description.
    fn field_type() -> FieldType;
    /// Writes one value.
    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError>;
    /// Reads one value.
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError>;
    /// The value of a field that the sender left out, if it may be left out.
    fn when_absent() -> Option<Self> {
        None
    }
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
pub struct Writer<'a>(pub(crate) Encoder<Cursor<&'a mut [u8]>>);

impl<'a> Writer<'a> {
    #[doc(hidden)]
    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self(Encoder::new(Cursor::new(buffer)))
    }

    pub(super) fn begin(buffer: &'a mut [u8], name: &str) -> Result<Self, WireError> {
        let mut writer = Self::new(buffer);
        writer.0.array(2)?.str(name)?;
        Ok(writer)
    }

    #[doc(hidden)]
    pub fn finish(self) -> &'a [u8] {
        let cursor = self.0.into_writer();
        let length = cursor.position();
        &cursor.into_inner()[..length]
    }

    #[doc(hidden)]
    pub fn fields(&mut self, count: usize) -> Result<(), WireError> {
        Ok(self.0.map(count as u64).map(drop)?)
    }

    #[doc(hidden)]
    pub fn field(&mut self, name: &str, value: &impl Field) -> Result<(), WireError> {
        self.text(name)?;
        value.write(self)
    }

    /// Writes a string.
    pub fn text(&mut self, text: &str) -> Result<(), WireError> {
        Ok(self.0.str(text).map(drop)?)
    }

    #[doc(hidden)]
    pub fn items(&mut self, count: usize) -> Result<(), WireError> {
        Ok(self.0.array(count as u64).map(drop)?)
    }

    #[doc(hidden)]
    pub fn list(&mut self, items: &[impl Field]) -> Result<(), WireError> {
        self.0.array(items.len() as u64)?;
        items.iter().try_for_each(|item| item.write(self))
    }
}

/// Decodes a message from bytes that anyone may have written.
#[derive(Clone)]
pub struct Reader<'a>(pub(crate) Decoder<'a>);

impl<'a> Reader<'a> {
    #[doc(hidden)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Decoder::new(bytes))
    }

    pub(crate) fn begin(&mut self) -> Result<&'a str, WireError> {
        self.list_of(2)?;
        self.text()
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        &self.0.input()[self.0.position()..]
    }

    #[doc(hidden)]
    pub fn fields(&mut self) -> Result<u64, WireError> {
        self.0.map()?.ok_or(WireError::Malformed)
    }

    #[doc(hidden)]
    pub fn field_name(&mut self) -> Result<&'a str, WireError> {
        self.text()
    }

    #[doc(hidden)]
    pub fn field<F: Field>(&mut self, name: &'static str) -> Result<F, WireError> {
        F::read(self).map_err(|_| WireError::Field(name))
    }

    #[doc(hidden)]
    pub fn skip(&mut self) -> Result<(), WireError> {
        Ok(self.0.skip()?)
    }

    /// Reads a string.
    pub fn text(&mut self) -> Result<&'a str, WireError> {
        Ok(self.0.str()?)
    }

    #[doc(hidden)]
    pub fn list(&mut self) -> Result<u64, WireError> {
        self.0.array()?.ok_or(WireError::Malformed)
    }

    fn list_of(&mut self, length: u64) -> Result<(), WireError> {
        (self.list()? == length).then_some(()).ok_or(WireError::Malformed)
    }
}

macro_rules! scalar_fields {
    ($($type:ident: $field_type:ident),+) => {$(
        impl Field for $type {
            fn field_type() -> FieldType {
                FieldType::$field_type
            }
            fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
                Ok(writer.0.$type(*self).map(drop)?)
            }
            fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
                Ok(reader.0.$type()?)
            }
        }
    )+};
}

scalar_fields!(bool: Bool, u8: Integer, u16: Integer, u32: Integer, u64: Integer);
scalar_fields!(i32: Integer, i64: Integer);

impl Field for f64 {
    fn field_type() -> FieldType {
        FieldType::Float
    }
    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        Ok(writer.0.f64(*self).map(drop)?)
    }
    /// Takes a whole number too. NaN and infinity stop here, so no message carries one in.
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        let number = match reader.0.datatype()? {
            Type::F16 | Type::F32 | Type::F64 => reader.0.f64()?,
            _ => reader.0.i64()? as f64,
        };
        number.is_finite().then_some(number).ok_or(WireError::Malformed)
    }
}

impl Field for String {
    fn field_type() -> FieldType {
        FieldType::String
    }
    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        writer.text(self)
    }
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        reader.text().map(Self::from)
    }
}

impl<const N: usize> Field for Text<N> {
    fn field_type() -> FieldType {
        FieldType::String
    }
    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        writer.text(self.as_str())
    }
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        Self::new(reader.text()?).map_err(|_| WireError::Malformed)
    }
}

impl Field for EntityId {
    fn field_type() -> FieldType {
        FieldType::Entity
    }
    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        self.0.write(writer)
    }
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        u32::read(reader).map(Self)
    }
}

impl Field for DVec3 {
    fn field_type() -> FieldType {
        FieldType::Vector
    }
    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        writer.list(&self.to_array())
    }
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        reader.list_of(3)?;
        Ok(Self::new(f64::read(reader)?, f64::read(reader)?, f64::read(reader)?))
    }
}

impl<F: Field> Field for Vec<F> {
    fn field_type() -> FieldType {
        FieldType::List(Box::new(F::field_type()))
    }
    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        writer.list(self)
    }
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        (0..reader.list()?).map(|_| F::read(reader)).collect()
    }
}

impl<F: Field> Field for Option<F> {
    fn field_type() -> FieldType {
        FieldType::Optional(Box::new(F::field_type()))
    }
    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        match self {
            Some(value) => value.write(writer),
            None => Ok(writer.0.null().map(drop)?),
        }
    }
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        match reader.0.datatype()? {
            Type::Null => reader.skip().map(|()| None),
            _ => F::read(reader).map(Some),
        }
    }
    fn when_absent() -> Option<Self> {
        Some(None)
    }
}
