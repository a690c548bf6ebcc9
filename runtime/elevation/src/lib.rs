//! Reads real ground from a folder of elevation tiles: SRTM `.hgt`, GeoTIFF and DTED.
//!
//! A [`TileIndex`] knows which files cover which one-degree cells, and makes the heights of a cell
//! from them. Those heights depend on the files alone, and never on what was read before. A
//! [`Cache`] keeps the part that a simulation is using, and [`Surroundings`] keeps what a display
//! can see. Each reads on a thread of its own.
//!
//! A *post* is a point at which a file or a grid gives a height, and a *void* is a post with none.
//!
//! This crate is internal.

mod cache;
mod cell;
mod folder;
mod gap;
mod grid;
mod ground;
mod layout;
mod placement;
mod read_error;
mod reader_thread;
mod resample;
mod sea;
mod source;
mod surroundings;
#[cfg(test)]
mod tests;
mod tile_index;
mod visible_cell;

pub use cache::Cache;
pub use cell::Cell;
pub use surroundings::Surroundings;
pub use tile_index::TileIndex;
