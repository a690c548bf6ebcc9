//! Raises the sea's floor to its surface, for tiles that give depths.
//!
//! A tile does not say which of its low ground is wet. Ground below sea level is taken for sea if it
//! runs off the edge of its cell, and is either deep or most of the cell. So an enclosed hollow and
//! a shallow polder stay dry. The depressions that this would flood are listed here.

use std::collections::VecDeque;

use crate::cell::Cell;
use crate::grid::Grid;

/// No polder is this deep.
const DEEP_M: f32 = 12.0;
const DRY: f32 = f32::NEG_INFINITY;

/// Land that the sea does not reach.
struct Depression {
    latitudes_deg: [f64; 2],
    longitudes_deg: [f64; 2],
    /// The surface of its lake, or a little below that.
    water_m: f32,
}

const fn depression(latitudes_deg: [f64; 2], longitudes_deg: [f64; 2], water_m: f32) -> Depression {
    Depression { latitudes_deg, longitudes_deg, water_m }
}

const DEPRESSIONS: [Depression; 23] = [
    // The Dead Sea and the Jordan valley.
    depression([30.3, 33.3], [35.25, 35.8], -440.0),
    // The Caspian Sea and its lowlands, and the hollows to the east of it.
    depression([36.3, 51.0], [44.5, 56.0], -29.0),
    depression([40.0, 43.0], [56.0, 59.0], DRY),
    // Qattara, Siwa and Faiyum; Ghuzayyil; the chotts; Danakil.
    depression([28.3, 30.65], [24.0, 31.2], DRY),
    depression([29.3, 30.1], [19.3, 20.3], DRY),
    depression([33.5, 34.7], [5.7, 8.3], DRY),
    depression([12.9, 14.6], [39.9, 41.0], DRY),
    // Turpan; Lake Eyre.
    depression([42.3, 43.1], [88.2, 90.2], DRY),
    depression([-30.0, -27.5], [136.5, 138.5], DRY),
    // Death Valley; the Salton Sea; Enriquillo; Sechura; Gualicho.
    depression([35.5, 37.0], [-117.5, -116.3], DRY),
    depression([32.3, 33.9], [-116.4, -115.2], DRY),
    depression([18.3, 18.65], [-72.1, -71.25], DRY),
    depression([-6.3, -5.9], [-80.8, -80.4], DRY),
    depression([-40.6, -40.1], [-65.7, -64.9], DRY),
    // Polders whose dykes are too narrow to show in a tile. First the Netherlands, from the south.
    depression([51.8, 52.05], [4.2, 6.0], DRY),
    depression([52.05, 52.25], [4.43, 6.2], DRY),
    depression([52.25, 52.5], [4.6, 6.2], DRY),
    depression([52.5, 52.9], [4.7, 6.2], DRY),
    depression([52.9, 53.25], [5.5, 6.9], DRY),
    // The Fens; the Po delta; New Orleans; the Sacramento delta.
    depression([52.2, 52.75], [-0.3, 0.55], DRY),
    depression([44.55, 45.15], [11.7, 12.22], DRY),
    depression([29.85, 30.03], [-90.3, -89.9], DRY),
    depression([37.8, 38.3], [-121.75, -121.3], DRY),
];

#[derive(Clone, Copy, PartialEq)]
enum Post {
    High,
    /// Below the water, and not yet reached from the edge.
    Low,
    Reached,
}

/// The level that water would have at each post of a cell.
struct Levels {
    cell: Cell,
    width: usize,
    rows: usize,
    depressions: Vec<&'static Depression>,
}

impl Levels {
    fn of(cell: Cell, grid: &Grid) -> Self {
        let meets = |[from, to]: [f64; 2], edge_deg: i32| {
            from <= f64::from(edge_deg + 1) && to >= f64::from(edge_deg)
        };
        let depressions = DEPRESSIONS.iter().filter(|own| {
            meets(own.latitudes_deg, cell.south_deg) && meets(own.longitudes_deg, cell.west_deg)
        });
        Self {
            cell,
            width: grid.width,
            rows: grid.lattice.rows,
            depressions: depressions.collect(),
        }
    }

    fn water_m(&self, index: usize) -> f32 {
        if self.depressions.is_empty() {
            return 0.0;
        }
        let down_deg = (index / self.width) as f64 / self.rows as f64;
        let east_deg = (index % self.width) as f64 / (self.width - 1) as f64;
        let latitude_deg = f64::from(self.cell.south_deg + 1) - down_deg;
        let longitude_deg = f64::from(self.cell.west_deg) + east_deg;
        let holds = |[from, to]: [f64; 2], deg: f64| (from..=to).contains(&deg);
        let found = self.depressions.iter().find(|own| {
            holds(own.latitudes_deg, latitude_deg) && holds(own.longitudes_deg, longitude_deg)
        });
        found.map_or(0.0, |own| own.water_m)
    }
}

/// Calls `visit` for each post that is joined to `start` by posts which are `from`, and makes them `to`.
fn spread(
    posts: &mut [Post],
    width: usize,
    start: usize,
    [from, to]: [Post; 2],
    mut visit: impl FnMut(usize),
) {
    let mut queue = VecDeque::from([start]);
    posts[start] = to;
    while let Some(index) = queue.pop_front() {
        visit(index);
        let column = index % width;
        let west = (column > 0).then(|| index - 1);
        let east = (column + 1 < width).then_some(index + 1);
        for next in
            [west, east, index.checked_sub(width), Some(index + width)].into_iter().flatten()
        {
            if posts.get(next) == Some(&from) {
                posts[next] = to;
                queue.push_back(next);
            }
        }
    }
}

/// `grid` is the whole of `cell`, with no voids.
pub(crate) fn flood(cell: Cell, grid: &mut Grid) {
    if grid.heights_m.iter().all(|&height_m| height_m >= 0.0) {
        return;
    }
    let levels = Levels::of(cell, grid);
    let width = grid.width;
    let heights_m = &mut grid.heights_m;
    let count = heights_m.len();
    let classify = |(index, &height_m): (usize, &f32)| {
        if height_m < 0.0 && height_m < levels.water_m(index) { Post::Low } else { Post::High }
    };
    let mut posts: Vec<_> = heights_m.iter().enumerate().map(classify).collect();
    let sides = (0..count).step_by(width).flat_map(|first| [first, first + width - 1]);
    for start in (0..width).chain(count - width..count).chain(sides) {
        if posts[start] != Post::Low {
            continue;
        }
        let mut area = 0;
        let mut is_deep = false;
        spread(&mut posts, width, start, [Post::Low, Post::Reached], |index| {
            area += 1;
            is_deep = is_deep || heights_m[index] < levels.water_m(index) - DEEP_M;
        });
        if is_deep || area > count / 2 {
            spread(&mut posts, width, start, [Post::Reached, Post::High], |index| {
                heights_m[index] = levels.water_m(index);
            });
        }
    }
}
