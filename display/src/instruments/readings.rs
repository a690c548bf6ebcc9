//! What an instrument can read of the scene that is being drawn.

use glam::{DVec2, DVec3};
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::Property;
use ironbird_world::settings::View;
use ironbird_world::shown_value::{ShownValue, StoredValue};
use ironbird_world::store::Datum;
use ironbird_world::template::Template;

use super::canvas::Canvas;
use super::setup::Source;
use crate::config::ChannelKind;
use crate::scene::{Frustum, Scene};

/// The values of the frame that is being drawn.
///
/// Every value is `None` while the frames are stale, so that no instrument shows an old value as a
/// live one. A value is also `None` if its entity has gone.
pub struct Readings<'a> {
    scene: &'a Scene<'a>,
    frustum: &'a Frustum,
    frame_corner: DVec2,
    frame_unit_px: f64,
}

/// Whether this is a channel of the outside world that the pilot looks ahead through. Such a
/// channel has the HUD, the warnings and the help.
pub(super) fn is_forward_view(scene: &Scene<'_>, frustum: &Frustum) -> bool {
    scene.config.kind == ChannelKind::Scene && scene.config.hud.unwrap_or(frustum.looks_ahead)
}

impl<'a> Readings<'a> {
    pub(super) fn new(scene: &'a Scene<'a>, frustum: &'a Frustum, full_frame: &Canvas<'_>) -> Self {
        Self {
            scene,
            frustum,
            frame_corner: full_frame.frame_corner(),
            frame_unit_px: full_frame.unit_px(),
        }
    }

    /// The value of a source, in the source's unit.
    pub fn get(&self, source: &Source) -> Option<f64> {
        let value = match &source.origin {
            ShownValue::Property(property) => self.property(property),
            ShownValue::Stored(stored) => self.stored(stored)?.to_number(),
        };
        Some(value? / source.factor)
    }

    fn stored(&self, stored: &StoredValue) -> Option<Datum> {
        if !self.scene.is_live {
            return None;
        }
        let owner = match &stored.entity {
            Some(name) => {
                self.scene.entities.iter().find(|entity| entity.name.as_str() == name)?.id
            }
            None => EntityId::SIM,
        };
        self.scene.stored_value(owner, stored.key.as_str())
    }

    /// Fills in the values of a text.
    pub(super) fn render(&self, template: &Template) -> String {
        template.render_with_stored_values(&|property| self.property(property), &|stored| {
            self.stored(stored)
        })
    }

    /// An entity where it is drawn, by its id.
    pub fn entity(&self, id: EntityId) -> Option<&EntityState> {
        if self.scene.is_live { self.scene.entity(id) } else { None }
    }

    /// The point of a full-frame canvas at which the eye sees a place, which is given in Earth-centred
    /// axes. The point may be off the screen. A place that is behind the eye gives `None`.
    pub fn project_place(&self, position_ecef_m: DVec3) -> Option<DVec2> {
        self.project(position_ecef_m - self.frustum.eye_ecef_m)
    }

    /// The value of a property that was found in the set-up's directory, in the property's own
    /// unit.
    pub fn property(&self, property: &Property) -> Option<f64> {
        if self.scene.is_live { self.scene.frame.value(property) } else { None }
    }

    /// The entity that the channel's camera follows.
    pub fn followed_entity(&self) -> Option<&EntityState> {
        if self.scene.is_live { self.scene.followed_entity() } else { None }
    }

    /// The value of a property of the entity that the camera follows, by its name below the entity,
    /// such as `airspeed_mps` or `data.load`. The camera can move to another entity, so the name is
    /// not checked when the scenario is loaded.
    pub fn followed(&self, name: &str) -> Option<f64> {
        self.scene.value(self.followed_entity()?.id, name)
    }

    /// The view that the channel's camera has.
    pub fn camera_view(&self) -> View {
        self.scene.camera.view()
    }

    /// Whether this channel has a HUD, and the user has not switched it off.
    pub fn is_hud_on(&self) -> bool {
        is_forward_view(self.scene, self.frustum) && self.scene.camera.hud != 0
    }

    /// The point of a full-frame canvas at which the eye sees a direction, which is given in
    /// Earth-centred axes. The point may be off the screen. A direction that is behind gives
    /// `None`.
    pub fn project(&self, direction_ecef: DVec3) -> Option<DVec2> {
        Some(self.frustum.project(direction_ecef)? * self.frame_corner)
    }

    /// The angle that one unit of a full-frame canvas takes, square on to the screen.
    pub fn radians_per_unit(&self) -> f64 {
        self.frame_unit_px / self.frustum.focal_px
    }

    /// How far the edge of the Earth lies below the level, as it is seen from the eye.
    pub fn horizon_dip_rad(&self) -> f64 {
        self.frustum.horizon_dip_rad(&self.scene.assets.terrain)
    }
}
