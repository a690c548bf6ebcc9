//! Writes a snapshot, into memory that was taken before the run.

use glam::DVec3;
use ironbird_bus::ClientId;
use ironbird_world::Text;
use ironbird_world::message::{Field, Message, WireError, Writer};
use ironbird_world::snapshot::{FORMAT, VERSION};

use super::super::board::Board;
use super::super::control::{Control, Source};
use super::super::entity::Entity;
use super::super::external::External;
use super::super::properties::Layout;
use super::{Clock, Driven, Hold, Identity, Simulation, Stored, Streamed};

type Written = Result<(), WireError>;

fn write_list<M: Message>(
    writer: &mut Writer<'_>,
    key: &str,
    mut items: impl Iterator<Item = M> + Clone,
) -> Written {
    writer.text(key)?;
    writer.items(items.clone().count())?;
    items.try_for_each(|item| item.write_fields(writer))
}

fn write_values(writer: &mut Writer<'_>, key: &str, layout: &Layout, values: &[f64]) -> Written {
    writer.text(key)?;
    writer.fields(2)?;
    writer.text("properties")?;
    writer.fields(layout.slots.len())?;
    for (info, &slot) in layout.properties.iter().zip(&layout.slots) {
        writer.field(info.name.as_str(), &values[slot])?;
    }
    writer.text("inner")?;
    writer.fields(layout.inner.len())?;
    layout.inner.iter().try_for_each(|(name, slots)| {
        // Zeros at the end are left out.
        let all = &values[slots.clone()];
        writer.text(name)?;
        writer.list(
            &all[..all.iter().rposition(|value| value.to_bits() != 0).map_or(0, |last| last + 1)],
        )
    })
}

fn holds(control: &Control) -> impl Iterator<Item = Hold> + Clone {
    let hold = |Source { client, device, control: number }, amount, safe| Hold {
        property: control.info.name,
        client: client.to_bits(),
        device,
        control: number,
        motion: None,
        amount,
        safe,
        wrap: None,
        click: None,
        snap: None,
        repeat_hz: None,
        repeat_in_s: None,
        latched: None,
        disagrees: None,
    };
    let holder = control.holder.map(|grip| Hold {
        motion: Some(grip.motion),
        wrap: grip.stepping.wrap.then_some(true),
        click: grip.stepping.click,
        snap: grip.stepping.snap.then_some(true),
        repeat_hz: grip.repeat.map(|repeat| repeat.0),
        repeat_in_s: grip.repeat.map(|repeat| repeat.1),
        ..hold(grip.source, grip.amount, grip.safe)
    });
    holder.into_iter().chain(control.levers.iter().flatten().map(move |lever| Hold {
        latched: lever.latched.then_some(true),
        disagrees: lever.disagrees.then_some(true),
        ..hold(lever.source, lever.position, lever.safe)
    }))
}

/// Three fields.
fn write_board(writer: &mut Writer<'_>, board: &Board) -> Written {
    write_values(writer, "now", &board.layout, &board.values)?;
    write_list(writer, "holds", board.controls.iter().flat_map(holds))?;
    let mut automatic = board.controls.iter().filter(|control| control.automatic);
    writer.text("automatic")?;
    writer.items(automatic.clone().count())?;
    automatic.try_for_each(|control| writer.text(control.info.name.as_str()))
}

impl Simulation {
    fn write_entity(&self, writer: &mut Writer<'_>, entity: &Entity) -> Written {
        let Entity { state, board, vehicle, stock, .. } = entity;
        let object = vehicle.is_none().then_some(state);
        let identity = Identity {
            id: state.id,
            name: state.name,
            display_name: state.display_name,
            parent: state.parent,
            damage: state.damage(),
            r#type: stock.map(|stock| Text::clipped(&self.stocks[stock].name)),
            scenario_type: entity
                .of_type
                .filter(|_| stock.is_none())
                .map(|stock| Text::clipped(&self.stocks[stock].name)),
            position_ecef_m: object.map(|state| state.position()),
            attitude_xyz: object.map(|state| DVec3::from_slice(&state.ecef_from_body)),
            attitude_w: object.map(|state| state.ecef_from_body[3]),
        };
        let failed = (0_u16..).zip(&entity.components).filter(|(_, mounted)| mounted.failed);
        let failed_count = failed.clone().count();
        writer.fields(4 + usize::from(stock.is_some()) + usize::from(failed_count > 0))?;
        writer.text("identity")?;
        identity.write_fields(writer)?;
        write_board(writer, board)?;
        if failed_count > 0 {
            writer.text("failed_components")?;
            writer.items(failed_count)?;
            for (rank, _) in failed {
                rank.write(writer)?;
            }
        }
        stock.map_or(Ok(()), |_| write_values(writer, "start", &board.layout, &board.initial))
    }

    pub(super) fn write_snapshot<'a>(&self, buffer: &'a mut [u8]) -> Result<&'a [u8], WireError> {
        let mut writer = Writer::new(buffer);
        writer.fields(8 + usize::from(self.remotes.most() > 0))?;
        writer.field("format", &Text::<32>::clipped(FORMAT))?;
        writer.field("version", &VERSION)?;
        let Self { rate_hz, frame, elapsed: elapsed_frames, last_id, .. } = *self;
        writer.text("clock")?;
        let (next_event, awaited_seats) = (self.next_event as u32, Some(self.agreement.awaited));
        let stays_frozen = self.is_waiting().then_some(self.agreement.was_frozen);
        let earth = Some(Text::clipped(self.world.earth.name()));
        let site = self.world.terrain.site();
        Clock {
            rate_hz,
            earth,
            latitude_deg: Some(site.latitude_deg),
            longitude_deg: Some(site.longitude_deg),
            show_checksum: self.snapshots.show_checksum,
            frame,
            elapsed_frames,
            next_event,
            last_id,
            awaited_seats,
            stays_frozen,
        }
        .write_fields(&mut writer)?;
        writer.text("sim")?;
        writer.fields(3)?;
        write_board(&mut writer, &self.board)?;
        let stored = self.shared.store.iter().map(|(entry, claim)| {
            let [owner, refused] = claim.map(|client| client.map(ClientId::to_bits));
            Stored { entity: entry.entity, key: entry.key, value: entry.value, owner, refused }
        });
        write_list(&mut writer, "stored", stored)?;
        let streams = self.streams.iter().map(|stream| Streamed {
            client: stream.to.to_bits(),
            entity: stream.entity,
            rate: stream.rate,
            owed: stream.owed,
        });
        write_list(&mut writer, "streams", streams)?;
        let driven = self.entities.iter().filter_map(|entity| {
            let External { owner, placement, silent_s, effectors, air_data } = entity.external?;
            Some(Driven {
                entity: entity.state.id,
                owner: owner.map(ClientId::to_bits),
                placement,
                silent_s,
                effectors,
                air_data: air_data.map(|own| own.to_array().into()),
            })
        });
        write_list(&mut writer, "external", driven)?;
        writer.text("entities")?;
        writer.items(self.entities.len())?;
        self.entities.iter().try_for_each(|entity| self.write_entity(&mut writer, entity))?;
        if self.remotes.most() > 0 {
            super::remote::write(&mut writer, &self.remotes)?;
        }
        Ok(writer.finish())
    }
}
