//! Restores the entities from a snapshot that has been checked.

use ironbird_bus::ClientId;
use ironbird_flight::ExternalAirData;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::{EntityChanged, EntityDiscovered};

use super::check::{SavedEntities, SavedEntity};
use super::records::{Identity, StreamRecord};
use crate::simulation::entities::Entities;
use crate::simulation::entities::entity::{Entity, Origin};
use crate::simulation::entities::external_model::ExternalModel;
use crate::simulation::entities::state_stream::StateStream;
use crate::simulation::services::Services;
use crate::simulation::snapshot::read::{Mismatch, ReadResult, RestoreScope};

/// Gives an entity its saved values and pose.
fn restore_values(
    entity: &mut Entity,
    saved: &SavedEntity,
    scope: RestoreScope,
    services: &mut Services<'_>,
) {
    entity.reset_components(services);
    entity.count_placement();
    if let Some(start) = &saved.start {
        entity.properties.initial_mut().copy_from_slice(start);
    }
    entity.properties.restore(&saved.table, scope);
    if let Some(vehicle) = &entity.vehicle {
        vehicle.apply_type_mass(entity.properties.initial_mut());
        vehicle.apply_type_mass(entity.properties.values_mut());
    }
    for (index, component) in (0..).zip(&mut entity.components) {
        component.has_failed |= saved.failed_components.binary_search(&index).is_ok();
    }
    if let Some(position_ecef_m) = saved.identity.position_ecef_m
        && let Some(attitude) = saved.identity.attitude()
    {
        entity.state.position_ecef_m = position_ecef_m.into();
        entity.state.ecef_from_body = attitude.into();
    } else {
        entity.update_motion(services.world);
    }
}

impl Entities {
    pub(crate) fn restore(
        &mut self,
        snapshot: &SavedEntities,
        scope: RestoreScope,
        services: &mut Services<'_>,
    ) -> ReadResult {
        self.remove_unsaved(&snapshot.entities, services);
        for (index, saved) in snapshot.entities.iter().enumerate() {
            self.restore_entity(index, saved, scope, services)?;
        }
        // Parents are set once all are there, and in the way that refuses a cycle.
        for SavedEntity { identity, .. } in &snapshot.entities {
            self.set_parent(identity.id, identity.parent);
        }
        match scope {
            // The present clients may know of later ids, which must never be given again.
            RestoreScope::World => self.last_id = self.last_id.max(snapshot.last_id),
            RestoreScope::Everything => {
                self.last_id = snapshot.last_id;
                self.restore_clients(snapshot)?;
            }
        }
        Ok(())
    }

    /// Whether `entity` is the one that a snapshot saved under `identity`.
    fn has_identity(&self, entity: &Entity, identity: &Identity) -> bool {
        let pool_name = match entity.origin {
            Origin::Pool { type_index } => Some(self.pools[type_index].type_name.as_str()),
            Origin::Object | Origin::Scenario { .. } => None,
        };
        entity.id() == identity.id
            && entity.state.name == identity.name
            && entity.is_vehicle() != identity.is_object()
            && pool_name == identity.pool_name()
    }

    /// Removes the entities that the snapshot does not have. Both lists rise by id.
    fn remove_unsaved(&mut self, saved: &[SavedEntity], services: &mut Services<'_>) {
        let mut identities = saved.iter().map(|saved| &saved.identity).peekable();
        let mut index = 0;
        while let Some(entity) = self.active.get(index) {
            while identities.next_if(|identity| identity.id < entity.id()).is_some() {}
            if identities.peek().is_some_and(|identity| self.has_identity(entity, identity)) {
                index += 1;
            } else {
                self.remove(index, services);
            }
        }
    }

    /// Finds an entity for an identity that is not there now.
    fn recreate(&mut self, identity: &Identity, services: &mut Services<'_>) -> Option<Entity> {
        let state = EntityState { id: identity.id, name: identity.name, ..Default::default() };
        if identity.is_object() {
            return Some(Entity::object(state, &self.empty_layout));
        }
        if let Some(pool_name) = identity.pool_name() {
            let pool = self.pools.iter_mut().find(|pool| pool.type_name == pool_name)?;
            let mut spare = pool.spares.pop()?;
            spare.renew(state, &pool.blank_values, services);
            return Some(spare);
        }
        let retired_index = self.retired.iter().position(|entity| entity.id() == identity.id)?;
        let mut entity = self.retired.swap_remove(retired_index);
        entity.properties.release_controls(|_| true);
        Some(entity)
    }

    /// Makes the entity at `index` the saved one, and announces what has changed. It is left with no parent.
    fn restore_entity(
        &mut self,
        index: usize,
        saved: &SavedEntity,
        scope: RestoreScope,
        services: &mut Services<'_>,
    ) -> ReadResult {
        let identity = &saved.identity;
        let is_new = self.active.get(index).is_none_or(|present| present.id() != identity.id);
        if is_new {
            let entity = self.recreate(identity, services).ok_or_else(Mismatch::malformed)?;
            self.active.insert(index, entity);
        }
        let entity = &mut self.active[index];
        // A rerun starts from a snapshot, and must raise no message that the recorded run did not.
        let is_users_restore = scope == RestoreScope::World;
        if is_users_restore && !is_new {
            entity.call_components(0.0, services, |component, context| {
                component.before_jump(context)
            });
        }
        restore_values(entity, saved, scope, services);

        let state = &mut entity.state;
        let before = EntityChanged::from(&*state);
        state.display_name = identity.display_name;
        state.damage = identity.damage as u16;
        state.parent = identity.parent;
        let after = EntityChanged::from(&*state);
        if is_new {
            services.outbox.send(&EntityDiscovered::from(&*state));
        } else if after != before {
            services.outbox.send(&after);
        }
        state.parent = EntityId::SIM;
        if is_users_restore {
            entity.call_components(0.0, services, |component, context| {
                component.after_restore(context)
            });
        }
        Ok(())
    }

    /// Restores what the snapshot's own clients had: their outside models and their state streams.
    fn restore_clients(&mut self, snapshot: &SavedEntities) -> ReadResult {
        self.forget_all_clients();
        for record in &snapshot.externals {
            let entity = self
                .get_mut(record.entity)
                .filter(|entity| entity.is_vehicle())
                .ok_or_else(Mismatch::malformed)?;
            entity.external = Some(ExternalModel {
                owner: record.owner.map(ClientId::from_bits),
                placement: record.placement,
                silent_s: record.silent_s,
                effector_bits: record.effectors,
                air_data: record
                    .air_data
                    .and_then(|saved| ExternalAirData::new(saved.x, saved.y, saved.z)),
            });
        }
        for &StreamRecord { client, entity, rate, owed } in &snapshot.streams {
            self.streams.push(StateStream {
                recipient: ClientId::from_bits(client),
                entity,
                messages_per_frame: rate,
                owed,
            });
        }
        Ok(())
    }
}
