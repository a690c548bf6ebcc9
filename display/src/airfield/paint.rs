//! The paving and its markings, as triangles that are drawn in order, one over another.

use glam::{DVec2, Vec3, dvec2, vec3};
use ironbird_world::paving;
use ironbird_world::settings::Runway;
use ironbird_world::terrain::{Surface, Terrain};

use super::point_ecef_m;
use crate::gl::Tinted;

/// Above the grass.
const RAISED_M: f64 = 0.01;
/// A longer piece would sink into the round Earth, and take its haze from ends too far apart.
const LONGEST_M: f64 = 100.0;
const WHITE: Vec3 = vec3(0.86, 0.86, 0.83);
const YELLOW: Vec3 = vec3(0.8, 0.65, 0.15);
const CONCRETE: Vec3 = vec3(0.40, 0.40, 0.39);
/// The lines of each figure. A pair of digits is a point on a grid 2 wide and 6 high.
const FIGURES: [&str; 10] = [
    "0006262000",
    "051610",
    "062624020020",
    "06262000 1323",
    "060222 2420",
    "260604242000",
    "260600202303",
    "062610",
    "0006262000 0323",
    "002026060323",
];

struct Painter<'a> {
    terrain: &'a Terrain,
    triangles: Vec<Tinted>,
}

impl Painter<'_> {
    /// A band between two points. Its colour is `colours[0]` at its edges and `[1]` along its middle.
    fn band(&mut self, [from_m, to_m]: [DVec2; 2], width_m: f64, colours: [Vec3; 2]) {
        let middle_ecef_m = point_ecef_m(self.terrain, DVec2::ZERO, 0.0);
        let pieces = (from_m.distance(to_m) / LONGEST_M).ceil().min(100.0);
        let aside_m = (to_m - from_m).normalize_or_zero().perp() * width_m / 2.0;
        let lanes: &[[f64; 2]] =
            if colours[0] == colours[1] { &[[-1.0, 1.0]] } else { &[[-1.0, 0.0], [0.0, 1.0]] };
        for (piece, lane) in
            (0..pieces as u8).flat_map(|piece| lanes.iter().map(move |lane| (piece, lane)))
        {
            self.triangles.extend([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)].map(
                |(end, side): (u8, usize)| {
                    let place_m =
                        from_m.lerp(to_m, f64::from(piece + end) / pieces) + aside_m * lane[side];
                    let position = (point_ecef_m(self.terrain, place_m, RAISED_M) - middle_ecef_m)
                        .as_vec3()
                        .into();
                    Tinted {
                        position,
                        colour: colours[usize::from(lane[side] == 0.0)].extend(1.0).into(),
                    }
                },
            ));
        }
    }

    fn stripe(&mut self, ends_m: [DVec2; 2], width_m: f64, colour: Vec3) {
        self.band(ends_m, width_m, [colour; 2]);
    }

    /// `at` gives the place of a point of the figure's grid.
    fn figure(&mut self, digit: usize, width_m: f64, at: impl Fn(DVec2) -> DVec2) {
        let point = |pair: &[u8]| at(dvec2((pair[0] - b'0').into(), (pair[1] - b'0').into()));
        for ends in FIGURES[digit].split(' ').flat_map(|line| line.as_bytes().windows(4).step_by(2))
        {
            let (from_m, to_m) = (point(ends), point(&ends[2..]));
            let beyond_m = (to_m - from_m).normalize() * width_m / 2.0;
            self.stripe([from_m - beyond_m, to_m + beyond_m], width_m, WHITE);
        }
    }

    /// The markings for a landing towards +x when `way` is 1, and for the other way when it is -1.
    fn landing_end(&mut self, runway: &Runway, way: f64) {
        let Runway { heading_deg, length_m, width_m, .. } = *runway;
        let (half_m, scale) = (width_m / 2.0, (width_m / 45.0).min(1.0));
        let at = |past_m: f64, right_m: f64| dvec2(past_m - length_m / 2.0, right_m) * way;
        let pairs = |painter: &mut Self, [from_m, to_m]: [f64; 2], right_m: f64, width_m: f64| {
            for side in [-1.0, 1.0].into_iter().filter(|_| to_m < length_m / 2.0) {
                painter.stripe(
                    [at(from_m, right_m * side), at(to_m, right_m * side)],
                    width_m,
                    WHITE,
                );
            }
        };
        (0..6).for_each(|key| {
            pairs(self, [6.0, 36.0], (f64::from(key) + 0.75) * half_m / 6.7, half_m / 12.5)
        });
        let aim_m = runway.aiming_point_m();
        pairs(self, [aim_m, aim_m + 48.0], half_m * 0.56, half_m * 0.3);
        for (past_m, bars) in
            [(150.0, 3), (450.0, 2), (600.0, 2), (750.0, 1)].into_iter().filter(|_| aim_m == 300.0)
        {
            (0..bars).for_each(|bar| {
                pairs(
                    self,
                    [past_m, past_m + 22.5],
                    half_m * (0.44 + 0.15 * f64::from(bar)),
                    half_m * 0.08,
                )
            });
        }
        let number = ((heading_deg + 90.0 - 90.0 * way) / 10.0 + 35.5) as usize % 36 + 1;
        for (digit, left_m) in
            [(number / 10, -6.5), (number % 10, 2.0)].into_iter().filter(|_| length_m > 200.0)
        {
            self.figure(digit, 1.2 * scale, |point| {
                at(48.0 + point.y * 3.0 * scale, (left_m + point.x * 2.25) * scale)
            });
        }
        for past_m in (80..(length_m / 2.0).min(5000.0) as u32).step_by(50).map(f64::from) {
            self.stripe(
                [at(past_m, 0.0), at((past_m + 30.0).min(length_m / 2.0), 0.0)],
                0.9 * scale,
                WHITE,
            );
        }
    }

    fn taxiways(&mut self, runway: &Runway) {
        let apron = paving::apron(runway);
        self.stripe(apron.ends_m, apron.width_m, CONCRETE * 1.15);
        let taxiways = paving::taxiways(runway);
        for taxiway in taxiways {
            self.stripe(taxiway.ends_m, taxiway.width_m, CONCRETE);
        }
        for taxiway in taxiways {
            self.stripe(taxiway.ends_m, 0.4, YELLOW);
        }
    }
}

/// From the middle of the runway.
pub(super) fn triangles(terrain: &Terrain) -> Vec<Tinted> {
    let (mut painter, runway) =
        (Painter { terrain, triangles: Vec::new() }, &terrain.site().runway);
    let surface = terrain.surface(terrain.by_runway(DVec2::ZERO));
    let colour = match surface {
        Surface::Wet => vec3(0.17, 0.18, 0.2),
        Surface::Ice => vec3(0.56, 0.61, 0.66),
        Surface::Grass => vec3(0.40, 0.50, 0.24),
        _ => vec3(0.26, 0.26, 0.27),
    };
    let along = |right_m| [-0.5, 0.5].map(|share| dvec2(runway.length_m * share, right_m));
    if surface != Surface::Grass {
        painter.taxiways(runway);
    }
    painter.stripe(along(0.0), runway.width_m, colour);
    // Tyres have darkened the middle.
    painter.band(along(0.0), runway.width_m * 0.45, [colour, colour * 0.72]);
    for way in [-1.0, 1.0] {
        painter.stripe(along(way * (runway.width_m / 2.0 - 0.6)), 0.8, WHITE);
        painter.landing_end(runway, way);
    }
    painter.triangles
}
