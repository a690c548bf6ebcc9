//! Checks a snapshot and decodes it, with no access to the running simulation. So any thread can do
//! that, and the loop is left only values to copy.

use std::sync::Arc;

use ironbird_flight::FlightEnvironment;
use ironbird_flight::values::Layout;
use ironbird_world::message::Reader;
use ironbird_world::property::Kind;

use super::header::Header;
use super::read::{Mismatch, ReadResult, RestoreScope, ensure, record, section};
use crate::simulation::entities::snapshot::check::{EntityChecker, SavedEntities};
use crate::simulation::environment::snapshot::SavedWeather;
use crate::simulation::properties::snapshot::SavedTable;
use crate::simulation::rate_groups::StateFormat;
use crate::simulation::store::snapshot::SavedStore;

/// What a snapshot is checked against. None of it changes during a run.
pub(crate) struct SnapshotChecker {
    pub(crate) sim_layout: Arc<Layout>,
    pub(crate) sim_initial: Box<[f64]>,
    pub(crate) world: FlightEnvironment,
    pub(crate) entities: EntityChecker,
    pub(crate) store_capacity: usize,
    pub(crate) rate_groups: Vec<StateFormat>,
}

/// A snapshot that has been decoded as far as it fits.
pub(crate) struct CheckedSnapshot {
    /// The loop checks this first, since a snapshot of another world differs in much else too.
    pub(crate) header: Header,
    pub(crate) contents: ReadResult<SnapshotContents>,
}

/// The sections of a snapshot that fits.
pub(crate) struct SnapshotContents {
    pub(crate) weather: SavedWeather,
    pub(crate) sim: SavedTable,
    pub(crate) entities: SavedEntities,
    pub(crate) store: SavedStore,
    /// The state of each rate group that the run uses.
    pub(crate) rate_groups: Vec<Vec<u8>>,
}

impl SnapshotChecker {
    /// This allocates, and may take long.
    pub(crate) fn check(
        &self,
        snapshot: &[u8],
        scope: RestoreScope,
    ) -> ReadResult<CheckedSnapshot> {
        let snapshot = Reader::new(snapshot);
        let header: Header = record(&snapshot, "clock")?;
        Ok(CheckedSnapshot {
            contents: self.check_contents(&snapshot, header.last_id, scope),
            header,
        })
    }

    fn check_contents(
        &self,
        snapshot: &Reader<'_>,
        last_id: u32,
        scope: RestoreScope,
    ) -> ReadResult<SnapshotContents> {
        Ok(SnapshotContents {
            weather: SavedWeather::read(snapshot)?,
            sim: self.check_sim_section(&section(snapshot, "sim")?, scope)?,
            entities: self.entities.check(snapshot, last_id, &self.world, scope)?,
            store: SavedStore::read(snapshot, self.store_capacity, scope)?,
            rate_groups: self
                .rate_groups
                .iter()
                .map(|format| check_rate_group(snapshot, format))
                .collect::<ReadResult<_>>()?,
        })
    }

    fn check_sim_section(&self, map: &Reader<'_>, scope: RestoreScope) -> ReadResult<SavedTable> {
        let layout = &self.sim_layout;
        let table = SavedTable::read(map, layout, &self.sim_initial, scope)?;
        for (info, &handle) in layout.properties.iter().zip(&layout.handles) {
            // The built-in whole numbers that have no range are counts.
            let is_count = info.kind() == Kind::Integer && info.min == f64::MIN;
            ensure(info.name.as_str(), !is_count || table.values[handle] >= 0.0)?;
        }
        Ok(table)
    }
}

fn check_rate_group(snapshot: &Reader<'_>, format: &StateFormat) -> ReadResult<Vec<u8>> {
    let digits = section(snapshot, format.key)?.text()?;
    (format.decode)(digits, format.bytes).ok_or_else(|| Mismatch::at(format.key))
}
