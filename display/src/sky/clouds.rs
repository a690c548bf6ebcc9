//! The cloud layer: a pattern that is fixed to the ground, on a sheet that follows the Earth's curve.

use glam::{DVec3, Vec3};
use ironbird_scenery::noise::ramp;
use ironbird_world::wgs84::Geodetic;

use crate::scene::Scene;
use crate::view::View;

pub(super) const THICKNESS_M: f32 = 300.0;
/// The pattern repeats after this distance.
const SIZE_M: f64 = 36_000.0;

/// The clouds as one eye sees them. A pattern is two rows that take a point from the eye to the texture.
pub(crate) struct Layer {
    /// The density at which cloud begins.
    pub(crate) threshold: f32,
    /// For the ground: of the cloud whose shadow falls there.
    pub(crate) shadow_pattern: [[f32; 4]; 2],
    pub(super) pattern: [[f32; 4]; 2],
    /// Above the eye.
    pub(crate) base_m: f32,
    light: [Vec3; 2],
}

impl Layer {
    pub(super) fn new(
        scene: &Scene<'_>,
        view: &View,
        (cover, base_m): (f32, f32),
        beam: DVec3,
        light: [Vec3; 2],
    ) -> Self {
        let (site, up) = (scene.world.terrain.site(), view.vertical.up_ecef);
        let ecef_from_ned =
            Geodetic::from_degrees(site.latitude_deg, site.longitude_deg, 0.0).ecef_from_ned();
        let pattern = |shift_m: DVec3| {
            [DVec3::X, DVec3::Y].map(|axis| ecef_from_ned * axis / SIZE_M).map(|row| {
                row.extend(row.dot(view.eye_ecef_m + shift_m).fract()).as_vec4().to_array()
            })
        };
        let above_ground_m =
            view.vertical.altitude_m + f64::from(base_m) - scene.world.terrain.floor_m();
        Self {
            // An edge is soft, so the middle of it is where the cover is measured.
            threshold: 0.93 - cover + ramp(cover, 0.05, 0.0) * 0.12 - ramp(cover, 0.85, 1.0) * 0.13,
            shadow_pattern: pattern(beam * above_ground_m / beam.dot(up).max(0.2)),
            pattern: pattern(DVec3::ZERO),
            base_m,
            light,
        }
    }

    /// The eye's place in the pattern.
    pub(super) fn overhead(&self) -> [f32; 2] {
        self.pattern.map(|row| row[3].rem_euclid(1.0))
    }

    /// The faces that can be seen: each with its height above the eye, and its lit and shaded colours.
    pub(super) fn faces(&self) -> impl Iterator<Item = (f32, [Vec3; 2])> {
        let ([beam, sky], top_m) = (self.light, self.base_m + THICKNESS_M);
        let lit = (sky * 1.0 + beam * 0.62).min(Vec3::ONE);
        let solid = ramp(self.threshold, 0.4, 0.0);
        let (underside, top) =
            ([lit * (1.0 - 0.2 * solid), sky * 0.85 + beam * 0.2], [lit, sky * 1.1 + beam * 0.24]);
        let faces = [
            (top_m > 0.0).then_some((self.base_m, underside)),
            (self.base_m < 0.0).then_some((top_m, top)),
        ];
        faces.into_iter().flatten().filter(|_| self.threshold < 1.03)
    }
}
