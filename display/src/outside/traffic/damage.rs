//! How damage looks: a charred model, smoke, and for a destroyed entity flames.
//!
//! A plume follows from its entity's present state and the simulation's time alone, so every channel
//! and every replay draws the same one.

use std::f64::consts::TAU;

use glam::{DVec3, Vec3, vec3};
use ironbird_world::entity::{Damage, EntityState};
use ironbird_world::settings::View;
use ironbird_world::wgs84::Vertical;

use crate::outside::atmosphere::Atmosphere;
use crate::outside::unlit::ColouredVertex;
use crate::scene::{Frustum, Scene};

/// Only the nearest entities have plumes.
const MAX_PLUMES: usize = 12;
/// A puff is a fan of this many triangles, which fades from its middle to its rim.
const PUFF_SIDES: u32 = 8;
/// A plume rises by this many of its entity's radii in a second.
const RISE_RADII_PS: f64 = 0.7;
/// A puff strays to the side by up to this share of its radius.
const SCATTER: f64 = 0.35;
/// Stepping round by this angle spreads the puffs evenly, with no pattern that the eye finds.
const GOLDEN_ANGLE_RAD: f64 = 2.399_963;

/// A stream of puffs. Its sizes are in radii of its entity.
struct Plume {
    puffs: u32,
    /// A puff lasts this long behind an entity that is at rest.
    lifetime_s: f64,
    /// Behind a fast entity it lasts less, so that the puffs still touch.
    max_length: f64,
    start_radius: f64,
    end_radius: f64,
    opacity: f32,
    colour: Vec3,
    is_self_lit: bool,
}

const THIN_SMOKE: Plume = Plume {
    puffs: 28,
    lifetime_s: 4.0,
    max_length: 6.0,
    start_radius: 0.16,
    end_radius: 0.5,
    opacity: 0.4,
    colour: Vec3::splat(0.75),
    is_self_lit: false,
};
const DARK_SMOKE: Plume = Plume {
    puffs: 36,
    lifetime_s: 7.0,
    max_length: 11.0,
    start_radius: 0.24,
    end_radius: 0.9,
    opacity: 0.7,
    colour: Vec3::splat(0.16),
    is_self_lit: false,
};
const BLACK_SMOKE: Plume = Plume {
    start_radius: 0.35,
    end_radius: 1.3,
    opacity: 0.85,
    colour: Vec3::splat(0.05),
    ..DARK_SMOKE
};
const FLAMES: Plume = Plume {
    puffs: 10,
    lifetime_s: 1.2,
    max_length: 1.6,
    start_radius: 0.45,
    end_radius: 0.22,
    opacity: 0.95,
    colour: vec3(1.0, 0.42, 0.05),
    is_self_lit: true,
};

pub(super) fn charring(damage: Damage) -> f32 {
    match damage {
        Damage::None => 0.0,
        Damage::Slight => 0.2,
        Damage::Moderate => 0.5,
        Damage::Destroyed => 0.82,
    }
}

fn plumes_of(damage: Damage) -> &'static [Plume] {
    match damage {
        Damage::None => &[],
        Damage::Slight => &[THIN_SMOKE],
        Damage::Moderate => &[DARK_SMOKE],
        Damage::Destroyed => &[BLACK_SMOKE, FLAMES],
    }
}

/// Adds the triangles of the plumes, measured from the eye.
pub(super) fn add_plumes<'a>(
    triangles: &mut Vec<ColouredVertex>,
    scene: &Scene<'_>,
    frustum: &Frustum,
    atmosphere: &Atmosphere,
    nearest_first: impl Iterator<Item = &'a EntityState>,
) {
    // A pilot's own smoke would cover the view.
    let holds_the_eye = |entity: &EntityState| {
        scene.camera.view() == View::Cockpit && entity.id == scene.camera.entity
    };
    let smoking: Vec<_> = nearest_first
        .filter(|entity| {
            entity.damage() != Damage::None && !entity.id.is_drone() && !holds_the_eye(entity)
        })
        .take(MAX_PLUMES)
        .collect();
    for entity in smoking.into_iter().rev() {
        let source = Source {
            from_eye_m: entity.position() - frustum.eye_ecef_m,
            radius_m: scene.assets.model(entity).radius_m,
            velocity_mps: entity.velocity_ecef_mps.into(),
            up: Vertical::through(entity.position()).up_ecef,
        };
        for plume in plumes_of(entity.damage()) {
            let light = if plume.is_self_lit { Vec3::ONE } else { atmosphere.sky_light };
            plume.add_puffs(triangles, &source, scene.time_s(), light);
        }
    }
}

/// The entity that a plume comes from.
struct Source {
    from_eye_m: DVec3,
    radius_m: f64,
    velocity_mps: DVec3,
    up: DVec3,
}

impl Plume {
    /// The oldest puff comes first, so that the newest covers it.
    fn add_puffs(
        &self,
        triangles: &mut Vec<ColouredVertex>,
        source: &Source,
        time_s: f64,
        light: Vec3,
    ) {
        let drift_mps = source.up * RISE_RADII_PS * source.radius_m - source.velocity_mps;
        let whole_drift_m =
            (drift_mps * self.lifetime_s).clamp_length_max(self.max_length * source.radius_m);
        let (across, beside) = whole_drift_m.normalize_or(source.up).any_orthonormal_pair();
        let emitted = time_s / self.lifetime_s * f64::from(self.puffs);
        for index in (0..self.puffs).rev().map(f64::from) {
            let age = (index + emitted.fract()) / f64::from(self.puffs);
            let radius_m =
                source.radius_m * (self.start_radius + (self.end_radius - self.start_radius) * age);
            // A puff keeps its number as it ages, and so keeps to its side.
            let (sine, cosine) = ((emitted.floor() - index) * GOLDEN_ANGLE_RAD).sin_cos();
            let scatter_m = (across * cosine + beside * sine) * SCATTER * radius_m;
            let centre_m = source.from_eye_m + whole_drift_m * age + scatter_m;
            // A puff that the eye is in fades, or it would fill the whole screen.
            let nearness = (centre_m.length() / radius_m - 2.0).clamp(0.0, 1.0);
            let opacity = self.opacity * ((1.0 - age) * nearness) as f32;
            if opacity > 0.0 {
                add_puff(triangles, centre_m, radius_m, self.colour * light, opacity);
            }
        }
    }
}

/// Adds a disc that faces the eye.
fn add_puff(
    triangles: &mut Vec<ColouredVertex>,
    centre_m: DVec3,
    radius_m: f64,
    colour: Vec3,
    opacity: f32,
) {
    let (across, beside) = centre_m.normalize().any_orthonormal_pair();
    let vertex = |position_m: DVec3, opacity| ColouredVertex {
        position: position_m.as_vec3().into(),
        colour: colour.extend(opacity).into(),
    };
    let rim = |side: u32| {
        let (sine, cosine) = (TAU * f64::from(side) / f64::from(PUFF_SIDES)).sin_cos();
        vertex(centre_m + (across * cosine + beside * sine) * radius_m, 0.0)
    };
    for side in 0..PUFF_SIDES {
        triangles.extend([vertex(centre_m, opacity), rim(side), rim(side + 1)]);
    }
}
