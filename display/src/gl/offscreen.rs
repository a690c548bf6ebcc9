//! Buffers that are drawn on in place of a window.

use glium::framebuffer::{DepthStencilRenderBuffer, RenderBuffer, SimpleFrameBuffer};
use glium::texture::{
    DepthStencilFormat, MipmapsOption, RawImage2d, Texture2dArray, TextureAnyImage,
    UncompressedFloatFormat,
};
use glium::uniforms::MagnifySamplerFilter;
use glium::{BlitTarget, Rect};

use super::capabilities::is_software;
use super::context::Gl;
use super::target::Target;
use crate::config::Size;
use crate::error::{DisplayError, gl_error};

const COLOUR_FORMAT: UncompressedFloatFormat = UncompressedFloatFormat::U8U8U8U8;
const DEPTH_FORMAT: DepthStencilFormat = DepthStencilFormat::I24I8;
/// Every OpenGL 3.1 has this many samples for each pixel.
const MULTISAMPLE_COUNT: u32 = 4;

/// How many samples a buffer has for each pixel.
#[derive(Clone, Copy)]
pub(crate) enum Sampling {
    Single,
    /// Several, which smooths edges.
    Multiple,
}

/// A buffer with colour, depth and stencil, which can be copied to another target or read back.
pub(crate) struct Offscreen {
    gl: Gl,
    size: Size,
    colour: RenderBuffer,
    depth: DepthStencilRenderBuffer,
}

impl Offscreen {
    pub(crate) fn new(gl: &Gl, size: Size, sampling: Sampling) -> Result<Self, DisplayError> {
        let Size { width, height } = size;
        let colour = match sampling {
            Sampling::Single => RenderBuffer::new(gl, COLOUR_FORMAT, width, height),
            Sampling::Multiple => {
                RenderBuffer::new_multisample(gl, COLOUR_FORMAT, width, height, MULTISAMPLE_COUNT)
            }
        };
        let depth = match sampling {
            Sampling::Single => DepthStencilRenderBuffer::new(gl, DEPTH_FORMAT, width, height),
            Sampling::Multiple => DepthStencilRenderBuffer::new_multisample(
                gl,
                DEPTH_FORMAT,
                width,
                height,
                MULTISAMPLE_COUNT,
            ),
        };
        Ok(Self {
            gl: gl.clone(),
            size,
            colour: colour.map_err(gl_error)?,
            depth: depth.map_err(gl_error)?,
        })
    }

    /// Gives the buffer in `cache`, and first replaces it if it is missing or of another size.
    pub(crate) fn cached<'a>(
        cache: &'a mut Option<Self>,
        gl: &Gl,
        size: Size,
        sampling: Sampling,
    ) -> Result<&'a Self, DisplayError> {
        cache.take_if(|buffer| buffer.size != size);
        match cache {
            Some(buffer) => Ok(buffer),
            None => Ok(cache.insert(Self::new(gl, size, sampling)?)),
        }
    }

    fn framebuffer(&self) -> Result<SimpleFrameBuffer<'_>, DisplayError> {
        SimpleFrameBuffer::with_depth_stencil_buffer(&self.gl, &self.colour, &self.depth)
            .map_err(gl_error)
    }

    pub(crate) fn target(&self) -> Result<Target<'_>, DisplayError> {
        self.framebuffer().map(Target::Offscreen)
    }

    /// Copies the buffer's colours to `target`, with its lower left corner at the given pixel.
    pub(crate) fn copy_to(
        &self,
        target: &Target<'_>,
        left: u32,
        bottom: u32,
    ) -> Result<(), DisplayError> {
        let area = BlitTarget {
            left,
            bottom,
            width: self.size.width as i32,
            height: self.size.height as i32,
        };
        target.blit_from(&self.framebuffer()?, &area, MagnifySamplerFilter::Nearest);
        Ok(())
    }

    /// Stretches the buffer's colours over all of `target`.
    pub(crate) fn enlarge_to(&self, target: &Target<'_>) -> Result<(), DisplayError> {
        let Size { width, height } = target.size();
        let area = BlitTarget { left: 0, bottom: 0, width: width as i32, height: height as i32 };
        // In software, smoothing so small an image would take as long as drawing it.
        let is_smoothed = !is_software(&self.gl) || self.size.width * 5 > width * 2;
        let filter =
            if is_smoothed { MagnifySamplerFilter::Linear } else { MagnifySamplerFilter::Nearest };
        target.blit_from(&self.framebuffer()?, &area, filter);
        Ok(())
    }

    /// Reads the buffer's pixels as RGBA, starting with the bottom row.
    pub(crate) fn read_pixels(&self) -> Result<RawImage2d<'static, u8>, DisplayError> {
        // glium reads only from textures.
        let texture = attachable_texture(&self.gl, self.size)?;
        let layer = texture.first_layer().main_level();
        let framebuffer = SimpleFrameBuffer::new(&self.gl, layer).map_err(gl_error)?;
        self.copy_to(&Target::Offscreen(framebuffer), 0, 0)?;

        let image: TextureAnyImage<'_> = layer.into();
        let whole = Rect { left: 0, bottom: 0, width: self.size.width, height: self.size.height };
        Ok(image.raw_read::<_, (u8, u8, u8, u8)>(&whole))
    }
}

/// A buffer with colour, depth and stencil, whose colours a shader can sample.
pub(crate) struct SampledOffscreen {
    gl: Gl,
    pub(crate) size: Size,
    /// The colours are the only layer of this array, so a shader reads them with a
    /// `sampler2DArray`.
    pub(crate) texture: Texture2dArray,
    depth: DepthStencilRenderBuffer,
}

impl SampledOffscreen {
    pub(crate) fn new(gl: &Gl, size: Size) -> Result<Self, DisplayError> {
        let depth = DepthStencilRenderBuffer::new(gl, DEPTH_FORMAT, size.width, size.height)
            .map_err(gl_error)?;
        Ok(Self { gl: gl.clone(), size, texture: attachable_texture(gl, size)?, depth })
    }

    pub(crate) fn target(&self) -> Result<Target<'_>, DisplayError> {
        let layer = self.texture.first_layer().main_level();
        let framebuffer =
            SimpleFrameBuffer::with_depth_stencil_buffer(&self.gl, layer, &self.depth);
        framebuffer.map(Target::Offscreen).map_err(gl_error)
    }
}

/// Makes a texture that can be drawn on. It is an array of one layer, because glium attaches a
/// plain texture to a framebuffer by a call that Mesa refuses before OpenGL 3.2.
fn attachable_texture(gl: &Gl, size: Size) -> Result<Texture2dArray, DisplayError> {
    let layers = 1;
    Texture2dArray::empty_with_format(
        gl,
        COLOUR_FORMAT,
        MipmapsOption::NoMipmap,
        size.width,
        size.height,
        layers,
    )
    .map_err(gl_error)
}
