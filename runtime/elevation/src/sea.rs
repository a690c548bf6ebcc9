//! Raises the sea's floor to its surface, for tiles that give depths.
//!
//! A tile does not say which of its low ground is wet. Ground below sea level is taken for sea if
//! it runs off the edge of its cell, and is either deep or most of the cell. So an enclosed hollow
//! and a shallow polder stay dry. The depressions that this would flood are listed here.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use crate::cell::Cell;
use crate::grid::Grid;

/// No polder is this deep.
const MIN_SEA_DEPTH_M: f32 = 12.0;

/// Land below sea level that the sea does not reach.
struct Depression {
    latitudes_deg: RangeInclusive<f64>,
    longitudes_deg: RangeInclusive<f64>,
    /// The surface of the depression's lake, or a little below that.
    water_level_m: f32,
}

impl Depression {
    const fn with_lake(
        latitudes_deg: RangeInclusive<f64>,
        longitudes_deg: RangeInclusive<f64>,
        water_level_m: f32,
    ) -> Self {
        Self { latitudes_deg, longitudes_deg, water_level_m }
    }

    const fn dry(latitudes_deg: RangeInclusive<f64>, longitudes_deg: RangeInclusive<f64>) -> Self {
        Self::with_lake(latitudes_deg, longitudes_deg, f32::NEG_INFINITY)
    }

    fn meets(&self, cell: Cell) -> bool {
        let overlaps = |range_deg: &RangeInclusive<f64>, cell_edge_deg: i32| {
            *range_deg.start() <= f64::from(cell_edge_deg + 1)
                && *range_deg.end() >= f64::from(cell_edge_deg)
        };
        overlaps(&self.latitudes_deg, cell.south_deg)
            && overlaps(&self.longitudes_deg, cell.west_deg)
    }

    fn contains(&self, latitude_deg: f64, longitude_deg: f64) -> bool {
        self.latitudes_deg.contains(&latitude_deg) && self.longitudes_deg.contains(&longitude_deg)
    }
}

static DEPRESSIONS: [Depression; 23] = [
    // The Dead Sea and the Jordan valley.
    Depression::with_lake(30.3..=33.3, 35.25..=35.8, -440.0),
    // The Caspian Sea and its lowlands, and the hollows to the east of it.
    Depression::with_lake(36.3..=51.0, 44.5..=56.0, -29.0),
    Depression::dry(40.0..=43.0, 56.0..=59.0),
    // Qattara, Siwa and Faiyum; Ghuzayyil; the chotts; Danakil.
    Depression::dry(28.3..=30.65, 24.0..=31.2),
    Depression::dry(29.3..=30.1, 19.3..=20.3),
    Depression::dry(33.5..=34.7, 5.7..=8.3),
    Depression::dry(12.9..=14.6, 39.9..=41.0),
    // Turpan; Lake Eyre.
    Depression::dry(42.3..=43.1, 88.2..=90.2),
    Depression::dry(-30.0..=-27.5, 136.5..=138.5),
    // Death Valley; the Salton Sea; Enriquillo; Sechura; Gualicho.
    Depression::dry(35.5..=37.0, -117.5..=-116.3),
    Depression::dry(32.3..=33.9, -116.4..=-115.2),
    Depression::dry(18.3..=18.65, -72.1..=-71.25),
    Depression::dry(-6.3..=-5.9, -80.8..=-80.4),
    Depression::dry(-40.6..=-40.1, -65.7..=-64.9),
    // Polders whose dykes are too narrow to show in a tile. First the Netherlands, from the south.
    Depression::dry(51.8..=52.05, 4.2..=6.0),
    Depression::dry(52.05..=52.25, 4.43..=6.2),
    Depression::dry(52.25..=52.5, 4.6..=6.2),
    Depression::dry(52.5..=52.9, 4.7..=6.2),
    Depression::dry(52.9..=53.25, 5.5..=6.9),
    // The Fens; the Po delta; New Orleans; the Sacramento delta.
    Depression::dry(52.2..=52.75, -0.3..=0.55),
    Depression::dry(44.55..=45.15, 11.7..=12.22),
    Depression::dry(29.85..=30.03, -90.3..=-89.9),
    Depression::dry(37.8..=38.3, -121.75..=-121.3),
];

/// The level that water would have at each post of a cell.
struct WaterLevels {
    cell: Cell,
    /// The number of posts in each row.
    width: usize,
    /// The number of steps from north to south.
    row_steps: usize,
    /// The depressions that meet the cell.
    depressions: Vec<&'static Depression>,
}

impl WaterLevels {
    fn new(cell: Cell, grid: &Grid) -> Self {
        let depressions = DEPRESSIONS.iter().filter(|depression| depression.meets(cell)).collect();
        Self { cell, width: grid.width, row_steps: grid.lattice.rows, depressions }
    }

    fn at_post_m(&self, post: usize) -> f32 {
        if self.depressions.is_empty() {
            return 0.0;
        }
        let from_north_deg = (post / self.width) as f64 / self.row_steps as f64;
        let from_west_deg = (post % self.width) as f64 / (self.width - 1) as f64;
        let latitude_deg = f64::from(self.cell.north_deg()) - from_north_deg;
        let longitude_deg = f64::from(self.cell.west_deg) + from_west_deg;
        self.depressions
            .iter()
            .find(|depression| depression.contains(latitude_deg, longitude_deg))
            .map_or(0.0, |depression| depression.water_level_m)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum PostState {
    /// The post is at or above the water's level, or has been raised to it.
    AboveWater,
    /// The post is below the water's level, and has not yet been reached from the cell's edge.
    Unvisited,
    /// The post is below the water's level, in a region that has been measured.
    Measured,
}

/// The state of each post of a cell, in the order of the grid's heights.
struct PostStates {
    states: Vec<PostState>,
    width: usize,
}

impl PostStates {
    /// Changes the state of `start`, and of every post that is joined to it by posts in the same
    /// state, to `new_state`. Calls `visit` with the index of each.
    fn flood_fill(&mut self, start: usize, new_state: PostState, mut visit: impl FnMut(usize)) {
        let old_state = std::mem::replace(&mut self.states[start], new_state);
        let mut queue = VecDeque::from([start]);
        while let Some(post) = queue.pop_front() {
            visit(post);
            let column = post % self.width;
            let west = if column > 0 { Some(post - 1) } else { None };
            let east = if column + 1 < self.width { Some(post + 1) } else { None };
            let north = post.checked_sub(self.width);
            let south = Some(post + self.width);
            for neighbour in [west, east, north, south].into_iter().flatten() {
                if self.states.get(neighbour) == Some(&old_state) {
                    self.states[neighbour] = new_state;
                    queue.push_back(neighbour);
                }
            }
        }
    }
}

/// Raises the ground that is taken for sea to the water's level. `grid` must be the whole of
/// `cell`, with no voids.
pub(crate) fn flood(cell: Cell, grid: &mut Grid) {
    if grid.heights_m.iter().all(|&height_m| height_m >= 0.0) {
        return;
    }
    let levels = WaterLevels::new(cell, grid);
    let width = grid.width;
    let heights_m = &mut grid.heights_m;
    let post_count = heights_m.len();
    let states = heights_m.iter().enumerate().map(|(post, &height_m)| {
        let is_under_water = height_m < 0.0 && height_m < levels.at_post_m(post);
        if is_under_water { PostState::Unvisited } else { PostState::AboveWater }
    });
    let mut posts = PostStates { states: states.collect(), width };

    for start in edge_posts(width, post_count) {
        if posts.states[start] != PostState::Unvisited {
            continue;
        }
        let mut region_post_count = 0;
        let mut is_deep = false;
        posts.flood_fill(start, PostState::Measured, |post| {
            region_post_count += 1;
            is_deep = is_deep || heights_m[post] < levels.at_post_m(post) - MIN_SEA_DEPTH_M;
        });
        if is_deep || region_post_count > post_count / 2 {
            posts.flood_fill(start, PostState::AboveWater, |post| {
                heights_m[post] = levels.at_post_m(post);
            });
        }
    }
}

/// Returns the indices of the posts on the four edges of a grid.
fn edge_posts(width: usize, post_count: usize) -> impl Iterator<Item = usize> {
    let north = 0..width;
    let south = post_count - width..post_count;
    let west_and_east =
        (0..post_count).step_by(width).flat_map(move |west| [west, west + width - 1]);
    north.chain(south).chain(west_and_east)
}
