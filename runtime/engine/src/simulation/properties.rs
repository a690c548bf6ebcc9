//! The values of one entity, or of the simulation, while they are being put together.

use std::collections::BTreeSet;
use std::ops::Range;

use ironbird_flight::{Access, Signals, VehicleType};
use ironbird_world::Text;
use ironbird_world::config::{KeyError, number, number_text, parse_keys, unknown, within};
use ironbird_world::property::{Kind, PropertyInfo, PropertyName, UNBOUNDED, is_pose};
use ironbird_world::store::is_valid_key;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use toml::{Table, Value};
use zerocopy::IntoBytes;

/// What each of a list of values is.
#[derive(Clone, Default)]
pub(crate) struct Layout {
    /// Those that frames hold, in their order there.
    pub(crate) properties: Vec<PropertyInfo>,
    /// Where each of those is among the values. They rise.
    pub(crate) slots: Vec<usize>,
    /// The rest: state that is of use to nobody else.
    pub(crate) inner: Vec<(String, Range<usize>)>,
}

impl Layout {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (&self.slots, &self.inner) == (&other.slots, &other.inner)
            && self.properties.as_bytes() == other.properties.as_bytes()
    }

    /// A property's place in `properties`.
    pub(crate) fn find(&self, name: &str) -> Result<usize, String> {
        let names = || self.properties.iter().map(|info| info.name.as_str());
        names().position(|known| known == name).ok_or_else(|| unknown("property", name, names()))
    }
}

/// A layout that is still growing, and what each value holds at the start.
#[derive(Default)]
pub(crate) struct Properties {
    pub(crate) layout: Layout,
    pub(crate) values: Vec<f64>,
    /// The properties that the dynamics write, and components therefore cannot.
    readings: Vec<usize>,
    /// Those of the layout's properties.
    names: BTreeSet<PropertyName>,
    /// The built-in properties that are not shown, because a declared one has the name.
    pub(super) shadowed: Vec<PropertyName>,
}

/// One property that a scenario or a type declares.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PropertyConfig {
    #[serde(rename = "type")]
    kind: Kind,
    #[serde(default)]
    unit: String,
    #[serde(default)]
    description: String,
    /// At the start, and after a reset.
    #[schemars(with = "serde_json::Value")]
    value: Option<Value>,
    min: Option<f64>,
    max: Option<f64>,
    /// If false, only components write it.
    writable: Option<bool>,
}

/// The tables under a `[property]`, each with its key from there.
#[derive(Clone, Debug, Default)]
pub struct Declarations(Vec<(Vec<String>, String, PropertyConfig)>);

impl JsonSchema for Declarations {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Declarations".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let level =
            [generator.subschema_for::<PropertyConfig>(), generator.subschema_for::<Self>()];
        json_schema!({ "type": "object", "additionalProperties": { "anyOf": level } })
    }
}

impl Declarations {
    /// A path may be one quoted key or nested tables; a table that holds anything else declares it.
    pub fn new(section: &Table) -> Result<Self, KeyError> {
        let mut found = Self::default();
        found.gather(section, &["property"])?;
        Ok(found)
    }

    fn gather(&mut self, table: &Table, key: &[&str]) -> Result<(), KeyError> {
        if key.len() > 1 && (table.is_empty() || !table.values().all(Value::is_table)) {
            let config = parse_keys(table.clone(), &[]).map_err(within(key))?;
            self.0.push((
                key.iter().map(ToString::to_string).collect(),
                key[1..].join("."),
                config,
            ));
            return Ok(());
        }
        table.iter().try_for_each(|(level, inner)| {
            let stray = || KeyError::at(level, "write it as a table, [property.PATH]").within(key);
            self.gather(inner.as_table().ok_or_else(stray)?, &[key, &[level]].concat())
        })
    }

    /// Takes out those whose paths start with `owner`, and drops that level.
    pub fn take(&mut self, owner: &str) -> Self {
        let own = self.0.extract_if(.., |(_, path, _)| path.split('.').next() == Some(owner));
        let below = |path: String| path.split_once('.').map_or("", |(_, rest)| rest).into();
        Self(own.map(|(key, path, config)| (key, below(path), config)).collect())
    }

    /// The key and the first level of each path.
    pub fn owners(&self) -> impl Iterator<Item = (&[String], &str)> {
        self.0.iter().map(|(key, path, _)| (&key[..], path.split('.').next().unwrap_or("")))
    }
}

impl Properties {
    pub(super) fn from_parts(layout: Layout, values: Vec<f64>) -> Self {
        let names = layout.properties.iter().map(|info| info.name).collect();
        Self { layout, values, names, ..Self::default() }
    }

    /// The signals that this kind of vehicle shows, and its resources.
    pub(super) fn of_vehicle(kind: &VehicleType) -> Self {
        let mut properties = Self::default();
        for signal in Signals::ALL {
            let of = |kind| PropertyInfo::new(signal.name, kind, signal.unit, signal.description);
            let info = match signal.access {
                _ if !signal.is_shown_by(kind.kind) => {
                    properties.reserve(signal.name, signal.width);
                    continue;
                }
                Access::Reading | Access::Effector => of(Kind::Float),
                Access::Lamp => of(Kind::Bool),
                Access::Stick => of(Kind::Float).writable(-1.0, 1.0).centring(),
                Access::Lever(least) => of(Kind::Float).writable(least, 1.0),
                Access::Switch => of(Kind::Bool).writable(0.0, 1.0),
            };
            let property = properties.push(info, 0.0);
            if matches!(signal.access, Access::Reading | Access::Lamp) {
                properties.readings.push(property);
            }
        }
        kind.resources().iter().for_each(|&(info, amount)| _ = properties.push(info, amount));
        properties
    }

    /// Adds values that no frame shows.
    pub(crate) fn reserve(&mut self, name: &str, count: usize) -> Range<usize> {
        let slots = self.values.len()..self.values.len() + count;
        self.values.resize(slots.end, 0.0);
        self.layout.inner.push((name.into(), slots.clone()));
        slots
    }

    /// Adds a built-in property that starts at 0. If the scenario has declared one of that name, the
    /// name stays the scenario's, and this one gets only its slot.
    pub(super) fn push_unless_declared(&mut self, info: PropertyInfo) {
        if self.names.contains(&info.name) {
            self.shadowed.push(info.name);
            self.reserve(info.name.as_str(), 1);
        } else {
            self.push(info, 0.0);
        }
    }

    pub(crate) fn push(&mut self, info: PropertyInfo, initial: f64) -> usize {
        self.names.insert(info.name);
        self.layout.properties.push(info);
        self.layout.slots.push(self.values.len());
        self.values.push(initial);
        self.layout.slots.len() - 1
    }

    /// The slot and the description of a property or of part of the pose.
    pub(crate) fn find(&self, name: &str, to_write: bool) -> Result<(usize, PropertyInfo), String> {
        let pose = Signals::ALL.iter().position(|signal| signal.is_pose() && signal.name == name);
        let read_only = || Err(format!("`{name}` is read-only"));
        match pose {
            Some(_) if to_write => read_only(),
            Some(slot) => {
                Ok((slot, PropertyInfo::new(name, Kind::Float, Signals::ALL[slot].unit, "")))
            }
            None => match self.layout.find(name)? {
                found if to_write && self.readings.contains(&found) => read_only(),
                found => Ok((self.layout.slots[found], self.layout.properties[found])),
            },
        }
    }

    /// Adds a property that a user has named, and gives its place in the layout.
    pub(super) fn add(&mut self, info: PropertyInfo, initial: f64) -> Result<usize, KeyError> {
        let name = info.name.as_str();
        if !is_valid_key(name) || name.starts_with("data.") {
            return Err(KeyError::here(
                "a property's name is dotted levels without `*`, and not under `data`",
            ));
        } else if is_pose(name) || self.names.contains(&info.name) {
            return Err(KeyError::here(format!("there is already a property `{name}`")));
        } else if !info.admits(initial) {
            return Err(KeyError::at(
                "value",
                format!("`{name}` cannot start at {}", number_text(initial)),
            ));
        }
        Ok(self.push(info, initial))
    }

    pub(super) fn declare(&mut self, declarations: &Declarations) -> Result<(), KeyError> {
        declarations.0.iter().try_for_each(|(key, name, config)| {
            let added = config.describe(name).and_then(|(info, initial)| self.add(info, initial));
            added
                .map(drop)
                .map_err(|error| KeyError { key: [&key[..], &error.key].concat(), ..error })
        })
    }
}

impl PropertyConfig {
    /// The property, and its value at the start.
    fn describe(&self, name: &str) -> Result<(PropertyInfo, f64), KeyError> {
        Text::<48>::new(name)
            .map_err(|why| KeyError::here(format!("the name below the entity is {why}")))?;
        Text::<16>::new(&self.unit).map_err(|why| KeyError::at("unit", why))?;
        Text::<104>::new(&self.description).map_err(|why| KeyError::at("description", why))?;
        let (min, max) = match (self.kind, self.min, self.max) {
            (Kind::Bool, None, None) => (0.0, 1.0),
            (Kind::Bool, ..) => return Err(KeyError::at("type", "a bool has no `min` or `max`")),
            (_, min, max) => (min.unwrap_or(-UNBOUNDED), max.unwrap_or(UNBOUNDED)),
        };
        let mut info = PropertyInfo::new(name, self.kind, &self.unit, &self.description);
        (info.min, info.max) = (min, max);
        if !(min < max && (max - min).is_finite() && info.admits(min) && info.admits(max)) {
            return Err(KeyError::at(
                "min",
                "`min` and `max` must be of the property's type, and rise",
            ));
        }
        let initial = self.value.as_ref().map_or(Some(0.0_f64.clamp(min, max)), number);
        let initial =
            initial.ok_or(KeyError::at("value", "`value` must be a number, true or false"))?;
        Ok((if self.writable.unwrap_or(true) { info.writable(min, max) } else { info }, initial))
    }
}
