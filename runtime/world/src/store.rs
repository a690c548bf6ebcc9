//! Values that clients make up as they go: entities' extended data, and front ends' attributes.

use minicbor::data::Type;
use minicbor::encode::Write;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use crate::entity::EntityId;
use crate::text::Text;
use crate::wire::codec::{Reader, WireError, Writer};
use crate::wire::description::FieldType;
use crate::wire::field::Field;
use crate::wire::packet::Packet;

/// The most bytes that a [`Datum`] may take as CBOR. That is about as many bytes of text.
pub const DATUM_BYTES: usize = 430;

/// Displays show the pilot the lines of each attribute whose key starts with this.
pub const WARNINGS: &str = "warning.";

/// The dotted name of a stored value.
pub type Key = Text<64>;

/// Whether `key` can be part of a path.
#[doc(hidden)]
pub fn is_valid_key(key: &str) -> bool {
    key.split('.')
        .all(|level| !level.is_empty() && !level.contains(|c: char| c == '*' || c.is_control()))
}

/// A path into the store, taken apart: `attribute.KEY` or `NAME.data.KEY`.
#[doc(hidden)]
pub struct StorePath<'a> {
    /// The name of the entity whose extended data it is, or `None` for an attribute.
    pub entity: Option<&'a str>,
    /// The value's own name.
    pub key: &'a str,
}

impl<'a> StorePath<'a> {
    /// Returns `None` if `path` has neither of the two forms.
    pub fn parse(path: &'a str) -> Option<Self> {
        let (first_level, rest) = path.split_once('.')?;
        if first_level == "attribute" {
            return Some(Self { entity: None, key: rest });
        }
        Some(Self { entity: Some(first_level), key: rest.strip_prefix("data.")? })
    }
}

/// A bool, an integer, a float, a string, a map of counts or a whole message. It never allocates.
///
/// ```
/// use ironbird_world::store::Datum;
/// let stores = Datum::counts(&[("flares", 30), ("buoys", 4)]).unwrap();
/// assert_eq!(stores.count("buoys"), Some(4));
/// assert_eq!(stores.to_json().to_string(), r#"{"flares":30,"buoys":4}"#);
/// assert_eq!(Datum::new(&2.5).unwrap().get::<f64>(), Some(2.5));
/// assert_eq!(Datum::new(&true).unwrap().get::<i64>(), None);
/// assert!(Datum::new(&vec![1_u8]).is_err() && Datum::new(&f64::NAN).is_err());
/// ```
#[derive(Clone, Copy, PartialEq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Datum {
    length: u16,
    cbor: [u8; DATUM_BYTES],
}

impl Datum {
    /// Makes a datum from a bool, an integer, a float or a string.
    pub fn new(value: &impl Field) -> Result<Self, WireError> {
        Self::encode_with(|writer| value.write(writer))
    }

    /// Makes a datum from a map of names to counts.
    pub fn counts(counts: &[(&str, u64)]) -> Result<Self, WireError> {
        Self::encode_with(|writer| {
            writer.fields(counts.len())?;
            for (name, count) in counts {
                writer.field(name, count)?;
            }
            Ok(())
        })
    }

    /// Makes a datum from a whole message.
    #[doc(hidden)]
    pub fn of_packet(packet: &Packet<'_>) -> Result<Self, WireError> {
        Self::read(&mut Reader::new(packet.bytes()))
    }

    /// Returns the message that the datum holds, if it holds one.
    #[doc(hidden)]
    pub fn packet(&self) -> Option<Packet<'_>> {
        Packet::parse(self.bytes()).ok()
    }

    /// Makes a datum from the JSON form of any value that a datum may hold.
    pub fn from_json(value: &serde_json::Value) -> Result<Self, WireError> {
        let mut bytes = Vec::new();
        ciborium::into_writer(value, &mut bytes).map_err(|_| WireError::Malformed)?;
        Self::read(&mut Reader::new(&bytes))
    }

    /// Encodes a value with `write`, and reads it back to check that a datum may hold it.
    fn encode_with(
        write: impl FnOnce(&mut Writer<'_>) -> Result<(), WireError>,
    ) -> Result<Self, WireError> {
        let mut buffer = [0; DATUM_BYTES];
        let mut writer = Writer::new(&mut buffer);
        write(&mut writer)?;
        Self::read(&mut Reader::new(writer.finish()))
    }

    fn bytes(&self) -> &[u8] {
        self.cbor.get(..self.length.into()).unwrap_or_default()
    }

    /// Returns the value, if it is a `T`.
    pub fn get<T: Field>(&self) -> Option<T> {
        T::read(&mut Reader::new(self.bytes())).ok()
    }

    /// Returns the value if it is a number, or 0 or 1 if it is a bool.
    #[doc(hidden)]
    pub fn to_number(&self) -> Option<f64> {
        self.get::<f64>().or_else(|| self.get::<bool>().map(f64::from))
    }

    /// Returns the count called `name`, if the datum is a map that has it.
    pub fn count(&self, name: &str) -> Option<u64> {
        let mut reader = Reader::new(self.bytes());
        // If a name occurs twice, the later count holds, as it does in JSON.
        let mut found = None;
        for _ in 0..reader.fields().ok()? {
            let Ok(entry_name) = reader.text() else { break };
            let Ok(count) = u64::read(&mut reader) else { break };
            if entry_name == name {
                found = Some(count);
            }
        }
        found
    }

    /// Returns the value as JSON, whatever its type.
    pub fn to_json(&self) -> serde_json::Value {
        ciborium::from_reader(self.bytes()).unwrap_or_default()
    }
}

impl std::fmt::Debug for Datum {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.to_json())
    }
}

impl Field for Datum {
    fn field_type() -> FieldType {
        FieldType::Datum
    }

    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        writer.encoder.writer_mut().write_all(self.bytes()).map_err(|_| WireError::TooLong)
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        let start = reader.decoder.position();
        skip_valid_datum(reader)?;
        let bytes = &reader.decoder.input()[start..reader.decoder.position()];
        let mut datum = Self { length: bytes.len() as u16, ..Self::new_zeroed() };
        datum.cbor.get_mut(..bytes.len()).ok_or(WireError::TooLong)?.copy_from_slice(bytes);
        Ok(datum)
    }
}

/// Passes over one value, and fails unless it is of a type that a [`Datum`] may hold.
fn skip_valid_datum(reader: &mut Reader<'_>) -> Result<(), WireError> {
    match reader.decoder.datatype()? {
        Type::Bool => {
            bool::read(reader)?;
        }
        Type::String => {
            reader.text()?;
        }
        Type::Map => {
            for _ in 0..reader.fields()? {
                reader.field_name()?;
                u64::read(reader)?;
            }
        }
        Type::Array => {
            reader.begin_message()?;
            for _ in 0..reader.fields()? {
                reader.field_name()?;
                reader.skip()?;
            }
        }
        _ => {
            f64::read(reader)?;
        }
    }
    Ok(())
}

/// One entry of the bus's store.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
#[doc(hidden)]
pub struct StoreEntry {
    /// The sequence number of the frame in which the entry last changed.
    pub frame: u64,
    /// The entity whose extended data this is, or [`EntityId::SIM`] for an attribute.
    pub entity: EntityId,
    /// Padding, which is zero.
    pub reserved: u32,
    /// The value's name. It is empty if the entry is free.
    pub key: Key,
    /// The stored value.
    pub value: Datum,
}
