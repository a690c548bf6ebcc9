//! Edge, threshold and approach lights, and a PAPI at each end.

use glam::{DVec2, DVec3, Vec3, dvec2, vec3};
use ironbird_scenery::noise::ramp;
use ironbird_world::paving::TAXIWAY_M;
use ironbird_world::settings::Runway;
use ironbird_world::terrain::Terrain;

use super::point_ecef_m;
use crate::gl::Glow;
use crate::sky::Air;
use crate::view::View;

const WHITE: Vec3 = vec3(1.0, 0.96, 0.85);
const AMBER: Vec3 = vec3(1.0, 0.7, 0.15);
const RED: Vec3 = vec3(1.0, 0.06, 0.04);
const GREEN: Vec3 = vec3(0.1, 1.0, 0.35);
const BLUE: Vec3 = vec3(0.12, 0.25, 1.0);
const HEIGHT_M: f64 = 0.5;
const SPACING_M: f64 = 60.0;
/// For a slope of 3°, from the unit nearest to the runway outwards. Each is white from above its angle.
const PAPI_DEG: [f64; 4] = [3.5, 3.0 + 1.0 / 6.0, 3.0 - 1.0 / 6.0, 2.5];
/// A PAPI is seen within this of the approach's bearing.
const PAPI_SPREAD_DEG: f64 = 15.0;

enum Lens {
    /// Its colours from the -x and the +x side.
    Sides([Option<Vec3>; 2]),
    /// Which side it shines to, as -1 or 1, and its angle.
    Papi(f64, f64),
}

struct Light {
    ecef_m: DVec3,
    up_ecef: DVec3,
    lens: Lens,
}

pub(super) struct Lights {
    along_ecef: DVec3,
    all: Vec<Light>,
}

impl Lights {
    pub(super) fn new(terrain: &Terrain) -> Self {
        let (Runway { length_m, width_m, .. }, mut all) = (terrain.site().runway, Vec::new());
        let mut add = |place_m: DVec2, lens| {
            let up_ecef = terrain.by_runway(place_m);
            let rise_m = (terrain.height_m(up_ecef) - terrain.floor_m()).max(0.0);
            all.push(Light {
                ecef_m: point_ecef_m(terrain, place_m, HEIGHT_M + rise_m),
                up_ecef,
                lens,
            })
        };
        let (edge_m, gaps) = (width_m / 2.0 + 1.5, (length_m / SPACING_M).ceil().min(200.0));
        for step in 0..=gaps as u8 {
            let along_m = (f64::from(step) / gaps - 0.5) * length_m;
            // The last third, or 600 m, is amber.
            let seen = |way: f64| {
                Some(if along_m * way > (length_m / 6.0).max(length_m / 2.0 - 600.0) {
                    AMBER
                } else {
                    WHITE
                })
            };
            [-1.0, 1.0].into_iter().for_each(|side| {
                add(dvec2(along_m, edge_m * side), Lens::Sides([seen(1.0), seen(-1.0)]))
            });
            add(dvec2(along_m, -width_m / 2.0 - TAXIWAY_M - 10.0), Lens::Sides([Some(BLUE); 2]));
        }
        for way in [-1.0, 1.0] {
            let at = |past_m: f64, right_m: f64| dvec2(past_m - length_m / 2.0, right_m) * way;
            let facing = |outward, inward| {
                Lens::Sides(if way > 0.0 { [outward, inward] } else { [inward, outward] })
            };
            (-5..=5).for_each(|step| {
                add(at(-1.0, f64::from(step) / 5.0 * edge_m), facing(Some(GREEN), Some(RED)))
            });
            (1..=14)
                .for_each(|step| add(at(-30.0 * f64::from(step), 0.0), facing(Some(WHITE), None)));
            (-5..=5)
                .for_each(|step| add(at(-300.0, 3.0 * f64::from(step)), facing(Some(WHITE), None)));
            for (unit, angle_deg) in (0_u8..).zip(PAPI_DEG) {
                add(
                    at(
                        terrain.site().runway.aiming_point_m(),
                        -width_m / 2.0 - 15.0 - 9.0 * f64::from(unit),
                    ),
                    Lens::Papi(-way, angle_deg),
                );
            }
        }
        let along_ecef = (point_ecef_m(terrain, DVec2::X, 0.0)
            - point_ecef_m(terrain, DVec2::NEG_X, 0.0))
        .normalize();
        Self { along_ecef, all }
    }

    pub(super) fn glows<'a>(
        &'a self,
        view: &'a View,
        air: &'a Air,
    ) -> impl Iterator<Item = Glow> + 'a {
        self.all.iter().filter(|light| view.sees(light.ecef_m, 0.0)).filter_map(
            |Light { ecef_m, up_ecef, lens }| {
                let (to_eye, distance_m) = (view.eye_ecef_m - *ecef_m).normalize_and_length();
                let (along, rise) = (to_eye.dot(self.along_ecef), to_eye.dot(*up_ecef));
                let size_px = (13.0 - 2.5 * distance_m.log10() as f32).clamp(3.0, 9.0)
                    * (view.focal_px as f32 / 834.0).clamp(1.0, 2.0).sqrt();
                let (colour, opacity, size_px) = match *lens {
                    Lens::Sides(colours) => {
                        let by_day = ramp(distance_m as f32, 6000.0, 1000.0) * 0.6;
                        let opacity =
                            by_day.max(air.night * ramp(distance_m as f32, 40_000.0, 3000.0));
                        (
                            colours[usize::from(along > 0.0)]?,
                            opacity,
                            size_px * (0.7 + 0.4 * air.night),
                        )
                    }
                    Lens::Papi(side, _)
                        if along * side
                            < PAPI_SPREAD_DEG.to_radians().cos() * (1.0 - rise * rise).sqrt() =>
                    {
                        return None;
                    }
                    Lens::Papi(_, angle_deg) => (
                        if rise.asin().to_degrees() > angle_deg { WHITE } else { RED },
                        ramp(distance_m as f32, 30_000.0, 9000.0),
                        size_px * 1.4,
                    ),
                };
                (opacity > 0.0).then(|| Glow {
                    position: view.offset_m(*ecef_m),
                    colour: colour.extend(opacity).into(),
                    size_px,
                })
            },
        )
    }
}
