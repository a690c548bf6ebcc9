//! Draws the meshes that egui has laid out, for instruments and for the station alike.

use std::collections::HashMap;

use egui::epaint::{ClippedPrimitive, ImageData, ImageDelta, Primitive};
use egui::{FullOutput, TextureId};
use glium::index::PrimitiveType::TrianglesList;
use glium::texture::{MipmapsOption, RawImage2d};
use glium::uniforms::MinifySamplerFilter;
use glium::{DrawParameters, IndexBuffer, Program, Rect, Texture2d, VertexBuffer, uniform};

use super::context::Gl;
use super::resources::{compile_program, premultiplied_blend};
use super::target::Target;
use crate::config::Size;
use crate::error::{DisplayError, gl_error};

#[derive(Clone, Copy)]
struct Vertex {
    position: [f32; 2],
    uv: [f32; 2],
    colour: [u8; 4],
}
glium::implement_vertex!(Vertex, position, uv, colour);

impl From<&egui::epaint::Vertex> for Vertex {
    fn from(vertex: &egui::epaint::Vertex) -> Self {
        Self { position: vertex.pos.into(), uv: vertex.uv.into(), colour: vertex.color.to_array() }
    }
}

/// Draws the output of one egui context, and keeps that context's textures.
pub(crate) struct EguiPainter {
    gl: Gl,
    program: Program,
    textures: HashMap<TextureId, Texture2d>,
}

impl EguiPainter {
    pub(crate) fn new(gl: &Gl) -> Result<Self, DisplayError> {
        let program =
            compile_program(gl, include_str!("egui.vert.glsl"), include_str!("egui.frag.glsl"))?;
        Ok(Self { gl: gl.clone(), program, textures: HashMap::new() })
    }

    pub(crate) fn paint(
        &mut self,
        target: &mut Target<'_>,
        context: &egui::Context,
        output: FullOutput,
    ) -> Result<(), DisplayError> {
        for (id, delta) in output.textures_delta.set {
            self.update_texture(id, delta)?;
        }
        for primitive in context.tessellate(output.shapes, output.pixels_per_point) {
            self.draw_primitive(target, &primitive, output.pixels_per_point)?;
        }
        for id in &output.textures_delta.free {
            self.textures.remove(id);
        }
        Ok(())
    }

    fn update_texture(&mut self, id: TextureId, delta: ImageDelta) -> Result<(), DisplayError> {
        let ImageData::Color(image) = delta.image;
        let width = image.width() as u32;
        let height = image.height() as u32;
        let bytes = image.pixels.iter().flat_map(|pixel| pixel.to_array()).collect();
        let texels = RawImage2d::from_raw_rgba(bytes, (width, height));

        if let Some([left, bottom]) = delta.pos
            && let Some(texture) = self.textures.get(&id)
        {
            texture.write(Rect { left: left as u32, bottom: bottom as u32, width, height }, texels);
        } else {
            let texture = Texture2d::with_mipmaps(&self.gl, texels, MipmapsOption::NoMipmap)
                .map_err(gl_error)?;
            self.textures.insert(id, texture);
        }
        Ok(())
    }

    fn draw_primitive(
        &self,
        target: &mut Target<'_>,
        clipped: &ClippedPrimitive,
        pixels_per_point: f32,
    ) -> Result<(), DisplayError> {
        let Primitive::Mesh(mesh) = &clipped.primitive else { return Ok(()) };
        let Some(texture) = self.textures.get(&mesh.texture_id) else { return Ok(()) };

        let vertices: Vec<Vertex> = mesh.vertices.iter().map(Vertex::from).collect();
        let vertex_buffer = VertexBuffer::new(&self.gl, &vertices).map_err(gl_error)?;
        let index_buffer =
            IndexBuffer::new(&self.gl, TrianglesList, &mesh.indices).map_err(gl_error)?;

        let size = target.size();
        let parameters = DrawParameters {
            blend: premultiplied_blend(),
            scissor: Some(scissor_box(clipped.clip_rect * pixels_per_point, size)),
            ..DrawParameters::default()
        };
        let uniforms = uniform! {
            target_size: [size.width as f32 / pixels_per_point, size.height as f32 / pixels_per_point],
            atlas: texture.sampled().minify_filter(MinifySamplerFilter::Linear),
        };
        target.draw(&vertex_buffer, &index_buffer, &self.program, &uniforms, &parameters)
    }
}

/// Converts a rectangle that egui measures from the top to one that OpenGL measures from the
/// bottom.
fn scissor_box(clip_px: egui::Rect, target: Size) -> Rect {
    let left = (clip_px.left().round() as u32).min(target.width);
    let right = (clip_px.right().round() as u32).min(target.width);
    let top = (clip_px.top().round() as u32).min(target.height);
    let bottom = (clip_px.bottom().round() as u32).min(target.height);
    Rect {
        left,
        bottom: target.height - bottom,
        width: right.saturating_sub(left),
        height: bottom.saturating_sub(top),
    }
}
