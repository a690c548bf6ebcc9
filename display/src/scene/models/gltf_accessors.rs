//! Reads the arrays of a glTF mesh. The `gltf` crate takes on trust that an accessor is of the type
//! that its use demands, so the types are checked here first.

use glam::{Affine3A, Mat4};
use gltf::accessor::DataType::{F32, I8, I16, U8, U16, U32};
use gltf::accessor::{Dimensions, Item, Iter};
use gltf::{Accessor, Primitive, Semantic, buffer};

use super::gltf_document::GltfError;

pub(super) const MAX_TRIANGLES: usize = 1_000_000;

pub(super) fn too_many_triangles() -> GltfError {
    format!("it has more than {MAX_TRIANGLES} triangles").into()
}

/// Checks the type and the size of each accessor of a primitive.
pub(super) fn check_accessors(primitive: &Primitive<'_>) -> Result<(), GltfError> {
    for (semantic, accessor) in primitive.attributes() {
        let data_type = accessor.data_type();
        let dimensions = accessor.dimensions();
        let has_right_type = match semantic {
            Semantic::Positions | Semantic::Normals => {
                data_type != U32 && dimensions == Dimensions::Vec3
            }
            Semantic::TexCoords(_) => data_type != U32 && dimensions == Dimensions::Vec2,
            Semantic::Colors(_) => {
                matches!(data_type, U8 | U16 | F32)
                    && matches!(dimensions, Dimensions::Vec3 | Dimensions::Vec4)
            }
            _ => true,
        };
        if !has_right_type {
            return Err(wrong_type_or_size(&accessor));
        }
        check_size(&accessor)?;
    }
    if let Some(indices) = primitive.indices() {
        if !matches!(indices.data_type(), U8 | U16 | U32)
            || indices.dimensions() != Dimensions::Scalar
        {
            return Err(wrong_type_or_size(&indices));
        }
        check_size(&indices)?;
    }
    Ok(())
}

fn check_size(accessor: &Accessor<'_>) -> Result<(), GltfError> {
    let stride = accessor.view().and_then(|view| view.stride());
    if accessor.count() == 0 || stride.is_some_and(|stride| stride < accessor.size()) {
        return Err(wrong_type_or_size(accessor));
    }
    if accessor.count() > 3 * MAX_TRIANGLES {
        return Err(too_many_triangles());
    }
    Ok(())
}

fn wrong_type_or_size(accessor: &Accessor<'_>) -> GltfError {
    format!("accessor {} is not of the type or size that its use needs", accessor.index()).into()
}

/// The contents of a file's buffers.
pub(super) struct Buffers(pub(super) Vec<buffer::Data>);

impl Buffers {
    pub(super) fn bytes(&self, buffer: gltf::Buffer<'_>) -> Option<&[u8]> {
        self.0.get(buffer.index()).map(|data| &data[..])
    }

    /// Reads an attribute, which may be quantised. Gives no values if the primitive lacks it.
    pub(super) fn read_attribute<const N: usize>(
        &self,
        primitive: &Primitive<'_>,
        semantic: &Semantic,
    ) -> Result<Vec<[f32; N]>, GltfError>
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
            I8 => self.read_vectors::<i8, N>(accessor, i8::MAX),
            U8 => self.read_vectors::<u8, N>(accessor, u8::MAX),
            I16 => self.read_vectors::<i16, N>(accessor, i16::MAX),
            U16 => self.read_vectors::<u16, N>(accessor, u16::MAX),
            F32 => self.read_vectors::<f32, N>(accessor, 1.0),
            U32 => None,
        };
        vectors.ok_or_else(|| format!("accessor {index} is not within its buffer").into())
    }

    /// Reads vectors of numbers of the type `T`. `full_scale` stands for 1 if the accessor is
    /// normalised.
    fn read_vectors<T: Copy + Into<f32>, const N: usize>(
        &self,
        accessor: Accessor<'_>,
        full_scale: T,
    ) -> Option<Vec<[f32; N]>>
    where
        [T; N]: Item,
    {
        let is_normalised = accessor.normalized();
        let to_float = |part: T| {
            if is_normalised { (part.into() / full_scale.into()).max(-1.0) } else { part.into() }
        };
        let items = Iter::<[T; N]>::new(accessor, |buffer| self.bytes(buffer))?;
        Some(items.map(|item| item.map(to_float)).collect())
    }

    /// Reads the first of an accessor's matrices. Gives `None` if it holds anything else.
    pub(super) fn read_first_matrix(&self, accessor: Accessor<'_>) -> Option<Affine3A> {
        if accessor.data_type() != F32
            || accessor.dimensions() != Dimensions::Mat4
            || accessor.count() == 0
        {
            return None;
        }
        let columns = Iter::new(accessor, |buffer| self.bytes(buffer))?.next()?;
        Some(Affine3A::from_mat4(Mat4::from_cols_array_2d(&columns)))
    }
}
