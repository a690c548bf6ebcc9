//! Draws where entities have been, as ribbons that face the eye and fade with age.

use glam::{DVec3, Vec3};
use ironbird_world::entity::EntityState;
use ironbird_world::settings::View;

use super::colour::entity_colour;
use crate::outside::unlit::ColouredVertex;
use crate::scene::{Frustum, Scene, TrailHistory};

/// Only this many trails are drawn, which are those of the nearest entities.
const MAX_TRAILS: usize = 24;
const HALF_WIDTH_PX: f64 = 0.9;
const NEWEST_OPACITY: f32 = 0.8;

/// Gives the triangles of the trails, measured from the eye.
pub(super) fn ribbons<'a>(
    scene: &Scene<'_>,
    frustum: &Frustum,
    nearest_first: impl Iterator<Item = &'a EntityState>,
) -> Vec<ColouredVertex> {
    let mut triangles = Vec::new();
    if scene.camera.trails == 0 {
        return triangles;
    }
    // From the cockpit or from behind, the followed entity's trail would run through the eye.
    let hides_followed = matches!(scene.camera.view(), View::Cockpit | View::Chase);
    let has_trail = |entity: &&EntityState| {
        !(entity.id.is_drone() || hides_followed && entity.id == scene.camera.entity)
    };

    for entity in nearest_first.filter(has_trail).take(MAX_TRAILS) {
        let Some(points_ecef_m) = scene.trails.points_ecef_m(entity) else { continue };
        let colour = entity_colour(scene, entity.id);
        let mut newer = TrailPoint { from_eye_m: entity.position() - frustum.eye_ecef_m, age: 0 };
        for &point_ecef_m in points_ecef_m {
            let older =
                TrailPoint { from_eye_m: point_ecef_m - frustum.eye_ecef_m, age: newer.age + 1 };
            if let Some(sideways) = newer.from_eye_m.cross(older.from_eye_m).try_normalize() {
                let newer_left = newer.edge(-sideways, colour, frustum);
                let newer_right = newer.edge(sideways, colour, frustum);
                let older_left = older.edge(-sideways, colour, frustum);
                let older_right = older.edge(sideways, colour, frustum);
                triangles.extend([
                    newer_left,
                    older_left,
                    older_right,
                    newer_left,
                    older_right,
                    newer_right,
                ]);
            }
            newer = older;
        }
    }
    triangles
}

struct TrailPoint {
    from_eye_m: DVec3,
    /// How many points of the trail are newer.
    age: usize,
}

impl TrailPoint {
    /// The vertex on one edge of the ribbon. The ribbon has the same width in pixels at any
    /// distance.
    fn edge(&self, outward: DVec3, colour: Vec3, frustum: &Frustum) -> ColouredVertex {
        let aside_m = outward * self.from_eye_m.length() * HALF_WIDTH_PX / frustum.focal_px;
        let opacity = NEWEST_OPACITY * (1.0 - self.age as f32 / TrailHistory::MAX_POINTS as f32);
        ColouredVertex {
            position: (self.from_eye_m + aside_m).as_vec3().into(),
            colour: colour.extend(opacity).into(),
        }
    }
}
