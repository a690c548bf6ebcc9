//! Reads and compiles DAVE-ML files. Each error names the file.

use std::path::Path;

use ironbird_flight::daveml::Model;
use ironbird_world::text_file;

const MAX_FILE_MIB: u64 = 32;

/// Reads and compiles the DAVE-ML model at `path`.
pub fn load_daveml(path: &Path) -> Result<Model, String> {
    compile(path, &read(path)?)
}

pub(crate) fn read(path: &Path) -> Result<String, String> {
    text_file::read_xml(path, MAX_FILE_MIB)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))
}

pub(crate) fn compile(path: &Path, text: &str) -> Result<Model, String> {
    Model::compile(text).map_err(|error| format!("{}:{error}", path.display()))
}
