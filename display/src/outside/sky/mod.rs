//! Draws the sky, with its sun, moon, stars and clouds. Colours are worked out at vertices, as a
//! software renderer pays dearly for each pixel.

mod celestial;

use std::f32::consts::TAU;

use glam::Vec2;
use glium::uniforms::{Sampler, SamplerWrapFunction};
use glium::{DrawParameters, Program, Texture2d, uniform};
use ironbird_scenery::clouds::{self, TEXELS};

use super::pass::{Pass, compile_outside_program};
use super::unlit::{Shading, UnlitPainter, VERTEX_COLOUR_SHADER};
use crate::config::{Detail, Size};
use crate::error::DisplayError;
use crate::gl::{
    Gl, Mesh, Target, filtered_sampler, grid_indices, premultiplied_blend, rgba_texture,
    upload_if_any,
};

/// The rings of the dome, as shares of the way from the horizon to the zenith.
const DOME_RINGS: [f32; 13] =
    [-0.015, 0.0, 0.012, 0.035, 0.07, 0.12, 0.18, 0.26, 0.36, 0.48, 0.63, 0.8, 1.0];
/// The rings of the cloud sheet, as distances from the eye.
const CLOUD_RINGS_M: [f32; 15] =
    [0.0, 60.0, 200.0, 600.0, 1.5e3, 3e3, 6e3, 1e4, 1.6e4, 2.5e4, 4e4, 6e4, 9e4, 1.4e5, 2e5];
/// The haze's effect on the sun, the moon and the stars is already in their opacity.
const CELESTIAL_HAZE_SHARE: f32 = 0.0;

#[derive(Clone, Copy)]
struct PolarVertex {
    /// The azimuth in radians, and the value of the vertex's ring.
    polar: [f32; 2],
}
glium::implement_vertex!(PolarVertex, polar);

/// Makes a mesh of rings round the eye, which a vertex shader then gives its shape.
fn polar_mesh(
    gl: &Gl,
    rings: &[f32],
    spokes: usize,
) -> Result<Mesh<PolarVertex, u16>, DisplayError> {
    let mut vertices = Vec::new();
    for &ring in rings {
        // The first spoke comes again at the end, to close the ring.
        for spoke in 0..=spokes {
            let azimuth_rad = (spoke % spokes) as f32 / spokes as f32 * TAU;
            vertices.push(PolarVertex { polar: [azimuth_rad, ring] });
        }
    }
    Mesh::new(gl, &vertices, &grid_indices(spokes + 1, rings.len()))
}

/// Which faces of the cloud layer are to be drawn, and how.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CloudPass {
    /// The faces above the eye, when they are above all else too. They then need no depth test,
    /// which is costly in software.
    Backdrop,
    AboveEye,
    BelowEye,
}

pub(super) struct Sky {
    gl: Gl,
    detail: Detail,
    dome_mesh: Mesh<PolarVertex, u16>,
    dome_program: Program,
    cloud_mesh: Mesh<PolarVertex, u16>,
    cloud_program: Program,
    cloud_texture: Texture2d,
    /// A copy of the cloud texture that can be read without OpenGL.
    cloud_texels: Vec<u8>,
}

impl Sky {
    pub(super) fn new(gl: &Gl, detail: Detail) -> Result<Self, DisplayError> {
        let cloud_texels = clouds::texels();
        let dome_spokes = if detail == Detail::Full { 96 } else { 32 };
        Ok(Self {
            gl: gl.clone(),
            detail,
            dome_mesh: polar_mesh(gl, &DOME_RINGS, dome_spokes)?,
            dome_program: compile_outside_program(
                gl,
                detail,
                include_str!("dome.vert.glsl"),
                VERTEX_COLOUR_SHADER,
            )?,
            cloud_mesh: polar_mesh(gl, &CLOUD_RINGS_M, dome_spokes * 3 / 4)?,
            cloud_program: compile_outside_program(
                gl,
                detail,
                include_str!("clouds.vert.glsl"),
                include_str!("clouds.frag.glsl"),
            )?,
            cloud_texture: rgba_texture(
                gl,
                cloud_texels.clone(),
                Size::new(TEXELS as u32, TEXELS as u32),
            )?,
            cloud_texels,
        })
    }

    /// The density of the cloud texture at a point, from 0 to 1.
    pub(super) fn cloud_density(&self, uv: Vec2) -> f32 {
        let column = (uv.x * TEXELS as f32) as usize % TEXELS;
        let row = (uv.y * TEXELS as f32) as usize % TEXELS;
        let red = self.cloud_texels[4 * (row * TEXELS + column)];
        f32::from(red) / 255.0
    }

    pub(super) fn cloud_sampler(&self) -> Sampler<'_, Texture2d> {
        filtered_sampler(&self.gl, &self.cloud_texture, self.detail)
            .wrap_function(SamplerWrapFunction::Repeat)
    }

    /// Clears the target, and draws all of the sky except the clouds. This comes first, and writes
    /// no depth. Below the horizon the target keeps the colour that it is cleared to.
    pub(super) fn draw_background(
        &self,
        target: &mut Target<'_>,
        far_pass: &Pass<'_>,
        unlit: &UnlitPainter,
    ) -> Result<(), DisplayError> {
        let atmosphere = far_pass.atmosphere;
        target.clear_all(atmosphere.horizon_colour);

        let uniforms = uniform! {
            ecef_from_level: atmosphere.ecef_from_level.as_mat3().to_cols_array_2d(),
            zenith_colour: atmosphere.zenith_colour.to_array(),
            horizon_dip_rad: atmosphere.horizon_dip_rad as f32,
        };
        let Mesh { vertices, indices } = &self.dome_mesh;
        far_pass.draw(
            target,
            vertices,
            indices,
            &self.dome_program,
            uniforms,
            &DrawParameters::default(),
        )?;

        if let Some(stars) =
            upload_if_any(&self.gl, &celestial::stars(atmosphere, far_pass.frustum))?
        {
            unlit.draw_lights(target, far_pass, &stars, CELESTIAL_HAZE_SHARE)?;
        }
        if let Some(discs) = upload_if_any(&self.gl, &celestial::sun_and_moon(atmosphere))? {
            let shading = Shading::self_lit(CELESTIAL_HAZE_SHARE);
            unlit.draw_triangles(target, far_pass, &discs, shading, &far_pass.transparent())?;
        }
        Ok(())
    }

    pub(super) fn draw_clouds(
        &self,
        target: &mut Target<'_>,
        pass: &Pass<'_>,
        cloud_pass: CloudPass,
    ) -> Result<(), DisplayError> {
        let parameters = match cloud_pass {
            CloudPass::Backdrop => {
                DrawParameters { blend: premultiplied_blend(), ..DrawParameters::default() }
            }
            CloudPass::AboveEye | CloudPass::BelowEye => pass.transparent(),
        };
        let draws_faces_above = cloud_pass != CloudPass::BelowEye;
        let layer = &pass.atmosphere.clouds;
        for face in layer.visible_faces() {
            let is_above = face.height_above_eye_m > 0.0;
            if is_above != draws_faces_above {
                continue;
            }
            let uniforms = uniform! {
                ecef_from_level: pass.atmosphere.ecef_from_level.as_mat3().to_cols_array_2d(),
                height_above_eye_m: face.height_above_eye_m,
                pattern_u: layer.pattern.u_row,
                pattern_v: layer.pattern.v_row,
                cloud_threshold: layer.threshold,
                lit_colour: face.lit_colour.to_array(),
                shaded_colour: face.shaded_colour.to_array(),
                cloud_texture: self.cloud_sampler(),
            };
            let Mesh { vertices, indices } = &self.cloud_mesh;
            pass.draw(target, vertices, indices, &self.cloud_program, uniforms, &parameters)?;
        }
        Ok(())
    }
}
