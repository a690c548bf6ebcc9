//! The sky, with its sun, moon, stars and clouds. Colours are worked out at vertices, as software
//! pays dearly for each pixel.

mod air;
mod clouds;

use std::f32::consts::TAU;

pub(crate) use air::Air;
use glam::{Vec2, Vec3, vec3};
use glium::index::PrimitiveType::TrianglesList;
use glium::texture::RawImage2d;
use glium::uniforms::{Sampler, SamplerWrapFunction};
use glium::{DrawParameters, IndexBuffer, Program, Surface, Texture2d, VertexBuffer, uniform};
use ironbird_scenery::clouds::{self as cloud_texture, TEXELS};
use ironbird_scenery::noise::{chance, ramp};

use crate::gl::{self, Brushes, Gl, Glow, Pass, Tint, Tinted, filtered, program};
use crate::scene::Scene;
use crate::view::View;
use crate::{Detail, DisplayError, gl_error};

/// Shares of the way from the horizon to the zenith.
const DOME_RINGS: [f32; 13] =
    [-0.015, 0.0, 0.012, 0.035, 0.07, 0.12, 0.18, 0.26, 0.36, 0.48, 0.63, 0.8, 1.0];
const CLOUD_RINGS_M: [f32; 15] =
    [0.0, 60.0, 200.0, 600.0, 1.5e3, 3e3, 6e3, 1e4, 1.6e4, 2.5e4, 4e4, 6e4, 9e4, 1.4e5, 2e5];
/// Beyond any horizon, and within the far slice.
const HEAVENS_M: f32 = 1e7;
const STARS: i64 = 2500;

#[derive(Clone, Copy)]
struct Polar {
    place: [f32; 2],
}
glium::implement_vertex!(Polar, place);

struct Rings(VertexBuffer<Polar>, IndexBuffer<u16>);

impl Rings {
    fn new(gl: &Gl, rings: &[f32], spokes: usize) -> Result<Self, DisplayError> {
        let ring = |&ring: &f32| {
            (0..=spokes).map(move |spoke| Polar {
                place: [(spoke % spokes) as f32 / spokes as f32 * TAU, ring],
            })
        };
        let vertices =
            VertexBuffer::immutable(gl, &rings.iter().flat_map(ring).collect::<Vec<_>>());
        let indices = IndexBuffer::immutable(gl, TrianglesList, &gl::grid(spokes + 1, rings.len()));
        Ok(Self(vertices.map_err(gl_error)?, indices.map_err(gl_error)?))
    }
}

/// Where a face of the cloud layer is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placing {
    /// Above the eye and all else, so that it needs no depth test, which is dear in software.
    Backdrop,
    Above,
    Below,
}

pub(crate) struct Sky {
    gl: Gl,
    detail: Detail,
    dome: (Rings, Program),
    sheet: (Rings, Program),
    texels: Vec<u8>,
    texture: Texture2d,
}

/// A disc towards `direction`, from rings of (angle, opacity).
fn disc(direction: Vec3, colour: Vec3, rings: &[(f32, f32)]) -> Vec<Tinted> {
    const SPOKES: usize = 24;
    let (across, up) = direction.any_orthonormal_pair();
    let corner = |index: u16| {
        let (angle_rad, opacity) = rings[usize::from(index) / (SPOKES + 1)];
        let aside =
            Vec2::from_angle((usize::from(index) % (SPOKES + 1)) as f32 / SPOKES as f32 * TAU)
                * angle_rad;
        Tinted {
            position: ((direction + across * aside.x + up * aside.y) * HEAVENS_M).into(),
            colour: colour.extend(opacity).into(),
        }
    };
    gl::grid(SPOKES + 1, rings.len()).into_iter().map(corner).collect()
}

/// They are not the real ones, and they turn with the sun.
fn stars(air: &Air, view: &View, brightness: f32) -> Vec<Glow> {
    let turn = air.sun.y.atan2(air.sun.x);
    let star = |number| {
        let (height, magnitude) = (2.0 * chance(number, 0, 1) - 1.0, chance(number, 0, 2).powi(5));
        let around =
            Vec2::from_angle(chance(number, 0, 3) * TAU + turn) * (1.0 - height * height).sqrt();
        let direction = around.extend(height);
        let risen = ramp(direction.dot(air.level.z_axis.as_vec3()) + air.dip_rad as f32, 0.0, 0.25);
        let colour = vec3(0.8, 0.87, 1.0).lerp(vec3(1.0, 0.9, 0.75), chance(number, 0, 4));
        (risen > 0.0 && view.faces(direction.as_dvec3())).then(|| Glow {
            position: (direction * HEAVENS_M).into(),
            colour: colour.extend(brightness * risen * (0.25 + 0.75 * magnitude)).into(),
            size_px: 3.0 + 2.0 * magnitude,
        })
    };
    (0..if brightness > 0.01 { STARS } else { 0 }).filter_map(star).collect()
}

impl Sky {
    pub(crate) fn new(gl: &Gl, detail: Detail) -> Result<Self, DisplayError> {
        let (texels, side) = (cloud_texture::texels(), TEXELS as u32);
        let texture = Texture2d::new(gl, RawImage2d::from_raw_rgba(texels.clone(), (side, side)))
            .map_err(gl_error)?;
        let spokes = if detail == Detail::Full { 96 } else { 32 };
        Ok(Self {
            gl: gl.clone(),
            detail,
            dome: (Rings::new(gl, &DOME_RINGS, spokes)?, program!(gl, detail, "sky", "colour")?),
            sheet: (
                Rings::new(gl, &CLOUD_RINGS_M, spokes * 3 / 4)?,
                program!(gl, detail, "clouds", "clouds")?,
            ),
            texels,
            texture,
        })
    }

    pub(crate) fn air(&self, scene: &Scene<'_>, view: &View) -> Air {
        Air::new(scene, view, |place| {
            let [x, y] = place.map(|share| (share * TEXELS as f32) as usize % TEXELS);
            f32::from(self.texels[4 * (y * TEXELS + x)]) / 255.0
        })
    }

    pub(crate) fn cloud_pattern(&self) -> Sampler<'_, Texture2d> {
        filtered(&self.gl, &self.texture, self.detail).wrap_function(SamplerWrapFunction::Repeat)
    }

    /// First of all. It takes no depth, and below the horizon it is only cleared.
    pub(crate) fn draw(
        &self,
        target: &mut impl Surface,
        far: &Pass<'_>,
        brushes: &Brushes,
    ) -> Result<(), DisplayError> {
        let (air, (Rings(vertices, indices), program)) = (far.air, &self.dome);
        let uniforms = uniform! {
            level: air.level.as_mat3().to_cols_array_2d(),
            zenith_colour: air.zenith_colour.to_array(),
            dip_rad: air.dip_rad as f32,
        };
        target.clear_all(air.horizon_colour.extend(1.0).into(), 1.0, 0);
        far.draw(target, (vertices, indices), program, uniforms, &Default::default())?;
        if let Some(stars) = gl::upload(
            &self.gl,
            &stars(air, far.view, ramp(air.night, 0.75, 1.0) * air.clear_above),
        )? {
            brushes.glows(target, far, &stars, 0.0)?;
        }
        let height = air.sun.dot(air.level.z_axis.as_vec3());
        let through = |height: f32| air.clear_above.powf(0.12 / (height.max(0.0) + 0.1));
        let sun =
            [(0.0, 1.0), (0.0075, 1.0), (0.011, 0.62), (0.024, 0.3), (0.055, 0.11), (0.13, 0.0)];
        let risen = through(height) * ramp(height + air.dip_rad as f32, -0.03, 0.0);
        let colour = vec3(1.0, 0.72, 0.4).lerp(vec3(1.0, 0.99, 0.93), ramp(height, 0.0, 0.2));
        let moon = [(0.0, 1.0), (0.007, 1.0), (0.0085, 0.16), (0.03, 0.04), (0.08, 0.0)];
        let mut discs =
            disc(air.sun, colour, &sun.map(|(angle, opacity)| (angle, opacity * risen)));
        discs.extend(disc(
            -air.sun,
            vec3(0.93, 0.94, 0.9),
            &moon.map(|(angle, opacity)| (angle, opacity * air.night * through(-height))),
        ));
        let discs = VertexBuffer::new(&self.gl, &discs).map_err(gl_error)?;
        brushes.triangles(
            target,
            (far, far.clear()),
            &discs,
            Tint { offset_m: [0.0; 3], light: Vec3::ONE, hazed: 0.0 },
        )
    }

    /// The faces of the layer that `placing` takes in.
    pub(crate) fn draw_clouds(
        &self,
        target: &mut impl Surface,
        pass: &Pass<'_>,
        placing: Placing,
    ) -> Result<(), DisplayError> {
        let above = placing != Placing::Below;
        let parameters = match placing {
            Placing::Backdrop => DrawParameters { blend: gl::over(), ..Default::default() },
            Placing::Above | Placing::Below => pass.clear(),
        };
        let (layer, (Rings(vertices, indices), program)) = (&pass.air.clouds, &self.sheet);
        layer.faces().filter(|face| (face.0 > 0.0) == above).try_for_each(
            |(height_m, [lit, shaded])| {
                let uniforms = uniform! {
                    level: pass.air.level.as_mat3().to_cols_array_2d(),
                    height_m: height_m,
                    pattern_x: layer.pattern[0],
                    pattern_y: layer.pattern[1],
                    threshold: layer.threshold,
                    lit_colour: lit.to_array(),
                    shaded_colour: shaded.to_array(),
                    clouds: self.cloud_pattern(),
                };
                pass.draw(target, (vertices, indices), program, uniforms, &parameters)
            },
        )
    }
}
