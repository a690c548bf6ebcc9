//! The entities' sections of a snapshot: `streams`, `external` and `entities`.

mod check;
pub(crate) mod locations;
mod records;
mod restore;
mod write;
