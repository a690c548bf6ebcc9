//! The messages that bring reports of remote entities.

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{
    Detonation, EntityChanged, EntityDiscovered, Fire, Message, Outcome, RadioSignal,
    RadioTransmitter, RemoteArticulatedReports, RemoteLimit, RemoteReports,
};
use ironbird_world::remote::{ArticulatedReport, Protocol, RemoteId, Report};

use super::change_log::Part;
use super::entity::Track;
use super::{Member, RemoteEntities};
use crate::simulation::incoming::{Handled, Incoming, Reply, client_slot_bit, refuse};
use crate::simulation::outbox::Outbox;

/// The loop has no client slot, so it never counts as a reporter.
fn reporter_bit(sender: ClientId) -> u64 {
    if sender == ClientId::LOOP { 0 } else { client_slot_bit(sender) }
}

impl RemoteEntities {
    pub(crate) fn handle(&mut self, message: Incoming<'_>, outbox: &mut Outbox) -> Handled {
        match message.name() {
            RemoteReports::NAME => {
                self.reporting_slots |= reporter_bit(message.sender);
                let received: RemoteReports = message.decode()?;
                let reports = received.reports.as_slice().iter();
                self.receive_all(
                    received.protocol.unwrap_or_default(),
                    reports.map(|&report| ArticulatedReport::new(report, Default::default())),
                    outbox,
                )
                .map(Some)
            }
            RemoteArticulatedReports::NAME => {
                self.reporting_slots |= reporter_bit(message.sender);
                let received: RemoteArticulatedReports = message.decode()?;
                let reports = received.reports.as_slice().iter().copied();
                self.receive_all(received.protocol.unwrap_or_default(), reports, outbox).map(Some)
            }
            RemoteLimit::NAME => {
                let RemoteLimit { entities } = message.decode()?;
                self.memory_limit = Some(entities as usize);
                Ok(Some(Outcome::Relayed))
            }
            // Only a connection that reports remote entities may say that one has fired or transmitted.
            Fire::NAME | Detonation::NAME | RadioTransmitter::NAME | RadioSignal::NAME
                if message.packet.entity().is_some_and(EntityId::is_remote)
                    && self.reporting_slots & reporter_bit(message.sender) == 0 =>
            {
                refuse(Outcome::Remote)
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn forget_all_clients(&mut self) {
        self.reporting_slots = 0;
        // The limit was that of the host on which those clients ran.
        self.memory_limit = None;
    }

    /// A report that is refused does not hinder the others. The last refusal is the message's outcome.
    fn receive_all(
        &mut self,
        protocol: Protocol,
        reports: impl Iterator<Item = ArticulatedReport>,
        outbox: &mut Outbox,
    ) -> Reply {
        let mut reply = Ok(Outcome::Tracked);
        for report in reports {
            if let Err(refusal) = self.receive(protocol, &report, outbox) {
                reply = Err(refusal);
            }
        }
        reply
    }

    /// Takes a report, as of the coming frame.
    fn receive(
        &mut self,
        protocol: Protocol,
        received: &ArticulatedReport,
        outbox: &mut Outbox,
    ) -> Reply<()> {
        if !received.is_plausible() {
            return refuse(Outcome::OutOfRange);
        }
        match self.cell_of_identity.get(&RemoteId { protocol, address: received.report.address }) {
            Some(&cell) => self.update(cell, received, outbox),
            None if received.report.appearance & Report::DEACTIVATED != 0 => {}
            None => self.discover(protocol, received, outbox)?,
        }
        Ok(())
    }

    fn discover(
        &mut self,
        protocol: Protocol,
        received: &ArticulatedReport,
        outbox: &mut Outbox,
    ) -> Reply<()> {
        let id = EntityId(self.last_id.checked_add(1).ok_or(Outcome::NoRoom)?);
        let motion = received.report.trajectory().at(received.report.age_s.into());
        self.add(id, Track::new(protocol, received, self.frame + 1), motion)
            .ok_or(Outcome::NoRoom)?;
        self.last_id = id.0;
        if let Some(state) = self.state_of(id) {
            outbox.send(&EntityDiscovered::from(&state));
        }
        Ok(())
    }

    fn update(&mut self, cell: u32, received: &ArticulatedReport, outbox: &mut Outbox) {
        self.save_for_keyframe(cell);
        let entity = self.cells.entity_mut(cell);
        let old_report = &entity.track.report;
        let has_other_damage = received.report.damage_bits() != old_report.damage_bits();
        let has_other_marking = received.report.marking != old_report.marking;
        let old_properties = entity.properties;

        let update = entity.update(received, self.frame + 1, self.step_s);
        if has_other_damage || has_other_marking {
            outbox.send(&EntityChanged::from(&entity.record));
        }
        if update.is_record_changed {
            self.frame_rows.note_change(cell, Part::All);
        } else if entity.properties != old_properties {
            self.frame_rows.note_change(cell, Part::Values);
        }
        let id = entity.record.id;
        self.set_motion(Member { id, cell }, update.motion);
    }
}
