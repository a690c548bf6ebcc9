//! Finds entity types, and merges each with the types that it inherits from.

mod database;
mod inheritance;
mod layer;

pub(crate) use database::{TypeDatabase, is_file_name};
pub use inheritance::{ResolvedType, ResolvedValue};
pub(crate) use layer::{TypeSource, daveml_files};
