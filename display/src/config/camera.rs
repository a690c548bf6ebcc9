//! The scenario's `[camera]` section.

use ironbird_world::config::{KeyError, require};
use ironbird_world::entity::EntityId;
use ironbird_world::settings::{Camera, View};

/// The scenario's `[camera]` section.
#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CameraConfig {
    /// The entity to follow.
    pub entity: Option<String>,
    /// At the start.
    view: View,
    /// In orbit, from the entity to the eye.
    azimuth_deg: Option<f64>,
    /// In orbit, from the entity to the eye.
    elevation_deg: Option<f64>,
    /// 0 suits the entity.
    distance_m: f64,
    hud: Option<bool>,
    labels: Option<bool>,
    trails: Option<bool>,
    /// The frame rate and the latency.
    overlay: Option<bool>,
}

impl CameraConfig {
    /// Checks the section, and gives the camera with which a run starts, following `entity`.
    pub fn setting(&self, entity: EntityId) -> Result<Camera, KeyError> {
        let default = Camera::default();
        let camera = Camera {
            entity,
            view: self.view as u32,
            azimuth_deg: self.azimuth_deg.unwrap_or(default.azimuth_deg),
            elevation_deg: self.elevation_deg.unwrap_or(default.elevation_deg),
            distance_m: self.distance_m,
            hud: self.hud.unwrap_or(true).into(),
            labels: self.labels.unwrap_or(true).into(),
            trails: self.trails.unwrap_or(true).into(),
            overlay: self.overlay.unwrap_or(true).into(),
        };
        require("azimuth_deg", camera.azimuth_deg, -360.0..=360.0)?;
        require("elevation_deg", camera.elevation_deg, -90.0..=90.0)?;
        require("distance_m", camera.distance_m, 0.0..=Camera::FARTHEST_M)?;
        Ok(camera)
    }
}
