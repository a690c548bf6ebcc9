//! Keeps the tiles of the terrain, and selects those that a frustum needs.

use std::collections::HashMap;

use ironbird_elevation::Cell;
use ironbird_scenery::budget::Budget;
use ironbird_scenery::tile::{Bounds, Tile};
use ironbird_world::elevation::Location;
use ironbird_world::terrain::Terrain;
use ironbird_world::wgs84::{SEMI_MAJOR_AXIS_M, Vertical};

use super::tile_mesh::TileMesh;
use crate::scene::Frustum;

/// The tiles of this level are 76 m wide, with texels of 0.6 m.
const FINEST_LEVEL: u8 = 17;
/// Tiles that are coarser than this are neither built nor drawn.
const COARSEST_LEVEL: u8 = 3;
/// Hills beyond the horizon are drawn to this share of the distance from which the highest could be
/// seen.
const BEYOND_HORIZON_SHARE: f64 = 0.7;

/// With less than this, a tile might not be split although the eye stands on it.
const MIN_SPLIT_SIZES: f64 = 0.9;

pub(super) struct Node {
    pub(super) bounds: Bounds,
    pub(super) mesh: Option<TileMesh>,
    /// Whether the ground has changed since the mesh was begun. The mesh is drawn until there is a
    /// new one.
    pub(super) is_outdated: bool,
    /// The number of the last selection that reached this tile.
    last_selection: u64,
}

impl Node {
    pub(super) fn needs_mesh(&self) -> bool {
        self.mesh.is_none() || self.is_outdated
    }
}

/// A tile that lacks a mesh, or has an outdated one.
pub(super) struct MissingTile {
    pub(super) tile: Tile,
    pub(super) is_in_view: bool,
}

/// What a walk down the tree has found.
#[derive(Default)]
pub(super) struct Selection {
    /// The tiles that are in view and as fine as they should be, whether they have meshes or not.
    pub(super) leaves: Vec<Tile>,
    /// The tiles to build. Those all round the eye are included, for when the view turns.
    pub(super) missing: Vec<MissingTile>,
}

pub(super) struct Quadtree {
    terrain: Terrain,
    budget: Budget,
    pub(super) nodes: HashMap<Tile, Node>,
    /// The tiles that the last selection has found to draw, with the nearest first.
    pub(super) drawn: Vec<Tile>,
    selection_number: u64,
    /// How many pixels are drawn for each of the window's, along a side.
    pub(super) resolution: f64,
}

impl Quadtree {
    pub(super) fn new(terrain: &Terrain, budget: Budget) -> Self {
        Self {
            terrain: terrain.clone(),
            budget,
            nodes: HashMap::new(),
            drawn: Vec::new(),
            selection_number: 0,
            resolution: 1.0,
        }
    }

    /// Finds the tiles to draw now, and those that a finer image needs.
    pub(super) fn select(&mut self, frustum: &Frustum) -> Selection {
        let heights = self.terrain.range_m();
        let eye_height_m = (frustum.eye_vertical.altitude_m - heights.min_m).max(1.0);
        let max_distance_m = horizon_distance_m(eye_height_m)
            + horizon_distance_m(heights.max_m - heights.min_m) * BEYOND_HORIZON_SHARE;

        let mut selection = Selection::default();
        self.selection_number += 1;
        self.drawn.clear();
        if max_distance_m.is_finite() && frustum.eye_ecef_m.is_finite() {
            for face in Tile::faces() {
                self.visit(face, frustum, max_distance_m, &mut selection);
            }
        }
        self.drawn.sort_by_cached_key(|tile| {
            self.nodes[tile].bounds.centre_ecef_m.distance(frustum.eye_ecef_m) as u64
        });
        selection
    }

    /// A tile is split when the eye is within this many of its sizes. Fewer pixels need fewer tiles.
    fn split_sizes(&self) -> f64 {
        (self.budget.split_sizes * self.resolution).max(MIN_SPLIT_SIZES)
    }

    /// Adds to `drawn` the meshes that cover `tile`. That is the tile's own mesh while any finer
    /// tile in view has none. Says whether all of the tile that is in view has been covered.
    fn visit(
        &mut self,
        tile: Tile,
        frustum: &Frustum,
        max_distance_m: f64,
        selection: &mut Selection,
    ) -> bool {
        let node = self.nodes.entry(tile).or_insert_with(|| Node {
            bounds: tile.bounds(&self.terrain),
            mesh: None,
            is_outdated: false,
            last_selection: 0,
        });
        node.last_selection = self.selection_number;
        let Bounds { centre_ecef_m, radius_m } = node.bounds;
        let has_mesh = node.mesh.is_some();

        let distance_m = centre_ecef_m.distance(frustum.eye_ecef_m);
        if distance_m - radius_m > max_distance_m {
            return true;
        }
        let is_in_view = frustum.intersects_sphere(centre_ecef_m, radius_m);
        if node.needs_mesh() && tile.level >= COARSEST_LEVEL {
            selection.missing.push(MissingTile { tile, is_in_view });
        }

        let is_too_coarse = tile.level < COARSEST_LEVEL
            || (tile.level < FINEST_LEVEL && distance_m < self.split_sizes() * tile.size_m());
        if is_too_coarse {
            let drawn_before = self.drawn.len();
            let mut children_cover_it = true;
            for child in tile.children() {
                children_cover_it &= self.visit(child, frustum, max_distance_m, selection);
            }
            if children_cover_it {
                return true;
            }
            if has_mesh {
                self.drawn.truncate(drawn_before);
            }
        } else if is_in_view {
            selection.leaves.push(tile);
        }
        if is_in_view && has_mesh {
            self.drawn.push(tile);
        }
        has_mesh || !is_in_view
    }

    /// Marks as outdated the tiles that lie on these cells of real elevation.
    pub(super) fn invalidate(&mut self, cells: &[Cell]) {
        for (tile, node) in &mut self.nodes {
            let centre = Location::under(Vertical::through(node.bounds.centre_ecef_m).up_ecef);
            if cells.iter().any(|cell| cell.distance_m(centre) < tile.size_m()) {
                node.bounds = tile.bounds(&self.terrain);
                node.is_outdated = true;
            }
        }
    }

    /// If there are more tiles than the budget allows, drops those that the last selection did not
    /// reach.
    pub(super) fn evict_unused(&mut self) {
        if self.nodes.len() > self.budget.max_cached_tiles {
            self.nodes.retain(|_, node| node.last_selection == self.selection_number);
        }
    }
}

fn horizon_distance_m(height_m: f64) -> f64 {
    (height_m * (2.0 * SEMI_MAJOR_AXIS_M + height_m)).sqrt()
}
