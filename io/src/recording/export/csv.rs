//! Exports a recording as CSV, with a row for each entity and sample.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Comment, DISPLAY_COMMANDS, Packet, SetData};
use ironbird_world::property::{Catalogue, POSE, pose_values};
use ironbird_world::store::Key;
use serde_json::Value;
use tracing::warn;

use super::spreadsheet::as_text;
use super::timeline::{ExportCatalogue, Moment, visit_moments};
use crate::recording::reader::{Cursor, Lazy, Recording};
use crate::recording::records::RecordedMessage;
use crate::recording::sample::{SIM_SCHEMA, schema_number_in};
use crate::recording::stored::{StoredKey, StoredValues, change_in};
use crate::recording::topic::Topic;

/// Each stored value's column has a cell in every row, so their number must be bounded.
const MAX_STORED_COLUMNS: usize = 1000;
/// Finding the columns takes about one part in this many of an export's time.
const PROGRESS_PARTS: u64 = 8;

/// What a recording has that needs a column. It is found by a first pass over the file.
#[derive(Default)]
struct Contents {
    schemas: BTreeSet<u32>,
    attribute_keys: BTreeSet<Key>,
    data_keys: BTreeSet<Key>,
    has_too_many_keys: bool,
}

impl Contents {
    fn of(recording: &Recording, mut progress: impl FnMut(u64)) -> Self {
        let mut contents = Self::default();
        let mut cursor = Cursor::new(recording);
        // All the messages of a channel have one schema, so only its first is decoded.
        let mut known_channels = HashSet::new();
        while let Some(message) = cursor.next_message() {
            progress(message.frame);
            match message.topic {
                Topic::Entity if !known_channels.contains(&message.channel) => {
                    if let Some(schema) = schema_number_in(&message.json) {
                        known_channels.insert(message.channel);
                        contents.schemas.insert(schema);
                    }
                }
                Topic::Input | Topic::Event => {
                    if let Some(wire) = Lazy::<RecordedMessage>::new(message).broadcast_wire()
                        && let Ok(packet) = Packet::parse(&wire)
                        && let Some(SetData { entity, key, value: Some(_) }) = change_in(&packet)
                    {
                        contents.add_key(StoredKey { entity, key });
                    }
                }
                Topic::Snapshot => {
                    let stored = Lazy::<Value>::new(message).stored_values().unwrap_or_default();
                    for stored_key in stored.into_keys() {
                        contents.add_key(stored_key);
                    }
                }
                _ => {}
            }
        }
        if contents.has_too_many_keys {
            warn!(
                "the recording has over {MAX_STORED_COLUMNS} names of stored values; the later ones get no column"
            );
        }
        contents
    }

    fn add_key(&mut self, StoredKey { entity, key }: StoredKey) {
        let is_attribute = entity == EntityId::SIM;
        if is_attribute && key.as_str().starts_with(DISPLAY_COMMANDS) {
            return;
        }
        let is_full = self.attribute_keys.len() + self.data_keys.len() == MAX_STORED_COLUMNS;
        let keys = if is_attribute { &mut self.attribute_keys } else { &mut self.data_keys };
        if is_full {
            self.has_too_many_keys |= !keys.contains(&key);
        } else {
            keys.insert(key);
        }
    }
}

/// The columns that follow the time, the entity and its pose.
struct Columns<'a> {
    /// The names of all the properties that any entity has.
    entity_properties: IndexSet<&'a str>,
    /// For each schema, the index in `entity_properties` of each of its properties.
    indices_by_schema: BTreeMap<u32, Vec<usize>>,
    /// The index of each of the simulation's values, by name. A recording may have one name twice,
    /// and its samples then hold one value under it.
    sim_properties: IndexMap<&'a str, usize>,
    attribute_keys: BTreeSet<Key>,
    data_keys: BTreeSet<Key>,
}

impl<'a> Columns<'a> {
    fn new(catalogue: &'a Catalogue, contents: Contents, drone_schema: Option<u32>) -> Self {
        let mut entity_properties = IndexSet::new();
        let mut indices_by_schema = BTreeMap::new();
        for schema in contents.schemas.into_iter().chain(drone_schema) {
            let mut indices = Vec::new();
            for info in catalogue.schema(schema) {
                let (index, _) = entity_properties.insert_full(info.name.as_str());
                indices.push(index);
            }
            indices_by_schema.insert(schema, indices);
        }
        let mut sim_properties = IndexMap::new();
        for (index, info) in catalogue.schema(SIM_SCHEMA).iter().enumerate() {
            // The time has the first column already.
            if info.name.as_str() != "time_s" {
                sim_properties.insert(info.name.as_str(), index);
            }
        }
        Self {
            entity_properties,
            indices_by_schema,
            sim_properties,
            attribute_keys: contents.attribute_keys,
            data_keys: contents.data_keys,
        }
    }

    /// The names of all the columns. An entity's property gets a prefix if another column has its
    /// name.
    fn header(&self) -> Vec<String> {
        let mut names = vec!["time_s".to_owned(), "entity".to_owned()];
        names.extend(POSE.iter().map(|property| property.name.to_owned()));
        let mut trailing = vec!["recording_s".to_owned()];
        trailing.extend(self.sim_properties.keys().map(|name| format!("sim.{name}")));
        trailing.extend(self.attribute_keys.iter().map(|key| format!("attribute.{key}")));
        trailing.extend(self.data_keys.iter().map(|key| format!("data.{key}")));
        trailing.push("comment".into());

        let mut taken: HashSet<String> = names.iter().chain(&trailing).cloned().collect();
        for &property in &self.entity_properties {
            let mut name = property.to_owned();
            while taken.contains(&name)
                || (name != property && self.entity_properties.contains(name.as_str()))
            {
                name.insert_str(0, "property.");
            }
            taken.insert(name.clone());
            names.push(name);
        }
        names.iter().chain(&trailing).map(|name| as_text(name).into_owned()).collect()
    }

    /// Spreads the values of an entity with this schema over the columns of all entities'
    /// properties.
    fn property_cells(&self, schema: u32, values: &[f64]) -> Vec<Option<f64>> {
        let mut cells = vec![None; self.entity_properties.len()];
        if let Some(indices) = self.indices_by_schema.get(&schema) {
            for (&index, &value) in indices.iter().zip(values) {
                cells[index] = Some(value);
            }
        }
        cells
    }
}

/// A cell for each of `keys`, with the value that `entity` has under it.
fn stored_cells(stored: &StoredValues, entity: EntityId, keys: &BTreeSet<Key>) -> Vec<String> {
    let cell =
        |&key: &Key| match stored.get(&StoredKey { entity, key }).map(|datum| datum.to_json()) {
            None => String::new(),
            Some(Value::Bool(switch)) => u8::from(switch).to_string(),
            Some(Value::String(text)) => as_text(&text).into_owned(),
            Some(other) => other.to_string(),
        };
    keys.iter().map(cell).collect()
}

/// The cells of one row. The `csv` crate writes a cell for each element of a field that is a list.
#[derive(serde::Serialize)]
struct Row<'a> {
    time_s: f64,
    entity: &'a str,
    pose: [f64; POSE.len()],
    properties: Vec<Option<f64>>,
    recording_s: f64,
    sim_properties_and_attributes: &'a [String],
    data: Vec<String>,
    comment: &'a str,
}

struct CsvWriter<'a> {
    recording: &'a Recording,
    catalogue: &'a Catalogue,
    columns: Columns<'a>,
    writer: csv::Writer<&'a mut dyn Write>,
    /// A moment with no entities has no row, so its comments wait for the next row.
    unwritten_comments: Vec<String>,
}

impl CsvWriter<'_> {
    fn write_moment(&mut self, moment: &Moment<'_>) -> io::Result<()> {
        for wire in moment.markers {
            if let Ok(comment) = Packet::parse(wire).and_then(|packet| packet.decode::<Comment>()) {
                self.unwritten_comments.push(comment.text.to_string());
            }
        }
        let sample = moment.sample;
        if sample.entities.is_empty() {
            return Ok(());
        }
        let comments = std::mem::take(&mut self.unwritten_comments).join("\n");
        let comment_cell = as_text(&comments);
        let columns = &self.columns;
        let mut shared_cells: Vec<_> = columns
            .sim_properties
            .values()
            .map(|&index| moment.sim.values[index].to_string())
            .collect();
        shared_cells.extend(stored_cells(moment.stored, EntityId::SIM, &columns.attribute_keys));
        for entity in &sample.entities {
            self.writer.serialize(Row {
                time_s: moment.time_s,
                entity: &as_text(entity.name.as_str()),
                pose: pose_values(entity),
                properties: columns
                    .property_cells(entity.schema, sample.values_of(entity, self.catalogue)),
                recording_s: self.recording.seconds(sample.frame),
                sim_properties_and_attributes: &shared_cells,
                data: stored_cells(moment.stored, entity.id, &columns.data_keys),
                comment: &comment_cell,
            })?;
        }
        Ok(())
    }
}

/// Writes a recording as CSV. `progress` is given a number that rises to the last frame.
///
/// The columns are the time, the entity and its pose, every property that any entity has, the time
/// in the recording, the simulation's properties, the stored values and the comments. A cell is
/// empty where there is no such value, and a switch is 0 or 1.
pub fn to_csv(
    recording: &Recording,
    out: &mut dyn Write,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    let ExportCatalogue { catalogue, drone_schema } = ExportCatalogue::of(recording);
    let contents = Contents::of(recording, |frame| progress(frame / PROGRESS_PARTS));
    let has_drones = recording.header.description.drones > 0;
    let mut export = CsvWriter {
        recording,
        catalogue: &catalogue,
        columns: Columns::new(&catalogue, contents, has_drones.then_some(drone_schema)),
        writer: csv::WriterBuilder::new().has_headers(false).from_writer(out),
        unwritten_comments: Vec::new(),
    };
    export.writer.write_record(export.columns.header())?;

    let first_pass = recording.last_frame / PROGRESS_PARTS;
    let second_pass_progress =
        |frame: u64| progress(first_pass + frame / PROGRESS_PARTS * (PROGRESS_PARTS - 1));
    visit_moments(recording, second_pass_progress, |moment| export.write_moment(moment))?;
    export.writer.flush()
}
