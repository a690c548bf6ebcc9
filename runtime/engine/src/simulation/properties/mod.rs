//! Property tables. Each entity has one, and so has the simulation itself, for the `sim.*` values.
//!
//! A table is one array of numbers, of which a frame shows some. Whoever declares a property keeps
//! a handle to it, so nothing is found by its position.

pub(crate) mod block;
pub(crate) mod control;
pub(crate) mod declarations;
pub(crate) mod snapshot;
mod stepping;
pub(crate) mod table;
pub(crate) mod typed_handle;
