//! The values of one entity, or of the simulation, and who has each control among them.

use std::ops::Range;
use std::sync::Arc;

use ironbird_flight::values::{Handle, Layout, LayoutBuilder};
use ironbird_world::config::{KeyError, Leaf, leaves, number, number_text};
use ironbird_world::message::Outcome;
use ironbird_world::property::{PropertyInfo, PropertyName};
use toml::{Table, Value};

use super::control::{Control, InputSource};
use super::typed_handle::{PropertyValue, TypedHandle};
use crate::simulation::incoming::{Reply, refuse};

pub(crate) struct PropertyTable {
    layout: Arc<Layout>,
    values: Box<[f64]>,
    /// The values that a reset brings back.
    initial: Box<[f64]>,
    /// A reset leaves the values before this index alone. They are the built-in `sim.*` properties.
    first_reset_index: usize,
    /// One for each writable property, in the layout's order.
    controls: Box<[Control]>,
    /// The indices of the controls that may be moving by themselves. A frame looks at no others, since
    /// a cockpit has many controls and nearly all stand still.
    moving: Range<usize>,
    /// The built-in properties that are not shown, because the scenario has declared their names.
    shadowed: Vec<PropertyName>,
}

/// A writable property: who has it, and its value.
pub(crate) struct ControlEntry<'a> {
    pub(crate) control: &'a mut Control,
    pub(crate) value: &'a mut f64,
}

/// A table's values and its controls, borrowed side by side.
pub(crate) struct TableMut<'a> {
    pub(crate) values: &'a mut [f64],
    pub(crate) controls: &'a mut [Control],
}

/// A value that is to be written at a handle.
#[derive(Clone, Copy)]
pub(crate) struct Assignment {
    pub(crate) handle: Handle,
    pub(crate) value: f64,
}

/// The least range that holds both `range` and `index`.
fn widened(range: &Range<usize>, index: usize) -> Range<usize> {
    if range.is_empty() {
        index..index + 1
    } else {
        range.start.min(index)..range.end.max(index + 1)
    }
}

impl PropertyTable {
    /// This does not allocate if there are no values.
    pub(crate) fn new(layout: Arc<Layout>, values: &[f64]) -> Self {
        let properties = layout.handles.iter().zip(&layout.properties);
        let writable = properties.filter(|(_, info)| info.is_writable());
        let controls = writable.map(|(&handle, &info)| Control::new(handle, info)).collect();
        Self {
            layout,
            values: values.into(),
            initial: values.into(),
            first_reset_index: 0,
            controls,
            moving: 0..0,
            shadowed: Vec::new(),
        }
    }

    /// The simulation's own table. A reset leaves its first `built_in_count` values alone.
    pub(crate) fn for_simulation(builder: LayoutBuilder, built_in_count: usize) -> Self {
        let declared = builder.finish();
        Self {
            first_reset_index: built_in_count,
            shadowed: declared.layout.shadowed.clone(),
            ..Self::new(Arc::new(declared.layout), &declared.initial_values)
        }
    }

    /// Lets `add` give the table more values, before the run. All its values as they then are become
    /// the ones that a reset brings back.
    pub(crate) fn extend<T>(&mut self, add: impl FnOnce(&mut TableExtension) -> T) -> T {
        let builder = LayoutBuilder::from_parts((*self.layout).clone(), self.values.to_vec());
        let mut extension =
            TableExtension { builder, shadowed: std::mem::take(&mut self.shadowed) };
        let added = add(&mut extension);
        *self = Self {
            shadowed: extension.shadowed,
            ..Self::for_simulation(extension.builder, self.first_reset_index)
        };
        added
    }

    pub(crate) fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    pub(crate) fn shadowed(&self) -> &[PropertyName] {
        &self.shadowed
    }

    pub(crate) fn get<T: PropertyValue>(&self, handle: TypedHandle<T>) -> T {
        T::from_stored(self.values[handle.untyped()])
    }

    pub(crate) fn set<T: PropertyValue>(&mut self, handle: TypedHandle<T>, value: T) {
        self.values[handle.untyped()] = value.into();
    }

    /// The value of the property called `name`. This searches, so a frame uses a handle instead.
    pub(crate) fn value_named(&self, name: &str) -> Option<f64> {
        let index = self.layout.properties.iter().position(|info| info.name.as_str() == name)?;
        Some(self.values[self.layout.handles[index]])
    }

    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// The values that a reset brings back.
    pub(crate) fn initial(&self) -> &[f64] {
        &self.initial
    }

    pub(crate) fn initial_mut(&mut self) -> &mut [f64] {
        &mut self.initial
    }

    pub(crate) fn controls(&self) -> &[Control] {
        &self.controls
    }

    pub(crate) fn split_mut(&mut self) -> TableMut<'_> {
        TableMut { values: &mut self.values, controls: &mut self.controls }
    }

    /// The writable property that `is_wanted` picks, or `None` if it picks no property at all.
    pub(crate) fn find_control(
        &mut self,
        is_wanted: impl Fn(&PropertyInfo) -> bool,
    ) -> Reply<Option<ControlEntry<'_>>> {
        match self.controls.iter().position(|control| is_wanted(&control.info)) {
            Some(index) => {
                // The caller may set the control moving.
                self.moving = widened(&self.moving, index);
                let control = &mut self.controls[index];
                Ok(Some(ControlEntry { value: &mut self.values[control.handle], control }))
            }
            None if self.layout.properties.iter().any(is_wanted) => refuse(Outcome::ReadOnly),
            None => Ok(None),
        }
    }

    /// Writes a property as `property.set` does.
    pub(crate) fn set_by_name(&mut self, name: PropertyName, wanted: f64) -> Reply {
        let entry = self.find_control(|info| info.name == name)?.ok_or(Outcome::NoSuchTarget)?;
        Ok(entry.control.set(entry.value, wanted))
    }

    /// Moves the values that keys, rates and held buttons are driving.
    pub(crate) fn advance_controls(&mut self, step_s: f64) {
        for index in std::mem::take(&mut self.moving) {
            let control = &mut self.controls[index];
            if control.is_moving() {
                control.advance(&mut self.values[control.handle], step_s);
                self.moving = widened(&self.moving, index);
            }
        }
    }

    /// Lets go of whatever is held by the devices that `is_lost` picks.
    pub(crate) fn release_controls(&mut self, is_lost: impl Fn(InputSource) -> bool) {
        for control in &mut self.controls {
            control.release(&mut self.values[control.handle], &is_lost);
        }
    }

    /// Makes every control as if nobody had ever touched it.
    pub(crate) fn clear_controls(&mut self) {
        for control in &mut self.controls {
            control.clear();
        }
    }

    /// Puts each control that a lever has where that lever stands.
    pub(crate) fn follow_levers(&mut self) {
        for control in &self.controls {
            control.follow_lever(&mut self.values[control.handle]);
        }
    }

    /// The indices of the values that a reset brings back.
    pub(crate) fn reset_range(&self) -> Range<usize> {
        self.first_reset_index..self.values.len()
    }

    /// Brings back the initial values, and takes the controls from components.
    pub(crate) fn reset(&mut self) {
        let range = self.reset_range();
        self.values[range.clone()].copy_from_slice(&self.initial[range]);
        for control in &mut self.controls {
            control.is_automatic = false;
        }
    }

    /// Brings back one initial value, even one that a reset leaves alone.
    pub(crate) fn reset_value(&mut self, handle: Handle) {
        self.values[handle] = self.initial[handle];
    }

    /// Makes the present values the ones that a reset brings back.
    pub(crate) fn keep_as_initial(&mut self) {
        self.initial.copy_from_slice(&self.values);
    }

    /// How many of the values a frame holds.
    pub(crate) fn published_count(&self) -> usize {
        self.layout.handles.len()
    }

    /// Copies the values that a frame holds to the start of `frame_values`, and returns that part.
    pub(crate) fn publish<'a>(&self, frame_values: &'a mut [f64]) -> &'a [f64] {
        let published = &mut frame_values[..self.published_count()];
        for (value, &handle) in published.iter_mut().zip(&self.layout.handles) {
            *value = self.values[handle];
        }
        published
    }

    /// Checks a value from a file for the property `name`.
    pub(crate) fn assignment(&self, name: &str, value: &Value) -> Result<Assignment, KeyError> {
        let index = self.layout.find(name).map_err(KeyError::here)?;
        let info = &self.layout.properties[index];
        if !info.is_writable() {
            return Err(KeyError::here(format!("`{name}` is read-only")));
        }
        match number(value) {
            Some(number) if info.admits(number) => {
                Ok(Assignment { handle: self.layout.handles[index], value: number })
            }
            _ => Err(KeyError::here(format!(
                "`{name}` takes {}, not {}",
                info.describe_range(),
                number_text(value)
            ))),
        }
    }

    /// Checks each value of a file's table, whose keys are the paths of properties.
    pub(crate) fn assignments(&self, table: &Table) -> Result<Vec<Assignment>, KeyError> {
        let mut assignments = Vec::new();
        for Leaf { key, value } in leaves(table) {
            assignments
                .push(self.assignment(&key.join("."), value).map_err(|error| error.within(&key))?);
        }
        Ok(assignments)
    }
}

/// Adds built-in values to the simulation's table after the scenario has declared its own.
pub(crate) struct TableExtension {
    builder: LayoutBuilder,
    shadowed: Vec<PropertyName>,
}

impl TableExtension {
    /// The index that the next value will have.
    pub(crate) fn next_index(&self) -> usize {
        self.builder.initial_values().len()
    }

    /// Adds a property that starts at 0. If the scenario has declared one of that name, the name
    /// stays the scenario's, and this value is not shown.
    pub(crate) fn add_property(&mut self, info: PropertyInfo) {
        if self.builder.has_property(info.name.as_str()) {
            self.shadowed.push(info.name);
            self.add_inner(info.name.as_str(), 1);
        } else {
            self.builder.add_built_in(info, 0.0);
        }
    }

    /// Adds `width` values that snapshots hold under `name`, and that no frame shows.
    pub(crate) fn add_inner(&mut self, name: &str, width: usize) {
        self.builder.reserve(name, width);
    }
}
