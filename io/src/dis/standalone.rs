//! Entity State PDUs with no exercise around them, for the nodes of a formation.

use ironbird_world::entity::EntityState;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{Address, Report};

use super::config::Config;
use super::decode::{self, Decoded};
use super::pdu::split_datagram;
use crate::exercise::{Force, OutgoingState, PartStates, Timestamp, marking, motion_report};

/// What a formation uses of one PDU.
pub(crate) struct StandaloneState {
    /// The last number of the entity's address.
    pub(crate) entity_number: u16,
    pub(crate) timestamp: Timestamp,
    pub(crate) motion: Kinematics,
}

/// Encodes an entity as it is at `time_ns`, with the header of a default `[dis]` section.
pub(crate) fn encode(entity: &EntityState, address: Address, time_ns: u64) -> Vec<u8> {
    let report = Report {
        appearance: Report::POWERED | u32::from(entity.damage) << Report::DAMAGE_SHIFT,
        address,
        marking: marking(entity.name.as_str().chars()),
        force: Force::Friendly as u8,
        ..motion_report(entity)
    };
    let state = OutgoingState { report, parts: PartStates::default() };
    Config::default().encoder().encode_state(&state, time_ns).into()
}

/// Decodes each PDU of a datagram. A PDU that is not a plausible state of an entity gives `None`.
pub(crate) fn decode(datagram: &[u8]) -> impl Iterator<Item = Option<StandaloneState>> {
    split_datagram(datagram).map(|pdu| {
        let Ok(Decoded::Entity(update)) = decode::decode(&pdu.ok()?) else { return None };
        Some(StandaloneState {
            entity_number: update.report.address.entity,
            timestamp: update.timestamp,
            motion: update.report.trajectory().at(0.0),
        })
    })
}
