//! The patterns, as offsets forward, right and down of the leader.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use glam::{DVec2, DVec3, Vec3};
use indexmap::IndexMap;
use ironbird_world::Text;
use ironbird_world::config::{KeyError, unknown};

use crate::safety::nearest_m;

/// No place is further from the leader. A swarm's positions are good to a millimetre out to here.
pub const FARTHEST_M: f64 = 10_000.0;
const BUILT_IN: [&str; 5] = ["line", "wedge", "grid", "circle", "sphere"];
const NEAREST_POINTS_M: f32 = 0.1;
/// The nearest two of `n` points on a Fibonacci sphere are just over this many radii over √n apart.
const FIBONACCI_GAP: f64 = 3.05;

/// One of a formation's [`Patterns`], at one size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pattern {
    /// Its place among their names.
    pub number: usize,
    /// No two places of a built-in pattern are nearer.
    pub spacing_m: f64,
}

/// The patterns that one formation can take.
#[derive(Clone, Debug)]
pub struct Patterns {
    count: usize,
    /// Whether a leader has the origin.
    is_led: bool,
    /// Each with how near its nearest two are.
    own: IndexMap<String, (Vec<Vec3>, f32)>,
}

/// From the leader to the farthest of these.
pub fn radius_m(offsets_m: &[Vec3]) -> f64 {
    offsets_m.iter().map(|offset| offset.length()).fold(0.0, f32::max).into()
}

/// 0, 1, -1, 2, -2 and so on.
fn outward(rank: usize) -> f64 {
    rank.div_ceil(2) as f64 * if rank % 2 == 1 { 1.0 } else { -1.0 }
}

impl Patterns {
    /// For `count` members, with the `points` of the scenario.
    pub fn new(
        count: usize,
        is_led: bool,
        points: &IndexMap<String, Vec<[f32; 3]>>,
    ) -> Result<Self, KeyError> {
        let check = |(name, points): (&String, &Vec<[f32; 3]>)| {
            let points: Vec<_> = points.iter().copied().map(Vec3::from).collect();
            let fault = |why: String| Err(KeyError::here(why).within(&["points", name]));
            if BUILT_IN.contains(&&**name) || Text::<32>::new(name).is_err() {
                return fault(
                    "a pattern's name is up to 32 bytes, and not a built-in one's".into(),
                );
            } else if points.len() != count {
                return fault(format!("there are {count} members, and {} points", points.len()));
            } else if !points.iter().all(|point| f64::from(point.length()) <= FARTHEST_M) {
                return fault(format!("each point must be within {FARTHEST_M} m of the leader"));
            }
            match nearest_m(&[&points[..], &[Vec3::ZERO][..is_led.into()]].concat()) {
                ..NEAREST_POINTS_M => {
                    fault("two points, or a point and the leader, are in one place".into())
                }
                gap_m => Ok((name.clone(), (points, gap_m))),
            }
        };
        Ok(Self { count, is_led, own: points.iter().map(check).collect::<Result<_, _>>()? })
    }

    /// How many members each has places for.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether a leader has the origin.
    pub fn is_led(&self) -> bool {
        self.is_led
    }

    /// The built-in ones, and then its own.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        BUILT_IN.into_iter().chain(self.own.keys().map(String::as_str))
    }

    /// The pattern that a scenario's keys name.
    pub fn find(&self, name: &str, spacing_m: f64) -> Result<Pattern, KeyError> {
        let number = self.names().position(|known| known == name);
        let number = number
            .ok_or_else(|| KeyError::at("pattern", unknown("pattern", name, self.names())))?;
        let wide = format!("this pattern would reach more than {FARTHEST_M} m from the leader");
        Some(Pattern { number, spacing_m })
            .filter(|&pattern| self.fits(pattern))
            .ok_or(KeyError::at("spacing_m", wide))
    }

    fn points(&self, pattern: Pattern) -> Option<&(Vec<Vec3>, f32)> {
        self.own.get_index(pattern.number.checked_sub(BUILT_IN.len())?).map(|own| own.1)
    }

    /// Whether it stays within [`FARTHEST_M`]. The last place of a built-in one is about its farthest.
    pub fn fits(&self, pattern: Pattern) -> bool {
        f64::from(self.place(pattern, self.count - 1).length()) <= FARTHEST_M
    }

    /// No two of its places are nearer than this, the leader's among them.
    pub fn gap_m(&self, pattern: Pattern) -> f32 {
        self.points(pattern).map_or(pattern.spacing_m as f32, |own| own.1)
    }

    /// Fills in a place for each member.
    pub fn lay_out(&self, pattern: Pattern, offsets_m: &mut [Vec3]) {
        offsets_m
            .iter_mut()
            .enumerate()
            .for_each(|(index, offset)| *offset = self.place(pattern, index));
    }

    fn place(&self, pattern: Pattern, index: usize) -> Vec3 {
        if let Some((points, _)) = self.points(pattern) {
            return points[index];
        }
        let (leaders, count) = (usize::from(self.is_led), self.count as f64);
        let rank = index + leaders;
        let spacings = match BUILT_IN.get(pattern.number).copied() {
            Some("line") => DVec3::Y * outward(rank),
            Some("wedge") => DVec3::new(-outward(rank).abs(), outward(rank), 0.0) * FRAC_1_SQRT_2,
            Some("grid") => {
                let columns = (self.count + leaders - 1).isqrt() + 1;
                // A leader has the middle of the front row. With none, the grid is centred.
                let front = if self.is_led { 0 } else { (self.count - 1) / columns };
                DVec3::new(
                    front as f64 / 2.0 - (rank / columns) as f64,
                    outward(rank % columns),
                    0.0,
                )
            }
            Some("circle") => {
                let radius = (0.5 / libm::sin(PI / count.max(2.0))).max(leaders as f64);
                (DVec2::from_angle(TAU * (index as f64 + 0.5) / count) * radius).extend(0.0)
            }
            _ => {
                let down = (2.0 * index as f64 + 1.0) / count - 1.0;
                let round = DVec2::from_angle(PI * (3.0 - 5_f64.sqrt()) * index as f64);
                (round * (1.0 - down * down).sqrt()).extend(down)
                    * (count.sqrt() / FIBONACCI_GAP).max(1.0)
            }
        };
        (spacings * pattern.spacing_m).as_vec3()
    }
}
