//! The patterns of a formation. A slot is an offset forward, right and down from the leader.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use glam::{DVec2, DVec3, Vec3};
use indexmap::IndexMap;
use ironbird_world::Text;
use ironbird_world::config::{KeyError, unknown};

use crate::pair_index::min_distance_m;

/// No slot is further from the leader. A swarm's positions are good to a millimetre out to here.
pub const MAX_RADIUS_M: f64 = 10_000.0;
/// Two points of a scenario's pattern that are nearer than this count as one.
const MIN_POINT_GAP_M: f32 = 0.1;
/// The nearest two of `n` points on a Fibonacci sphere are just over this many radii over √n apart.
const FIBONACCI_GAP: f64 = 3.05;

/// A pattern that is worked out for any number of members.
struct BuiltIn {
    name: &'static str,
    /// Gives the slot of the member at an index, in multiples of the spacing.
    slot: fn(&Patterns, usize) -> DVec3,
}

const BUILT_IN: [BuiltIn; 5] = [
    BuiltIn { name: "line", slot: Patterns::line_slot },
    BuiltIn { name: "wedge", slot: Patterns::wedge_slot },
    BuiltIn { name: "grid", slot: Patterns::grid_slot },
    BuiltIn { name: "circle", slot: Patterns::circle_slot },
    BuiltIn { name: "sphere", slot: Patterns::sphere_slot },
];

/// One of a formation's [`Patterns`], at one size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pattern {
    /// The pattern's index among [`Patterns::names`].
    pub index: usize,
    /// No two slots of a built-in pattern are nearer than this.
    pub spacing_m: f64,
}

/// The patterns that one formation can take.
#[derive(Clone, Debug)]
pub struct Patterns {
    count: usize,
    has_leader: bool,
    custom: IndexMap<String, CustomPattern>,
}

/// A pattern whose slots a scenario lists.
#[derive(Clone, Debug)]
struct CustomPattern {
    slots_m: Vec<Vec3>,
    min_gap_m: f32,
}

/// The distance from the leader to the farthest of these slots.
pub fn radius_m(slots_m: &[Vec3]) -> f64 {
    slots_m.iter().map(|slot_m| slot_m.length()).fold(0.0, f32::max).into()
}

/// Counts outward on alternate sides: 0, 1, -1, 2, -2 and so on.
fn alternating(index: usize) -> f64 {
    index.div_ceil(2) as f64 * if index % 2 == 1 { 1.0 } else { -1.0 }
}

impl Patterns {
    /// The patterns for `count` members, with those that the scenario gives as `points`. If the
    /// formation `has_leader`, the leader is at the origin and no member may be.
    pub fn new(
        count: usize,
        has_leader: bool,
        points: &IndexMap<String, Vec<[f32; 3]>>,
    ) -> Result<Self, KeyError> {
        let mut patterns = Self { count, has_leader, custom: IndexMap::new() };
        for (name, points_m) in points {
            let custom = patterns.check_custom(name, points_m);
            let custom =
                custom.map_err(|reason| KeyError::here(reason).within(&["points", name]))?;
            patterns.custom.insert(name.clone(), custom);
        }
        Ok(patterns)
    }

    /// How many members each pattern has slots for.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether a leader is at the origin.
    pub fn has_leader(&self) -> bool {
        self.has_leader
    }

    /// The names of the built-in patterns, and then of the scenario's.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let built_in = BUILT_IN.iter().map(|pattern| pattern.name);
        built_in.chain(self.custom.keys().map(String::as_str))
    }

    /// The pattern that a scenario's keys name.
    pub fn find(&self, name: &str, spacing_m: f64) -> Result<Pattern, KeyError> {
        let Some(index) = self.names().position(|known| known == name) else {
            return Err(KeyError::at("pattern", unknown("pattern", name, self.names())));
        };
        let pattern = Pattern { index, spacing_m };
        if !self.is_within_range(pattern) {
            let message =
                format!("this pattern would reach more than {MAX_RADIUS_M} m from the leader");
            return Err(KeyError::at("spacing_m", message));
        }
        Ok(pattern)
    }

    /// Whether a pattern stays within [`MAX_RADIUS_M`]. The last slot of a built-in one is about
    /// its farthest.
    pub fn is_within_range(&self, pattern: Pattern) -> bool {
        f64::from(self.slot_m(pattern, self.count - 1).length()) <= MAX_RADIUS_M
    }

    /// No two of a pattern's slots are nearer than this, the leader's among them.
    pub fn min_gap_m(&self, pattern: Pattern) -> f32 {
        self.custom(pattern).map_or(pattern.spacing_m as f32, |custom| custom.min_gap_m)
    }

    /// Fills in a slot for each member.
    pub fn lay_out(&self, pattern: Pattern, slots_m: &mut [Vec3]) {
        for (member, slot_m) in slots_m.iter_mut().enumerate() {
            *slot_m = self.slot_m(pattern, member);
        }
    }

    fn check_custom(&self, name: &str, points_m: &[[f32; 3]]) -> Result<CustomPattern, String> {
        if BUILT_IN.iter().any(|pattern| pattern.name == name) || Text::<32>::new(name).is_err() {
            return Err("a pattern's name is up to 32 bytes, and not a built-in one's".into());
        }
        if points_m.len() != self.count {
            return Err(format!("there are {} members, and {} points", self.count, points_m.len()));
        }
        let slots_m: Vec<_> = points_m.iter().copied().map(Vec3::from).collect();
        if !slots_m.iter().all(|slot_m| f64::from(slot_m.length()) <= MAX_RADIUS_M) {
            return Err(format!("each point must be within {MAX_RADIUS_M} m of the leader"));
        }
        let mut occupied_m = slots_m.clone();
        if self.has_leader {
            occupied_m.push(Vec3::ZERO);
        }
        let min_gap_m = min_distance_m(&occupied_m);
        if min_gap_m < MIN_POINT_GAP_M {
            return Err("two points, or a point and the leader, are in one place".into());
        }
        Ok(CustomPattern { slots_m, min_gap_m })
    }

    fn custom(&self, pattern: Pattern) -> Option<&CustomPattern> {
        let (_, custom) = self.custom.get_index(pattern.index.checked_sub(BUILT_IN.len())?)?;
        Some(custom)
    }

    fn slot_m(&self, pattern: Pattern, member: usize) -> Vec3 {
        if let Some(custom) = self.custom(pattern) {
            return custom.slots_m[member];
        }
        // An index that no pattern has gives the last built-in one, so that it cannot panic the loop.
        let built_in = &BUILT_IN[pattern.index.min(BUILT_IN.len() - 1)];
        ((built_in.slot)(self, member) * pattern.spacing_m).as_vec3()
    }

    fn leader_count(&self) -> usize {
        self.has_leader.into()
    }

    fn line_slot(&self, member: usize) -> DVec3 {
        DVec3::Y * alternating(member + self.leader_count())
    }

    fn wedge_slot(&self, member: usize) -> DVec3 {
        let right = alternating(member + self.leader_count());
        DVec3::new(-right.abs(), right, 0.0) * FRAC_1_SQRT_2
    }

    fn grid_slot(&self, member: usize) -> DVec3 {
        let cell = member + self.leader_count();
        let columns = (self.count + self.leader_count() - 1).isqrt() + 1;
        // A leader has the middle of the front row. With none, the grid is centred.
        let rows_to_centre = if self.has_leader { 0 } else { (self.count - 1) / columns };
        let forward = rows_to_centre as f64 / 2.0 - (cell / columns) as f64;
        DVec3::new(forward, alternating(cell % columns), 0.0)
    }

    fn circle_slot(&self, member: usize) -> DVec3 {
        let count = self.count as f64;
        // Neighbours are one spacing apart, and no nearer than that to a leader in the middle.
        let radius = (0.5 / libm::sin(PI / count.max(2.0))).max(self.leader_count() as f64);
        (DVec2::from_angle(TAU * (member as f64 + 0.5) / count) * radius).extend(0.0)
    }

    fn sphere_slot(&self, member: usize) -> DVec3 {
        let count = self.count as f64;
        let golden_angle_rad = PI * (3.0 - 5_f64.sqrt());
        let down = (2.0 * member as f64 + 1.0) / count - 1.0;
        let level =
            DVec2::from_angle(golden_angle_rad * member as f64) * (1.0 - down * down).sqrt();
        level.extend(down) * (count.sqrt() / FIBONACCI_GAP).max(1.0)
    }
}
