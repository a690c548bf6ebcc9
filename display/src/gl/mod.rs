//! A thin layer over OpenGL: contexts, targets, programs and buffers. It knows nothing of flight.

mod capabilities;
mod context;
mod egui_painter;
mod offscreen;
mod resources;
mod target;

pub use capabilities::{RendererInfo, probe_renderer};
pub(crate) use capabilities::{affordable_detail, filtered_sampler};
pub(crate) use context::{Gl, OpenedWindow, open_window, surfaceless_context};
pub(crate) use egui_painter::EguiPainter;
pub(crate) use offscreen::{Offscreen, SampledOffscreen, Sampling};
pub(crate) use resources::{
    Mesh, compile_program, grid_indices, premultiplied_blend, rgba_texture, upload_if_any,
};
pub(crate) use target::Target;
