//! GeoTIFF in latitude and longitude, of any extent. Only the tiles or strips that are needed are decoded.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use tiff::ColorType;
use tiff::decoder::{ChunkType, Decoder, DecodingResult};
use tiff::tags::Tag;

use super::{Contents, Format, Layout, ReadError, Source, height_or_void};
use crate::resample::Resampler;

type Tiff = Decoder<BufReader<File>>;

/// The layers that Copernicus, ASTER and ALOS ship beside the heights, with the same corners.
const OTHER_LAYERS: [&str; 10] =
    ["_edm", "_flm", "_hem", "_wbm", "_acm", "_ql", "_ql_abs", "_num", "_msk", "_stk"];
/// None, LZW, Deflate under both of its numbers, and PackBits.
const COMPRESSIONS: [u16; 5] = [1, 5, 8, 32_946, 32_773];
/// The most heights that are decoded at once: 256 MiB of them.
const MAX_IN_BAND: usize = 1 << 26;
const GDAL_METADATA: Tag = Tag::Unknown(42_112);

/// Keys of the GeoKey directory, and their values.
const MODEL_TYPE: u16 = 1024;
const GEOGRAPHIC: u16 = 2;
const RASTER_TYPE: u16 = 1025;
const PIXEL_IS_POINT: u16 = 2;
const VERTICAL_SYSTEM: u16 = 4096;
/// EPSG's systems of heights that are in feet. A file that names one need not name its unit.
const SYSTEMS_IN_FEET: [u16; 9] = [5702, 5754, 6130, 6131, 6132, 6360, 8050, 8052, 8228];
const VERTICAL_UNITS: u16 = 4099;
const FOOT: u16 = 9002;
const SURVEY_FOOT: u16 = 9003;

/// How a file's values become metres.
#[derive(Debug)]
pub(super) struct Values {
    void: Option<f32>,
    scale_m: f32,
    offset_m: f32,
}

impl Values {
    fn of(tiff: &mut Tiff, keys: &[u16]) -> Self {
        let metadata = tiff.get_tag_ascii_string(GDAL_METADATA).unwrap_or_default();
        let item = |role: &str| {
            let (_, rest) = metadata.split_once(&format!("role=\"{role}\">"))?;
            Some(rest.split_once('<')?.0.trim())
        };
        let number = |role| item(role).and_then(|text| text.parse::<f32>().ok());
        let is_in_feet = matches!(geo_key(keys, VERTICAL_UNITS), Some(FOOT | SURVEY_FOOT))
            || geo_key(keys, VERTICAL_SYSTEM).is_some_and(|code| SYSTEMS_IN_FEET.contains(&code))
            || item("unittype").is_some_and(|unit| unit == "ft" || unit.ends_with("foot"));
        let unit_m = if is_in_feet { 0.3048 } else { 1.0 };
        let void = tiff.get_tag_ascii_string(Tag::GdalNodata).ok();
        Self {
            void: void.and_then(|text| text.trim().parse().ok()),
            scale_m: number("scale").unwrap_or(1.0) * unit_m,
            offset_m: number("offset").unwrap_or(0.0) * unit_m,
        }
    }

    fn height_m(&self, value: f32) -> f32 {
        if Some(value) == self.void {
            return f32::NAN;
        }
        height_or_void(value * self.scale_m + self.offset_m)
    }
}

fn open(path: &Path) -> Result<Tiff, ReadError> {
    Ok(Decoder::new(BufReader::new(File::open(path)?))?)
}

/// After the directory's header, each entry is a key, where its value is, a count and the value.
fn geo_key(directory: &[u16], key: u16) -> Option<u16> {
    let mut entries = directory.as_chunks::<4>().0.iter().skip(1);
    entries.find(|entry| entry[0] == key && entry[1] == 0).map(|entry| entry[3])
}

/// `None` if the file does not say where it is.
fn layout_of(tiff: &mut Tiff, keys: &[u16]) -> Result<Option<Layout>, ReadError> {
    let mut numbers = |tag| tiff.get_tag_f64_vec(tag).unwrap_or_default();
    let scale = numbers(Tag::ModelPixelScaleTag);
    let tie = numbers(Tag::ModelTiepointTag);
    let matrix = numbers(Tag::ModelTransformationTag);
    let [west_deg, north_deg, column_step_deg, row_step_deg] =
        match (&scale[..], &tie[..], &matrix[..]) {
            (&[dx, dy, ..], &[column, row, _, x, y, ..], _) => {
                [x - column * dx, y + row * dy, dx, dy]
            }
            (.., &[dx, 0.0, _, x, 0.0, dy, _, y, ..]) => [x, y, dx, -dy],
            (.., &[_, ..]) => return Err("it is rotated; `gdalwarp` puts north up".into()),
            _ => return Ok(None),
        };
    // A pixel that is an area is placed by its corner, and its height is that of its middle.
    let inset = if geo_key(keys, RASTER_TYPE) == Some(PIXEL_IS_POINT) { 0.0 } else { 0.5 };
    let (columns, rows) = tiff.dimensions()?;
    Ok(Some(Layout {
        north_deg: north_deg - inset * row_step_deg,
        west_deg: west_deg + inset * column_step_deg,
        row_step_deg,
        column_step_deg,
        rows: rows as usize,
        columns: columns as usize,
    }))
}

/// Finds a download that stopped early, without decoding it.
fn check_length(tiff: &mut Tiff, bytes: u64) -> Result<(), ReadError> {
    let [offsets, counts] = match tiff.get_chunk_type() {
        ChunkType::Strip => [Tag::StripOffsets, Tag::StripByteCounts],
        ChunkType::Tile => [Tag::TileOffsets, Tag::TileByteCounts],
    };
    let chunks = tiff.get_tag_u64_vec(offsets)?.into_iter().zip(tiff.get_tag_u64_vec(counts)?);
    match chunks.map(|(offset, count)| offset.saturating_add(count)).max() {
        Some(needed) if needed > bytes => {
            Err(format!("it is cut short: it has {bytes} bytes of {needed}").into())
        }
        _ => Ok(()),
    }
}

pub(super) fn identify(path: &Path, stem: &str) -> Result<Contents, ReadError> {
    if OTHER_LAYERS.iter().any(|ending| stem.ends_with(ending)) {
        return Ok(Contents::Other);
    }
    let mut tiff = open(path)?;
    if !matches!(tiff.colortype(), Ok(ColorType::Gray(16 | 32 | 64))) {
        return Ok(Contents::Unusable("it is a picture, and not one band of heights"));
    }
    let keys = tiff.get_tag_u16_vec(Tag::GeoKeyDirectoryTag).unwrap_or_default();
    if geo_key(&keys, MODEL_TYPE).is_some_and(|model| model != GEOGRAPHIC) {
        let remedy = "convert it with `gdalwarp -t_srs EPSG:4326`";
        return Err(format!("it is in a map projection, and not in degrees; {remedy}").into());
    }
    if !COMPRESSIONS.contains(&tiff.find_tag_unsigned(Tag::Compression)?.unwrap_or(1)) {
        let remedy = "convert it with `gdal_translate -co COMPRESS=DEFLATE`";
        return Err(format!("its compression is not Deflate, LZW or PackBits; {remedy}").into());
    }
    let Some(layout) = layout_of(&mut tiff, &keys)? else {
        return Ok(Contents::Unusable("it has no GeoTIFF tags that say where it is"));
    };
    check_length(&mut tiff, path.metadata()?.len())?;
    let format = Format::GeoTiff(Values::of(&mut tiff, &keys));
    Ok(Contents::Heights(vec![Source { path: path.into(), layout, format }]))
}

fn as_floats(chunk: DecodingResult) -> Result<Vec<f32>, ReadError> {
    Ok(match chunk {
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

/// A band is one strip, or one row of tiles.
pub(super) fn read(
    source: &Source,
    values: &Values,
    into: &mut Resampler<'_>,
) -> Result<(), ReadError> {
    let mut tiff = open(&source.path)?;
    let Layout { rows: file_rows, columns: file_columns, .. } = source.layout;
    if tiff.dimensions()? != (file_columns as u32, file_rows as u32) {
        return Err("it has changed since the run began".into());
    }
    let counts = match tiff.get_chunk_type() {
        ChunkType::Strip => tiff.get_tag_u64_vec(Tag::StripByteCounts)?,
        ChunkType::Tile => tiff.get_tag_u64_vec(Tag::TileByteCounts)?,
    };
    let (chunk_width, chunk_height) = tiff.chunk_dimensions();
    let chunk_width = (chunk_width as usize).max(1);
    let chunk_height = (chunk_height as usize).clamp(1, file_rows);
    let rows = into.rows();
    let columns = into.columns();
    if chunk_height * columns.len() > MAX_IN_BAND {
        return Err(
            "its strips are too large; convert it with `gdal_translate -co TILED=YES`".into()
        );
    }
    let mut band_m = Vec::new();
    for band in rows.start / chunk_height..rows.end.div_ceil(chunk_height) {
        let top = band * chunk_height;
        let band_rows = top.max(rows.start)..(top + chunk_height).min(rows.end);
        band_m.clear();
        band_m.resize(band_rows.len() * columns.len(), f32::NAN);
        for across in columns.start / chunk_width..columns.end.div_ceil(chunk_width) {
            let index = band * file_columns.div_ceil(chunk_width) + across;
            // A sparse file leaves out the chunks that have no data.
            if counts.get(index) == Some(&0) {
                continue;
            }
            let chunk = as_floats(tiff.read_chunk(u32::try_from(index)?)?)?;
            let left = across * chunk_width;
            let width = chunk_width.min(file_columns - left);
            let shared = left.max(columns.start)..(left + width).min(columns.end);
            let decoded = chunk.chunks_exact(width).skip(band_rows.start - top);
            for (row_m, decoded) in band_m.chunks_mut(columns.len()).zip(decoded) {
                let decoded = &decoded[shared.start - left..shared.end - left];
                let heights_m = row_m[shared.start - columns.start..].iter_mut();
                for (height_m, &value) in heights_m.zip(decoded) {
                    *height_m = values.height_m(value);
                }
            }
        }
        for (row, heights_m) in band_rows.zip(band_m.chunks(columns.len())) {
            into.take_row(row, heights_m);
        }
    }
    Ok(())
}
