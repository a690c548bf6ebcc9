//! What is drawn of a glTF material, with its extensions.

use glam::{Affine2, Vec2, Vec3, Vec4};
use glium::uniforms::SamplerWrapFunction;
use gltf::material::AlphaMode;
use gltf::texture::{Info, MagFilter, WrappingMode};

use super::{Opacity, Sampling};

/// Glass that transmits everything still shows this much, in place of its reflections.
const CLEAREST: f32 = 0.2;

pub(super) struct Material<'a> {
    /// Linear.
    pub(super) colour: Vec4,
    pub(super) texture: Option<Texture<'a>>,
    pub(super) opacity: Opacity,
    pub(super) is_unlit: bool,
}

pub(super) struct Texture<'a> {
    pub(super) image: gltf::Image<'a>,
    pub(super) sampling: Sampling,
    /// Which of a mesh's sets of coordinates it uses, and what is done to them.
    pub(super) coordinates: u32,
    pub(super) transform: Affine2,
}

impl<'a> Texture<'a> {
    fn new(info: Info<'a>) -> Self {
        let sampler = info.texture().sampler();
        let wrap = |mode| match mode {
            WrappingMode::ClampToEdge => SamplerWrapFunction::Clamp,
            WrappingMode::MirroredRepeat => SamplerWrapFunction::Mirror,
            WrappingMode::Repeat => SamplerWrapFunction::Repeat,
        };
        let mut texture = Self {
            image: info.texture().source(),
            sampling: Sampling {
                wrap: [sampler.wrap_s(), sampler.wrap_t()].map(wrap),
                is_blocky: sampler.mag_filter() == Some(MagFilter::Nearest),
            },
            coordinates: info.tex_coord(),
            transform: Affine2::IDENTITY,
        };
        if let Some(own) = info.texture_transform() {
            texture.coordinates = own.tex_coord().unwrap_or(texture.coordinates);
            // The rotation is anticlockwise on an image whose second coordinate runs down.
            texture.transform = Affine2::from_scale_angle_translation(
                Vec2::from(own.scale()),
                -own.rotation(),
                Vec2::from(own.offset()),
            );
        }
        texture
    }
}

impl<'a> Material<'a> {
    pub(super) fn new(material: &gltf::Material<'a>) -> Self {
        let (mut colour, texture) = match material.pbr_specular_glossiness() {
            Some(glossy) => {
                let diffuse = Vec4::from(glossy.diffuse_factor());
                // A metal has all its colour in what it reflects.
                let is_metal = diffuse.truncate() == Vec3::ZERO;
                let specular = Vec3::from(glossy.specular_factor()).extend(diffuse.w);
                (if is_metal { specular } else { diffuse }, glossy.diffuse_texture())
            }
            None => {
                let surface = material.pbr_metallic_roughness();
                (Vec4::from(surface.base_color_factor()), surface.base_color_texture())
            }
        };
        let mut opacity = match material.alpha_mode() {
            AlphaMode::Opaque => Opacity::Solid,
            AlphaMode::Mask => Opacity::Cut(material.alpha_cutoff().unwrap_or(0.5)),
            AlphaMode::Blend => Opacity::Glass,
        };
        let transmitted = material.transmission().map_or(0.0, |own| own.transmission_factor());
        if transmitted > 0.0 {
            let alpha = if opacity == Opacity::Solid { 1.0 } else { colour.w };
            colour.w = alpha * (1.0 - transmitted.min(1.0) * (1.0 - CLEAREST));
            opacity = Opacity::Glass;
        }
        Self { colour, texture: texture.map(Texture::new), opacity, is_unlit: material.unlit() }
    }
}
