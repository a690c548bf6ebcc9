//! Makes the meshes and textures of the ground and the clouds, with no OpenGL.
//!
//! A display spends most of its own time here. As a crate of its own, this is fully optimised while
//! the much larger `ironbird-display` is not.
//!
//! This crate is internal: only what `ironbird` re-exports is promised.

pub mod budget;
pub mod clouds;
mod cover;
mod height_grid;
pub mod mesh;
pub mod noise;
pub mod patch;
pub mod tile;
