//! Where a snapshot that has been sent in would put its vehicles, so that the ground can be read first.

use ironbird_world::elevation::Location;
use ironbird_world::message::{Field, Reader};

use super::Snapshots;
use super::read::{Read, entities, items, section};

/// `key` names one of the entity's sets of values.
fn location_in(entity: &Reader<'_>, key: &str) -> Read<Location> {
    let inner = section(&section(entity, key)?, "inner")?;
    // A zero is written as an empty list.
    let degrees = |name| -> Read<f64> {
        let Some(item) = items(&inner, name)?.next() else { return Ok(0.0) };
        Ok(f64::read(&mut item?)?)
    };
    Ok(Location {
        latitude_deg: degrees("latitude_deg")?,
        longitude_deg: degrees("longitude_deg")?,
    })
}

impl Snapshots {
    /// A damaged snapshot has none, and is refused when it is restored.
    pub(in crate::simulation) fn visit_incoming_locations(&self, mut visit: impl FnMut(Location)) {
        let Some((_, length)) = self.received else { return };
        let Ok(entities) = entities(&Reader::new(&self.incoming[..length])) else { return };
        for (_, entity) in entities.map_while(Result::ok) {
            for key in ["now", "start"] {
                if let Ok(location) = location_in(&entity, key) {
                    visit(location);
                }
            }
        }
    }
}
