//! The files that hold heights. Each format is one module.

mod dted;
mod geotiff;
mod hgt;

use std::error::Error;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::resample::Resampler;

/// Why a file cannot be read.
pub(crate) type ReadError = Box<dyn Error>;

/// No height is outside this. Writers mark voids with values that are, and do not always say so.
pub(crate) const HEIGHTS_M: RangeInclusive<f32> = -12_000.0..=32_766.0;

/// NaN for a void.
fn height_or_void(height_m: f32) -> f32 {
    if HEIGHTS_M.contains(&height_m) && height_m != -9999.0 { height_m } else { f32::NAN }
}

/// Where the posts of a file are. Rows run from the north, and columns from the west.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// Of the first post.
    pub(crate) north_deg: f64,
    pub(crate) west_deg: f64,
    pub(crate) row_step_deg: f64,
    pub(crate) column_step_deg: f64,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl Layout {
    pub(crate) fn latitudes_deg(&self) -> [f64; 2] {
        [self.north_deg - (self.rows - 1) as f64 * self.row_step_deg, self.north_deg]
    }

    pub(crate) fn longitudes_deg(&self) -> [f64; 2] {
        [self.west_deg, self.west_deg + (self.columns - 1) as f64 * self.column_step_deg]
    }

    fn check(&self) -> Result<(), ReadError> {
        let has_steps = self.row_step_deg > 0.0 && self.column_step_deg > 0.0;
        if self.rows < 2 || self.columns < 2 || !has_steps {
            return Err("it is not a grid of heights with north up".into());
        }
        let [west_deg, east_deg] = self.longitudes_deg();
        let is_on_earth = self.latitudes_deg().iter().all(|deg| deg.abs() <= 90.5)
            && west_deg.abs() <= 361.0
            && east_deg - west_deg <= 361.0;
        if is_on_earth {
            Ok(())
        } else {
            Err("its corners are not latitudes and longitudes".into())
        }
    }
}

#[derive(Debug)]
enum Format {
    Hgt(hgt::Packing),
    GeoTiff(geotiff::Values),
    Dted,
}

/// One raster of heights.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) path: PathBuf,
    pub(crate) layout: Layout,
    format: Format,
}

/// What a file turned out to be.
pub(crate) enum Contents {
    /// An archive may hold several.
    Heights(Vec<Source>),
    /// It might be taken for a tile, and is not one, for this reason.
    Unusable(&'static str),
    /// It is something else, such as the notes or the masks that come with tiles.
    Other,
}

impl Source {
    /// Reads no more of a file than it takes to know what it covers.
    pub(crate) fn identify(path: &Path) -> Result<Contents, ReadError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
        let contents = match extension {
            "hgt" => hgt::identify_plain(path, stem)?,
            "gz" if stem.ends_with(".hgt") => hgt::identify_gzip(path, stem)?,
            "zip" => hgt::identify_zip(path)?,
            "tif" | "tiff" => geotiff::identify(path, stem)?,
            "dt0" | "dt1" | "dt2" => dted::identify(path)?,
            "gz" | "tgz" | "tar" | "bz2" | "xz" | "7z" => Contents::Unusable("unpack it first"),
            _ => Contents::Other,
        };
        if let Contents::Heights(sources) = &contents {
            sources.iter().try_for_each(|source| source.layout.check())?;
        }
        Ok(contents)
    }

    /// Whether a strip of it can be read without decoding all the rest.
    pub(crate) fn has_random_access(&self) -> bool {
        matches!(self.format, Format::GeoTiff(_))
    }

    pub(crate) fn read(&self, into: &mut Resampler<'_>) -> Result<(), ReadError> {
        match &self.format {
            Format::Hgt(packing) => hgt::read(self, packing, into),
            Format::GeoTiff(values) => geotiff::read(self, values, into),
            Format::Dted => dted::read(self, into),
        }
    }
}
