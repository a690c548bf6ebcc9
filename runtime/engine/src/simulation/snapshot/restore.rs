//! Applies a snapshot, once it has been checked right through: a refused one changes nothing.

use ironbird_bus::ClientId;
use ironbird_flight::OutsideAirData;
use ironbird_world::entity::{EntityId, EntityState};
use ironbird_world::message::{
    EntityChanged, EntityDiscovered, Reader, SnapshotMismatch, WireError,
};
use ironbird_world::snapshot::DRONES;

use super::super::board::Board;
use super::super::control::{Control, Grip, Lever, Source, is_sound};
use super::super::elements::Stream;
use super::super::entity::{Entity, record};
use super::super::external::External;
use super::super::stepping::Stepping;
use super::super::{FROZEN, LAMP_TEST, RESET, STEP, WAITING};
use super::check::failed_components;
use super::read::{Read, Unfit, entities, items, read_values, records, section};
use super::{Clock, Driven, Hold, Identity, Restoring, Simulation, Stored, Streamed, is_of_world};

fn read_board(map: &Reader<'_>, board: &mut Board, how: Restoring) -> Read {
    board.values.copy_from_slice(&board.initial);
    read_values(map, "now", &board.layout, &mut board.values, how)?;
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

impl Hold {
    fn put_on(&self, control: &mut Control) {
        let Self { client, device, control: number, amount, safe, .. } = *self;
        let source = Source { client: ClientId::from_bits(client), device, control: number };
        let [wrap, snap, latched, disagrees] =
            [self.wrap, self.snap, self.latched, self.disagrees].map(|flag| flag == Some(true));
        let stepping = Stepping { wrap, click: self.click, snap };
        let repeat = self.repeat_hz.zip(self.repeat_in_s.map(|wait_s| wait_s.max(0.0)));
        match (self.motion, control.levers.iter_mut().find(|lever| lever.is_none())) {
            _ if !is_sound(&control.info, safe, self.repeat_hz) => {}
            (Some(motion), _) => {
                control.holder = Some(Grip { source, motion, amount, safe, stepping, repeat });
            }
            (_, Some(free)) => {
                *free = Some(Lever { source, position: amount, safe, latched, disagrees });
            }
            _ => {}
        }
    }
}

impl Simulation {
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
                read_values(&map, "start", &board.layout, &mut board.initial, how)?;
            }
            read_board(&map, board, how)?;
            if let Some(vehicle) = &entity.vehicle {
                vehicle.adopt_mass(&mut board.initial);
                vehicle.adopt_mass(&mut board.values);
            }
            for rank in failed_components(&map) {
                if let Some(mounted) = entity.components.get_mut(rank?) {
                    mounted.failed = true;
                }
            }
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
            let Driven { entity, owner, placement, silent_s, effectors, air_data } = driven?;
            let air_data = air_data.and_then(|own| OutsideAirData::new(own.into()));
            let index = self.vehicle(entity).map_err(|_| WireError::Malformed)?;
            let owner = owner.map(ClientId::from_bits);
            self.entities[index].external =
                Some(External { owner, placement, silent_s, effectors, air_data });
        }
        super::remote::restore(snapshot, &mut self.remotes)
    }

    fn apply_snapshot(&mut self, snapshot: &Reader<'_>, clock: &Clock, how: Restoring) -> Read {
        let exactly = how == Restoring::Exactly;
        let running =
            [FROZEN, STEP, WAITING, LAMP_TEST].map(|slot| (slot, self.board.values[slot]));
        self.close_findings();
        self.restore_entities(snapshot, how)?;
        read_board(&section(snapshot, "sim")?, &mut self.board, how)?;
        if exactly {
            self.restore_guests(snapshot)?;
        }
        self.adopt_findings();
        self.count_entities();
        self.board.values[RESET] = 0.0;
        self.resume_events(clock.elapsed_frames, clock.next_event as usize);
        self.set_frame(if exactly { clock.frame } else { self.frame });
        self.last_id = if exactly { clock.last_id } else { clock.last_id.max(self.last_id) };
        self.update_weather();
        if let Some(swarms) = &mut self.swarms {
            swarms.restore(section(snapshot, DRONES)?.text()?);
        }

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
    pub fn restore(&mut self, snapshot: &[u8], how: Restoring) -> Result<(), SnapshotMismatch> {
        let snapshot = Reader::new(snapshot);
        let checked = self.check_snapshot(&snapshot, how);
        checked
            .and_then(|clock| self.apply_snapshot(&snapshot, &clock, how))
            .map_err(|Unfit(field)| SnapshotMismatch { owner: self.snapshots.owner, field })
    }
}
