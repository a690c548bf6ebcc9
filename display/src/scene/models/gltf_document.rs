//! Opens a glTF file and its buffers, or says what is wrong with them.

use std::path::Path;

use gltf::json::validation::Checked;
use gltf::{Document, Gltf, buffer};
use serde_json::Value;

/// Why a glTF file cannot be drawn. Its text follows "cannot draw FILE: ".
pub(super) type GltfError = Box<dyn std::error::Error + Send + Sync>;

const MAX_FILE_MIB: u64 = 128;
/// A file may require these extensions, and any of the `KHR_materials_` family. Each is either
/// obeyed, or only refines lighting that is not drawn.
const SUPPORTED_EXTENSIONS: [&str; 6] = [
    "KHR_mesh_quantization",
    "KHR_texture_transform",
    "KHR_lights_punctual",
    "KHR_animation_pointer",
    "KHR_xmp_json_ld",
    "EXT_lights_image_based",
];

fn is_version_1(bytes: &[u8]) -> bool {
    if let Some(header) = bytes.strip_prefix(b"glTF") {
        return header.starts_with(&1_u32.to_le_bytes());
    }
    // Version 1 need not state itself, but it keeps its meshes by name and not in a list.
    serde_json::from_slice::<Value>(bytes).is_ok_and(|root| {
        let version = root["asset"]["version"].to_string();
        root["meshes"].is_object() || version.trim_matches('"').starts_with('1')
    })
}

fn explain_parse_error(bytes: &[u8], why: gltf::Error) -> GltfError {
    if is_version_1(bytes) {
        "it is glTF 1.0, and only 2.0 is read; convert it with `gltf-pipeline -i OLD -o NEW`".into()
    } else {
        format!("it is not glTF 2.0 that can be read: {why}").into()
    }
}

fn parse(bytes: &[u8]) -> Result<Gltf, GltfError> {
    let parsed = Gltf::from_slice_without_validation(bytes);
    let Gltf { document, blob } = parsed.map_err(|why| explain_parse_error(bytes, why))?;
    let mut root = document.into_json();
    for name in std::mem::take(&mut root.extensions_required) {
        if !name.starts_with("KHR_materials_") && !SUPPORTED_EXTENSIONS.contains(&name.as_str()) {
            let remedy = "export it without that, with plain meshes and PNG or JPEG textures";
            return Err(
                format!("it requires the extension {}; {remedy}", name.escape_debug()).into()
            );
        }
    }
    // The library takes an application's own attribute, such as `_BATCHID`, for a mistake.
    for primitive in root.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        primitive.attributes.remove(&Checked::Invalid);
    }
    let document = Document::from_json(root).map_err(|why| explain_parse_error(bytes, why))?;
    Ok(Gltf { document, blob })
}

fn read_buffer(
    buffer: &gltf::Buffer<'_>,
    folder: Option<&Path>,
    blob: &mut Option<Vec<u8>>,
) -> Result<buffer::Data, GltfError> {
    let name = match buffer.source() {
        buffer::Source::Uri(uri) if !uri.starts_with("data:") => uri.escape_debug().to_string(),
        _ => buffer.index().to_string(),
    };
    match buffer::Data::from_source_and_blob(buffer.source(), folder, blob) {
        Ok(data) if data.len() >= buffer.length() => Ok(data),
        Ok(_) => {
            Err(format!("its buffer {name} is cut short: it needs {} bytes", buffer.length())
                .into())
        }
        Err(gltf::Error::Io(why)) => {
            let remedy = "put that file beside the model, or export the model as one .glb";
            Err(format!("its buffer {name}: {why}; {remedy}").into())
        }
        Err(why) => Err(format!("its buffer {name}: {why}").into()),
    }
}

/// A glTF file that has been checked, with the contents of its buffers.
pub(super) struct GltfFile {
    pub(super) document: Document,
    pub(super) buffers: Vec<buffer::Data>,
}

pub(super) fn open(path: &Path) -> Result<GltfFile, GltfError> {
    let metadata = path.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_MIB << 20 {
        return Err(format!("it must be a file of up to {MAX_FILE_MIB} MiB").into());
    }
    let bytes = std::fs::read(path)?;
    let byte_order_mark = "\u{feff}".as_bytes();
    let Gltf { document, mut blob } = parse(bytes.strip_prefix(byte_order_mark).unwrap_or(&bytes))?;

    let mut buffers = Vec::new();
    for buffer in document.buffers() {
        buffers.push(read_buffer(&buffer, path.parent(), &mut blob)?);
    }
    for view in document.views() {
        if view.offset().saturating_add(view.length()) > buffers[view.buffer().index()].len() {
            return Err("a buffer view is not within its buffer".into());
        }
    }
    Ok(GltfFile { document, buffers })
}
