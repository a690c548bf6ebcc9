//! The airfield's edge, taxiway, threshold and approach lights, and a PAPI at each end.

use glam::{DVec2, DVec3, Vec3, dvec2, vec3};
use ironbird_scenery::noise::ramp;
use ironbird_world::paving::TAXIWAY_OFFSET_M;
use ironbird_world::settings::Runway;
use ironbird_world::terrain::Terrain;

use super::runway_end::RunwayEnd;
use crate::outside::unlit::LightPoint;
use crate::scene::Frustum;
use crate::scene::airfield::point_ecef_m;

const WHITE: Vec3 = vec3(1.0, 0.96, 0.85);
const AMBER: Vec3 = vec3(1.0, 0.7, 0.15);
const RED: Vec3 = vec3(1.0, 0.06, 0.04);
const GREEN: Vec3 = vec3(0.1, 1.0, 0.35);
const BLUE: Vec3 = vec3(0.12, 0.25, 1.0);

const HEIGHT_M: f64 = 0.5;
const EDGE_SPACING_M: f64 = 60.0;
const MAX_EDGE_GAPS: f64 = 200.0;
/// How far the edge lights stand outside the runway.
const EDGE_MARGIN_M: f64 = 1.5;
/// How far the blue lights stand beyond the taxiway's centreline.
const TAXIWAY_MARGIN_M: f64 = 10.0;
/// The edge lights are amber over this last length of a landing, or over the last third if that is
/// less.
const CAUTION_ZONE_M: f64 = 600.0;

const APPROACH_LIGHTS: u8 = 14;
const APPROACH_SPACING_M: f64 = 30.0;
const CROSSBAR_DISTANCE_M: f64 = 300.0;
const CROSSBAR_SPACING_M: f64 = 3.0;
/// The threshold's row and the crossbar each have this many lights to each side of the centreline.
const ROW_HALF_COUNT: i8 = 5;

/// The angles of a PAPI for a slope of 3°, from the unit nearest to the runway outwards.
const PAPI_ANGLES_DEG: [f64; 4] = [3.5, 3.0 + 1.0 / 6.0, 3.0 - 1.0 / 6.0, 2.5];
const PAPI_MARGIN_M: f64 = 15.0;
const PAPI_SPACING_M: f64 = 9.0;
/// A PAPI can be seen from within this angle of the approach's bearing.
const PAPI_SPREAD_DEG: f64 = 15.0;

/// The focal length of a channel of the default size and field of view. Lights grow on a sharper
/// one.
const REFERENCE_FOCAL_PX: f32 = 834.0;

enum Lens {
    /// A light with a colour for each way along the runway. It is dark from a side that has none.
    TwoSided { from_negative_x: Option<Vec3>, from_positive_x: Option<Vec3> },
    /// A PAPI unit, which is white from above its angle and red from below.
    Papi {
        /// The sign of x on the side to which it shines.
        facing: f64,
        angle_deg: f64,
    },
}

impl Lens {
    /// A light that shows one colour to a pilot who lands on `end`, and another to one who looks
    /// back.
    fn at_end(end: RunwayEnd, from_approach: Vec3, from_runway: Option<Vec3>) -> Self {
        if end.direction > 0.0 {
            Self::TwoSided { from_negative_x: Some(from_approach), from_positive_x: from_runway }
        } else {
            Self::TwoSided { from_negative_x: from_runway, from_positive_x: Some(from_approach) }
        }
    }
}

struct Light {
    ecef_m: DVec3,
    up_ecef: DVec3,
    lens: Lens,
}

pub(super) struct Lights {
    /// The direction of +x on the airfield.
    along_ecef: DVec3,
    lights: Vec<Light>,
}

impl Lights {
    pub(super) fn new(terrain: &Terrain) -> Self {
        let along_m =
            point_ecef_m(terrain, DVec2::X, 0.0) - point_ecef_m(terrain, DVec2::NEG_X, 0.0);
        let mut lights = Self { along_ecef: along_m.normalize(), lights: Vec::new() };
        lights.add_edges(terrain);
        for end in RunwayEnd::both(&terrain.site().runway) {
            lights.add_approach(terrain, end);
            lights.add_papi(terrain, end);
        }
        lights
    }

    /// Adds a light that stands on the airfield, or on the ground if that is higher there.
    fn add(&mut self, terrain: &Terrain, position_m: DVec2, lens: Lens) {
        let up_ecef = terrain.up_at_runway_offset(position_m);
        let rise_m = (terrain.height_m(up_ecef) - terrain.airfield_height_m()).max(0.0);
        self.lights.push(Light {
            ecef_m: point_ecef_m(terrain, position_m, HEIGHT_M + rise_m),
            up_ecef,
            lens,
        });
    }

    /// Adds the lights along both edges of the runway, and along the far edge of the taxiway.
    fn add_edges(&mut self, terrain: &Terrain) {
        let Runway { length_m, width_m, .. } = terrain.site().runway;
        let edge_m = width_m / 2.0 + EDGE_MARGIN_M;
        let gaps = (length_m / EDGE_SPACING_M).ceil().min(MAX_EDGE_GAPS);
        let caution_from_m = (length_m / 6.0).max(length_m / 2.0 - CAUTION_ZONE_M);
        let colour =
            |past_middle_m: f64| Some(if past_middle_m > caution_from_m { AMBER } else { WHITE });
        for step in 0..=gaps as u8 {
            let along_m = (f64::from(step) / gaps - 0.5) * length_m;
            for right_m in [-edge_m, edge_m] {
                let lens = Lens::TwoSided {
                    from_negative_x: colour(along_m),
                    from_positive_x: colour(-along_m),
                };
                self.add(terrain, dvec2(along_m, right_m), lens);
            }
            let taxiway_lens =
                Lens::TwoSided { from_negative_x: Some(BLUE), from_positive_x: Some(BLUE) };
            self.add(
                terrain,
                dvec2(along_m, -width_m / 2.0 - TAXIWAY_OFFSET_M - TAXIWAY_MARGIN_M),
                taxiway_lens,
            );
        }
    }

    /// Adds one end's threshold lights, and its line of approach lights with their crossbar.
    fn add_approach(&mut self, terrain: &Terrain, end: RunwayEnd) {
        let edge_m = terrain.site().runway.width_m / 2.0 + EDGE_MARGIN_M;
        for step in -ROW_HALF_COUNT..=ROW_HALF_COUNT {
            let right_m = f64::from(step) / f64::from(ROW_HALF_COUNT) * edge_m;
            self.add(terrain, end.position_m(-1.0, right_m), Lens::at_end(end, GREEN, Some(RED)));
        }
        for step in 1..=APPROACH_LIGHTS {
            let past_m = -APPROACH_SPACING_M * f64::from(step);
            self.add(terrain, end.position_m(past_m, 0.0), Lens::at_end(end, WHITE, None));
        }
        for step in -ROW_HALF_COUNT..=ROW_HALF_COUNT {
            let right_m = CROSSBAR_SPACING_M * f64::from(step);
            self.add(
                terrain,
                end.position_m(-CROSSBAR_DISTANCE_M, right_m),
                Lens::at_end(end, WHITE, None),
            );
        }
    }

    /// Adds one end's PAPI, to the left of its aiming point.
    fn add_papi(&mut self, terrain: &Terrain, end: RunwayEnd) {
        let runway = &terrain.site().runway;
        for (unit, angle_deg) in (0_u8..).zip(PAPI_ANGLES_DEG) {
            let right_m = -runway.width_m / 2.0 - PAPI_MARGIN_M - PAPI_SPACING_M * f64::from(unit);
            let lens = Lens::Papi { facing: -end.direction, angle_deg };
            self.add(terrain, end.position_m(runway.aiming_point_m(), right_m), lens);
        }
    }

    /// Adds the lights that the eye can see. `night` is from 0 by day to 1 at night.
    pub(super) fn add_visible(&self, points: &mut Vec<LightPoint>, frustum: &Frustum, night: f32) {
        for light in &self.lights {
            if frustum.intersects_sphere(light.ecef_m, 0.0)
                && let Some(point) = self.appearance(light, frustum, night)
            {
                points.push(point);
            }
        }
    }

    /// How a light looks from the eye, if it shines that way and that far.
    fn appearance(&self, light: &Light, frustum: &Frustum, night: f32) -> Option<LightPoint> {
        let (to_eye, distance_m) = (frustum.eye_ecef_m - light.ecef_m).normalize_and_length();
        let along_cosine = to_eye.dot(self.along_ecef);
        let elevation_sine = to_eye.dot(light.up_ecef);
        let sharpness = (frustum.focal_px as f32 / REFERENCE_FOCAL_PX).clamp(1.0, 2.0).sqrt();
        let base_size_px = (13.0 - 2.5 * distance_m.log10() as f32).clamp(3.0, 9.0) * sharpness;

        let colour;
        let opacity;
        let size_px;
        match light.lens {
            Lens::TwoSided { from_negative_x, from_positive_x } => {
                colour = if along_cosine > 0.0 { from_positive_x? } else { from_negative_x? };
                let by_day = ramp(distance_m as f32, 6000.0, 1000.0) * 0.6;
                let by_night = night * ramp(distance_m as f32, 40_000.0, 3000.0);
                opacity = by_day.max(by_night);
                size_px = base_size_px * (0.7 + 0.4 * night);
            }
            Lens::Papi { facing, angle_deg } => {
                let elevation_cosine = (1.0 - elevation_sine * elevation_sine).sqrt();
                if along_cosine * facing < PAPI_SPREAD_DEG.to_radians().cos() * elevation_cosine {
                    return None;
                }
                colour = if elevation_sine.asin().to_degrees() > angle_deg { WHITE } else { RED };
                opacity = ramp(distance_m as f32, 30_000.0, 9000.0);
                size_px = base_size_px * 1.4;
            }
        }
        let point = LightPoint {
            position: frustum.offset_from_eye_m(light.ecef_m),
            colour: colour.extend(opacity).into(),
            size_px,
        };
        if opacity > 0.0 { Some(point) } else { None }
    }
}
