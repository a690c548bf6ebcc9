//! What grows on the ground, by its height and slope: fields, woods, pasture, rock and snow, with
//! villages and water. It is all invented, and is only paint. A pilot judges height and speed by it.

use glam::{DVec2, DVec3, Vec3, vec3};
use ironbird_world::terrain::Terrain;

use crate::noise::{chance, hash, ramp, smooth, split};

const CROPS: [Vec3; 10] = [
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
const FARMLAND: Vec3 = vec3(0.355, 0.435, 0.215);
const GRASS: Vec3 = vec3(0.33, 0.45, 0.20);
const WOOD: Vec3 = vec3(0.125, 0.225, 0.125);
const PASTURE: Vec3 = vec3(0.38, 0.42, 0.23);
const ROCK: Vec3 = vec3(0.46, 0.43, 0.40);
const SNOW: Vec3 = vec3(0.90, 0.91, 0.94);
const ROAD: Vec3 = vec3(0.52, 0.51, 0.47);
const WATER: Vec3 = vec3(0.16, 0.31, 0.40);
const ROOFS: [Vec3; 4] = [
    vec3(0.56, 0.30, 0.22),
    vec3(0.36, 0.34, 0.34),
    vec3(0.76, 0.74, 0.69),
    vec3(0.48, 0.28, 0.23),
];
/// Fields lie in blocks of this size, with a lane or a hedge between them.
const BLOCK_M: DVec2 = DVec2::new(520.0, 380.0);
const PLOT_M: f64 = 30.0;

pub(crate) struct Spot {
    pub(crate) on_face_m: DVec2,
    pub(crate) up_ecef: DVec3,
    pub(crate) altitude_m: f64,
    /// The sine of its tilt.
    pub(crate) slope: f32,
    /// Above 0 in a gully, and below on a ridge.
    pub(crate) hollow: f32,
}

/// Paints one tile.
pub(crate) struct Land<'a> {
    terrain: &'a Terrain,
    texel_m: f32,
}

impl<'a> Land<'a> {
    pub(crate) fn new(terrain: &'a Terrain, texel_m: f64) -> Self {
        Self { terrain, texel_m: texel_m as f32 }
    }

    /// How much of a pattern of this size a texel can hold. Finer ones give way to their mean.
    fn sharpness(&self, size_m: f64) -> f32 {
        ramp(size_m as f32 / self.texel_m, 0.8, 2.5)
    }

    /// From -0.5 to 0.5.
    fn mottle(&self, point_m: DVec2, size_m: f64) -> f32 {
        let sharpness = self.sharpness(size_m);
        if sharpness == 0.0 {
            0.0
        } else {
            (smooth(point_m / size_m, size_m as u32) - 0.5) * sharpness
        }
    }

    /// The share of a texel that a line of this width takes, when it passes at this distance.
    fn line(&self, distance_m: f32, width_m: f32) -> f32 {
        ((width_m / 2.0 - distance_m) / self.texel_m + 0.5)
            .clamp(0.0, (width_m / self.texel_m).min(1.0))
    }

    /// `point_m` has been bent, so that the hedges do not all run the same two ways.
    fn fields(&self, point_m: DVec2) -> Vec3 {
        let sharpness = self.sharpness(220.0);
        if sharpness == 0.0 {
            return FARMLAND;
        }
        let row = split(point_m / BLOCK_M).0[1];
        let ([column, _], inside) =
            split(point_m / BLOCK_M + DVec2::X * f64::from(chance(row, 0, 1)));
        let (plan, sides_m) = (hash(column, row, 2), BLOCK_M.as_vec2().to_array());
        let (across, along) = if plan % 2 == 0 { (0, 1) } else { (1, 0) };
        let strips = (2 + (plan >> 4) % 4) as f32;
        let (strip, share) = ((inside[across] * strips) as i64, inside[across] * strips % 1.0);
        let cut = chance(strip, column ^ row << 16, 3) * 1.3 + 0.2;
        let field = hash(2 * strip + i64::from(inside[along] > cut), plan.into(), 4);
        let to_edge = |share: f32| share.min(1.0 - share);
        let furrows =
            1.0 + 0.09 * self.mottle(DVec2::from([point_m[across], point_m[along] / 25.0]), 9.0);
        let crop = CROPS[field as usize % CROPS.len()]
            * (0.93 + 0.14 * chance(field.into(), 0, 5))
            * furrows;
        let inner_m = (to_edge(share) * sides_m[across] / strips)
            .min((inside[along] - cut).abs() * sides_m[along]);
        let hedge =
            self.line(to_edge(inside[0]) * sides_m[0], 11.0 + 14.0 * self.mottle(point_m, 14.0));
        let lane = self.line(to_edge(inside[1]) * sides_m[1], 6.0);
        let colour = crop.lerp(WOOD, (0.45 * self.line(inner_m, 4.0)).max(hedge));
        FARMLAND.lerp(colour.lerp(if row % 3 == 0 { ROAD } else { WOOD }, lane), sharpness)
    }

    /// With the brightness of its lamps.
    fn village(&self, point_m: DVec2) -> (Vec3, f32) {
        let ([x, y], inside) = split(point_m / PLOT_M);
        let [across_m, along_m] = inside.map(|share| (share - 0.5).abs() * PLOT_M as f32);
        let (plot, sharpness) = (hash(x, y, 6), self.sharpness(PLOT_M));
        let house = self.line(across_m, 11.0 + (plot >> 8 & 7) as f32)
            * self.line(along_m, 11.0 + (plot >> 12 & 7) as f32);
        let is_street = x % 4 == 0 || y % 5 == 0;
        let own = match plot % 5 {
            _ if is_street => {
                GRASS.lerp(ROAD * 0.8, self.line(if x % 4 == 0 { across_m } else { along_m }, 9.0))
            }
            0 => GRASS.lerp(WOOD, house),
            roof => GRASS.lerp(ROOFS[roof as usize - 1], house),
        };
        let lamp = f32::from(is_street && plot % 3 > 0)
            * ramp(across_m.hypot(along_m), 6.0 + self.texel_m, 0.0);
        let far_lamps = 0.16 + 0.5 * self.mottle(point_m, 70.0) + 0.3 * self.mottle(point_m, 260.0);
        (
            vec3(0.42, 0.41, 0.32).lerp(own, sharpness),
            far_lamps.max(0.0) * (1.0 - 0.85 * sharpness) + lamp * sharpness,
        )
    }

    /// The tree line and the snow line, above the ellipsoid. Generated mountains have their own.
    fn limits_m(&self, spot: &Spot) -> [f64; 2] {
        match self.terrain.elevation() {
            None => [600.0, 900.0].map(|above_m| self.terrain.floor_m() + above_m),
            Some(_) => [4100.0, 5000.0]
                .map(|tropical_m| tropical_m - 5200.0 * spot.up_ecef.z.abs().powi(3)),
        }
    }

    fn lowland(&self, spot: &Spot, from_runway_m: f32) -> (Vec3, f32) {
        let point_m = spot.on_face_m;
        let bend =
            DVec2::new(smooth(point_m / 2100.0, 7).into(), smooth(point_m / 2100.0, 8).into());
        let bent_m = DVec2::new(0.91, 0.42).rotate(point_m) + bend * 520.0;
        let settled = self.mottle(bent_m, 1150.0) + 0.22 * self.mottle(point_m, 170.0)
            - ramp(from_runway_m, 700.0, 350.0);
        let (mut colour, mut lamps, settled) =
            (self.fields(bent_m), 0.0, ramp(settled, 0.33, 0.35));
        if settled > 0.0 {
            let (built, lit) = self.village(bent_m);
            (colour, lamps) = (colour.lerp(built, settled), lit * settled);
        }
        let mown =
            GRASS * (1.0 + 0.12 * self.mottle(point_m, 45.0) + 0.1 * self.mottle(point_m, 7.0));
        (colour.lerp(mown, self.line(from_runway_m, 480.0)), lamps)
    }

    /// The sea where real ground is at its level, and rivers and lakes on the floors of generated valleys.
    fn water(&self, spot: &Spot, from_runway_m: f32) -> f32 {
        let site = self.terrain.site();
        if self.terrain.elevation().is_some() {
            let is_sea = (spot.altitude_m - site.geoid_height_m).abs() < 0.3;
            return (is_sea && from_runway_m > 250.0).into();
        }
        let dry = ramp((spot.altitude_m - self.terrain.floor_m()) as f32, 0.0, 4.0).max(ramp(
            from_runway_m,
            900.0,
            500.0,
        ));
        if dry == 1.0 {
            return 0.0;
        }
        let mottle = |size_m| self.mottle(spot.on_face_m, size_m);
        let (broad, fine) = (mottle(7300.0), 0.1 * mottle(1300.0) + 0.02 * mottle(310.0));
        let river =
            self.line((broad + fine).abs() * 7000.0 + dry * 60.0, 80.0) * self.sharpness(1500.0);
        let lake = mottle(3900.0) + 2.0 * fine - dry * 0.3;
        river.max(((lake - 0.36) * 3000.0 / self.texel_m).clamp(0.0, 1.0))
    }

    /// Its colour, and the brightness of its lamps.
    pub(crate) fn cover(&self, spot: &Spot) -> (Vec3, f32) {
        let mottle = |size_m| self.mottle(spot.on_face_m, size_m);
        let (broad, middling, fine) = (mottle(1500.0), mottle(330.0), mottle(75.0));
        let (patchy, speckle) =
            (0.55 * broad + 0.3 * middling + 0.15 * fine, mottle(13.0) + 0.6 * mottle(3.0));
        let [above_trees_m, above_snow_m] =
            self.limits_m(spot).map(|limit_m| (spot.altitude_m - limit_m) as f32);
        let from_runway_m = if self.terrain.is_solid() {
            self.terrain.beyond_runway_m(spot.up_ecef) as f32
        } else {
            f32::MAX
        };

        let wild = ramp(spot.slope + 0.12 * patchy, 0.1, 0.14).max(ramp(
            above_trees_m + 200.0 * patchy,
            -330.0,
            -280.0,
        ));
        let open = PASTURE * (1.0 + 0.3 * middling + 0.2 * fine)
            - vec3(0.05, 0.0, 0.03) * ramp(above_trees_m, 0.0, -300.0);
        let (farmed, lamps) =
            if wild < 1.0 { self.lowland(spot, from_runway_m) } else { (open, 0.0) };
        let wooded = patchy - 0.21 + 0.42 * ramp(spot.slope, 0.04, 0.3) + spot.hollow
            - ramp(above_trees_m, -170.0, 170.0) * 0.6;
        let wooded = ramp(
            wooded + 0.03 * speckle - ramp(from_runway_m, 600.0, 250.0),
            -0.01 - self.texel_m / 3000.0,
            0.01 + self.texel_m / 3000.0,
        );
        let bare =
            ramp(spot.slope + 0.35 * patchy + above_trees_m / 1100.0 - spot.hollow, 0.52, 0.68);
        let snowy = ramp(
            above_snow_m + 330.0 * patchy + 1100.0 * spot.hollow
                - 420.0 * (spot.slope - 0.45).max(0.0),
            -25.0,
            25.0,
        );
        let water = self.water(spot, from_runway_m);
        let colour = (farmed.lerp(open, wild) * (1.0 + 0.1 * speckle + 0.12 * broad))
            .lerp(WOOD * (1.0 + 0.7 * speckle + 0.45 * fine + 0.3 * middling), wooded)
            .lerp(ROCK * (1.0 + 0.3 * fine + 0.25 * speckle + 0.2 * middling), bare)
            .lerp(SNOW, snowy)
            .lerp(WATER, water);
        let shaded = colour * (1.0 - (1.3 * spot.hollow).clamp(-0.1, 0.25));
        (shaded, lamps * (1.0 - wild.max(wooded).max(water)))
    }
}
