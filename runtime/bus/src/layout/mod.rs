//! Where everything lies in the segment. Any change to the layout needs a new [`VERSION`].
//!
//! `shape` has the capacities that a bus is made with, `shared` has the structs that lie in the
//! segment, and `offsets` works out from a shape where each of them starts.

pub(crate) mod offsets;
pub(crate) mod shape;
pub(crate) mod shared;

/// The first word of every segment.
pub(crate) const MAGIC: u64 = u64::from_le_bytes(*b"IRONBIRD");
/// The second word of every segment. A client refuses a bus of another version.
pub(crate) const VERSION: u64 = 3;
