//! The entities' sections of a snapshot: `streams`, `external` and `entities`.

pub(crate) mod check;
mod records;
mod restore;
mod write;
