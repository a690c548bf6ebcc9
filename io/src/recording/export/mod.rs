//! Exports a recording in other programs' formats.

mod acmi;
mod csv;
mod foxglove;
mod spreadsheet;
mod timeline;
mod wav;

pub use acmi::to_acmi;
pub use csv::to_csv;
pub use foxglove::{FOXGLOVE_LIBRARY, to_foxglove};
pub use wav::to_wav;
