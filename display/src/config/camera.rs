//! The scenario's `[camera]` section.

use ironbird_world::config::{KeyError, require};
use ironbird_world::entity::EntityId;
use ironbird_world::settings::{Camera, View};

/// The scenario's `[camera]` section.
#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CameraConfig {
    /// The entity that the displays follow. The keyboard and unmapped joysticks fly it too. The
    /// name of a swarm, or `show`, frames all its drones. The default is `ownship`, or else the
    /// first entity.
    pub entity: Option<String>,
    /// The view at the start.
    view: View,
    /// In the orbit view, the bearing from the entity to the eye. Dragging with the mouse changes
    /// it. The default is 215.
    azimuth_deg: Option<f64>,
    /// In the orbit view, the angle of the eye above the entity. The default is 12.
    elevation_deg: Option<f64>,
    /// The distance from the entity to the eye, up to 200 km. The mouse's wheel changes it. 0
    /// chooses a distance that suits the entity.
    distance_m: f64,
    /// Whether the head-up display is drawn. The default is true.
    hud: Option<bool>,
    /// Whether other entities are labelled with their names. The default is true.
    labels: Option<bool>,
    /// Whether entities leave trails. The default is true.
    trails: Option<bool>,
    /// Whether the frame rate and the latency are shown in a corner. The default is true.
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
