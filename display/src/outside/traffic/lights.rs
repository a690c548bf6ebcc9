//! The lights of entities, and the dot that stands for a distant one.

use glam::{Affine3A, Vec3, vec3};
use ironbird_world::entity::{EntityKind, EntityState};

use super::colour::entity_colour;
use crate::outside::atmosphere::Atmosphere;
use crate::outside::unlit::LightPoint;
use crate::scene::Scene;

const LEFT_NAVIGATION_LIGHT: Vec3 = vec3(1.0, 0.1, 0.06);
const RIGHT_NAVIGATION_LIGHT: Vec3 = vec3(0.1, 1.0, 0.35);
const TAIL_NAVIGATION_LIGHT: Vec3 = Vec3::ONE;
/// A multirotor's light hangs this far below its centre.
const MULTIROTOR_LIGHT_DROP_M: f32 = 0.06;

/// A dot is a dark silhouette, with this share of the sky's light.
pub(super) const DOT_LIGHT_SHARE: f32 = 0.25;
pub(super) const DOT_OPACITY: f32 = 0.9;
const DOT_SIZE_PX: f32 = 4.5;

/// Adds the light of a multirotor, or at night the navigation lights of an aeroplane. Says whether
/// the entity has such lights, even if they are switched off.
pub(super) fn add_lights(
    lights: &mut Vec<LightPoint>,
    scene: &Scene<'_>,
    entity: &EntityState,
    eye_from_body: Affine3A,
    atmosphere: &Atmosphere,
) -> bool {
    let mut add = |body_m: Vec3, colour: Vec3, opacity: f32, size_px: f32| {
        let position = eye_from_body.transform_point3(body_m).into();
        lights.push(LightPoint { position, colour: colour.extend(opacity).into(), size_px });
    };
    let distance_m = eye_from_body.translation.length();
    let size_px = (11.0 - distance_m.log10() * 1.4).clamp(4.0, 10.0);
    let night = atmosphere.night;
    match entity.kind() {
        EntityKind::Multirotor => {
            let colour = entity_colour(scene, entity.id);
            let brightness = colour.max_element();
            if brightness > 0.0 {
                add(
                    Vec3::Z * MULTIROTOR_LIGHT_DROP_M,
                    colour / brightness,
                    brightness,
                    size_px * (1.0 + 0.5 * night),
                );
            }
            true
        }
        EntityKind::FixedWing if night > 0.0 => {
            if scene.value(entity.id, "lights.navigation") == Some(0.0) {
                return true;
            }
            let extremities = scene.assets.model(entity).extremities;
            let navigation_px = size_px * 1.2;
            add(extremities.left_m, LEFT_NAVIGATION_LIGHT, night, navigation_px);
            add(extremities.right_m, RIGHT_NAVIGATION_LIGHT, night, navigation_px);
            add(extremities.tail_m, TAIL_NAVIGATION_LIGHT, night, navigation_px);
            true
        }
        _ => false,
    }
}

/// Adds a dot, for an entity that is drawn neither as a model nor by its lights.
pub(super) fn add_dot(
    lights: &mut Vec<LightPoint>,
    eye_from_body: Affine3A,
    atmosphere: &Atmosphere,
) {
    lights.push(LightPoint {
        position: eye_from_body.translation.into(),
        colour: (atmosphere.sky_light * DOT_LIGHT_SHARE).extend(DOT_OPACITY).into(),
        size_px: DOT_SIZE_PX,
    });
}
