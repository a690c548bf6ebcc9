//! The contents of a frame block, as a reader and as the loop see them.

use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::property::{Property, PropertyInfo};
use ironbird_world::remote::RemoteId;

use crate::frame_info::FrameInfo;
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
    /// Room for as many values as the bus holds.
    pub values: &'a mut [f64],
    /// How many frames ago the block was last written, or `u64::MAX` if it never was.
    pub age: u64,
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
            let entity_count = info.entity_count.min(shape.entities.into()) as usize;
            Self {
                info,
                entities: segment.plain(offsets.entities, entity_count),
                values: segment.plain(offsets.values, shape.values as usize),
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
        Some(&self.entities[index])
    }

    /// The identity that an entity of this frame has in its own simulator's protocol, or `None` if
    /// it is not a remote entity.
    #[doc(hidden)]
    pub fn remote_id(&self, entity: &EntityState) -> Option<RemoteId> {
        RemoteId::in_frame(entity, self.values, self.catalogue)
    }
}

impl<'a> FrameWriter<'a> {
    /// Writes `info` into `block`, and lends out the rest of the block.
    ///
    /// # Safety
    /// `block` must be locked and unpinned for `'a`.
    pub(crate) unsafe fn locked(segment: &'a Segment, block: usize, info: FrameInfo) -> Self {
        let shape = segment.layout.shape;
        assert!(info.entity_count <= shape.entities.into(), "more entities than the bus holds");
        let offsets = segment.layout.frame_offsets(block);
        // SAFETY: no reader has the block or can pin it, and the three parts do not overlap.
        unsafe {
            let old_info = std::mem::replace(&mut segment.plain_mut(offsets.info, 1)[0], info);
            let age = match old_info.sequence {
                0 => u64::MAX,
                old_sequence => info.sequence.wrapping_sub(old_sequence),
            };
            Self {
                entities: segment.plain_mut(offsets.entities, info.entity_count as usize),
                values: segment.plain_mut(offsets.values, shape.values as usize),
                age,
            }
        }
    }
}
