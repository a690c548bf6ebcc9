//! Draws what has no texture and no shading: coloured triangles, and points of light.

use glam::Vec3;
use glium::index::{NoIndices, PrimitiveType};
use glium::{DrawParameters, Program, VertexBuffer, uniform};

use super::pass::{Pass, compile_outside_program};
use crate::config::Detail;
use crate::error::DisplayError;
use crate::gl::{Gl, Target};

/// A fragment shader that only writes the `shade` which the vertex shader has worked out.
pub(super) const VERTEX_COLOUR_SHADER: &str = include_str!("vertex_colour.frag.glsl");

/// A corner of a triangle that has only a colour.
#[derive(Clone, Copy)]
pub(super) struct ColouredVertex {
    pub(super) position: [f32; 3],
    /// The colour and the opacity.
    pub(super) colour: [f32; 4],
}
glium::implement_vertex!(ColouredVertex, position, colour);

/// A light, or anything else that is too far away to have a shape.
#[derive(Clone, Copy)]
pub(super) struct LightPoint {
    /// The position from the eye, in Earth-centred axes.
    pub(super) position: [f32; 3],
    /// The colour and the opacity.
    pub(super) colour: [f32; 4],
    /// The diameter of the halo. The core is under half of that.
    pub(super) size_px: f32,
}
glium::implement_vertex!(LightPoint, position, colour, size_px);

/// Where coloured triangles are, and how light and haze act on them.
#[derive(Clone, Copy)]
pub(super) struct Shading {
    /// The position from the eye of the origin of their vertices.
    pub(super) origin_m: [f32; 3],
    /// The light by which their colours are multiplied.
    pub(super) light: Vec3,
    /// The share of their distance over which the haze acts.
    pub(super) haze_share: f32,
}

impl Shading {
    /// The shading of triangles that are measured from the eye and keep their colours in any light.
    pub(super) fn self_lit(haze_share: f32) -> Self {
        Self { origin_m: [0.0; 3], light: Vec3::ONE, haze_share }
    }
}

pub(super) struct UnlitPainter {
    triangle_program: Program,
    light_program: Program,
}

impl UnlitPainter {
    pub(super) fn new(gl: &Gl, detail: Detail) -> Result<Self, DisplayError> {
        Ok(Self {
            triangle_program: compile_outside_program(
                gl,
                detail,
                include_str!("triangles.vert.glsl"),
                VERTEX_COLOUR_SHADER,
            )?,
            light_program: compile_outside_program(
                gl,
                detail,
                include_str!("light_point.vert.glsl"),
                include_str!("light_point.frag.glsl"),
            )?,
        })
    }

    pub(super) fn draw_triangles(
        &self,
        target: &mut Target<'_>,
        pass: &Pass<'_>,
        triangles: &VertexBuffer<ColouredVertex>,
        shading: Shading,
        parameters: &DrawParameters<'_>,
    ) -> Result<(), DisplayError> {
        let uniforms = uniform! {
            origin: shading.origin_m,
            light: shading.light.to_array(),
            haze_share: shading.haze_share,
        };
        let indices = NoIndices(PrimitiveType::TrianglesList);
        pass.draw(target, triangles, indices, &self.triangle_program, uniforms, parameters)
    }

    /// `haze_share` is the share of the lights' distance over which the haze acts.
    pub(super) fn draw_lights(
        &self,
        target: &mut Target<'_>,
        pass: &Pass<'_>,
        lights: &VertexBuffer<LightPoint>,
        haze_share: f32,
    ) -> Result<(), DisplayError> {
        let resolution = pass.frustum.resolution_of(target.size()) as f32;
        let uniforms = uniform! { haze_share: haze_share, resolution: resolution };
        let indices = NoIndices(PrimitiveType::Points);
        pass.draw(target, lights, indices, &self.light_program, uniforms, &pass.transparent())
    }
}
