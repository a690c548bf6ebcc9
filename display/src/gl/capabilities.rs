//! Tells what the OpenGL renderer is, and how much work it can afford.

use glium::uniforms::{MinifySamplerFilter, Sampler, SamplerWrapFunction};
use glium::{Api, Texture2d, Version};

use super::context::{Gl, surfaceless_context};
use crate::config::Detail;
use crate::error::DisplayError;

const SOFTWARE_RENDERERS: [&str; 3] = ["llvmpipe", "softpipe", "SwiftShader"];
const GPU_ANISOTROPY: u16 = 8;

/// A description of an OpenGL renderer.
#[derive(Clone, Debug)]
pub struct RendererInfo {
    /// The name that the driver gives it.
    pub name: String,
    /// Whether it draws on the processor and not on a GPU.
    pub is_software: bool,
}

/// Describes the renderer that a screenshot would get.
pub fn probe_renderer() -> Result<RendererInfo, DisplayError> {
    let gl = surfaceless_context()?;
    Ok(RendererInfo { name: gl.get_opengl_renderer_string().into(), is_software: is_software(&gl) })
}

pub(super) fn is_software(gl: &Gl) -> bool {
    SOFTWARE_RENDERERS.iter().any(|name| gl.get_opengl_renderer_string().contains(name))
}

/// The detail that the renderer can afford. A GPU with less than OpenGL 3.3 is a small one, as a
/// Raspberry Pi's is.
pub(crate) fn affordable_detail(gl: &Gl) -> Detail {
    let is_small_gpu = *gl.get_opengl_version() < Version(Api::Gl, 3, 3);
    if is_small_gpu || is_software(gl) { Detail::Light } else { Detail::Full }
}

/// Samples a texture with the best filter that `detail` affords, clamped at its edges.
pub(crate) fn filtered_sampler<'a>(
    gl: &Gl,
    texture: &'a Texture2d,
    detail: Detail,
) -> Sampler<'a, Texture2d> {
    let clamped = texture.sampled().wrap_function(SamplerWrapFunction::Clamp);
    match detail {
        Detail::Light => clamped.minify_filter(MinifySamplerFilter::LinearMipmapNearest),
        Detail::Full => {
            // Mesa's software renderer can take minutes over one anisotropic rendered frame.
            let anisotropy = if is_software(gl) { 1 } else { GPU_ANISOTROPY };
            clamped.minify_filter(MinifySamplerFilter::LinearMipmapLinear).anisotropy(anisotropy)
        }
    }
}
