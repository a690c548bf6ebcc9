//! Handles to the values of an entity. Each kind of handle indexes the entity's array.

use std::ops::{Index, IndexMut, Range};

use ironbird_world::property::{Kind, PropertyInfo};

/// A handle to any one value of an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(usize);

/// A property that a component or a load model reads.
#[derive(Clone, Copy, Debug)]
pub struct Reading(Handle);

/// A property that a component or a load model writes, and may read.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    handle: Handle,
    min: f64,
    max: f64,
    is_whole_number: bool,
}

/// Numbers that a component or a load model keeps among its entity's state. They start at zero.
#[derive(Clone, Copy, Debug)]
pub struct Memory<const N: usize>(Handle);

impl Handle {
    /// The handle of a value in a block whose position in the array is fixed.
    pub const fn at(index: usize) -> Self {
        Self(index)
    }

    /// The position of the value in its entity's array.
    #[inline]
    pub const fn index(self) -> usize {
        self.0
    }

    /// The handle of one part of a value that is several numbers wide, such as a vector's y.
    pub(crate) const fn part(self, part: usize) -> Self {
        Self(self.0 + part)
    }
}

impl Reading {
    pub(crate) const fn new(handle: Handle) -> Self {
        Self(handle)
    }

    /// The untyped handle to the property.
    #[doc(hidden)]
    #[inline]
    pub fn handle(self) -> Handle {
        self.0
    }
}

impl Output {
    pub(crate) fn new(handle: Handle, info: &PropertyInfo) -> Self {
        Self { handle, min: info.min, max: info.max, is_whole_number: info.kind() != Kind::Float }
    }

    /// The untyped handle to the property.
    #[doc(hidden)]
    #[inline]
    pub fn handle(self) -> Handle {
        self.handle
    }

    /// Whether the property can hold `value`. No property holds NaN or an infinity.
    #[doc(hidden)]
    #[inline]
    pub fn admits(self, value: f64) -> bool {
        (self.min..=self.max).contains(&value) && (!self.is_whole_number || value.fract() == 0.0)
    }
}

impl From<Output> for Reading {
    #[inline]
    fn from(output: Output) -> Self {
        Self(output.handle)
    }
}

impl<const N: usize> Memory<N> {
    pub(crate) fn new(first: Handle) -> Self {
        Self(first)
    }

    /// The handle of the first number.
    pub(crate) fn handle(self) -> Handle {
        self.0
    }

    /// The positions of the numbers in their entity's array.
    #[doc(hidden)]
    #[inline]
    pub fn indices(self) -> Range<usize> {
        self.0.index()..self.0.index() + N
    }
}

impl Index<Handle> for [f64] {
    type Output = f64;

    #[inline]
    fn index(&self, handle: Handle) -> &f64 {
        &self[handle.index()]
    }
}

impl IndexMut<Handle> for [f64] {
    #[inline]
    fn index_mut(&mut self, handle: Handle) -> &mut f64 {
        &mut self[handle.index()]
    }
}

impl Index<Reading> for [f64] {
    type Output = f64;

    #[inline]
    fn index(&self, reading: Reading) -> &f64 {
        &self[reading.handle()]
    }
}

impl Index<Output> for [f64] {
    type Output = f64;

    #[inline]
    fn index(&self, output: Output) -> &f64 {
        &self[output.handle]
    }
}

impl IndexMut<Output> for [f64] {
    #[inline]
    fn index_mut(&mut self, output: Output) -> &mut f64 {
        &mut self[output.handle]
    }
}

impl<const N: usize> Index<Memory<N>> for [f64] {
    type Output = [f64; N];

    #[inline]
    fn index(&self, memory: Memory<N>) -> &[f64; N] {
        self[memory.indices()].first_chunk().expect("the range is N long")
    }
}

impl<const N: usize> IndexMut<Memory<N>> for [f64] {
    #[inline]
    fn index_mut(&mut self, memory: Memory<N>) -> &mut [f64; N] {
        self[memory.indices()].first_chunk_mut().expect("the range is N long")
    }
}
