//! Reads a user's glTF 2.0 model: its triangles, its base colours with their textures, and its
//! named nodes.

use std::collections::HashMap;
use std::panic::catch_unwind;
use std::path::Path;

use glam::{Affine3A, Mat4, Vec2, Vec3, Vec4};
use gltf::image::{Format, Source};
use gltf::mesh::Mode;
use gltf::{Primitive, Semantic};

use super::gltf_accessors::{Buffers, MAX_TRIANGLES, check_accessors, too_many_triangles};
use super::gltf_document::{self, GltfError, GltfFile};
use super::gltf_material::Material;
use super::mesh::{BODY_FROM_GLTF, PartStyle, Vertex};
use super::model::Model;
use super::texture::Texture;
use crate::config::{ModelConfig, Size};

const MAX_NODES: usize = 20_000;
/// The limit on all the textures that are drawn, which is two of 4,096 squared.
const MAX_TEXELS: usize = 1 << 25;
const MAX_TEXTURE_SIDE: u32 = 8192;
const DISPLAY_GAMMA: f32 = 2.2;

pub(super) fn load(path: &Path, config: &ModelConfig) -> Result<Model, GltfError> {
    // The `gltf` crate indexes by some of a file's numbers before it has checked them.
    catch_unwind(|| read_model(path, config)).unwrap_or_else(|_| Err("it is damaged".into()))
}

/// Where a node is in the model, and which joint moves its contents.
#[derive(Clone, Copy)]
struct Placement {
    body_from_node: Affine3A,
    joint: Option<usize>,
}

struct PendingNode<'a> {
    node: gltf::Node<'a>,
    parent: Placement,
}

struct PlacedMesh<'a> {
    mesh: gltf::Mesh<'a>,
    skin: Option<gltf::Skin<'a>>,
    placement: Placement,
}

struct Reader<'a> {
    folder: Option<&'a Path>,
    buffers: Buffers,
    /// The transform of each node that has been visited, by the node's index in the file.
    body_from_nodes: HashMap<usize, Affine3A>,
    /// The index in the model of each texture that has been read, by its image's index in the file.
    texture_by_image: HashMap<usize, usize>,
    triangle_count: usize,
    model: Model,
}

fn read_model(path: &Path, config: &ModelConfig) -> Result<Model, GltfError> {
    let GltfFile { document, buffers } = gltf_document::open(path)?;
    let scene = document.default_scene().or(document.scenes().next()).ok_or("it has no scene")?;
    let mut reader = Reader {
        folder: path.parent(),
        buffers: Buffers(buffers),
        body_from_nodes: HashMap::new(),
        texture_by_image: HashMap::new(),
        triangle_count: 0,
        model: Model::default(),
    };

    // The meshes wait until every node is placed, since a skinned mesh follows another node.
    for PlacedMesh { mesh, skin, mut placement } in reader.add_nodes(&scene, config)? {
        if let Some(skin) = skin
            && let Some(body_from_mesh) = reader.bind_pose(&skin)
        {
            placement.body_from_node = body_from_mesh;
        }
        for primitive in mesh.primitives() {
            reader.add_primitive(&primitive, placement)?;
        }
    }

    let mut model = reader.model;
    model.immobilise_misplaced_nodes(config);
    if model.parts.is_empty() {
        return Err("it has no triangles".into());
    }
    Ok(model)
}

impl Reader<'_> {
    /// Adds all of a scene's nodes to the model, and gives the meshes that they hold.
    fn add_nodes<'d>(
        &mut self,
        scene: &gltf::Scene<'d>,
        config: &ModelConfig,
    ) -> Result<Vec<PlacedMesh<'d>>, GltfError> {
        let root = Placement { body_from_node: Affine3A::from_mat3(BODY_FROM_GLTF), joint: None };
        let mut pending: Vec<_> =
            scene.nodes().map(|node| PendingNode { node, parent: root }).collect();
        let mut meshes = Vec::new();
        while let Some(PendingNode { node, parent }) = pending.pop() {
            if self.model.node_names.len() + pending.len() > MAX_NODES {
                return Err(format!(
                    "it has more than {MAX_NODES} nodes, or one is its own ancestor"
                )
                .into());
            }
            let parent_from_node =
                Affine3A::from_mat4(Mat4::from_cols_array_2d(&node.transform().matrix()));
            let body_from_node = parent.body_from_node * parent_from_node;
            let joint = self.model.add_node(
                node.name().unwrap_or_default(),
                parent.joint,
                body_from_node,
                config,
            );
            let placement = Placement { body_from_node, joint };

            self.body_from_nodes.insert(node.index(), body_from_node);
            if let Some(mesh) = node.mesh() {
                meshes.push(PlacedMesh { mesh, skin: node.skin(), placement });
            }
            pending.extend(
                node.children().map(|child| PendingNode { node: child, parent: placement }),
            );
        }
        Ok(meshes)
    }

    /// The transform to the body of a skinned mesh, taken as rigid on its first bone. The mesh's
    /// own node does not count, and a quantised mesh has its scale only here.
    fn bind_pose(&self, skin: &gltf::Skin<'_>) -> Option<Affine3A> {
        let first_bone = skin.joints().next()?;
        let body_from_bone = *self.body_from_nodes.get(&first_bone.index())?;
        let Some(matrices) = skin.inverse_bind_matrices() else { return Some(body_from_bone) };
        let bone_from_mesh = self.buffers.read_first_matrix(matrices)?;
        Some(body_from_bone * bone_from_mesh)
    }

    /// Adds a primitive's triangles to the model. Points and lines are left out.
    fn add_primitive(
        &mut self,
        primitive: &Primitive<'_>,
        placement: Placement,
    ) -> Result<(), GltfError> {
        check_accessors(primitive)?;
        let material = Material::new(&primitive.material());
        let mut style = PartStyle {
            joint: placement.joint,
            opacity: material.opacity,
            is_unlit: material.is_unlit,
            ..PartStyle::default()
        };
        if let Some(texture) = &material.texture {
            style.texture = Some(self.add_texture(&texture.image)?);
            style.sampling = texture.sampling;
        }

        let node_positions = self.buffers.read_attribute::<3>(primitive, &Semantic::Positions)?;
        let positions: Vec<Vec3> = node_positions
            .into_iter()
            .map(|position| placement.body_from_node.transform_point3(position.into()))
            .collect();
        let vertex_order = self.read_vertex_order(primitive, positions.len())?;
        let has_bad_index = vertex_order.iter().any(|&index| index as usize >= positions.len());
        if has_bad_index || !positions.iter().all(|position| position.is_finite()) {
            return Err(
                "a mesh has an index past its vertices, or a position that is not finite".into()
            );
        }
        let Some(mut indices) = triangle_list(primitive.mode(), &vertex_order) else {
            return Ok(());
        };
        self.triangle_count += indices.len().max(positions.len()) / 3;
        if self.triangle_count > MAX_TRIANGLES {
            return Err(too_many_triangles());
        }

        let mut vertices =
            self.read_vertices(primitive, &positions, &material, placement.body_from_node)?;
        if primitive.get(&Semantic::Normals).is_none() {
            vertices = with_flat_normals(&vertices, &indices);
            indices = (0..indices.len() as u32).collect();
        }
        if !indices.is_empty() {
            let part = self.model.part_with_style(style);
            let first = part.vertices.len() as u32;
            part.indices.extend(indices.iter().map(|index| first + index));
            part.vertices.extend(vertices);
        }
        Ok(())
    }

    /// Reads a primitive's indices. One that has none uses its vertices in order.
    fn read_vertex_order(
        &self,
        primitive: &Primitive<'_>,
        vertex_count: usize,
    ) -> Result<Vec<u32>, GltfError> {
        if primitive.indices().is_none() {
            return Ok((0..vertex_count as u32).collect());
        }
        let reader = primitive.reader(|buffer| self.buffers.bytes(buffer));
        let indices = reader.read_indices().ok_or("a mesh's indices are not within its buffer")?;
        Ok(indices.into_u32().collect())
    }

    /// Makes a vertex for each position. An attribute that is missing or too short gives defaults.
    fn read_vertices(
        &self,
        primitive: &Primitive<'_>,
        positions: &[Vec3],
        material: &Material<'_>,
        body_from_node: Affine3A,
    ) -> Result<Vec<Vertex>, GltfError> {
        let normals = self.buffers.read_attribute::<3>(primitive, &Semantic::Normals)?;
        let reader = primitive.reader(|buffer| self.buffers.bytes(buffer));
        let colours: Vec<[f32; 4]> = match reader.read_colors(0) {
            Some(colours) => colours.into_rgba_f32().collect(),
            None => Vec::new(),
        };
        let mut uvs = Vec::new();
        if let Some(texture) = &material.texture {
            uvs = self
                .buffers
                .read_attribute::<2>(primitive, &Semantic::TexCoords(texture.uv_set))?;
            for uv in &mut uvs {
                *uv = texture.uv_transform.transform_point2(Vec2::from(*uv)).into();
            }
        }

        let normal_matrix = body_from_node.matrix3.inverse().transpose();
        let mut vertices = Vec::with_capacity(positions.len());
        for (index, position) in positions.iter().enumerate() {
            let normal = Vec3::from(normals.get(index).copied().unwrap_or_default());
            let colour = colours.get(index).copied().map_or(Vec4::ONE, Vec4::from);
            vertices.push(Vertex {
                position: position.to_array(),
                normal: (normal_matrix * normal).normalize_or_zero().into(),
                colour: srgb_from_linear(material.colour * colour),
                uv: uvs.get(index).copied().unwrap_or_default(),
            });
        }
        Ok(vertices)
    }

    /// Adds an image to the model unless it is there already, and gives its index in the model.
    fn add_texture(&mut self, image: &gltf::Image<'_>) -> Result<usize, GltfError> {
        if let Some(&index) = self.texture_by_image.get(&image.index()) {
            return Ok(index);
        }
        let decoded = gltf::image::Data::from_source(image.source(), self.folder, &self.buffers.0)
            .map_err(|why| match image.source() {
                Source::Uri { uri, .. } if !uri.starts_with("data:") => {
                    format!("its texture {uri}: {why}")
                }
                _ => format!("its image {}: {why}", image.index()),
            })?;

        let size = Size::new(decoded.width, decoded.height);
        let earlier_texels: usize =
            self.model.textures.iter().map(|texture| texel_count(texture.size)).sum();
        if earlier_texels + texel_count(size) > MAX_TEXELS
            || size.width.max(size.height) > MAX_TEXTURE_SIDE
        {
            return Err(
                "its textures are more than two of 4096 by 4096, or one is over 8192 long".into()
            );
        }

        let index = self.model.textures.len();
        self.model.textures.push(Texture { texels: rgba_texels(decoded), size });
        self.texture_by_image.insert(image.index(), index);
        Ok(index)
    }
}

fn texel_count(size: Size) -> usize {
    size.width as usize * size.height as usize
}

/// Converts an image to four bytes for each texel.
fn rgba_texels(image: gltf::image::Data) -> Vec<u8> {
    let mut bytes = image.pixels;
    if matches!(
        image.format,
        Format::R16 | Format::R16G16 | Format::R16G16B16 | Format::R16G16B16A16
    ) {
        let (words, _) = bytes.as_chunks();
        bytes = words.iter().map(|&word| (u16::from_ne_bytes(word) >> 8) as u8).collect();
    }
    let bytes_per_texel = bytes.len() / texel_count(Size::new(image.width, image.height));
    let texels = bytes.chunks(bytes_per_texel).flat_map(|texel| match *texel {
        [grey] => [grey, grey, grey, u8::MAX],
        [grey, alpha] => [grey, grey, grey, alpha],
        _ => [texel[0], texel[1], texel[2], texel.get(3).copied().unwrap_or(u8::MAX)],
    });
    texels.collect()
}

/// glTF's colour factors are linear. Its textures are in sRGB, as is all that is drawn here.
fn srgb_from_linear(linear: Vec4) -> [f32; 4] {
    linear.truncate().max(Vec3::ZERO).powf(1.0 / DISPLAY_GAMMA).extend(linear.w).into()
}

/// Gives three indices for each triangle, or `None` if the mode is for points or lines.
fn triangle_list(mode: Mode, order: &[u32]) -> Option<Vec<u32>> {
    match mode {
        Mode::Triangles => Some(order.chunks_exact(3).flatten().copied().collect()),
        Mode::TriangleStrip => Some(order.windows(3).flatten().copied().collect()),
        Mode::TriangleFan => {
            Some(order.windows(2).skip(1).flat_map(|edge| [order[0], edge[0], edge[1]]).collect())
        }
        _ => None,
    }
}

/// Gives each triangle three vertices of its own, which have the triangle's normal.
fn with_flat_normals(vertices: &[Vertex], indices: &[u32]) -> Vec<Vertex> {
    let (triangles, _) = indices.as_chunks::<3>();
    let mut flat_vertices = Vec::with_capacity(indices.len());
    for triangle in triangles {
        let corners = triangle.map(|index| vertices[index as usize]);
        let [first, second, third] = corners.map(|corner| Vec3::from(corner.position));
        let normal = (second - first).cross(third - first).normalize_or_zero().into();
        flat_vertices.extend(corners.map(|corner| Vertex { normal, ..corner }));
    }
    flat_vertices
}
