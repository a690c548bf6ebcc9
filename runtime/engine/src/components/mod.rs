//! The built-in components, and the registry from which all components are made by name.

mod actuator;
mod autopilot;
mod control_law;
mod course;
mod follower;
mod route;
mod sensors;
mod stabiliser;
mod threshold;
mod wingman;

use std::collections::BTreeMap;

use ironbird_flight::VehicleType;
use ironbird_flight::formation::{Guidance, Law};
use ironbird_world::config::{KeyError, parse_keys, take_type, within};
use ironbird_world::entity::EntityKind;
use ironbird_world::property::{Kind, PropertyInfo};
pub(crate) use route::{MOST_WAYPOINTS, is_flyable};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use toml::Table;

use crate::simulation::{Mounted, Properties};
use crate::stopwatch::FramePart;
use crate::{Component, Output, Reading, Setup};

const GRAVITY_MPS2: f64 = 9.806_65;

type Make = dyn Fn(Table, &mut Setup<'_>) -> Result<Box<dyn Component>, KeyError>;
type Describe = fn(&mut SchemaGenerator) -> Schema;
type MakeLaw = dyn Fn(Table) -> Result<Box<dyn Guidance>, KeyError>;

/// Types of component and guidance laws, by name. The default has the built-in ones.
pub struct Registry {
    components: BTreeMap<String, Box<Make>>,
    laws: BTreeMap<String, Box<MakeLaw>>,
    /// The keys of each built-in component.
    schemas: BTreeMap<&'static str, Describe>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry =
            Self { components: BTreeMap::new(), laws: BTreeMap::new(), schemas: BTreeMap::new() };
        registry.add_built_in("actuator", actuator::Keys::build);
        registry.add_built_in("air_data", sensors::AirDataKeys::build);
        registry.add_built_in("autopilot", autopilot::Keys::build);
        registry.add_built_in("control_law", control_law::Keys::build);
        registry.add_built_in("course_deviation", course::Keys::build);
        registry.add_built_in("follower", follower::Keys::build);
        registry.add_built_in("seat", sensors::SeatKeys::build);
        registry.add_built_in("stabiliser", stabiliser::Keys::build);
        registry.add_built_in("stall_warning", sensors::StallKeys::build);
        registry.add_built_in("threshold", threshold::Threshold::build);
        registry
    }
}

/// Of a list of components. A plug-in's may have any keys.
pub(crate) fn schema(generator: &mut SchemaGenerator) -> Schema {
    let schemas = Registry::default().schemas;
    let names: Vec<_> = schemas.keys().collect();
    let built_in = schemas.iter().map(|(name, describe)| {
        let mut keys = describe(generator).to_value();
        keys["properties"]["type"] = serde_json::json!({ "const": name });
        keys
    });
    let other = serde_json::json!({ "properties": { "type": { "not": { "enum": names } } } });
    json_schema!({ "type": "array", "items": { "anyOf": built_in.chain([other]).collect::<Vec<_>>() } })
}

impl Registry {
    fn add_built_in<Keys: DeserializeOwned + JsonSchema, C: Component + 'static>(
        &mut self,
        name: &'static str,
        make: impl Fn(Keys, &mut Setup<'_>) -> Result<C, KeyError> + 'static,
    ) {
        self.schemas.insert(name, Keys::json_schema);
        self.add(name, make);
    }

    /// Adds a type, in the place of any other of that name. `make` gets the keys that stand beside
    /// its `type` in a list of components.
    pub fn add<Keys: DeserializeOwned, C: Component + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(Keys, &mut Setup<'_>) -> Result<C, KeyError> + 'static,
    ) {
        let boxed: Box<Make> =
            Box::new(move |keys, setup| Ok(Box::new(make(parse_keys(keys, &["type"])?, setup)?)));
        self.components.insert(name.into(), boxed);
    }

    /// Adds a guidance law. `make` gets the keys that stand beside its `type` in a formation's `guidance`.
    pub fn add_law<Keys: DeserializeOwned, G: Guidance + 'static>(
        &mut self,
        name: &str,
        make: impl Fn(Keys) -> Result<G, KeyError> + 'static,
    ) {
        let boxed: Box<MakeLaw> =
            Box::new(move |keys| Ok(Box::new(make(parse_keys(keys, &["type"])?)?)));
        self.laws.insert(name.into(), boxed);
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.components.keys().map(String::as_str)
    }

    pub(crate) fn law(&self, mut keys: Table) -> Result<Law, KeyError> {
        let made =
            take_type(&mut keys, "guidance law", &self.laws).and_then(|(_, make)| make(keys));
        made.map(Law::new).map_err(within(&["guidance"]))
    }

    pub(crate) fn mount(
        &self,
        mut keys: Table,
        properties: &mut Properties,
        vehicle: &VehicleType,
    ) -> Result<Mounted, KeyError> {
        let (name, make) = take_type(&mut keys, "component", &self.components)?;
        let part = FramePart::of_component(self.names().take_while(|own| own != name).count());
        Mounted::new((name, part), properties, vehicle, |setup| make(keys, setup))
    }
}

/// What the built-in components have in common when they are made.
impl Setup<'_> {
    fn require_kind(&self, kind: EntityKind) -> Result<(), KeyError> {
        let (wanted, own) = (kind.name(), self.kind().name());
        let message =
            || format!("this component is for the kind {wanted}, and the type's is {own}");
        (self.kind() == kind).then_some(()).ok_or_else(|| KeyError::at("type", message()))
    }

    fn reading_for(&self, key: &str, name: &str) -> Result<Reading, KeyError> {
        self.reading(name).map_err(|error| error.within(&[key]))
    }

    fn gauge(&mut self, name: &str, unit: &str, about: &str) -> Result<Output, KeyError> {
        self.declare(PropertyInfo::new(name, Kind::Float, unit, about), 0.0)
    }

    /// A gauge that is never negative.
    fn magnitude(&mut self, name: &str, unit: &str, about: &str) -> Result<Output, KeyError> {
        self.declare(PropertyInfo::new(name, Kind::Float, unit, about).never_negative(), 0.0)
    }

    fn switch(&mut self, name: &str, about: &str) -> Result<Output, KeyError> {
        self.declare(PropertyInfo::new(name, Kind::Bool, "", about).writable(0.0, 1.0), 0.0)
    }

    fn knob(
        &mut self,
        name: &str,
        unit: &str,
        about: &str,
        [min, max]: [f64; 2],
    ) -> Result<Output, KeyError> {
        let info = PropertyInfo::new(name, Kind::Float, unit, about).writable(min, max);
        self.declare(info, 0.0_f64.clamp(min, max))
    }
}

/// The shorter way round from `from_deg` to `to_deg`, right positive.
fn turn_deg(from_deg: f64, to_deg: f64) -> f64 {
    (to_deg - from_deg + 180.0).rem_euclid(360.0) - 180.0
}
