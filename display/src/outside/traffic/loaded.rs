//! Places the models of the files that `display.load` has put in the scene.

use glam::{Affine3A, DQuat, DVec3, Vec3};
use ironbird_world::entity::{Damage, EntityId};
use ironbird_world::message::LoadFile;
use ironbird_world::wgs84::Geodetic;

use super::damage::charring;
use crate::outside::models::{Instance, ModelBatches};
use crate::scene::{Frustum, Scene, rotation_from_degrees};

/// What a loaded model is fixed to.
struct Anchor {
    position_ecef_m: DVec3,
    ecef_from_body: DQuat,
    damage: Damage,
}

impl Anchor {
    /// Returns `None` for a model whose entity has gone.
    fn of(load: &LoadFile, scene: &Scene<'_>) -> Option<Self> {
        let owner = load.entity.unwrap_or(EntityId::SIM);
        if owner != EntityId::SIM {
            let entity = match scene.swarms.find(owner) {
                Some((swarm, index)) => scene.drone(&swarm, index),
                None => *scene.entity(owner)?,
            };
            return Some(Self {
                position_ecef_m: entity.position(),
                ecef_from_body: entity.attitude(),
                damage: entity.damage(),
            });
        }
        let terrain = &scene.assets.terrain;
        let mut place = Geodetic::from_degrees(
            load.latitude_deg.unwrap_or(terrain.site().latitude_deg),
            load.longitude_deg.unwrap_or(terrain.site().longitude_deg),
            0.0,
        );
        place.altitude_m =
            load.altitude_m.unwrap_or_else(|| terrain.height_m(place.vertical().up_ecef));
        Some(Self {
            position_ecef_m: place.to_ecef(),
            ecef_from_body: place.ecef_from_ned(),
            damage: Damage::None,
        })
    }
}

pub(super) fn add_models(models: &mut ModelBatches, scene: &Scene<'_>, frustum: &Frustum) {
    for load in &scene.staging.loads {
        let Some(model) = scene.files.get(load) else { continue };
        let Some(anchor) = Anchor::of(load, scene) else { continue };
        let owner = load.entity.unwrap_or(EntityId::SIM);
        let of_owner = scene.staging.override_of(owner, None);
        let of_file = scene.staging.override_of(owner, Some(load.node_name().as_str()));
        if of_owner.is_hidden || of_file.is_hidden {
            continue;
        }

        let eye_from_anchor = Affine3A::from_rotation_translation(
            anchor.ecef_from_body.as_quat(),
            frustum.offset_from_eye_m(anchor.position_ecef_m).into(),
        );
        let offset = Affine3A::from_translation(load.offset_m.unwrap_or_default().as_vec3());
        let shape = Affine3A::from_scale_rotation_translation(
            Vec3::splat(load.scale.unwrap_or(1.0) as f32),
            rotation_from_degrees(load.angles_deg.unwrap_or_default()).as_quat(),
            Vec3::ZERO,
        );
        let eye_from_body =
            eye_from_anchor * of_owner.transform * offset * of_file.transform * shape;
        let centre_ecef_m = frustum.eye_ecef_m + eye_from_body.translation.as_dvec3();
        let radius_m = model.radius_m * f64::from(eye_from_body.x_axis.length());
        if !frustum.intersects_sphere(centre_ecef_m, radius_m) {
            continue;
        }
        let joint_poses = model.pose_joints(
            scene.time_s(),
            |name| scene.value(owner, name),
            |node| scene.staging.override_of(owner, Some(node)),
        );
        let charring = charring(anchor.damage);
        models.add(model, Instance { eye_from_body, joint_poses, shadow_opacity: 0.0, charring });
    }
}
