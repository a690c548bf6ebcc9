//! This party, as the others hear it: its UAVs' states in, and datagrams out. Time is a parameter.

use ironbird_world::entity::{Damage, EntityState};

use super::compact::{Compact, Pose};
use super::config::Protocol;
use super::peer::Origin;
use crate::dis::plain;

const PDUS_IN_A_DATAGRAM: usize = 10;

pub(super) struct Beacon {
    protocol: Protocol,
    /// The party's rank, the hub being 1. It is the application of its DIS addresses.
    number: u16,
    sequence: u16,
    /// The time of the frame that was sent last.
    sent_ns: u64,
    /// What was sent last of each UAV.
    poses: Vec<Pose>,
}

fn is_flying(entity: &EntityState) -> bool {
    entity.damage() != Damage::Destroyed
}

impl Beacon {
    pub(super) fn new(protocol: Protocol, number: u16) -> Self {
        Self { protocol, number, sequence: 0, sent_ns: 0, poses: Vec::new() }
    }

    /// Of the frame at `time_ns`, unless that has been sent. A UAV that has been removed is `None`.
    ///
    /// DIS leaves out a UAV that has crashed or been removed. In a compact packet each must keep its
    /// place, so such a one is sent as it was last, for as long as any other flies.
    pub(super) fn datagrams(
        &mut self,
        uavs: &[Option<&EntityState>],
        origin: Origin,
        time_ns: u64,
    ) -> Option<Vec<Vec<u8>>> {
        if time_ns <= self.sent_ns || !uavs.iter().copied().flatten().any(is_flying) {
            return None;
        }
        (self.sent_ns, self.sequence) = (time_ns, self.sequence.wrapping_add(1));
        match self.protocol {
            Protocol::Compact => {
                self.poses.resize(uavs.len(), Pose::default());
                for (pose, uav) in self.poses.iter_mut().zip(uavs) {
                    *pose = uav.map_or(*pose, |entity| origin.pose_of(entity));
                }
                let packet = Compact {
                    sequence: self.sequence,
                    time_ms: (time_ns / 1_000_000) as u32,
                    poses: self.poses.clone(),
                };
                Some(vec![packet.encode()])
            }
            Protocol::Dis => {
                let pdus: Vec<Vec<u8>> = uavs
                    .iter()
                    .zip(1_u16..)
                    .filter_map(|(&uav, number)| {
                        let entity = uav.filter(|&entity| is_flying(entity))?;
                        Some(plain::encode(entity, [1, self.number, number], time_ns))
                    })
                    .collect();
                Some(pdus.chunks(PDUS_IN_A_DATAGRAM).map(<[_]>::concat).collect())
            }
        }
    }
}
