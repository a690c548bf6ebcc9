//! One tile of the terrain, uploaded to OpenGL.

use glam::DVec3;
use glium::{Texture2d, VertexBuffer};
use ironbird_scenery::patch::{Patch, TEXELS};

use crate::config::Size;
use crate::error::{DisplayError, gl_error};
use crate::gl::{Gl, rgba_texture};

#[derive(Clone, Copy)]
pub(super) struct Vertex {
    position: [f32; 3],
    normal: [f32; 3],
    uv: [f32; 2],
}
glium::implement_vertex!(Vertex, position, normal, uv);

pub(super) struct TileMesh {
    /// The point from which the vertices are measured.
    pub(super) centre_ecef_m: DVec3,
    /// The vertices are a square grid with this many along each side.
    pub(super) vertices_per_side: usize,
    pub(super) vertices: VertexBuffer<Vertex>,
    pub(super) land_cover: Texture2d,
    /// Only a tile of full detail has a normal map.
    pub(super) normal_map: Option<Texture2d>,
}

impl TileMesh {
    pub(super) fn upload(gl: &Gl, patch: Patch) -> Result<Self, DisplayError> {
        let vertices: Vec<Vertex> = patch
            .mesh
            .vertices
            .iter()
            .map(|vertex| Vertex {
                position: vertex.position,
                normal: vertex.normal,
                uv: vertex.texture_coordinates,
            })
            .collect();
        Ok(Self {
            centre_ecef_m: patch.centre_ecef_m,
            // A row has one vertex more than it has cells, and one at each end for the skirt.
            vertices_per_side: patch.mesh.cells + 3,
            vertices: VertexBuffer::immutable(gl, &vertices).map_err(gl_error)?,
            land_cover: square_texture(gl, patch.cover, TEXELS)?,
            normal_map: match patch.normal_map {
                Some(map) => Some(square_texture(gl, map.rgba, map.side)?),
                None => None,
            },
        })
    }
}

fn square_texture(gl: &Gl, texels: Vec<u8>, side: usize) -> Result<Texture2d, DisplayError> {
    rgba_texture(gl, texels, Size::new(side as u32, side as u32))
}
