//! Snapshots, without lengthening a frame.
//!
//! To write one, the loop makes a [`draft`] between two frames, and encodes that a little at a time.
//! To restore one, it passes the [`upload`] to another thread, whose [`checker`] decodes it into
//! values that the loop only has to copy.
//!
//! Every value goes under its name, so a snapshot outlives any change to the order of the values.
//! A name that a snapshot lacks keeps its value from the start. `docs/formats.md` has the format.

pub(crate) mod checker;
pub(crate) mod draft;
pub(crate) mod header;
pub(crate) mod read;
pub(crate) mod requests;
pub(crate) mod upload;
pub(crate) mod write;
