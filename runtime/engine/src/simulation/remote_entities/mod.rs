//! Other simulators' entities. They follow the local entities in each frame.
//!
//! A frame's work on them is bounded, however many there are. It moves those that have just been
//! reported, those that are nearest, and a slice of the rest in turn. It copies into a frame block
//! only what has changed since that block was last written. With thousands of them the time goes in
//! cache misses, so what is gone through often is kept in small arrays of its own.
//!
//! A paced loop does the rest between frames: keeping spare blocks up to date, and writing keyframes.

mod block_upkeep;
pub(crate) mod cells;
mod change_log;
mod entity;
mod frame_rows;
mod keyframe;
mod messages;
mod row_order;
pub(crate) mod snapshot;

use std::collections::HashMap;
use std::hint::black_box;

use cells::{CellChunk, Cells};
use change_log::Part;
use entity::{Properties, RemoteEntity, Track};
use frame_rows::{FrameRows, Order};
use glam::DVec3;
use ironbird_bus::FrameWriter;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::EntityRemoved;
use ironbird_world::property::Catalogue;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{RemoteId, Reports};
use keyframe::Keyframe;

use super::digest::Digest;
use super::outbox::Outbox;
use super::store::Store;

/// A frame holds each entity's properties, and after them its [`RemoteId`], which is no property.
pub(crate) const FRAME_VALUES: usize = Properties::COUNT + 1;
/// How many entities are reckoned in turn in each frame.
const SLICE_ENTITIES: usize = 96;
/// The entities within some radius of the first local one are near, and are reckoned in every frame.
/// The radius shrinks and grows, by a factor in each frame, until about this many are within it.
const WANTED_NEAR: usize = 16;
const MAX_NEAR: usize = 2 * WANTED_NEAR;
const MIN_NEAR_RADIUS_M: f64 = 50.0;
const MAX_NEAR_RADIUS_M: f64 = 20_000.0;
const NEAR_RADIUS_FACTOR: f64 = 1.002;
const MAX_REMOVALS_PER_FRAME: usize = 16;
/// When an entity leaves, the rows after it move up within the frame if they are no more than this.
const MAX_ROWS_CLOSED_UP_IN_FRAME: usize = 128;

/// How many rows frames need for `capacity` entities. The extra ones are for those that have left, so
/// that no newcomer has to wait for the rows to be closed up.
fn rows_for(capacity: usize) -> usize {
    if capacity == 0 { 0 } else { capacity + capacity / 16 + 4 * Reports::CAPACITY }
}

/// An entity that has not left.
#[derive(Clone, Copy)]
struct Member {
    id: EntityId,
    cell: u32,
}

pub(crate) struct RemoteEntities {
    /// This count of frames goes on while the run is frozen, as the exercise does.
    frame: u64,
    step_s: f64,
    schema: u32,
    last_id: u32,
    capacity: usize,
    /// How many rows there is memory for, once the host has run out of it.
    memory_limit: Option<usize>,
    /// The entities, in rising order of id.
    members: Vec<Member>,
    /// The index of the member at which the next frame's slice starts.
    next_slice: usize,
    cells: Cells,
    /// This map is never iterated, so its order cannot reach the simulation.
    cell_of_identity: HashMap<RemoteId, u32>,
    /// The near entities, in no order.
    near: Vec<Member>,
    near_radius_m: f64,
    /// The sum of the entities' digests.
    digest: Digest,
    frame_rows: FrameRows,
    /// The frame in which many rows were last closed up.
    closed_up_frame: u64,
    /// How many spare frame blocks are kept up to date.
    standby_blocks: usize,
    keyframe: Keyframe,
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
            capacity,
            memory_limit: None,
            members: Vec::with_capacity(capacity),
            next_slice: 0,
            cells: Cells::new(rows_for(capacity)),
            // A table that is at most half full makes room in place, and so never allocates.
            cell_of_identity: HashMap::with_capacity(2 * capacity + 2),
            near: Vec::with_capacity(MAX_NEAR),
            near_radius_m: MAX_NEAR_RADIUS_M,
            digest: Digest::default(),
            frame_rows: FrameRows::new(rows_for(capacity)),
            closed_up_frame: 0,
            standby_blocks: block_upkeep::MIN_STANDBY_BLOCKS,
            keyframe: Keyframe::new(capacity),
            reporting_slots: 0,
        }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    /// The most that [`Self::shown_count`] can be.
    pub(crate) fn row_capacity(&self) -> usize {
        rows_for(self.capacity)
    }

    /// How many rows there may be, on this host.
    fn row_limit(&self) -> usize {
        self.row_capacity().min(self.memory_limit.unwrap_or(usize::MAX))
    }

    pub(crate) fn count(&self) -> usize {
        self.members.len()
    }

    /// How many a frame shows. That includes those which have left and are flagged as removed.
    pub(crate) fn shown_count(&self) -> usize {
        self.frame_rows.count()
    }

    /// The number of their list of properties in the catalogue.
    pub(crate) fn schema(&self) -> u32 {
        self.schema
    }

    /// Whether the host has run out of memory.
    pub(crate) fn is_limited(&self) -> bool {
        self.memory_limit.is_some()
    }

    /// How many cells have memory.
    pub(crate) fn cell_room(&self) -> usize {
        self.cells.room()
    }

    pub(crate) fn add_cells(&mut self, chunk: CellChunk) {
        self.cells.add_chunk(chunk);
    }

    /// Whether one more message of reports could take more rows than the limit.
    fn is_nearly_full(&self) -> bool {
        self.shown_count() + Reports::CAPACITY > self.row_limit()
    }

    /// Whether a message of reports can be taken with no more memory than for `room` entities, and
    /// with no closing up.
    pub(crate) fn can_take_reports(&self, room: usize) -> bool {
        if self.is_nearly_full() {
            room >= self.row_limit() && self.shown_count() == self.count()
        } else {
            room >= self.shown_count() + Reports::CAPACITY
        }
    }

    fn cell_of(&self, id: EntityId) -> Option<u32> {
        let index = self.members.binary_search_by_key(&id, |member| member.id).ok()?;
        Some(self.members[index].cell)
    }

    pub(crate) fn contains(&self, id: EntityId) -> bool {
        self.cell_of(id).is_some()
    }

    /// An entity's record, with its motion as it was last shown.
    pub(crate) fn state_of(&self, id: EntityId) -> Option<EntityState> {
        let cell = self.cell_of(id)?;
        let mut state = self.cells.entity(cell).record;
        self.cells.motion(cell).write_to(&mut state);
        Some(state)
    }

    /// The id and the last shown motion of each entity whose id is at least `first`, in rising order.
    pub(crate) fn shown_from(
        &self,
        first: EntityId,
    ) -> impl Iterator<Item = (EntityId, &Kinematics)> {
        let start = self.members.partition_point(|member| member.id < first);
        self.members[start..].iter().map(|member| (member.id, self.cells.motion(member.cell)))
    }

    /// An entity's motion in the present frame, even if it is not its turn to be moved.
    pub(crate) fn present_motion(&self, id: EntityId) -> Option<Kinematics> {
        Some(self.cells.entity(self.cell_of(id)?).motion_at(self.frame, self.step_s))
    }

    fn set_motion(&mut self, Member { id, cell }: Member, motion: Kinematics) {
        self.digest = self.digest + self.cells.entity_mut(cell).rehash(id, &motion);
        *self.cells.motion_mut(cell) = motion;
        self.frame_rows.note_change(cell, Part::Motion);
    }

    fn is_near(&self, cell: u32) -> bool {
        self.near.iter().any(|near| near.cell == cell)
    }

    fn set_near(&mut self, member: Member, is_near: bool) {
        match self.near.iter().position(|near| near.cell == member.cell) {
            Some(index) if !is_near => {
                self.near.swap_remove(index);
            }
            None if is_near && self.near.len() < MAX_NEAR => self.near.push(member),
            _ => {}
        }
    }

    /// Adds an entity. It returns `None` if there is no room, if the entity is there already, or if `id`
    /// is not above all the others.
    fn add(&mut self, id: EntityId, track: Track, motion: Kinematics) -> Option<Member> {
        let identity = track.identity();
        if self.count() >= self.capacity.min(self.row_limit())
            || self.members.last().is_some_and(|last| last.id >= id)
            || self.cell_of_identity.contains_key(&identity)
        {
            return None;
        }
        if self.shown_count() >= self.row_limit() {
            self.close_up_rows();
        }
        let cell = self.cells.take();
        let entity = self.cells.entity_mut(cell);
        *entity = RemoteEntity::new(id, self.schema, track, self.step_s);
        entity.saved_keyframe = self.keyframe.number();
        let member = Member { id, cell };
        self.cell_of_identity.insert(identity, cell);
        self.members.push(member);
        self.frame_rows.push(cell);
        self.set_motion(member, motion);
        Some(member)
    }

    /// Brings one entity to the present frame, and returns where it then is.
    fn reckon(&mut self, member: Member) -> DVec3 {
        self.save_for_keyframe(member.cell);
        let entity = self.cells.entity_mut(member.cell);
        let motion = entity.motion_at(self.frame, self.step_s);
        if entity.reckon_parts(self.frame, self.step_s) {
            self.frame_rows.note_change(member.cell, Part::Values);
        }
        self.set_motion(member, motion);
        motion.position_ecef_m
    }

    /// The indices of the members whose turn it is in the next frame.
    fn slice(&self) -> impl Iterator<Item = usize> + use<> {
        let count = self.count();
        let start = self.next_slice % count.max(1);
        (start..count).chain(0..start).take(SLICE_ENTITIES)
    }

    /// Brings the entities that the next frame will move into the caches. This changes nothing.
    pub(crate) fn warm_up(&self) {
        for member in self.slice().map(|index| &self.members[index]).chain(&self.near) {
            black_box(self.cells.entity(member.cell).hot_fields());
            let motion = self.cells.motion(member.cell);
            black_box((motion.position_ecef_m.x, motion.body_rates_radps.z));
        }
    }

    /// Runs one frame. `centre_ecef_m` is the point that entities may be near to.
    pub(crate) fn step(&mut self, centre_ecef_m: DVec3, store: &mut Store, outbox: &mut Outbox) {
        self.frame += 1;
        let count = self.count();
        let mut leaving = [0; MAX_REMOVALS_PER_FRAME];
        let mut leaving_count = 0;
        for index in self.slice() {
            let member = self.members[index];
            if !self.cells.entity(member.cell).has_expired(self.frame, self.step_s) {
                let position_ecef_m = self.reckon(member);
                self.set_near(member, position_ecef_m.distance(centre_ecef_m) < self.near_radius_m);
            } else if leaving_count < MAX_REMOVALS_PER_FRAME {
                leaving[leaving_count] = index;
                leaving_count += 1;
                self.remove(member, store, outbox);
            }
        }
        self.next_slice = (self.next_slice + SLICE_ENTITIES) % count.max(1);
        if leaving_count > 0 {
            self.drop_members(&mut leaving[..leaving_count]);
        }
        // With no more entities than one slice, all of them have just been reckoned.
        if count > SLICE_ENTITIES {
            self.reckon_near_entities();
        }
    }

    fn reckon_near_entities(&mut self) {
        for index in 0..self.near.len() {
            self.reckon(self.near[index]);
        }
        let factor = if self.near.len() > WANTED_NEAR {
            1.0 / NEAR_RADIUS_FACTOR
        } else {
            NEAR_RADIUS_FACTOR
        };
        self.near_radius_m =
            (self.near_radius_m * factor).clamp(MIN_NEAR_RADIUS_M, MAX_NEAR_RADIUS_M);
    }

    /// Announces an entity's removal. It stays among the members until [`Self::drop_members`].
    fn remove(&mut self, member: Member, store: &mut Store, outbox: &mut Outbox) {
        self.save_for_keyframe(member.cell);
        self.set_near(member, false);
        let entity = self.cells.entity_mut(member.cell);
        entity.record.flags = EntityState::REMOVED | EntityState::HALTED;
        self.cell_of_identity.remove(&entity.identity());
        self.digest = self.digest - entity.digest;
        self.frame_rows.note_removal(member.cell);
        store.remove_entries_of(|owner| owner == member.id);
        outbox.send(&EntityRemoved { entity: member.id, name: entity.record.name });
    }

    /// Takes the members at `indices` out of the list. No other member is moved more than once.
    fn drop_members(&mut self, indices: &mut [usize]) {
        indices.sort_unstable();
        for (dropped_before, &index) in indices.iter().enumerate() {
            let end = indices.get(dropped_before + 1).copied().unwrap_or(self.members.len());
            self.members.copy_within(index + 1..end, index - dropped_before);
        }
        self.members.truncate(self.members.len() - indices.len());
        let is_quick = self.frame_rows.rows_to_close_up() <= Some(MAX_ROWS_CLOSED_UP_IN_FRAME);
        if is_quick && !self.frame_rows.is_closing_up() {
            self.close_up_rows();
        }
    }

    /// Takes the entities that have left out of the frames at once, however long that takes.
    pub(crate) fn close_up_rows(&mut self) {
        self.frame_rows.close_up(&mut self.cells);
    }

    /// From now on frames go into `block_count` blocks, of which none holds any remote entity yet.
    pub(crate) fn forget_blocks(&mut self, block_count: usize) {
        self.frame_rows.forget_blocks(block_count);
    }

    /// Brings the remote entities in a frame block up to date, and returns their digest. They are the
    /// frame's last entities, and have its last values.
    pub(crate) fn write_frame(&mut self, frame: &mut FrameWriter<'_>) -> Digest {
        if self.shown_count() > 0 {
            self.frame_rows.write(frame, Order::Shown, &self.cells, usize::MAX);
        }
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
        for &Member { cell, .. } in &self.members {
            let entity = self.cells.entity(cell);
            select(entity.properties.as_array(), &mut selected);
            digest = digest + entity.digest_with_values(&selected, self.cells.motion(cell));
        }
        digest
    }
}
