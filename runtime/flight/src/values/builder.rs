//! Declares and finds values while an entity is being built.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use ironbird_world::config::{KeyError, number_text};
use ironbird_world::property::{Kind, PropertyInfo, PropertyName, is_pose};
use ironbird_world::store::is_valid_key;

use super::handles::{Handle, Memory, Output, Reading};
use super::layout::{InnerValue, Layout};

/// A layout that is still growing, and the initial value of each number in it.
#[derive(Default)]
pub struct LayoutBuilder {
    pub(super) layout: Layout,
    initial_values: Vec<f64>,
    /// The names of the layout's properties, so that a duplicate is found quickly.
    pub(super) property_names: BTreeSet<PropertyName>,
    /// The properties of the vehicle's systems, whether they are shown or shadowed.
    pub(super) systems: BTreeMap<PropertyName, Output>,
    /// The properties that the dynamics write, and that components therefore cannot.
    read_only: Vec<Handle>,
    /// The parts of the pose. They can be read by name, although frames do not hold them.
    pose: Vec<FoundProperty>,
    forward_references: Vec<ForwardReference>,
}

/// A finished layout, and the initial value of each number in it.
pub struct DeclaredValues {
    /// What each value is.
    pub layout: Layout,
    /// The array that the entity starts with.
    pub initial_values: Vec<f64>,
}

/// What the one who looks up a property means to do with it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// A property that has been found by its name.
#[derive(Clone, Copy)]
pub(crate) struct FoundProperty {
    pub(crate) handle: Handle,
    pub(crate) info: PropertyInfo,
}

/// A property that is already being read, and that has not been declared yet.
struct ForwardReference {
    name: String,
    /// The position that has been kept for the property.
    handle: Handle,
    /// The key at which to report the error, if the property is never declared.
    key: Vec<String>,
}

impl LayoutBuilder {
    /// Carries on from a layout that was finished earlier.
    pub fn from_parts(layout: Layout, initial_values: Vec<f64>) -> Self {
        let property_names = layout.properties.iter().map(|info| info.name).collect();
        Self { layout, initial_values, property_names, ..Self::default() }
    }

    /// The values that have been declared so far.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The array as it would be at the start.
    pub fn initial_values(&self) -> &[f64] {
        &self.initial_values
    }

    /// The array as it would be at the start, for changing.
    pub fn initial_values_mut(&mut self) -> &mut [f64] {
        &mut self.initial_values
    }

    /// Whether a property of this name has been declared.
    pub fn has_property(&self, name: &str) -> bool {
        PropertyName::new(name).is_ok_and(|name| self.property_names.contains(&name))
    }

    /// Adds a property whose name and initial value need no check.
    pub fn add_built_in(&mut self, info: PropertyInfo, initial: f64) -> Output {
        let references = &mut self.forward_references;
        let handle = match references.iter().position(|known| known.name == info.name.as_str()) {
            Some(index) => references.remove(index).handle,
            None => self.allocate(1),
        };
        self.initial_values[handle.index()] = initial;
        self.property_names.insert(info.name);
        self.layout.properties.push(info);
        self.layout.handles.push(handle);
        Output::new(handle, &info)
    }

    /// Adds a property that a user or a plug-in has named. It shadows a system's of that name.
    pub fn declare(&mut self, info: PropertyInfo, initial: f64) -> Result<Output, KeyError> {
        let name = info.name.as_str();
        if !is_valid_key(name) || name.starts_with("data.") {
            return Err(KeyError::here(
                "a property's name is dotted levels without `*`, and not under `data`",
            ));
        }
        self.shadow_system(info.name);
        if is_pose(name) || self.property_names.contains(&info.name) {
            return Err(KeyError::here(format!("there is already a property `{name}`")));
        }
        if !info.admits(initial) {
            let message = format!("`{name}` cannot start at {}", number_text(initial));
            return Err(KeyError::at("value", message));
        }
        Ok(self.add_built_in(info, initial))
    }

    /// Adds an inner value whose name needs no check. Returns the positions of its numbers.
    pub fn reserve(&mut self, name: &str, width: usize) -> Range<usize> {
        let first = self.allocate(width).index();
        let indices = first..first + width;
        self.layout.inner.push(InnerValue {
            name: name.into(),
            indices: indices.clone(),
            plausible_range: None,
        });
        indices
    }

    /// Adds an inner value, under a name that no other has.
    pub fn memory<const N: usize>(&mut self, name: &str) -> Result<Memory<N>, KeyError> {
        if self.layout.inner.iter().any(|inner| inner.name == name) {
            return Err(KeyError::here(format!("there is already a memory `{name}`")));
        }
        Ok(Memory::new(Handle::at(self.reserve(name, N).start)))
    }

    /// Adds an inner value. If its name is taken, the name gets a number after it.
    pub fn unique_memory<const N: usize>(&mut self, name: &str) -> Memory<N> {
        let mut candidate = name.to_owned();
        let mut number = 1;
        loop {
            if let Ok(memory) = self.memory(&candidate) {
                return memory;
            }
            number += 1;
            candidate = format!("{name}.{number}");
        }
    }

    /// Says that a trim moves this control, so that a reposition does not put it back.
    pub fn mark_as_trimmed(&mut self, control: Output) {
        self.layout.trimmed_controls.push(control.handle());
    }

    /// Finds a property, or a part of the pose, in order to read it.
    pub fn reading(&self, name: &str) -> Result<Reading, KeyError> {
        let found = self.find(name, Access::Read).map_err(KeyError::here)?;
        Ok(Reading::new(found.handle))
    }

    /// Finds a property that the dynamics do not write, in order to write it.
    pub fn output(&self, name: &str) -> Result<Output, KeyError> {
        let found = self.find(name, Access::Write).map_err(KeyError::here)?;
        Ok(Output::new(found.handle, &found.info))
    }

    /// Ends the declarations.
    pub fn finish(self) -> DeclaredValues {
        DeclaredValues { layout: self.layout, initial_values: self.initial_values }
    }

    /// Finds a property or a part of the pose.
    pub(crate) fn find(&self, name: &str, access: Access) -> Result<FoundProperty, String> {
        let found = match self.pose.iter().find(|part| part.info.name.as_str() == name) {
            Some(&part) => part,
            None => {
                let index = self.layout.find(name)?;
                let handle = self.layout.handles[index];
                FoundProperty { handle, info: self.layout.properties[index] }
            }
        };
        if access == Access::Write && self.read_only.contains(&found.handle) {
            return Err(format!("`{name}` is read-only"));
        }
        Ok(found)
    }

    /// The value at `handle` as an output, if that value is published.
    pub(crate) fn output_at(&self, handle: Handle) -> Option<Output> {
        let index = self.layout.index_of(handle)?;
        Some(Output::new(handle, &self.layout.properties[index]))
    }

    /// Keeps components and load models from writing a property.
    pub(crate) fn make_read_only(&mut self, output: Output) {
        self.read_only.push(output.handle());
    }

    /// Adds a part of the pose, which is an inner value that can be read by its name.
    pub(crate) fn add_pose(&mut self, name: &str, unit: &str) {
        let handle = Handle::at(self.reserve(name, 1).start);
        let info = PropertyInfo::new(name, Kind::Float, unit, "");
        self.pose.push(FoundProperty { handle, info });
        self.read_only.push(handle);
    }

    /// Sets the range outside which a snapshot's numbers for `memory` are refused.
    pub(crate) fn set_plausible_range<const N: usize>(
        &mut self,
        memory: Memory<N>,
        range: RangeInclusive<f64>,
    ) {
        let mut inner_values = self.layout.inner.iter_mut();
        if let Some(inner) = inner_values.find(|inner| inner.indices == memory.indices()) {
            inner.plausible_range = Some(range);
        }
    }

    /// Finds a property in order to read it, or keeps a position for one that is declared later.
    /// If none is, [`Self::check_forward_references`] reports that at `key`.
    pub(crate) fn forward_reading(&mut self, name: &str, key: &[String]) -> Reading {
        if let Ok(reading) = self.reading(name) {
            return reading;
        }
        if let Some(reference) = self.forward_references.iter().find(|known| known.name == name) {
            return Reading::new(reference.handle);
        }
        let handle = self.allocate(1);
        self.forward_references.push(ForwardReference {
            name: name.into(),
            handle,
            key: key.into(),
        });
        Reading::new(handle)
    }

    /// Refuses a property that is read, and that nothing has declared.
    pub(crate) fn check_forward_references(&self) -> Result<(), KeyError> {
        for reference in &self.forward_references {
            if let Err(message) = self.layout.find(&reference.name) {
                return Err(KeyError { key: reference.key.clone(), message });
            }
        }
        Ok(())
    }

    /// Adds `width` zeros to the array, and returns the handle of the first.
    fn allocate(&mut self, width: usize) -> Handle {
        let first = self.initial_values.len();
        self.initial_values.resize(first + width, 0.0);
        Handle::at(first)
    }
}
