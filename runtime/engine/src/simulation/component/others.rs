//! What a component sees of the other entities.

use glam::DVec3;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::reckoning::Kinematics;

use crate::simulation::entities::entity::Entity;
use crate::simulation::remote_entities::RemoteEntities;

/// Where another entity is, and how it moves.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OtherEntity {
    /// The entity's id.
    pub id: EntityId,
    /// The position of its centre of gravity.
    pub position_ecef_m: DVec3,
    /// Its velocity relative to the Earth.
    pub velocity_ecef_mps: DVec3,
}

impl OtherEntity {
    fn local(entity: &Entity) -> Self {
        let state: &EntityState = entity.state();
        let is_still = entity.is_halted() || entity.is_stale();
        Self {
            id: state.id,
            position_ecef_m: state.position(),
            velocity_ecef_mps: if is_still { DVec3::ZERO } else { state.velocity_ecef_mps.into() },
        }
    }

    fn remote(id: EntityId, motion: &Kinematics) -> Self {
        Self {
            id,
            position_ecef_m: motion.position_ecef_m,
            velocity_ecef_mps: motion.velocity_ecef_mps,
        }
    }
}

/// Every local and remote entity except the component's own. Drones of swarms and shows are not
/// among them.
pub struct Others<'a> {
    /// The local entities whose ids are below that of the component's entity.
    pub(crate) earlier: &'a [Entity],
    /// The local entities whose ids are above it.
    pub(crate) later: &'a [Entity],
    pub(crate) remotes: &'a RemoteEntities,
}

fn local_from(entities: &[Entity], first: EntityId) -> &[Entity] {
    &entities[entities.partition_point(|entity| entity.id() < first)..]
}

impl Others<'_> {
    /// The entities whose ids are at least `first`, in rising order of id. There may be thousands,
    /// so go through a few in each frame. A distant remote entity is given as frames show it, which
    /// can be some frames old.
    pub fn starting_at(&self, first: EntityId) -> impl Iterator<Item = OtherEntity> {
        let local = local_from(self.earlier, first).iter().chain(local_from(self.later, first));
        let remote = self.remotes.shown_from(first);
        local
            .map(OtherEntity::local)
            .chain(remote.map(|(id, motion)| OtherEntity::remote(id, motion)))
    }

    /// One entity as it is in this very frame, or `None` if it has gone.
    pub fn get(&self, id: EntityId) -> Option<OtherEntity> {
        if id.is_remote() {
            return Some(OtherEntity::remote(id, &self.remotes.present_motion(id)?));
        }
        self.starting_at(id).next().filter(|other| other.id == id)
    }
}
