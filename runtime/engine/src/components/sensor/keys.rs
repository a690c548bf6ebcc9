//! The keys of a `sensor`.

use ironbird_world::config::{KeyError, require};
use ironbird_world::message::SensorName;
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_RANGE_M: f64 = 1_000_000.0;
pub(super) const MIN_FIELD_DEG: f64 = 0.01;
const MAX_CONTACTS: usize = 64;

/// A sensor, such as a radar or a camera, scans for the other entities. It keeps the nearest that it
/// finds as contacts.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Keys {
    /// The first level of the sensor's properties, which is also the function group that a role can
    /// hold. Each of an entity's sensors needs its own.
    pub(super) name: String,
    /// The greatest distance at which the sensor finds an entity, up to 1,000 km.
    pub(super) range_m: f64,
    /// The width of the field of view, up to 360.
    pub(super) fov_deg: f64,
    /// The height of the field of view, up to 180. The default is `fov_deg`, or 180 if that is less.
    pub(super) vertical_fov_deg: Option<f64>,
    /// How many scans start in a second, from 0.01 to 100.
    pub(super) scan_hz: f64,
    /// How far the field of view can be slewed to either side of the nose.
    pub(super) max_azimuth_deg: f64,
    /// How far the field of view can be slewed up or down.
    pub(super) max_elevation_deg: f64,
    /// Whether the field of view stays level while the entity pitches and rolls.
    pub(super) stabilised: bool,
    /// The place of the sensor: forward, right and down from the centre of gravity.
    pub(super) position_m: [f64; 3],
    /// Whether the terrain and the Earth's curve hide what is behind them.
    pub(super) line_of_sight: bool,
    /// How many contacts the sensor can keep, up to 64.
    pub(super) max_contacts: usize,
}

impl Default for Keys {
    fn default() -> Self {
        Self {
            name: "sensor".into(),
            range_m: 20_000.0,
            fov_deg: 120.0,
            vertical_fov_deg: None,
            scan_hz: 1.0,
            max_azimuth_deg: 180.0,
            max_elevation_deg: 90.0,
            stabilised: false,
            position_m: [0.0; 3],
            line_of_sight: true,
            max_contacts: 16,
        }
    }
}

impl Keys {
    pub(super) fn vertical_fov_deg(&self) -> f64 {
        self.vertical_fov_deg.unwrap_or(self.fov_deg.min(180.0))
    }

    pub(super) fn check(&self) -> Result<(), KeyError> {
        let is_word = self.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if self.name.is_empty() || !is_word || SensorName::new(&self.name).is_err() {
            return Err(KeyError::at(
                "name",
                "a sensor's name is 1 to 16 ASCII letters, digits and underscores",
            ));
        }
        require("range_m", self.range_m, 1.0..=MAX_RANGE_M)?;
        require("fov_deg", self.fov_deg, MIN_FIELD_DEG..=360.0)?;
        require("vertical_fov_deg", self.vertical_fov_deg(), MIN_FIELD_DEG..=180.0)?;
        require("scan_hz", self.scan_hz, 0.01..=100.0)?;
        require("max_azimuth_deg", self.max_azimuth_deg, 0.0..=180.0)?;
        require("max_elevation_deg", self.max_elevation_deg, 0.0..=90.0)?;
        for coordinate_m in self.position_m {
            require("position_m", coordinate_m, -1e3..=1e3)?;
        }
        require("max_contacts", self.max_contacts, 1..=MAX_CONTACTS)
    }
}
