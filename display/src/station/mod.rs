//! The operator's station: a window with a view, telemetry and controls. It is a client of the bus
//! like any other.

mod controls;
mod panes;
mod requests;
mod telemetry;
mod window;

pub use requests::SnapshotFiles;
pub use window::show_station;
