//! Typed handles to structs of numbers that lie among a table's values. A part that keeps its state
//! so needs no code for resets, snapshots or recordings.

use std::marker::PhantomData;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::table::TableExtension;

/// A `#[repr(C)]` struct that is made only of `f64`.
pub(crate) trait Numbers: FromBytes + IntoBytes + Immutable + KnownLayout + Sized {
    /// How many values the struct takes.
    const WIDTH: usize = size_of::<Self>() / size_of::<f64>();
}

impl<T: FromBytes + IntoBytes + Immutable + KnownLayout> Numbers for T {}

/// One `T` among a table's values.
#[derive(Clone, Copy)]
pub(crate) struct Block<T> {
    first_index: usize,
    content: PhantomData<T>,
}

impl<T: Numbers> Block<T> {
    /// The caller adds a value for each field of `T` from this index on.
    pub(crate) fn at(first_index: usize) -> Self {
        Self { first_index, content: PhantomData }
    }

    pub(crate) fn get<'a>(&self, values: &'a [f64]) -> &'a T {
        T::ref_from_bytes(values[self.first_index..][..T::WIDTH].as_bytes()).expect("it is all f64")
    }

    pub(crate) fn get_mut<'a>(&self, values: &'a mut [f64]) -> &'a mut T {
        T::mut_from_bytes(values[self.first_index..][..T::WIDTH].as_mut_bytes())
            .expect("it is all f64")
    }
}

/// A list of `T` among a table's values, which no frame shows.
#[derive(Clone, Copy)]
pub(crate) struct BlockList<T> {
    first_index: usize,
    length: usize,
    content: PhantomData<T>,
}

impl<T: Numbers> BlockList<T> {
    /// Adds room for `length` of them, which snapshots hold under `name`.
    pub(crate) fn declare(table: &mut TableExtension, name: &str, length: usize) -> Self {
        let first_index = table.next_index();
        table.add_inner(name, length * T::WIDTH);
        Self { first_index, length, content: PhantomData }
    }

    pub(crate) fn get<'a>(&self, values: &'a [f64]) -> &'a [T] {
        <[T]>::ref_from_bytes(values[self.first_index..][..self.length * T::WIDTH].as_bytes())
            .expect("they are all f64")
    }

    pub(crate) fn get_mut<'a>(&self, values: &'a mut [f64]) -> &'a mut [T] {
        <[T]>::mut_from_bytes(values[self.first_index..][..self.length * T::WIDTH].as_mut_bytes())
            .expect("they are all f64")
    }
}
