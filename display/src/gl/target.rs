//! The surface that is drawn on, be it a window's or an off-screen buffer's.

use glam::Vec3;
use glium::framebuffer::SimpleFrameBuffer;
use glium::index::IndicesSource;
use glium::uniforms::{MagnifySamplerFilter, Uniforms};
use glium::vertex::MultiVerticesSource;
use glium::{BlitTarget, DrawParameters, Frame, Program, Surface};

use crate::config::Size;
use crate::error::{DisplayError, gl_error};

/// A surface to draw on. It stands in for glium's `Surface`, which cannot be a trait object, so
/// that the code that draws need not be generic.
pub(crate) enum Target<'a> {
    Window(&'a mut Frame),
    Offscreen(SimpleFrameBuffer<'a>),
}

impl Target<'_> {
    pub(crate) fn size(&self) -> Size {
        let (width, height) = match self {
            Self::Window(frame) => frame.get_dimensions(),
            Self::Offscreen(buffer) => buffer.get_dimensions(),
        };
        Size::new(width, height)
    }

    /// Fills the target with an sRGB colour, and leaves its depth and stencil as they are.
    pub(crate) fn clear_colour(&mut self, colour: Vec3) {
        match self {
            Self::Window(frame) => frame.clear_color_srgb(colour.x, colour.y, colour.z, 1.0),
            Self::Offscreen(buffer) => buffer.clear_color_srgb(colour.x, colour.y, colour.z, 1.0),
        }
    }

    /// Fills the target with a colour, sets its depth to the farthest, and zeroes its stencil.
    pub(crate) fn clear_all(&mut self, colour: Vec3) {
        let rgba = colour.extend(1.0).into();
        match self {
            Self::Window(frame) => frame.clear_all(rgba, 1.0, 0),
            Self::Offscreen(buffer) => buffer.clear_all(rgba, 1.0, 0),
        }
    }

    pub(crate) fn draw<'v, 'i>(
        &mut self,
        vertices: impl MultiVerticesSource<'v>,
        indices: impl Into<IndicesSource<'i>>,
        program: &Program,
        uniforms: &impl Uniforms,
        parameters: &DrawParameters<'_>,
    ) -> Result<(), DisplayError> {
        let drawn = match self {
            Self::Window(frame) => frame.draw(vertices, indices, program, uniforms, parameters),
            Self::Offscreen(buffer) => {
                buffer.draw(vertices, indices, program, uniforms, parameters)
            }
        };
        drawn.map_err(gl_error)
    }

    /// Copies all the colours of `source` into an area of the target.
    pub(super) fn blit_from(
        &self,
        source: &SimpleFrameBuffer<'_>,
        area: &BlitTarget,
        filter: MagnifySamplerFilter,
    ) {
        match self {
            Self::Window(frame) => source.blit_whole_color_to(&**frame, area, filter),
            Self::Offscreen(buffer) => source.blit_whole_color_to(buffer, area, filter),
        }
    }
}
