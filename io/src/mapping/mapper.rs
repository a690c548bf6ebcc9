//! The mappings of one device, and the last known state of its controls.
//!
//! Each control has two layers of mapping: the plain one, and one that applies while the device's
//! shift button is held. A multi-position switch is made of several controls, its contacts.

use indexmap::IndexMap;
use ironbird_world::config::{KeyError, within};
use ironbird_world::message::{Joystick, Motion};

use super::keys::{DeviceRange, FindTarget, MappingKeys, SwitchKeys};
use super::reading::{Cause, InvalidReading, Reading};
use super::rule::{Action, Rule};
use super::target::Target;

const PLAIN_LAYER: usize = 0;
const SHIFTED_LAYER: usize = 1;
const LAYER_COUNT: usize = 2;
/// The loop knows a multi-position switch by this number plus the switch's index.
const FIRST_SWITCH_NUMBER: usize = 0x8000;
const MAX_CONTROLS: usize = 4096;

#[derive(Clone, Debug, Default)]
struct Control {
    /// The control's rule in each layer.
    rules: [Option<Rule>; LAYER_COUNT],
    /// The layer in which the control was last used.
    layer: usize,
    /// How far the control was last pushed in that layer.
    last_deflection: f64,
    last_reading: Option<Reading>,
    /// Whether the control has proved to be a latching switch, and not a button that is being held.
    is_latching: bool,
}

/// One position of a multi-position switch.
#[derive(Clone, Debug)]
struct SwitchPosition {
    /// The index of the control that closes in this position.
    contact: usize,
    value: f64,
}

/// A multi-position switch, with one contact for each position.
#[derive(Clone, Debug)]
struct Switch {
    name: String,
    rule: Rule,
    positions: Vec<SwitchPosition>,
    value_when_all_open: Option<f64>,
    /// Whether the contacts read 0 when they are closed.
    is_inverted: bool,
}

/// A control's name in the rig file, and the property that it drives.
pub(crate) struct ControlDescription<'a> {
    pub(crate) name: &'a str,
    pub(crate) target: &'a Target,
}

/// Turns the readings of one device's controls into inputs for the loop.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mapper {
    controls: IndexMap<String, Control>,
    switches: Vec<Switch>,
    /// The index of the shift button among the controls.
    shift_button: Option<usize>,
}

/// The number by which the loop knows one layer of the control at `index`.
fn control_number(index: usize, layer: usize) -> u16 {
    (LAYER_COUNT * index + layer) as u16
}

impl Control {
    fn is_pressed(&self) -> bool {
        self.last_reading.is_some_and(Reading::is_pressed)
    }

    fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().flatten()
    }

    /// Moves the control to the layer that the shift button selects. Returns the input that
    /// releases the property of the layer that it leaves, if one is needed.
    fn select_layer(
        &mut self,
        index: usize,
        reading: Reading,
        is_shifted: bool,
    ) -> Option<Joystick> {
        let uses_shift = is_shifted && self.rules[SHIFTED_LAYER].is_some();
        let layer = if uses_shift { SHIFTED_LAYER } else { PLAIN_LAYER };
        // A button is released in the layer in which it was pressed.
        let is_release = self.is_pressed()
            && matches!(reading, Reading::Button { is_pressed: false } | Reading::Number(0.0));
        if layer == self.layer || is_release {
            return None;
        }
        let old_layer = std::mem::replace(&mut self.layer, layer);
        self.last_deflection = 0.0;
        let release = self.rules[old_layer].as_ref()?.release_input()?;
        Some(Joystick { control: Some(control_number(index, old_layer)), ..release })
    }

    /// Applies the rule of the current layer, and adds the input that results to `inputs`.
    fn apply_rule(
        &mut self,
        index: usize,
        reading: Reading,
        cause: Cause,
        inputs: &mut Vec<Joystick>,
    ) -> Result<(), InvalidReading> {
        let Some(rule) = &self.rules[self.layer] else { return Ok(()) };
        let Some(mut input) = rule.apply(reading, cause, &mut self.last_deflection)? else {
            return Ok(());
        };
        input.control = Some(control_number(index, self.layer));

        // If the device is lost while a button is held, the button must count as released. A
        // contact that is already closed when it is polled is a switch, though. So is one whose
        // state is repeated, because an Arduino sketch repeats the positions of its switches.
        let released_value = rule.value_when_released(reading);
        let is_repeated =
            matches!(reading, Reading::Number(_)) && self.last_reading == Some(reading);
        self.is_latching |= released_value.is_some() && (cause == Cause::Polled || is_repeated);
        if !self.is_latching {
            input.safe = input.safe.or(released_value);
        }

        let is_lever_position = rule.action == Action::Follow
            && rule.target.is_continuous()
            && !matches!(reading, Reading::Button { .. });
        if is_lever_position {
            inputs.retain(|older| older.control != input.control);
        }
        inputs.push(input);
        Ok(())
    }
}

impl Switch {
    /// The switch's value, now that the control at index `changed` has been read. It is `None` if
    /// that control is not one of the contacts, or if the position cannot be told.
    fn value(&self, controls: &IndexMap<String, Control>, changed: usize) -> Option<f64> {
        let is_closed = |position: &SwitchPosition| {
            let reading = controls[position.contact].last_reading?;
            Some(reading.is_pressed() != self.is_inverted)
        };
        // Where two contacts are closed at once, the one that has just been read wins.
        let newest = self.positions.iter().find(|position| position.contact == changed)?;
        let mut candidates = std::iter::once(newest).chain(&self.positions);
        if let Some(closed) = candidates.find(|position| is_closed(position) == Some(true)) {
            return Some(closed.value);
        }
        let are_all_open = self.positions.iter().all(|position| is_closed(position) == Some(false));
        if are_all_open { self.value_when_all_open } else { None }
    }
}

impl Mapper {
    /// Returns the index of the control called `name`, which is added if it is new.
    fn add_control(&mut self, name: &str) -> Result<usize, KeyError> {
        let entry = self.controls.entry(name.into());
        let index = entry.index();
        entry.or_default();
        if index + self.switches.len() >= MAX_CONTROLS {
            return Err(KeyError::here(format!("a device can have {MAX_CONTROLS} mappings")));
        }
        Ok(index)
    }

    /// Makes the control called `name` the shift button. Call this before [`Self::add_mapping`].
    pub(crate) fn set_shift_button(&mut self, name: &str) -> Result<(), KeyError> {
        self.shift_button = Some(self.add_control(name)?);
        Ok(())
    }

    fn shifted_rule(
        &self,
        keys: &MappingKeys,
        find_target: FindTarget<'_>,
        device_range: DeviceRange,
    ) -> Result<Rule, KeyError> {
        if keys.shifted.is_some() {
            return Err(KeyError::at(
                "shifted",
                "a `shifted` mapping cannot have a `shifted` of its own; there is one level of shift",
            ));
        }
        if self.shift_button.is_none() {
            return Err(KeyError::here("name the device's shift button with its key `shift`"));
        }
        let rule = keys.to_rule(find_target, device_range)?;
        Ok(Rule { is_latched: false, ..rule })
    }

    /// Maps the control called `name`, in both layers.
    pub(crate) fn add_mapping(
        &mut self,
        name: &str,
        keys: &MappingKeys,
        find_target: FindTarget<'_>,
        device_range: DeviceRange,
    ) -> Result<(), KeyError> {
        let mut rules: [Option<Rule>; LAYER_COUNT] = Default::default();
        let is_shifted_only = keys.to.is_none() && keys.shifted.is_some();
        if !is_shifted_only {
            rules[PLAIN_LAYER] = Some(keys.to_rule(find_target, device_range)?);
        }
        if let Some(shifted) = &keys.shifted {
            let rule = self.shifted_rule(shifted, find_target, device_range);
            rules[SHIFTED_LAYER] = Some(rule.map_err(within(&["shifted"]))?);
        }
        let index = self.add_control(name)?;
        let control = &mut self.controls[index];
        if control.rules().next().is_some() {
            return Err(KeyError::here(format!("this is `{name}`, which is mapped already")));
        }
        control.rules = rules;
        Ok(())
    }

    /// Maps a multi-position switch. `control_name` checks the key of a contact, and returns the
    /// name of the control that it stands for.
    pub(crate) fn add_switch(
        &mut self,
        name: &str,
        keys: &SwitchKeys,
        find_target: FindTarget<'_>,
        control_name: impl Fn(&str) -> Result<String, KeyError>,
    ) -> Result<(), KeyError> {
        let checked = keys.check(find_target)?;
        let mut positions = Vec::new();
        for (key, value) in checked.positions {
            let contact_name = control_name(key).map_err(within(&["positions", key]))?;
            positions.push(SwitchPosition { contact: self.add_control(&contact_name)?, value });
        }
        self.switches.push(Switch {
            name: format!("switches.{name}"),
            rule: checked.rule,
            positions,
            value_when_all_open: checked.value_when_all_open,
            is_inverted: keys.invert,
        });
        Ok(())
    }

    /// The names of the controls, in the order of their indices.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.controls.keys().map(String::as_str)
    }

    pub(crate) fn index_of(&self, name: &str) -> Option<usize> {
        self.controls.get_index_of(name)
    }

    /// Whether every rule of the control at `index` can use an encoder's clicks.
    pub(crate) fn accepts_clicks(&self, index: usize) -> bool {
        self.controls[index].rules().all(|rule| matches!(rule.action, Action::Step(_)))
    }

    /// Every property that the device drives.
    pub(crate) fn targets(&self) -> impl Iterator<Item = &Target> {
        let control_rules = self.controls.values().flat_map(Control::rules);
        let switch_rules = self.switches.iter().map(|switch| &switch.rule);
        control_rules.chain(switch_rules).map(|rule| &rule.target)
    }

    pub(crate) fn drives_anything(&self) -> bool {
        self.targets().next().is_some()
    }

    /// Describes the control or switch that the loop knows by `number`.
    pub(crate) fn describe(&self, number: u16) -> Option<ControlDescription<'_>> {
        let number = usize::from(number);
        if let Some(index) = number.checked_sub(FIRST_SWITCH_NUMBER) {
            let switch = self.switches.get(index)?;
            return Some(ControlDescription { name: &switch.name, target: &switch.rule.target });
        }
        let (name, control) = self.controls.get_index(number / LAYER_COUNT)?;
        let rule = control.rules[number % LAYER_COUNT].as_ref()?;
        Some(ControlDescription { name, target: &rule.target })
    }

    /// The name of the first lever or switch that must match the simulation and has not been read.
    /// Controls for which `may_exist` is false are left out, since they will never be read.
    pub(crate) fn first_unread(&self, may_exist: impl Fn(&str) -> bool) -> Option<&str> {
        let is_unread = |index: usize| {
            let entry = self.controls.get_index(index);
            entry.is_some_and(|(name, control)| control.last_reading.is_none() && may_exist(name))
        };
        for (index, (name, control)) in self.controls.iter().enumerate() {
            let plain_rule = control.rules[PLAIN_LAYER].as_ref();
            if plain_rule.is_some_and(|rule| rule.is_latched) && is_unread(index) {
                return Some(name);
            }
        }
        let switch = self.switches.iter().find(|switch| {
            switch.rule.is_latched
                && switch.positions.iter().all(|position| is_unread(position.contact))
        })?;
        Some(&switch.name)
    }

    /// Forgets the positions of the controls, for when the device has been lost.
    pub(crate) fn forget_positions(&mut self) {
        for control in self.controls.values_mut() {
            control.layer = PLAIN_LAYER;
            control.last_deflection = 0.0;
            control.last_reading = None;
        }
    }

    /// Applies a reading of the control at `index`, and adds the inputs that it causes to `inputs`.
    /// A lever's newest position replaces its older ones there.
    pub(crate) fn apply(
        &mut self,
        index: usize,
        reading: Reading,
        cause: Cause,
        inputs: &mut Vec<Joystick>,
    ) -> Result<(), InvalidReading> {
        let is_shifted = self
            .shift_button
            .is_some_and(|shift| shift != index && self.controls[shift].is_pressed());
        let control = &mut self.controls[index];
        if let Some(release) = control.select_layer(index, reading, is_shifted) {
            inputs.push(release);
        }
        control.apply_rule(index, reading, cause, inputs)?;
        control.last_reading = Some(reading);

        for (number, switch) in (FIRST_SWITCH_NUMBER..).zip(&self.switches) {
            if let Some(value) = switch.value(&self.controls, index) {
                let input = switch.rule.input(Motion::Position, value);
                inputs.push(Joystick { control: Some(number as u16), ..input });
            }
        }
        Ok(())
    }
}
