//! Reading values by path, as JSON. The command line, C and Python all read through this file.
//!
//! A path is a property, a drone's value, a setting of the camera or the head, an entity's extended
//! data as `NAME.data.KEY`, or an attribute as `attribute.KEY`.

use std::collections::HashMap;
use std::sync::Arc;

use ironbird_world::config::unknown;
use ironbird_world::pattern::matches;
use ironbird_world::property::{Directory, Kind, PropertyInfo};
use ironbird_world::settings::RecordingStatus;
use ironbird_world::store::{StoreEntry, StorePath};
use serde_json::{Map, Value, json};

use super::Client;
use super::store_path::path_of;
use super::swarms::drone_properties;
use crate::error::{FrameError, RequestError};
use crate::frame::Frame;

/// How many drones of each swarm are searched for the nearest match to an unknown path.
const MAX_SUGGESTED_DRONES: usize = 10;

impl Client {
    /// Every property of the newest frame, with its type, unit and description.
    pub fn directory(&self) -> Result<Arc<Directory>, FrameError> {
        self.with_frame(|frame| self.directory_of(&frame))
    }

    pub(super) fn directory_of(&self, frame: &Frame<'_>) -> Arc<Directory> {
        self.attachment.directory.get(self.segment(), frame)
    }

    /// Every attribute, and every value of extended data.
    #[doc(hidden)]
    pub fn store_entries(&self) -> impl Iterator<Item = StoreEntry> {
        self.segment().store_entries()
    }

    /// The path and value of everything that matches any of `patterns`. The values of properties
    /// are all of one frame.
    pub fn values(&self, patterns: &[impl AsRef<str>]) -> Result<Map<String, Value>, FrameError> {
        // A caller's `as_ref` may use this client, so it must not run while a frame is borrowed.
        let patterns: Vec<&str> = patterns.iter().map(AsRef::as_ref).collect();
        self.collect_values(&patterns, usize::MAX)
    }

    /// Works as [`Self::values`], but a wildcard stands for at most `max_drones` of each swarm.
    fn collect_values(
        &self,
        patterns: &[&str],
        max_drones: usize,
    ) -> Result<Map<String, Value>, FrameError> {
        let mut values = Map::new();
        self.with_frame(|frame| {
            let directory = self.directory_of(&frame);
            for pattern in patterns {
                add_properties(&frame, &directory, pattern, &mut values);
                self.add_settings(&frame, pattern, &mut values);
                self.add_store_entries(&frame, pattern, &mut values);
            }
        })?;
        for pattern in patterns {
            self.add_drone_values(pattern, max_drones, &mut values)?;
        }
        Ok(values)
    }

    /// Adds the paths of the camera, the head and the recording that match `pattern`.
    fn add_settings(&self, frame: &Frame<'_>, pattern: &str, values: &mut Map<String, Value>) {
        if !pattern.starts_with('*') && !pattern.starts_with("sim.") {
            return;
        }
        let mut add = |path: &str, value: Value| {
            if matches(pattern, path) {
                // A property of the scenario with the same path takes precedence.
                values.entry(path).or_insert(value);
            }
        };
        self.visit_viewpoint(frame.entities, &mut add);
        let RecordingStatus { file, last_result } = self.setting();
        add("sim.recording.active", (!file.as_str().is_empty()).into());
        add("sim.recording.file", file.as_str().into());
        add("sim.recording.status", last_result.as_str().into());
    }

    /// Adds the attributes and the extended data that match `pattern`.
    fn add_store_entries(&self, frame: &Frame<'_>, pattern: &str, values: &mut Map<String, Value>) {
        if !pattern.contains('*') && StorePath::parse(pattern).is_none() {
            return;
        }
        for entry in self.store_entries() {
            if let Some(path) = path_of(&entry, frame)
                && matches(pattern, &path)
            {
                values.insert(path, entry.value.to_json());
            }
        }
    }

    /// Works as [`Self::values`], for one pattern. If nothing matches, that is an error, which
    /// names the nearest path.
    pub fn get(&self, pattern: &str) -> Result<Map<String, Value>, RequestError> {
        let values = self.values(&[pattern])?;
        if values.is_empty() {
            let everything = self.collect_values(&["*"], MAX_SUGGESTED_DRONES)?;
            let paths = everything.keys().map(String::as_str);
            return Err(RequestError::Invalid(unknown("property", pattern, paths)));
        }
        Ok(values)
    }

    /// The value of one path that is a number or a switch. A switch is 0 or 1.
    pub fn number(&self, path: &str) -> Result<f64, RequestError> {
        let values = self.get(path)?;
        let number = values.get(path).and_then(as_number);
        number.ok_or_else(|| RequestError::Invalid(format!("`{path}` is not one number")))
    }

    /// Describes each path that matches `pattern`, by its `type`, `unit` and `description`, and by
    /// whether it is `writable`. A writable number also has a `min` and a `max`.
    pub fn describe(&self, pattern: &str) -> Result<Map<String, Value>, RequestError> {
        let values = self.get(pattern)?;
        let directory = self.directory()?;
        let properties: HashMap<&String, &PropertyInfo> =
            directory.iter().map(|property| (&property.path, &property.info)).collect();
        let drone_properties = drone_properties();

        let mut descriptions = Map::new();
        for (path, value) in values {
            let info = properties.get(&path).copied();
            let description = match info.or_else(|| find_drone_property(&drone_properties, &path)) {
                Some(info) => describe_property(info),
                None => {
                    let text = self.describe_viewpoint(&path).or(describe_recording(&path));
                    describe_by_value(&path, &value, text.unwrap_or_default())
                }
            };
            descriptions.insert(path, description);
        }
        Ok(descriptions)
    }
}

/// The number that a JSON value stands for, if it is a number or a switch.
pub(super) fn as_number(value: &Value) -> Option<f64> {
    value.as_f64().or(value.as_bool().map(f64::from))
}

fn add_properties(
    frame: &Frame<'_>,
    directory: &Directory,
    pattern: &str,
    values: &mut Map<String, Value>,
) {
    for property in directory.matching(pattern) {
        if let Some(value) = frame.value(property) {
            values.insert(property.path.clone(), property.info.to_json(value));
        }
    }
}

fn find_drone_property<'a>(properties: &'a [PropertyInfo], path: &str) -> Option<&'a PropertyInfo> {
    if StorePath::parse(path).is_some() {
        return None;
    }
    let (_drone, name) = path.split_once('.')?;
    properties.iter().find(|info| info.name.as_str() == name)
}

fn describe_property(info: &PropertyInfo) -> Value {
    let mut description = json!({
        "type": info.kind(),
        "unit": info.unit.as_str(),
        "description": info.description.as_str(),
        "writable": info.is_writable(),
    });
    if info.is_writable() && info.has_ends() && info.kind() != Kind::Bool {
        description["min"] = info.min.into();
        description["max"] = info.max.into();
    }
    description
}

fn describe_recording(path: &str) -> Option<&'static str> {
    match path.strip_prefix("sim.recording.")? {
        "active" => Some("Whether a recording is in progress"),
        "file" => Some("The file to which the run is being recorded"),
        "status" => Some("What came of the last recording, or why it failed"),
        _ => None,
    }
}

/// Describes a setting or an entry of the store, whose type is known only from its value.
fn describe_by_value(path: &str, value: &Value, description: &str) -> Value {
    let type_name = match value {
        Value::Bool(_) => "bool",
        Value::String(_) => "string",
        Value::Object(_) => "counts",
        _ if value.is_f64() => "float",
        _ => "integer",
    };
    let is_writable = !path.starts_with("sim.recording.");
    json!({ "type": type_name, "unit": "", "description": description, "writable": is_writable })
}
