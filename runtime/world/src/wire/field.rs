//! The types that a message's fields may have, and their CBOR forms.

use glam::DVec3;
use minicbor::data::Type;

use super::codec::{Reader, WireError, Writer};
use super::description::FieldType;
use crate::entity::EntityId;
use crate::text::Text;

/// A type that a message's field may have.
pub trait Field: Sized {
    /// Describes the type.
    fn field_type() -> FieldType;

    /// Writes one value.
    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError>;

    /// Reads one value.
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError>;

    /// Returns the value of a field that the sender left out, or `None` if it is required.
    fn when_absent() -> Option<Self> {
        None
    }
}

impl Writer<'_> {
    /// Writes one field of a map.
    #[doc(hidden)]
    pub fn field(&mut self, name: &str, value: &impl Field) -> Result<(), WireError> {
        self.text(name)?;
        value.write(self)
    }

    /// Writes a whole list.
    #[doc(hidden)]
    pub fn list(&mut self, items: &[impl Field]) -> Result<(), WireError> {
        self.encoder.array(items.len() as u64)?;
        for item in items {
            item.write(self)?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// Reads the value of a field. An error carries the field's `name`.
    #[doc(hidden)]
    pub fn field<F: Field>(&mut self, name: &'static str) -> Result<F, WireError> {
        F::read(self).map_err(|_| WireError::Field(name))
    }
}

/// Implements [`Field`] for types whose methods in `minicbor` have the type's own name.
macro_rules! scalar_fields {
    ($($type:ident: $field_type:ident),+) => {$(
        impl Field for $type {
            fn field_type() -> FieldType {
                FieldType::$field_type
            }
            fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
                writer.encoder.$type(*self)?;
                Ok(())
            }
            fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
                Ok(reader.decoder.$type()?)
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
        writer.encoder.f64(*self)?;
        Ok(())
    }
    /// Accepts a whole number too. NaN and infinity are refused here, so that no message carries
    /// one into the simulation.
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        let number = match reader.decoder.datatype()? {
            Type::F16 | Type::F32 | Type::F64 => reader.decoder.f64()?,
            _ => reader.decoder.i64()? as f64,
        };
        if number.is_finite() { Ok(number) } else { Err(WireError::Malformed) }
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
        reader.list_of_length(3)?;
        let x = f64::read(reader)?;
        let y = f64::read(reader)?;
        let z = f64::read(reader)?;
        Ok(Self::new(x, y, z))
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
        if let Some(value) = self {
            return value.write(writer);
        }
        writer.encoder.null()?;
        Ok(())
    }
    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        if reader.decoder.datatype()? == Type::Null {
            reader.skip()?;
            return Ok(None);
        }
        F::read(reader).map(Some)
    }
    fn when_absent() -> Option<Self> {
        Some(None)
    }
}
