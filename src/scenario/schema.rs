//! Makes the JSON Schemas of scenarios and entity types, for editors. They are derived from the types
//! that read those files, so they cannot go stale.

use std::collections::BTreeMap;
use std::path::Path;

use ironbird_display::ModelConfig;
use ironbird_engine::EntityType;
use ironbird_flight::VehicleType;
use ironbird_io::CONNECTION_KINDS;
use ironbird_scenario::{Document, SimulationKeys, is_builtin_type};
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform, transform_subschemas};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::rig::FixedKeys;

/// An entity type. It inherits from its parent each key that it leaves unset.
#[derive(JsonSchema)]
#[schemars(title = "Ironbird entity type", deny_unknown_fields, transform = allow_removal)]
#[expect(dead_code, reason = "its parts are read one by one, once inheritance is resolved")]
struct TypeKeys {
    /// The type that this one inherits from: a type's name, or a path that ends in `.toml`.
    parent: Option<String>,
    #[schemars(flatten)]
    physics: VehicleType,
    #[schemars(flatten)]
    systems: EntityType,
    /// How displays draw an entity of this type.
    model: ModelConfig,
}

/// A scenario or a rig file. Paths are relative to the file that names them.
#[derive(JsonSchema)]
#[schemars(title = "Ironbird scenario", deny_unknown_fields)]
#[expect(dead_code, reason = "its parts are read one by one, once includes are merged")]
struct ScenarioKeys {
    /// Up to 64 files or built-in scenarios that are read first. A later one overrides an earlier
    /// one key by key, and this file overrides them all.
    include: Vec<String>,
    /// An entity type, which says how a kind of vehicle flies and looks. A type's own file has the
    /// same keys, with no section around them.
    #[schemars(rename = "type")]
    types: BTreeMap<String, TypeKeys>,
    #[schemars(flatten)]
    simulation: SimulationKeys,
    #[schemars(flatten)]
    rig: FixedKeys,
}

pub(crate) fn of_scenario() -> Value {
    let mut generator = generator();
    let mut connections = serde_json::Map::new();
    for kind in CONNECTION_KINDS {
        let mut section = (kind.schema)(&mut generator);
        section.insert("description".into(), kind.summary.into());
        for transform in generator.transforms_mut() {
            transform.transform(&mut section);
        }
        connections.insert(kind.section.into(), section.to_value());
    }
    let mut schema = generator.into_root_schema_for::<ScenarioKeys>();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.extend(connections);
    }
    adapted_to_toml(schema)
}

pub(crate) fn of_type() -> Value {
    adapted_to_toml(generator().into_root_schema_for::<TypeKeys>())
}

/// Returns whether `name` is an entity type, rather than a scenario.
pub(crate) fn is_type(name: &Path) -> bool {
    let Ok(file) = Document::open_without_includes(name) else { return is_builtin_type(name) };
    if file.table.contains_key("kind") || file.table.contains_key("parent") {
        return true;
    }
    // Otherwise it is a type if some of its keys are a type's alone, and none is a scenario's alone.
    let type_keys = of_type()["properties"].take();
    if file.table.keys().all(|key| type_keys.get(key).is_none()) {
        // Most scenarios end here, which spares making their own, larger schema.
        return false;
    }
    let scenario_keys = of_scenario()["properties"].take();
    let has_key_only_of = |one: &Value, other: &Value| {
        file.table.keys().any(|key| one.get(key).is_some() && other.get(key).is_none())
    };
    has_key_only_of(&type_keys, &scenario_keys) && !has_key_only_of(&scenario_keys, &type_keys)
}

fn generator() -> SchemaGenerator {
    // Draft 7 is the latest that TOML editors read well.
    let mut settings = SchemaSettings::draft07();
    settings.inline_subschemas = true;
    settings.into_generator()
}

/// Returns the JSON types that a schema allows, whether it names one or a list.
fn allowed_types(schema: &Schema) -> Vec<Value> {
    match schema.get("type") {
        Some(Value::Array(types)) => types.clone(),
        Some(single) => vec![single.clone()],
        None => Vec::new(),
    }
}

/// In a type, `false` removes an inherited table or list.
fn allow_removal(schema: &mut Schema) {
    let mut allow_boolean = RecursiveTransform(|subschema: &mut Schema| {
        let mut types = allowed_types(subschema);
        if types.iter().any(|name| name == "object" || name == "array") {
            types.push(json!("boolean"));
            subschema.insert("type".into(), types.into());
        }
    });
    transform_subschemas(&mut allow_boolean, schema);
}

fn adapted_to_toml(mut schema: Schema) -> Value {
    RecursiveTransform(remove_nulls_and_requirements).transform(&mut schema);
    schema.to_value()
}

/// TOML has no null, and any key may come from an included file or from a parent type.
fn remove_nulls_and_requirements(schema: &mut Schema) {
    schema.remove("required");
    schema.remove("format");
    if schema.get("default").is_some_and(|default| default.is_null() || default.is_object()) {
        schema.remove("default");
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
    let mut types = allowed_types(schema);
    types.retain(|name| name != "null");
    if let [single] = &types[..] {
        schema.insert("type".into(), single.clone());
    } else if !types.is_empty() {
        schema.insert("type".into(), types.into());
    }
}
