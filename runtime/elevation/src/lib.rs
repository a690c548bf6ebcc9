//! Reads real ground from a folder of elevation tiles: SRTM `.hgt`, GeoTIFF and DTED.
//!
//! A [`Catalogue`] knows which files cover which one-degree cells, and makes the heights of a cell
//! from them. Those heights depend on the files alone, and never on what was read before. A
//! [`Cache`] keeps the part that a simulation is using, and [`Surroundings`] keeps what a display
//! can see. Each reads on a thread of its own.
//!
//! This crate is internal.

mod cache;
mod catalogue;
mod cell;
mod gap;
mod grid;
mod reader_thread;
mod resample;
mod sea;
mod source;
mod surroundings;
#[cfg(test)]
mod tests;

pub use cache::Cache;
pub use catalogue::Catalogue;
pub use cell::Cell;
pub use surroundings::Surroundings;
