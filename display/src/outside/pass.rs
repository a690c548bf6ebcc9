//! The two passes in which the outside world is drawn, and what every shader is told in them.
//!
//! A 24-bit depth buffer cannot span from the cockpit to the horizon. So a near pass and a far pass
//! each have half of it. At 100 km the far pass still tells surfaces 8 m apart.

use glam::DVec3;
use glium::index::IndicesSource;
use glium::uniforms::{UniformValue, Uniforms};
use glium::vertex::MultiVerticesSource;
use glium::{Depth, DepthTest, DrawParameters, Program};

use super::atmosphere::Atmosphere;
use crate::config::Detail;
use crate::error::DisplayError;
use crate::gl::{Gl, Target, compile_program, premultiplied_blend};
use crate::scene::{DepthRange, Frustum};

/// The distances that a pass draws, and the part of the depth buffer that it has for them.
#[derive(Clone, Copy)]
struct DepthSlice {
    range: DepthRange,
    buffer_start: f32,
    buffer_end: f32,
}

const NEAR_SLICE: DepthSlice = DepthSlice {
    range: DepthRange { near_m: 0.2, far_m: 150.0 },
    buffer_start: 0.0,
    buffer_end: 0.5,
};
const FAR_SLICE: DepthSlice = DepthSlice {
    range: DepthRange { near_m: 150.0, far_m: 3e7 },
    buffer_start: 0.5,
    buffer_end: 1.0,
};
/// How much further an overlapping pass reaches.
const OVERLAP_FACTOR: f64 = 1.002;
/// Shaders pull shadows and paint towards the eye, so a pass takes in things this much beyond its
/// end.
const CULLING_FACTOR: f64 = 1.04;

/// Compiles a program of the outside world. Its shaders can use all of `atmosphere.glsl`, and the
/// macro `FULL_DETAIL`, which is 0 or 1.
pub(super) fn compile_outside_program(
    gl: &Gl,
    detail: Detail,
    vertex_source: &str,
    fragment_source: &str,
) -> Result<Program, DisplayError> {
    let full_detail = u8::from(detail == Detail::Full);
    let prelude = format!("#define FULL_DETAIL {full_detail}\n{}\n", Atmosphere::GLSL);
    compile_program(
        gl,
        &format!("{prelude}{vertex_source}"),
        &format!("{prelude}{fragment_source}"),
    )
}

/// One pass of one rendered frame.
pub(super) struct Pass<'a> {
    pub(super) frustum: &'a Frustum,
    pub(super) atmosphere: &'a Atmosphere,
    slice: DepthSlice,
    clip_from_eye: [[f32; 4]; 4],
}

impl<'a> Pass<'a> {
    pub(super) fn near(frustum: &'a Frustum, atmosphere: &'a Atmosphere) -> Self {
        Self::new(frustum, atmosphere, NEAR_SLICE)
    }

    pub(super) fn far(frustum: &'a Frustum, atmosphere: &'a Atmosphere) -> Self {
        Self::new(frustum, atmosphere, FAR_SLICE)
    }

    fn new(frustum: &'a Frustum, atmosphere: &'a Atmosphere, slice: DepthSlice) -> Self {
        Self { frustum, atmosphere, slice, clip_from_eye: frustum.clip_from_eye(slice.range) }
    }

    /// This pass, reaching a little into the next, so that no seam shows in opaque surfaces.
    pub(super) fn overlapping(&self) -> Self {
        let range =
            DepthRange { far_m: self.slice.range.far_m * OVERLAP_FACTOR, ..self.slice.range };
        Self { clip_from_eye: self.frustum.clip_from_eye(range), ..*self }
    }

    /// Whether any of a sphere may be at the distances that this pass draws.
    pub(super) fn reaches(&self, centre_ecef_m: DVec3, radius_m: f64) -> bool {
        let depth_m = self.frustum.depth_m(centre_ecef_m);
        let DepthRange { near_m, far_m } = self.slice.range;
        depth_m + radius_m > near_m && depth_m - radius_m < far_m * CULLING_FACTOR
    }

    /// The parameters for a surface that hides what is behind it.
    pub(super) fn opaque(&self) -> DrawParameters<'static> {
        let mut parameters = self.decal();
        parameters.depth.write = true;
        parameters
    }

    /// The parameters for paint. Opaque surfaces hide it, and it hides nothing that is drawn later.
    pub(super) fn decal(&self) -> DrawParameters<'static> {
        let depth = Depth {
            test: DepthTest::IfLessOrEqual,
            write: false,
            range: (self.slice.buffer_start, self.slice.buffer_end),
            ..Depth::default()
        };
        DrawParameters { depth, ..DrawParameters::default() }
    }

    /// The parameters for a surface that is blended over what is behind it.
    pub(super) fn transparent(&self) -> DrawParameters<'static> {
        DrawParameters { blend: premultiplied_blend(), ..self.decal() }
    }

    /// Draws with the uniforms of `atmosphere.glsl` as well as the program's own.
    pub(super) fn draw<'v, 'i>(
        &self,
        target: &mut Target<'_>,
        vertices: impl MultiVerticesSource<'v>,
        indices: impl Into<IndicesSource<'i>>,
        program: &Program,
        uniforms: impl Uniforms,
        parameters: &DrawParameters<'_>,
    ) -> Result<(), DisplayError> {
        let all_uniforms = PassUniforms { pass: self, of_program: uniforms };
        target.draw(vertices, indices, program, &all_uniforms, parameters)
    }
}

struct PassUniforms<'a, U> {
    pass: &'a Pass<'a>,
    of_program: U,
}

impl<U: Uniforms> Uniforms for PassUniforms<'_, U> {
    fn visit_values<'a, F: FnMut(&str, UniformValue<'a>)>(&'a self, mut visit: F) {
        visit("clip_from_eye", UniformValue::Mat4(self.pass.clip_from_eye));
        self.pass.atmosphere.visit_values(&mut visit);
        self.of_program.visit_values(visit);
    }
}
