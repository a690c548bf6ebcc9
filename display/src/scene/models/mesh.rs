//! The triangles of a model, in parts that can each be drawn with one call.

use glam::{Mat3, Vec3};
use gltf::texture::WrappingMode;

/// glTF has x to the left, y up and z forward.
pub(super) const BODY_FROM_GLTF: Mat3 = Mat3::from_cols(Vec3::NEG_Y, Vec3::NEG_Z, Vec3::X);

#[derive(Clone, Copy)]
pub(crate) struct Vertex {
    pub(super) position: [f32; 3],
    pub(super) normal: [f32; 3],
    /// The sRGB colour and the opacity, by which the texture is multiplied.
    pub(super) colour: [f32; 4],
    pub(super) uv: [f32; 2],
}
glium::implement_vertex!(Vertex, position, normal, colour, uv);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Opacity {
    #[default]
    Opaque,
    /// A pixel whose alpha is below the cutoff is a hole, and any other is opaque.
    Masked { cutoff: f32 },
    /// The part is blended with what is behind it, as glass is.
    Blended,
}

/// How a texture is sampled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TextureSampling {
    pub(crate) wrap_u: WrappingMode,
    pub(crate) wrap_v: WrappingMode,
    /// Whether texels keep their sharp edges when they are magnified.
    pub(crate) magnifies_nearest: bool,
}

impl Default for TextureSampling {
    fn default() -> Self {
        Self {
            wrap_u: WrappingMode::Repeat,
            wrap_v: WrappingMode::Repeat,
            magnifies_nearest: false,
        }
    }
}

/// All that triangles must have in common to be drawn with one call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PartStyle {
    /// The index of the joint that moves the triangles, if one does.
    pub(crate) joint: Option<usize>,
    /// The index of their texture in the model, if they have one.
    pub(crate) texture: Option<usize>,
    pub(crate) sampling: TextureSampling,
    pub(crate) opacity: Opacity,
    /// Whether they show their own colour in any light.
    pub(crate) is_unlit: bool,
}

/// All of a model's triangles that have one style.
pub(crate) struct Part {
    pub(crate) style: PartStyle,
    pub(crate) vertices: Vec<Vertex>,
    pub(crate) indices: Vec<u32>,
}
