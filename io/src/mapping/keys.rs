//! A mapping as a rig file writes it, and the checks that turn it into a [`Rule`].
//!
//! The doc comments of the deserialised types are the descriptions in the scenario's JSON Schema.

use std::collections::BTreeMap;

use ironbird_world::config::{KeyError, number, require, within};
use ironbird_world::property::PropertyInfo;
use ironbird_world::units;
use schemars::JsonSchema;
use serde::Deserialize;

use super::rule::{Action, Rule, Stepping};
use super::shape::{Neutral, Plateau, Shape};
use super::target::Target;

/// The width of a detent that gives none, as a fraction of the travel.
const DEFAULT_DETENT_WIDTH: f64 = 0.04;

/// Finds the property at a path, and checks that the device may drive it.
pub(crate) type FindTarget<'a> = &'a dyn Fn(&str) -> Result<Target, KeyError>;

/// Whether a device states the range of its controls.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DeviceRange {
    /// Every control has two ends, as a joystick's do, so its property needs limits too.
    Known,
    /// The device may send bare numbers, as a serial board does.
    Unknown,
}

/// A number, or a switch as 0 or 1.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(!try_from, with = "serde_json::Value")]
pub(crate) struct Amount(pub(crate) f64);

impl TryFrom<toml::Value> for Amount {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match number(&value) {
            Some(amount) if amount.is_finite() => Ok(Self(amount)),
            _ => Err(format!("{value}, expected a number, true or false")),
        }
    }
}

/// What one control does.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[serde(expecting = "a table such as { to = \"ownship.controls.throttle\" }")]
pub(crate) struct MappingKeys {
    /// The path of the writable property that the control drives. Without `rate_per_s`, `toggle`,
    /// `value` or `step`, the control's travel covers the property's range, and a button gives its
    /// two ends.
    pub(crate) to: Option<String>,
    /// The unit of `value`, `step`, `safe` and a serial board's numbers: `m`, `km`, `ft`, `nm`,
    /// `mps`, `kt`, `kmh`, `mph`, `fpm`, `deg`, `rad`, `s`, `min`, `pa`, `hpa`, `inhg`, `psi`, `kg`, `lb`,
    /// `gal`, `kgps`, `gph`, `n`, `lbf` or `percent`. A gallon is a US gallon of aviation petrol, which is 6 lb.
    pub(crate) unit: Option<String>,
    /// The numbers that the device reports at the two ends of the control's travel.
    pub(crate) range: Option<[f64; 2]>,
    /// The number that the device reports when the control is at rest.
    pub(crate) centre: Option<f64>,
    /// Whether the control works the other way round. The kernel's values grow to the right and
    /// towards the pilot, so most throttles need this. It also reverses a rate or a step.
    pub(crate) invert: bool,
    /// The share of the travel that has no effect, up to 0.9. It lies in the middle of a stick or a
    /// rate, and is shared between the two ends of a lever.
    pub(crate) dead_zone: f64,
    /// The shape of the response, from 0 for straight to 1 for cubic. A curve makes the control
    /// gentle about the middle of a stick, or at the low end of a lever.
    pub(crate) curve: f64,
    /// Places along a lever's travel at which the property holds one value.
    pub(crate) detents: Vec<DetentKeys>,
    /// Makes the control move the property while it is pushed, by this share of the property's
    /// range in each second.
    pub(crate) rate_per_s: Option<f64>,
    /// Whether each press flips the property between its two ends.
    pub(crate) toggle: bool,
    /// Makes each press give the property this value.
    pub(crate) value: Option<Amount>,
    /// Makes each press or encoder click move the property to the next multiple of this amount. A
    /// radio may have a coarse knob and a fine knob for one property. The coarse knob then leaves
    /// the fine digits as they are.
    pub(crate) step: Option<f64>,
    /// The factor by which `step` is multiplied when an encoder is turned quickly.
    pub(crate) fast: Option<f64>,
    /// How many times a second a held button repeats its `step`. The repeats begin after 0.4 s.
    pub(crate) repeat_hz: Option<f64>,
    /// Whether steps go round from one end of the range to the other. They reach both ends, except
    /// that the ends of an angle that spans 360° count as one place.
    pub(crate) wrap: bool,
    /// Whether steps land on whole multiples of `step`. If false, a click adds `step` to the value
    /// as it is. The default is true.
    pub(crate) snap: Option<bool>,
    /// The value that the property takes if the device is lost while it has the control. By default
    /// the control behaves as if it had been let go.
    pub(crate) safe: Option<Amount>,
    /// Whether the control's position is compared with the simulation at a start, a reset or a
    /// restore. By default every lever and switch is checked, except those for roll, pitch and yaw.
    pub(crate) agree: Option<bool>,
    /// Another mapping, which applies while the device's shift button is held. A button that is
    /// pressed under one mapping is released under the same one.
    pub(crate) shifted: Option<Box<MappingKeys>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { at = 0.8, value = 0.75 }")]
pub(crate) struct DetentKeys {
    /// The detent's place, as a share of the lever's travel.
    at: f64,
    /// The value that the property holds in the detent.
    value: Option<f64>,
    /// The detent's width, as a share of the lever's travel. The default is 0.04.
    width: Option<f64>,
}

/// A switch with a contact for each position.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SwitchKeys {
    /// The path of the writable property that the switch drives.
    pub(crate) to: String,
    /// The property's value for each contact of the switch. A contact is named by its button's
    /// number, or by its input's name on a serial board.
    pub(crate) positions: BTreeMap<String, Amount>,
    /// The property's value while all contacts are open. By default the last value stays.
    otherwise: Option<Amount>,
    /// The unit of the switch's values, such as `deg`.
    unit: Option<String>,
    /// Whether the contacts read 0 when they are closed.
    #[serde(default)]
    pub(super) invert: bool,
    /// The value that the property takes if the device is lost while it has the control.
    safe: Option<Amount>,
    /// Whether the switch's position is compared with the simulation at a start, a reset or a
    /// restore. By default it is.
    agree: Option<bool>,
}

/// A multi-position switch whose keys have been checked. Its values are in the property's unit.
pub(super) struct CheckedSwitch<'a> {
    pub(super) rule: Rule,
    /// The value of each position, by the name of its contact.
    pub(super) positions: BTreeMap<&'a str, f64>,
    pub(super) value_when_all_open: Option<f64>,
}

/// Resolves a `unit` key to the number of the property's units that make one of that unit.
pub(crate) fn unit_factor(unit: Option<&str>, property_unit: &str) -> Result<f64, KeyError> {
    let Some(unit) = unit else { return Ok(1.0) };
    units::factor(unit, property_unit).map_err(|error| KeyError::at("unit", error))
}

impl DetentKeys {
    fn to_plateau(&self, target: &Target, unit_factor: f64) -> Result<Plateau, KeyError> {
        let width = self.width.unwrap_or(DEFAULT_DETENT_WIDTH);
        require("at", self.at, 0.0..=1.0)?;
        require("width", width, 0.0..=1.0)?;
        let PropertyInfo { min, max, .. } = target.info;
        let output = match self.value {
            Some(value) => (target.check_value("value", value * unit_factor)? - min) / (max - min),
            None => self.at,
        };
        Ok(Plateau::around(self.at, width, output))
    }
}

impl MappingKeys {
    /// The plain mapping to the property at `path`.
    pub(crate) fn to(path: &str) -> Self {
        Self { to: Some(path.into()), ..Self::default() }
    }

    /// Refuses keys that ask for two actions, and the options of a step where there is no step.
    fn check_action_keys(&self) -> Result<(), KeyError> {
        let actions = [
            self.rate_per_s.is_some().then_some("rate_per_s"),
            self.toggle.then_some("toggle"),
            self.value.is_some().then_some("value"),
            self.step.is_some().then_some("step"),
        ];
        let actions: Vec<_> = actions.into_iter().flatten().collect();
        if let [first, second, ..] = actions[..] {
            return Err(KeyError::at(second, format!("give `{first}` or `{second}`, not both")));
        }
        let step_options = [
            self.fast.is_some().then_some("fast"),
            self.repeat_hz.is_some().then_some("repeat_hz"),
            self.wrap.then_some("wrap"),
            self.snap.is_some().then_some("snap"),
        ];
        if self.step.is_none()
            && let Some(key) = step_options.into_iter().flatten().next()
        {
            return Err(KeyError::at(key, format!("`{key}` needs a `step`")));
        }
        Ok(())
    }

    /// Checks the options of a step whose `size` is in the property's unit.
    fn stepping(&self, size: f64, target: &Target) -> Result<Stepping, KeyError> {
        let fast_multiplier = self.fast.unwrap_or(1.0);
        require("fast", fast_multiplier, 1.0..=1e6)?;
        if let Some(repeat_hz) = self.repeat_hz {
            require("repeat_hz", repeat_hz, 0.1..=100.0)?;
        }
        let has_fraction = size.fract() != 0.0 || fast_multiplier.fract() != 0.0;
        if !size.is_normal() || (has_fraction && !target.is_continuous()) {
            let whole = if target.is_continuous() { "" } else { " whole" };
            return Err(KeyError::at("step", format!("it must be a{whole} number other than 0")));
        }
        Ok(Stepping {
            size,
            fast_multiplier,
            wraps: self.wrap,
            snaps: self.snap.unwrap_or(true),
            repeat_hz: self.repeat_hz,
        })
    }

    fn action(&self, target: &Target, unit_factor: f64) -> Result<Action, KeyError> {
        self.check_action_keys()?;
        if let Some(rate_per_s) = self.rate_per_s {
            require("rate_per_s", rate_per_s, -100.0..=100.0)?;
            if !target.is_continuous() {
                let message = format!("`{}` cannot move at a rate", target.path);
                return Err(KeyError::at("rate_per_s", message));
            }
            return Ok(Action::Rate(rate_per_s));
        }
        if let Some(step) = self.step {
            let stepping = self.stepping(step * unit_factor, target)?;
            target.finest_step.include(stepping.size);
            return Ok(Action::Step(stepping));
        }
        if let Some(Amount(value)) = self.value {
            return Ok(Action::Select(target.check_value("value", value * unit_factor)?));
        }
        Ok(if self.toggle { Action::Toggle } else { Action::Follow })
    }

    fn shape(&self, target: &Target, action: Action, unit_factor: f64) -> Result<Shape, KeyError> {
        require("dead_zone", self.dead_zone, 0.0..=0.9)?;
        require("curve", self.curve, 0.0..=1.0)?;
        if !self.detents.is_empty() && (self.curve != 0.0 || action != Action::Follow) {
            return Err(KeyError::at("detents", "detents are for a plain lever, with no `curve`"));
        }
        let mut detents = Vec::new();
        for (index, detent) in self.detents.iter().enumerate() {
            let plateau = detent.to_plateau(target, unit_factor);
            detents.push(plateau.map_err(within(&["detents", &format!("[{index}]")]))?);
        }
        let works_both_ways = action != Action::Follow || target.info.min == -target.info.max;
        let neutral = if works_both_ways { Neutral::Middle } else { Neutral::End };
        Shape::new(neutral, self.dead_zone, self.curve, detents)
    }

    /// Checks `range` and `centre`.
    fn check_calibration(&self, action: Action) -> Result<(), KeyError> {
        if let Some([low, high]) = self.range {
            if !(high - low).is_normal() {
                return Err(KeyError::at("range", "its ends must be two different numbers"));
            }
            if self.unit.is_some() && action == Action::Follow {
                return Err(KeyError::at("unit", "give `range` or `unit`, not both"));
            }
        }
        let Some(centre) = self.centre else { return Ok(()) };
        let is_within_range = match self.range {
            Some([low, high]) => (centre - low) * (high - centre) > 0.0,
            None => centre.is_finite(),
        };
        if !is_within_range {
            return Err(KeyError::at("centre", "`centre` must lie between the ends of `range`"));
        }
        Ok(())
    }

    /// Whether any key treats the control's number as a position along a travel.
    fn is_shaped(&self) -> bool {
        self.range.is_some()
            || self.centre.is_some()
            || self.invert
            || self.dead_zone + self.curve != 0.0
            || !self.detents.is_empty()
    }

    /// Checks every key but `shifted`, and builds the rule that they describe.
    pub(super) fn to_rule(
        &self,
        find_target: FindTarget<'_>,
        device_range: DeviceRange,
    ) -> Result<Rule, KeyError> {
        let Some(path) = &self.to else {
            return Err(KeyError::here("this table needs the key `to`"));
        };
        let target = find_target(path)?;
        let unit_factor = unit_factor(self.unit.as_deref(), target.info.unit.as_str())?;
        let action = self.action(&target, unit_factor)?;
        self.check_calibration(action)?;
        let needs_limits = match action {
            Action::Follow => self.is_shaped() || device_range == DeviceRange::Known,
            Action::Step(stepping) => stepping.wraps,
            Action::Select(_) => false,
            Action::Rate(_) | Action::Toggle => true,
        };
        if needs_limits {
            target.require_limits()?;
        }
        let safe_value = match self.safe {
            Some(Amount(safe)) => Some(target.check_value("safe", safe * unit_factor)?),
            None => target.rest_value,
        };
        let follows = action == Action::Follow;
        Ok(Rule {
            shape: self.shape(&target, action, unit_factor)?,
            safe_value,
            may_be_momentary: follows
                && self.agree != Some(true)
                && !target.is_always_on_a_switch(),
            is_latched: follows && self.agree.unwrap_or(!target.info.is_centring()),
            range: self.range,
            centre: self.centre,
            is_inverted: self.invert,
            is_shaped: self.is_shaped(),
            unit_factor,
            action,
            target,
        })
    }
}

impl SwitchKeys {
    pub(super) fn check(&self, find_target: FindTarget<'_>) -> Result<CheckedSwitch<'_>, KeyError> {
        let keys = MappingKeys {
            unit: self.unit.clone(),
            safe: self.safe,
            agree: self.agree,
            ..MappingKeys::to(&self.to)
        };
        let rule = keys.to_rule(find_target, DeviceRange::Unknown)?;
        let check_amount =
            |key: &str, amount: Amount| rule.target.check_value(key, amount.0 * rule.unit_factor);
        let mut positions = BTreeMap::new();
        for (contact, &amount) in &self.positions {
            let value = check_amount(contact, amount).map_err(within(&["positions"]))?;
            positions.insert(contact.as_str(), value);
        }
        let value_when_all_open =
            self.otherwise.map(|amount| check_amount("otherwise", amount)).transpose()?;
        Ok(CheckedSwitch { rule, positions, value_when_all_open })
    }
}
