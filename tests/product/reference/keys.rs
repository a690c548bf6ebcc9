//! The page of scenario keys, which is made from what `ironbird schema` prints.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::page::{Page, link, sentence};
use crate::support::Rig;

const INTRODUCTION: &str = "
This page lists every key of a scenario, a rig file and an entity type.
[Scenarios](../scenarios.md) shows how to write such a file.

- `NAME` stands for a name of your choice.
- `[]` marks a list of tables, so `route[].latitude_deg` is a key of each item of `route`.
- Most keys may be left out. If you leave out one that is required, `ironbird check` names it.
- The end of a key's name is its [unit](../reference.md#units).";

const HEADER: [&str; 3] = ["key", "type", "meaning"];

/// The name and the description of each key of a table. Two tables with the same are of one type.
type Fingerprint = Vec<(String, String)>;

/// One kind of item in a list whose items choose their keys by their `type`.
struct Variant<'a> {
    title: String,
    schema: &'a Value,
}

#[derive(Default)]
struct KeyLister<'a> {
    /// The heading of the section that is being listed.
    title: String,
    rows: Vec<[String; 3]>,
    /// The variants that the section's lists have named. Each gets a heading of its own.
    variants: Vec<Variant<'a>>,
    /// A link to the place where each type of table has been listed, so that none is listed twice.
    listed: HashMap<Fingerprint, String>,
}

pub(super) fn generate() -> Page {
    let schema: Value = serde_json::from_str(&Rig::new().succeed("schema")).unwrap();
    let mut lister = KeyLister::default();
    let mut sections = BTreeMap::new();
    for (name, key) in keys_of(&schema) {
        if has_type(key, "object") {
            let levels = if entry_of(key).is_some() { ".NAME" } else { "" };
            sections.insert(format!("`[{name}{levels}]`"), key);
        } else {
            lister.add_key(name, key);
        }
    }

    let mut page = Page::new("Scenario keys", INTRODUCTION);
    let links: Vec<_> = sections.keys().map(|title| link(title, title)).collect();
    page.paragraph(&links.join(", "));
    page.heading(2, "Keys above the first section");
    lister.write_table(&mut page);
    for (title, section) in sections {
        page.heading(2, &title);
        lister.write_section(&mut page, title, section);
        for Variant { title, schema } in std::mem::take(&mut lister.variants) {
            page.heading(3, &title);
            lister.write_section(&mut page, title, schema);
        }
    }
    page
}

impl<'a> KeyLister<'a> {
    fn write_section(&mut self, page: &mut Page, title: String, schema: &'a Value) {
        let mut introduction = sentence(&title, description_of(schema));
        self.title = title;
        introduction += &self.add_table("", entry_of(schema).unwrap_or(schema));
        page.paragraph(&introduction);
        self.write_table(page);
    }

    fn write_table(&mut self, page: &mut Page) {
        page.table(HEADER, &self.rows);
        self.rows.clear();
    }

    /// Adds a row for a key, and then the rows of the keys below it.
    fn add_key(&mut self, name: &str, schema: &'a Value) {
        let mut meaning = sentence(&format!("{name} in {}", self.title), description_of(schema));
        meaning += &describe_choices(schema);
        meaning += &describe_default(schema);
        meaning += &self.add_variants(name, schema);

        let (path, table) = match (entry_of(schema), &schema["items"]) {
            (Some(entry), _) => (format!("{name}.NAME"), entry),
            (None, items) if items["properties"].is_object() => (format!("{name}[]"), items),
            (None, _) => (name.into(), schema),
        };
        let row = self.rows.len();
        meaning += &self.add_table(&path, table);
        let value = if entry_of(schema).is_some() { table } else { schema };
        self.rows.insert(row, [format!("`{path}`"), describe_type(value), meaning]);
    }

    /// Adds the rows of a table's keys. If such a table has been listed already, it adds none, and
    /// returns a sentence that says where.
    fn add_table(&mut self, path: &str, table: &'a Value) -> String {
        let describe = |(name, key): (&str, &Value)| (name.into(), description_of(key).into());
        let fingerprint: Fingerprint = keys_of(table).map(describe).collect();
        if fingerprint.is_empty() {
            return String::new();
        }
        if let Some(place) = self.listed.get(&fingerprint) {
            return format!(" It has the same keys as {place}.");
        }
        let section = link(&self.title, &self.title);
        let place = if path.is_empty() { section } else { format!("`{path}` in {section}") };
        self.listed.insert(fingerprint, place);
        for (name, key) in keys_of(table) {
            self.add_key(format!("{path}.{name}").trim_start_matches('.'), key);
        }
        String::new()
    }

    /// Notes the variants of a list's items, and returns a sentence that links to them.
    fn add_variants(&mut self, list_name: &str, list: &'a Value) -> String {
        let mut links = Vec::new();
        for schema in alternatives_of(&list["items"]) {
            let Some(name) = schema["properties"]["type"]["const"].as_str() else { continue };
            let title = format!("`{name}` in `{list_name}`");
            links.push(link(&format!("`{name}`"), &title));
            let fingerprint = vec![(title.clone(), String::new())];
            if self.listed.insert(fingerprint, String::new()).is_none() {
                self.variants.push(Variant { title, schema });
            }
        }
        if links.is_empty() {
            return String::new();
        }
        format!(" Each item's key `type` is {} or the name of a plug-in.", links.join(", "))
    }
}

/// Returns a table's keys, without the `type` by which a list's item has chosen them.
fn keys_of(table: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let keys = table["properties"].as_object().into_iter().flatten();
    keys.filter(|(_, key)| key["const"].is_null()).map(|(name, key)| (name.as_str(), key))
}

/// Returns the schema of each entry of a table whose keys are names that the user chooses.
fn entry_of(table: &Value) -> Option<&Value> {
    let entry = &table["additionalProperties"];
    if !entry.is_object() || table["properties"].is_object() {
        return None;
    }
    // A declared property may be nested, and its first alternative has the keys.
    Some(alternatives_of(entry).next().unwrap_or(entry))
}

fn alternatives_of(schema: &Value) -> impl Iterator<Item = &Value> {
    ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten()
}

fn description_of(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

fn has_type(schema: &Value, name: &str) -> bool {
    match &schema["type"] {
        Value::Array(names) => names.iter().any(|other| other == name),
        single => single == name,
    }
}

fn describe_type(schema: &Value) -> String {
    if let Some(word) = schema["const"].as_str() {
        return format!("`{word}`");
    }
    if let Some(words) = schema["enum"].as_array() {
        let words: Vec<_> =
            words.iter().map(|word| format!("`{}`", word.as_str().unwrap())).collect();
        return words.join(" or ");
    }
    let alternatives: Vec<_> = alternatives_of(schema).map(describe_type).collect();
    if !alternatives.is_empty() {
        return alternatives.join(" or ");
    }
    // In an entity type, a table or a list may also be `false`, so those come first.
    let names = [
        ("object", "table"),
        ("array", "list"),
        ("string", "text"),
        ("integer", "whole number"),
        ("number", "number"),
        ("boolean", "true or false"),
    ];
    let found = names.into_iter().find(|(json_name, _)| has_type(schema, json_name));
    found.map_or("value", |(_, name)| name).into()
}

/// Returns a sentence for each word that the key may be and that has a description.
fn describe_choices(schema: &Value) -> String {
    let mut text = String::new();
    for choice in alternatives_of(schema) {
        if let Some(word) = choice["const"].as_str() {
            text += &format!("<br>`{word}`: {}", sentence(word, description_of(choice)));
        }
    }
    text
}

/// Returns a sentence with the key's default, unless its description has one or it is empty.
fn describe_default(schema: &Value) -> String {
    let default = &schema["default"];
    let is_empty =
        default.is_null() || default == "" || default.as_array().is_some_and(Vec::is_empty);
    if is_empty || description_of(schema).contains("default") {
        return String::new();
    }
    let separator = if describe_choices(schema).is_empty() { " " } else { "<br>" };
    format!("{separator}The default is `{}`.", format_value(default))
}

fn format_value(value: &Value) -> String {
    match value {
        Value::Number(number) => number.as_f64().unwrap().to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(format_value).collect();
            format!("[{}]", items.join(", "))
        }
        other => other.to_string(),
    }
}
