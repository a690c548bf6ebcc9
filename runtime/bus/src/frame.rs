//! The contents of a frame block, as a reader and as the loop see them.

use std::ops::Range;

use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::{Property, PropertyInfo};
use ironbird_world::remote::RemoteId;

use crate::frame_info::FrameInfo;
use crate::layout::shape::Shape;
use crate::segment::Segment;

/// One frame, read in place. The loop does not overwrite it for as long as this lives.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// The frame's sequence and time.
    pub info: &'a FrameInfo,
    /// Every entity, in rising order of id.
    pub entities: &'a [EntityState],
    /// The values of the stored properties. The simulation's come first, and each entity's start
    /// at its `first_value`.
    pub values: &'a [f64],
    /// The run that the frame belongs to.
    instance: u64,
    catalogue: &'a [PropertyInfo],
}

/// A block that the loop is filling. It still holds some older frame, so everything that has
/// changed since then must be written.
pub struct FrameWriter<'a> {
    /// Room for as many entities as were announced for this frame.
    pub entities: &'a mut [EntityState],
    /// Room for the values of those entities.
    pub values: &'a mut [f64],
    /// The number of the block. The remote entities of every frame start at the same place in it.
    pub block: usize,
}

impl<'a> Frame<'a> {
    /// Reads the frame in `block`.
    ///
    /// # Safety
    /// `block` must stay pinned for `'a`.
    pub(crate) unsafe fn pinned(segment: &'a Segment, block: usize) -> Self {
        let shape = segment.layout.shape;
        let offsets = segment.layout.frame_offsets(block);
        // SAFETY: the loop does not write a pinned block.
        unsafe {
            let info = &segment.plain::<FrameInfo>(offsets.info, 1)[0];
            let first_entity = info.first_entity.min(shape.entities.into()) as usize;
            let room = shape.entities as usize - first_entity;
            let records = offsets.entities + first_entity * size_of::<EntityState>();
            Self {
                info,
                entities: segment.plain(records, room.min(info.entity_count as usize)),
                values: segment
                    .plain(offsets.values, info.value_count.min(shape.values.into()) as usize),
                instance: segment.instance(),
                catalogue: segment.catalogue(),
            }
        }
    }

    /// The value of a property in this frame, or `None` if its entity has gone or the property was
    /// looked up in an earlier run. If the entity has been removed and created again under the same
    /// name, the value is the new entity's.
    pub fn value(&self, property: &Property) -> Option<f64> {
        let is_of_another_run = property.instance != 0 && property.instance != self.instance;
        if is_of_another_run {
            return None;
        }
        property
            .read(self.entities, self.values)
            .or_else(|| property.read_by_path(self.entities, self.values, self.catalogue))
    }

    /// The entity with this id, if the frame has one.
    pub fn entity(&self, id: EntityId) -> Option<&'a EntityState> {
        let index = self.entities.binary_search_by_key(&id, |entity| entity.id).ok()?;
        let entity = &self.entities[index];
        if entity.is_removed() { None } else { Some(entity) }
    }

    /// The entities, without those that [have left](EntityState::REMOVED).
    pub fn present_entities(&self) -> impl Iterator<Item = &'a EntityState> + Clone + use<'a> {
        self.entities.iter().filter(|entity| !entity.is_removed())
    }

    /// The identity that an entity of this frame has in its own simulator's protocol, or `None` if
    /// it is not a remote entity.
    #[doc(hidden)]
    pub fn remote_id(&self, entity: &EntityState) -> Option<RemoteId> {
        RemoteId::in_frame(entity, self.values, self.catalogue)
    }
}

/// How many entities a frame has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntityCount {
    /// The frame's writer rewrites all of them each time, so they may lie anywhere in the block.
    Any(usize),
    /// The remote entities start at a fixed place in the block, and the local ones end there. So no
    /// remote entity has to be moved when a local one comes or goes.
    Split {
        /// How many local entities there are.
        local: usize,
        /// How many remote entities there are.
        remote: usize,
    },
}

impl EntityCount {
    /// The indices of the entities' records in a block.
    pub(crate) fn records(self, shape: &Shape) -> Range<usize> {
        let first_remote = shape.first_remote_entity();
        match self {
            Self::Any(count) => 0..count,
            Self::Split { local, remote } => first_remote - local..first_remote + remote,
        }
    }

    /// How many remote entities the block needs room for.
    pub(crate) fn remote_room(self, shape: &Shape) -> usize {
        match self {
            Self::Any(count) => count.min(shape.remote_entities as usize),
            Self::Split { remote, .. } => remote,
        }
    }
}

impl<'a> FrameWriter<'a> {
    /// Lends out the part of `block` that `count` entities take.
    ///
    /// # Safety
    /// `block` must be locked and unpinned for `'a`.
    pub(crate) unsafe fn locked(segment: &'a Segment, block: usize, count: EntityCount) -> Self {
        let shape = &segment.layout.shape;
        let records = count.records(shape);
        assert!(records.end <= shape.entities as usize, "more entities than the bus holds");
        let offsets = segment.layout.frame_offsets(block);
        let first_record = offsets.entities + records.start * size_of::<EntityState>();
        let value_count = shape.value_count(count.remote_room(shape));
        // SAFETY: no reader has the block or can pin it, and the two parts do not overlap.
        unsafe {
            Self {
                entities: segment.plain_mut(first_record, records.len()),
                values: segment.plain_mut(offsets.values, value_count),
                block,
            }
        }
    }
}
