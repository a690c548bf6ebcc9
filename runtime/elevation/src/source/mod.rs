//! The files that hold heights. Each format has a module, and a line in [`identify`].

mod dted;
mod geotiff;
mod hgt;
mod raster;

use std::path::Path;

pub(crate) use raster::{Contents, Source, VALID_HEIGHTS_M};

use crate::read_error::ReadError;

/// Finds out what a file is. It reads no more than it takes to know what the file covers.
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
        for source in sources {
            source.layout.check()?;
        }
    }
    Ok(contents)
}
