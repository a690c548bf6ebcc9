//! The colour of an entity's light and trail.

use glam::{Vec3, vec3};
use ironbird_world::entity::EntityId;

use crate::scene::Scene;

/// Steps of the golden ratio keep the hues of any run of entities well apart.
const HUE_STEP: f64 = 0.618_034;
const FIRST_HUE: f64 = 0.47;

/// The colour of the entity's `light.red`, `light.green` and `light.blue`. An entity that has none
/// of those gets a hue from its id.
pub(super) fn entity_colour(scene: &Scene<'_>, id: EntityId) -> Vec3 {
    match ["light.red", "light.green", "light.blue"].map(|name| scene.value(id, name)) {
        [None, None, None] => {
            colour_of_hue((f64::from(id.0) * HUE_STEP + FIRST_HUE).fract() as f32)
        }
        parts => parts.map(|part| part.unwrap_or(0.0).clamp(0.0, 1.0) as f32).into(),
    }
}

/// A bright and almost saturated colour, for a hue from 0 to 1.
fn colour_of_hue(hue: f32) -> Vec3 {
    let phases = vec3(0.0, 4.0, 2.0);
    phases.map(|phase| (((hue * 6.0 + phase) % 6.0 - 3.0).abs() - 1.0).clamp(0.15, 1.0))
}
