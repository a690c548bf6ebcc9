//! One picture, as a file.

use std::time::{Duration, Instant};

use glium::texture::RawImage2d;
use ironbird_bus::Client;

use crate::gl::{self, Offscreen};
use crate::overlay::Extras;
use crate::renderer::Renderer;
use crate::watcher::Watcher;
use crate::{DisplayError, Options};

/// Long enough for a backend that was started at the same moment.
const ATTACH_PATIENCE: Duration = Duration::from_secs(2);
const WATCH_PERIOD: Duration = Duration::from_millis(20);

/// Follows the run for `delay`, which gives it trails, and gives the newest frame as a PNG file's bytes.
pub fn screenshot(options: &Options, delay: Duration) -> Result<Vec<u8>, DisplayError> {
    let (mut client, mut watcher) =
        (Client::attach_within(&options.bus, ATTACH_PATIENCE)?, Watcher::new(&options.commands));
    let (channel, config) = watcher.channel(&client, options.channel.as_deref())?;
    let (size, config) = (options.size.unwrap_or(config.usual_size(&channel)), config.clone());
    let gl = gl::surfaceless()?;
    let mut renderer = Renderer::new(&gl, options.detail.or(config.detail))?;
    let began = Instant::now();
    while began.elapsed() < delay {
        watcher.scene(&mut client, (channel, &config), None)?;
        std::thread::sleep(WATCH_PERIOD);
    }
    let (scene, picture) =
        (watcher.scene(&mut client, (channel, &config), None)?, Offscreen::new(&gl, size, 1)?);
    renderer.complete(&scene, size)?;
    renderer.draw(&mut picture.surface()?, &scene, &Extras::default())?;
    if options.log {
        let frame = scene.sim("frame").map(|frame| frame as u64);
        crate::log(
            &serde_json::json!({ "channel": channel.name.as_str(), "frame": frame, "sequence": scene.frame.info.sequence, "live": scene.is_live }),
        );
    }
    encode(&picture.read()?).map_err(DisplayError::Encode)
}

fn encode(image: &RawImage2d<'_, u8>) -> std::io::Result<Vec<u8>> {
    let top_first = image.data.chunks(image.width as usize * 4).rev();
    let pixels: Vec<u8> =
        top_first.flat_map(|row| row.chunks(4)).flat_map(|rgba| &rgba[..3]).copied().collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, image.width, image.height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(&pixels)?;
    Ok(file)
}
