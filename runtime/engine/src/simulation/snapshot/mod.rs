//! What the parts need in order to write and read their sections of a snapshot, inside the loop and
//! without allocating.
//!
//! Every value goes under its name, so a snapshot outlives any change to the order of the values.
//! A name that a snapshot lacks keeps its value from the start. `docs/formats.md` has the format.

pub(crate) mod buffers;
pub(crate) mod read;
pub(crate) mod write;
