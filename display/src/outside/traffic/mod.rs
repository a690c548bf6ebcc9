//! Decides how each entity appears: as a model with its shadow, lights and trail, or as a point.

mod colour;
mod damage;
mod drones;
mod lights;
mod loaded;
mod shadow;
mod trails;

use std::rc::Rc;

use glam::Affine3A;
use ironbird_world::entity::EntityState;
use ironbird_world::settings::View;

use super::atmosphere::Atmosphere;
use super::models::{Instance, ModelBatches};
use super::unlit::{ColouredVertex, LightPoint};
use crate::config::Detail;
use crate::scene::models::Model;
use crate::scene::{Frustum, Scene};

/// An entity whose radius on the screen is no more than this is drawn as a point.
const MIN_MODEL_RADIUS_PX: f64 = 3.0;
const MAX_LIGHT_DISTANCE_M: f64 = 40_000.0;
/// The limits on the models in a rendered frame, in which a shadow counts as one.
const MAX_MODELS_IN_LIGHT_DETAIL: usize = 40;
const MAX_MODELS_IN_FULL_DETAIL: usize = 4000;

/// All that is drawn of the entities and the drones in one rendered frame.
pub(super) struct Traffic {
    pub(super) models: ModelBatches,
    pub(super) lights: Vec<LightPoint>,
    /// The trails, and then the smoke and the flames.
    pub(super) trails: Vec<ColouredVertex>,
    /// How many more models may be added. The nearest entities are added first.
    models_left: usize,
}

struct RangedEntity<'a> {
    entity: &'a EntityState,
    distance_m: f64,
}

impl Traffic {
    pub(super) fn new(
        scene: &Scene<'_>,
        frustum: &Frustum,
        atmosphere: &Atmosphere,
        detail: Detail,
    ) -> Self {
        let mut traffic = Self {
            models: ModelBatches::default(),
            lights: Vec::new(),
            trails: Vec::new(),
            models_left: match detail {
                Detail::Light => MAX_MODELS_IN_LIGHT_DETAIL,
                Detail::Full => MAX_MODELS_IN_FULL_DETAIL,
            },
        };
        let near_drones = traffic.add_swarms(scene, frustum, atmosphere);

        let mut nearest_first = Vec::new();
        for entity in scene.entities.iter().chain(&near_drones) {
            if scene.staging.shows(entity) {
                nearest_first.push(RangedEntity {
                    entity,
                    distance_m: entity.position().distance(frustum.eye_ecef_m),
                });
            }
        }
        nearest_first.sort_by(|one, other| one.distance_m.total_cmp(&other.distance_m));

        traffic.trails =
            trails::ribbons(scene, frustum, nearest_first.iter().map(|ranged| ranged.entity));
        let time_s = scene.time_s();
        for ranged in &nearest_first {
            traffic.add_entity(scene, frustum, atmosphere, ranged, time_s);
        }
        let entities = nearest_first.iter().map(|ranged| ranged.entity);
        damage::add_plumes(&mut traffic.trails, scene, frustum, atmosphere, entities);
        loaded::add_models(&mut traffic.models, scene, frustum);
        traffic
    }

    /// Adds the light of every drone, and gives the drones that are near enough to be models too.
    fn add_swarms(
        &mut self,
        scene: &Scene<'_>,
        frustum: &Frustum,
        atmosphere: &Atmosphere,
    ) -> Vec<EntityState> {
        let mut near_drones = Vec::new();
        for swarm in scene.swarms.iter().filter(|swarm| !swarm.drones.is_empty()) {
            let radius_m = scene.assets.model(&scene.drone(&swarm, 0)).radius_m;
            let model_range_m = radius_m * frustum.focal_px / MIN_MODEL_RADIUS_PX;
            let time_s = scene.swarm_time_s(&swarm);
            let nearest_first = drones::add_lights(
                &mut self.lights,
                &swarm,
                time_s,
                frustum,
                atmosphere,
                model_range_m as f32,
            );
            for near in nearest_first.iter().take(self.models_left) {
                near_drones.push(scene.drone(&swarm, near.index));
            }
        }
        near_drones
    }

    fn add_entity(
        &mut self,
        scene: &Scene<'_>,
        frustum: &Frustum,
        atmosphere: &Atmosphere,
        ranged: &RangedEntity<'_>,
        time_s: f64,
    ) {
        let RangedEntity { entity, distance_m } = *ranged;
        let model = scene.assets.model(entity);
        let commanded = scene.staging.override_of(entity.id, None).transform;
        let radius_m = model.radius_m * f64::from(commanded.x_axis.length())
            + f64::from(commanded.translation.length());
        let radius_px = radius_m / distance_m * frustum.focal_px;

        let holds_the_eye =
            scene.camera.view() == View::Cockpit && entity.id == scene.camera.entity;
        let is_in_view = !holds_the_eye && frustum.intersects_sphere(entity.position(), radius_m);
        let is_model = radius_px > MIN_MODEL_RADIUS_PX && self.models_left > 0;
        let eye_from_body = Affine3A::from_rotation_translation(
            entity.attitude().as_quat(),
            frustum.offset_from_eye_m(entity.position()).into(),
        ) * commanded;

        // A shadow can be in view when its entity is not.
        if is_model
            && let Some(shadow) =
                shadow::cast(entity, model.radius_m, &scene.assets.terrain, frustum, atmosphere)
        {
            self.add_model(
                scene,
                entity,
                model,
                shadow.eye_from_body * commanded,
                shadow.opacity,
                time_s,
            );
        }
        if is_model && is_in_view {
            self.add_model(scene, entity, model, eye_from_body, 0.0, time_s);
        }
        // A drone already has its light from its swarm.
        if is_in_view && distance_m < MAX_LIGHT_DISTANCE_M && !entity.id.is_drone() {
            let has_lights =
                lights::add_lights(&mut self.lights, scene, entity, eye_from_body, atmosphere);
            if !has_lights && !is_model {
                lights::add_dot(&mut self.lights, eye_from_body, atmosphere);
            }
        }
    }

    fn add_model(
        &mut self,
        scene: &Scene<'_>,
        entity: &EntityState,
        model: &Rc<Model>,
        eye_from_body: Affine3A,
        shadow_opacity: f32,
        time_s: f64,
    ) {
        let joint_poses = model.pose_joints(
            time_s,
            |name| scene.value(entity.id, name),
            |node| scene.staging.override_of(entity.id, Some(node)),
        );
        let charring = damage::charring(entity.damage());
        self.models.add(model, Instance { eye_from_body, joint_poses, shadow_opacity, charring });
        self.models_left = self.models_left.saturating_sub(1);
    }
}
