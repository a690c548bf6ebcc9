//! The messages in which sensors tell of their contacts.

use super::builtin::builtin;
use crate::entity::EntityId;
use crate::text::Text;

/// The name of a sensor, which is the first level of its properties.
pub type SensorName = Text<16>;

builtin! {
    /// A sensor has found an entity that was not one of its contacts.
    pub struct ContactGained = "sensor.contact.gained" {
        /// The entity that has the sensor.
        entity: EntityId,
        /// The sensor's name.
        sensor: SensorName,
        /// The local or remote entity that is the contact.
        contact: EntityId,
        /// The true bearing from the sensor to the contact.
        bearing_deg: f64,
        /// The angle of the contact above the sensor's level.
        elevation_deg: f64,
        /// The straight distance from the sensor to the contact.
        range_m: f64,
        /// How fast the range is falling.
        closure_mps: f64,
    }

    /// A sensor has found one of its contacts again. This comes once in each scan.
    pub struct ContactUpdated = "sensor.contact.updated" {
        /// The entity that has the sensor.
        entity: EntityId,
        /// The sensor's name.
        sensor: SensorName,
        /// The local or remote entity that is the contact.
        contact: EntityId,
        /// The true bearing from the sensor to the contact.
        bearing_deg: f64,
        /// The angle of the contact above the sensor's level.
        elevation_deg: f64,
        /// The straight distance from the sensor to the contact.
        range_m: f64,
        /// How fast the range is falling.
        closure_mps: f64,
    }

    /// An entity is no longer one of a sensor's contacts.
    pub struct ContactLost = "sensor.contact.lost" {
        /// The entity that has the sensor.
        entity: EntityId,
        /// The sensor's name.
        sensor: SensorName,
        /// The local or remote entity that is the contact.
        contact: EntityId,
    }
}
