//! The Earth in cells of one degree, each of sixteen blocks.

use std::fmt;

use ironbird_world::elevation::Location;
use ironbird_world::wgs84::{Geodetic, SEMI_MAJOR_AXIS_M};

/// Along a cell's side.
pub(crate) const BLOCKS_ACROSS: usize = 4;
pub(crate) const BLOCKS: usize = BLOCKS_ACROSS * BLOCKS_ACROSS;
/// No degree of latitude is shorter.
const DEGREE_M: f64 = 110_500.0;

/// One degree square. It prints as the name of its tile, such as `N47E011`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub(crate) south_deg: i32,
    /// From -180 to 179.
    pub(crate) west_deg: i32,
}

/// A point of a cell, from its south-west corner. Both are from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offset {
    pub(crate) north_deg: f64,
    pub(crate) east_deg: f64,
}

impl Offset {
    /// Blocks are counted along rows, from the south-west.
    pub(crate) fn block(self) -> usize {
        let index = |deg: f64| ((deg * BLOCKS_ACROSS as f64) as usize).min(BLOCKS_ACROSS - 1);
        index(self.north_deg) * BLOCKS_ACROSS + index(self.east_deg)
    }
}

/// Some of a cell's blocks, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Blocks(pub(crate) u16);

impl Blocks {
    pub(crate) fn contains(self, block: usize) -> bool {
        self.0 >> block & 1 != 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = usize> {
        (0..BLOCKS).filter(move |&block| self.contains(block))
    }
}

impl Cell {
    pub(crate) fn new(south_deg: i32, west_deg: i32) -> Self {
        Self { south_deg, west_deg: (west_deg + 180).rem_euclid(360) - 180 }
    }

    pub(crate) fn locate(location: Location) -> (Self, Offset) {
        let south_deg = location.latitude_deg.floor().clamp(-90.0, 89.0);
        let west_deg = location.longitude_deg.floor().clamp(-720.0, 720.0);
        let offset = Offset {
            north_deg: location.latitude_deg - south_deg,
            east_deg: location.longitude_deg - west_deg,
        };
        (Self::new(south_deg as i32, west_deg as i32), offset)
    }

    /// The cell whose name begins `name`, in either case.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let signed = |letters: [u8; 2], text: &str| {
            let sign = letters.iter().position(|own| own.eq_ignore_ascii_case(&text.as_bytes()[0]));
            let degrees: u8 = text.get(1..)?.parse().ok()?;
            Some([1, -1][sign?] * i32::from(degrees))
        };
        let south_deg = signed(*b"NS", name.get(..3)?)?;
        let west_deg = signed(*b"EW", name.get(3..7)?)?;
        let is_on_earth = (-90..90).contains(&south_deg) && west_deg.abs() <= 180;
        is_on_earth.then(|| Self::new(south_deg, west_deg))
    }

    pub(crate) fn moved(self, north_deg: i32, east_deg: i32) -> Self {
        Self::new(self.south_deg + north_deg, self.west_deg + east_deg)
    }

    /// Itself and the eight around it.
    pub(crate) fn neighbourhood(self) -> impl Iterator<Item = Self> {
        (-1..=1).flat_map(move |north| (-1..=1).map(move |east| self.moved(north, east)))
    }

    /// To its nearest point.
    pub fn distance_m(self, from: Location) -> f64 {
        let south_deg = f64::from(self.south_deg);
        let west_deg = f64::from(self.west_deg);
        let east_deg = (from.longitude_deg - west_deg + 179.5).rem_euclid(360.0) - 179.5;
        let up = |latitude, longitude| {
            Geodetic::from_degrees(latitude, longitude, 0.0).vertical().up_ecef
        };
        let nearest = up(
            from.latitude_deg.clamp(south_deg, south_deg + 1.0),
            west_deg + east_deg.clamp(0.0, 1.0),
        );
        nearest.distance(up(from.latitude_deg, from.longitude_deg)) * SEMI_MAJOR_AXIS_M
    }

    /// The cells and blocks of a box that holds a circle. It does not allocate.
    pub(crate) fn around(centre: Location, radius_m: f64) -> impl Iterator<Item = (Self, Blocks)> {
        const ACROSS: i32 = BLOCKS_ACROSS as i32;
        let Location { latitude_deg, longitude_deg } = centre;
        let north_deg = radius_m / DEGREE_M;
        let poleward_deg = (latitude_deg.abs() + north_deg).min(90.0);
        let east_deg = (north_deg / libm::cos(poleward_deg.to_radians())).min(180.0);
        let block = |deg: f64| (deg.clamp(-720.0, 720.0) * f64::from(ACROSS)).floor() as i32;
        let rows = [latitude_deg - north_deg, latitude_deg + north_deg]
            .map(|deg| block(deg).clamp(-90 * ACROSS, 90 * ACROSS - 1));
        let columns = [longitude_deg - east_deg, longitude_deg + east_deg].map(block);
        let cells = |[first, last]: [i32; 2]| first.div_euclid(ACROSS)..=last.div_euclid(ACROSS);
        let within = |[first, last]: [i32; 2], cell: i32| {
            (first - cell * ACROSS).max(0)..=(last - cell * ACROSS).min(ACROSS - 1)
        };
        cells(rows).flat_map(move |south| {
            cells(columns).map(move |west| {
                let in_row: u16 = within(columns, west).map(|column| 1 << column).sum();
                let blocks = within(rows, south).map(|row| in_row << (row * ACROSS)).sum();
                (Self::new(south, west), Blocks(blocks))
            })
        })
    }

    /// Those that come within `radius_m`, nearest first.
    pub(crate) fn within(centre: Location, radius_m: f64) -> Vec<Self> {
        let mut cells: Vec<_> = Self::around(centre, radius_m)
            .map(|(cell, _)| (cell.distance_m(centre), cell))
            .filter(|(distance_m, _)| *distance_m <= radius_m)
            .collect();
        cells.sort_by(|one, other| one.0.total_cmp(&other.0).then(one.1.cmp(&other.1)));
        cells.dedup();
        cells.into_iter().map(|(_, cell)| cell).collect()
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let north = if self.south_deg < 0 { 'S' } else { 'N' };
        let east = if self.west_deg < 0 { 'W' } else { 'E' };
        write!(f, "{north}{:02}{east}{:03}", self.south_deg.abs(), self.west_deg.abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(latitude_deg: f64, longitude_deg: f64) -> Location {
        Location { latitude_deg, longitude_deg }
    }

    #[test]
    fn cells_are_named_by_their_south_west_corner_and_are_near_across_the_date_line() {
        let name = |location| Cell::locate(location).0.to_string();
        assert_eq!([name(at(47.3, 11.9)), name(at(-0.5, 289.8))], ["N47E011", "S01W071"]);
        assert_eq!(Cell::named("s01w071.SRTMGL1.hgt"), Some(Cell::new(-1, -71)));
        assert_eq!([Cell::named("N90E000"), Cell::named("é7E011.hgt")], [None; 2]);
        assert!((Cell::new(0, -180).distance_m(at(0.5, 179.9)) - 11_132.0).abs() < 10.0);
        assert_eq!(Cell::within(at(0.5, 179.9), 12e3), [Cell::new(0, 179), Cell::new(0, -180)]);
    }

    #[test]
    fn circle_takes_the_blocks_that_it_touches() {
        let found: Vec<_> = Cell::around(at(47.3, 11.999), 200.0).collect();
        assert_eq!(
            found,
            [(Cell::new(47, 11), Blocks(1 << 7)), (Cell::new(47, 12), Blocks(1 << 4))]
        );
        assert_eq!(Cell::within(at(90.0, 0.0), 200.0).len(), 360);
    }
}
