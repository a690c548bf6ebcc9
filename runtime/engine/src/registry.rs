//! The registry, from which components, load models and guidance laws are built by name.

use std::collections::BTreeMap;

use ironbird_flight::formation::{Guidance, GuidanceLaw};
use ironbird_flight::{LoadModel, LoadModelRegistry, LoadSetup};
use ironbird_world::config::{KeyError, RegisteredType, parse_keys, take_type, within};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use toml::Table;

use crate::components::{
    actuator, air_data, annunciators, autopilot, control_forces, control_law, course_deviation,
    electrical, engines, follower, gear_warning, gyros, seat, sensor, stabiliser, stall_warning,
    steering_aid, threshold, vacuum,
};
use crate::simulation::component::Component;
use crate::simulation::component::mounted::MountedComponent;
use crate::simulation::component::setup::Setup;
use crate::timing::stopwatch::FramePart;

type BuildComponent = dyn Fn(Table, &mut Setup<'_>) -> Result<Box<dyn Component>, KeyError>;
type BuildGuidance = dyn Fn(Table) -> Result<Box<dyn Guidance>, KeyError>;
type DescribeKeys = fn(&mut SchemaGenerator) -> Schema;

/// The types of component, the load models and the guidance laws that a scenario can name. The
/// default has the built-in ones.
pub struct Registry {
    components: BTreeMap<String, Box<BuildComponent>>,
    /// The schema of the keys of each built-in component.
    component_schemas: BTreeMap<&'static str, DescribeKeys>,
    load_models: LoadModelRegistry,
    guidance_laws: BTreeMap<String, Box<BuildGuidance>>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self {
            components: BTreeMap::new(),
            component_schemas: BTreeMap::new(),
            load_models: LoadModelRegistry::default(),
            guidance_laws: BTreeMap::new(),
        };
        registry.add_built_in("actuator", actuator::build);
        registry.add_built_in("air_data", air_data::build);
        registry.add_built_in("annunciators", annunciators::build);
        registry.add_built_in("autopilot", autopilot::build);
        registry.add_built_in("control_forces", control_forces::build);
        registry.add_built_in("control_law", control_law::build);
        registry.add_built_in("course_deviation", course_deviation::build);
        registry.add_built_in("electrical", electrical::build);
        registry.add_built_in("engines", engines::build);
        registry.add_built_in("follower", follower::build);
        registry.add_built_in("gear_warning", gear_warning::build);
        registry.add_built_in("gyros", gyros::build);
        registry.add_built_in("seat", seat::build);
        registry.add_built_in("sensor", sensor::build);
        registry.add_built_in("stabiliser", stabiliser::build);
        registry.add_built_in("stall_warning", stall_warning::build);
        registry.add_built_in("steering_aid", steering_aid::build);
        registry.add_built_in("threshold", threshold::build);
        registry.add_built_in("vacuum", vacuum::build);
        registry
    }
}

/// The JSON schema of a list of components. A plug-in's component may have any keys.
pub(crate) fn component_list_schema(generator: &mut SchemaGenerator) -> Schema {
    let schemas = Registry::default().component_schemas;
    let mut alternatives = Vec::new();
    for (name, describe_keys) in &schemas {
        let mut keys = describe_keys(generator).to_value();
        keys["properties"]["type"] = serde_json::json!({ "const": name });
        alternatives.push(keys);
    }
    let built_in_names: Vec<_> = schemas.keys().collect();
    alternatives.push(
        serde_json::json!({ "properties": { "type": { "not": { "enum": built_in_names } } } }),
    );
    json_schema!({ "type": "array", "items": { "anyOf": alternatives } })
}

impl Registry {
    fn add_built_in<Keys: DeserializeOwned + JsonSchema, C: Component + 'static>(
        &mut self,
        name: &'static str,
        build: impl Fn(Keys, &mut Setup<'_>) -> Result<C, KeyError> + 'static,
    ) {
        self.add_component(name, build);
        self.component_schemas.insert(name, Keys::json_schema);
    }

    /// Adds a type of component, in place of any other of that name. `build` gets the keys that stand
    /// beside its `type` in a list of components.
    pub fn add_component<Keys: DeserializeOwned, C: Component + 'static>(
        &mut self,
        name: &str,
        build: impl Fn(Keys, &mut Setup<'_>) -> Result<C, KeyError> + 'static,
    ) {
        let boxed: Box<BuildComponent> =
            Box::new(move |keys, setup| Ok(Box::new(build(parse_keys(keys, &["type"])?, setup)?)));
        self.components.insert(name.into(), boxed);
        self.component_schemas.remove(name);
    }

    /// Adds a load model, in place of any other of that name. `build` gets the keys that stand beside
    /// its `type` in an entity type's `[[loads]]`.
    pub fn add_load_model<Keys: DeserializeOwned, M: LoadModel + 'static>(
        &mut self,
        name: &str,
        build: impl Fn(Keys, &mut LoadSetup<'_>) -> Result<M, KeyError> + 'static,
    ) {
        self.load_models.add(name, build);
    }

    /// Adds a guidance law. `build` gets the keys that stand beside its `type` in a formation's `guidance`.
    pub fn add_guidance_law<Keys: DeserializeOwned, G: Guidance + 'static>(
        &mut self,
        name: &str,
        build: impl Fn(Keys) -> Result<G, KeyError> + 'static,
    ) {
        let boxed: Box<BuildGuidance> =
            Box::new(move |keys| Ok(Box::new(build(parse_keys(keys, &["type"])?)?)));
        self.guidance_laws.insert(name.into(), boxed);
    }

    pub(crate) fn component_names(&self) -> impl Iterator<Item = &str> {
        self.components.keys().map(String::as_str)
    }

    pub(crate) fn load_models(&self) -> &LoadModelRegistry {
        &self.load_models
    }

    /// Builds the law that a formation's `guidance` names, if it has that key.
    pub(crate) fn build_guidance_law(
        &self,
        guidance: Option<&Table>,
    ) -> Result<Option<GuidanceLaw>, KeyError> {
        let Some(mut keys) = guidance.cloned() else { return Ok(None) };
        let law = take_type(&mut keys, "guidance law", &self.guidance_laws)
            .map_err(within(&["guidance"]))?;
        let guidance = (law.entry)(keys).map_err(within(&["guidance"]))?;
        Ok(Some(GuidanceLaw::new(guidance)))
    }

    /// Builds the component that one item of a list of components describes.
    pub(crate) fn build_component(
        &self,
        mut keys: Table,
        mut setup: Setup<'_>,
    ) -> Result<MountedComponent, KeyError> {
        let RegisteredType { name, entry: build } =
            take_type(&mut keys, "component", &self.components)?;
        let index = self.component_names().take_while(|known| known != name).count();
        let component = build(keys, &mut setup)?;
        let is_built_in = self.component_schemas.contains_key(name.as_str());
        let frame_part = FramePart::of_component(index);
        Ok(MountedComponent::new(name, frame_part, is_built_in, component, setup))
    }
}
