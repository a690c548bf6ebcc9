//! Remote entities, which other simulators own: who each one is, and what was last reported of it.
//! Reports are in the terms of IEEE 1278.1 (DIS).

mod articulation;
mod batch;
mod identity;
mod report;
mod trajectory;

pub use articulation::{ArticulatedPart, GEAR, PARTS, PartRates};
pub use batch::{ArticulatedReports, Batch, Reports};
pub use identity::{Address, Protocol, RemoteId};
pub use report::{ArticulatedReport, Report, is_helicopter};
pub use trajectory::Trajectory;

/// The most entities of other simulators that a run can follow.
pub const MAX_REMOTE_ENTITIES: u32 = 100_000;
