//! Reads GeoTIFF in latitude and longitude, of any extent.
//!
//! TIFF stores an image in chunks, which are either strips or tiles. Only the chunks that are
//! needed are decoded, one band at a time: a band is one strip, or one row of tiles.

use std::fs::File;
use std::io::BufReader;
use std::ops::Range;
use std::path::Path;

use ironbird_world::units::METRES_PER_FOOT;
use tiff::ColorType;
use tiff::decoder::{ChunkType, Decoder, DecodingResult};
use tiff::tags::Tag;

use super::raster::{Contents, Format, Source, height_or_void};
use crate::layout::Layout;
use crate::read_error::{ReadError, truncated_error};
use crate::resample::Resampler;

type Tiff = Decoder<BufReader<File>>;

/// Copernicus, ASTER and ALOS ship other layers beside the heights, with the same corners. Their
/// names end in these.
const OTHER_LAYER_SUFFIXES: [&str; 10] =
    ["_edm", "_flm", "_hem", "_wbm", "_acm", "_ql", "_ql_abs", "_num", "_msk", "_stk"];
const UNCOMPRESSED: u16 = 1;
/// The others are LZW, Deflate under both of its numbers, and PackBits.
const SUPPORTED_COMPRESSIONS: [u16; 5] = [UNCOMPRESSED, 5, 8, 32_946, 32_773];
/// The most heights that are decoded at once. They take 256 MiB.
const MAX_HEIGHTS_IN_BAND: usize = 1 << 26;
const GDAL_METADATA: Tag = Tag::Unknown(42_112);

// These are keys of the GeoKey directory, each followed by the values that matter here.
const MODEL_TYPE_KEY: u16 = 1024;
const GEOGRAPHIC: u16 = 2;
const RASTER_TYPE_KEY: u16 = 1025;
const PIXEL_IS_POINT: u16 = 2;
const VERTICAL_SYSTEM_KEY: u16 = 4096;
/// EPSG's systems of heights that are in feet. A file that names one need not name its unit.
const SYSTEMS_IN_FEET: [u16; 9] = [5702, 5754, 6130, 6131, 6132, 6360, 8050, 8052, 8228];
const VERTICAL_UNITS_KEY: u16 = 4099;
const FOOT: u16 = 9002;
const SURVEY_FOOT: u16 = 9003;

/// `stem` is the file's name in lower case, without its extension.
pub(super) fn identify(path: &Path, stem: &str) -> Result<Contents, ReadError> {
    if OTHER_LAYER_SUFFIXES.iter().any(|suffix| stem.ends_with(suffix)) {
        return Ok(Contents::Other);
    }
    let mut tiff = open(path)?;
    if !matches!(tiff.colortype(), Ok(ColorType::Gray(16 | 32 | 64))) {
        return Ok(Contents::Unusable("it is an image, and not one band of heights"));
    }
    let keys = GeoKeys(tiff.get_tag_u16_vec(Tag::GeoKeyDirectoryTag).unwrap_or_default());
    if keys.get(MODEL_TYPE_KEY).is_some_and(|model| model != GEOGRAPHIC) {
        let remedy = "convert it with `gdalwarp -t_srs EPSG:4326`";
        return Err(format!("it is in a map projection, and not in degrees; {remedy}").into());
    }
    let compression = tiff.find_tag_unsigned(Tag::Compression)?.unwrap_or(UNCOMPRESSED);
    if !SUPPORTED_COMPRESSIONS.contains(&compression) {
        let remedy = "convert it with `gdal_translate -co COMPRESS=DEFLATE`";
        return Err(format!("its compression is not Deflate, LZW or PackBits; {remedy}").into());
    }
    let Some(layout) = read_layout(&mut tiff, &keys)? else {
        return Ok(Contents::Unusable("it has no GeoTIFF tags that say where it is"));
    };
    check_length(&mut tiff, path.metadata()?.len())?;
    Ok(Contents::Heights(vec![Source::new(path, layout, GeoTiff::from_tags(&mut tiff, &keys))]))
}

fn open(path: &Path) -> Result<Tiff, ReadError> {
    Ok(Decoder::new(BufReader::new(File::open(path)?))?)
}

/// The GeoKey directory: a header of four numbers, and then four for each key.
struct GeoKeys(Vec<u16>);

impl GeoKeys {
    fn get(&self, wanted_key: u16) -> Option<u16> {
        let (entries, _) = self.0.as_chunks();
        for &[key, value_location, _count, value] in entries.iter().skip(1) {
            // A location of 0 says that the value is in the entry itself, and not in another tag.
            if key == wanted_key && value_location == 0 {
                return Some(value);
            }
        }
        None
    }
}

/// Where a raster's origin is, and how large its pixels are.
struct GeoTransform {
    west_deg: f64,
    north_deg: f64,
    column_step_deg: f64,
    row_step_deg: f64,
}

/// Reads a scale and a tie point, or else a matrix. Returns `None` if the file has neither.
fn read_transform(tiff: &mut Tiff) -> Result<Option<GeoTransform>, ReadError> {
    let scale = tiff.get_tag_f64_vec(Tag::ModelPixelScaleTag).unwrap_or_default();
    let tie_point = tiff.get_tag_f64_vec(Tag::ModelTiepointTag).unwrap_or_default();
    let matrix = tiff.get_tag_f64_vec(Tag::ModelTransformationTag).unwrap_or_default();
    if let [column_step_deg, row_step_deg, ..] = scale[..]
        && let [column, row, _, longitude_deg, latitude_deg, ..] = tie_point[..]
    {
        let west_deg = longitude_deg - column * column_step_deg;
        let north_deg = latitude_deg + row * row_step_deg;
        return Ok(Some(GeoTransform { west_deg, north_deg, column_step_deg, row_step_deg }));
    }
    match matrix[..] {
        [] => Ok(None),
        [column_step_deg, 0.0, _, west_deg, 0.0, north_per_row_deg, _, north_deg, ..] => {
            let row_step_deg = -north_per_row_deg;
            Ok(Some(GeoTransform { west_deg, north_deg, column_step_deg, row_step_deg }))
        }
        _ => Err("it is rotated; `gdalwarp` puts north up".into()),
    }
}

/// Returns `None` if the file does not say where it is.
fn read_layout(tiff: &mut Tiff, keys: &GeoKeys) -> Result<Option<Layout>, ReadError> {
    let Some(transform) = read_transform(tiff)? else { return Ok(None) };
    // A pixel that is an area is placed by its corner, and its height is that of its middle.
    let inset_steps = if keys.get(RASTER_TYPE_KEY) == Some(PIXEL_IS_POINT) { 0.0 } else { 0.5 };
    let (columns, rows) = tiff.dimensions()?;
    Ok(Some(Layout {
        north_deg: transform.north_deg - inset_steps * transform.row_step_deg,
        west_deg: transform.west_deg + inset_steps * transform.column_step_deg,
        row_step_deg: transform.row_step_deg,
        column_step_deg: transform.column_step_deg,
        rows: rows as usize,
        columns: columns as usize,
    }))
}

fn read_chunk_offsets(tiff: &mut Tiff) -> Result<Vec<u64>, ReadError> {
    let tag = match tiff.get_chunk_type() {
        ChunkType::Strip => Tag::StripOffsets,
        ChunkType::Tile => Tag::TileOffsets,
    };
    Ok(tiff.get_tag_u64_vec(tag)?)
}

fn read_chunk_byte_counts(tiff: &mut Tiff) -> Result<Vec<u64>, ReadError> {
    let tag = match tiff.get_chunk_type() {
        ChunkType::Strip => Tag::StripByteCounts,
        ChunkType::Tile => Tag::TileByteCounts,
    };
    Ok(tiff.get_tag_u64_vec(tag)?)
}

/// Refuses a download that stopped early, without decoding it.
fn check_length(tiff: &mut Tiff, file_bytes: u64) -> Result<(), ReadError> {
    let offsets = read_chunk_offsets(tiff)?;
    let byte_counts = read_chunk_byte_counts(tiff)?;
    let chunk_ends =
        offsets.iter().zip(byte_counts).map(|(offset, count)| offset.saturating_add(count));
    let needed_bytes = chunk_ends.max().unwrap_or(0);
    if needed_bytes > file_bytes {
        return Err(truncated_error(file_bytes, needed_bytes));
    }
    Ok(())
}

/// How a file's values become metres.
struct GeoTiff {
    void_value: Option<f32>,
    scale_m: f32,
    offset_m: f32,
}

impl GeoTiff {
    fn from_tags(tiff: &mut Tiff, keys: &GeoKeys) -> Self {
        let metadata = tiff.get_tag_ascii_string(GDAL_METADATA).unwrap_or_default();
        let number = |role| metadata_item(&metadata, role)?.parse::<f32>().ok();
        let unit_name = metadata_item(&metadata, "unittype");
        let is_in_feet = matches!(keys.get(VERTICAL_UNITS_KEY), Some(FOOT | SURVEY_FOOT))
            || keys.get(VERTICAL_SYSTEM_KEY).is_some_and(|code| SYSTEMS_IN_FEET.contains(&code))
            || unit_name.is_some_and(|name| name == "ft" || name.ends_with("foot"));
        let unit_m = if is_in_feet { METRES_PER_FOOT as f32 } else { 1.0 };
        let void_text = tiff.get_tag_ascii_string(Tag::GdalNodata).ok();
        Self {
            void_value: void_text.and_then(|text| text.trim().parse().ok()),
            scale_m: number("scale").unwrap_or(1.0) * unit_m,
            offset_m: number("offset").unwrap_or(0.0) * unit_m,
        }
    }

    fn height_m(&self, value: f32) -> f32 {
        if Some(value) == self.void_value {
            return f32::NAN;
        }
        height_or_void(value * self.scale_m + self.offset_m)
    }

    /// Converts the values of a chunk, and copies those that the band needs into it.
    fn copy_into_band(&self, chunk: &Chunk, band: &mut Band) {
        let first_column = chunk.columns.start.max(band.columns.start);
        let end_column = chunk.columns.end.min(band.columns.end);
        let chunk_rows = chunk.values.chunks_exact(chunk.columns.len());
        let needed_chunk_rows = chunk_rows.skip(band.rows.start - chunk.first_row);
        let band_rows_m = band.heights_m.chunks_mut(band.columns.len());
        for (band_row_m, chunk_row) in band_rows_m.zip(needed_chunk_rows) {
            let values =
                &chunk_row[first_column - chunk.columns.start..end_column - chunk.columns.start];
            let heights_m = &mut band_row_m[first_column - band.columns.start..];
            for (height_m, &value) in heights_m.iter_mut().zip(values) {
                *height_m = self.height_m(value);
            }
        }
    }
}

/// Returns the text of the item of GDAL's XML metadata that has this `role`.
fn metadata_item<'a>(metadata: &'a str, role: &str) -> Option<&'a str> {
    let (_, after_tag) = metadata.split_once(&format!("role=\"{role}\">"))?;
    let (text, _) = after_tag.split_once('<')?;
    Some(text.trim())
}

/// One decoded strip or tile, and where it lies in the file's image.
struct Chunk {
    first_row: usize,
    columns: Range<usize>,
    values: Vec<f32>,
}

/// The needed heights of one strip or one row of tiles, and where they lie in the file's image.
struct Band {
    rows: Range<usize>,
    columns: Range<usize>,
    heights_m: Vec<f32>,
}

impl Band {
    /// Moves the band to `rows`, and fills it with voids.
    fn restart(&mut self, rows: Range<usize>) {
        self.heights_m.clear();
        self.heights_m.resize(rows.len() * self.columns.len(), f32::NAN);
        self.rows = rows;
    }
}

impl Format for GeoTiff {
    fn read(
        &self,
        path: &Path,
        layout: &Layout,
        resampler: &mut Resampler<'_>,
    ) -> Result<(), ReadError> {
        let mut tiff = open(path)?;
        if tiff.dimensions()? != (layout.columns as u32, layout.rows as u32) {
            return Err("it has changed since the run began".into());
        }
        let byte_counts = read_chunk_byte_counts(&mut tiff)?;
        let (declared_width, declared_height) = tiff.chunk_dimensions();
        let chunk_width = (declared_width as usize).max(1);
        let chunk_height = (declared_height as usize).clamp(1, layout.rows);
        let chunks_per_band = layout.columns.div_ceil(chunk_width);
        let rows = resampler.needed_rows();
        let columns = resampler.needed_columns();
        if chunk_height * columns.len() > MAX_HEIGHTS_IN_BAND {
            return Err(
                "its strips are too large; convert it with `gdal_translate -co TILED=YES`".into()
            );
        }

        let mut band = Band { rows: 0..0, columns: columns.clone(), heights_m: Vec::new() };
        for band_index in chunks_covering(&rows, chunk_height) {
            let first_row = band_index * chunk_height;
            band.restart(first_row.max(rows.start)..(first_row + chunk_height).min(rows.end));
            for index_in_band in chunks_covering(&columns, chunk_width) {
                let chunk_index = band_index * chunks_per_band + index_in_band;
                // A sparse file leaves out the chunks that have no data.
                if byte_counts.get(chunk_index) == Some(&0) {
                    continue;
                }
                let values = to_floats(tiff.read_chunk(u32::try_from(chunk_index)?)?)?;
                let first_column = index_in_band * chunk_width;
                let end_column = (first_column + chunk_width).min(layout.columns);
                let chunk = Chunk { first_row, columns: first_column..end_column, values };
                self.copy_into_band(&chunk, &mut band);
            }
            for (row, heights_m) in band.rows.clone().zip(band.heights_m.chunks(columns.len())) {
                resampler.push_row(row, heights_m);
            }
        }
        Ok(())
    }

    fn has_random_access(&self) -> bool {
        true
    }
}

/// Returns the indices, along one axis, of the chunks that hold `pixels`.
fn chunks_covering(pixels: &Range<usize>, chunk_size: usize) -> Range<usize> {
    pixels.start / chunk_size..pixels.end.div_ceil(chunk_size)
}

fn to_floats(decoded: DecodingResult) -> Result<Vec<f32>, ReadError> {
    Ok(match decoded {
        DecodingResult::F32(values) => values,
        DecodingResult::F64(values) => values.into_iter().map(|value| value as f32).collect(),
        DecodingResult::F16(values) => values.into_iter().map(f32::from).collect(),
        DecodingResult::I16(values) => values.into_iter().map(f32::from).collect(),
        DecodingResult::U16(values) => values.into_iter().map(f32::from).collect(),
        DecodingResult::I32(values) => values.into_iter().map(|value| value as f32).collect(),
        DecodingResult::U32(values) => values.into_iter().map(|value| value as f32).collect(),
        _ => return Err("its values are of a type that heights do not have".into()),
    })
}
