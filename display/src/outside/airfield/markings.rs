//! The paving and its markings, as triangles that are drawn in order, one over another.

use glam::{DVec2, DVec3, Vec3, dvec2, vec3};
use ironbird_world::paving;
use ironbird_world::settings::Runway;
use ironbird_world::terrain::{Surface, Terrain};

use super::runway_end::RunwayEnd;
use crate::outside::unlit::ColouredVertex;
use crate::scene::airfield::point_ecef_m;

const HEIGHT_ABOVE_GRASS_M: f64 = 0.01;
/// A longer piece would sink into the round Earth, and take its haze from ends too far apart.
const MAX_PIECE_LENGTH_M: f64 = 100.0;
const MAX_PIECES: f64 = 100.0;

const WHITE: Vec3 = vec3(0.86, 0.86, 0.83);
const YELLOW: Vec3 = vec3(0.8, 0.65, 0.15);
const CONCRETE: Vec3 = vec3(0.40, 0.40, 0.39);

/// The numbers and the centreline are scaled down on a runway that is narrower than this.
const FULL_SIZE_WIDTH_M: f64 = 45.0;
/// Only a runway that is longer than this has numbers.
const MIN_NUMBERED_LENGTH_M: f64 = 200.0;
/// Only a runway that is long enough to have its aiming point here has touchdown zone markings.
const FULL_AIMING_POINT_M: f64 = 300.0;

/// A group of bars, on each side of the centreline, that marks the touchdown zone.
struct TouchdownMark {
    past_threshold_m: f64,
    bars: u8,
}

const TOUCHDOWN_MARKS: [TouchdownMark; 4] = [
    TouchdownMark { past_threshold_m: 150.0, bars: 3 },
    TouchdownMark { past_threshold_m: 450.0, bars: 2 },
    TouchdownMark { past_threshold_m: 600.0, bars: 2 },
    TouchdownMark { past_threshold_m: 750.0, bars: 1 },
];

/// The strokes of each numeral, with a space between two strokes. A stroke is a run of points, and
/// a point is two digits: its x and its y on a grid that is 2 wide and 6 high.
const NUMERAL_STROKES: [&str; 10] = [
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

/// Gives the triangles of all the paving and its markings, measured from the middle of the runway.
pub(super) fn triangles(terrain: &Terrain) -> Vec<ColouredVertex> {
    let runway = terrain.site().runway;
    let mut painter = Painter {
        terrain,
        runway,
        middle_ecef_m: point_ecef_m(terrain, DVec2::ZERO, 0.0),
        triangles: Vec::new(),
    };
    let surface = terrain.surface(terrain.up_at_runway_offset(DVec2::ZERO));
    if surface != Surface::Grass {
        painter.apron_and_taxiways();
    }
    painter.runway_surface(surface);
    for end in RunwayEnd::both(&runway) {
        painter.edge_line(end);
        painter.threshold_bars(end);
        painter.touchdown_zone(end);
        painter.runway_number(end);
        painter.centreline(end);
    }
    painter.triangles
}

/// One of the long edges of a strip of triangles.
#[derive(Clone, Copy)]
struct StripEdge {
    /// How far the edge is to one side of the strip's line.
    aside_m: f64,
    colour: Vec3,
}

struct Painter<'a> {
    terrain: &'a Terrain,
    runway: Runway,
    middle_ecef_m: DVec3,
    triangles: Vec<ColouredVertex>,
}

impl Painter<'_> {
    /// Paints along a line. The colour is blended across it, from each of `edges` to the next.
    fn strip(&mut self, from_m: DVec2, to_m: DVec2, edges: &[StripEdge]) {
        let pieces = (from_m.distance(to_m) / MAX_PIECE_LENGTH_M).ceil().min(MAX_PIECES);
        let sideways = (to_m - from_m).normalize_or_zero().perp();
        for piece in 0..pieces as u8 {
            let start_m = from_m.lerp(to_m, f64::from(piece) / pieces);
            let end_m = from_m.lerp(to_m, f64::from(piece + 1) / pieces);
            for (first, second) in edges.iter().zip(&edges[1..]) {
                let start_first = self.vertex(start_m + sideways * first.aside_m, first.colour);
                let end_first = self.vertex(end_m + sideways * first.aside_m, first.colour);
                let start_second = self.vertex(start_m + sideways * second.aside_m, second.colour);
                let end_second = self.vertex(end_m + sideways * second.aside_m, second.colour);
                self.triangles.extend([
                    start_first,
                    end_first,
                    end_second,
                    start_first,
                    end_second,
                    start_second,
                ]);
            }
        }
    }

    fn vertex(&self, position_m: DVec2, colour: Vec3) -> ColouredVertex {
        let ecef_m = point_ecef_m(self.terrain, position_m, HEIGHT_ABOVE_GRASS_M);
        ColouredVertex {
            position: (ecef_m - self.middle_ecef_m).as_vec3().into(),
            colour: colour.extend(1.0).into(),
        }
    }

    fn stripe(&mut self, from_m: DVec2, to_m: DVec2, width_m: f64, colour: Vec3) {
        let edges = [-width_m / 2.0, width_m / 2.0].map(|aside_m| StripEdge { aside_m, colour });
        self.strip(from_m, to_m, &edges);
    }

    /// Paints a white bar on each side of the centreline, between two distances past the threshold.
    /// Bars that would reach the middle of the runway are left out.
    fn bar_pair(&mut self, end: RunwayEnd, from_m: f64, to_m: f64, aside_m: f64, width_m: f64) {
        if to_m >= self.runway.length_m / 2.0 {
            return;
        }
        for right_m in [-aside_m, aside_m] {
            self.stripe(
                end.position_m(from_m, right_m),
                end.position_m(to_m, right_m),
                width_m,
                WHITE,
            );
        }
    }

    fn marking_scale(&self) -> f64 {
        (self.runway.width_m / FULL_SIZE_WIDTH_M).min(1.0)
    }

    fn apron_and_taxiways(&mut self) {
        let apron = paving::apron(&self.runway);
        self.stripe(apron.ends_m[0], apron.ends_m[1], apron.width_m, CONCRETE * 1.15);
        let taxiways = paving::taxiways(&self.runway);
        for taxiway in taxiways {
            self.stripe(taxiway.ends_m[0], taxiway.ends_m[1], taxiway.width_m, CONCRETE);
        }
        // The centrelines come after all the concrete, so that they show where taxiways meet.
        for taxiway in taxiways {
            self.stripe(taxiway.ends_m[0], taxiway.ends_m[1], 0.4, YELLOW);
        }
    }

    fn runway_surface(&mut self, surface: Surface) {
        let colour = match surface {
            Surface::Wet => vec3(0.17, 0.18, 0.2),
            Surface::Ice => vec3(0.56, 0.61, 0.66),
            Surface::Grass => vec3(0.40, 0.50, 0.24),
            _ => vec3(0.26, 0.26, 0.27),
        };
        let start_m = dvec2(-self.runway.length_m / 2.0, 0.0);
        let end_m = dvec2(self.runway.length_m / 2.0, 0.0);
        self.stripe(start_m, end_m, self.runway.width_m, colour);

        // Tyres have darkened the middle.
        let half_worn_m = self.runway.width_m * 0.45 / 2.0;
        let worn = [
            StripEdge { aside_m: -half_worn_m, colour },
            StripEdge { aside_m: 0.0, colour: colour * 0.72 },
            StripEdge { aside_m: half_worn_m, colour },
        ];
        self.strip(start_m, end_m, &worn);
    }

    /// Paints the whole length of the edge that is on the right of a pilot who lands on `end`.
    fn edge_line(&mut self, end: RunwayEnd) {
        let half_length_m = self.runway.length_m / 2.0;
        let right_m = end.direction * (self.runway.width_m / 2.0 - 0.6);
        self.stripe(dvec2(-half_length_m, right_m), dvec2(half_length_m, right_m), 0.8, WHITE);
    }

    fn threshold_bars(&mut self, end: RunwayEnd) {
        let half_width_m = self.runway.width_m / 2.0;
        for bar in 0..6 {
            let aside_m = (f64::from(bar) + 0.75) * half_width_m / 6.7;
            self.bar_pair(end, 6.0, 36.0, aside_m, half_width_m / 12.5);
        }
    }

    fn touchdown_zone(&mut self, end: RunwayEnd) {
        let half_width_m = self.runway.width_m / 2.0;
        let aiming_point_m = self.runway.aiming_point_m();
        self.bar_pair(
            end,
            aiming_point_m,
            aiming_point_m + 48.0,
            half_width_m * 0.56,
            half_width_m * 0.3,
        );
        if aiming_point_m != FULL_AIMING_POINT_M {
            return;
        }
        for TouchdownMark { past_threshold_m, bars } in TOUCHDOWN_MARKS {
            for bar in 0..bars {
                let aside_m = half_width_m * (0.44 + 0.15 * f64::from(bar));
                self.bar_pair(
                    end,
                    past_threshold_m,
                    past_threshold_m + 22.5,
                    aside_m,
                    half_width_m * 0.08,
                );
            }
        }
    }

    fn runway_number(&mut self, end: RunwayEnd) {
        if self.runway.length_m <= MIN_NUMBERED_LENGTH_M {
            return;
        }
        let heading_deg = self.runway.heading_deg + 90.0 - 90.0 * end.direction;
        // This rounds to tens of degrees, and makes north 36 and not 0.
        let number = (heading_deg / 10.0 + 35.5) as usize % 36 + 1;
        self.numeral(end, number / 10, -6.5);
        self.numeral(end, number % 10, 2.0);
    }

    /// Paints one numeral, whose left edge at full size is `left_m` to the right of the centreline.
    fn numeral(&mut self, end: RunwayEnd, digit: usize, left_m: f64) {
        let scale = self.marking_scale();
        let width_m = 1.2 * scale;
        let position_m = |point: &[u8; 2]| {
            let [column, row] = point.map(|character| f64::from(character - b'0'));
            end.position_m(48.0 + row * 3.0 * scale, (left_m + column * 2.25) * scale)
        };
        for stroke in NUMERAL_STROKES[digit].split(' ') {
            let (points, _) = stroke.as_bytes().as_chunks::<2>();
            for segment in points.windows(2) {
                let from_m = position_m(&segment[0]);
                let to_m = position_m(&segment[1]);
                // Each segment reaches beyond its ends, so that corners are square.
                let beyond_m = (to_m - from_m).normalize() * width_m / 2.0;
                self.stripe(from_m - beyond_m, to_m + beyond_m, width_m, WHITE);
            }
        }
    }

    /// Paints dashes of 30 m with gaps of 20 m, from the number to the middle of the runway.
    fn centreline(&mut self, end: RunwayEnd) {
        let half_length_m = self.runway.length_m / 2.0;
        let last_m = half_length_m.min(5000.0) as u32;
        for start_m in (80..last_m).step_by(50).map(f64::from) {
            let end_m = (start_m + 30.0).min(half_length_m);
            self.stripe(
                end.position_m(start_m, 0.0),
                end.position_m(end_m, 0.0),
                0.9 * self.marking_scale(),
                WHITE,
            );
        }
    }
}
