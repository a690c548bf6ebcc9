//! Finds where an uploaded snapshot would put its vehicles, so that the ground there can be read first.

use ironbird_world::elevation::Location;
use ironbird_world::message::{Field, Reader};

use super::records::saved_entities;
use crate::simulation::snapshot::read::{ReadResult, items, section};

fn read_degrees(inner: &Reader<'_>, name: &str) -> ReadResult<f64> {
    // A zero is written as an empty list.
    let Some(item) = items(inner, name)?.next() else { return Ok(0.0) };
    Ok(f64::read(&mut item?)?)
}

/// The location in the entity's set of values under `key`.
fn read_location(entity: &Reader<'_>, key: &str) -> ReadResult<Location> {
    let inner = section(&section(entity, key)?, "inner")?;
    Ok(Location {
        latitude_deg: read_degrees(&inner, "latitude_deg")?,
        longitude_deg: read_degrees(&inner, "longitude_deg")?,
    })
}

/// Gives `visit` where each vehicle is, and where a created one started. A damaged snapshot has no
/// locations, and is refused when it is restored.
pub(crate) fn visit_saved_locations(snapshot: &[u8], mut visit: impl FnMut(Location)) {
    let Ok(entities) = saved_entities(&Reader::new(snapshot)) else { return };
    for entity in entities.map_while(Result::ok) {
        for key in ["now", "start"] {
            if let Ok(location) = read_location(&entity.map, key) {
                visit(location);
            }
        }
    }
}
