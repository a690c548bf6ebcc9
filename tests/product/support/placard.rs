//! A textured glTF model, written from the specification. The placard is a square of 1 m that
//! stands across the direction of flight. Seen from behind, its left half is red and its right half
//! blue.

use std::fs::File;

use serde_json::json;

use super::rig::Rig;

/// glTF's code for components of the type `f32`.
const FLOAT: u32 = 5126;
/// glTF's code for a primitive that is a strip of triangles.
const TRIANGLE_STRIP: u32 = 5;

impl Rig {
    /// Writes `models/placard.gltf`, with its buffer and its texture beside it.
    pub(crate) fn write_placard(&self) {
        let corners = [[0.5, 0.5, 0.], [-0.5, 0.5, 0.], [0.5, -0.5, 0.], [-0.5, -0.5, 0.]];
        let texture_coordinates = [[0_f32, 0.], [1., 0.], [0., 1.], [1., 1.]];
        let numbers = corners.as_flattened().iter().chain(texture_coordinates.as_flattened());
        let buffer: Vec<_> = numbers.flat_map(|number| number.to_le_bytes()).collect();
        self.write("models/placard.bin", buffer);
        let row = [[255, 0, 0].repeat(32), [0, 0, 255].repeat(32)].concat();
        let file = File::create(self.path("models/red and blue.png")).unwrap();
        let mut encoder = png::Encoder::new(file, 64, 64);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header().unwrap().write_image_data(&row.repeat(64)).unwrap();

        let model = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": [0] }],
            "nodes": [{ "name": "root", "children": [1] }, { "name": "board", "mesh": 0 }],
            "meshes": [{ "primitives": [{
                "attributes": { "POSITION": 0, "TEXCOORD_0": 1 },
                "material": 0,
                "mode": TRIANGLE_STRIP,
            }] }],
            "materials": [{
                "doubleSided": true,
                "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } },
            }],
            "textures": [{ "source": 0 }],
            "images": [{ "uri": "red%20and%20blue.png" }],
            "buffers": [{ "uri": "placard.bin", "byteLength": 80 }],
            "bufferViews": [
                { "buffer": 0, "byteLength": 48 },
                { "buffer": 0, "byteOffset": 48, "byteLength": 32 },
            ],
            "accessors": [
                {
                    "bufferView": 0, "componentType": FLOAT, "count": 4, "type": "VEC3",
                    "min": [-0.5, -0.5, 0], "max": [0.5, 0.5, 0],
                },
                { "bufferView": 1, "componentType": FLOAT, "count": 4, "type": "VEC2" },
            ],
        });
        self.write("models/placard.gltf", model.to_string());
    }
}
