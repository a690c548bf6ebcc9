//! Encodes the states of this party's UAVs as datagrams. Time is a parameter.

use ironbird_world::entity::{Damage, EntityState};
use ironbird_world::remote::Address;

use super::compact::{CompactPacket, Pose};
use super::config::Protocol;
use super::origin::Origin;
use crate::dis::standalone;

const PDUS_PER_DATAGRAM: usize = 10;
/// The site in the DIS address of every UAV.
const DIS_SITE: u16 = 1;

pub(super) struct StateEncoder {
    protocol: Protocol,
    /// The application in this party's DIS addresses. The hub is 1, and the nodes follow in order.
    dis_application: u16,
    sequence: u16,
    /// The time of the frame that was encoded last.
    last_frame_ns: u64,
    /// The pose of each UAV in the last compact packet.
    poses: Vec<Pose>,
}

/// A UAV that is destroyed in the air flies on until it has hit the ground.
fn is_flying(entity: &EntityState) -> bool {
    entity.damage() != Damage::Destroyed || entity.flags & EntityState::HALTED == 0
}

impl StateEncoder {
    pub(super) fn new(protocol: Protocol, dis_application: u16) -> Self {
        Self { protocol, dis_application, sequence: 0, last_frame_ns: 0, poses: Vec::new() }
    }

    /// Returns the datagrams of the frame at `time_ns`. There are none if that frame has been
    /// encoded already, or if no UAV is flying. A UAV that has been removed is `None`.
    pub(super) fn encode(
        &mut self,
        uavs: &[Option<&EntityState>],
        origin: Origin,
        time_ns: u64,
    ) -> Vec<Vec<u8>> {
        if time_ns <= self.last_frame_ns || !uavs.iter().copied().flatten().any(is_flying) {
            return Vec::new();
        }
        self.last_frame_ns = time_ns;
        self.sequence = self.sequence.wrapping_add(1);
        match self.protocol {
            Protocol::Compact => vec![self.encode_compact(uavs, origin, time_ns)],
            Protocol::Dis => self.encode_dis(uavs, time_ns),
        }
    }

    /// A compact packet knows a UAV by its position in the list. So a UAV that has crashed or been
    /// removed is sent as it was last, for as long as any other flies.
    fn encode_compact(
        &mut self,
        uavs: &[Option<&EntityState>],
        origin: Origin,
        time_ns: u64,
    ) -> Vec<u8> {
        self.poses.resize(uavs.len(), Pose::default());
        for (pose, uav) in self.poses.iter_mut().zip(uavs) {
            if let Some(entity) = uav {
                *pose = origin.pose_of(entity);
            }
        }
        let time_ms = (time_ns / 1_000_000) as u32;
        CompactPacket { sequence: self.sequence, time_ms, poses: self.poses.clone() }.encode()
    }

    /// A PDU names its UAV, so one that has crashed or been removed is left out.
    fn encode_dis(&self, uavs: &[Option<&EntityState>], time_ns: u64) -> Vec<Vec<u8>> {
        let mut pdus = Vec::new();
        for (uav, entity_number) in uavs.iter().zip(1_u16..) {
            if let Some(entity) = uav
                && is_flying(entity)
            {
                let address = Address::new(DIS_SITE, self.dis_application, entity_number);
                pdus.push(standalone::encode(entity, address, time_ns));
            }
        }
        pdus.chunks(PDUS_PER_DATAGRAM).map(<[_]>::concat).collect()
    }
}
