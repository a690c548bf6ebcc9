//! Entity State PDUs with no exercise around them, for the nodes of a formation.

use ironbird_world::entity::EntityState;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{Address, Report};

use super::clock::Stamp;
use super::content::{Heard, marking, report_of};
use super::{Config, decode, encode};

/// What one PDU says.
pub(crate) struct Plain {
    /// The last number of its address.
    pub(crate) entity: u16,
    pub(crate) stamp: u32,
    pub(crate) motion: Kinematics,
}

/// From one timestamp to another.
pub(crate) fn since_ms(earlier: u32, later: u32) -> f64 {
    Stamp(later).since_s(Stamp(earlier)) * 1000.0
}

pub(crate) fn encode(entity: &EntityState, address: Address, time_ns: u64) -> Vec<u8> {
    let report = Report {
        appearance: Report::POWERED | u32::from(entity.damage) << Report::DAMAGE_SHIFT,
        address,
        marking: marking(entity.name.as_str().chars()),
        force: 1,
        ..report_of(entity)
    };
    encode::state(&Config::default(), &report, &Default::default(), time_ns).into()
}

/// Each PDU of a datagram; `None` for one that is not a sound Entity State.
pub(crate) fn decode(datagram: &[u8]) -> impl Iterator<Item = Option<Plain>> {
    decode::split(datagram).map(|pdu| match pdu.and_then(|pdu| pdu.decode()) {
        Ok(Heard::State(state)) => Some(Plain {
            entity: state.report.address[2],
            stamp: state.stamp.0,
            motion: state.report.path().at(0.0),
        }),
        _ => None,
    })
}
