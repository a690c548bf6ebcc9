//! The values of one entity, or of the simulation, and who has each control among them.

use std::sync::Arc;

use ironbird_world::config::{KeyError, leaves, number, number_text};
use ironbird_world::message::Outcome;
use ironbird_world::property::PropertyInfo;
use toml::{Table, Value};

use super::control::{Control, Source};
use super::properties::Layout;

pub(super) struct Board {
    pub(super) layout: Arc<Layout>,
    pub(super) values: Box<[f64]>,
    /// What a reset brings back.
    pub(super) initial: Box<[f64]>,
    /// In rising order of slot.
    pub(super) controls: Box<[Control]>,
}

impl Board {
    /// With no values, this does not allocate.
    pub(super) fn new(layout: Arc<Layout>, values: &[f64]) -> Self {
        let all = layout.slots.iter().zip(&layout.properties);
        let controls = all.filter(|(_, info)| info.is_writable());
        let controls = controls.map(|(&slot, &info)| Control::new(slot, info)).collect();
        Self { values: values.into(), initial: values.into(), controls, layout }
    }

    /// The writable property that `is_it` picks, if there is one of that name.
    pub(super) fn control(
        &mut self,
        is_it: impl Fn(&PropertyInfo) -> bool,
    ) -> Result<Option<(&mut Control, &mut f64)>, Outcome> {
        match self.controls.iter_mut().find(|control| is_it(&control.info)) {
            Some(control) => {
                let value = &mut self.values[control.slot];
                Ok(Some((control, value)))
            }
            None if self.layout.properties.iter().any(is_it) => Err(Outcome::ReadOnly),
            None => Ok(None),
        }
    }

    /// Moves the values that keys and rates are driving.
    pub(super) fn advance(&mut self, step_s: f64) {
        for control in &mut self.controls {
            control.advance(&mut self.values[control.slot], step_s);
        }
    }

    pub(super) fn release(&mut self, lost: impl Fn(Source) -> bool) {
        for control in &mut self.controls {
            control.release(&mut self.values[control.slot], &lost);
        }
    }

    /// Brings back the values from slot `first` on.
    pub(super) fn reset(&mut self, first: usize) {
        self.values[first..].copy_from_slice(&self.initial[first..]);
        self.controls.iter_mut().for_each(|control| control.automatic = false);
    }

    /// Puts each control that a lever has where that lever is.
    pub(super) fn follow_levers(&mut self) {
        self.controls.iter().for_each(|control| control.restore(&mut self.values[control.slot]));
    }

    /// Copies out the values that frames hold, and says how many they are.
    pub(super) fn publish(&self, into: &mut [f64]) -> usize {
        into.iter_mut()
            .zip(&self.layout.slots)
            .for_each(|(value, &slot)| *value = self.values[slot]);
        self.layout.slots.len()
    }

    /// Checks a value from a file for the property `name`, and gives its slot with it.
    pub(super) fn assignment(&self, name: &str, value: &Value) -> Result<(usize, f64), KeyError> {
        let found = self.layout.find(name).map_err(KeyError::here)?;
        let info = &self.layout.properties[found];
        if !info.is_writable() {
            return Err(KeyError::here(format!("`{name}` is read-only")));
        }
        let unfit = || {
            KeyError::here(format!(
                "`{name}` takes {}, not {}",
                info.describe_range(),
                number_text(value)
            ))
        };
        let number = number(value).filter(|&number| info.admits(number)).ok_or_else(unfit)?;
        Ok((self.layout.slots[found], number))
    }

    /// The same, for each value of a table of paths.
    pub(super) fn assignments(&self, table: &Table) -> Result<Vec<(usize, f64)>, KeyError> {
        let check = |(key, value): (Vec<&str>, _)| {
            self.assignment(&key.join("."), value).map_err(|error| error.within(&key))
        };
        leaves(table).into_iter().map(check).collect()
    }
}
