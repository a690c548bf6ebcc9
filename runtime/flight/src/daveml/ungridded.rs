//! Tables of scattered points in one to three dimensions. A table is linear over the Delaunay
//! triangulation of its points, and outside their hull it is held at the hull's nearest point.

use std::sync::Arc;

use glam::{DMat3, DVec3};

use super::triangulation::{ON_FACET, Triangulation};

/// A table of scattered points. Its clones share their data.
#[derive(Clone, Debug)]
pub(super) struct UngriddedTable(Arc<Interpolant>);

#[derive(Debug)]
struct Interpolant {
    /// What an input is multiplied by, as the triangulation's points have been.
    scale: DVec3,
    mesh: Triangulation,
    /// The table's value at each of the triangulation's points.
    values: Vec<f64>,
}

/// The point of a part of the hull that is nearest to an input.
#[derive(Clone, Copy)]
struct Nearest {
    distance_squared: f64,
    /// The table's value at that point.
    value: f64,
}

impl UngriddedTable {
    /// The coordinates of `points` beyond `dimensions` must be zero.
    pub(super) fn new(
        dimensions: usize,
        points: &[DVec3],
        values: Vec<f64>,
    ) -> Result<Self, &'static str> {
        let triangulate = |scale: DVec3| {
            Triangulation::new(dimensions, points.iter().map(|&point| point * scale).collect())
        };
        if let Ok(mesh) = triangulate(DVec3::ONE) {
            return Ok(Self(Arc::new(Interpolant { scale: DVec3::ONE, mesh, values })));
        }
        // With one axis in feet and another in Mach, f64 cannot tell the cells apart. So each axis
        // is scaled to the same range.
        let min = points.iter().copied().fold(DVec3::MAX, DVec3::min);
        let max = points.iter().copied().fold(DVec3::MIN, DVec3::max);
        let scale = (max - min).map(|range| if range > 0.0 { 1.0 / range } else { 1.0 });
        Ok(Self(Arc::new(Interpolant { scale, mesh: triangulate(scale)?, values })))
    }

    /// The search always walks from the same cell, so the result depends on the input alone.
    pub(super) fn value(&self, input: DVec3) -> f64 {
        let Interpolant { scale, mesh, values } = &*self.0;
        let point = input * *scale;
        let mut cell = &mesh.cells[0];
        for _ in 0..mesh.cells.len() {
            let weights = mesh.barycentric_weights(cell, point);
            let corners = 0..=mesh.dimensions;
            let lightest = corners.min_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
            if weights[lightest] >= -ON_FACET {
                return mesh.interpolate(cell, weights, values);
            }
            // The point is beyond the facet that is opposite the corner with the negative weight.
            let Some(neighbour) = cell.neighbours[lightest] else { break };
            cell = &mesh.cells[neighbour];
        }
        let candidates = mesh.hull.iter().map(|facet| self.0.nearest_on(facet, point));
        let nearest = candidates.min_by(|a, b| a.distance_squared.total_cmp(&b.distance_squared));
        nearest.map_or(f64::NAN, |nearest| nearest.value)
    }
}

impl Interpolant {
    /// `facet` has the corners of a point, a segment or a triangle.
    fn nearest_on(&self, facet: &[usize], point: DVec3) -> Nearest {
        match *facet {
            [a, b] => self.nearest_on_segment(a, b, point),
            [a, b, c] => self.nearest_on_triangle(a, b, c, point),
            _ => Nearest {
                distance_squared: point.distance_squared(self.mesh.points[facet[0]]),
                value: self.values[facet[0]],
            },
        }
    }

    fn nearest_on_segment(&self, start: usize, end: usize, point: DVec3) -> Nearest {
        let origin = self.mesh.points[start];
        let edge = self.mesh.points[end] - origin;
        let t = ((point - origin).dot(edge) / edge.length_squared()).clamp(0.0, 1.0);
        Nearest {
            distance_squared: point.distance_squared(origin + edge * t),
            value: self.values[start] + (self.values[end] - self.values[start]) * t,
        }
    }

    fn nearest_on_triangle(&self, a: usize, b: usize, c: usize, point: DVec3) -> Nearest {
        let origin = self.mesh.points[a];
        let to_b = self.mesh.points[b] - origin;
        let to_c = self.mesh.points[c] - origin;
        let normal = to_b.cross(to_c).normalize();
        let DVec3 { x: u, y: v, z: height } =
            DMat3::from_cols(to_b, to_c, normal).inverse() * (point - origin);
        if u >= 0.0 && v >= 0.0 && u + v <= 1.0 {
            let rise = |corner: usize| self.values[corner] - self.values[a];
            let value = self.values[a] + rise(b) * u + rise(c) * v;
            return Nearest { distance_squared: height * height, value };
        }
        let mut nearest = self.nearest_on_segment(a, b, point);
        for side in [self.nearest_on_segment(b, c, point), self.nearest_on_segment(c, a, point)] {
            if side.distance_squared < nearest.distance_squared {
                nearest = side;
            }
        }
        nearest
    }
}
