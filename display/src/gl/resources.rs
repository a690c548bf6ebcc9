//! Makes programs, buffers and textures.

use glium::index::{Index, PrimitiveType};
use glium::program::ProgramCreationInput;
use glium::texture::RawImage2d;
use glium::{
    Blend, BlendingFunction, IndexBuffer, LinearBlendingFactor, Program, Texture2d, Vertex,
    VertexBuffer,
};

use super::context::Gl;
use crate::config::Size;
use crate::error::{DisplayError, gl_error};

/// Compiles two shaders, whose sources have no `#version` line, as GLSL 1.40.
pub(crate) fn compile_program(
    gl: &Gl,
    vertex_source: &str,
    fragment_source: &str,
) -> Result<Program, DisplayError> {
    let input = ProgramCreationInput::SourceCode {
        vertex_shader: &format!("#version 140\n{vertex_source}"),
        fragment_shader: &format!("#version 140\n{fragment_source}"),
        tessellation_control_shader: None,
        tessellation_evaluation_shader: None,
        geometry_shader: None,
        transform_feedback_varyings: None,
        // Colours are mixed in sRGB, which spares a software renderer a conversion for each pixel.
        outputs_srgb: true,
        uses_point_size: vertex_source.contains("gl_PointSize"),
    };
    Program::new(gl, input).map_err(gl_error)
}

/// The "over" operator, for colours that have been multiplied by their opacity.
pub(crate) fn premultiplied_blend() -> Blend {
    let function = BlendingFunction::Addition {
        source: LinearBlendingFactor::One,
        destination: LinearBlendingFactor::OneMinusSourceAlpha,
    };
    Blend { color: function, alpha: function, constant_value: (0.0, 0.0, 0.0, 0.0) }
}

/// Indexed triangles that have been uploaded, and that never change.
pub(crate) struct Mesh<V: Vertex, I: Index> {
    pub(crate) vertices: VertexBuffer<V>,
    pub(crate) indices: IndexBuffer<I>,
}

impl<V: Vertex, I: Index> Mesh<V, I> {
    pub(crate) fn new(gl: &Gl, vertices: &[V], indices: &[I]) -> Result<Self, DisplayError> {
        Ok(Self {
            vertices: VertexBuffer::immutable(gl, vertices).map_err(gl_error)?,
            indices: IndexBuffer::immutable(gl, PrimitiveType::TrianglesList, indices)
                .map_err(gl_error)?,
        })
    }
}

/// Uploads vertices for one rendered frame. Gives `None` if there is nothing to draw.
pub(crate) fn upload_if_any<V: Vertex>(
    gl: &Gl,
    vertices: &[V],
) -> Result<Option<VertexBuffer<V>>, DisplayError> {
    if vertices.is_empty() {
        return Ok(None);
    }
    let buffer = VertexBuffer::new(gl, vertices).map_err(gl_error)?;
    Ok(Some(buffer))
}

/// Uploads a texture, with mipmaps, from four bytes for each texel.
pub(crate) fn rgba_texture(
    gl: &Gl,
    texels: Vec<u8>,
    size: Size,
) -> Result<Texture2d, DisplayError> {
    Texture2d::new(gl, RawImage2d::from_raw_rgba(texels, size.into())).map_err(gl_error)
}

/// The indices of the triangles that cover a grid whose vertices are listed row by row. The
/// triangles wind anticlockwise if rows go up and columns go right.
pub(crate) fn grid_indices(columns: usize, rows: usize) -> Vec<u16> {
    let cell_offsets = [0, 1, columns + 1, 0, columns + 1, columns];
    let mut indices = Vec::with_capacity((rows - 1) * (columns - 1) * cell_offsets.len());
    for row in 0..rows - 1 {
        for column in 0..columns - 1 {
            let lower_left = row * columns + column;
            indices.extend(cell_offsets.map(|offset| (lower_left + offset) as u16));
        }
    }
    indices
}
