//! The C interface to the bus, which the Python package uses too.
//!
//! `types.rs` and `functions.rs` are the interface. `include/ironbird.h` and Python's `_abi.py` are
//! generated from those two files, and their doc comments become the header's comments. After a
//! change to either, run `IRONBIRD_REGENERATE=1 cargo test -p ironbird-c`.

#![allow(unsafe_code, reason = "the C interface")]

mod failure;
pub mod functions;
mod layout_checks;
pub mod pointers;
pub mod types;
