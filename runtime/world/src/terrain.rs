//! The height of the ground. The aircraft and the displays ask the same function.

use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3};

use crate::attitude::Euler;
use crate::elevation::Tiles;
use crate::settings::{Runway, Site};
use crate::wgs84::{Geodetic, SEMI_MAJOR_AXIS_M};

/// The most that generated ground rises above the site's elevation.
const RELIEF_M: f64 = 1400.0;

/// The ground is level out to here from the origin, and at its full height beyond twice this.
const PLAIN_RADIUS_M: f64 = 3000.0;
const RANGE_SPACING_M: f64 = 17_000.0;
const RIDGE_SPACING_M: f64 = 5200.0;
const OCTAVES: u64 = 7;
/// Real ground is levelled this far beyond the runway, and has its own height this much further.
const LEVELLED_M: f64 = 250.0;

/// What a wheel rolls on.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Surface {
    /// Dry asphalt or concrete.
    Paved,
    /// The same, in rain.
    Wet,
    /// The same, frozen over.
    Ice,
    /// All that is not runway.
    Grass,
}

impl Surface {
    /// Each with its name, in the order of their discriminants.
    pub const ALL: [(Self, &str); 4] =
        [(Self::Paved, "paved"), (Self::Wet, "wet"), (Self::Ice, "ice"), (Self::Grass, "grass")];
}

/// The ground of a [`Site`], defined over the whole Earth.
#[derive(Clone, Debug)]
pub struct Terrain {
    site: Site,
    origin_up_ecef: DVec3,
    floor_m: f64,
    range_m: [f64; 2],
    runway_from_ecef: DQuat,
    tiles: Arc<Tiles>,
}

impl Terrain {
    /// The ground that `site` describes. If that is of tiles, it has none yet.
    pub fn new(site: &Site) -> Self {
        let origin = Geodetic::from_degrees(site.latitude_deg, site.longitude_deg, 0.0);
        let along = Euler { yaw_rad: site.runway.heading_deg.to_radians(), ..Euler::default() };
        let floor_m = site.elevation_m + site.geoid_height_m;
        let relief_m = if site.terrain == Site::GENERATED { RELIEF_M } else { 0.0 };
        Self {
            site: *site,
            origin_up_ecef: origin.vertical().up_ecef,
            floor_m,
            range_m: [floor_m, floor_m + relief_m],
            runway_from_ecef: (origin.ecef_from_ned() * along.reference_from_body()).inverse(),
            tiles: Arc::default(),
        }
    }

    /// The same, with real elevation. Where there is no tile, it is level with the airfield.
    #[must_use]
    pub fn with_tiles(self, tiles: Tiles) -> Self {
        let span = |[low, high]: [i16; 2], height| [low.min(height), high.max(height)];
        let [low, high] = tiles.heights_m().fold([i16::MAX, i16::MIN], span);
        let [low_m, high_m] = [low, high].map(|msl_m| f64::from(msl_m) + self.site.geoid_height_m);
        let range_m = [low_m.min(self.floor_m), high_m.max(self.floor_m)];
        Self { range_m, tiles: Arc::new(tiles), ..self }
    }

    /// What it was made from.
    pub fn site(&self) -> &Site {
        &self.site
    }

    /// Its real elevation, if it is of that sort.
    pub fn tiles(&self) -> Option<&Tiles> {
        (self.site.terrain == Site::TILES).then_some(&self.tiles)
    }

    /// Whether there is any ground to stand on or to hit.
    pub fn is_solid(&self) -> bool {
        self.site.terrain != Site::NO_TERRAIN
    }

    /// How far a place is beyond the runway's edges, where the ellipsoid's normal is `up_ecef`.
    pub fn beyond_runway_m(&self, up_ecef: DVec3) -> f64 {
        let offset_m = (self.runway_from_ecef * up_ecef + DVec3::Z) * SEMI_MAJOR_AXIS_M;
        let Runway { length_m, width_m, .. } = self.site.runway;
        (offset_m.abs() - DVec3::new(length_m / 2.0, width_m / 2.0, 5.0)).max(DVec3::ZERO).length()
    }

    /// The normal of the ellipsoid at a point that is given along the runway from its middle, and
    /// to the right of it.
    pub fn by_runway(&self, offset_m: DVec2) -> DVec3 {
        (self.runway_from_ecef.inverse() * offset_m.extend(-SEMI_MAJOR_AXIS_M)).normalize()
    }

    /// What the ground is made of, where the ellipsoid's normal is `up_ecef`.
    pub fn surface(&self, up_ecef: DVec3) -> Surface {
        let offset_m = self.runway_from_ecef * up_ecef * SEMI_MAJOR_AXIS_M;
        let Runway { length_m, width_m, surface, .. } = self.site.runway;
        let inside = offset_m.x.abs() < length_m / 2.0
            && offset_m.y.abs() < width_m / 2.0
            && offset_m.z < 0.0;
        Surface::ALL.get(surface as usize).filter(|_| inside).map_or(Surface::Grass, |all| all.0)
    }

    /// The airfield, above the ellipsoid.
    pub fn floor_m(&self) -> f64 {
        self.floor_m
    }

    /// No ground is lower than the first, or higher than the second.
    pub fn range_m(&self) -> [f64; 2] {
        self.range_m
    }

    /// The ground's height above the ellipsoid, where the ellipsoid's normal is `up_ecef`.
    pub fn height_m(&self, up_ecef: DVec3) -> f64 {
        if let Some(msl_m) = self.tiles().and_then(|tiles| tiles.height_msl_m(up_ecef)) {
            let wild = smoothstep(self.beyond_runway_m(up_ecef) / LEVELLED_M - 1.0);
            return self.floor_m + (msl_m - self.site.elevation_m) * wild;
        }
        // Noise in three dimensions, cut by the sphere, has no seam and no pole.
        let point_m = up_ecef * SEMI_MAJOR_AXIS_M;
        let from_origin_m = point_m.distance(self.origin_up_ecef * SEMI_MAJOR_AXIS_M);
        if self.site.terrain != Site::GENERATED || from_origin_m <= PLAIN_RADIUS_M {
            return self.floor_m;
        }
        let ranges = smoothstep((noise(point_m / RANGE_SPACING_M, 0) + 0.3) / 0.65);
        let upland = ranges * smoothstep(from_origin_m / PLAIN_RADIUS_M / 2.0 - 0.5);
        if upland == 0.0 {
            return self.floor_m;
        }
        self.floor_m + RELIEF_M * upland * ridges(point_m / RIDGE_SPACING_M)
    }

    /// The ground's height, if a point at `altitude_m` would be below it.
    pub fn struck_at_m(&self, up_ecef: DVec3, altitude_m: f64) -> Option<f64> {
        if !self.is_solid() || altitude_m > self.range_m[1] {
            return None;
        }
        Some(self.height_m(up_ecef)).filter(|&ground_m| altitude_m < ground_m)
    }
}

/// Sharp crests and smooth valleys, from 0 to 1: each octave is weighted by the one before.
fn ridges(mut point: DVec3) -> f64 {
    let (mut sum, mut amplitude, mut weight) = (0.0, 0.55, 1.0);
    for octave in 1..=OCTAVES {
        let crest = (1.0 - 1.4 * noise(point, octave).abs()).max(0.0);
        let height = crest * crest * weight;
        sum += height * amplitude;
        weight = (height * 1.6).min(1.0);
        amplitude *= 0.45;
        point *= 2.03;
    }
    sum
}

/// Gradient noise, within about -1 to 1.
fn noise(point: DVec3, seed: u64) -> f64 {
    let cell = point.floor();
    let inside = point - cell;
    let blend = inside * inside * inside * (inside * (inside * 6.0 - 15.0) + 10.0);
    let corner = |x: f64, y: f64, z: f64| {
        let offset = DVec3::new(x, y, z);
        gradient(cell + offset, seed).dot(inside - offset)
    };
    let mix = |a: f64, b: f64, t: f64| a + (b - a) * t;
    let edge = |y, z| mix(corner(0.0, y, z), corner(1.0, y, z), blend.x);
    let face = |z| mix(edge(0.0, z), edge(1.0, z), blend.y);
    mix(face(0.0), face(1.0), blend.z)
}

fn gradient(corner: DVec3, seed: u64) -> DVec3 {
    let hash = corner.to_array().iter().fold(seed, |hash, &coordinate| {
        let mixed = (hash ^ coordinate as i64 as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mixed ^ (mixed >> 29)
    });
    let component = |shift: u32| f64::from((hash >> shift) as i16) / 32768.0;
    DVec3::new(component(0), component(16), component(32))
}

fn smoothstep(t: f64) -> f64 {
    let t = t.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terrain(kind: u64) -> Terrain {
        Terrain::new(&Site { elevation_m: 500.0, terrain: kind, ..Site::default() })
    }

    fn up(latitude_deg: f64, longitude_deg: f64) -> DVec3 {
        Geodetic::from_degrees(latitude_deg, longitude_deg, 0.0).vertical().up_ecef
    }

    #[test]
    fn ground_is_level_at_the_origin_and_mountainous_within_its_stated_relief() {
        let terrain = terrain(Site::GENERATED);
        assert_eq!(terrain.height_m(up(0.01, -0.01)), 500.0);
        let heights = (0..20_000).map(|step| terrain.height_m(up(0.1, f64::from(step) * 1e-3)));
        let highest = heights.inspect(|&height| assert!(height >= 500.0)).fold(0.0, f64::max);
        assert!((500.0 + RELIEF_M * 0.8..=500.0 + RELIEF_M).contains(&highest), "{highest}");
    }

    #[test]
    fn only_generated_ground_can_be_struck() {
        assert_eq!(terrain(Site::GENERATED).struck_at_m(up(0.0, 0.0), 499.0), Some(500.0));
        assert_eq!(terrain(Site::GENERATED).struck_at_m(up(0.0, 0.0), 501.0), None);
        assert_eq!(terrain(Site::NO_TERRAIN).struck_at_m(up(0.0, 0.0), 499.0), None);
    }
}
