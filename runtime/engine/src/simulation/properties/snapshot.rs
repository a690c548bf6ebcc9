//! A property table in a snapshot: its values by name, and who has each control.

use std::collections::BTreeSet;

use ironbird_bus::ClientId;
use ironbird_flight::values::{Layout, is_optional_inner_value};
use ironbird_world::message::{Field, Motion, Reader};
use ironbird_world::property::{PropertyName, UNBOUNDED};

use super::control::{Control, Holder, InputSource, Lever, Repeat};
use super::stepping::Stepping;
use super::table::PropertyTable;
use crate::simulation::snapshot::draft::DraftWriter;
use crate::simulation::snapshot::read::{
    Mismatch, ReadResult, RestoreScope, ensure, items, records, section,
};
use crate::simulation::snapshot::write::{MAX_RECORD_BYTES, WriteResult, write_records};

/// How many fields [`PropertyTable::write_snapshot`] writes.
pub(crate) const TABLE_FIELDS: usize = 3;
/// The room for devices' holds on controls, in all tables together. It is for 1,024 of them.
pub(crate) const MAX_HOLDS_BYTES: usize = 1024 * MAX_RECORD_BYTES;
/// The most that CBOR takes for a number, for the head of a name, and for the heads of a named list.
const NUMBER_BYTES: usize = 9;
const NAME_HEAD_BYTES: usize = 2;
const LIST_HEAD_BYTES: usize = 8;

ironbird_world::message! {
    /// With a `motion`, this is the device that has a control. Without, it is where a lever last stood.
    struct HoldRecord = "" {
        property: PropertyName,
        client: u16,
        device: u16,
        control: u16,
        motion: Option<Motion>,
        amount: f64,
        safe: Option<f64>,
        wrap: Option<bool>,
        click: Option<f64>,
        snap: Option<bool>,
        repeat_hz: Option<f64>,
        repeat_in_s: Option<f64>,
        latched: Option<bool>,
        disagrees: Option<bool>,
    }
}

/// A flag that is off is left out of its record.
fn flag(is_on: bool) -> Option<bool> {
    is_on.then_some(true)
}

impl HoldRecord {
    fn new(property: PropertyName, source: InputSource, amount: f64, safe: Option<f64>) -> Self {
        Self {
            property,
            client: source.client.to_bits(),
            device: source.device,
            control: source.control,
            motion: None,
            amount,
            safe,
            wrap: None,
            click: None,
            snap: None,
            repeat_hz: None,
            repeat_in_s: None,
            latched: None,
            disagrees: None,
        }
    }

    /// The records for a control's holder, and then for each of its levers.
    fn all_of(control: &Control) -> impl Iterator<Item = Self> + Clone {
        let property = control.info.name;
        let holder = control.holder.map(|holder| Self {
            motion: Some(holder.motion),
            wrap: flag(holder.stepping.wraps),
            click: holder.stepping.click,
            snap: flag(holder.stepping.snaps),
            repeat_hz: holder.repeat.map(|repeat| repeat.rate_hz),
            repeat_in_s: holder.repeat.map(|repeat| repeat.next_in_s),
            ..Self::new(property, holder.source, holder.amount, holder.safe)
        });
        let levers = control.levers.iter().flatten().map(move |lever| Self {
            latched: flag(lever.is_latched),
            disagrees: flag(lever.disagrees),
            ..Self::new(property, lever.source, lever.position, lever.safe)
        });
        holder.into_iter().chain(levers)
    }

    fn apply_to(&self, control: &mut Control) {
        let Self { amount, safe, .. } = *self;
        if !control.admits_options(safe, self.repeat_hz) {
            return;
        }
        let source = InputSource {
            client: ClientId::from_bits(self.client),
            device: self.device,
            control: self.control,
        };
        if let Some(motion) = self.motion {
            let stepping = Stepping {
                wraps: self.wrap == Some(true),
                click: self.click,
                snaps: self.snap == Some(true),
            };
            let repeat = self
                .repeat_hz
                .zip(self.repeat_in_s)
                .map(|(rate_hz, in_s)| Repeat { rate_hz, next_in_s: in_s.max(0.0) });
            control.holder = Some(Holder { source, motion, amount, safe, stepping, repeat });
        } else if let Some(vacant) = control.levers.iter_mut().find(|lever| lever.is_none()) {
            *vacant = Some(Lever {
                source,
                position: amount,
                safe,
                is_latched: self.latched == Some(true),
                disagrees: self.disagrees == Some(true),
            });
        }
    }
}

/// The most that one set of a layout's values takes, with the names of its controls once more.
pub(crate) fn max_values_bytes(layout: &Layout) -> usize {
    let properties = layout.properties.iter().map(|info| {
        let mentions = 1 + usize::from(info.is_writable());
        (info.name.as_str().len() + NAME_HEAD_BYTES) * mentions + NUMBER_BYTES
    });
    let inner = layout
        .inner
        .iter()
        .map(|inner| inner.name.len() + LIST_HEAD_BYTES + NUMBER_BYTES * inner.indices.len());
    properties.chain(inner).sum()
}

/// Searches a list in which names mostly come in order, so each search starts after the last match.
#[derive(Default)]
struct OrderedSearch {
    next: usize,
}

impl OrderedSearch {
    fn position<T>(&mut self, list: &[T], is_wanted: impl Fn(&T) -> bool) -> Option<usize> {
        let found =
            (self.next..list.len()).chain(0..self.next).find(|&index| is_wanted(&list[index]))?;
        self.next = found + 1;
        Some(found)
    }
}

/// Whether a run could have given `value` to something that starts at `initial`. A file that someone
/// may have edited is held to more than a recording is.
fn is_plausible(value: f64, initial: f64, scope: RestoreScope) -> bool {
    // A plug-in may mark what it has not yet seen with the greatest number.
    scope == RestoreScope::Everything
        || value.abs() <= UNBOUNDED
        || value.abs() == f64::MAX
        || value == initial
}

/// Reads the set of values under `key` over `values`. A value that the set lacks stays as it is.
pub(crate) fn read_values(
    map: &Reader<'_>,
    key: &str,
    layout: &Layout,
    values: &mut [f64],
    scope: RestoreScope,
) -> ReadResult {
    let set = section(map, key)?;
    read_properties(section(&set, "properties")?, layout, values, scope)?;
    read_inner_values(section(&set, "inner")?, layout, values, scope)
}

fn read_properties(
    mut reader: Reader<'_>,
    layout: &Layout,
    values: &mut [f64],
    scope: RestoreScope,
) -> ReadResult {
    let mut search = OrderedSearch::default();
    for _ in 0..reader.fields()? {
        let name = reader.field_name()?;
        let read = f64::read(&mut reader).map_err(|_| Mismatch::at(name))?;
        let index = search
            .position(&layout.properties, |info| info.name.as_str() == name)
            .ok_or_else(|| Mismatch::at(name))?;
        let info = &layout.properties[index];
        let value = &mut values[layout.handles[index]];
        ensure(
            name,
            info.admits(read) && (info.is_writable() || is_plausible(read, *value, scope)),
        )?;
        *value = read;
    }
    Ok(())
}

fn read_inner_values(
    mut reader: Reader<'_>,
    layout: &Layout,
    values: &mut [f64],
    scope: RestoreScope,
) -> ReadResult {
    let mut search = OrderedSearch::default();
    for _ in 0..reader.fields()? {
        let name = reader.field_name()?;
        let Some(index) = search.position(&layout.inner, |inner| inner.name == name) else {
            // An older snapshot holds the state of every built-in load model for every vehicle.
            ensure(name, is_optional_inner_value(name))?;
            reader.skip()?;
            continue;
        };
        let numbers = &mut values[layout.inner[index].indices.clone()];
        let length = reader.list().map_err(|_| Mismatch::at(name))? as usize;
        ensure(name, length <= numbers.len())?;
        for number in &mut numbers[..length] {
            let read = f64::read(&mut reader).map_err(|_| Mismatch::at(name))?;
            ensure(name, is_plausible(read, *number, scope))?;
            *number = read;
        }
        numbers[length..].fill(0.0);
    }
    Ok(())
}

/// A table as a snapshot has it.
pub(crate) struct SavedTable {
    pub(crate) values: Box<[f64]>,
    /// Only the scope of everything has these.
    holds: Vec<HoldRecord>,
    /// The controls that a component has.
    automatic: Vec<PropertyName>,
}

impl SavedTable {
    /// Reads the table in `map`. A value that it lacks is as in `initial`.
    pub(crate) fn read(
        map: &Reader<'_>,
        layout: &Layout,
        initial: &[f64],
        scope: RestoreScope,
    ) -> ReadResult<Self> {
        let mut holds = records(map, "holds")?.collect::<ReadResult<Vec<HoldRecord>>>()?;
        if scope == RestoreScope::World {
            holds.clear();
        }
        let mut listed = BTreeSet::new();
        for name in items(map, "automatic")? {
            listed.insert(name?.text()?);
        }
        let names = layout.properties.iter().map(|info| info.name);
        let automatic = names.filter(|name| listed.contains(name.as_str())).collect();
        let mut values: Box<[f64]> = initial.into();
        read_values(map, "now", layout, &mut values, scope)?;
        Ok(Self { values, holds, automatic })
    }
}

impl PropertyTable {
    /// Writes [`TABLE_FIELDS`] fields into a map that the caller has opened.
    pub(crate) fn write_snapshot(&self, draft: &mut DraftWriter<'_>) -> WriteResult {
        draft.values("now", self.layout(), self.values())?;
        let writer = &mut draft.writer;
        write_records(writer, "holds", self.controls().iter().flat_map(HoldRecord::all_of))?;
        let automatic = self.controls().iter().filter(|control| control.is_automatic);
        writer.text("automatic")?;
        writer.items(automatic.clone().count())?;
        for control in automatic {
            writer.text(control.info.name.as_str())?;
        }
        Ok(())
    }

    /// In the scope of the world, the present devices keep what they hold.
    pub(crate) fn restore(&mut self, saved: &SavedTable, scope: RestoreScope) {
        self.values_mut().copy_from_slice(&saved.values);
        for control in self.split_mut().controls {
            control.is_automatic = false;
        }
        if scope == RestoreScope::Everything {
            self.clear_controls();
        }
        for hold in &saved.holds {
            if let Ok(Some(entry)) = self.find_control(|info| info.name == hold.property) {
                hold.apply_to(entry.control);
            }
        }
        for &name in &saved.automatic {
            if let Ok(Some(entry)) = self.find_control(|info| info.name == name) {
                entry.control.give_to_component();
            }
        }
    }
}
