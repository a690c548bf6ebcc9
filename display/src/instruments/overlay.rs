//! Draws all that lies over the outside world, in one pass of egui.

use egui::{LayerId, Pos2, RawInput, Rect, Vec2};
use glam::DVec2;

use super::canvas::{Align, Canvas};
use super::colour::Colour;
use super::draw_list::DrawList;
use super::panel::Panel;
use super::readings::{Readings, is_forward_view};
use super::registry::Instruments;
use super::style::LARGE_TEXT;
use super::{annunciations, labels};
use crate::config::ChannelKind;
use crate::error::DisplayError;
use crate::gl::{EguiPainter, Gl, Target};
use crate::scene::{Frustum, Scene};

/// What only a window adds to its rendered frames. A screenshot has the default.
#[derive(Default)]
pub(crate) struct WindowText<'a> {
    /// Whether the keys are listed.
    pub(crate) shows_help: bool,
    /// The window's frame rate and latency.
    pub(crate) timing_lines: &'a [String],
}

pub(crate) struct Overlay {
    renderer: CanvasRenderer,
    panel: Panel,
}

impl Overlay {
    pub(crate) fn new(gl: &Gl, instruments: &Instruments) -> Result<Self, DisplayError> {
        let renderer =
            CanvasRenderer { context: egui::Context::default(), painter: EguiPainter::new(gl)? };
        Ok(Self { renderer, panel: Panel::new(instruments) })
    }

    pub(crate) fn draw(
        &mut self,
        target: &mut Target<'_>,
        scene: &Scene<'_>,
        frustum: &Frustum,
        window_text: &WindowText<'_>,
    ) -> Result<(), DisplayError> {
        let shows_outside = scene.config.kind == ChannelKind::Scene;
        let is_forward_view = is_forward_view(scene, frustum);
        self.renderer.render(target, |canvas| {
            if shows_outside && scene.is_live {
                labels::draw(canvas, scene, frustum);
            }
            let readings = Readings::new(scene, frustum, canvas);
            self.panel.draw(canvas, scene, &readings);

            // Every channel says when it is stale. Other banners are for those that the pilot
            // watches.
            if !scene.is_live {
                annunciations::draw_stale_banner(canvas, scene);
            } else if is_forward_view || !shows_outside {
                annunciations::draw_flight_banner(canvas, scene);
            }
            if is_forward_view {
                annunciations::draw_warnings(canvas, scene, frustum);
            }
            if is_forward_view && window_text.shows_help {
                annunciations::draw_help(canvas);
            }
            if scene.is_live && scene.camera.overlay != 0 {
                annunciations::draw_timing(canvas, window_text.timing_lines);
            }
            // The patch comes last, so that a sensor sees nothing but it.
            annunciations::draw_patch(canvas, scene);
        })
    }

    /// Writes one line in the middle of the target.
    pub(crate) fn draw_notice(
        &mut self,
        target: &mut Target<'_>,
        text: &str,
    ) -> Result<(), DisplayError> {
        self.renderer.render(target, |canvas| {
            canvas.text(text, DVec2::ZERO, LARGE_TEXT, Align::Centre, Colour::AMBER)
        })
    }
}

struct CanvasRenderer {
    context: egui::Context,
    painter: EguiPainter,
}

impl CanvasRenderer {
    /// Gives `draw` a canvas of the full frame, and puts what it draws on the target.
    fn render(
        &mut self,
        target: &mut Target<'_>,
        mut draw: impl FnMut(&mut Canvas<'_>),
    ) -> Result<(), DisplayError> {
        let size = target.size();
        let screen =
            Rect::from_min_size(Pos2::ZERO, Vec2::new(size.width as f32, size.height as f32));
        let input = RawInput { screen_rect: Some(screen), ..RawInput::default() };
        let output = self.context.run(input, |context| {
            let mut list = DrawList::new(context.layer_painter(LayerId::background()), size);
            draw(&mut Canvas::full_frame(&mut list));
            list.finish();
        });
        self.painter.paint(target, &self.context, output)
    }
}
