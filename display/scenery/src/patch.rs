//! Makes one tile's mesh and textures. That needs no OpenGL, so worker threads can do it.

use glam::{DVec3, DVec4};
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::Vertical;

use crate::budget::Budget;
use crate::cover::{GroundPoint, Painter};
use crate::height_grid::{HeightGrid, bilinear, unit_point};
use crate::mesh::Mesh;
use crate::tile::Tile;

/// The number of texels along a side of a tile's cover. The outer ones lie on the tile's edges, so
/// that neighbours agree there.
pub const TEXELS: usize = 128;
/// No ground has a feature much finer than this.
const FINEST_RELIEF_M: f64 = 12.0;
const MIN_RELIEF_POINTS: usize = 8;
/// How strongly relief that is finer than the mesh is shaded into the cover.
const BAKED_SHADING_STRENGTH: f64 = 0.55;

/// One tile's mesh and textures.
pub struct Patch {
    /// The point on the ground in the middle of the tile. The mesh's vertices are offsets from it.
    pub centre_ecef_m: DVec3,
    /// The shape of the ground.
    pub mesh: Mesh,
    /// The ground's colour as RGBA, with [`TEXELS`] along a side. Alpha is the brightness of lamps.
    pub cover: Vec<u8>,
    /// The ground's normals, if the budget allows lighting pixel by pixel.
    pub normal_map: Option<NormalMap>,
}

/// A square texture of the ground's normals.
pub struct NormalMap {
    /// Each normal in Earth-centred axes, with -1 to 1 mapped onto a byte.
    pub rgba: Vec<u8>,
    /// The number of texels along a side.
    pub side: usize,
}

impl Patch {
    /// Builds the patch of a tile, which takes some milliseconds.
    pub fn new(tile: Tile, terrain: &Terrain, budget: &Budget) -> Self {
        let centre_ecef_m = tile.bounds(terrain).centre_ecef_m;
        let mesh = Mesh::new(tile, centre_ecef_m, terrain, budget);
        let relief = Relief::sample(tile, terrain, budget);
        let cover =
            paint_cover(tile, terrain, &relief.grid, &relief.landforms(tile, &mesh, budget));
        let normal_map = if budget.per_pixel_lighting { Some(relief.normal_map()) } else { None };
        Self { centre_ecef_m, mesh, cover, normal_map }
    }
}

/// The ground's heights and normals, as finely as a tile's textures need them.
struct Relief {
    grid: HeightGrid,
    /// The normal at each point of the grid, in rows and without the margin.
    normals_ecef: Vec<DVec3>,
}

impl Relief {
    fn sample(tile: Tile, terrain: &Terrain, budget: &Budget) -> Self {
        let useful_points = (tile.size_m() / FINEST_RELIEF_M) as usize;
        let side =
            useful_points.next_power_of_two().clamp(MIN_RELIEF_POINTS, budget.max_relief_points);
        let grid = HeightGrid::sample(tile, terrain, side, DVec3::ZERO);
        let mut normals_ecef = Vec::with_capacity(side * side);
        for y in 0..side {
            for x in 0..side {
                normals_ecef.push(grid.normal_ecef(x, y));
            }
        }
        Self { grid, normals_ecef }
    }

    /// Returns the altitude, the slope, the concavity and the shading at each point of the grid.
    /// The four are one vector, so that each texel interpolates them together.
    fn landforms(&self, tile: Tile, mesh: &Mesh, budget: &Budget) -> Vec<DVec4> {
        let side = self.grid.side;
        let step_m = tile.size_m() / (side - 1) as f64;
        let mut landforms = Vec::with_capacity(side * side);
        for y in 0..side {
            for x in 0..side {
                let Vertical { up_ecef, altitude_m } = self.grid.ground(x, y);
                let normal_ecef = self.normals_ecef[y * side + x];
                let slope = normal_ecef.cross(up_ecef).length();
                let concavity = (self.grid.mean_neighbour_altitude_m(x, y) - altitude_m) / step_m;
                let shading = if budget.per_pixel_lighting {
                    1.0
                } else {
                    baked_shading(normal_ecef, mesh.normal_ecef(unit_point(side, x, y)), up_ecef)
                };
                landforms.push(DVec4::new(altitude_m, slope, concavity, shading));
            }
        }
        landforms
    }

    fn normal_map(&self) -> NormalMap {
        let to_byte = |component: f64| (component * 127.5 + 128.0) as u8;
        let texels =
            self.normals_ecef.iter().map(|normal| normal.extend(1.0).to_array().map(to_byte));
        NormalMap { rgba: texels.flatten().collect(), side: self.grid.side }
    }
}

/// Returns a factor on the ground's colour, for renderers that light only vertices. It shows relief
/// that is finer than the mesh, as if that were lit from the south-west.
fn baked_shading(normal_ecef: DVec3, mesh_normal_ecef: DVec3, up_ecef: DVec3) -> f64 {
    let east = DVec3::Z.cross(up_ecef).normalize_or(DVec3::Y);
    let north = up_ecef.cross(east);
    let towards_light = up_ecef - east - north;
    1.0 + BAKED_SHADING_STRENGTH * (normal_ecef - mesh_normal_ecef).dot(towards_light)
}

fn paint_cover(tile: Tile, terrain: &Terrain, grid: &HeightGrid, landforms: &[DVec4]) -> Vec<u8> {
    let painter = Painter::new(terrain, tile.size_m() / (TEXELS - 1) as f64);
    let mut rgba = Vec::with_capacity(4 * TEXELS * TEXELS);
    for row in 0..TEXELS {
        for column in 0..TEXELS {
            let point = unit_point(TEXELS, column, row);
            let landform = bilinear(grid.side, point, |x, y| landforms[y * grid.side + x]);
            let [altitude_m, slope, concavity, shading] = landform.to_array();
            let paint = painter.paint(&GroundPoint {
                on_face_m: tile.on_face_m(point),
                up_ecef: bilinear(grid.side, point, |x, y| grid.ground(x, y).up_ecef),
                altitude_m,
                slope: slope as f32,
                concavity: concavity as f32,
            });
            let channels = (paint.colour * shading as f32).extend(paint.lamp_brightness);
            rgba.extend(channels.to_array().map(|channel| (channel * 255.0) as u8));
        }
    }
    rgba
}
