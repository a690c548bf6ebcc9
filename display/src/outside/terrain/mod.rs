//! Draws the terrain, as a quadtree of tiles on a cube. Other threads build the tiles, and coarser
//! ones are drawn until finer ones are ready.

mod builder_pool;
mod quadtree;
mod tile_mesh;

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};

use builder_pool::{BuilderPool, BuiltTile};
use glam::DVec2;
use glium::index::PrimitiveType::TrianglesList;
use glium::uniforms::Sampler;
use glium::{BackfaceCullingMode, DrawParameters, IndexBuffer, Program, Texture2d, uniform};
use ironbird_elevation::Cell;
use ironbird_scenery::budget::Budget;
use ironbird_scenery::tile::Tile;
use ironbird_world::terrain::Terrain;
use quadtree::Quadtree;
use tile_mesh::TileMesh;

use super::pass::{Pass, compile_outside_program};
use crate::config::Detail;
use crate::error::{DisplayError, gl_error};
use crate::gl::{Gl, Target, filtered_sampler, grid_indices};
use crate::scene::Frustum;

const MAX_UPLOADS_PER_RENDERED_FRAME: usize = 6;
/// The grain that full detail adds to the ground repeats after this distance.
const GRAIN_REPEAT_M: f64 = 90.0;
/// The colour of the lamps of towns, in full night.
const LAMP_LIGHT: [f32; 3] = [1.5, 1.05, 0.5];

const FULL_BUDGET: Budget = Budget {
    split_sizes: 3.0,
    max_near_cells: 32,
    max_far_cells: 32,
    max_relief_points: 128,
    per_pixel_lighting: true,
    tolerance: 0.0008,
    max_cached_tiles: 1200,
};
/// Mesa's software renderer pays for each triangle, and for each texel that is read.
const LIGHT_BUDGET: Budget = Budget {
    split_sizes: 1.5,
    max_near_cells: 12,
    max_far_cells: 8,
    max_relief_points: 64,
    per_pixel_lighting: false,
    tolerance: 0.005,
    max_cached_tiles: 500,
};

pub(super) struct TerrainPainter {
    gl: Gl,
    detail: Detail,
    program: Program,
    /// The indices that all meshes of one size share, by the number of vertices along a side.
    index_buffers: HashMap<usize, IndexBuffer<u16>>,
    builders: BuilderPool,
    quadtree: Quadtree,
    /// The tiles that were being built when the ground changed, and so are outdated when they
    /// arrive.
    outdated_in_progress: HashSet<Tile>,
}

impl TerrainPainter {
    pub(super) fn new(gl: &Gl, detail: Detail, terrain: &Terrain) -> Result<Self, DisplayError> {
        let budget = match detail {
            Detail::Light => LIGHT_BUDGET,
            Detail::Full => FULL_BUDGET,
        };
        Ok(Self {
            gl: gl.clone(),
            detail,
            program: compile_outside_program(
                gl,
                detail,
                include_str!("terrain.vert.glsl"),
                include_str!("terrain.frag.glsl"),
            )?,
            index_buffers: HashMap::new(),
            builders: BuilderPool::new(terrain, budget),
            quadtree: Quadtree::new(terrain, budget),
            outdated_in_progress: HashSet::new(),
        })
    }

    /// Says how many pixels are drawn for each of the window's, along a side.
    pub(super) fn set_resolution(&mut self, resolution: f64) {
        self.quadtree.resolution = resolution;
    }

    /// Has the tiles that lie on these cells of real elevation built again.
    pub(super) fn invalidate(&mut self, cells: &[Cell]) {
        self.outdated_in_progress.extend(self.builders.in_progress());
        self.quadtree.invalidate(cells);
    }

    /// Waits until every tile in view has a mesh at its finest level.
    pub(super) fn wait_for_tiles(&mut self, frustum: &Frustum) -> Result<(), DisplayError> {
        let mut leaves = self.quadtree.select(frustum).leaves;
        leaves.retain(|tile| self.quadtree.nodes[tile].needs_mesh());
        self.builders.request(leaves.iter().copied());
        while leaves.iter().any(|tile| self.quadtree.nodes[tile].mesh.is_none())
            && let Some(built) = self.builders.receive()
        {
            self.upload(built)?;
        }
        Ok(())
    }

    /// Uploads some tiles that have been built, selects those to draw, and requests those that are
    /// missing. Tiles in view are requested first, and coarse ones before fine ones.
    pub(super) fn update(&mut self, frustum: &Frustum) -> Result<(), DisplayError> {
        for _ in 0..MAX_UPLOADS_PER_RENDERED_FRAME {
            let Some(built) = self.builders.try_receive() else { break };
            self.upload(built)?;
        }
        let mut missing = self.quadtree.select(frustum).missing;
        missing.sort_by_key(|missing| (!missing.is_in_view, missing.tile.level));
        self.builders.request(missing.iter().map(|missing| missing.tile));
        self.quadtree.evict_unused();
        Ok(())
    }

    fn upload(&mut self, built: BuiltTile) -> Result<(), DisplayError> {
        let mesh = TileMesh::upload(&self.gl, built.patch)?;
        let side = mesh.vertices_per_side;
        if let Entry::Vacant(entry) = self.index_buffers.entry(side) {
            entry.insert(
                IndexBuffer::immutable(&self.gl, TrianglesList, &grid_indices(side, side))
                    .map_err(gl_error)?,
            );
        }
        let is_outdated = self.outdated_in_progress.remove(&built.tile);
        // The tile may have been evicted while it was being built.
        if let Some(node) = self.quadtree.nodes.get_mut(&built.tile) {
            node.mesh = Some(mesh);
            node.is_outdated = is_outdated;
        }
        Ok(())
    }

    /// Draws the tiles that the last `update` has selected.
    pub(super) fn draw(
        &self,
        target: &mut Target<'_>,
        pass: &Pass<'_>,
        cloud_texture: Sampler<'_, Texture2d>,
    ) -> Result<(), DisplayError> {
        let parameters = DrawParameters {
            backface_culling: BackfaceCullingMode::CullClockwise,
            ..pass.opaque()
        };
        let clouds = &pass.atmosphere.clouds;
        for tile in &self.quadtree.drawn {
            let node = &self.quadtree.nodes[tile];
            let Some(mesh) = &node.mesh else { continue };
            if !pass.reaches(node.bounds.centre_ecef_m, node.bounds.radius_m) {
                continue;
            }
            let grain_corner = (tile.on_face_m(DVec2::ZERO) / GRAIN_REPEAT_M).fract();
            let grain_placement = grain_corner.extend(tile.size_m() / GRAIN_REPEAT_M);
            // The shader of light detail reads no normal map, so any texture will do for it.
            let normal_map = mesh.normal_map.as_ref().unwrap_or(&mesh.land_cover);
            let uniforms = uniform! {
                tile_centre: pass.frustum.offset_from_eye_m(mesh.centre_ecef_m),
                texel_sizes: [&mesh.land_cover, normal_map].map(|texture| 1.0 / texture.width() as f32),
                land_cover: filtered_sampler(&self.gl, &mesh.land_cover, self.detail),
                normal_map: filtered_sampler(&self.gl, normal_map, self.detail),
                lamp_light: LAMP_LIGHT.map(|part| part * pass.atmosphere.night),
                cloud_texture: cloud_texture,
                cloud_threshold: clouds.threshold,
                shadow_pattern_u: clouds.shadow_pattern.u_row,
                shadow_pattern_v: clouds.shadow_pattern.v_row,
                grain_placement: grain_placement.as_vec3().to_array(),
            };
            let indices = &self.index_buffers[&mesh.vertices_per_side];
            pass.draw(target, &mesh.vertices, indices, &self.program, uniforms, &parameters)?;
        }
        Ok(())
    }
}
