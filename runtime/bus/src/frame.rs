//! The contents of a frame block.

use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::{Property, PropertyInfo};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::layout::BlockHeader;
use crate::protocol::log::Cursor;
use crate::segment::Segment;

/// What a frame says about itself.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct FrameInfo {
    /// Counts published frames from 1. Unlike `sim.frame` it goes on while frozen.
    pub sequence: u64,
    /// When the frame was due, on the monotonic clock.
    pub deadline_ns: u64,
    /// The journal's position and next number once this frame's inputs were in it.
    pub(crate) journal_end: [u64; 2],
    pub(crate) entity_count: u64,
}

impl FrameInfo {
    pub(crate) fn journal_end(&self) -> Cursor {
        let [position, number] = self.journal_end;
        Cursor { position, number }
    }
}

/// One frame, read in place. The loop leaves it alone for as long as this lives.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// Its sequence and time.
    pub info: &'a FrameInfo,
    /// Every entity, in rising order of id.
    pub entities: &'a [EntityState],
    /// The stored properties: the simulation's, then each entity's from its `first_value`.
    pub values: &'a [f64],
    instance: u64,
    catalogue: &'a [PropertyInfo],
}

/// A block that the loop is filling. It holds some older frame, so all that counts must be written.
pub struct FrameWriter<'a> {
    /// As many as were announced.
    pub entities: &'a mut [EntityState],
    /// As many as the bus has room for.
    pub values: &'a mut [f64],
    /// How many frames ago it was last written. One that never was is older than any frame.
    pub age: u64,
}

/// The offsets of a block's info, entities and values.
fn offsets(segment: &Segment, block: usize) -> [usize; 3] {
    let info = segment.layout.block(block) + size_of::<BlockHeader>();
    let entities = info + size_of::<FrameInfo>();
    [info, entities, entities + segment.layout.shape.entities as usize * size_of::<EntityState>()]
}

impl<'a> Frame<'a> {
    /// # Safety
    /// `block` must stay pinned for `'a`.
    pub(crate) unsafe fn pinned(segment: &'a Segment, block: usize) -> Self {
        let shape = segment.layout.shape;
        let [info, entities, values] = offsets(segment, block);
        // SAFETY: the loop does not write a pinned block.
        unsafe {
            let info = &segment.plain::<FrameInfo>(info, 1)[0];
            let count = info.entity_count.min(shape.entities.into()) as usize;
            let values = segment.plain(values, shape.values as usize);
            Self {
                info,
                entities: segment.plain(entities, count),
                values,
                instance: segment.instance(),
                catalogue: segment.catalogue(),
            }
        }
    }

    /// A property's value, unless its entity has gone or it was found in an earlier run. If its
    /// entity has been removed and created again, it is the new one's.
    pub fn value(&self, property: &Property) -> Option<f64> {
        if ![0, self.instance].contains(&property.instance) {
            return None;
        }
        property
            .read(self.entities, self.values)
            .or_else(|| property.read_of_namesake(self.entities, self.values, self.catalogue))
    }

    /// The entity with this id.
    pub fn entity(&self, id: EntityId) -> Option<&'a EntityState> {
        let index = self.entities.binary_search_by_key(&id, |entity| entity.id).ok()?;
        Some(&self.entities[index])
    }

    pub(crate) fn journal_end(&self) -> Cursor {
        self.info.journal_end()
    }
}

impl<'a> FrameWriter<'a> {
    /// # Safety
    /// `block` must be locked and unpinned for `'a`.
    pub(crate) unsafe fn locked(segment: &'a Segment, block: usize, info: FrameInfo) -> Self {
        let shape = segment.layout.shape;
        assert!(info.entity_count <= shape.entities.into(), "more entities than the bus holds");
        let [info_at, entities, values] = offsets(segment, block);
        // SAFETY: no reader has the block or can pin it, and the three parts do not overlap.
        unsafe {
            let older = std::mem::replace(&mut segment.plain_mut(info_at, 1)[0], info);
            Self {
                age: match older.sequence {
                    0 => u64::MAX,
                    written => info.sequence.wrapping_sub(written),
                },
                entities: segment.plain_mut(entities, info.entity_count as usize),
                values: segment.plain_mut(values, shape.values as usize),
            }
        }
    }
}
