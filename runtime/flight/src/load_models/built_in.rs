//! The list of built-in load models.

use schemars::{Schema, SchemaGenerator, json_schema};

use super::descriptor::Descriptor;
use super::registry::LoadModelRegistry;
use super::{aerodynamics, daveml, drag, engine, gear, rotors};

/// The loads of a type's sections are summed in this order, so the order decides the last bit of
/// every result. Add a new model at the end.
pub(crate) const BUILT_IN: &[Descriptor] = &[
    daveml::DESCRIPTOR,
    aerodynamics::DESCRIPTOR,
    drag::DESCRIPTOR,
    engine::DESCRIPTOR,
    rotors::DESCRIPTOR,
    gear::DESCRIPTOR,
];

impl Default for LoadModelRegistry {
    fn default() -> Self {
        let mut registry = Self::empty();
        for descriptor in BUILT_IN {
            (descriptor.register)(&mut registry, descriptor.name);
        }
        registry.mark_as_built_in();
        registry
    }
}

/// The JSON Schema of `[[loads]]`. An entry for a plug-in's model may have any keys.
pub(crate) fn list_schema(generator: &mut SchemaGenerator) -> Schema {
    let mut choices = Vec::new();
    for descriptor in BUILT_IN {
        let mut keys = (descriptor.entry_schema)(generator).to_value();
        keys["properties"]["type"] = json_schema!({ "const": descriptor.name }).to_value();
        choices.push(keys);
    }
    let names: Vec<_> = BUILT_IN.iter().map(|descriptor| descriptor.name).collect();
    let plug_in = json_schema!({ "properties": { "type": { "not": { "enum": names } } } });
    choices.push(plug_in.to_value());
    json_schema!({ "type": "array", "items": { "anyOf": choices } })
}
