//! Other simulators' entities. They follow the local entities in each frame.
//!
//! A frame's work on them is bounded, however many there are. It moves those that have just been
//! reported, those that are nearest, and a slice of the rest in turn. It copies into a frame block
//! only what has changed since that block was last written. With thousands of them the time goes in
//! cache misses, so what is gone through often is kept in small arrays of its own.
//!
//! Each entity has a *cell* in those arrays, which it keeps. It also has a *row*, which is its
//! position among the remote entities of a frame, and which moves up when another entity leaves.

mod changes;
mod entity;
mod messages;
mod snapshot;

use std::collections::HashMap;

use changes::{ChangeLog, RowPart};
use entity::{Properties, RemoteEntity, Track};
use glam::DVec3;
use ironbird_bus::FrameWriter;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::EntityRemoved;
use ironbird_world::property::Catalogue;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{RemoteId, Report};

use super::digest::Digest;
use super::outbox::Outbox;
use super::store::Store;

/// A frame holds each entity's properties, and after them its [`RemoteId`], which is no property.
const FRAME_VALUES: usize = Properties::COUNT + 1;
/// How many entities are reckoned in turn in each frame.
const SLICE_ROWS: usize = 96;
/// The entities within some radius of the first local one are near, and are reckoned in every frame.
/// The radius shrinks and grows, by a factor in each frame, until about this many are within it.
const WANTED_NEAR: usize = 16;
const MAX_NEAR: usize = 2 * WANTED_NEAR;
const MIN_NEAR_RADIUS_M: f64 = 50.0;
const MAX_NEAR_RADIUS_M: f64 = 20_000.0;
const NEAR_RADIUS_FACTOR: f64 = 1.002;
const MAX_REMOVALS_PER_FRAME: usize = 16;
/// The journal has room for this many reports of each entity, which is a second's worth.
const JOURNALLED_REPORTS: usize = 5;
/// In a recorded run it also has room for this many samples of them all.
const JOURNALLED_SAMPLES: usize = 10;

#[derive(Clone, Copy)]
struct Row {
    id: EntityId,
    cell: u16,
    is_removed: bool,
}

/// Where the remote entities begin in a frame, after the local ones.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct FrameOffsets {
    pub(crate) first_record: usize,
    pub(crate) first_value: usize,
}

pub(crate) struct RemoteEntities {
    /// This count of frames goes on while the run is frozen, as the exercise does.
    frame: u64,
    step_s: f64,
    schema: u32,
    last_id: u32,
    /// The rows, in rising order of id.
    rows: Vec<Row>,
    /// The row at which the next frame's slice starts.
    next_slice_row: usize,
    /// The next three arrays are indexed by cell.
    entities: Vec<RemoteEntity>,
    motions: Vec<Kinematics>,
    row_of_cell: Vec<u16>,
    free_cells: Vec<u16>,
    /// This map is never iterated, so its order cannot reach the simulation.
    cell_of_identity: HashMap<RemoteId, u16>,
    /// The cells of the near entities, in no order.
    near_cells: Vec<u16>,
    near_radius_m: f64,
    /// The sum of the entities' digests.
    digest: Digest,
    changes: ChangeLog,
    offsets: FrameOffsets,
    /// How many frames had been written when `offsets` last changed.
    offsets_changed_at: u64,
    /// A bit for each client slot from which reports have come.
    reporting_slots: u64,
}

impl RemoteEntities {
    /// Adds the remote entities' list of properties to `catalogue`. It does so even with a `capacity`
    /// of 0, so that a recording can be flown on from in an exercise.
    pub(crate) fn new(capacity: usize, step_s: f64, catalogue: &mut Catalogue) -> Self {
        Self {
            frame: 0,
            step_s,
            schema: catalogue.add_schema(Properties::infos()),
            last_id: EntityId::FIRST_REMOTE.0 - 1,
            rows: Vec::with_capacity(capacity),
            next_slice_row: 0,
            entities: vec![RemoteEntity::default(); capacity],
            motions: vec![Kinematics::default(); capacity],
            row_of_cell: vec![0; capacity],
            free_cells: (0..capacity as u16).rev().collect(),
            // A table that is at most half full makes room in place, and so never allocates.
            cell_of_identity: HashMap::with_capacity(2 * capacity + 2),
            near_cells: Vec::with_capacity(MAX_NEAR),
            near_radius_m: MAX_NEAR_RADIUS_M,
            digest: Digest::default(),
            changes: ChangeLog::new(capacity),
            offsets: FrameOffsets::default(),
            offsets_changed_at: 0,
            reporting_slots: 0,
        }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.entities.len()
    }

    pub(crate) fn count(&self) -> usize {
        self.rows.len()
    }

    /// The number of their list of properties in the catalogue.
    pub(crate) fn schema(&self) -> u32 {
        self.schema
    }

    /// How many values they have in a frame now.
    pub(crate) fn published_count(&self) -> usize {
        self.count() * FRAME_VALUES
    }

    pub(crate) fn max_published_count(&self) -> usize {
        self.capacity() * FRAME_VALUES
    }

    /// The room that they need in the journal.
    pub(crate) fn journal_bytes(&self, is_recorded: bool) -> u64 {
        let sample_bytes = size_of::<EntityState>() + FRAME_VALUES * size_of::<f64>();
        let samples = if is_recorded { JOURNALLED_SAMPLES } else { 0 };
        (self.capacity() * (JOURNALLED_REPORTS * size_of::<Report>() + samples * sample_bytes))
            as u64
    }

    fn row_of(&self, id: EntityId) -> Option<usize> {
        self.rows.binary_search_by_key(&id, |row| row.id).ok()
    }

    fn cell_of_row(&self, row: usize) -> usize {
        self.rows[row].cell.into()
    }

    pub(crate) fn contains(&self, id: EntityId) -> bool {
        self.row_of(id).is_some()
    }

    /// An entity's record, with its motion as it was last shown.
    pub(crate) fn state_of(&self, id: EntityId) -> Option<EntityState> {
        let cell = self.cell_of_row(self.row_of(id)?);
        let mut state = self.entities[cell].record;
        self.motions[cell].write_to(&mut state);
        Some(state)
    }

    /// The id and the last shown motion of each entity whose id is at least `first`, in rising order.
    pub(crate) fn shown_from(
        &self,
        first: EntityId,
    ) -> impl Iterator<Item = (EntityId, &Kinematics)> {
        let first_row = self.rows.partition_point(|row| row.id < first);
        self.rows[first_row..].iter().map(|row| (row.id, &self.motions[usize::from(row.cell)]))
    }

    /// An entity's motion in the present frame, even if it is not its turn to be moved.
    pub(crate) fn present_motion(&self, id: EntityId) -> Option<Kinematics> {
        let cell = self.cell_of_row(self.row_of(id)?);
        Some(self.entities[cell].motion_at(self.frame, self.step_s))
    }

    fn set_motion(&mut self, row: usize, motion: Kinematics) {
        let cell = self.cell_of_row(row);
        self.digest = self.digest + self.entities[cell].rehash(self.rows[row].id, &motion);
        self.motions[cell] = motion;
        self.changes.mark(row, RowPart::Motion);
    }

    fn set_near(&mut self, cell: u16, is_near: bool) {
        match self.near_cells.iter().position(|&near| near == cell) {
            Some(index) if !is_near => {
                self.near_cells.swap_remove(index);
            }
            None if is_near && self.near_cells.len() < MAX_NEAR => self.near_cells.push(cell),
            _ => {}
        }
    }

    /// Adds an entity, and returns its cell. It returns `None` if there is no room, if the entity is
    /// there already, or if `id` is not above all the others.
    fn add(&mut self, id: EntityId, track: Track, motion: Kinematics) -> Option<u16> {
        let identity = track.identity();
        if self.rows.last().is_some_and(|last| last.id >= id)
            || self.cell_of_identity.contains_key(&identity)
        {
            return None;
        }
        let cell = self.free_cells.pop()?;
        let row = self.rows.len();
        self.entities[usize::from(cell)] = RemoteEntity::new(id, self.schema, track, self.step_s);
        self.row_of_cell[usize::from(cell)] = row as u16;
        self.cell_of_identity.insert(identity, cell);
        self.rows.push(Row { id, cell, is_removed: false });
        self.changes.mark_rows(row..row + 1);
        self.set_motion(row, motion);
        Some(cell)
    }

    /// Brings one entity to the present frame, and returns where it then is.
    fn reckon(&mut self, row: usize) -> DVec3 {
        let cell = self.cell_of_row(row);
        let entity = &mut self.entities[cell];
        let motion = entity.motion_at(self.frame, self.step_s);
        if entity.reckon_parts(self.frame, self.step_s) {
            self.changes.mark(row, RowPart::Values);
        }
        self.set_motion(row, motion);
        motion.position_ecef_m
    }

    /// Runs one frame. `centre_ecef_m` is the point that entities may be near to.
    pub(crate) fn step(&mut self, centre_ecef_m: DVec3, store: &mut Store, outbox: &mut Outbox) {
        self.frame += 1;
        let count = self.rows.len();
        let mut removals = 0;
        for offset in 0..count.min(SLICE_ROWS) {
            let row = (self.next_slice_row + offset) % count;
            let cell = self.rows[row].cell;
            if !self.entities[usize::from(cell)].has_expired(self.frame, self.step_s) {
                let position_ecef_m = self.reckon(row);
                self.set_near(cell, position_ecef_m.distance(centre_ecef_m) < self.near_radius_m);
            } else if removals < MAX_REMOVALS_PER_FRAME {
                removals += 1;
                self.remove(row, store, outbox);
            }
        }
        self.next_slice_row = (self.next_slice_row + SLICE_ROWS) % count.max(1);
        if removals > 0 {
            self.compact_rows();
        }
        // With no more entities than one slice, all of them have just been reckoned.
        if count > SLICE_ROWS {
            self.reckon_near_entities();
        }
    }

    fn reckon_near_entities(&mut self) {
        for index in 0..self.near_cells.len() {
            let cell = usize::from(self.near_cells[index]);
            self.reckon(self.row_of_cell[cell].into());
        }
        let factor = if self.near_cells.len() > WANTED_NEAR {
            1.0 / NEAR_RADIUS_FACTOR
        } else {
            NEAR_RADIUS_FACTOR
        };
        self.near_radius_m =
            (self.near_radius_m * factor).clamp(MIN_NEAR_RADIUS_M, MAX_NEAR_RADIUS_M);
    }

    /// Frees an entity's cell and announces its removal. Its row stays until [`Self::compact_rows`].
    fn remove(&mut self, row: usize, store: &mut Store, outbox: &mut Outbox) {
        let Row { id, cell, .. } = self.rows[row];
        self.set_near(cell, false);
        let entity = &self.entities[usize::from(cell)];
        self.cell_of_identity.remove(&entity.identity());
        self.free_cells.push(cell);
        self.digest = self.digest - entity.digest;
        self.rows[row].is_removed = true;
        store.remove_entries_of(|owner| owner == id);
        outbox.send(&EntityRemoved { entity: id, name: entity.record.name });
    }

    /// Moves up all the rows that follow a removed one.
    fn compact_rows(&mut self) {
        let first_moved = self.rows.iter().position(|row| row.is_removed).unwrap_or(0);
        self.rows.retain(|row| !row.is_removed);
        for (index, row) in self.rows.iter().enumerate().skip(first_moved) {
            self.row_of_cell[usize::from(row.cell)] = index as u16;
        }
        self.changes.mark_rows(first_moved..self.rows.len());
    }

    /// Brings the remote entities in a frame block up to date, and returns their digest.
    pub(crate) fn write_frame(
        &mut self,
        frame: &mut FrameWriter<'_>,
        offsets: FrameOffsets,
    ) -> Digest {
        if self.offsets != offsets {
            self.offsets = offsets;
            self.offsets_changed_at = self.changes.frames_written();
        }
        // In a block that was written with other offsets, every row is in the wrong place.
        let has_other_offsets = self.changes.frames_written() - self.offsets_changed_at < frame.age;
        let age = if has_other_offsets { u64::MAX } else { frame.age };
        let records = &mut frame.entities[offsets.first_record..];
        let first_value_of = |row: usize| offsets.first_value + row * FRAME_VALUES;

        self.changes.visit_changed(RowPart::Record, self.count(), age, |row| {
            let cell = self.cell_of_row(row);
            let entity = &self.entities[cell];
            records[row] = EntityState { first_value: first_value_of(row) as u32, ..entity.record };
            self.motions[cell].write_to(&mut records[row]);
            // A row's identity changes only together with its record.
            frame.values[first_value_of(row) + Properties::COUNT] =
                entity.identity().to_frame_value();
        });
        self.changes.visit_changed(RowPart::Values, self.count(), age, |row| {
            let properties = self.entities[self.cell_of_row(row)].properties.as_array();
            frame.values[first_value_of(row)..][..Properties::COUNT].copy_from_slice(properties);
        });
        self.changes.visit_changed(RowPart::Motion, self.count(), age, |row| {
            self.motions[self.cell_of_row(row)].write_to(&mut records[row]);
        });
        self.changes.count_frame();
        self.digest
    }

    /// The digest that [`Self::write_frame`] last returned.
    pub(crate) fn digest(&self) -> Digest {
        self.digest
    }

    /// The digest that the entities would have with other properties. `select` is given each entity's
    /// values, and fills the vector with those to hash. This goes through every entity.
    pub(crate) fn digest_of_selected(&self, select: impl Fn(&[f64], &mut Vec<f64>)) -> Digest {
        let mut selected = Vec::new();
        let mut digest = Digest::default();
        for row in 0..self.count() {
            let cell = self.cell_of_row(row);
            select(self.entities[cell].properties.as_array(), &mut selected);
            digest =
                digest + self.entities[cell].digest_with_values(&selected, &self.motions[cell]);
        }
        digest
    }
}
