//! Reads and compiles DAVE-ML files. Each error names the file.

use std::path::Path;

use ironbird_flight::daveml::Model;

use ironbird_io::text_file;

const MAX_MODEL_MIB: u64 = 32;

/// The text of a DAVE-ML file.
pub(crate) fn read(path: &Path) -> Result<String, String> {
    text_file::read_xml(path, MAX_MODEL_MIB)
        .map_err(|why| format!("cannot read {}: {why}", path.display()))
}

pub(crate) fn compile(path: &Path, text: &str) -> Result<Model, String> {
    Model::compile(text).map_err(|error| format!("{}:{error}", path.display()))
}

pub(crate) fn load(path: &Path) -> Result<Model, String> {
    compile(path, &read(path)?)
}
