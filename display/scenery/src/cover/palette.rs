//! The colours of the land cover, as red, green and blue from 0 to 1.

use glam::{Vec3, vec3};

pub(super) const CROPS: [Vec3; 10] = [
    vec3(0.29, 0.41, 0.18),
    vec3(0.35, 0.46, 0.20),
    vec3(0.25, 0.36, 0.17),
    vec3(0.40, 0.47, 0.23),
    vec3(0.56, 0.52, 0.30),
    vec3(0.43, 0.37, 0.26),
    vec3(0.31, 0.43, 0.22),
    vec3(0.47, 0.49, 0.25),
    vec3(0.33, 0.45, 0.18),
    vec3(0.27, 0.39, 0.20),
];
/// Fields have this colour where they are too small to show one by one.
pub(super) const DISTANT_FIELDS: Vec3 = vec3(0.355, 0.435, 0.215);
/// A village has this colour where its houses are too small to show one by one.
pub(super) const DISTANT_VILLAGE: Vec3 = vec3(0.42, 0.41, 0.32);
pub(super) const GRASS: Vec3 = vec3(0.33, 0.45, 0.20);
pub(super) const WOOD: Vec3 = vec3(0.125, 0.225, 0.125);
pub(super) const PASTURE: Vec3 = vec3(0.38, 0.42, 0.23);
/// This is taken off the colour of pasture well below the tree line, which makes it greener.
pub(super) const LOW_PASTURE_TINT: Vec3 = vec3(0.05, 0.0, 0.03);
pub(super) const ROCK: Vec3 = vec3(0.46, 0.43, 0.40);
pub(super) const SNOW: Vec3 = vec3(0.90, 0.91, 0.94);
pub(super) const ROAD: Vec3 = vec3(0.52, 0.51, 0.47);
pub(super) const WATER: Vec3 = vec3(0.16, 0.31, 0.40);
pub(super) const ROOFS: [Vec3; 4] = [
    vec3(0.56, 0.30, 0.22),
    vec3(0.36, 0.34, 0.34),
    vec3(0.76, 0.74, 0.69),
    vec3(0.48, 0.28, 0.23),
];
