//! The properties that a scenario or a type declares in its `[property]` tables.

use ironbird_flight::values::LayoutBuilder;
use ironbird_world::Text;
use ironbird_world::config::{KeyError, number, parse_keys, within};
use ironbird_world::property::{Kind, PropertyInfo, PropertyName, UNBOUNDED};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use toml::{Table, Value};

/// One property that a scenario or a type declares.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PropertyConfig {
    /// The kind of value that the property holds.
    #[serde(rename = "type")]
    kind: Kind,
    /// The property's unit, of up to 16 bytes.
    #[serde(default)]
    unit: String,
    /// What the property is, in up to 104 bytes.
    #[serde(default)]
    description: String,
    /// The property's value at the start and after a reset. The default is 0, or the end of the
    /// range that is nearer to 0.
    #[schemars(with = "serde_json::Value")]
    value: Option<Value>,
    /// The least value that the property can have. Both `min` and `max` are needed to map an axis,
    /// a button or a `range` to it.
    min: Option<f64>,
    /// The greatest value that the property can have.
    max: Option<f64>,
    /// Whether devices and clients may write the property. If false, only components write it. The
    /// default is true.
    writable: Option<bool>,
}

impl PropertyConfig {
    fn info(&self, name: &str) -> Result<PropertyInfo, KeyError> {
        PropertyName::new(name)
            .map_err(|why| KeyError::here(format!("the name below the entity is {why}")))?;
        Text::<16>::new(&self.unit).map_err(|why| KeyError::at("unit", why))?;
        Text::<104>::new(&self.description).map_err(|why| KeyError::at("description", why))?;
        let mut info = PropertyInfo::new(name, self.kind, &self.unit, &self.description);
        if self.kind != Kind::Bool {
            info.min = self.min.unwrap_or(-UNBOUNDED);
            info.max = self.max.unwrap_or(UNBOUNDED);
        } else if self.min.is_some() || self.max.is_some() {
            return Err(KeyError::at("type", "a bool has no `min` or `max`"));
        }
        let PropertyInfo { min, max, .. } = info;
        if !(min < max && (max - min).is_finite() && info.admits(min) && info.admits(max)) {
            return Err(KeyError::at(
                "min",
                "`min` and `max` must be of the property's type, and rise",
            ));
        }
        Ok(if self.writable.unwrap_or(true) { info.writable(min, max) } else { info })
    }

    fn add_to(&self, builder: &mut LayoutBuilder, name: &str) -> Result<(), KeyError> {
        let info = self.info(name)?;
        let initial = match &self.value {
            Some(value) => number(value)
                .ok_or(KeyError::at("value", "`value` must be a number, true or false"))?,
            None => 0.0_f64.clamp(info.min, info.max),
        };
        builder.declare(info, initial)?;
        Ok(())
    }
}

#[derive(Clone, Debug)]
struct Declaration {
    /// Where the declaration is in its file, for errors.
    key: Vec<String>,
    /// The property's dotted path.
    path: String,
    config: PropertyConfig,
}

impl Declaration {
    fn owner(&self) -> &str {
        self.path.split('.').next().unwrap_or("")
    }

    fn without_owner(self) -> Self {
        let path = self.path.split_once('.').map_or("", |(_, below)| below).into();
        Self { path, ..self }
    }
}

/// Whom a scenario declares a property for.
#[derive(Clone, Copy, Debug)]
pub struct DeclarationOwner<'a> {
    /// Where the declaration is in its file.
    pub key: &'a [String],
    /// The first level of the property's path: `sim`, or the name of an entity.
    pub name: &'a str,
}

/// The properties that are declared under a `[property]` table.
#[derive(Clone, Debug, Default)]
pub struct Declarations(Vec<Declaration>);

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
    /// Reads a `[property]` table. A path may be one quoted key or nested tables. A table that holds
    /// anything other than tables declares a property.
    pub fn new(section: &Table) -> Result<Self, KeyError> {
        let mut declarations = Self::default();
        declarations.collect(section, &["property"])?;
        Ok(declarations)
    }

    fn collect(&mut self, table: &Table, key: &[&str]) -> Result<(), KeyError> {
        if key.len() > 1 && (table.is_empty() || !table.values().all(Value::is_table)) {
            self.0.push(Declaration {
                key: key.iter().map(ToString::to_string).collect(),
                path: key[1..].join("."),
                config: parse_keys(table.clone(), &[]).map_err(within(key))?,
            });
            return Ok(());
        }
        for (level, value) in table {
            let Some(inner) = value.as_table() else {
                return Err(KeyError::at(level, "write it as a table, [property.PATH]").within(key));
            };
            self.collect(inner, &[key, &[level]].concat())?;
        }
        Ok(())
    }

    /// Takes out the declarations whose paths start with `owner`, and drops that level.
    pub fn take(&mut self, owner: &str) -> Self {
        let taken = self.0.extract_if(.., |declaration| declaration.owner() == owner);
        Self(taken.map(Declaration::without_owner).collect())
    }

    /// The owner that each declaration names.
    pub fn owners(&self) -> impl Iterator<Item = DeclarationOwner<'_>> {
        self.0.iter().map(|declaration| DeclarationOwner {
            key: &declaration.key,
            name: declaration.owner(),
        })
    }

    /// Adds each property to a table that is being built.
    pub(crate) fn add_to(&self, builder: &mut LayoutBuilder) -> Result<(), KeyError> {
        for Declaration { key, path, config } in &self.0 {
            config
                .add_to(builder, path)
                .map_err(|error| KeyError { key: [&key[..], &error.key].concat(), ..error })?;
        }
        Ok(())
    }
}
