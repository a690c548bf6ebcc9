//! What the store must know of entities in order to check a message.

use ironbird_world::entity::EntityId;

pub(crate) trait KnownEntities {
    /// Whether there is a local or a remote entity with this id.
    fn has_id(&self, id: EntityId) -> bool;

    /// Whether an entity, a swarm or a drone has this name, or a remote entity may come to have it.
    fn may_have_name(&self, name: &str) -> bool;
}
