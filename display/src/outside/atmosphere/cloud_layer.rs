//! The cloud layer: a pattern that is fixed to the ground, on a sheet that follows the Earth's
//! curve.

use glam::{DVec3, Vec2, Vec3};
use ironbird_scenery::noise::ramp;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Geodetic;

use super::daylight::Daylight;
use crate::scene::Frustum;

pub(super) const THICKNESS_M: f32 = 300.0;
/// The pattern repeats after this distance.
const PATTERN_SIZE_M: f64 = 36_000.0;
/// With this threshold or a higher one, no texel is dense enough to show.
const CLEAR_SKY_THRESHOLD: f32 = 1.03;
/// The sine of the lowest elevation from which shadows are cast, so that they stay near their
/// clouds.
const MIN_SHADOW_SINE: f64 = 0.2;

/// Two rows of a matrix that takes a position from the eye to the cloud texture.
#[derive(Clone, Copy)]
pub(crate) struct PatternTransform {
    pub(crate) u_row: [f32; 4],
    pub(crate) v_row: [f32; 4],
}

impl PatternTransform {
    /// The transform for which the eye samples the pattern at `origin_ecef_m`.
    fn new(terrain: &Terrain, origin_ecef_m: DVec3) -> Self {
        let site = terrain.site();
        let ecef_from_ned =
            Geodetic::from_degrees(site.latitude_deg, site.longitude_deg, 0.0).ecef_from_ned();
        let row = |axis_ned: DVec3| {
            let per_metre = ecef_from_ned * axis_ned / PATTERN_SIZE_M;
            // Whole repeats are dropped in f64, as f32 could not hold them.
            per_metre.extend(per_metre.dot(origin_ecef_m).fract()).as_vec4().to_array()
        };
        Self { u_row: row(DVec3::X), v_row: row(DVec3::Y) }
    }
}

/// The underside or the top of the layer.
pub(crate) struct CloudFace {
    pub(crate) height_above_eye_m: f32,
    pub(crate) lit_colour: Vec3,
    pub(crate) shaded_colour: Vec3,
}

/// The clouds, as they are seen from one eye.
pub(crate) struct CloudLayer {
    /// The density in the texture at which cloud begins.
    pub(crate) threshold: f32,
    pub(crate) pattern: PatternTransform,
    /// Takes a point on the ground to the cloud whose shadow falls there.
    pub(crate) shadow_pattern: PatternTransform,
    pub(crate) base_above_eye_m: f32,
    key_light: Vec3,
    sky_light: Vec3,
}

impl CloudLayer {
    /// `cover` is the share of the sky that has cloud.
    pub(super) fn new(
        terrain: &Terrain,
        frustum: &Frustum,
        cover: f32,
        base_above_eye_m: f32,
        key_direction: DVec3,
        daylight: &Daylight,
    ) -> Self {
        let eye = frustum.eye_vertical;
        let base_above_ground_m =
            eye.altitude_m + f64::from(base_above_eye_m) - terrain.airfield_height_m();
        let to_shading_cloud_m = key_direction * base_above_ground_m
            / key_direction.dot(eye.up_ecef).max(MIN_SHADOW_SINE);
        Self {
            // An edge is soft, so the cover is measured at its middle. The two ramps make a cover
            // of 0 wholly clear, and one of 1 wholly overcast.
            threshold: 0.93 - cover + ramp(cover, 0.05, 0.0) * 0.12 - ramp(cover, 0.85, 1.0) * 0.13,
            pattern: PatternTransform::new(terrain, frustum.eye_ecef_m),
            shadow_pattern: PatternTransform::new(terrain, frustum.eye_ecef_m + to_shading_cloud_m),
            base_above_eye_m,
            key_light: daylight.key_light,
            sky_light: daylight.sky_light,
        }
    }

    /// The point of the cloud texture that is straight above or below the eye.
    pub(super) fn uv_at_eye(&self) -> Vec2 {
        Vec2::new(self.pattern.u_row[3].rem_euclid(1.0), self.pattern.v_row[3].rem_euclid(1.0))
    }

    /// The faces that the eye can see. From inside the layer it can see both.
    pub(crate) fn visible_faces(&self) -> impl Iterator<Item = CloudFace> {
        let mut underside = None;
        let mut top = None;
        if self.threshold < CLEAR_SKY_THRESHOLD {
            let top_above_eye_m = self.base_above_eye_m + THICKNESS_M;
            let sunlit = (self.sky_light + self.key_light * 0.62).min(Vec3::ONE);
            if top_above_eye_m > 0.0 {
                let overcast = ramp(self.threshold, 0.4, 0.0);
                underside = Some(CloudFace {
                    height_above_eye_m: self.base_above_eye_m,
                    lit_colour: sunlit * (1.0 - 0.2 * overcast),
                    shaded_colour: self.sky_light * 0.85 + self.key_light * 0.2,
                });
            }
            if self.base_above_eye_m < 0.0 {
                top = Some(CloudFace {
                    height_above_eye_m: top_above_eye_m,
                    lit_colour: sunlit,
                    shaded_colour: self.sky_light * 1.1 + self.key_light * 0.24,
                });
            }
        }
        [underside, top].into_iter().flatten()
    }
}
