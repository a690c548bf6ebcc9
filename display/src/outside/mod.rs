//! Draws the outside world: the sky, the terrain, the airfield and the traffic.
//!
//! `renderer.rs` says in which order. Each folder has its shaders beside its code, and every one of
//! those is compiled after `atmosphere/atmosphere.glsl`.

mod airfield;
mod atmosphere;
mod models;
mod pass;
mod renderer;
mod sky;
mod terrain;
mod traffic;
mod unlit;

pub(crate) use renderer::OutsideRenderer;
