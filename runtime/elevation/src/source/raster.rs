//! What all formats have in common: a raster of heights in a file, and the trait that decodes it.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::layout::Layout;
use crate::read_error::ReadError;
use crate::resample::Resampler;

/// A value outside this range is a void. Writers mark voids so, and do not always declare it.
pub(crate) const VALID_HEIGHTS_M: RangeInclusive<f32> = -12_000.0..=32_766.0;
/// Many writers mark voids with this value, which is inside the valid range.
const COMMON_VOID_VALUE: f32 = -9999.0;

/// Returns NaN for a value that marks a void, and any other value as it is.
pub(super) fn height_or_void(value_m: f32) -> f32 {
    if VALID_HEIGHTS_M.contains(&value_m) && value_m != COMMON_VOID_VALUE {
        value_m
    } else {
        f32::NAN
    }
}

/// A format of file, with whatever its header said about how to decode the heights.
pub(super) trait Format: Send + Sync {
    /// Decodes the rows that `resampler` needs from the file at `path`, and pushes them to it.
    fn read(
        &self,
        path: &Path,
        layout: &Layout,
        resampler: &mut Resampler<'_>,
    ) -> Result<(), ReadError>;

    /// Whether a strip of the file can be read without decoding all the rest.
    fn has_random_access(&self) -> bool {
        false
    }
}

/// One raster of heights in a file.
pub(crate) struct Source {
    pub(crate) path: PathBuf,
    pub(crate) layout: Layout,
    format: Box<dyn Format>,
}

impl Source {
    pub(super) fn new(path: &Path, layout: Layout, format: impl Format + 'static) -> Self {
        Self { path: path.into(), layout, format: Box::new(format) }
    }

    /// Whether a strip of the raster can be read without decoding all the rest.
    pub(crate) fn has_random_access(&self) -> bool {
        self.format.has_random_access()
    }

    /// Decodes the rows that `resampler` needs, and pushes them to it.
    pub(crate) fn read(&self, resampler: &mut Resampler<'_>) -> Result<(), ReadError> {
        self.format.read(&self.path, &self.layout, resampler)
    }
}

/// What a file turned out to hold.
pub(crate) enum Contents {
    /// The file holds heights. An archive may hold several rasters.
    Heights(Vec<Source>),
    /// A user might take the file for a tile, but it is not one, for this reason.
    Unusable(&'static str),
    /// The file is something else, such as the notes or the masks that come with tiles.
    Other,
}
