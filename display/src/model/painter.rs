//! Draws models: each part once, for all the entities that have it.

use std::collections::HashMap;
use std::rc::Rc;

use glam::{Affine3A, Mat4};
use glium::draw_parameters::{Stencil, StencilOperation, StencilTest};
use glium::index::PrimitiveType::TrianglesList;
use glium::texture::RawImage2d;
use glium::uniforms::MagnifySamplerFilter;
use glium::{
    CapabilitiesSource, DrawParameters, IndexBuffer, Program, Surface, Texture2d, VertexBuffer,
    uniform,
};

use super::{Model, Opacity, Vertex};
use crate::gl::{Gl, Pass, filtered, program};
use crate::{Detail, DisplayError, gl_error};

/// A shadow is drawn this share of its distance nearer, to clear ground that is not as flat as it.
const SHADOW_LIFT: f32 = 0.025;

/// One entity, or its shadow.
pub(crate) struct Instance {
    pub(crate) eye_from_body: Affine3A,
    /// From [`Model::pose`].
    pub(crate) joints: Vec<Affine3A>,
    /// Of a shadow.
    pub(crate) darkness: f32,
}

/// All that have one model.
pub(crate) struct Crowd {
    pub(crate) model: Rc<Model>,
    pub(crate) instances: Vec<Instance>,
}

#[derive(Clone, Copy)]
struct Rows {
    row_x: [f32; 4],
    row_y: [f32; 4],
    row_z: [f32; 4],
    darkness: f32,
}
glium::implement_vertex!(Rows, row_x, row_y, row_z, darkness);

struct Uploaded {
    /// Its address is the key, and must not be used again.
    _model: Rc<Model>,
    parts: Vec<(VertexBuffer<Vertex>, IndexBuffer<u32>)>,
    skins: Vec<Texture2d>,
}

pub(crate) struct ModelPainter {
    gl: Gl,
    detail: Detail,
    lit: Program,
    shadow: Program,
    white: Texture2d,
    uploaded: HashMap<*const Model, Uploaded>,
}

fn upload(gl: &Gl, model: &Rc<Model>) -> Result<Uploaded, DisplayError> {
    let parts = model.parts.iter().map(|part| {
        let vertices = VertexBuffer::immutable(gl, &part.vertices).map_err(gl_error)?;
        Ok((vertices, IndexBuffer::immutable(gl, TrianglesList, &part.indices).map_err(gl_error)?))
    });
    let skins = model.skins.iter().map(|skin| {
        let skin = skin.fitted(gl.get_capabilities().max_texture_size.unsigned_abs());
        Texture2d::new(gl, RawImage2d::from_raw_rgba(skin.texels, skin.size)).map_err(gl_error)
    });
    Ok(Uploaded {
        _model: model.clone(),
        parts: parts.collect::<Result<_, DisplayError>>()?,
        skins: skins.collect::<Result<_, _>>()?,
    })
}

impl ModelPainter {
    pub(crate) fn new(gl: &Gl, detail: Detail) -> Result<Self, DisplayError> {
        Ok(Self {
            gl: gl.clone(),
            detail,
            lit: program!(gl, detail, "model", "model")?,
            shadow: program!(gl, detail, "model", "colour")?,
            white: Texture2d::new(gl, vec![vec![(255_u8, 255_u8, 255_u8, 255_u8)]])
                .map_err(gl_error)?,
            uploaded: HashMap::new(),
        })
    }

    /// Those in the pass that are `shadows`, or else those that are not. Glass comes last.
    pub(crate) fn draw(
        &mut self,
        target: &mut impl Surface,
        pass: &Pass<'_>,
        crowds: &[Crowd],
        shadows: bool,
    ) -> Result<(), DisplayError> {
        // Where parts overlap, the ground is still darkened only once.
        let (test, mark) = (StencilTest::IfEqual { mask: !0 }, StencilOperation::Increment);
        let once = Stencil {
            test_clockwise: test,
            test_counter_clockwise: test,
            depth_pass_operation_clockwise: mark,
            depth_pass_operation_counter_clockwise: mark,
            ..Stencil::default()
        };
        for (is_glass, Crowd { model, instances }) in [false, true]
            .into_iter()
            .flat_map(|glass| crowds.iter().map(move |crowd| (glass, crowd)))
        {
            let is_drawn = |own: &&Instance| {
                let (centre_m, stretch) =
                    (own.eye_from_body.translation.as_dvec3(), if shadows { 6.0 } else { 1.0 });
                (own.darkness > 0.0) == shadows
                    && pass.reaches(
                        pass.view.eye_ecef_m + centre_m,
                        model.radius_m
                            * stretch
                            * f64::from(own.eye_from_body.x_axis.length().max(1.0)),
                    )
            };
            let instances: Vec<_> = instances.iter().filter(is_drawn).collect();
            if instances.is_empty() {
                continue;
            } else if !self.uploaded.contains_key(&Rc::as_ptr(model)) {
                self.uploaded.insert(Rc::as_ptr(model), upload(&self.gl, model)?);
            }
            let uploaded = &self.uploaded[&Rc::as_ptr(model)];
            let parts = model.parts.iter().map(|part| part.finish).zip(&uploaded.parts);
            for (finish, (vertices, indices)) in
                parts.filter(|part| (part.0.opacity == Opacity::Glass) == is_glass)
            {
                let rows = instances.iter().map(|own| {
                    let whole =
                        Mat4::from(finish.joint.map_or(own.eye_from_body, |joint| {
                            own.eye_from_body * own.joints[joint]
                        }));
                    let [row_x, row_y, row_z] = [0, 1, 2].map(|row| whole.row(row).into());
                    Rows { row_x, row_y, row_z, darkness: own.darkness }
                });
                let rows =
                    VertexBuffer::new(&self.gl, &rows.collect::<Vec<_>>()).map_err(gl_error)?;
                let (program, lift, parameters, opacities) = match finish.opacity {
                    _ if shadows => (
                        &self.shadow,
                        SHADOW_LIFT,
                        DrawParameters { stencil: once, ..pass.clear() },
                        [0.0; 2],
                    ),
                    Opacity::Solid => (&self.lit, 0.0, pass.opaque(), [0.0, 1.0]),
                    Opacity::Cut(least) => (&self.lit, 0.0, pass.opaque(), [least, 1.0]),
                    Opacity::Glass => (&self.lit, 0.0, pass.clear(), [0.0_f32; 2]),
                };
                let mut skin = filtered(
                    &self.gl,
                    finish.skin.map_or(&self.white, |skin| &uploaded.skins[skin]),
                    self.detail,
                );
                [skin.1.wrap_function.0, skin.1.wrap_function.1] = finish.sampling.wrap;
                if finish.sampling.is_blocky {
                    skin = skin.magnify_filter(MagnifySamplerFilter::Nearest);
                }
                let uniforms = uniform! { skin: skin, lift: lift, opacities: opacities, unlit: f32::from(finish.is_unlit) };
                let each = rows.per_instance().map_err(|_| gl_error("it cannot draw instances"))?;
                pass.draw(target, ((vertices, each), indices), program, uniforms, &parameters)?;
            }
        }
        Ok(())
    }
}
