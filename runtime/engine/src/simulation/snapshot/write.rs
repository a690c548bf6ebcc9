//! Writes the fields of a snapshot.

use ironbird_world::message::{Message, WireError, Writer};

/// This is more than any one record of a snapshot takes, apart from stored values and remote entities.
pub(crate) const MAX_RECORD_BYTES: usize = 480;

pub(crate) type WriteResult = Result<(), WireError>;

/// Writes one field, which holds a record.
pub(crate) fn write_record(
    writer: &mut Writer<'_>,
    key: &str,
    record: &impl Message,
) -> WriteResult {
    writer.text(key)?;
    record.write_fields(writer)
}

/// Writes one field, which holds a list of records.
pub(crate) fn write_records<M: Message>(
    writer: &mut Writer<'_>,
    key: &str,
    records: impl Iterator<Item = M> + Clone,
) -> WriteResult {
    writer.text(key)?;
    writer.items(records.clone().count())?;
    for record in records {
        record.write_fields(writer)?;
    }
    Ok(())
}
