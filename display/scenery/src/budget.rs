//! The limits that fit the ground's detail to a renderer's speed.

/// How much of the ground's detail a renderer can afford.
#[derive(Clone, Copy)]
pub struct Budget {
    /// A tile is split when its centre is nearer to the eye than this many of its sizes.
    pub split_sizes: f64,
    /// The most cells along a side of a small tile's mesh. Small tiles are those near the eye.
    pub max_near_cells: usize,
    /// The most cells along a side of a large tile's mesh.
    pub max_far_cells: usize,
    /// The most heights along a side of the grid from which a tile's textures are painted.
    pub max_relief_points: usize,
    /// Whether each tile has a texture of normals, by which it is lit pixel by pixel.
    pub per_pixel_lighting: bool,
    /// How far a mesh may be from the ground, as a share of its tile's size.
    pub tolerance: f64,
    /// Beyond this many tiles, those that were not wanted lately are dropped. One takes up to
    /// 190 KiB.
    pub max_cached_tiles: usize,
}
