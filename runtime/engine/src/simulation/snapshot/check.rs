//! Whether a snapshot fits this simulation.

use glam::DQuat;
use ironbird_flight::Signals;
use ironbird_world::entity::{EntityId, valid_name};
use ironbird_world::message::{Message, Reader, WireError};
use ironbird_world::store::is_valid_key;

use super::super::board::Board;
use super::super::elements::MAX_STREAMS;
use super::super::entity::Entity;
use super::read::{Read, ensure, entities, items, read_values, records, section};
use super::{Clock, Hold, Identity, Restoring, Simulation, Stored, Streamed, is_of_world};

fn check_holds(map: &Reader<'_>) -> Read {
    records::<Hold>(map, "holds")?.try_for_each(|hold| hold.map(drop))?;
    items(map, "automatic")?.try_for_each(|name| name?.text().map(drop))
}

impl Identity {
    pub(super) fn attitude(&self) -> Option<DQuat> {
        Some(DQuat::from_vec4(self.attitude_xyz?.extend(self.attitude_w?)))
    }
}

impl Simulation {
    pub(super) fn stock_of(&self, identity: &Identity) -> Option<usize> {
        self.stocks.iter().position(|stock| {
            Some(stock.name.as_str()) == identity.r#type.as_ref().map(|name| name.as_str())
        })
    }

    pub(super) fn is(&self, entity: &Entity, identity: &Identity) -> bool {
        (entity.state.id, entity.state.name) == (identity.id, identity.name)
            && entity.vehicle.is_none() == identity.position_ecef_m.is_some()
            && entity.stock.map(|stock| self.stocks[stock].name.as_str())
                == identity.r#type.as_ref().map(|name| name.as_str())
    }

    /// How many of the entities that there have been are the scenario's. They have the first ids.
    fn own_count(&self) -> usize {
        let is_own = |entity: &&Entity| entity.vehicle.is_some() && entity.stock.is_none();
        self.entities.iter().filter(is_own).count() + self.retired.len()
    }

    fn check_entity(&mut self, identity: &Identity, map: &Reader<'_>, own_count: usize) -> Read {
        check_holds(map)?;
        let created = identity.position_ecef_m.is_some() || identity.r#type.is_some();
        ensure(
            valid_name(identity.name.as_str()).is_some()
                && created == (identity.id.0 as usize > own_count),
        )?;
        let (layout, blank, sets): (_, _, &[&str]) = if let Some(position) =
            identity.position_ecef_m
        {
            let placed = (1e6..1e10).contains(&position.length()) && identity.r#type.is_none();
            ensure(placed && identity.attitude().is_some_and(DQuat::is_normalized))?;
            return read_values(map, "now", &self.empty, &mut []);
        } else if created {
            let number = self.stock_of(identity).ok_or(WireError::Malformed)?;
            let stock = &self.stocks[number];
            self.snapshots.needed[number] += 1;
            ensure(self.snapshots.needed[number] <= stock.count)?;
            (&stock.layout, &stock.blank, &["start", "now"])
        } else {
            let present = self.place_of(identity.id).map(|place| &self.entities[place]);
            let own = present.into_iter().chain(&self.retired).find(|own| self.is(own, identity));
            let Board { layout, initial, .. } = &own.ok_or(WireError::Malformed)?.board;
            (layout, initial, &["now"])
        };
        let values = &mut self.scratch[..blank.len()];
        values.copy_from_slice(blank);
        sets.iter().try_for_each(|key| {
            read_values(map, key, layout, values)?;
            ensure(Signals::of(values).body.is_credible())
        })
    }

    pub(super) fn check_snapshot(&mut self, snapshot: &Reader<'_>, how: Restoring) -> Read<Clock> {
        let clock = Clock::read_fields(&mut section(snapshot, "clock")?)?;
        ensure(clock.rate_hz == self.rate_hz && clock.frame.max(clock.elapsed_frames) < 1 << 53)?;
        let sim = section(snapshot, "sim")?;
        check_holds(&sim)?;
        self.scratch[..self.board.initial.len()].copy_from_slice(&self.board.initial);
        read_values(&sim, "now", &self.board.layout, &mut self.scratch)?;
        ensure(self.admits_helms(&self.scratch))?;
        let (mut last, mut count, own_count) = (EntityId::SIM, 0, self.own_count());
        // An entity that it lacks must have been removed, and not merely be new to the scenario.
        ensure(clock.last_id as usize >= own_count && clock.last_id < EntityId::FIRST_DRONE.0)?;
        self.snapshots.needed.fill(0);
        for entity in entities(snapshot)? {
            let (identity, map) = entity?;
            count += 1;
            ensure(
                last < identity.id && identity.id.0 <= clock.last_id && count <= self.most_entities,
            )?;
            last = identity.id;
            self.check_entity(&identity, &map, own_count)?;
        }
        let kept = self
            .shared
            .store
            .iter()
            .filter(|(entry, _)| how == Restoring::World && !is_of_world(entry.entity));
        let mut entries = kept.count();
        for stored in records::<Stored>(snapshot, "stored")? {
            let Stored { entity, key, .. } = stored?;
            entries += usize::from(how == Restoring::Exactly || is_of_world(entity));
            ensure(is_valid_key(key.as_str()) && entries <= self.shared.store.places())?;
        }
        let mut streams = records::<Streamed>(snapshot, "streams")?.enumerate();
        streams.try_for_each(|(number, stream)| stream.and(ensure(number < MAX_STREAMS)))?;
        if let Some(swarms) = &mut self.swarms {
            ensure(
                swarms.take_state(section(snapshot, ironbird_world::snapshot::DRONES)?.text()?),
            )?;
        }
        Ok(clock)
    }
}
