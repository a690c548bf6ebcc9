//! Properties that no frame stores. Readers work them out from an [`EntityState`], so they cost
//! the loop nothing.

use super::info::{Kind, PropertyInfo};
use crate::entity::EntityState;

/// The description of a property that readers work out. Its value is always a float.
#[derive(Clone, Copy, Debug)]
pub struct DerivedProperty {
    /// The path below the entity.
    pub name: &'static str,
    /// The unit, as the name's ending has it.
    pub unit: &'static str,
    /// One line for people.
    pub description: &'static str,
}

impl DerivedProperty {
    const fn new(name: &'static str, unit: &'static str, description: &'static str) -> Self {
        Self { name, unit, description }
    }

    /// Returns the description in the form that stored properties have.
    pub fn info(&self) -> PropertyInfo {
        PropertyInfo::new(self.name, Kind::Float, self.unit, self.description)
    }
}

/// The properties of position and attitude, which every entity has.
pub const POSE: [DerivedProperty; 6] = [
    DerivedProperty::new("latitude_deg", "deg", "Geodetic latitude, with north positive"),
    DerivedProperty::new("longitude_deg", "deg", "Longitude, with east positive"),
    DerivedProperty::new("altitude_m", "m", "Height above the WGS-84 ellipsoid"),
    DerivedProperty::new("heading_deg", "deg", "True heading of the nose, from 0 to 360"),
    DerivedProperty::new(
        "pitch_deg",
        "deg",
        "Pitch, which is the angle of the nose above the horizon",
    ),
    DerivedProperty::new("roll_deg", "deg", "Bank, with right wing down positive"),
];

/// The rates of the Euler angles, which some protocols carry.
pub(super) const EULER_RATES: [DerivedProperty; 3] = [
    DerivedProperty::new("euler.roll_rate_dps", "dps", "How fast `roll_deg` changes"),
    DerivedProperty::new("euler.pitch_rate_dps", "dps", "How fast `pitch_deg` changes"),
    DerivedProperty::new("euler.heading_rate_dps", "dps", "How fast `heading_deg` changes"),
];

/// The damage state, which every entity has.
pub(super) fn damage_info() -> PropertyInfo {
    let description = "The damage state: 0 is none, 1 slight, 2 moderate and 3 destroyed";
    PropertyInfo::new("damage", Kind::Integer, "", description).never_negative()
}

/// Whether `name` is the name of one of [`POSE`].
pub fn is_pose(name: &str) -> bool {
    POSE.iter().any(|property| property.name == name)
}

/// Returns an entity's values of [`POSE`].
pub fn pose_values(entity: &EntityState) -> [f64; POSE.len()] {
    let (position, attitude) = entity.pose();
    [
        position.latitude_rad.to_degrees(),
        position.longitude_rad.to_degrees(),
        position.altitude_m,
        attitude.heading_deg(),
        attitude.pitch_rad.to_degrees(),
        attitude.roll_rad.to_degrees(),
    ]
}

/// Returns an entity's values of [`EULER_RATES`].
pub(super) fn euler_rate_values(entity: &EntityState) -> [f64; EULER_RATES.len()] {
    let (_, attitude) = entity.pose();
    let rates_radps = attitude.rates(entity.body_rates_radps.into());
    rates_radps.to_array().map(f64::to_degrees)
}
