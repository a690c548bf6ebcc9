//! The journal: all that happens in the loop, in order, for any client to follow.
//!
//! `event` says what its records mean, and `reader` is how a client reads them. The loop writes
//! them in `backend::journaling`, and the ring itself is `protocol::log`.

pub(crate) mod event;
pub(crate) mod reader;
