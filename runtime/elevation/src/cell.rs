//! Divides the Earth into cells of one degree, and each cell into sixteen blocks.

use std::fmt;
use std::ops::RangeInclusive;

use ironbird_world::elevation::Location;
use ironbird_world::wgs84::{Geodetic, SEMI_MAJOR_AXIS_M};

/// The number of blocks along a cell's side.
pub(crate) const BLOCKS_PER_SIDE: usize = 4;
pub(crate) const BLOCKS_PER_CELL: usize = BLOCKS_PER_SIDE * BLOCKS_PER_SIDE;
const BLOCKS_PER_DEGREE: i32 = BLOCKS_PER_SIDE as i32;
/// No degree of latitude is shorter than this.
const MIN_DEGREE_M: f64 = 110_500.0;
/// Angles are clamped to two turns before they become integers, so that sums cannot overflow.
const MAX_ANGLE_DEG: f64 = 720.0;

/// One degree square. It prints as the name of its tile, such as `N47E011`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub(crate) south_deg: i32,
    /// The longitude of the west edge, from -180 to 179.
    pub(crate) west_deg: i32,
}

/// A point's offset from the south-west corner of its cell. Both parts are from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offset {
    pub(crate) north_deg: f64,
    pub(crate) east_deg: f64,
}

impl Offset {
    /// Returns the block that holds the point. Blocks are counted along rows, from the south-west.
    pub(crate) fn block(self) -> usize {
        let index = |deg: f64| ((deg * BLOCKS_PER_SIDE as f64) as usize).min(BLOCKS_PER_SIDE - 1);
        index(self.north_deg) * BLOCKS_PER_SIDE + index(self.east_deg)
    }
}

/// A location, as a cell and an offset within it.
pub(crate) struct CellPoint {
    pub(crate) cell: Cell,
    pub(crate) offset: Offset,
}

impl CellPoint {
    pub(crate) fn at(location: Location) -> Self {
        let south_deg = location.latitude_deg.floor().clamp(-90.0, 89.0);
        let west_deg = location.longitude_deg.floor().clamp(-MAX_ANGLE_DEG, MAX_ANGLE_DEG);
        let offset = Offset {
            north_deg: location.latitude_deg - south_deg,
            east_deg: location.longitude_deg - west_deg,
        };
        Self { cell: Cell::new(south_deg as i32, west_deg as i32), offset }
    }
}

/// A set of a cell's blocks, with one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct BlockSet(pub(crate) u16);

impl BlockSet {
    pub(crate) fn iter(self) -> impl Iterator<Item = usize> {
        (0..BLOCKS_PER_CELL).filter(move |block| (self.0 >> block) & 1 != 0)
    }

    pub(crate) fn union(self, Self(other_bits): Self) -> Self {
        Self(self.0 | other_bits)
    }

    pub(crate) fn contains_all(self, other: Self) -> bool {
        self.union(other) == self
    }
}

/// Some of the blocks of one cell.
#[derive(Debug, PartialEq)]
pub(crate) struct CellBlocks {
    pub(crate) cell: Cell,
    pub(crate) blocks: BlockSet,
}

/// A run of rows or of columns of blocks, counted from the equator or from Greenwich.
#[derive(Clone, Copy)]
struct BlockSpan {
    first: i32,
    last: i32,
}

impl BlockSpan {
    fn around(centre_deg: f64, radius_deg: f64) -> Self {
        let block_at = |deg: f64| {
            (deg.clamp(-MAX_ANGLE_DEG, MAX_ANGLE_DEG) * f64::from(BLOCKS_PER_DEGREE)).floor() as i32
        };
        Self { first: block_at(centre_deg - radius_deg), last: block_at(centre_deg + radius_deg) }
    }

    fn between_poles(self) -> Self {
        let limit = |row: i32| row.clamp(-90 * BLOCKS_PER_DEGREE, 90 * BLOCKS_PER_DEGREE - 1);
        Self { first: limit(self.first), last: limit(self.last) }
    }

    /// Returns the south or west edges of the cells that the span meets.
    fn cell_edges_deg(self) -> RangeInclusive<i32> {
        self.first.div_euclid(BLOCKS_PER_DEGREE)..=self.last.div_euclid(BLOCKS_PER_DEGREE)
    }

    /// Returns the part of the span that is in one cell, counted from that cell's edge.
    fn within_cell(self, cell_edge_deg: i32) -> RangeInclusive<i32> {
        let edge = cell_edge_deg * BLOCKS_PER_DEGREE;
        (self.first - edge).max(0)..=(self.last - edge).min(BLOCKS_PER_DEGREE - 1)
    }
}

impl Cell {
    pub(crate) fn new(south_deg: i32, west_deg: i32) -> Self {
        Self { south_deg, west_deg: (west_deg + 180).rem_euclid(360) - 180 }
    }

    pub(crate) fn containing(location: Location) -> Self {
        CellPoint::at(location).cell
    }

    /// Returns the cell whose name begins `file_name`, in upper or lower case.
    pub(crate) fn from_file_name(file_name: &str) -> Option<Self> {
        let south_deg = parse_signed_degrees(file_name.get(..3)?, 'N', 'S')?;
        let west_deg = parse_signed_degrees(file_name.get(3..7)?, 'E', 'W')?;
        if !(-90..90).contains(&south_deg) || west_deg.abs() > 180 {
            return None;
        }
        Some(Self::new(south_deg, west_deg))
    }

    pub(crate) fn north_deg(self) -> i32 {
        self.south_deg + 1
    }

    pub(crate) fn moved(self, north_deg: i32, east_deg: i32) -> Self {
        Self::new(self.south_deg + north_deg, self.west_deg + east_deg)
    }

    /// Returns this cell and the eight around it.
    pub(crate) fn neighbourhood(self) -> impl Iterator<Item = Self> {
        (-1..=1).flat_map(move |north| (-1..=1).map(move |east| self.moved(north, east)))
    }

    /// Returns the distance from a location to the nearest point of the cell.
    pub fn distance_m(self, from: Location) -> f64 {
        let south_deg = f64::from(self.south_deg);
        let west_deg = f64::from(self.west_deg);
        // The longitude wraps opposite the cell's middle, so that the nearer edge is chosen.
        let east_of_edge_deg = (from.longitude_deg - west_deg + 179.5).rem_euclid(360.0) - 179.5;
        let nearest = Location {
            latitude_deg: from.latitude_deg.clamp(south_deg, south_deg + 1.0),
            longitude_deg: west_deg + east_of_edge_deg.clamp(0.0, 1.0),
        };
        chord_m(nearest, from)
    }

    /// Returns the cells and blocks of a box that holds a circle. It does not allocate.
    pub(crate) fn blocks_around(
        centre: Location,
        radius_m: f64,
    ) -> impl Iterator<Item = CellBlocks> {
        let half_height_deg = radius_m / MIN_DEGREE_M;
        let highest_latitude_deg = (centre.latitude_deg.abs() + half_height_deg).min(90.0);
        let half_width_deg =
            (half_height_deg / libm::cos(highest_latitude_deg.to_radians())).min(180.0);
        let rows = BlockSpan::around(centre.latitude_deg, half_height_deg).between_poles();
        let columns = BlockSpan::around(centre.longitude_deg, half_width_deg);

        rows.cell_edges_deg().flat_map(move |south_deg| {
            columns.cell_edges_deg().map(move |west_deg| {
                let row_bits: u16 = columns.within_cell(west_deg).map(|column| 1 << column).sum();
                let bits = rows
                    .within_cell(south_deg)
                    .map(|row| row_bits << (row * BLOCKS_PER_DEGREE))
                    .sum();
                CellBlocks { cell: Self::new(south_deg, west_deg), blocks: BlockSet(bits) }
            })
        })
    }

    /// Returns the cells that come within `radius_m` of `centre`, nearest first.
    pub(crate) fn within(centre: Location, radius_m: f64) -> Vec<Self> {
        struct NearCell {
            cell: Cell,
            distance_m: f64,
        }

        let mut near_cells: Vec<_> = Self::blocks_around(centre, radius_m)
            .map(|CellBlocks { cell, .. }| NearCell { cell, distance_m: cell.distance_m(centre) })
            .filter(|near| near.distance_m <= radius_m)
            .collect();
        near_cells.sort_by(|a, b| a.distance_m.total_cmp(&b.distance_m).then(a.cell.cmp(&b.cell)));
        // Near a pole the box goes right round, and meets one column of cells twice.
        near_cells.dedup_by_key(|near| near.cell);
        near_cells.into_iter().map(|near| near.cell).collect()
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let north_or_south = if self.south_deg < 0 { 'S' } else { 'N' };
        let east_or_west = if self.west_deg < 0 { 'W' } else { 'E' };
        let latitude_deg = self.south_deg.abs();
        let longitude_deg = self.west_deg.abs();
        write!(f, "{north_or_south}{latitude_deg:02}{east_or_west}{longitude_deg:03}")
    }
}

/// Parses a hemisphere's letter and a number of degrees, such as `W071`.
fn parse_signed_degrees(text: &str, positive_letter: char, negative_letter: char) -> Option<i32> {
    let letter = text.chars().next()?.to_ascii_uppercase();
    let degrees: u8 = text.get(1..)?.parse().ok()?;
    if letter == positive_letter {
        Some(i32::from(degrees))
    } else if letter == negative_letter {
        Some(-i32::from(degrees))
    } else {
        None
    }
}

/// Returns the straight-line distance between two locations on a spherical Earth.
pub(crate) fn chord_m(from: Location, to: Location) -> f64 {
    let up_ecef = |location: Location| {
        Geodetic::from_degrees(location.latitude_deg, location.longitude_deg, 0.0)
            .vertical()
            .up_ecef
    };
    up_ecef(from).distance(up_ecef(to)) * SEMI_MAJOR_AXIS_M
}

/// Whether neither coordinate is NaN or infinite, as those of a vehicle that has diverged may be.
pub(crate) fn is_finite(location: Location) -> bool {
    (location.latitude_deg + location.longitude_deg).is_finite()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(latitude_deg: f64, longitude_deg: f64) -> Location {
        Location { latitude_deg, longitude_deg }
    }

    #[test]
    fn cells_are_named_by_their_south_west_corner_and_are_near_across_the_date_line() {
        assert_eq!(Cell::containing(at(47.3, 11.9)).to_string(), "N47E011");
        assert_eq!(Cell::containing(at(-0.5, 289.8)).to_string(), "S01W071");
        assert_eq!(Cell::from_file_name("s01w071.SRTMGL1.hgt"), Some(Cell::new(-1, -71)));
        assert_eq!(Cell::from_file_name("N90E000"), None);
        assert_eq!(Cell::from_file_name("é7E011.hgt"), None);
        assert!((Cell::new(0, -180).distance_m(at(0.5, 179.9)) - 11_132.0).abs() < 10.0);
        assert_eq!(Cell::within(at(0.5, 179.9), 12e3), [Cell::new(0, 179), Cell::new(0, -180)]);
    }

    #[test]
    fn circle_takes_the_blocks_that_it_touches() {
        let found: Vec<_> = Cell::blocks_around(at(47.3, 11.999), 200.0).collect();
        let expected = [
            CellBlocks { cell: Cell::new(47, 11), blocks: BlockSet(1 << 7) },
            CellBlocks { cell: Cell::new(47, 12), blocks: BlockSet(1 << 4) },
        ];
        assert_eq!(found, expected);
        assert_eq!(Cell::within(at(90.0, 0.0), 200.0).len(), 360);
    }
}
