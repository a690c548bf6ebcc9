//! JSON Schemas of scenarios and entity types, for editors. They come from the types that read those files.

use ironbird_display::ModelConfig;
use ironbird_engine::EntityType;
use ironbird_flight::VehicleType;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::Keys;

/// An entity type. It inherits what it leaves unset.
#[derive(JsonSchema)]
#[schemars(title = "Ironbird entity type", deny_unknown_fields, transform = allow_removal)]
#[expect(dead_code, reason = "its parts are read one by one, once inheritance is resolved")]
pub(super) struct TypeKeys {
    /// A type's name, or a path that ends in `.toml`.
    parent: Option<String>,
    #[schemars(flatten)]
    physics: VehicleType,
    #[schemars(flatten)]
    systems: EntityType,
    /// How it looks.
    model: ModelConfig,
}

/// A scenario or a rig file. Paths are relative to the file that names them.
#[derive(JsonSchema)]
#[schemars(title = "Ironbird scenario", deny_unknown_fields)]
#[expect(dead_code, reason = "includes are merged before the rest is read")]
struct FileKeys {
    /// Files and built-in scenarios, which this one overrides key by key.
    include: Vec<String>,
    #[schemars(flatten)]
    keys: Keys,
}

/// Whether a file's keys are an entity type's: some are a type's alone, and none a scenario's alone.
pub(super) fn has_keys_of_a_type(file: &toml::Table) -> bool {
    let has =
        |schema: &Schema, key| schema.get("properties").is_some_and(|all| all.get(key).is_some());
    let (of_type, of_scenario) = (schemars::schema_for!(TypeKeys), schemars::schema_for!(FileKeys));
    let is_only_in = |one, other| file.keys().any(|key| has(one, key) && !has(other, key));
    is_only_in(&of_type, &of_scenario) && !is_only_in(&of_scenario, &of_type)
}

fn types_of(schema: &Schema) -> Vec<Value> {
    let named = schema.get("type").into_iter();
    named.flat_map(|own| own.as_array().cloned().unwrap_or(vec![own.clone()])).collect()
}

/// `false` removes an inherited table or list.
fn allow_removal(schema: &mut Schema) {
    let mut widen = RecursiveTransform(|inner: &mut Schema| {
        let types = types_of(inner);
        if types.iter().any(|own| own == "object" || own == "array") {
            inner.insert("type".into(), [types, vec![json!("boolean")]].concat().into());
        }
    });
    schemars::transform::transform_subschemas(&mut widen, schema);
}

/// TOML has no null, and any key may come from an included file or a parent.
fn fit_to_files(schema: &mut Schema) {
    schema.remove("required");
    schema.remove("format");
    if schema.get("default").is_some_and(|own| own.is_null() || own.is_object()) {
        schema.remove("default");
    }
    if let Some(choices) = schema.get_mut("enum").and_then(Value::as_array_mut) {
        choices.retain(|own| !own.is_null());
    }
    if let Some(choices) = schema.get_mut("anyOf").and_then(Value::as_array_mut) {
        choices.retain(|own| own["type"] != "null");
    }
    let types: Vec<_> = types_of(schema).into_iter().filter(|own| own != "null").collect();
    match &types[..] {
        [] => {}
        [one] => _ = schema.insert("type".into(), one.clone()),
        _ => _ = schema.insert("type".into(), types.into()),
    }
}

fn root<T: JsonSchema>() -> Value {
    // Draft 7 is the latest that TOML editors read well.
    let settings = SchemaSettings::draft07().with(|own| own.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    RecursiveTransform(fit_to_files).transform(&mut schema);
    schema.to_value()
}

pub(crate) fn of_scenario() -> Value {
    root::<FileKeys>()
}

pub(crate) fn of_type() -> Value {
    root::<TypeKeys>()
}
