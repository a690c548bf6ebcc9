//! Batches of reports, which carry many remote entities to the loop in one message.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::report::{ArticulatedReport, Report};
use crate::wire::codec::{Reader, WireError, Writer};
use crate::wire::description::FieldType;
use crate::wire::field::Field;

/// Up to `MAX` records of a fixed layout. They travel as one string of bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch<T, const MAX: usize> {
    count: usize,
    records: [T; MAX],
}

/// As many reports as fit in one message.
pub type Reports = Batch<Report, 13>;
/// As many reports with the rates of their parts as fit in one message.
pub type ArticulatedReports = Batch<ArticulatedReport, 11>;

impl<T, const MAX: usize> Batch<T, MAX> {
    /// The number of records that a batch has room for.
    pub const CAPACITY: usize = MAX;

    /// Returns the records that the batch holds.
    pub fn as_slice(&self) -> &[T] {
        &self.records[..self.count]
    }
}

/// A batch takes the first [`Batch::CAPACITY`] records, and leaves the rest in the iterator.
impl<T: Copy + Default, const MAX: usize> FromIterator<T> for Batch<T, MAX> {
    fn from_iter<I: IntoIterator<Item = T>>(records: I) -> Self {
        let mut batch = Self { count: 0, records: [T::default(); MAX] };
        for record in records.into_iter().take(MAX) {
            batch.records[batch.count] = record;
            batch.count += 1;
        }
        batch
    }
}

impl<T, const MAX: usize> Field for Batch<T, MAX>
where
    T: Copy + Default + FromBytes + IntoBytes + Immutable,
{
    fn field_type() -> FieldType {
        FieldType::Bytes
    }

    fn write(&self, writer: &mut Writer<'_>) -> Result<(), WireError> {
        writer.encoder.bytes(self.as_slice().as_bytes())?;
        Ok(())
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, WireError> {
        let bytes = reader.decoder.bytes()?;
        let batch: Self = bytes.chunks(size_of::<T>()).flat_map(T::read_from_bytes).collect();
        // Bytes are left over if the last record is cut short, or if there are too many records.
        if size_of_val(batch.as_slice()) != bytes.len() {
            return Err(WireError::Malformed);
        }
        Ok(batch)
    }
}
