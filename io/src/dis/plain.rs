//! Entity State PDUs with no exercise around them, for the nodes of a formation.

use ironbird_world::attitude::Euler;
use ironbird_world::entity::EntityState;
use ironbird_world::reckoning::Kinematics;
use ironbird_world::remote::{Address, Report};

use super::clock::Stamp;
use super::decode::{self, Heard};
use super::{Config, encode};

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
    let (Euler { yaw_rad, pitch_rad, roll_rad }, narrow) =
        (Euler::of(entity.attitude()), |vector: [f64; 3]| vector.map(|part| part as f32));
    let [kind, domain, _, category, subcategory, specific, extra, _] =
        entity.dis_type.map(|number| number as u8);
    let [high, low] = entity.dis_type[2].to_be_bytes();
    let report = Report {
        position_ecef_m: entity.position_ecef_m,
        velocity_mps: narrow(entity.velocity_ecef_mps),
        acceleration_mps2: narrow(entity.acceleration_ecef_mps2),
        angles_rad: narrow([yaw_rad, pitch_rad, roll_rad]),
        rates_radps: narrow(entity.body_rates_radps),
        appearance: Report::POWERED | u32::from(entity.damage) << Report::DAMAGE_SHIFT,
        address,
        dis_type: [kind, domain, high, low, category, subcategory, specific, extra],
        marking: decode::marking(entity.name.as_str().chars()),
        algorithm: 4,
        force: 1,
        ..Report::default()
    };
    encode::state(&Config::default(), &report, &Default::default(), time_ns).into()
}

/// Each PDU of a datagram; `None` for one that is not a sound Entity State.
pub(crate) fn decode(datagram: &[u8]) -> impl Iterator<Item = Option<Plain>> {
    decode::split(datagram).map(|pdu| match pdu.and_then(decode::Pdu::decode) {
        Ok(Heard::State(state)) => Some(Plain {
            entity: state.report.address[2],
            stamp: state.stamp.0,
            motion: state.report.path().at(0.0),
        }),
        _ => None,
    })
}
