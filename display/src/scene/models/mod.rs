//! The 3D models of entities: the built-in shapes, and users' glTF files.
//!
//! Every model is in body axes at rest: x forward, y right and z down, in metres. This folder has
//! only their geometry. `outside::models` draws them.

mod aircraft;
mod builder;
mod drives;
mod gltf_accessors;
mod gltf_document;
mod gltf_file;
mod gltf_material;
mod light_twin;
mod loading;
mod mesh;
mod model;
mod sections;
mod texture;
mod vehicles;

pub(crate) use builder::{Builder, Rgb};
pub(crate) use loading::{default_shape, load_model};
pub(crate) use mesh::{Opacity, PartStyle, Vertex};
pub(crate) use model::{Model, NodeOverride};
