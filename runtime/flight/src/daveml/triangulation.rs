//! The Delaunay triangulation of points in one to three dimensions.
//!
//! Lifted onto a paraboloid, the Delaunay cells are the underside of the points' convex hull. One is
//! found by the simplex method, and the rest by gift wrapping: turning about each facet in turn.

use std::collections::{HashMap, HashSet};

use glam::{DMat3, DVec3};

/// Barycentric weights nearer to zero than this are on the facet.
pub(super) const ON_FACET: f64 = 1e-9;
/// Points on a grid lie on common circles. Lifting each a little differently breaks those ties.
const TIE_BREAK: f64 = 1e-10;
/// A tetrahedron has the most corners of any cell.
const MAX_CORNERS: usize = 4;
const MAX_PIVOTS_PER_POINT: usize = 10;
/// More cells than this means that rounding has made them overlap.
const MAX_CELLS_PER_POINT: usize = 50;

/// A segment, a triangle or a tetrahedron. Corners beyond its dimension are unused.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    corners: [usize; MAX_CORNERS],
    /// This turns an offset from the first corner into the weights of the other corners.
    weights_from_offset: DMat3,
    /// The cell across the facet that is opposite each corner.
    pub(super) neighbours: [Option<usize>; MAX_CORNERS],
}

#[derive(Debug)]
pub(super) struct Triangulation {
    pub(super) dimensions: usize,
    pub(super) points: Vec<DVec3>,
    pub(super) cells: Vec<Cell>,
    /// The corners of each facet that has no neighbour.
    pub(super) hull: Vec<Vec<usize>>,
}

impl Triangulation {
    pub(super) fn new(dimensions: usize, points: Vec<DVec3>) -> Result<Self, &'static str> {
        const TOO_CLOSE: &str = "the points are too close together to triangulate";

        let mut mesh = Self { dimensions, points, cells: Vec::new(), hull: Vec::new() };
        let spanning_corners = mesh
            .spanning_corners()
            .ok_or("the points do not span all of the table's dimensions")?;
        let heights = mesh.lifted_heights();
        let first_cell = mesh.first_cell(spanning_corners, &heights).ok_or(TOO_CLOSE)?;
        let is_closed = mesh.wrap(first_cell, &heights);
        let used_points: HashSet<_> =
            mesh.cells.iter().flat_map(|cell| &cell.corners[..=dimensions]).collect();
        if !is_closed || used_points.len() != mesh.points.len() {
            return Err(TOO_CLOSE);
        }
        Ok(mesh)
    }

    pub(super) fn barycentric_weights(&self, cell: &Cell, point: DVec3) -> [f64; MAX_CORNERS] {
        let others = cell.weights_from_offset * (point - self.points[cell.corners[0]]);
        [1.0 - others.element_sum(), others.x, others.y, others.z]
    }

    /// The weighted sum over a cell's corners of `values`, which has one for each point.
    pub(super) fn interpolate(
        &self,
        cell: &Cell,
        weights: [f64; MAX_CORNERS],
        values: &[f64],
    ) -> f64 {
        (0..=self.dimensions).map(|corner| weights[corner] * values[cell.corners[corner]]).sum()
    }

    fn cell(&self, corners: [usize; MAX_CORNERS]) -> Cell {
        // An unused dimension gets its own axis, so that the matrix has an inverse.
        let mut edges = DMat3::IDENTITY;
        for axis in 0..self.dimensions {
            *edges.col_mut(axis) = self.points[corners[axis + 1]] - self.points[corners[0]];
        }
        Cell { corners, weights_from_offset: edges.inverse(), neighbours: [None; MAX_CORNERS] }
    }

    /// The height of each point on the paraboloid.
    fn lifted_heights(&self) -> Vec<f64> {
        let centre = self.points.iter().sum::<DVec3>() / self.points.len() as f64;
        let scale =
            self.points.iter().map(|point| point.distance_squared(centre)).fold(0.0, f64::max);
        let mut heights = Vec::new();
        for (index, point) in self.points.iter().enumerate() {
            // Ties go to the points listed first, as the standard's example expects. Further down the
            // list that bias fades, and a sine, which cannot follow a grid's pattern, decides.
            let index_squared = index as f64 * index as f64;
            let bias = libm::sin(index_squared) - 1000.0 / (1.0 + index_squared);
            heights.push(point.distance_squared(centre) / scale + TIE_BREAK * bias);
        }
        heights
    }

    /// Corners that span all dimensions. Each is the point furthest from the span of those before it.
    fn spanning_corners(&self) -> Option<[usize; MAX_CORNERS]> {
        let origin = *self.points.first()?;
        let mut offsets: Vec<_> = self.points.iter().map(|&point| point - origin).collect();
        let mut corners = [0; MAX_CORNERS];
        let mut longest = 0.0_f64;
        for corner in &mut corners[1..=self.dimensions] {
            *corner = (0..offsets.len())
                .max_by(|&a, &b| offsets[a].length().total_cmp(&offsets[b].length()))?;
            let edge = offsets[*corner];
            longest = longest.max(edge.length());
            let adds_dimension = edge.length() > longest * ON_FACET && longest.is_finite();
            if !adds_dimension {
                return None;
            }
            for offset in &mut offsets {
                *offset = offset.reject_from(edge);
            }
        }
        Some(corners)
    }

    /// How far a lifted point is above the plane of a lifted cell. `weights` are the point's.
    fn clearance(
        &self,
        cell: &Cell,
        point: usize,
        weights: [f64; MAX_CORNERS],
        heights: &[f64],
    ) -> f64 {
        heights[point] - self.interpolate(cell, weights, heights)
    }

    /// Lowers a cell over a fixed inner point until no lifted point is beneath it.
    fn first_cell(&self, corners: [usize; MAX_CORNERS], heights: &[f64]) -> Option<Cell> {
        let used_corners = || 0..=self.dimensions;
        // Unrelated weights keep the inner point off every facet.
        let shares = [1.0, 2.0_f64.sqrt(), 3.0_f64.sqrt(), 5.0_f64.sqrt()];
        let weighted_corners =
            used_corners().map(|corner| self.points[corners[corner]] * shares[corner]);
        let inner_point =
            weighted_corners.sum::<DVec3>() / shares[used_corners()].iter().sum::<f64>();

        let mut cell = self.cell(corners);
        for _ in 0..MAX_PIVOTS_PER_POINT * self.points.len() {
            let clearance = |point: usize| {
                let weights = self.barycentric_weights(&cell, self.points[point]);
                self.clearance(&cell, point, weights, heights)
            };
            let lowest =
                (0..self.points.len()).min_by(|&a, &b| clearance(a).total_cmp(&clearance(b)))?;
            if clearance(lowest) > -TIE_BREAK * 1e-4 {
                return Some(cell);
            }
            // The ratio test picks the corner whose exchange keeps the inner point inside the cell.
            let entering_weights = self.barycentric_weights(&cell, self.points[lowest]);
            let inner_weights = self.barycentric_weights(&cell, inner_point);
            let ratio = |corner: usize| inner_weights[corner] / entering_weights[corner];
            let leaving = used_corners()
                .filter(|&corner| entering_weights[corner] > ON_FACET)
                .min_by(|&a, &b| ratio(a).total_cmp(&ratio(b)))?;
            cell.corners[leaving] = lowest;
            cell = self.cell(cell.corners);
        }
        None
    }

    /// Finds all the other cells from the first. Says whether that came to an end.
    fn wrap(&mut self, first: Cell, heights: &[f64]) -> bool {
        let mut cell_indices = HashMap::from([(self.sorted_corners(first.corners), 0)]);
        self.cells.push(first);
        for index in 0..MAX_CELLS_PER_POINT * self.points.len() {
            let Some(cell) = self.cells.get(index).cloned() else { return true };
            let next_points = self.next_points(&cell, heights);
            for (opposite, next_point) in
                next_points.into_iter().enumerate().take(self.dimensions + 1)
            {
                let Some(point) = next_point else {
                    let facet = (0..=self.dimensions).filter(|&corner| corner != opposite);
                    self.hull.push(facet.map(|corner| cell.corners[corner]).collect());
                    continue;
                };
                let mut corners = cell.corners;
                corners[opposite] = point;
                let new_index = self.cells.len();
                let neighbour =
                    *cell_indices.entry(self.sorted_corners(corners)).or_insert(new_index);
                if neighbour == new_index {
                    self.cells.push(self.cell(corners));
                }
                self.cells[index].neighbours[opposite] = Some(neighbour);
            }
        }
        false
    }

    /// For the facet opposite each corner, the point beyond it that the lifted cell meets first as
    /// it turns about the facet. A facet of the hull has none.
    fn next_points(&self, cell: &Cell, heights: &[f64]) -> [Option<usize>; MAX_CORNERS] {
        let mut next_points = [None; MAX_CORNERS];
        let mut least_slopes = [f64::INFINITY; MAX_CORNERS];
        for (point, &position) in self.points.iter().enumerate() {
            let weights = self.barycentric_weights(cell, position);
            let clearance = self.clearance(cell, point, weights, heights);
            for (corner, weight) in weights.into_iter().enumerate() {
                let is_beyond_facet = weight < -ON_FACET;
                if is_beyond_facet && clearance / -weight < least_slopes[corner] {
                    least_slopes[corner] = clearance / -weight;
                    next_points[corner] = Some(point);
                }
            }
        }
        next_points
    }

    /// A key that is the same for one cell, in whatever order its corners were found.
    fn sorted_corners(&self, corners: [usize; MAX_CORNERS]) -> Vec<usize> {
        let mut key = corners[..=self.dimensions].to_vec();
        key.sort_unstable();
        key
    }
}
