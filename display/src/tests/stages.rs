//! Output stages see the whole rendered frame, and what they draw is the output.

use glium::index::{NoIndices, PrimitiveType};
use glium::texture::Texture2dArray;
use glium::{DrawParameters, Program, VertexBuffer, uniform};
use ironbird_world::settings::Channel;

use super::rig::{Image, SIZE, is_hud_green, load_channel, take_screenshot};
use crate::config::ChannelConfig;
use crate::error::DisplayError;
use crate::gl::{Gl, Target, compile_program};
use crate::output::stages::MakeStage;
use crate::output::stages::stage::OutputStage;
use crate::plugins::DisplayPlugins;

#[derive(Clone, Copy)]
struct Corner {
    position: [f32; 2],
}
glium::implement_vertex!(Corner, position);

/// A stage that works out each pixel by a GLSL expression, in which `texel(x, y)` reads the
/// rendered frame, `here` is the pixel's position and `size` is the size of the rendered frame.
struct ShaderStage {
    program: Program,
    covering_triangle: VertexBuffer<Corner>,
}

impl ShaderStage {
    fn boxed(gl: &Gl, expression: &str) -> Result<Option<Box<dyn OutputStage>>, DisplayError> {
        let vertex_shader =
            "in vec2 position; void main() { gl_Position = vec4(position, 0.0, 1.0); }";
        let fragment_shader = format!(
            "uniform sampler2DArray rendered_frame;
             out vec4 pixel;
             vec3 texel(int x, int y) {{ return texelFetch(rendered_frame, ivec3(x, y, 0), 0).rgb; }}
             void main() {{
                 ivec2 here = ivec2(gl_FragCoord.xy);
                 ivec2 size = textureSize(rendered_frame, 0).xy;
                 pixel = vec4({expression}, 1.0);
             }}"
        );
        let corners = [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]].map(|position| Corner { position });
        Ok(Some(Box::new(Self {
            program: compile_program(gl, vertex_shader, &fragment_shader)?,
            covering_triangle: VertexBuffer::new(gl, &corners).unwrap(),
        })))
    }
}

impl OutputStage for ShaderStage {
    fn apply(
        &mut self,
        rendered_frame: &Texture2dArray,
        output: &mut Target<'_>,
    ) -> Result<(), DisplayError> {
        let uniforms = uniform! { rendered_frame: rendered_frame };
        let indices = NoIndices(PrimitiveType::TrianglesList);
        output.draw(
            &self.covering_triangle,
            indices,
            &self.program,
            &uniforms,
            &DrawParameters::default(),
        )
    }
}

const MIRROR: MakeStage = |gl, _, _| ShaderStage::boxed(gl, "texel(size.x - 1 - here.x, here.y)");
const INVERT: MakeStage = |gl, _, _| ShaderStage::boxed(gl, "1.0 - texel(here.x, here.y)");

fn not_asked_for(
    _: &Gl,
    _: &Channel,
    _: &ChannelConfig,
) -> Result<Option<Box<dyn OutputStage>>, DisplayError> {
    Ok(None)
}

fn screenshot_through(stages: &[MakeStage]) -> Image {
    let plugins = DisplayPlugins { stages: stages.to_vec(), ..DisplayPlugins::default() };
    take_screenshot(&load_channel("", &plugins).unwrap(), &plugins)
}

fn mirrored(image: &Image) -> Image {
    let rows = image.pixels.chunks(SIZE.width as usize);
    Image { pixels: rows.flat_map(|row| row.iter().rev().copied()).collect() }
}

fn inverted(image: &Image) -> Image {
    Image { pixels: image.pixels.iter().map(|pixel| pixel.map(|part| u8::MAX - part)).collect() }
}

#[test]
fn stages_get_the_whole_rendered_frame_with_its_hud_and_their_result_is_the_output() {
    let plain = screenshot_through(&[]);
    assert!(plain.count(is_hud_green) > 50, "the HUD is not drawn");
    assert!(mirrored(&plain) != plain, "the HUD's text should make the image lopsided");

    assert!(screenshot_through(&[MIRROR]) == mirrored(&plain));
    assert!(screenshot_through(&[MIRROR, not_asked_for, INVERT]) == inverted(&mirrored(&plain)));
    assert!(screenshot_through(&[not_asked_for]) == plain);
}
