//! The height of the ground. The aircraft and the displays ask the same function.

use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3};

use crate::attitude::Euler;
use crate::elevation::{Elevation, Location};
use crate::paving;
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

/// Generated ground stays under a surface that rises from each end of the runway at this gradient.
/// An approach at 3° has twice as much.
const APPROACH_GRADIENT: f64 = 0.025;
/// Its floor is this wide to each side at the runway, and widens by this share of its length.
const APPROACH_HALF_WIDTH_M: f64 = 300.0;
const APPROACH_SPLAY: f64 = 0.15;
/// Its sides rise at this gradient.
const APPROACH_SIDE_GRADIENT: f64 = 0.5;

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
    /// All that is not runway, taxiway or apron.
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
    elevation: Option<Arc<dyn Elevation>>,
}

impl Terrain {
    /// The ground that `site` describes. If that is of tiles, it is level until it is given them.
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
            elevation: None,
        }
    }

    /// The same, with real elevation.
    #[must_use]
    pub fn with_elevation(self, elevation: Arc<dyn Elevation>) -> Self {
        Self { elevation: Some(elevation), ..self }
    }

    /// What it was made from.
    pub fn site(&self) -> &Site {
        &self.site
    }

    /// Its real elevation, if it has any.
    pub fn elevation(&self) -> Option<&dyn Elevation> {
        self.elevation.as_deref()
    }

    /// Why each elevation tile that has turned out to be unreadable was so.
    pub fn read_errors(&self) -> Vec<String> {
        self.elevation().map(Elevation::read_errors).unwrap_or_default()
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
        let runway = &self.site.runway;
        let place_m = offset_m.truncate();
        let is_on_runway =
            place_m.x.abs() < runway.length_m / 2.0 && place_m.y.abs() < runway.width_m / 2.0;
        let is_paved = offset_m.z < 0.0 && (is_on_runway || paving::is_beside(runway, place_m));
        match Surface::ALL.get(runway.surface as usize) {
            Some(&(surface, _)) if is_paved => surface,
            _ => Surface::Grass,
        }
    }

    /// The airfield, above the ellipsoid.
    pub fn floor_m(&self) -> f64 {
        self.floor_m
    }

    /// No ground is lower than the first, or higher than the second.
    pub fn range_m(&self) -> [f64; 2] {
        let Some(elevation) = &self.elevation else { return self.range_m };
        let [low_m, high_m] = elevation.range_msl_m().map(|msl_m| msl_m + self.site.geoid_height_m);
        [low_m.min(self.floor_m), high_m.max(self.floor_m)]
    }

    /// The ground's height above the ellipsoid, where the ellipsoid's normal is `up_ecef`.
    /// A simulation's real ground may make it wait until that place has been read.
    pub fn height_m(&self, up_ecef: DVec3) -> f64 {
        if let Some(elevation) = &self.elevation {
            let msl_m = elevation.height_msl_m(Location::under(up_ecef));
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
        let rise_m = RELIEF_M * upland * ridges(point_m / RIDGE_SPACING_M);
        self.floor_m + kept_under(rise_m, self.approach_surface_m(up_ecef))
    }

    /// The height above the airfield of the surface that keeps both approaches clear.
    fn approach_surface_m(&self, up_ecef: DVec3) -> f64 {
        let offset_m = (self.runway_from_ecef * up_ecef + DVec3::Z) * SEMI_MAJOR_AXIS_M;
        // The drop makes the far side of the Earth far.
        let out_m = (offset_m.x.abs().max(offset_m.z) - self.site.runway.length_m / 2.0).max(0.0);
        let aside_m = (offset_m.y.abs() - APPROACH_HALF_WIDTH_M - APPROACH_SPLAY * out_m).max(0.0);
        APPROACH_GRADIENT * out_m + APPROACH_SIDE_GRADIENT * aside_m
    }

    /// The ground's height, if a point at `altitude_m` would be below it.
    pub fn struck_at_m(&self, up_ecef: DVec3, altitude_m: f64) -> Option<f64> {
        if !self.is_solid() || altitude_m > self.range_m()[1] {
            return None;
        }
        Some(self.height_m(up_ecef)).filter(|&ground_m| altitude_m < ground_m)
    }
}

/// Leaves a height under half of the limit as it is, and bends the rest smoothly towards the limit.
fn kept_under(height_m: f64, limit_m: f64) -> f64 {
    let knee_m = limit_m / 2.0;
    if height_m <= knee_m { height_m } else { limit_m - knee_m * knee_m / height_m }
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
    fn approach_at_three_degrees_is_clear_at_every_heading() {
        for (latitude_deg, longitude_deg) in [(47.26, 11.34), (51.9569, 4.4372), (-33.9, 151.2)] {
            for heading_deg in (0..36).map(|step| f64::from(step) * 10.0) {
                let runway = Runway { heading_deg, length_m: 2000.0, width_m: 45.0, surface: 0 };
                let terrain = Site::GENERATED;
                let site = Site { latitude_deg, longitude_deg, terrain, runway, ..Site::default() };
                let terrain = Terrain::new(&site);
                // Out to 15 NM from either threshold, and 2.5° to either side of the centreline.
                for out_m in (1..=278).map(|step| f64::from(step) * 100.0) {
                    for way in [[-1.0, -1.0], [-1.0, 0.0], [1.0, 0.0], [1.0, 1.0]] {
                        let place_m = DVec2::new(1000.0 + out_m, 0.044 * out_m) * DVec2::from(way);
                        let ground_m = terrain.height_m(terrain.by_runway(place_m));
                        assert!(ground_m < 0.0524 * out_m / 2.0, "{site:?} {place_m}: {ground_m}");
                    }
                }
            }
        }
    }

    #[test]
    fn taxiways_and_the_apron_are_paved_as_the_runway_is() {
        let surface_at = |surface: Surface, along_m, right_m| {
            let runway = Runway {
                heading_deg: 80.0,
                length_m: 2000.0,
                width_m: 45.0,
                surface: surface as u64,
            };
            let terrain = Terrain::new(&Site { latitude_deg: 47.0, runway, ..Site::default() });
            terrain.surface(terrain.by_runway(DVec2::new(along_m, right_m)))
        };
        // The parallel taxiway at its middle and its edge, two links, and the apron.
        for (along_m, right_m) in
            [(500.0, -92.5), (-985.0, -101.0), (980.0, -50.0), (-294.0, -30.0), (120.0, -180.0)]
        {
            for surface in [Surface::Paved, Surface::Ice, Surface::Grass] {
                assert_eq!(surface_at(surface, along_m, right_m), surface);
            }
        }
        for (along_m, right_m) in [(500.0, -50.0), (500.0, -103.0), (500.0, 92.5), (140.0, -180.0)]
        {
            assert_eq!(surface_at(Surface::Paved, along_m, right_m), Surface::Grass);
        }
    }

    #[test]
    fn flat_ground_is_solid_and_level_everywhere() {
        let terrain = terrain(Site::FLAT);
        assert_eq!(terrain.range_m(), [500.0; 2]);
        assert_eq!(terrain.struck_at_m(up(0.3, 0.2), 499.0), Some(500.0));
    }

    #[test]
    fn only_generated_ground_can_be_struck() {
        assert_eq!(terrain(Site::GENERATED).struck_at_m(up(0.0, 0.0), 499.0), Some(500.0));
        assert_eq!(terrain(Site::GENERATED).struck_at_m(up(0.0, 0.0), 501.0), None);
        assert_eq!(terrain(Site::NO_TERRAIN).struck_at_m(up(0.0, 0.0), 499.0), None);
    }
}
