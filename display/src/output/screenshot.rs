//! Draws one rendered frame with no window, and encodes it as a PNG file.

use std::io;
use std::time::{Duration, Instant};

use glium::texture::RawImage2d;
use ironbird_bus::Client;
use serde_json::json;

use super::log::log_line;
use super::renderer::Renderer;
use crate::config::screen::default_size;
use crate::error::DisplayError;
use crate::gl::{Offscreen, Sampling, surfaceless_context};
use crate::instruments::overlay::WindowText;
use crate::options::Options;
use crate::scene::SceneReader;

/// This is long enough for a backend that was started at the same moment.
const ATTACH_TIMEOUT: Duration = Duration::from_secs(2);
const READ_PERIOD: Duration = Duration::from_millis(20);

/// Follows the run for `delay`, so that entities have trails, and until its files have been read.
/// Then gives the newest frame as the bytes of a PNG file.
pub fn screenshot(options: &Options, delay: Duration) -> Result<Vec<u8>, DisplayError> {
    let mut client = Client::attach_within(&options.bus, ATTACH_TIMEOUT)?;
    let mut reader = SceneReader::new(&options.plugins.commands);
    let setup = reader.find_channel(&client, options.channel.as_deref())?;
    let size = options.size.unwrap_or(default_size(&setup.config, &setup.channel));
    let gl = surfaceless_context()?;
    let mut renderer =
        Renderer::new(&gl, options.detail.or(setup.config.detail), &options.plugins)?;

    let started = Instant::now();
    reader.read(&mut client, &setup, None)?;
    while started.elapsed() < delay || reader.is_reading_files() {
        std::thread::sleep(READ_PERIOD);
        reader.read(&mut client, &setup, None)?;
    }

    let scene = reader.read(&mut client, &setup, None)?;
    let buffer = Offscreen::new(&gl, size, Sampling::Single)?;
    renderer.wait_for_terrain(&scene, size)?;
    renderer.draw(&mut buffer.target()?, &scene, &WindowText::default())?;
    if options.log {
        log_line(&json!({
            "channel": setup.channel.name.as_str(),
            "frame": scene.frame_number(),
            "sequence": scene.frame.info.sequence,
            "live": scene.is_live,
        }));
    }
    encode_png(&buffer.read_pixels()?).map_err(DisplayError::Encode)
}

/// Encodes an image that is RGBA from the bottom row, as RGB from the top row.
fn encode_png(image: &RawImage2d<'_, u8>) -> io::Result<Vec<u8>> {
    let mut rgb = Vec::with_capacity(image.data.len() / 4 * 3);
    for row in image.data.chunks(image.width as usize * 4).rev() {
        for rgba in row.chunks(4) {
            rgb.extend_from_slice(&rgba[..3]);
        }
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, image.width, image.height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&rgb)?;
    Ok(file)
}
