//! Whether a snapshot fits this simulation.

use glam::DQuat;
use ironbird_flight::Signals;
use ironbird_world::Text;
use ironbird_world::entity::{EntityId, valid_name};
use ironbird_world::message::{Message, Reader};
use ironbird_world::property::Kind;
use ironbird_world::snapshot::DRONES;
use ironbird_world::store::is_valid_key;

use super::super::elements::MAX_STREAMS;
use super::super::entity::Entity;
use super::read::{
    Read, Unfit, ensure, ensure_field, entities, items, read_values, records, section,
};
use super::{Clock, Hold, Identity, Restoring, Simulation, Stored, Streamed, is_of_world};

fn check_holds(map: &Reader<'_>) -> Read {
    records::<Hold>(map, "holds")?.try_for_each(|hold| hold.map(drop))?;
    items(map, "automatic")?.try_for_each(|name| Ok(name?.text().map(drop)?))
}

/// The ranks of an entity's components that have failed.
pub(super) fn failed_components(map: &Reader<'_>) -> impl Iterator<Item = Read<usize>> {
    let ranks = items(map, "failed_components").into_iter().flatten();
    ranks.map(|rank| Ok(rank?.field::<u16>("failed_components")?.into()))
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
        self.entities.iter().filter(|entity| entity.is_the_scenarios()).count() + self.retired.len()
    }

    fn check_motion(&self, length: usize, how: Restoring) -> Read {
        let signals = Signals::of(&self.scratch[..length]);
        match how {
            Restoring::Exactly => ensure_field("state.body", signals.body.is_credible()),
            Restoring::World => {
                signals.implausible(&self.world).map_or(Ok(()), |name| Err(Unfit::at(name)))
            }
        }
    }

    fn check_created(&mut self, identity: &Identity, map: &Reader<'_>, how: Restoring) -> Read {
        let number = self.stock_of(identity).ok_or(Unfit::at("type"))?;
        self.snapshots.needed[number] += 1;
        ensure_field("type", self.snapshots.needed[number] <= self.stocks[number].count)?;
        let length = self.stocks[number].blank.len();
        self.scratch[..length].copy_from_slice(&self.stocks[number].blank);
        for key in ["start", "now"] {
            read_values(map, key, &self.stocks[number].layout, &mut self.scratch[..length], how)?;
            self.check_motion(length, how)?;
        }
        Ok(())
    }

    fn check_own(&mut self, identity: &Identity, map: &Reader<'_>, how: Restoring) -> Read {
        let present = self.place_of(identity.id).map(|place| &self.entities[place]);
        let own = present.into_iter().chain(&self.retired).find(|own| self.is(own, identity));
        let own = own.ok_or(Unfit::at("name"))?;
        let type_name = own.of_type.map(|stock| Text::clipped(&self.stocks[stock].name));
        if how == Restoring::World && identity.scenario_type.is_some() {
            ensure_field("type", identity.scenario_type == type_name)?;
        }

        let length = own.board.initial.len();
        let values = &mut self.scratch[..length];
        values.copy_from_slice(&own.board.initial);
        let read = read_values(map, "now", &own.board.layout, values, how);
        // A snapshot that does not name the type is of another if it has another mass.
        if how == Restoring::World
            && identity.scenario_type.is_none()
            && own.vehicle.as_ref().is_some_and(|vehicle| vehicle.has_fixed_mass())
        {
            let [theirs, ours] =
                [&*values, &own.board.initial].map(|values| Signals::of(values).dry_mass_kg());
            ensure_field("state.dry_mass_kg", theirs == ours)?;
        }
        read?;
        self.check_motion(length, how)
    }

    fn check_entity(
        &mut self,
        identity: &Identity,
        map: &Reader<'_>,
        own_count: usize,
        how: Restoring,
    ) -> Read {
        check_holds(map)?;
        failed_components(map).try_for_each(|rank| rank.map(drop))?;
        let created = identity.position_ecef_m.is_some() || identity.r#type.is_some();
        ensure_field("name", valid_name(identity.name.as_str()).is_some())?;
        ensure_field("name", created == (identity.id.0 as usize > own_count))?;
        if let Some(position) = identity.position_ecef_m {
            ensure_field(
                "position_ecef_m",
                (1e6..1e10).contains(&position.length()) && identity.r#type.is_none(),
            )?;
            ensure_field("attitude_xyz", identity.attitude().is_some_and(DQuat::is_normalized))?;
            read_values(map, "now", &self.empty, &mut [], how)
        } else if created {
            self.check_created(identity, map, how)
        } else {
            self.check_own(identity, map, how)
        }
    }

    fn check_sim(&mut self, snapshot: &Reader<'_>, how: Restoring) -> Read {
        let sim = section(snapshot, "sim")?;
        check_holds(&sim)?;
        let layout = &self.board.layout;
        self.scratch[..self.board.initial.len()].copy_from_slice(&self.board.initial);
        read_values(&sim, "now", layout, &mut self.scratch, how)?;
        for (info, &slot) in layout.properties.iter().zip(&layout.slots) {
            // The built-in whole numbers that have no range are counts.
            let is_count = info.kind() == Kind::Integer && info.min == f64::MIN;
            ensure_field(info.name.as_str(), !is_count || self.scratch[slot] >= 0.0)?;
        }
        self.implausible_helm(&self.scratch).map_or(Ok(()), |path| Err(Unfit(path)))
    }

    /// An older snapshot does not say which world it is of.
    fn check_world(&self, clock: &Clock) -> Read {
        let site = self.world.terrain.site();
        let agrees =
            |theirs: Option<f64>, ours: f64| theirs.is_none_or(|own| (own - ours).abs() < 1e-9);
        ensure_field(
            "earth",
            clock.earth.is_none_or(|own| own.as_str() == self.world.earth.name()),
        )?;
        ensure_field("latitude_deg", agrees(clock.latitude_deg, site.latitude_deg))?;
        ensure_field("longitude_deg", agrees(clock.longitude_deg, site.longitude_deg))?;
        ensure_field(
            "show",
            clock.show_checksum.is_none() || clock.show_checksum == self.snapshots.show_checksum,
        )
    }

    /// `self.snapshots.owner` is then whose field an error names.
    pub(super) fn check_snapshot(&mut self, snapshot: &Reader<'_>, how: Restoring) -> Read<Clock> {
        self.snapshots.owner = Text::clipped("sim");
        let clock = Clock::read_fields(&mut section(snapshot, "clock")?)?;
        ensure_field("rate_hz", clock.rate_hz == self.rate_hz)?;
        ensure_field("frame", clock.frame.max(clock.elapsed_frames) < 1 << 53)?;
        self.check_world(&clock)?;
        self.check_sim(snapshot, how)?;

        let own_count = self.own_count();
        // An entity that it lacks must have been removed, and not merely be new to the scenario.
        ensure_field("entity_count", clock.last_id as usize >= own_count)?;
        ensure_field("last_id", clock.last_id < EntityId::FIRST_DRONE.0)?;
        self.snapshots.needed.fill(0);
        let mut last = EntityId::SIM;
        for (rank, entity) in entities(snapshot)?.enumerate() {
            let (identity, map) = entity?;
            ensure_field("entity_count", rank < self.most_entities)?;
            self.snapshots.owner = identity.name;
            ensure_field("id", last < identity.id && identity.id.0 <= clock.last_id)?;
            last = identity.id;
            self.check_entity(&identity, &map, own_count, how)?;
            self.snapshots.owner = Text::clipped("sim");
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
            ensure_field(
                "stored",
                is_valid_key(key.as_str()) && entries <= self.shared.store.places(),
            )?;
        }
        let mut streams = records::<Streamed>(snapshot, "streams")?.enumerate();
        streams.try_for_each(|(number, stream)| stream.and(ensure(number < MAX_STREAMS)))?;
        if let Some(swarms) = &self.swarms {
            ensure_field(DRONES, swarms.admits(section(snapshot, DRONES)?.text()?))?;
        }
        Ok(clock)
    }
}
