//! The properties of a vehicle's systems, such as its engine's and its switches.
//!
//! Cockpit builders declare properties of just such names for themselves. A user's property
//! therefore shadows a system's of the same name. The system then keeps its value as an inner one.

use std::ops::RangeInclusive;

use ironbird_world::config::KeyError;
use ironbird_world::property::{Kind, PropertyInfo, PropertyName};
use ironbird_world::store::is_valid_key;

use super::builder::LayoutBuilder;
use super::handles::{Handle, Output};
use super::layout::InnerValue;

/// Declares and finds the properties of a vehicle's systems.
pub struct SystemProperties<'a>(&'a mut LayoutBuilder);

impl LayoutBuilder {
    /// The properties of the vehicle's systems.
    pub fn systems(&mut self) -> SystemProperties<'_> {
        SystemProperties(self)
    }

    /// Lets a user's property shadow this one.
    pub fn mark_as_system(&mut self, info: PropertyInfo, output: Output) {
        self.systems.insert(info.name, output);
    }

    /// Makes an inner value of the system's property of this name, if one is shown.
    pub(super) fn shadow_system(&mut self, name: PropertyName) {
        let Some(output) = self.systems.get(&name) else { return };
        let Some(index) = self.layout.index_of(output.handle()) else { return };
        let position = output.handle().index();
        self.layout.properties.remove(index);
        self.layout.handles.remove(index);
        self.property_names.remove(&name);
        self.layout.inner.push(InnerValue {
            name: name.as_str().into(),
            indices: position..position + 1,
            plausible_range: None,
        });
        self.layout.shadowed.push(name);
    }
}

fn describe(name: &str, kind: Kind, unit: &str, text: &str) -> Result<PropertyInfo, KeyError> {
    if PropertyName::new(name).is_err() || !is_valid_key(name) {
        return Err(KeyError::here(format!(
            "`{}` cannot be a property's name, which is up to 48 bytes of dotted levels without `*`",
            name.escape_debug()
        )));
    }
    Ok(PropertyInfo::new(name, kind, unit, text))
}

impl SystemProperties<'_> {
    /// Finds a property that a system has declared, even if a user's shadows it.
    pub fn find(&self, name: &str) -> Option<Output> {
        self.0.systems.get(&PropertyName::new(name).ok()?).copied()
    }

    /// The names of the piston engines, in alphabetical order. An engine with no name gives `None`.
    pub fn piston_engines(&self) -> Vec<Option<String>> {
        let mut names = Vec::new();
        for property in self.0.systems.keys() {
            let levels: Vec<&str> = property.as_str().split('.').collect();
            match levels[..] {
                ["engine", "cylinders"] => names.push(None),
                ["engine", name, "cylinders"] => names.push(Some(name.into())),
                _ => {}
            }
        }
        names
    }

    /// Declares a property that has the kind and the range of `original`, and its initial value.
    pub fn declare_like(
        &mut self,
        original: Output,
        name: &str,
        text: &str,
    ) -> Result<Output, KeyError> {
        let initial = self.0.initial_values()[original];
        match self.0.layout.index_of(original.handle()) {
            Some(index) => {
                let like = self.0.layout.properties[index];
                let info = describe(name, like.kind(), "", text)?;
                self.declare(info.writable(like.min, like.max), initial)
            }
            None => self.lever(name, text, initial.clamp(0.0, 1.0)),
        }
    }

    /// Declares a property.
    pub fn declare(&mut self, info: PropertyInfo, initial: f64) -> Result<Output, KeyError> {
        let values = &mut *self.0;
        let name = info.name.as_str();
        if values.systems.contains_key(&info.name) {
            return Err(KeyError::here(format!("there is already a property `{name}`")));
        }
        let output = if values.has_property(name) {
            let position = values.reserve(name, 1).start;
            values.initial_values_mut()[position] = initial;
            values.layout.shadowed.push(info.name);
            Output::new(Handle::at(position), &info)
        } else {
            values.declare(info, initial)?
        };
        values.mark_as_system(info, output);
        Ok(output)
    }

    /// Declares a number that clients cannot write, and that starts at 0.
    pub fn gauge(&mut self, name: &str, unit: &str, text: &str) -> Result<Output, KeyError> {
        self.declare(describe(name, Kind::Float, unit, text)?, 0.0)
    }

    /// Declares a whole number that never changes.
    pub fn constant(&mut self, name: &str, text: &str, value: u32) -> Result<Output, KeyError> {
        self.declare(describe(name, Kind::Integer, "", text)?, value.into())
    }

    /// Declares a state that is on or off, and that clients cannot write.
    pub fn flag(&mut self, name: &str, text: &str, is_on: bool) -> Result<Output, KeyError> {
        self.declare(describe(name, Kind::Bool, "", text)?, is_on.into())
    }

    /// Declares a switch that clients may set.
    pub fn switch(&mut self, name: &str, text: &str, is_on: bool) -> Result<Output, KeyError> {
        self.declare(describe(name, Kind::Bool, "", text)?.writable(0.0, 1.0), is_on.into())
    }

    /// Declares the switch `failures.NAME`, which starts off.
    pub fn failure(&mut self, name: &str, text: &str) -> Result<Output, KeyError> {
        self.switch(&format!("failures.{name}"), text, false)
    }

    /// Declares a lever that clients may set, from 0 to 1.
    pub fn lever(&mut self, name: &str, text: &str, initial: f64) -> Result<Output, KeyError> {
        self.quantity(name, "", text, 0.0..=1.0, initial)
    }

    /// Declares a number that clients may set within `range`.
    pub fn quantity(
        &mut self,
        name: &str,
        unit: &str,
        text: &str,
        range: RangeInclusive<f64>,
        initial: f64,
    ) -> Result<Output, KeyError> {
        let info = describe(name, Kind::Float, unit, text)?;
        self.declare(info.writable(*range.start(), *range.end()), initial)
    }

    /// Declares a rotary switch, whose positions count from 0 to `last`.
    pub fn selector(
        &mut self,
        name: &str,
        text: &str,
        last: usize,
        initial: usize,
    ) -> Result<Output, KeyError> {
        let info = describe(name, Kind::Integer, "", text)?;
        self.declare(info.writable(0.0, last as f64), initial as f64)
    }
}
