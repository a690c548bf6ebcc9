//! The height and the surface of the ground. Vehicles and displays ask the same functions.
//!
//! A point on the Earth is given as `up_ecef`, the unit normal of the ellipsoid there.

mod noise;
mod surface;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3};
use noise::{gradient_noise, ridged_noise};
pub use surface::Surface;

use crate::attitude::Euler;
use crate::elevation::{Elevation, HeightRange, Location};
use crate::paving;
use crate::settings::{Runway, Site};
use crate::wgs84::{Geodetic, SEMI_MAJOR_AXIS_M};

/// The most that generated ground rises above the airfield.
const RELIEF_M: f64 = 1400.0;
/// Generated ground is level out to this distance from the origin, and has its full height beyond
/// three times this distance.
const PLAIN_RADIUS_M: f64 = 3000.0;
/// The scale of the noise that says where there are mountain ranges.
const RANGE_SPACING_M: f64 = 17_000.0;
/// A mountain range begins where that noise is above this value.
const RANGE_NOISE_THRESHOLD: f64 = -0.3;
/// A mountain range has its full height where that noise is this much above the threshold.
const RANGE_NOISE_SPAN: f64 = 0.65;
/// The scale of the noise that shapes the ridges within a range.
const RIDGE_SPACING_M: f64 = 5200.0;

/// Real ground is levelled this far beyond the runway, and regains its own height over as much
/// again.
const LEVELLED_MARGIN_M: f64 = 250.0;
/// The Earth's surface curves away under the runway's plane, so the runway counts as a box that
/// reaches this far below and above that plane.
const RUNWAY_HALF_DEPTH_M: f64 = 5.0;

/// Generated ground stays under an approach surface, which rises from each end of the runway at
/// this gradient. An approach at 3° has twice as much.
const APPROACH_GRADIENT: f64 = 0.025;
/// At the runway, the floor of the approach surface reaches this far to each side.
const APPROACH_HALF_WIDTH_M: f64 = 300.0;
/// The floor of the approach surface widens to each side by this share of its length.
const APPROACH_SPLAY: f64 = 0.15;
/// The sides of the approach surface rise at this gradient.
const APPROACH_SIDE_GRADIENT: f64 = 0.5;

/// The ground of a [`Site`], defined over the whole Earth.
#[derive(Clone, Debug)]
pub struct Terrain {
    site: Site,
    origin_up_ecef: DVec3,
    airfield_height_m: f64,
    /// The bounds on the ground's height where there is no real elevation.
    generated_range: HeightRange,
    /// The runway's axes are along it, to the right of it, and down.
    runway_from_ecef: DQuat,
    elevation: Option<Arc<dyn Elevation>>,
}

impl Terrain {
    /// Makes the ground that `site` describes. Ground from tiles is level until
    /// [`Self::with_elevation`] supplies them.
    pub fn new(site: &Site) -> Self {
        let origin = Geodetic::from_degrees(site.latitude_deg, site.longitude_deg, 0.0);
        let heading = Euler { yaw_rad: site.runway.heading_deg.to_radians(), ..Euler::default() };
        let ecef_from_runway = origin.ecef_from_ned() * heading.reference_from_body();
        let airfield_height_m = site.elevation_m + site.geoid_height_m;
        let relief_m = if site.terrain == Site::GENERATED { RELIEF_M } else { 0.0 };
        Self {
            site: *site,
            origin_up_ecef: origin.vertical().up_ecef,
            airfield_height_m,
            generated_range: HeightRange {
                min_m: airfield_height_m,
                max_m: airfield_height_m + relief_m,
            },
            runway_from_ecef: ecef_from_runway.inverse(),
            elevation: None,
        }
    }

    /// Makes the terrain take its heights from real elevation.
    #[must_use]
    pub fn with_elevation(self, elevation: Arc<dyn Elevation>) -> Self {
        Self { elevation: Some(elevation), ..self }
    }

    /// Returns the site that the terrain was made from.
    pub fn site(&self) -> &Site {
        &self.site
    }

    /// Returns the terrain's real elevation, if it has any.
    pub fn elevation(&self) -> Option<&dyn Elevation> {
        self.elevation.as_deref()
    }

    /// Returns an error message for each elevation tile that has turned out to be unreadable.
    pub fn read_errors(&self) -> Vec<String> {
        self.elevation().map(Elevation::read_errors).unwrap_or_default()
    }

    /// Whether there is any ground to stand on or to hit.
    pub fn is_solid(&self) -> bool {
        self.site.terrain != Site::NO_TERRAIN
    }

    /// Returns the airfield's height above the ellipsoid.
    pub fn airfield_height_m(&self) -> f64 {
        self.airfield_height_m
    }

    /// Returns bounds on the ground's height above the ellipsoid.
    pub fn range_m(&self) -> HeightRange {
        let Some(elevation) = &self.elevation else { return self.generated_range };
        let msl = elevation.range_msl_m();
        HeightRange {
            min_m: (msl.min_m + self.site.geoid_height_m).min(self.airfield_height_m),
            max_m: (msl.max_m + self.site.geoid_height_m).max(self.airfield_height_m),
        }
    }

    /// Returns how far a point is from the nearest edge of the runway, or 0 if it is on it.
    pub fn distance_from_runway_m(&self, up_ecef: DVec3) -> f64 {
        let Runway { length_m, width_m, .. } = self.site.runway;
        let half_size_m = DVec3::new(length_m / 2.0, width_m / 2.0, RUNWAY_HALF_DEPTH_M);
        (self.runway_offset_m(up_ecef).abs() - half_size_m).max(DVec3::ZERO).length()
    }

    /// Returns `up_ecef` for a point that is given as its distance along the runway from the
    /// middle (x), and to the right (y).
    pub fn up_at_runway_offset(&self, offset_m: DVec2) -> DVec3 {
        (self.runway_from_ecef.inverse() * offset_m.extend(-SEMI_MAJOR_AXIS_M)).normalize()
    }

    /// Returns what the ground is made of at a point.
    pub fn surface(&self, up_ecef: DVec3) -> Surface {
        let from_earth_centre_m = self.runway_from_ecef * up_ecef * SEMI_MAJOR_AXIS_M;
        let runway = &self.site.runway;
        // The antipode has the same offsets along and across the runway.
        let is_on_near_side = from_earth_centre_m.z < 0.0;
        if !is_on_near_side || !paving::is_paved(runway, from_earth_centre_m.truncate()) {
            return Surface::Grass;
        }
        Surface::ALL.get(runway.surface as usize).copied().unwrap_or(Surface::Grass)
    }

    /// Returns the ground's height above the ellipsoid at a point. With a simulation's real
    /// elevation, this may wait until that ground has been read.
    pub fn height_m(&self, up_ecef: DVec3) -> f64 {
        match &self.elevation {
            Some(elevation) => self.real_height_m(elevation.as_ref(), up_ecef),
            None if self.site.terrain == Site::GENERATED => self.generated_height_m(up_ecef),
            None => self.airfield_height_m,
        }
    }

    /// Returns the ground's height if a point at `altitude_m` is below the ground.
    pub fn impact_height_m(&self, up_ecef: DVec3, altitude_m: f64) -> Option<f64> {
        if !self.is_solid() || altitude_m > self.range_m().max_m {
            return None;
        }
        let ground_m = self.height_m(up_ecef);
        (altitude_m < ground_m).then_some(ground_m)
    }

    fn real_height_m(&self, elevation: &dyn Elevation, up_ecef: DVec3) -> f64 {
        let height_msl_m = elevation.height_msl_m(Location::under(up_ecef));
        let real_share = smoothstep(self.distance_from_runway_m(up_ecef) / LEVELLED_MARGIN_M - 1.0);
        self.airfield_height_m + (height_msl_m - self.site.elevation_m) * real_share
    }

    fn generated_height_m(&self, up_ecef: DVec3) -> f64 {
        // Noise in three dimensions, cut by the sphere, has no seam and no pole.
        let point_m = up_ecef * SEMI_MAJOR_AXIS_M;
        let from_origin_m = point_m.distance(self.origin_up_ecef * SEMI_MAJOR_AXIS_M);
        if from_origin_m <= PLAIN_RADIUS_M {
            return self.airfield_height_m;
        }
        let range_noise = gradient_noise(point_m / RANGE_SPACING_M, 0);
        let range_share = smoothstep((range_noise - RANGE_NOISE_THRESHOLD) / RANGE_NOISE_SPAN);
        let relief_share = range_share * smoothstep(from_origin_m / PLAIN_RADIUS_M / 2.0 - 0.5);
        if relief_share == 0.0 {
            return self.airfield_height_m;
        }
        let rise_m = RELIEF_M * relief_share * ridged_noise(point_m / RIDGE_SPACING_M);
        self.airfield_height_m + soft_limit(rise_m, self.approach_surface_m(up_ecef))
    }

    /// Returns the height above the airfield of the surface that keeps both approaches clear.
    fn approach_surface_m(&self, up_ecef: DVec3) -> f64 {
        let offset_m = self.runway_offset_m(up_ecef);
        // The drop below the runway's plane counts too, or the antipode would seem to be near.
        let from_middle_m = offset_m.x.abs().max(offset_m.z);
        let from_end_m = (from_middle_m - self.site.runway.length_m / 2.0).max(0.0);
        let beside_floor_m =
            (offset_m.y.abs() - APPROACH_HALF_WIDTH_M - APPROACH_SPLAY * from_end_m).max(0.0);
        APPROACH_GRADIENT * from_end_m + APPROACH_SIDE_GRADIENT * beside_floor_m
    }

    /// Returns a point's offset from the middle of the runway, in the runway's axes, on a sphere.
    fn runway_offset_m(&self, up_ecef: DVec3) -> DVec3 {
        (self.runway_from_ecef * up_ecef + DVec3::Z) * SEMI_MAJOR_AXIS_M
    }
}

/// Leaves a height under half of the limit as it is, and bends the rest smoothly towards the limit.
fn soft_limit(height_m: f64, limit_m: f64) -> f64 {
    let knee_m = limit_m / 2.0;
    if height_m <= knee_m { height_m } else { limit_m - knee_m * knee_m / height_m }
}

fn smoothstep(share: f64) -> f64 {
    let t = share.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
