//! Where the posts of a file lie on the Earth.

use std::ops::RangeInclusive;

use crate::read_error::ReadError;

/// A file's outer posts may lie a little beyond a pole.
const MAX_LATITUDE_DEG: f64 = 90.5;
/// A file may count longitudes from 0° to 360°, and may overlap itself a little.
const MAX_LONGITUDE_DEG: f64 = 361.0;

/// The positions of a file's posts. Rows run from the north, and columns from the west.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The latitude of the first row.
    pub(crate) north_deg: f64,
    /// The longitude of the first column.
    pub(crate) west_deg: f64,
    pub(crate) row_step_deg: f64,
    pub(crate) column_step_deg: f64,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl Layout {
    fn south_deg(&self) -> f64 {
        self.north_deg - (self.rows - 1) as f64 * self.row_step_deg
    }

    fn east_deg(&self) -> f64 {
        self.west_deg + (self.columns - 1) as f64 * self.column_step_deg
    }

    pub(crate) fn latitudes_deg(&self) -> RangeInclusive<f64> {
        self.south_deg()..=self.north_deg
    }

    pub(crate) fn longitudes_deg(&self) -> RangeInclusive<f64> {
        self.west_deg..=self.east_deg()
    }

    /// Refuses a layout that is not a grid on the Earth with north up.
    pub(crate) fn check(&self) -> Result<(), ReadError> {
        let has_positive_steps = self.row_step_deg > 0.0 && self.column_step_deg > 0.0;
        if self.rows < 2 || self.columns < 2 || !has_positive_steps {
            return Err("it is not a grid of heights with north up".into());
        }
        let is_on_earth = self.south_deg().abs() <= MAX_LATITUDE_DEG
            && self.north_deg.abs() <= MAX_LATITUDE_DEG
            && self.west_deg.abs() <= MAX_LONGITUDE_DEG
            && self.east_deg() - self.west_deg <= MAX_LONGITUDE_DEG;
        if !is_on_earth {
            return Err("its corners are not latitudes and longitudes".into());
        }
        Ok(())
    }
}
