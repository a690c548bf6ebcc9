//! Values that clients make up as they go: entities' extended data, and front ends' attributes.

use minicbor::data::Type;
use minicbor::encode::Write;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use crate::Text;
use crate::entity::EntityId;
use crate::message::{Field, FieldType, Packet, Reader, WireError, Writer};

/// The most that a [`Datum`] may take as CBOR: about as many bytes of text.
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
    /// From a bool, an integer, a float or a string.
    pub fn new(value: &impl Field) -> Result<Self, WireError> {
        Self::written(|writer| value.write(writer))
    }

    /// A map of counts.
    pub fn counts(counts: &[(&str, u64)]) -> Result<Self, WireError> {
        Self::written(|writer| {
            writer.fields(counts.len())?;
            counts.iter().try_for_each(|(name, count)| writer.field(name, count))
        })
    }

    /// A whole message.
    #[doc(hidden)]
    pub fn of_packet(packet: &Packet<'_>) -> Result<Self, WireError> {
        Self::read(&mut Reader::new(packet.bytes()))
    }

    /// The message, if this is one.
    #[doc(hidden)]
    pub fn packet(&self) -> Option<Packet<'_>> {
        Packet::parse(self.bytes()).ok()
    }

    /// From any of those.
    pub fn from_json(value: &serde_json::Value) -> Result<Self, WireError> {
        let mut bytes = Vec::new();
        ciborium::into_writer(value, &mut bytes).map_err(|_| WireError::Malformed)?;
        Self::read(&mut Reader::new(&bytes))
    }

    fn written(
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

    /// The value, if it is a `T`.
    pub fn get<T: Field>(&self) -> Option<T> {
        T::read(&mut Reader::new(self.bytes())).ok()
    }

    /// One count, if this is a map that has it.
    pub fn count(&self, name: &str) -> Option<u64> {
        let mut reader = Reader::new(self.bytes());
        let entries = (0..reader.fields().ok()?)
            .map_while(|_| reader.text().ok().zip(u64::read(&mut reader).ok()));
        entries.filter(|entry| entry.0 == name).map(|entry| entry.1).last()
    }

    /// The value, whatever it is.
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
        writer.0.writer_mut().write_all(self.bytes()).map_err(|_| WireError::TooLong)
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        let start = reader.0.position();
        match reader.0.datatype()? {
            Type::Bool => _ = bool::read(reader)?,
            Type::String => _ = reader.text()?,
            Type::Map => (0..reader.fields()?)
                .try_for_each(|_| reader.text().and(u64::read(reader)).map(drop))?,
            Type::Array => {
                reader.begin()?;
                (0..reader.fields()?)
                    .try_for_each(|_| reader.text().and_then(|_| reader.skip()))?;
            }
            _ => _ = f64::read(reader)?,
        }
        let bytes = &reader.0.input()[start..reader.0.position()];
        let mut datum = Self { length: bytes.len() as u16, ..Self::new_zeroed() };
        datum.cbor.get_mut(..bytes.len()).ok_or(WireError::TooLong)?.copy_from_slice(bytes);
        Ok(datum)
    }
}

/// One place in the bus's store.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
#[doc(hidden)]
pub struct StoreEntry {
    /// The sequence of the frame in which it last changed.
    pub frame: u64,
    /// Whose extended data it is; [`EntityId::SIM`] for an attribute.
    pub entity: EntityId,
    /// Zero.
    pub reserved: u32,
    /// Empty where the place is free.
    pub key: Key,
    /// The value.
    pub value: Datum,
}
