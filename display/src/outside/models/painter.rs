//! Uploads models when they are first seen, and draws their instances.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use glam::Mat4;
use glium::draw_parameters::{Stencil, StencilOperation, StencilTest};
use glium::uniforms::{MagnifySamplerFilter, Sampler, SamplerWrapFunction};
use glium::{CapabilitiesSource, DrawParameters, Program, Texture2d, VertexBuffer, uniform};
use gltf::texture::WrappingMode;

use super::batches::{Batch, Instance, ModelBatches, SHADOW_RADII};
use crate::config::{Detail, Size};
use crate::error::{DisplayError, gl_error};
use crate::gl::{Gl, Mesh, Target, filtered_sampler, rgba_texture};
use crate::outside::pass::{Pass, compile_outside_program};
use crate::outside::unlit::VERTEX_COLOUR_SHADER;
use crate::scene::models::{Model, Opacity, PartStyle, Vertex};

/// A shadow is drawn nearer by this share of its distance, to clear ground that is not as flat as
/// it is.
const SHADOW_NEARER_SHARE: f32 = 0.025;

/// Which instances are to be drawn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ModelLayer {
    Shadows,
    Bodies,
}

/// Which parts of a model are to be drawn.
#[derive(Clone, Copy, PartialEq)]
enum PartGroup {
    Solid,
    Blended,
}

impl PartGroup {
    fn of(style: &PartStyle) -> Self {
        if style.opacity == Opacity::Blended { Self::Blended } else { Self::Solid }
    }
}

/// What the vertex shader is told of each instance of one part.
#[derive(Clone, Copy)]
struct InstanceAttributes {
    row_x: [f32; 4],
    row_y: [f32; 4],
    row_z: [f32; 4],
    shadow_opacity: f32,
    charring: f32,
}
glium::implement_vertex!(InstanceAttributes, row_x, row_y, row_z, shadow_opacity, charring);

impl InstanceAttributes {
    fn new(instance: &Instance, joint: Option<usize>) -> Self {
        let eye_from_part = Mat4::from(match joint {
            Some(joint) => instance.eye_from_body * instance.joint_poses[joint],
            None => instance.eye_from_body,
        });
        Self {
            row_x: eye_from_part.row(0).into(),
            row_y: eye_from_part.row(1).into(),
            row_z: eye_from_part.row(2).into(),
            shadow_opacity: instance.shadow_opacity,
            charring: instance.charring,
        }
    }
}

struct UploadedModel {
    /// The model's address is the key of its upload. Holding the model keeps another from getting
    /// that address.
    model: Rc<Model>,
    /// The mesh of each of the model's parts, in their order.
    meshes: Vec<Mesh<Vertex, u32>>,
    textures: Vec<Texture2d>,
}

impl UploadedModel {
    fn new(gl: &Gl, model: &Rc<Model>) -> Result<Self, DisplayError> {
        let mut meshes = Vec::new();
        for part in &model.parts {
            meshes.push(Mesh::new(gl, &part.vertices, &part.indices)?);
        }
        let max_side = gl.get_capabilities().max_texture_size.unsigned_abs();
        let mut textures = Vec::new();
        for texture in &model.textures {
            let small_enough = texture.downsampled(max_side);
            textures.push(rgba_texture(gl, small_enough.texels, small_enough.size)?);
        }
        Ok(Self { model: model.clone(), meshes, textures })
    }
}

/// The program and the settings with which one part is drawn.
struct PartPipeline<'a> {
    program: &'a Program,
    parameters: DrawParameters<'static>,
    nearer_share: f32,
    alpha_cutoff: f32,
    min_opacity: f32,
}

pub(crate) struct ModelPainter {
    gl: Gl,
    detail: Detail,
    body_program: Program,
    shadow_program: Program,
    /// The texture of parts that have none of their own.
    white_texture: Texture2d,
    uploaded: HashMap<*const Model, UploadedModel>,
}

impl ModelPainter {
    pub(crate) fn new(gl: &Gl, detail: Detail) -> Result<Self, DisplayError> {
        let vertex_shader = include_str!("model.vert.glsl");
        Ok(Self {
            gl: gl.clone(),
            detail,
            body_program: compile_outside_program(
                gl,
                detail,
                vertex_shader,
                include_str!("model.frag.glsl"),
            )?,
            shadow_program: compile_outside_program(
                gl,
                detail,
                vertex_shader,
                VERTEX_COLOUR_SHADER,
            )?,
            white_texture: rgba_texture(gl, vec![u8::MAX; 4], Size::new(1, 1))?,
            uploaded: HashMap::new(),
        })
    }

    /// Draws the instances of one layer that the pass reaches. Blended parts come last, so that
    /// solid ones show through them.
    pub(in crate::outside) fn draw(
        &mut self,
        target: &mut Target<'_>,
        pass: &Pass<'_>,
        models: &ModelBatches,
        layer: ModelLayer,
    ) -> Result<(), DisplayError> {
        // A model that only its upload still holds is that of a file which is no longer shown.
        self.uploaded.retain(|_, uploaded| Rc::strong_count(&uploaded.model) > 1);
        for group in [PartGroup::Solid, PartGroup::Blended] {
            for batch in &models.batches {
                self.draw_batch(target, pass, batch, layer, group)?;
            }
        }
        Ok(())
    }

    fn draw_batch(
        &mut self,
        target: &mut Target<'_>,
        pass: &Pass<'_>,
        batch: &Batch,
        layer: ModelLayer,
        group: PartGroup,
    ) -> Result<(), DisplayError> {
        let model = &batch.model;
        let instances: Vec<&Instance> = batch
            .instances
            .iter()
            .filter(|instance| is_drawn(instance, model, pass, layer))
            .collect();
        if instances.is_empty() {
            return Ok(());
        }
        if let Entry::Vacant(entry) = self.uploaded.entry(Rc::as_ptr(model)) {
            entry.insert(UploadedModel::new(&self.gl, model)?);
        }
        let uploaded = &self.uploaded[&Rc::as_ptr(model)];

        for (part, mesh) in model.parts.iter().zip(&uploaded.meshes) {
            let style = &part.style;
            if PartGroup::of(style) != group {
                continue;
            }
            let attributes: Vec<_> = instances
                .iter()
                .map(|instance| InstanceAttributes::new(instance, style.joint))
                .collect();
            let attribute_buffer = VertexBuffer::new(&self.gl, &attributes).map_err(gl_error)?;
            let per_instance = attribute_buffer
                .per_instance()
                .map_err(|_| gl_error("it cannot draw instances"))?;

            let pipeline = self.pipeline(pass, layer, style.opacity);
            let uniforms = uniform! {
                base_texture: self.sampler(uploaded, style),
                nearer_share: pipeline.nearer_share,
                alpha_cutoff: pipeline.alpha_cutoff,
                min_opacity: pipeline.min_opacity,
                unlit: f32::from(style.is_unlit),
            };
            let vertices = (&mesh.vertices, per_instance);
            pass.draw(
                target,
                vertices,
                &mesh.indices,
                pipeline.program,
                uniforms,
                &pipeline.parameters,
            )?;
        }
        Ok(())
    }

    fn pipeline(&self, pass: &Pass<'_>, layer: ModelLayer, opacity: Opacity) -> PartPipeline<'_> {
        let opaque = PartPipeline {
            program: &self.body_program,
            parameters: pass.opaque(),
            nearer_share: 0.0,
            alpha_cutoff: 0.0,
            min_opacity: 1.0,
        };
        if layer == ModelLayer::Shadows {
            return PartPipeline {
                program: &self.shadow_program,
                parameters: DrawParameters { stencil: each_pixel_once(), ..pass.transparent() },
                nearer_share: SHADOW_NEARER_SHARE,
                ..opaque
            };
        }
        match opacity {
            Opacity::Opaque => opaque,
            Opacity::Masked { cutoff } => PartPipeline { alpha_cutoff: cutoff, ..opaque },
            Opacity::Blended => {
                PartPipeline { parameters: pass.transparent(), min_opacity: 0.0, ..opaque }
            }
        }
    }

    fn sampler<'a>(
        &'a self,
        uploaded: &'a UploadedModel,
        style: &PartStyle,
    ) -> Sampler<'a, Texture2d> {
        let texture = style.texture.map_or(&self.white_texture, |index| &uploaded.textures[index]);
        let Sampler(_, mut behaviour) = filtered_sampler(&self.gl, texture, self.detail);
        let (wrap_u, wrap_v, _) = &mut behaviour.wrap_function;
        *wrap_u = wrap_function(style.sampling.wrap_u);
        *wrap_v = wrap_function(style.sampling.wrap_v);
        if style.sampling.magnifies_nearest {
            behaviour.magnify_filter = MagnifySamplerFilter::Nearest;
        }
        Sampler(texture, behaviour)
    }
}

/// Whether an instance belongs to the layer, and may be at the distances that the pass draws.
fn is_drawn(instance: &Instance, model: &Model, pass: &Pass<'_>, layer: ModelLayer) -> bool {
    let is_shadow = instance.shadow_opacity > 0.0;
    if is_shadow != (layer == ModelLayer::Shadows) {
        return false;
    }
    let radii = if is_shadow { SHADOW_RADII } else { 1.0 };
    let scale = instance.eye_from_body.x_axis.length().max(1.0);
    let centre_ecef_m = pass.frustum.eye_ecef_m + instance.eye_from_body.translation.as_dvec3();
    pass.reaches(centre_ecef_m, model.radius_m * radii * f64::from(scale))
}

/// A stencil that lets each pixel be drawn once, so that overlapping shadows darken the ground only
/// once.
fn each_pixel_once() -> Stencil {
    let is_still_zero = StencilTest::IfEqual { mask: u32::MAX };
    Stencil {
        test_clockwise: is_still_zero,
        test_counter_clockwise: is_still_zero,
        depth_pass_operation_clockwise: StencilOperation::Increment,
        depth_pass_operation_counter_clockwise: StencilOperation::Increment,
        ..Stencil::default()
    }
}

fn wrap_function(mode: WrappingMode) -> SamplerWrapFunction {
    match mode {
        WrappingMode::ClampToEdge => SamplerWrapFunction::Clamp,
        WrappingMode::MirroredRepeat => SamplerWrapFunction::Mirror,
        WrappingMode::Repeat => SamplerWrapFunction::Repeat,
    }
}
