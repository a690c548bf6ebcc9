//! Finds the sections of a snapshot, and says which field does not fit the simulation.

use ironbird_world::Text;
use ironbird_world::entity::EntityName;
use ironbird_world::message::{Message, Reader, SnapshotMismatch, WireError};

/// A count of frames or steps must be below this, so that an `f64` holds it exactly.
pub(crate) const MAX_EXACT_COUNT: u64 = 1 << 53;

/// How much of a snapshot is restored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RestoreScope {
    /// The entities, properties, extended data, wind and events. Time goes on, and what belongs to
    /// the present clients stays theirs.
    World,
    /// The world, and also the time and all that belonged to the snapshot's own clients. A rerun
    /// of a recording starts so.
    Everything,
}

/// The field of a snapshot that does not fit the simulation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mismatch {
    /// The entity whose field it is. With none, it is the simulation's.
    entity: Option<EntityName>,
    field: Text<64>,
}

pub(crate) type ReadResult<T = ()> = Result<T, Mismatch>;

impl Mismatch {
    pub(crate) fn at(field: &str) -> Self {
        Self { entity: None, field: Text::clipped(field) }
    }

    /// A fault that no sound file can have.
    pub(crate) fn malformed() -> Self {
        Self::at("format")
    }

    pub(crate) fn of_entity(self, name: EntityName) -> Self {
        Self { entity: Some(name), ..self }
    }
}

impl From<WireError> for Mismatch {
    fn from(error: WireError) -> Self {
        match error {
            WireError::Field(name) => Self::at(name),
            _ => Self::malformed(),
        }
    }
}

impl From<Mismatch> for SnapshotMismatch {
    fn from(mismatch: Mismatch) -> Self {
        Self { owner: mismatch.entity.unwrap_or(Text::clipped("sim")), field: mismatch.field }
    }
}

/// Refuses the snapshot as malformed unless `condition` holds.
pub(crate) fn ensure_well_formed(condition: bool) -> ReadResult {
    if condition { Ok(()) } else { Err(Mismatch::malformed()) }
}

/// Refuses the snapshot at `field` unless `condition` holds.
pub(crate) fn ensure(field: &str, condition: bool) -> ReadResult {
    if condition { Ok(()) } else { Err(Mismatch::at(field)) }
}

/// A reader of the value under `key`, in the map that `map` is at.
pub(crate) fn section<'a>(map: &Reader<'a>, key: &str) -> ReadResult<Reader<'a>> {
    let mut reader = map.clone();
    for _ in 0..reader.fields()? {
        if reader.field_name()? == key {
            return Ok(reader);
        }
        reader.skip()?;
    }
    Err(Mismatch::at(key))
}

/// The record under `key`.
pub(crate) fn record<M: Message>(map: &Reader<'_>, key: &str) -> ReadResult<M> {
    Ok(M::read_fields(&mut section(map, key)?)?)
}

/// A reader of each item of the list under `key`.
pub(crate) fn items<'a>(
    map: &Reader<'a>,
    key: &str,
) -> ReadResult<impl Iterator<Item = ReadResult<Reader<'a>>> + use<'a>> {
    let mut reader = section(map, key)?;
    Ok((0..reader.list()?).map(move |_| {
        let item = reader.clone();
        reader.skip()?;
        Ok(item)
    }))
}

/// Each record of the list under `key`.
pub(crate) fn records<'a, M: Message>(
    map: &Reader<'a>,
    key: &str,
) -> ReadResult<impl Iterator<Item = ReadResult<M>> + use<'a, M>> {
    Ok(items(map, key)?.map(|item| Ok(M::read_fields(&mut item?)?)))
}
