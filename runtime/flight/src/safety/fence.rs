//! The geometry of a geofence, which is a level polygon.

use glam::Vec2;

use crate::pair_index::closest_approach;

/// A polygon, given by its corners in order. It may be concave.
#[derive(Clone, Copy)]
pub(super) struct Fence<'a>(pub(super) &'a [[f32; 2]]);

/// The point of a leg that is furthest outside a fence.
#[derive(Clone, Copy)]
pub(super) struct Excursion {
    /// How far outside the point is. It is 0 for a point inside.
    pub(super) distance_m: f32,
    /// How far along the leg the point is.
    pub(super) fraction: f32,
}

#[derive(Clone, Copy)]
struct Segment {
    start: Vec2,
    end: Vec2,
}

impl Segment {
    fn direction(self) -> Vec2 {
        self.end - self.start
    }

    /// Whether the ends of `other` are on opposite sides of the line through this segment.
    fn separates_ends_of(self, other: Self) -> bool {
        let side = |point: Vec2| self.direction().perp_dot(point - self.start);
        side(other.start) * side(other.end) < 0.0
    }

    /// How far along this segment it crosses `other`, if it does.
    fn crossing(self, other: Self) -> Option<f32> {
        let offset = other.start - self.start;
        let determinant = self.direction().perp_dot(other.direction());
        let along_self = offset.perp_dot(other.direction()) / determinant;
        let along_other = offset.perp_dot(self.direction()) / determinant;
        let is_on_both = (0.0..=1.0).contains(&along_self) && (0.0..=1.0).contains(&along_other);
        is_on_both.then_some(along_self)
    }

    /// Whether the ray from `point` along x crosses this segment.
    fn crosses_ray_from(self, point: Vec2) -> bool {
        let Self { start, end } = self;
        (start.y > point.y) != (end.y > point.y)
            && point.x < start.x + (point.y - start.y) / (end.y - start.y) * (end.x - start.x)
    }

    fn distance_squared_m2(self, point: Vec2) -> f32 {
        let offset_m = (self.start - point).extend(0.0);
        closest_approach(offset_m, self.direction().extend(0.0)).distance_squared_m2
    }
}

impl Fence<'_> {
    pub(super) fn crosses_itself(self) -> bool {
        let cross = |a: Segment, b: Segment| a.separates_ends_of(b) && b.separates_ends_of(a);
        self.edges().any(|edge| self.edges().any(|other| cross(edge, other)))
    }

    /// How far outside the fence a straight leg goes. A leg is measured at its end, and also halfway
    /// from each crossing of the fence to the next, which finds one that cuts a corner.
    pub(super) fn excursion(self, start_m: Vec2, end_m: Vec2) -> Excursion {
        let leg = Segment { start: start_m, end: end_m };
        let crossings = || self.edges().filter_map(|edge| leg.crossing(edge));
        let excursion_at = |fraction| Excursion {
            distance_m: self.distance_outside_m(start_m.lerp(end_m, fraction)),
            fraction,
        };
        let mut worst = excursion_at(1.0);
        for crossing in crossings() {
            if let Some(next) = crossings().filter(|&next| next > crossing).reduce(f32::min) {
                let middle = excursion_at(crossing.midpoint(next));
                if middle.distance_m > worst.distance_m {
                    worst = middle;
                }
            }
        }
        worst
    }

    fn edges(self) -> impl Iterator<Item = Segment> {
        let previous_corners = self.0.last().into_iter().chain(self.0);
        previous_corners
            .zip(self.0)
            .map(|(&start, &end)| Segment { start: start.into(), end: end.into() })
    }

    fn distance_outside_m(self, point: Vec2) -> f32 {
        let is_inside = self.edges().filter(|edge| edge.crosses_ray_from(point)).count() % 2 == 1;
        if is_inside {
            return 0.0;
        }
        let distances_m2 = self.edges().map(|edge| edge.distance_squared_m2(point));
        distances_m2.reduce(f32::min).unwrap_or(0.0).sqrt()
    }
}
