//! Finds the parts of a snapshot, and reads its values.

use ironbird_world::message::{Field, Message, Reader, WireError};

use super::super::properties::Layout;
use super::Identity;

pub(super) type Read<T = ()> = Result<T, WireError>;

pub(super) fn ensure(fits: bool) -> Read {
    fits.then_some(()).ok_or(WireError::Malformed)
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
    Err(WireError::Malformed)
}

/// Each item of the list under `key`.
pub(super) fn items<'a>(
    map: &Reader<'a>,
    key: &str,
) -> Read<impl Iterator<Item = Read<Reader<'a>>> + use<'a>> {
    let mut reader = section(map, key)?;
    Ok((0..reader.list()?)
        .map(move |_| Ok(reader.clone()).and_then(|item| reader.skip().map(|()| item))))
}

pub(super) fn records<'a, M: Message>(
    map: &Reader<'a>,
    key: &str,
) -> Read<impl Iterator<Item = Read<M>> + use<'a, M>> {
    Ok(items(map, key)?.map(|item| M::read_fields(&mut item?)))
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
fn find(count: usize, next: &mut usize, is_it: impl Fn(usize) -> bool) -> Read<usize> {
    let found =
        (*next..count).chain(0..*next).find(|&index| is_it(index)).ok_or(WireError::Malformed)?;
    *next = found + 1;
    Ok(found)
}

/// Reads the set of values under `key` over `values`.
pub(super) fn read_values(
    map: &Reader<'_>,
    key: &str,
    layout: &Layout,
    values: &mut [f64],
) -> Read {
    let set = section(map, key)?;
    let (mut reader, mut next) = (section(&set, "properties")?, 0);
    for _ in 0..reader.fields()? {
        let (name, value) = (reader.field_name()?, f64::read(&mut reader)?);
        let found = find(layout.slots.len(), &mut next, |index| {
            layout.properties[index].name.as_str() == name
        })?;
        ensure(layout.properties[found].admits(value))?;
        values[layout.slots[found]] = value;
    }
    let (mut reader, mut next) = (section(&set, "inner")?, 0);
    for _ in 0..reader.fields()? {
        let name = reader.field_name()?;
        let found = find(layout.inner.len(), &mut next, |index| layout.inner[index].0 == name)?;
        let own = &mut values[layout.inner[found].1.clone()];
        own.fill(0.0);
        for index in 0..reader.list()? {
            *own.get_mut(index as usize).ok_or(WireError::Malformed)? = f64::read(&mut reader)?;
        }
    }
    Ok(())
}
