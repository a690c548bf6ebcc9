//! Casts an entity's shadow, which is its model flattened onto the ground.

use glam::{Affine3A, DMat3, DVec3};
use ironbird_scenery::noise::ramp;
use ironbird_world::entity::EntityState;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;

use crate::outside::atmosphere::Atmosphere;
use crate::outside::models::SHADOW_RADII;
use crate::scene::Frustum;

/// A shadow starts to fade when its entity is this high above the ground.
const FADE_START_HEIGHT_M: f32 = 30.0;
const MAX_HEIGHT_M: f64 = 400.0;
/// The sine of the lowest elevation from which a shadow is cast, which limits its length.
const MIN_LIGHT_SINE: f64 = 0.2;
/// No shadow is cast on a slope that the light only grazes, by this cosine to its normal.
const MIN_INCIDENCE_COSINE: f64 = 0.1;
/// An instance with no opacity would be taken for a body.
const MIN_OPACITY: f32 = 0.01;

pub(super) struct Shadow {
    /// The transform that lays the body flat on the ground, along the light.
    pub(super) eye_from_body: Affine3A,
    pub(super) opacity: f32,
}

/// Gives the shadow of an entity whose model has `radius_m`, if it has one that is in view.
pub(super) fn cast(
    entity: &EntityState,
    radius_m: f64,
    terrain: &Terrain,
    frustum: &Frustum,
    atmosphere: &Atmosphere,
) -> Option<Shadow> {
    let position = entity.position();
    let Vertical { up_ecef: up, altitude_m } = Vertical::through(position);
    if !terrain.is_solid() || altitude_m > terrain.range_m().max_m + MAX_HEIGHT_M {
        return None;
    }

    let directness = ramp(atmosphere.key_light.y / atmosphere.sky_light.y, 0.2, 0.8);
    let to_light = light_direction(up, atmosphere.key_direction.as_dvec3(), directness);
    let height_m = (position - ground_below(terrain, position)).dot(up);
    let centre = ground_below(terrain, position - to_light * height_m / to_light.dot(up));
    let normal = ground_normal(terrain, centre, up, radius_m);
    let incidence = to_light.dot(normal);
    if height_m > MAX_HEIGHT_M
        || incidence < MIN_INCIDENCE_COSINE
        || !frustum.intersects_sphere(centre, SHADOW_RADII * radius_m)
    {
        return None;
    }

    // This projects along the light onto the plane that touches the ground at the centre.
    let flatten = DMat3::IDENTITY
        - DMat3::from_cols(to_light * normal.x, to_light * normal.y, to_light * normal.z)
            / incidence;
    let axes = flatten * DMat3::from_quat(entity.attitude());
    let from_eye_m = centre - frustum.eye_ecef_m + flatten * (position - centre);
    let opacity = (0.25 + 0.25 * directness)
        * ramp(height_m as f32, MAX_HEIGHT_M as f32, FADE_START_HEIGHT_M);
    Some(Shadow {
        eye_from_body: Affine3A::from_mat3_translation(axes.as_mat3(), from_eye_m.as_vec3()),
        opacity: opacity.max(MIN_OPACITY),
    })
}

/// The direction from which the shadow is cast. With little direct light, the shadow is that of
/// the whole sky, and lies straight below.
fn light_direction(up: DVec3, key_direction: DVec3, directness: f32) -> DVec3 {
    let key_share = directness * ramp(key_direction.dot(up) as f32, 0.0, 0.2);
    let blended = up.lerp(key_direction, f64::from(key_share)).normalize();
    (blended + up * (MIN_LIGHT_SINE - blended.dot(up)).max(0.0)).normalize()
}

fn ground_below(terrain: &Terrain, point_ecef_m: DVec3) -> DVec3 {
    let up_ecef = Vertical::through(point_ecef_m).up_ecef;
    Vertical { up_ecef, altitude_m: terrain.height_m(up_ecef) }.to_ecef()
}

/// The upward normal of the ground at a point on it, measured over `baseline_m`.
fn ground_normal(terrain: &Terrain, point_ecef_m: DVec3, up: DVec3, baseline_m: f64) -> DVec3 {
    let (first_axis, second_axis) = up.any_orthonormal_pair();
    let first_slope = ground_below(terrain, point_ecef_m + first_axis * baseline_m) - point_ecef_m;
    let second_slope =
        ground_below(terrain, point_ecef_m + second_axis * baseline_m) - point_ecef_m;
    let normal = first_slope.cross(second_slope).normalize();
    normal * normal.dot(up).signum()
}
