//! Makes the mesh of one tile, with as few cells as its ground allows.

use glam::{DVec2, DVec3, Vec3};
use ironbird_world::terrain::Terrain;

use crate::budget::Budget;
use crate::height_grid::{HeightGrid, bilinear, index_within_border, unit_point};
use crate::tile::Tile;

/// A tile that is larger than this is so far off that its triangles are slivers.
const MAX_NEAR_TILE_SIZE_M: f64 = 15_000.0;
const MIN_CELLS: usize = 3;
/// A skirt hangs down by this share of its tile's relief, plus [`SKIRT_TOLERANCES`].
const SKIRT_RELIEF_SHARE: f64 = 0.6;
/// A skirt hangs down by at least this many times the mesh's tolerance.
const SKIRT_TOLERANCES: f64 = 4.0;

/// One point of a tile's mesh.
#[derive(Clone, Copy)]
pub struct Vertex {
    /// The offset from the tile's centre, in metres and in Earth-centred axes.
    pub position: [f32; 3],
    /// The ground's unit normal, in Earth-centred axes.
    pub normal: [f32; 3],
    /// The point in the tile's textures, from 0 to 1.
    pub texture_coordinates: [f32; 2],
}

/// The mesh of one tile.
pub struct Mesh {
    /// The number of cells along a side. There is one more cell all round, which hangs down as a
    /// skirt and hides the cracks between tiles of different levels.
    pub cells: usize,
    /// The vertices in rows, with `cells + 3` rows of `cells + 3` each.
    pub vertices: Vec<Vertex>,
}

impl Mesh {
    /// Makes the coarsest mesh that is within the budget's tolerance of the finest one allowed.
    pub(crate) fn new(
        tile: Tile,
        centre_ecef_m: DVec3,
        terrain: &Terrain,
        budget: &Budget,
    ) -> Self {
        let is_far = tile.size_m() > MAX_NEAR_TILE_SIZE_M;
        let max_cells = if is_far { budget.max_far_cells } else { budget.max_near_cells };
        let grid = HeightGrid::sample(tile, terrain, max_cells + 1, centre_ecef_m);
        let tolerance_m = budget.tolerance * tile.size_m();
        let cells = (MIN_CELLS..max_cells)
            .filter(|&cells| max_cells.is_multiple_of(cells))
            .find(|&cells| is_within_tolerance(&grid, cells, tolerance_m))
            .unwrap_or(max_cells);

        // A skirt is no deeper than a coarser neighbour can be out by, as hidden pixels cost time
        // too.
        let skirt_depth_m = SKIRT_RELIEF_SHARE * grid.relief_m() + SKIRT_TOLERANCES * tolerance_m;
        let stride = max_cells / cells;
        let vertices_per_side = cells + 3;
        let mut vertices = Vec::with_capacity(vertices_per_side * vertices_per_side);
        for row in 0..vertices_per_side {
            for column in 0..vertices_per_side {
                // A vertex of the skirt lies under the nearest vertex of the tile's edge.
                let surface_row = row.clamp(1, cells + 1);
                let surface_column = column.clamp(1, cells + 1);
                let is_in_skirt = surface_row != row || surface_column != column;
                let drop_m = if is_in_skirt { skirt_depth_m } else { 0.0 };
                let x = (surface_column - 1) * stride;
                let y = (surface_row - 1) * stride;
                vertices.push(make_vertex(&grid, x, y, drop_m));
            }
        }
        Self { cells, vertices }
    }

    /// Interpolates the vertices' normals at a point in the tile.
    pub(crate) fn normal_ecef(&self, point: DVec2) -> DVec3 {
        let side = self.cells + 1;
        bilinear(side, point, |x, y| {
            Vec3::from(self.vertices[index_within_border(side, x, y)].normal).as_dvec3()
        })
    }
}

/// Whether a mesh of so many `cells` passes within `tolerance_m` of every point of `grid`.
fn is_within_tolerance(grid: &HeightGrid, cells: usize, tolerance_m: f64) -> bool {
    let stride = (grid.side - 1) / cells;
    let coarse_vertex_m =
        |column: usize, row: usize| grid.position_m(column * stride, row * stride);
    (0..grid.side).all(|y| {
        (0..grid.side).all(|x| {
            let coarse_m = bilinear(cells + 1, unit_point(grid.side, x, y), coarse_vertex_m);
            let height_error_m = (coarse_m - grid.position_m(x, y)).dot(grid.ground(x, y).up_ecef);
            height_error_m.abs() < tolerance_m
        })
    })
}

/// Makes the vertex that is `drop_m` below a point of `grid`.
fn make_vertex(grid: &HeightGrid, x: usize, y: usize, drop_m: f64) -> Vertex {
    let position_m = grid.position_m(x, y) - grid.ground(x, y).up_ecef * drop_m;
    let steps = (grid.side - 1) as f32;
    Vertex {
        position: position_m.as_vec3().into(),
        normal: grid.normal_ecef(x, y).as_vec3().into(),
        texture_coordinates: [x as f32 / steps, y as f32 / steps],
    }
}
