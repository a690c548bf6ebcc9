//! Makes one rendered frame of a scene: the outside world, then the overlay, then the output
//! stages.

use glam::{Vec3, vec3};
use ironbird_world::elevation::Location;

use super::stages::StageChain;
use crate::config::{ChannelKind, Detail, Size};
use crate::error::DisplayError;
use crate::gl::{Gl, Offscreen, Sampling, Target, affordable_detail};
use crate::instruments::overlay::{Overlay, WindowText};
use crate::outside::OutsideRenderer;
use crate::plugins::DisplayPlugins;
use crate::scene::{Frustum, Scene};

const PANEL_COLOUR: Vec3 = vec3(0.07, 0.075, 0.085);
const NOTICE_BACKGROUND: Vec3 = vec3(0.05, 0.07, 0.1);

pub(crate) struct Renderer {
    background: Background,
    overlay: Overlay,
    stages: StageChain,
}

impl Renderer {
    /// With no `detail`, the detail is what the OpenGL renderer can afford.
    pub(crate) fn new(
        gl: &Gl,
        detail: Option<Detail>,
        plugins: &DisplayPlugins,
    ) -> Result<Self, DisplayError> {
        Ok(Self {
            background: Background {
                gl: gl.clone(),
                detail: detail.unwrap_or_else(|| affordable_detail(gl)),
                outside: None,
                multisampled: None,
                reduced: None,
                default_resolution: 1.0,
            },
            overlay: Overlay::new(gl, &plugins.instruments)?,
            stages: StageChain::new(gl, &plugins.stages),
        })
    }

    /// Sets the resolution of the outside world, for a channel that has no key `resolution`.
    pub(crate) fn set_default_resolution(&mut self, resolution: f64) {
        self.background.default_resolution = resolution;
    }

    /// Draws a scene on `output`, which needs depth and stencil buffers.
    pub(crate) fn draw(
        &mut self,
        output: &mut Target<'_>,
        scene: &Scene<'_>,
        window_text: &WindowText<'_>,
    ) -> Result<(), DisplayError> {
        self.stages.configure(scene)?;
        self.stages.render(output, |target| {
            let frustum = scene.frustum(target.size().at_least_one_pixel());
            self.background.draw(target, scene, &frustum)?;
            self.overlay.draw(target, scene, &frustum, window_text)
        })
    }

    /// Draws a rendered frame that shows no flight, and says why. It passes through the stages of
    /// the last run.
    pub(crate) fn draw_notice(
        &mut self,
        output: &mut Target<'_>,
        text: &str,
    ) -> Result<(), DisplayError> {
        self.stages.render(output, |target| {
            target.clear_colour(NOTICE_BACKGROUND);
            self.overlay.draw_notice(target, text)
        })
    }

    /// Waits for all the terrain that a scene shows at this size. Without this, `draw` uses coarser
    /// terrain until the finer is ready.
    pub(crate) fn wait_for_terrain(
        &mut self,
        scene: &Scene<'_>,
        size: Size,
    ) -> Result<(), DisplayError> {
        if scene.config.kind == ChannelKind::Instruments {
            return Ok(());
        }
        if let Some(elevation) = &scene.assets.elevation {
            elevation.follow(Location::under(scene.frustum(size).eye_vertical.up_ecef));
            elevation.wait();
        }
        // The frustum is worked out again, since the elevation that has been read may have lifted
        // the eye.
        let frustum = scene.frustum(size);
        let target_size = self.background.reduced_size(scene, size).unwrap_or(size);
        let Background { gl, detail, outside, .. } = &mut self.background;
        outside_renderer(outside, gl, *detail, scene)?.wait_for_tiles(&frustum, target_size)
    }
}

/// Draws what is behind the overlay: the outside world, or the plain colour of an instrument panel.
struct Background {
    gl: Gl,
    detail: Detail,
    /// This is made when it is first needed, which on an instrument channel is never.
    outside: Option<OutsideRenderer>,
    /// In full detail the outside world is drawn here, to smooth its edges.
    multisampled: Option<Offscreen>,
    /// Below the full resolution it is drawn here, and then enlarged.
    reduced: Option<Offscreen>,
    default_resolution: f64,
}

impl Background {
    fn draw(
        &mut self,
        target: &mut Target<'_>,
        scene: &Scene<'_>,
        frustum: &Frustum,
    ) -> Result<(), DisplayError> {
        match scene.config.kind {
            ChannelKind::Instruments => target.clear_colour(PANEL_COLOUR),
            ChannelKind::Scene => self.draw_at_resolution(target, scene, frustum)?,
        }
        // A software renderer can work on the background while the overlay is laid out.
        self.gl.flush();
        Ok(())
    }

    /// The size at which the outside world is drawn, unless that is the full size.
    fn reduced_size(&self, scene: &Scene<'_>, full: Size) -> Option<Size> {
        let resolution = scene.config.resolution.unwrap_or(self.default_resolution);
        if resolution >= 1.0 {
            return None;
        }
        let reduce = |pixels: u32| (f64::from(pixels) * resolution).round() as u32;
        Some(Size::new(reduce(full.width), reduce(full.height)).at_least_one_pixel())
    }

    fn draw_at_resolution(
        &mut self,
        target: &mut Target<'_>,
        scene: &Scene<'_>,
        frustum: &Frustum,
    ) -> Result<(), DisplayError> {
        let mut reduced = self.reduced.take();
        let Some(size) = self.reduced_size(scene, target.size()) else {
            return self.draw_outside(target, scene, frustum);
        };
        let buffer = Offscreen::cached(&mut reduced, &self.gl, size, Sampling::Single)?;
        self.draw_outside(&mut buffer.target()?, scene, frustum)?;
        buffer.enlarge_to(target)?;
        self.reduced = reduced;
        Ok(())
    }

    fn draw_outside(
        &mut self,
        target: &mut Target<'_>,
        scene: &Scene<'_>,
        frustum: &Frustum,
    ) -> Result<(), DisplayError> {
        let outside = outside_renderer(&mut self.outside, &self.gl, self.detail, scene)?;
        match self.detail {
            Detail::Light => outside.draw(target, scene, frustum),
            Detail::Full => {
                let size = target.size().at_least_one_pixel();
                let buffer =
                    Offscreen::cached(&mut self.multisampled, &self.gl, size, Sampling::Multiple)?;
                outside.draw(&mut buffer.target()?, scene, frustum)?;
                buffer.copy_to(target, 0, 0)
            }
        }
    }
}

/// Gives the renderer in `cache`, and first replaces it if it is missing or is for other assets
/// than the scene's.
fn outside_renderer<'a>(
    cache: &'a mut Option<OutsideRenderer>,
    gl: &Gl,
    detail: Detail,
    scene: &Scene<'_>,
) -> Result<&'a mut OutsideRenderer, DisplayError> {
    cache.take_if(|renderer| !renderer.is_for(&scene.assets));
    match cache {
        Some(renderer) => Ok(renderer),
        None => Ok(cache.insert(OutsideRenderer::new(gl, detail, &scene.assets)?)),
    }
}
