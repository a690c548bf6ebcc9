//! A row for each entity and sample.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Write};

use indexmap::IndexSet;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Comment, DISPLAY_COMMANDS, Packet, SetData};
use ironbird_world::property::{POSE, pose_values};
use ironbird_world::store::Key;
use serde_json::Value;
use tracing::warn;

use super::super::format::Topic;
use super::super::sample::schema_in;
use super::super::stored::{Stored, change_in};
use super::super::{Cursor, Lazy, Letter, Recording};
use super::spreadsheet::as_text;
use super::{Moment, each_moment};

/// Each is a cell in every row, so there must be an end to them.
const MAX_STORED_COLUMNS: usize = 1000;

/// What a recording has that needs a column.
#[derive(Default)]
struct Contents {
    schemas: BTreeSet<u32>,
    attributes: BTreeSet<Key>,
    data: BTreeSet<Key>,
    has_too_many: bool,
}

impl Contents {
    fn of(recording: &Recording, progress: &mut dyn FnMut(u64)) -> Self {
        let mut contents = Self::default();
        let mut cursor = Cursor::new(recording);
        let mut channels = HashSet::new();
        while let Some(raw) = cursor.pop() {
            progress(raw.frame / 8);
            match raw.topic {
                Topic::Entity if !channels.contains(&raw.channel) => {
                    if let Some(schema) = schema_in(&raw.data) {
                        channels.insert(raw.channel);
                        contents.schemas.insert(schema);
                    }
                }
                Topic::Input | Topic::Event => {
                    let letter = Lazy::<Letter>::new(raw).decode().filter(Letter::was_heard);
                    let change =
                        letter.and_then(|letter| change_in(&Packet::parse(&letter.wire).ok()?));
                    if let Some(SetData { entity, key, value: Some(_) }) = change {
                        contents.add_stored(entity, key);
                    }
                }
                Topic::Snapshot => {
                    for (entity, key) in
                        Lazy::<Value>::new(raw).stored().unwrap_or_default().into_keys()
                    {
                        contents.add_stored(entity, key);
                    }
                }
                _ => {}
            }
        }
        if contents.has_too_many {
            warn!(
                "the recording has over {MAX_STORED_COLUMNS} names of stored values; the later ones get no column"
            );
        }
        contents
    }

    fn add_stored(&mut self, entity: EntityId, key: Key) {
        if entity == EntityId::SIM && key.as_str().starts_with(DISPLAY_COMMANDS) {
            return;
        }
        let is_full = self.attributes.len() + self.data.len() == MAX_STORED_COLUMNS;
        let keys = if entity == EntityId::SIM { &mut self.attributes } else { &mut self.data };
        if is_full {
            self.has_too_many |= !keys.contains(&key);
        } else {
            keys.insert(key);
        }
    }
}

/// A cell for each of `keys`.
fn stored_cells(stored: &Stored, entity: EntityId, keys: &BTreeSet<Key>) -> Vec<String> {
    let cell = |key: &Key| match stored.get(&(entity, *key)).map(|datum| datum.to_json()) {
        None => String::new(),
        Some(Value::Bool(switch)) => u8::from(switch).to_string(),
        Some(Value::String(text)) => as_text(&text).into_owned(),
        Some(other) => other.to_string(),
    };
    keys.iter().map(cell).collect()
}

/// The names of the columns. An entity's property gives way to any other column of its name.
fn header(properties: &IndexSet<&str>, after: &[String]) -> Vec<String> {
    let before = ["time_s", "entity"].into_iter().chain(POSE.map(|pose| pose.0)).map(String::from);
    let mut taken: HashSet<String> = before.clone().chain(after.iter().cloned()).collect();
    let unique = |&name: &&str| {
        let mut column = name.to_owned();
        while taken.contains(&column) || column != name && properties.contains(&*column) {
            column.insert_str(0, "property.");
        }
        taken.insert(column.clone());
        column
    };
    let all = before.chain(properties.iter().map(unique)).chain(after.iter().cloned());
    all.map(|name| as_text(&name).into_owned()).collect()
}

fn comments<'a>(moment: &Moment<'a>) -> impl Iterator<Item = String> + use<'a> {
    let comments =
        moment.markers.iter().filter_map(|wire| Packet::parse(wire).ok()?.decode::<Comment>().ok());
    comments.map(|comment| comment.text.to_string())
}

/// Time, entity and pose, every property that any entity has, and the time in the recording; then the
/// simulation's properties, the stored values and the comments. A cell is empty where there is no such
/// value, and a switch is 0 or 1.
pub fn to_csv(
    recording: &Recording,
    out: &mut dyn Write,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    let (catalogue, of_drones) = &super::catalogue(recording);
    let contents = Contents::of(recording, progress);
    let mut names = IndexSet::new();
    let mut places = |schema| -> Vec<usize> {
        catalogue
            .schema(schema)
            .iter()
            .map(|info| names.insert_full(info.name.as_str()).0)
            .collect()
    };
    let schemas = contents
        .schemas
        .iter()
        .copied()
        .chain((recording.header.description.drones > 0).then_some(*of_drones));
    let columns: BTreeMap<_, _> = schemas.map(|schema| (schema, places(schema))).collect();

    // A recording may have one name twice. Its samples then hold one value under it.
    let sim_slots =
        catalogue.schema(0).iter().enumerate().map(|(slot, info)| (info.name.as_str(), slot));
    let sim_slots: indexmap::IndexMap<_, _> =
        sim_slots.filter(|(name, _)| *name != "time_s").collect();
    let mut after = vec!["recording_s".to_owned()];
    after.extend(sim_slots.keys().map(|name| format!("sim.{name}")));
    after.extend(contents.attributes.iter().map(|key| format!("attribute.{key}")));
    after.extend(contents.data.iter().map(|key| format!("data.{key}")));
    after.push("comment".into());
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    writer.write_record(header(&names, &after))?;

    // Finding the columns took about an eighth of the time.
    let rest = |frame: u64| progress(recording.last_frame / 8 + frame / 8 * 7);
    let mut unwritten = Vec::new();
    each_moment(recording, rest, |moment| {
        let Moment { time_s, sample, sim, stored, .. } = *moment;
        unwritten.extend(comments(moment));
        if sample.entities.is_empty() {
            return Ok(());
        }
        let comment = std::mem::take(&mut unwritten).join("\n");
        let mut shared: Vec<_> =
            sim_slots.values().map(|&slot| sim.values[slot].to_string()).collect();
        shared.extend(stored_cells(stored, EntityId::SIM, &contents.attributes));

        for entity in &sample.entities {
            let mut cells = vec![None; names.len()];
            let own = columns.get(&entity.schema).into_iter().flatten();
            for (&column, &value) in own.zip(sample.values_of(entity, catalogue)) {
                cells[column] = Some(value);
            }
            writer.serialize((
                time_s,
                as_text(entity.name.as_str()),
                pose_values(entity),
                cells,
                recording.seconds(sample.frame),
                &shared,
                stored_cells(stored, entity.id, &contents.data),
                as_text(&comment),
            ))?;
        }
        Ok(())
    })?;
    writer.flush()
}
