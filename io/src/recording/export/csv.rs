//! A row for each entity and sample.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Write};

use indexmap::IndexSet;
use ironbird_world::property::{POSE, pose_values};

use super::super::format::Topic;
use super::super::sample::schema_in;
use super::super::{Cursor, Recording};
use super::each_moment;

/// A spreadsheet runs a cell that starts like a formula, and converts one that reads as a number, a
/// date or a truth value, unless an apostrophe comes first.
fn as_text(text: &str) -> Cow<'_, str> {
    let bare = text.trim().to_ascii_lowercase();
    let figures = bare.contains(|c: char| c.is_ascii_digit())
        && (bare.parse::<f64>().is_ok() || !bare.contains(char::is_alphabetic));
    if bare.starts_with(['=', '+', '-', '@', '\'']) || figures || bare.parse::<bool>().is_ok() {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// The lists of properties that any entity of the recording has.
fn schemas_in_use(recording: &Recording, progress: &mut dyn FnMut(u64)) -> BTreeSet<u32> {
    let (mut cursor, mut seen, mut schemas) =
        (Cursor::new(recording), HashSet::new(), BTreeSet::new());
    while let Some(raw) = cursor.pop() {
        if raw.topic == Topic::Entity && seen.insert(raw.channel) {
            schemas.extend(schema_in(&raw.data));
        }
        progress(raw.frame / 8);
    }
    schemas
}

/// Time, entity and pose, every property that any entity has, and the time in the recording. A cell
/// is empty where its entity has no such property, and a switch is 0 or 1.
pub fn to_csv(
    recording: &Recording,
    out: &mut dyn Write,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    let (catalogue, of_drones) = &super::catalogue(recording);
    let mut names = IndexSet::new();
    let mut places = |schema| -> Vec<usize> {
        catalogue
            .schema(schema)
            .iter()
            .map(|info| names.insert_full(info.name.as_str()).0)
            .collect()
    };
    let schemas = schemas_in_use(recording, progress)
        .into_iter()
        .chain((recording.header.description.drones > 0).then_some(*of_drones));
    let columns: BTreeMap<_, _> = schemas.map(|schema| (schema, places(schema))).collect();

    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    let fixed = ["time_s", "entity"].into_iter().chain(POSE.map(|pose| pose.0));
    let header = fixed.chain(names.iter().copied()).chain(["recording_s"]);
    writer.write_record(header.map(|name| as_text(name).into_owned()))?;
    // Finding the columns took about an eighth of the time.
    let rest = |frame: u64| progress(recording.last_frame / 8 + frame / 8 * 7);
    each_moment(recording, rest, |time_s, sample| {
        sample.entities.iter().try_for_each(|entity| {
            let mut cells = vec![None; names.len()];
            let own = columns.get(&entity.schema).into_iter().flatten();
            own.zip(sample.values_of(entity, catalogue))
                .for_each(|(&column, &value)| cells[column] = Some(value));
            Ok(writer.serialize((
                time_s,
                as_text(entity.name.as_str()),
                pose_values(entity),
                cells,
                recording.seconds(sample.frame),
            ))?)
        })
    })?;
    writer.flush()
}
