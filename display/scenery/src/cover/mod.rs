//! Paints the land cover by the ground's height and slope: fields, woods, pasture, rock and snow,
//! with villages and water.
//!
//! It is all invented, and is only paint, by which a pilot judges height and speed. Numbers that
//! have no name are sizes, weights and thresholds of noise, which set only how it looks.

mod brush;
mod lowland;
mod palette;

use brush::{Brush, Paint};
use glam::{DVec2, DVec3};
use ironbird_world::terrain::Terrain;
use lowland::paint_lowland;
use palette::{LOW_PASTURE_TINT, PASTURE, ROCK, SNOW, WATER, WOOD};

use crate::noise::ramp;

/// On generated mountains, the tree line is this far above the airfield.
const GENERATED_TREE_LINE_M: f64 = 600.0;
/// On generated mountains, the snow line is this far above the airfield.
const GENERATED_SNOW_LINE_M: f64 = 900.0;
const EQUATORIAL_TREE_LINE_M: f64 = 4100.0;
const EQUATORIAL_SNOW_LINE_M: f64 = 5000.0;
/// On real ground, both lines are lower by this much times the cube of the latitude's sine.
const POLAR_DROP_M: f64 = 5200.0;

/// Real ground that is within this height of sea level is painted as sea.
const SEA_LEVEL_TOLERANCE_M: f64 = 0.3;
/// Ground within this distance of the runway is levelled, and is never painted as sea.
const DRY_RUNWAY_MARGIN_M: f32 = 250.0;
/// Generated ground has rivers and lakes up to this height above the airfield.
const VALLEY_FLOOR_DEPTH_M: f32 = 4.0;
const RIVER_WIDTH_M: f32 = 80.0;

/// A point of the ground, with all that decides what covers it.
pub(crate) struct GroundPoint {
    /// The coordinates on the cube's face, in which the patterns are drawn.
    pub(crate) on_face_m: DVec2,
    pub(crate) up_ecef: DVec3,
    pub(crate) altitude_m: f64,
    /// The sine of the ground's tilt.
    pub(crate) slope: f32,
    /// This is above 0 in a gully, and below 0 on a ridge.
    pub(crate) concavity: f32,
}

/// The altitudes above the ellipsoid at which trees end and snow begins.
struct VegetationLimits {
    tree_line_m: f64,
    snow_line_m: f64,
}

/// Noise of several sizes at one point. It roughens the borders and the colours of the cover.
struct Variation {
    broad: f32,
    medium: f32,
    fine: f32,
    /// A sum of the three above, which moves the borders between kinds of cover.
    patches: f32,
    /// The finest noise, at the size of single trees and rocks.
    speckle: f32,
}

impl Variation {
    #[inline]
    fn at(brush: Brush, point_m: DVec2) -> Self {
        let broad = brush.noise(point_m, 1500.0);
        let medium = brush.noise(point_m, 330.0);
        let fine = brush.noise(point_m, 75.0);
        let patches = 0.55 * broad + 0.3 * medium + 0.15 * fine;
        let speckle = brush.noise(point_m, 13.0) + 0.6 * brush.noise(point_m, 3.0);
        Self { broad, medium, fine, patches, speckle }
    }
}

/// How much of a texel each kind of cover takes, from 0 to 1. Each is painted over those before it,
/// and the first over the lowland.
struct CoverShares {
    pasture: f32,
    wood: f32,
    rock: f32,
    snow: f32,
    water: f32,
}

/// Paints the texels of one tile.
pub(crate) struct Painter<'a> {
    terrain: &'a Terrain,
    brush: Brush,
}

impl<'a> Painter<'a> {
    pub(crate) fn new(terrain: &'a Terrain, texel_m: f64) -> Self {
        Self { terrain, brush: Brush { texel_m: texel_m as f32 } }
    }

    /// Returns what the texel at `point` shows.
    pub(crate) fn paint(&self, point: &GroundPoint) -> Paint {
        let variation = Variation::at(self.brush, point.on_face_m);
        let Variation { broad, medium, fine, patches, speckle } = variation;
        let limits = self.vegetation_limits(point);
        let above_trees_m = (point.altitude_m - limits.tree_line_m) as f32;
        let above_snow_m = (point.altitude_m - limits.snow_line_m) as f32;
        let from_runway_m = if self.terrain.is_solid() {
            self.terrain.distance_from_runway_m(point.up_ecef) as f32
        } else {
            f32::MAX
        };
        let shares = CoverShares {
            pasture: pasture_share(point, patches, above_trees_m),
            wood: self.wood_share(point, &variation, above_trees_m, from_runway_m),
            rock: rock_share(point, patches, above_trees_m),
            snow: snow_share(point, patches, above_snow_m),
            water: self.water_share(point, from_runway_m),
        };

        let pasture = PASTURE * (1.0 + 0.3 * medium + 0.2 * fine)
            - LOW_PASTURE_TINT * ramp(above_trees_m, 0.0, -300.0);
        // The lowland is the costliest part, so it is left out where pasture hides it.
        let lowland = if shares.pasture < 1.0 {
            paint_lowland(self.brush, point.on_face_m, from_runway_m)
        } else {
            Paint::unlit(pasture)
        };
        let open_land =
            lowland.colour.lerp(pasture, shares.pasture) * (1.0 + 0.1 * speckle + 0.12 * broad);
        let wood = WOOD * (1.0 + 0.7 * speckle + 0.45 * fine + 0.3 * medium);
        let rock = ROCK * (1.0 + 0.3 * fine + 0.25 * speckle + 0.2 * medium);
        let colour = open_land
            .lerp(wood, shares.wood)
            .lerp(rock, shares.rock)
            .lerp(SNOW, shares.snow)
            .lerp(WATER, shares.water);

        let ambient_occlusion = (1.3 * point.concavity).clamp(-0.1, 0.25);
        let uninhabited_share = shares.pasture.max(shares.wood).max(shares.water);
        Paint {
            colour: colour * (1.0 - ambient_occlusion),
            lamp_brightness: lowland.lamp_brightness * (1.0 - uninhabited_share),
        }
    }

    fn vegetation_limits(&self, point: &GroundPoint) -> VegetationLimits {
        if self.terrain.elevation().is_none() {
            let airfield_m = self.terrain.airfield_height_m();
            return VegetationLimits {
                tree_line_m: airfield_m + GENERATED_TREE_LINE_M,
                snow_line_m: airfield_m + GENERATED_SNOW_LINE_M,
            };
        }
        let drop_m = POLAR_DROP_M * point.up_ecef.z.abs().powi(3);
        VegetationLimits {
            tree_line_m: EQUATORIAL_TREE_LINE_M - drop_m,
            snow_line_m: EQUATORIAL_SNOW_LINE_M - drop_m,
        }
    }

    /// Woods grow on slopes and in gullies, below the tree line and away from the runway.
    fn wood_share(
        &self,
        point: &GroundPoint,
        variation: &Variation,
        above_trees_m: f32,
        from_runway_m: f32,
    ) -> f32 {
        let on_slope = 0.42 * ramp(point.slope, 0.04, 0.3);
        let above_tree_line = ramp(above_trees_m, -170.0, 170.0) * 0.6;
        let near_runway = ramp(from_runway_m, 600.0, 250.0);
        let suitability = variation.patches - 0.21 + on_slope + point.concavity - above_tree_line
            + 0.03 * variation.speckle
            - near_runway;
        // A wood's edge is softer where texels are larger.
        let edge_softness = 0.01 + self.brush.texel_m / 3000.0;
        ramp(suitability, -edge_softness, edge_softness)
    }

    /// Real ground has sea where it is at sea level. Generated ground has rivers and lakes on the
    /// floors of its valleys.
    fn water_share(&self, point: &GroundPoint, from_runway_m: f32) -> f32 {
        if self.terrain.elevation().is_some() {
            let above_sea_m = point.altitude_m - self.terrain.site().geoid_height_m;
            let is_sea =
                above_sea_m.abs() < SEA_LEVEL_TOLERANCE_M && from_runway_m > DRY_RUNWAY_MARGIN_M;
            return is_sea.into();
        }
        let above_airfield_m = (point.altitude_m - self.terrain.airfield_height_m()) as f32;
        let near_runway = ramp(from_runway_m, 900.0, 500.0);
        let dryness = ramp(above_airfield_m, 0.0, VALLEY_FLOOR_DEPTH_M).max(near_runway);
        if dryness == 1.0 {
            return 0.0;
        }
        let noise = |size_m| self.brush.noise(point.on_face_m, size_m);
        let meander = 0.1 * noise(1300.0) + 0.02 * noise(310.0);
        // A river follows the line on which broad noise is zero.
        let from_river_m = (noise(7300.0) + meander).abs() * 7000.0 + dryness * 60.0;
        let river =
            self.brush.line_coverage(from_river_m, RIVER_WIDTH_M) * self.brush.sharpness(1500.0);
        // A lake lies where other noise is above a threshold, and its shore is about a texel wide.
        let lake_noise = noise(3900.0) + 2.0 * meander - dryness * 0.3;
        let lake = ((lake_noise - 0.36) * 3000.0 / self.brush.texel_m).clamp(0.0, 1.0);
        river.max(lake)
    }
}

/// Ground that is too steep or too high to farm is pasture.
fn pasture_share(point: &GroundPoint, patches: f32, above_trees_m: f32) -> f32 {
    let too_steep = ramp(point.slope + 0.12 * patches, 0.1, 0.14);
    let too_high = ramp(above_trees_m + 200.0 * patches, -330.0, -280.0);
    too_steep.max(too_high)
}

/// Rock shows on steep ground and on ridges, and more readily above the tree line.
fn rock_share(point: &GroundPoint, patches: f32, above_trees_m: f32) -> f32 {
    let exposure = point.slope + 0.35 * patches + above_trees_m / 1100.0 - point.concavity;
    ramp(exposure, 0.52, 0.68)
}

/// Snow reaches lower in gullies, and does not hold on cliffs.
fn snow_share(point: &GroundPoint, patches: f32, above_snow_m: f32) -> f32 {
    let cliff_penalty_m = 420.0 * (point.slope - 0.45).max(0.0);
    let above_local_line_m =
        above_snow_m + 330.0 * patches + 1100.0 * point.concavity - cliff_penalty_m;
    ramp(above_local_line_m, -25.0, 25.0)
}
