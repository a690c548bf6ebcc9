//! An entity in a formation: a follower, or the leader.

use glam::DVec3;
use ironbird_flight::values::{Handle, Layout};
use ironbird_world::entity::EntityId;

use crate::components::follower::ERROR_PROPERTY;
use crate::simulation::entities::Entities;
use crate::simulation::entities::entity::Entity;

pub(super) struct EntityMember {
    pub(super) id: EntityId,
    pub(super) name: String,
    /// The entity's `light.red`, `light.green` and `light.blue`, if it has all three.
    light: Option<[Handle; 3]>,
    /// A follower's `formation.error_m`.
    pub(super) error_m: Option<Handle>,
    /// Whether the hub sends orders for it to its node.
    pub(super) is_ordered: bool,
}

/// The property `name`, if it can hold any intensity from 0 to 1.
fn intensity_handle(layout: &Layout, name: &str) -> Option<Handle> {
    let index = layout.find(name).ok()?;
    let admits_all =
        [0.0, 0.5, 1.0].into_iter().all(|intensity| layout.properties[index].admits(intensity));
    if admits_all { Some(layout.handles[index]) } else { None }
}

fn light_handles(layout: &Layout) -> Option<[Handle; 3]> {
    Some([
        intensity_handle(layout, "light.red")?,
        intensity_handle(layout, "light.green")?,
        intensity_handle(layout, "light.blue")?,
    ])
}

impl EntityMember {
    pub(super) fn new(entity: &Entity, is_ordered: bool) -> Self {
        let layout = entity.properties().layout();
        Self {
            id: entity.id(),
            name: entity.state().name.to_string(),
            light: light_handles(layout),
            error_m: layout.find(ERROR_PROPERTY).ok().map(|index| layout.handles[index]),
            is_ordered,
        }
    }

    /// The member's entity, unless it has been removed or its outside model has gone silent.
    pub(super) fn present_entity<'a>(&self, entities: &'a Entities) -> Option<&'a Entity> {
        entities.get(self.id).filter(|entity| !entity.is_stale())
    }

    pub(super) fn set_light(&self, entity: &mut Entity, colour: DVec3) {
        let Some(handles) = self.light else { return };
        for (handle, intensity) in handles.into_iter().zip(colour.to_array()) {
            entity.properties_mut().values_mut()[handle] = intensity;
        }
    }
}
