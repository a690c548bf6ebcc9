//! The instruments that show a sensor's contacts.

mod marks;
mod plan_view;

use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
pub(super) use marks::ContactMarks;
pub(super) use plan_view::PlanView;
use serde::Deserialize;

use crate::instruments::api::{InstrumentSetup, Readings, Source};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SensorKeys {
    /// The sensor's entity and its name, joined by a dot.
    sensor: String,
    /// The unit in which ranges are written.
    unit: String,
}

impl Default for SensorKeys {
    fn default() -> Self {
        Self { sensor: "ownship.sensor".into(), unit: "nm".into() }
    }
}

impl SensorKeys {
    /// One of the sensor's properties.
    fn source(&self, name: &str, setup: &InstrumentSetup<'_>) -> Result<Source, KeyError> {
        setup.source("sensor", &format!("{}.{name}", self.sensor))
    }
}

/// The properties of one of a sensor's slots for contacts.
struct ContactSlot {
    entity: Source,
    bearing_deg: Source,
    range: Source,
    closure_kt: Source,
}

/// What a sensor has measured of one contact.
struct Contact {
    /// The number of the contact's slot, from 1.
    number: usize,
    entity: EntityId,
    bearing_deg: f64,
    /// This is in the instrument's unit.
    range: f64,
    closure_kt: f64,
}

struct ContactSlots(Vec<ContactSlot>);

impl ContactSlots {
    fn find(keys: &SensorKeys, setup: &InstrumentSetup<'_>) -> Result<Self, KeyError> {
        let mut slots = Vec::new();
        loop {
            let number = slots.len() + 1;
            let path = format!("{}.contact.{number}.entity", keys.sensor);
            if setup.directory().matching(&path).next().is_none() {
                break;
            }
            let source = |name: &str| keys.source(&format!("contact.{number}.{name}"), setup);
            slots.push(ContactSlot {
                entity: source("entity")?,
                bearing_deg: source("bearing_deg")?,
                range: source("range_m")?.in_unit("unit", &keys.unit)?,
                closure_kt: source("closure_mps")?.in_unit("sensor", "kt")?,
            });
        }
        if slots.is_empty() {
            let message = format!(
                "there is no sensor `{}`; give its entity a component of the type `sensor`, and name it here as ENTITY.NAME",
                keys.sensor.escape_debug()
            );
            return Err(KeyError::at("sensor", message));
        }
        Ok(Self(slots))
    }

    fn contacts(&self, readings: &Readings<'_>) -> impl Iterator<Item = Contact> {
        let Self(slots) = self;
        slots.iter().zip(1..).filter_map(|(slot, number)| {
            let id = readings.get(&slot.entity).filter(|&id| id != 0.0)?;
            Some(Contact {
                number,
                entity: EntityId(id as u32),
                bearing_deg: readings.get(&slot.bearing_deg)?,
                range: readings.get(&slot.range)?,
                closure_kt: readings.get(&slot.closure_kt)?,
            })
        })
    }
}

/// A range, with one decimal while it is small.
fn range_text(range: f64) -> String {
    if range < 99.95 { format!("{range:.1}") } else { format!("{range:.0}") }
}
