//! Reads a recording, whether it is whole, cut short, damaged, or rewritten by another program.
//!
//! Opening scans the file once to find its header and its blocks. A [`Cursor`] then reads one block
//! at a time, and its items are decoded only if they are wanted.

mod block;
mod cursor;
mod error;
mod item;
mod open;
mod recording;
mod reorder;
mod scan;

pub use cursor::Cursor;
pub use error::ReadError;
pub use item::{Item, Lazy};
pub use recording::Recording;
