//! Reads a user's glTF 2.0 model: its triangles, base colours and their textures, and named nodes.

use std::collections::HashMap;
use std::panic::catch_unwind;
use std::path::Path;

use glam::{Affine3A, Mat4, Vec2, Vec3, Vec4};
use gltf::accessor::{DataType, Dimensions, Item, Iter};
use gltf::image::Format;
use gltf::mesh::Mode;
use gltf::{Accessor, Primitive, Semantic, buffer};

use super::gltf_document::{self, Fault};
use super::gltf_material::Material;
use super::{BODY_FROM_GLTF, Finish, Model, Skin, Vertex};
use crate::config::ModelConfig;

const MOST_TRIANGLES: usize = 1_000_000;
const MOST_NODES: usize = 20_000;
/// Of all the textures that are drawn: two of 4,096 squared.
const MOST_TEXELS: usize = 1 << 25;

struct Reader<'a> {
    folder: Option<&'a Path>,
    buffers: Vec<buffer::Data>,
    /// By the number of their image.
    skins: HashMap<usize, usize>,
    triangles: usize,
    model: Model,
}

/// glTF's factors are linear, and its textures are as they are shown.
fn shown(linear: Vec4) -> [f32; 4] {
    linear.truncate().max(Vec3::ZERO).powf(1.0 / 2.2).extend(linear.w).into()
}

/// The library takes on trust that an accessor is of the type that its use demands.
fn check_types(primitive: &Primitive<'_>) -> Result<(), Fault> {
    use DataType::{F32, I8, I16, U8, U16, U32};
    let attributes = primitive.attributes().map(|(semantic, accessor)| (Some(semantic), accessor));
    for (semantic, accessor) in
        attributes.chain(primitive.indices().map(|accessor| (None, accessor)))
    {
        let is_fit = match (&semantic, accessor.data_type(), accessor.dimensions()) {
            (Some(Semantic::Positions | Semantic::Normals), kind, size) => {
                matches!((kind, size), (I8 | U8 | I16 | U16 | F32, Dimensions::Vec3))
            }
            (Some(Semantic::TexCoords(_)), kind, size) => {
                matches!((kind, size), (I8 | U8 | I16 | U16 | F32, Dimensions::Vec2))
            }
            (Some(Semantic::Colors(_)), kind, size) => {
                matches!((kind, size), (U8 | U16 | F32, Dimensions::Vec3 | Dimensions::Vec4))
            }
            (None, kind, size) => matches!((kind, size), (U8 | U16 | U32, Dimensions::Scalar)),
            _ => true,
        };
        let stride = accessor.view().and_then(|view| view.stride());
        if !is_fit || accessor.count() == 0 || stride.is_some_and(|stride| stride < accessor.size())
        {
            return Err(format!(
                "accessor {} is not of the type or size that its use needs",
                accessor.index()
            )
            .into());
        } else if accessor.count() > 3 * MOST_TRIANGLES {
            return Err(too_many_triangles());
        }
    }
    Ok(())
}

fn too_many_triangles() -> Fault {
    format!("it has more than {MOST_TRIANGLES} triangles").into()
}

impl Reader<'_> {
    fn buffer(&self, buffer: gltf::Buffer<'_>) -> Option<&[u8]> {
        self.buffers.get(buffer.index()).map(|data| &data[..])
    }

    /// `greatest` is the integer that stands for 1, if the accessor is normalised.
    fn vectors_of<T: Copy + Into<f32>, const N: usize>(
        &self,
        accessor: Accessor<'_>,
        greatest: T,
    ) -> Option<Vec<[f32; N]>>
    where
        [T; N]: Item,
    {
        let is_normalised = accessor.normalized();
        let number = |part: T| {
            if is_normalised { (part.into() / greatest.into()).max(-1.0) } else { part.into() }
        };
        let items = Iter::<[T; N]>::new(accessor, |buffer| self.buffer(buffer))?;
        Some(items.map(|item| item.map(number)).collect())
    }

    /// An attribute's values, which may be quantised. It is empty if the mesh has no such attribute.
    fn vectors<const N: usize>(
        &self,
        primitive: &Primitive<'_>,
        semantic: &Semantic,
    ) -> Result<Vec<[f32; N]>, Fault>
    where
        [i8; N]: Item,
        [u8; N]: Item,
        [i16; N]: Item,
        [u16; N]: Item,
        [f32; N]: Item,
    {
        let Some(accessor) = primitive.get(semantic) else { return Ok(Vec::new()) };
        let index = accessor.index();
        let vectors = match accessor.data_type() {
            DataType::I8 => self.vectors_of::<i8, N>(accessor, i8::MAX),
            DataType::U8 => self.vectors_of::<u8, N>(accessor, u8::MAX),
            DataType::I16 => self.vectors_of::<i16, N>(accessor, i16::MAX),
            DataType::U16 => self.vectors_of::<u16, N>(accessor, u16::MAX),
            DataType::F32 => self.vectors_of::<f32, N>(accessor, 1.0),
            DataType::U32 => None,
        };
        vectors.ok_or_else(|| format!("accessor {index} is not within its buffer").into())
    }

    /// Where a skinned mesh is, if it is rigid on its first bone. Its own node does not count, and
    /// a quantised one has its scale only here. `placed` has each node's transform to the body.
    fn bind_pose(
        &self,
        skeleton: &gltf::Skin<'_>,
        placed: &HashMap<usize, Affine3A>,
    ) -> Option<Affine3A> {
        let body_from_bone = *placed.get(&skeleton.joints().next()?.index())?;
        let Some(matrices) = skeleton.inverse_bind_matrices() else { return Some(body_from_bone) };
        let is_fit = matrices.data_type() == DataType::F32
            && matrices.dimensions() == Dimensions::Mat4
            && matrices.count() > 0;
        if !is_fit {
            return None;
        }
        let bone_from_mesh = Iter::new(matrices, |buffer| self.buffer(buffer))?.next()?;
        Some(body_from_bone * Affine3A::from_mat4(Mat4::from_cols_array_2d(&bone_from_mesh)))
    }

    fn skin(&mut self, image: &gltf::Image<'_>) -> Result<usize, Fault> {
        if let Some(&known) = self.skins.get(&image.index()) {
            return Ok(known);
        }
        let read = gltf::image::Data::from_source(image.source(), self.folder, &self.buffers);
        let gltf::image::Data { pixels, format, width, height } =
            read.map_err(|why| match image.source() {
                gltf::image::Source::Uri { uri, .. } if !uri.starts_with("data:") => {
                    format!("its texture {uri}: {why}")
                }
                _ => format!("its image {}: {why}", image.index()),
            })?;
        let (count, others) = (
            width as usize * height as usize,
            self.model.skins.iter().map(|skin| skin.texels.len() / 4),
        );
        if count + others.sum::<usize>() > MOST_TEXELS || width.max(height) > 8192 {
            return Err(
                "its textures are more than two of 4096 by 4096, or one is over 8192 long".into()
            );
        }
        let is_deep = matches!(
            format,
            Format::R16 | Format::R16G16 | Format::R16G16B16 | Format::R16G16B16A16
        );
        let pixels = if is_deep {
            pixels.as_chunks().0.iter().map(|&pair| (u16::from_ne_bytes(pair) >> 8) as u8).collect()
        } else {
            pixels
        };
        let texels = pixels.chunks(pixels.len() / count).flat_map(|texel| match *texel {
            [grey] => [grey, grey, grey, 255],
            [grey, alpha] => [grey, grey, grey, alpha],
            _ => [texel[0], texel[1], texel[2], texel.get(3).copied().unwrap_or(255)],
        });
        self.model.skins.push(Skin { texels: texels.collect(), size: (width, height) });
        Ok(*self.skins.entry(image.index()).or_insert(self.model.skins.len() - 1))
    }

    fn add(
        &mut self,
        primitive: &Primitive<'_>,
        body_from_node: Affine3A,
        joint: Option<usize>,
    ) -> Result<(), Fault> {
        check_types(primitive)?;
        let material = Material::new(&primitive.material());
        let texture = material.texture.as_ref();
        let finish = Finish {
            joint,
            skin: texture.map(|own| self.skin(&own.image)).transpose()?,
            sampling: texture.map(|own| own.sampling).unwrap_or_default(),
            opacity: material.opacity,
            is_unlit: material.is_unlit,
        };
        let reader =
            primitive.reader(|buffer| self.buffers.get(buffer.index()).map(|data| &data[..]));
        let positions = self.vectors::<3>(primitive, &Semantic::Positions)?.into_iter();
        let positions: Vec<_> =
            positions.map(|position| body_from_node.transform_point3(position.into())).collect();
        let order: Vec<u32> = match primitive.indices() {
            Some(_) => reader
                .read_indices()
                .ok_or("a mesh's indices are not within its buffer")?
                .into_u32()
                .collect(),
            None => (0..positions.len() as u32).collect(),
        };
        if order.iter().any(|&index| index as usize >= positions.len())
            || !positions.iter().all(|point| point.is_finite())
        {
            return Err(
                "a mesh has an index past its vertices, or a position that is not finite".into()
            );
        }
        let indices: Vec<u32> = match primitive.mode() {
            Mode::Triangles => order.as_chunks::<3>().0.concat(),
            Mode::TriangleStrip => order.windows(3).flatten().copied().collect(),
            Mode::TriangleFan => {
                order.windows(2).skip(1).flat_map(|pair| [order[0], pair[0], pair[1]]).collect()
            }
            _ => return Ok(()),
        };
        self.triangles += indices.len().max(positions.len()) / 3;
        if self.triangles > MOST_TRIANGLES {
            return Err(too_many_triangles());
        }
        let turn = body_from_node.matrix3.inverse().transpose();
        let mut normals = self.vectors::<3>(primitive, &Semantic::Normals)?.into_iter();
        let mut colours =
            reader.read_colors(0).into_iter().flat_map(|colours| colours.into_rgba_f32());
        let mut places = Vec::new();
        if let Some(texture) = texture {
            places = self.vectors::<2>(primitive, &Semantic::TexCoords(texture.coordinates))?;
            for place in &mut places {
                *place = texture.transform.transform_point2(Vec2::from(*place)).into();
            }
        }
        let mut places = places.into_iter();
        let vertices = positions.iter().map(|position| Vertex {
            position: position.to_array(),
            normal: (turn * Vec3::from(normals.next().unwrap_or_default()))
                .normalize_or_zero()
                .into(),
            colour: shown(material.colour * colours.next().map_or(Vec4::ONE, Vec4::from)),
            place: places.next().unwrap_or_default(),
        });
        let (vertices, indices) = match primitive.get(&Semantic::Normals) {
            Some(_) => (vertices.collect(), indices),
            None => (
                faceted(&vertices.collect::<Vec<_>>(), &indices),
                (0..indices.len() as u32).collect(),
            ),
        };
        if !indices.is_empty() {
            let part = self.model.part(finish);
            let first = part.vertices.len() as u32;
            part.indices.extend(indices.iter().map(|index| first + index));
            part.vertices.extend(vertices);
        }
        Ok(())
    }
}

/// Three vertices for each triangle, with its own normal.
fn faceted(vertices: &[Vertex], indices: &[u32]) -> Vec<Vertex> {
    let triangle = |corners: &[u32; 3]| {
        let corners = corners.map(|index| vertices[index as usize]);
        let [a, b, c] = corners.map(|corner| Vec3::from(corner.position));
        corners.map(|corner| Vertex {
            normal: (b - a).cross(c - a).normalize_or_zero().into(),
            ..corner
        })
    };
    indices.as_chunks().0.iter().flat_map(triangle).collect()
}

fn read(path: &Path, config: &ModelConfig) -> Result<Model, Fault> {
    let (document, buffers) = gltf_document::open(path)?;
    let mut reader = Reader {
        folder: path.parent(),
        buffers,
        skins: HashMap::new(),
        triangles: 0,
        model: Model::default(),
    };
    let scene = document.default_scene().or(document.scenes().next()).ok_or("it has no scene")?;
    let mut pending: Vec<_> =
        scene.nodes().map(|node| (node, Affine3A::from_mat3(BODY_FROM_GLTF), None)).collect();
    let mut placed = HashMap::new();
    let mut meshes = Vec::new();
    while let Some((node, body_from_parent, parent)) = pending.pop() {
        if reader.model.nodes.len() + pending.len() > MOST_NODES {
            return Err(
                format!("it has more than {MOST_NODES} nodes, or one is its own ancestor").into()
            );
        }
        let body_from_node = body_from_parent
            * Affine3A::from_mat4(Mat4::from_cols_array_2d(&node.transform().matrix()));
        let joint =
            reader.model.add_node(node.name().unwrap_or_default(), parent, body_from_node, config);
        placed.insert(node.index(), body_from_node);
        if let Some(mesh) = node.mesh() {
            meshes.push((mesh, node.skin(), body_from_node, joint));
        }
        pending.extend(node.children().map(|child| (child, body_from_node, joint)));
    }
    for (mesh, skeleton, body_from_node, joint) in meshes {
        let bound = skeleton.and_then(|skeleton| reader.bind_pose(&skeleton, &placed));
        for primitive in mesh.primitives() {
            reader.add(&primitive, bound.unwrap_or(body_from_node), joint)?;
        }
    }
    reader.model.fix_nodes_with_far_origins(config);
    if reader.model.parts.is_empty() { Err("it has no triangles".into()) } else { Ok(reader.model) }
}

pub(super) fn load(path: &Path, config: &ModelConfig) -> Result<Model, Fault> {
    // The library indexes by some of a file's numbers before it has checked them.
    catch_unwind(|| read(path, config)).unwrap_or_else(|_| Err("it is damaged".into()))
}
