//! Writes the entities' sections of a snapshot.

use glam::DVec3;
use ironbird_bus::ClientId;
use ironbird_world::Text;
use ironbird_world::message::Field;

use super::records::{ExternalRecord, FAILED_COMPONENTS, Identity, StreamRecord};
use crate::simulation::entities::Entities;
use crate::simulation::entities::entity::{Entity, Origin};
use crate::simulation::entities::state_stream::MAX_STREAMS;
use crate::simulation::properties::snapshot::{TABLE_FIELDS, max_values_bytes};
use crate::simulation::snapshot::draft::{DraftSize, DraftWriter};
use crate::simulation::snapshot::write::{
    MAX_RECORD_BYTES, WriteResult, write_record, write_records,
};

fn external_record(entity: &Entity) -> Option<ExternalRecord> {
    let external = entity.external?;
    Some(ExternalRecord {
        entity: entity.id(),
        owner: external.owner.map(ClientId::to_bits),
        placement: external.placement,
        silent_s: external.silent_s,
        effectors: external.effector_bits,
        air_data: external.air_data.map(|air_data| air_data.to_array().into()),
    })
}

impl Entities {
    /// How many fields [`Self::write_snapshot`] writes.
    pub(crate) const SNAPSHOT_FIELDS: usize = 3;

    /// The highest id that an entity has had.
    pub(crate) fn last_id(&self) -> u32 {
        self.last_id
    }

    /// The most that the entities can take in a snapshot.
    pub(crate) fn draft_size(&self) -> DraftSize {
        let mut size = DraftSize {
            bytes: (self.capacity + MAX_STREAMS) * MAX_RECORD_BYTES,
            // An entity that was created during the run also has the values of its start.
            sets: 2 * self.capacity,
            values: 2 * self.max_size_of_created(|pool| pool.blank_values.len()),
            set_bytes: self
                .pools
                .iter()
                .map(|pool| max_values_bytes(&pool.layout))
                .max()
                .unwrap_or(0),
        };
        size.bytes += 2 * self.max_size_of_created(|pool| max_values_bytes(&pool.layout));
        for Entity { properties, .. } in self.scenario_entities() {
            let set_bytes = max_values_bytes(properties.layout());
            size.bytes += set_bytes;
            size.set_bytes = size.set_bytes.max(set_bytes);
            size.values += properties.values().len();
        }
        size
    }

    pub(crate) fn write_snapshot(&self, draft: &mut DraftWriter<'_>) -> WriteResult {
        let writer = &mut draft.writer;
        let streams = self.streams.iter().map(|stream| StreamRecord {
            client: stream.recipient.to_bits(),
            entity: stream.entity,
            rate: stream.messages_per_frame,
            owed: stream.owed,
        });
        write_records(writer, "streams", streams)?;
        write_records(writer, "external", self.active.iter().filter_map(external_record))?;
        writer.text("entities")?;
        writer.items(self.active.len())?;
        for entity in &self.active {
            self.write_entity(draft, entity)?;
        }
        Ok(())
    }

    fn identity_of(&self, entity: &Entity) -> Identity {
        let state = &entity.state;
        let mut identity = Identity {
            id: state.id,
            name: state.name,
            display_name: state.display_name,
            parent: state.parent,
            damage: state.damage(),
            r#type: None,
            scenario_type: None,
            position_ecef_m: None,
            attitude_xyz: None,
            attitude_w: None,
        };
        let type_name = |type_index: usize| Some(Text::clipped(&self.pools[type_index].type_name));
        match entity.origin {
            Origin::Pool { type_index } => identity.r#type = type_name(type_index),
            Origin::Scenario { type_index } => identity.scenario_type = type_name(type_index),
            Origin::Object => {
                let [x, y, z, w] = state.ecef_from_body;
                identity.position_ecef_m = Some(state.position());
                identity.attitude_xyz = Some(DVec3::new(x, y, z));
                identity.attitude_w = Some(w);
            }
        }
        identity
    }

    fn write_entity(&self, draft: &mut DraftWriter<'_>, entity: &Entity) -> WriteResult {
        let writer = &mut draft.writer;
        let failed =
            (0_u16..).zip(&entity.components).filter(|(_, component)| component.has_failed);
        let failed_count = failed.clone().count();
        // The scenario gives the start of its own entities, but nothing else gives that of a created one.
        let has_start = matches!(entity.origin, Origin::Pool { .. });
        writer.fields(1 + TABLE_FIELDS + usize::from(failed_count > 0) + usize::from(has_start))?;
        write_record(writer, "identity", &self.identity_of(entity))?;
        if failed_count > 0 {
            writer.text(FAILED_COMPONENTS)?;
            writer.items(failed_count)?;
            for (index, _) in failed {
                index.write(writer)?;
            }
        }
        entity.properties.write_snapshot(draft)?;
        if has_start {
            draft.values("start", entity.properties.layout(), entity.properties.initial())?;
        }
        Ok(())
    }
}
