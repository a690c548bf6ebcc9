//! Light shows in Skybrush's CSV form: a zip or a folder, with a file for each drone.

mod archive;
mod columns;
mod files;
mod folder;
mod layout;
mod rows;
#[cfg(test)]
mod tests;

pub use archive::{from_zip, to_zip};
pub use folder::read;
