//! Reduces a glTF material, with its extensions, to the little of it that is drawn.

use glam::{Affine2, Vec2, Vec3, Vec4};
use gltf::material::AlphaMode;
use gltf::texture::{Info, MagFilter};

use super::mesh::{Opacity, TextureSampling};

/// Glass that transmits everything is still drawn this opaque, in place of its reflections.
const MIN_GLASS_OPACITY: f32 = 0.2;
/// glTF specifies this default.
const DEFAULT_ALPHA_CUTOFF: f32 = 0.5;

pub(super) struct Material<'a> {
    /// The base colour and the opacity, in linear light.
    pub(super) colour: Vec4,
    pub(super) texture: Option<MaterialTexture<'a>>,
    pub(super) opacity: Opacity,
    pub(super) is_unlit: bool,
}

/// The texture of a material's base colour.
pub(super) struct MaterialTexture<'a> {
    pub(super) image: gltf::Image<'a>,
    pub(super) sampling: TextureSampling,
    /// Which of a mesh's sets of texture coordinates it uses.
    pub(super) uv_set: u32,
    pub(super) uv_transform: Affine2,
}

impl<'a> MaterialTexture<'a> {
    fn new(info: Info<'a>) -> Self {
        let sampler = info.texture().sampler();
        let mut texture = Self {
            image: info.texture().source(),
            sampling: TextureSampling {
                wrap_u: sampler.wrap_s(),
                wrap_v: sampler.wrap_t(),
                magnifies_nearest: sampler.mag_filter() == Some(MagFilter::Nearest),
            },
            uv_set: info.tex_coord(),
            uv_transform: Affine2::IDENTITY,
        };
        if let Some(transform) = info.texture_transform() {
            texture.uv_set = transform.tex_coord().unwrap_or(texture.uv_set);
            // The rotation is anticlockwise on an image whose second coordinate runs down.
            texture.uv_transform = Affine2::from_scale_angle_translation(
                Vec2::from(transform.scale()),
                -transform.rotation(),
                Vec2::from(transform.offset()),
            );
        }
        texture
    }
}

impl<'a> Material<'a> {
    pub(super) fn new(material: &gltf::Material<'a>) -> Self {
        let texture = match material.pbr_specular_glossiness() {
            Some(glossy) => glossy.diffuse_texture(),
            None => material.pbr_metallic_roughness().base_color_texture(),
        };
        let mut colour = base_colour(material);
        let mut opacity = match material.alpha_mode() {
            AlphaMode::Opaque => Opacity::Opaque,
            AlphaMode::Mask => {
                Opacity::Masked { cutoff: material.alpha_cutoff().unwrap_or(DEFAULT_ALPHA_CUTOFF) }
            }
            AlphaMode::Blend => Opacity::Blended,
        };
        let transmitted =
            material.transmission().map_or(0.0, |transmission| transmission.transmission_factor());
        if transmitted > 0.0 {
            let alpha = if opacity == Opacity::Opaque { 1.0 } else { colour.w };
            colour.w = alpha * (1.0 - transmitted.min(1.0) * (1.0 - MIN_GLASS_OPACITY));
            opacity = Opacity::Blended;
        }
        Self {
            colour,
            texture: texture.map(MaterialTexture::new),
            opacity,
            is_unlit: material.unlit(),
        }
    }
}

fn base_colour(material: &gltf::Material<'_>) -> Vec4 {
    let Some(glossy) = material.pbr_specular_glossiness() else {
        return material.pbr_metallic_roughness().base_color_factor().into();
    };
    let diffuse = Vec4::from(glossy.diffuse_factor());
    // A metal has all its colour in what it reflects.
    let is_metal = diffuse.truncate() == Vec3::ZERO;
    if is_metal { Vec3::from(glossy.specular_factor()).extend(diffuse.w) } else { diffuse }
}
