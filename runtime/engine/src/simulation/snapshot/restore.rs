//! A snapshot is first read right through, and only then applied: a refused one changes nothing.

use glam::DQuat;
use ironbird_bus::ClientId;
use ironbird_flight::Signals;
use ironbird_world::entity::{EntityId, EntityState, valid_name};
use ironbird_world::message::{
    EntityChanged, EntityDiscovered, Field, Message, Outcome, Reader, WireError,
};
use ironbird_world::store::is_valid_key;

use super::super::board::Board;
use super::super::control::{Control, Grip, Lever, Source, is_sound};
use super::super::elements::{MAX_STREAMS, Stream};
use super::super::entity::{Entity, record};
use super::super::external::External;
use super::super::properties::Layout;
use super::super::{FROZEN, LAMP_TEST, RESET, STEP, WAITING};
use super::{Clock, Driven, Hold, Identity, Restoring, Simulation, Stored, Streamed};

pub(super) type Read<T = ()> = Result<T, WireError>;

pub(super) fn ensure(fits: bool) -> Read {
    fits.then_some(()).ok_or(WireError::Malformed)
}

/// The value of `key` in the map that `map` is at.
pub(super) fn section<'a>(map: &Reader<'a>, key: &str) -> Read<Reader<'a>> {
    let mut reader = map.clone();
    for _ in 0..reader.fields()? {
        if reader.field_name()? == key {
            return Ok(reader);
        }
        reader.skip()?;
    }
    Err(WireError::Malformed)
}

/// Each item of the list under `key`.
fn items<'a>(
    map: &Reader<'a>,
    key: &str,
) -> Read<impl Iterator<Item = Read<Reader<'a>>> + use<'a>> {
    let mut reader = section(map, key)?;
    Ok((0..reader.list()?)
        .map(move |_| Ok(reader.clone()).and_then(|item| reader.skip().map(|()| item))))
}

pub(super) fn records<'a, M: Message>(
    map: &Reader<'a>,
    key: &str,
) -> Read<impl Iterator<Item = Read<M>> + use<'a, M>> {
    Ok(items(map, key)?.map(|item| M::read_fields(&mut item?)))
}

/// Each entity's identity, and its map.
fn entities<'a>(
    snapshot: &Reader<'a>,
) -> Read<impl Iterator<Item = Read<(Identity, Reader<'a>)>> + use<'a>> {
    Ok(items(snapshot, "entities")?.map(|item| {
        item.and_then(|map| Ok((Identity::read_fields(&mut section(&map, "identity")?)?, map)))
    }))
}

/// Names mostly come in the layout's own order, so the search starts after the last one.
fn find(count: usize, next: &mut usize, is_it: impl Fn(usize) -> bool) -> Read<usize> {
    let found =
        (*next..count).chain(0..*next).find(|&index| is_it(index)).ok_or(WireError::Malformed)?;
    *next = found + 1;
    Ok(found)
}

/// Reads the set of values under `key` over `values`.
fn read_values(map: &Reader<'_>, key: &str, layout: &Layout, values: &mut [f64]) -> Read {
    let set = section(map, key)?;
    let (mut reader, mut next) = (section(&set, "properties")?, 0);
    for _ in 0..reader.fields()? {
        let (name, value) = (reader.field_name()?, f64::read(&mut reader)?);
        let found = find(layout.slots.len(), &mut next, |index| {
            layout.properties[index].name.as_str() == name
        })?;
        ensure(layout.properties[found].admits(value))?;
        values[layout.slots[found]] = value;
    }
    let (mut reader, mut next) = (section(&set, "inner")?, 0);
    for _ in 0..reader.fields()? {
        let name = reader.field_name()?;
        let found = find(layout.inner.len(), &mut next, |index| layout.inner[index].0 == name)?;
        let own = &mut values[layout.inner[found].1.clone()];
        own.fill(0.0);
        for index in 0..reader.list()? {
            *own.get_mut(index as usize).ok_or(WireError::Malformed)? = f64::read(&mut reader)?;
        }
    }
    Ok(())
}

fn check_holds(map: &Reader<'_>) -> Read {
    records::<Hold>(map, "holds")?.try_for_each(|hold| hold.map(drop))?;
    items(map, "automatic")?.try_for_each(|name| name?.text().map(drop))
}

fn read_board(map: &Reader<'_>, board: &mut Board, how: Restoring) -> Read {
    board.values.copy_from_slice(&board.initial);
    read_values(map, "now", &board.layout, &mut board.values)?;
    for control in &mut board.controls {
        control.automatic = false;
        if how == Restoring::Exactly {
            control.clear();
        }
    }
    for hold in records(map, "holds")?.filter(|_| how == Restoring::Exactly) {
        let hold: Hold = hold?;
        if let Ok(Some((control, _))) = board.control(|info| info.name == hold.property) {
            hold.put_on(control);
        }
    }
    for name in items(map, "automatic")? {
        let name = name?.text()?;
        if let Ok(Some((control, _))) = board.control(|info| info.name.as_str() == name) {
            control.automate();
        }
    }
    Ok(())
}

/// Whether its stored values are restored with the world. Attributes and remote entities' are not.
fn is_of_world(owner: EntityId) -> bool {
    owner != EntityId::SIM && !owner.is_remote()
}

impl Hold {
    fn put_on(&self, control: &mut Control) {
        let Self { client, device, control: number, amount, safe, .. } = *self;
        let source = Source { client: ClientId::from_bits(client), device, control: number };
        let [wrap, latched, disagrees] =
            [self.wrap, self.latched, self.disagrees].map(|flag| flag == Some(true));
        let repeat = self.repeat_hz.zip(self.repeat_in_s.map(|wait_s| wait_s.max(0.0)));
        match (self.motion, control.levers.iter_mut().find(|lever| lever.is_none())) {
            _ if !is_sound(&control.info, safe, self.repeat_hz) => {}
            (Some(motion), _) => {
                control.holder = Some(Grip { source, motion, amount, safe, wrap, repeat });
            }
            (_, Some(free)) => {
                *free = Some(Lever { source, position: amount, safe, latched, disagrees });
            }
            _ => {}
        }
    }
}

impl Identity {
    fn attitude(&self) -> Option<DQuat> {
        Some(DQuat::from_vec4(self.attitude_xyz?.extend(self.attitude_w?)))
    }
}

impl Simulation {
    fn stock_of(&self, identity: &Identity) -> Option<usize> {
        self.stocks.iter().position(|stock| {
            Some(stock.name.as_str()) == identity.r#type.as_ref().map(|name| name.as_str())
        })
    }

    fn is(&self, entity: &Entity, identity: &Identity) -> bool {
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

    fn check_snapshot(&mut self, snapshot: &Reader<'_>, how: Restoring) -> Read<Clock> {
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

    /// Removes the entities that the snapshot does not have. Both lists rise by id.
    fn remove_strangers(&mut self, snapshot: &Reader<'_>) -> Read {
        let (mut wanted, mut place) = (entities(snapshot)?.flatten().peekable(), 0);
        while let Some(entity) = self.entities.get(place) {
            let id = entity.state.id;
            while wanted.next_if(|(identity, _)| identity.id < id).is_some() {}
            if wanted.peek().is_some_and(|(identity, _)| self.is(entity, identity)) {
                place += 1;
            } else {
                self.remove(id).map_err(|_| WireError::Malformed)?;
            }
        }
        Ok(())
    }

    /// The entity for an identity that is not there now.
    fn bring_back(&mut self, identity: &Identity) -> Option<Entity> {
        let state = EntityState { id: identity.id, name: identity.name, ..Default::default() };
        if identity.position_ecef_m.is_some() {
            Some(Entity::object(state, &self.empty))
        } else if let Some(number) = self.stock_of(identity) {
            let stock = &mut self.stocks[number];
            let mut spare = stock.spares.pop()?;
            spare.renew(state, &stock.blank, &mut self.shared);
            Some(spare)
        } else {
            let mut own = self
                .retired
                .swap_remove(self.retired.iter().position(|own| own.state.id == identity.id)?);
            own.board.release(|_| true);
            Some(own)
        }
    }

    fn restore_entities(&mut self, snapshot: &Reader<'_>, how: Restoring) -> Read {
        self.remove_strangers(snapshot)?;
        for (place, entity) in entities(snapshot)?.enumerate() {
            let (identity, map) = entity?;
            let is_new =
                self.entities.get(place).is_none_or(|present| present.state.id != identity.id);
            if is_new {
                let entity = self.bring_back(&identity).ok_or(WireError::Malformed)?;
                self.entities.insert(place, entity);
            }
            let entity = &mut self.entities[place];
            entity.reset_components(&mut self.shared);
            entity.note_placement();
            let (state, board) = (&mut entity.state, &mut entity.board);
            if entity.stock.is_some() {
                read_values(&map, "start", &board.layout, &mut board.initial)?;
            }
            read_board(&map, board, how)?;
            match identity.position_ecef_m.zip(identity.attitude()) {
                Some((position, attitude)) => {
                    (state.position_ecef_m, state.ecef_from_body) =
                        (position.into(), attitude.into());
                }
                None => record(state, &board.values, &self.world),
            }
            let before = EntityChanged::from(&*state);
            (state.display_name, state.damage) = (identity.display_name, identity.damage as u16);
            let after = EntityChanged { parent: identity.parent, ..EntityChanged::from(&*state) };
            state.parent = EntityId::SIM;
            if is_new {
                self.shared.outbox.send(&EntityDiscovered {
                    parent: after.parent,
                    ..EntityDiscovered::from(&*state)
                });
            } else if after != before {
                self.shared.outbox.send(&after);
            }
        }
        // Once they are all there, and by the way that refuses a circle.
        entities(snapshot)?
            .try_for_each(|entity| entity.map(|(own, _)| _ = self.set_parent(own.id, own.parent)))
    }

    /// What outside models and other simulators had.
    fn restore_guests(&mut self, snapshot: &Reader<'_>) -> Read {
        self.entities.iter_mut().for_each(|entity| entity.external = None);
        for driven in records(snapshot, "external").into_iter().flatten() {
            let Driven { entity, owner, placement, silent_s, effectors } = driven?;
            let index = self.vehicle(entity).map_err(|_| WireError::Malformed)?;
            let owner = owner.map(ClientId::from_bits);
            self.entities[index].external =
                Some(External { owner, placement, silent_s, effectors });
        }
        super::remote::restore(snapshot, &mut self.remotes)
    }

    fn apply_snapshot(&mut self, snapshot: &Reader<'_>, clock: &Clock, how: Restoring) -> Read {
        let exactly = how == Restoring::Exactly;
        let running =
            [FROZEN, STEP, WAITING, LAMP_TEST].map(|slot| (slot, self.board.values[slot]));
        self.restore_entities(snapshot, how)?;
        read_board(&section(snapshot, "sim")?, &mut self.board, how)?;
        if exactly {
            self.restore_guests(snapshot)?;
        }
        self.count_entities();
        self.board.values[RESET] = 0.0;
        self.resume_events(clock.elapsed_frames, clock.next_event as usize);
        self.set_frame(if exactly { clock.frame } else { self.frame });
        self.last_id = if exactly { clock.last_id } else { clock.last_id.max(self.last_id) };
        self.update_weather();
        self.swarms.iter_mut().for_each(|swarms| swarms.restore());

        self.shared.store.remove_of(|entity| exactly || is_of_world(entity));
        for stored in records(snapshot, "stored")? {
            let Stored { entity, key, value, owner, refused } = stored?;
            if self.place_of(entity).is_some() || exactly && !is_of_world(entity) {
                self.shared.store.set(entity, key, Some(value));
                self.shared.store.claim(
                    entity,
                    key,
                    [owner, refused].map(|bits| bits.map(ClientId::from_bits)),
                );
            }
        }
        if !exactly {
            running.into_iter().for_each(|(slot, value)| self.board.values[slot] = value);
            self.hold_for_cockpit();
            self.check_cockpit();
            return Ok(());
        }
        self.agreement.awaited = clock.awaited_seats.unwrap_or(0);
        self.agreement.was_frozen = clock.stays_frozen == Some(true);
        self.settle_swarms(Default::default());
        self.streams.clear();
        self.snapshots.abandon(|_| true);
        records(snapshot, "streams")?.try_for_each(|stream| {
            let Streamed { client, entity, rate, owed } = stream?;
            self.streams.push(Stream { to: ClientId::from_bits(client), entity, rate, owed });
            Ok(())
        })
    }

    /// Restores a snapshot in the loop's form, or refuses it whole.
    pub fn restore(&mut self, snapshot: &[u8], how: Restoring) -> Result<(), Outcome> {
        let snapshot = Reader::new(snapshot);
        let clock = self.check_snapshot(&snapshot, how).map_err(|_| Outcome::Mismatch)?;
        self.apply_snapshot(&snapshot, &clock, how).map_err(|_| Outcome::Mismatch)
    }
}
