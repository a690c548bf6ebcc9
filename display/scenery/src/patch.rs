//! Makes one tile's mesh and textures. It needs no OpenGL, so other threads do it.

use glam::{DVec2, DVec3, DVec4, Vec3};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;

use crate::cover::{Land, Spot};
use crate::tile::Tile;

/// Along a side of the cover. The outer ones lie on the tile's edges, so neighbours agree there.
pub const TEXELS: usize = 128;
/// No ground has a wrinkle much finer than this.
const FINEST_RELIEF_M: f64 = 12.0;
/// A larger tile is so far off that its triangles are slivers.
const FAR_SIZE_M: f64 = 15_000.0;

/// How much of the ground a renderer can afford.
#[derive(Clone, Copy)]
pub struct Budget {
    /// A tile is split when its centre is nearer than this many of its sizes.
    pub split_sizes: f64,
    /// Along a side: of a near tile's mesh, and of a far one's.
    pub most_cells: [usize; 2],
    /// Along a side: the heights that its cover is painted from.
    pub most_relief: usize,
    /// Whether it has a texture of normals.
    pub lights_pixels: bool,
    /// How far a mesh may be from the ground, as a share of its size.
    pub tolerance: f64,
    /// Past this many, the tiles not wanted lately are dropped. One takes up to 190 KiB.
    pub kept: usize,
}

/// One point of a tile's mesh.
#[derive(Clone, Copy)]
pub struct Vertex {
    /// In metres, in Earth-centred axes.
    pub position: [f32; 3],
    /// In Earth-centred axes.
    pub normal: [f32; 3],
    /// In the tile's textures, from 0 to 1.
    pub place: [f32; 2],
}

/// One tile's mesh and textures.
pub struct Patch {
    /// On the ground, in the middle of the tile.
    pub centre_ecef_m: DVec3,
    /// Along a side. There is one more all round, which hangs down as a skirt and hides the cracks
    /// between tiles of different levels.
    pub cells: usize,
    /// From the centre.
    pub vertices: Vec<Vertex>,
    /// RGBA.
    pub cover: Vec<u8>,
    /// RGBA, in Earth-centred axes, with the texels along a side.
    pub normals: Option<(Vec<u8>, usize)>,
}

/// The ground at even steps, with `side` points from edge to edge and a margin of 1 beyond each.
fn survey(tile: Tile, terrain: &Terrain, side: usize) -> Vec<Vertical> {
    let line = |step: usize| tile.on_cube(DVec2::splat((step as f64 - 1.0) / (side - 1) as f64));
    let lines: Vec<_> = (0..side + 2).map(line).collect();
    let row = |y: &DVec2| {
        lines.iter().map(|x| tile.ground(DVec2::new(x.x, y.y), terrain)).collect::<Vec<_>>()
    };
    lines.iter().flat_map(row).collect()
}

/// Between the values of a square grid, at a point from 0 to 1.
fn between<T: Copy + std::ops::Mul<f64, Output = T> + std::ops::Add<Output = T>>(
    side: usize,
    point: DVec2,
    at: impl Fn(usize, usize) -> T,
) -> T {
    let [(x, across), (y, up)] = point.to_array().map(|share| {
        let cell = ((share * (side - 1) as f64) as usize).min(side - 2);
        (cell, share * (side - 1) as f64 - cell as f64)
    });
    let row = |y| at(x, y) * (1.0 - across) + at(x + 1, y) * across;
    row(y) * (1.0 - up) + row(y + 1) * up
}

fn points(side: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..side * side).map(move |index| (index % side, index / side))
}

/// The ground's normal, from a survey with a margin of 1.
fn normal(positions: &[DVec3], side: usize, (x, y): (usize, usize)) -> DVec3 {
    let (at, row) = (inside(side, x, y), side + 2);
    (positions[at + 1] - positions[at - 1])
        .cross(positions[at + row] - positions[at - row])
        .normalize()
}

/// The index of a point in such a survey.
fn inside(side: usize, x: usize, y: usize) -> usize {
    (y + 1) * (side + 2) + x + 1
}

/// With as few cells as keep it within the tolerance of the finest mesh that is allowed.
fn mesh(
    tile: Tile,
    centre_ecef_m: DVec3,
    terrain: &Terrain,
    budget: &Budget,
) -> (usize, Vec<Vertex>) {
    let most_cells = budget.most_cells[usize::from(tile.size_m() > FAR_SIZE_M)];
    let side = most_cells + 1;
    let (ground, tolerance_m) = (survey(tile, terrain, side), budget.tolerance * tile.size_m());
    let positions: Vec<_> = ground.iter().map(|point| point.to_ecef() - centre_ecef_m).collect();
    let fits = |&cells: &usize| {
        let stride = most_cells / cells;
        points(side).all(|(x, y)| {
            let (point, at) =
                (DVec2::new(x as f64, y as f64) / most_cells as f64, inside(side, x, y));
            let coarse =
                between(cells + 1, point, |x, y| positions[inside(side, x * stride, y * stride)]);
            (coarse - positions[at]).dot(ground[at].up_ecef).abs() < tolerance_m
        })
    };
    let mut choices = (3..most_cells).filter(|&cells| most_cells.is_multiple_of(cells));
    let cells = choices.find(fits).unwrap_or(most_cells);
    // No deeper than a coarser neighbour can be out by, as hidden pixels cost time too.
    let heights_m = ground.iter().map(|point| point.altitude_m);
    let relief_m = heights_m.clone().fold(f64::MIN, f64::max) - heights_m.fold(f64::MAX, f64::min);
    let skirt_m = 0.6 * relief_m + 4.0 * tolerance_m;
    let vertex = |(outer_x, outer_y): (usize, usize)| {
        let [x, y] = [outer_x, outer_y].map(|outer| outer.clamp(1, cells + 1) - 1);
        let drop_m = if (x + 1, y + 1) == (outer_x, outer_y) { 0.0 } else { skirt_m };
        let (x, y) = (x * most_cells / cells, y * most_cells / cells);
        Vertex {
            position: (positions[inside(side, x, y)] - ground[inside(side, x, y)].up_ecef * drop_m)
                .as_vec3()
                .into(),
            normal: normal(&positions, side, (x, y)).as_vec3().into(),
            place: [x, y].map(|step| step as f32 / most_cells as f32),
        }
    };
    (cells, points(cells + 3).map(vertex).collect())
}

impl Patch {
    /// Takes some milliseconds.
    pub fn new(tile: Tile, terrain: &Terrain, budget: &Budget) -> Self {
        let side = ((tile.size_m() / FINEST_RELIEF_M) as usize)
            .next_power_of_two()
            .clamp(8, budget.most_relief);
        let centre_ecef_m = tile.bounds(terrain).centre_ecef_m;
        let ground = survey(tile, terrain, side);
        let (cells, vertices) = mesh(tile, centre_ecef_m, terrain, budget);
        let positions: Vec<_> = ground.iter().map(Vertical::to_ecef).collect();
        let normals: Vec<_> = points(side).map(|point| normal(&positions, side, point)).collect();
        let step_m = tile.size_m() / (side - 1) as f64;
        // The height, the slope, how far it lies in a hollow, and its shading.
        let shape = |((x, y), normal): ((usize, usize), &DVec3)| {
            let (at, row) = (inside(side, x, y), side + 2);
            let Vertical { up_ecef, altitude_m } = ground[at];
            let around_m: f64 =
                [at - 1, at + 1, at - row, at + row].iter().map(|&at| ground[at].altitude_m).sum();
            // Where only vertices are lit, what is finer than the mesh is painted as if lit from the south-west.
            let point = DVec2::new(x as f64, y as f64) / (side - 1) as f64;
            let meshed = between(cells + 1, point, |x, y| {
                Vec3::from(vertices[inside(cells + 1, x, y)].normal).as_dvec3()
            });
            let east = DVec3::Z.cross(up_ecef).normalize_or(DVec3::Y);
            let relief = (*normal - meshed).dot(up_ecef - east - up_ecef.cross(east));
            let shading = if budget.lights_pixels { 1.0 } else { 1.0 + 0.55 * relief };
            DVec4::new(
                altitude_m,
                normal.cross(up_ecef).length(),
                (around_m / 4.0 - altitude_m) / step_m,
                shading,
            )
        };
        let shapes: Vec<_> = points(side).zip(&normals).map(shape).collect();
        let land = Land::new(terrain, tile.size_m() / (TEXELS - 1) as f64);
        let cover = points(TEXELS).flat_map(|(x, y)| {
            let point = DVec2::new(x as f64, y as f64) / (TEXELS - 1) as f64;
            let [altitude_m, slope, hollow, shading] =
                between(side, point, |x, y| shapes[y * side + x]).to_array();
            let up_ecef = between(side, point, |x, y| ground[inside(side, x, y)].up_ecef);
            let spot = Spot {
                on_face_m: tile.on_face_m(point),
                up_ecef,
                altitude_m,
                slope: slope as f32,
                hollow: hollow as f32,
            };
            let (colour, lamps) = land.cover(&spot);
            (colour * shading as f32).extend(lamps).to_array().map(|part| (part * 255.0) as u8)
        });
        let normals = normals.iter().flat_map(|normal| {
            normal.extend(1.0).to_array().map(|part| (part * 127.5 + 128.0) as u8)
        });
        let normals = budget.lights_pixels.then(|| (normals.collect(), side));
        Self { centre_ecef_m, cells, cover: cover.collect(), vertices, normals }
    }
}
