//! Finds the parts of a snapshot, and reads its values.

use ironbird_world::Text;
use ironbird_world::message::{Field, Message, Reader, WireError};
use ironbird_world::property::UNBOUNDED;

use super::super::properties::Layout;
use super::{Identity, Restoring};

/// The field of a snapshot that does not fit.
#[derive(Debug)]
pub(super) struct Unfit(pub(super) Text<64>);

pub(super) type Read<T = ()> = Result<T, Unfit>;

impl Unfit {
    pub(super) fn at(field: &str) -> Self {
        Self(Text::clipped(field))
    }
}

impl From<WireError> for Unfit {
    fn from(error: WireError) -> Self {
        match error {
            WireError::Field(name) => Self::at(name),
            _ => Self::at("format"),
        }
    }
}

/// For what no sound file can have wrong.
pub(super) fn ensure(fits: bool) -> Read {
    ensure_field("format", fits)
}

pub(super) fn ensure_field(field: &str, fits: bool) -> Read {
    if fits { Ok(()) } else { Err(Unfit::at(field)) }
}

/// The value of `key` in the map that `map` is at.
pub(super) fn section<'a>(map: &Reader<'a>, key: &str) -> Read<Reader<'a>> {
    let mut reader = map.clone();
    for _ in 0..reader.fields()? {
        if reader.field_name()? == key {
            return Ok(reader);
        }
        reader.skip()?;
    }
    Err(Unfit::at(key))
}

/// Each item of the list under `key`.
pub(super) fn items<'a>(
    map: &Reader<'a>,
    key: &str,
) -> Read<impl Iterator<Item = Read<Reader<'a>>> + use<'a>> {
    let mut reader = section(map, key)?;
    Ok((0..reader.list()?).map(move |_| {
        let item = reader.clone();
        reader.skip()?;
        Ok(item)
    }))
}

pub(super) fn records<'a, M: Message>(
    map: &Reader<'a>,
    key: &str,
) -> Read<impl Iterator<Item = Read<M>> + use<'a, M>> {
    Ok(items(map, key)?.map(|item| Ok(M::read_fields(&mut item?)?)))
}

/// Each entity's identity, and its map.
pub(super) fn entities<'a>(
    snapshot: &Reader<'a>,
) -> Read<impl Iterator<Item = Read<(Identity, Reader<'a>)>> + use<'a>> {
    Ok(items(snapshot, "entities")?.map(|item| {
        item.and_then(|map| Ok((Identity::read_fields(&mut section(&map, "identity")?)?, map)))
    }))
}

/// Names mostly come in the layout's own order, so the search starts after the last one.
fn find(count: usize, next: &mut usize, is_it: impl Fn(usize) -> bool) -> Option<usize> {
    let found = (*next..count).chain(0..*next).find(|&index| is_it(index))?;
    *next = found + 1;
    Some(found)
}

/// Reads the set of values under `key` over `values`. A file that someone may have edited is held
/// to more than a recording is.
pub(super) fn read_values(
    map: &Reader<'_>,
    key: &str,
    layout: &Layout,
    values: &mut [f64],
    how: Restoring,
) -> Read {
    // A plug-in may mark what it has not yet seen with the greatest number.
    let can_arise = |value: f64, start: f64| {
        how == Restoring::Exactly
            || value.abs() <= UNBOUNDED
            || value.abs() == f64::MAX
            || value == start
    };
    let set = section(map, key)?;

    let mut reader = section(&set, "properties")?;
    let mut next = 0;
    for _ in 0..reader.fields()? {
        let name = reader.field_name()?;
        let value = f64::read(&mut reader).map_err(|_| Unfit::at(name))?;
        let is_it = |index: usize| layout.properties[index].name.as_str() == name;
        let found = find(layout.slots.len(), &mut next, is_it).ok_or_else(|| Unfit::at(name))?;
        let info = &layout.properties[found];
        let own = &mut values[layout.slots[found]];
        ensure_field(name, info.admits(value) && (info.is_writable() || can_arise(value, *own)))?;
        *own = value;
    }

    let mut reader = section(&set, "inner")?;
    let mut next = 0;
    for _ in 0..reader.fields()? {
        let name = reader.field_name()?;
        let is_it = |index: usize| layout.inner[index].0 == name;
        let found = find(layout.inner.len(), &mut next, is_it).ok_or_else(|| Unfit::at(name))?;
        let own = &mut values[layout.inner[found].1.clone()];
        let length = reader.list().map_err(|_| Unfit::at(name))? as usize;
        ensure_field(name, length <= own.len())?;
        for slot in &mut own[..length] {
            let value = f64::read(&mut reader).map_err(|_| Unfit::at(name))?;
            ensure_field(name, can_arise(value, *slot))?;
            *slot = value;
        }
        own[length..].fill(0.0);
    }
    Ok(())
}
