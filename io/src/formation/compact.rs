//! The codec of the compact state packet.
//!
//! The packet is little-endian and has no padding. It holds a `u16` sequence number, a `u32` time
//! in milliseconds, and six `f32` for each UAV: north, east and down of the origin in metres, and
//! yaw, pitch and roll in radians.

use glam::DVec3;
use ironbird_world::attitude::Euler;

const HEADER_BYTES: usize = 6;
const UAV_BYTES: usize = 24;
/// The longest UDP payload that fits in one Ethernet frame.
const MAX_PACKET_BYTES: usize = 1472;
pub(super) const MAX_UAVS: usize = (MAX_PACKET_BYTES - HEADER_BYTES) / UAV_BYTES;
const MAX_DISTANCE_M: f64 = 500_000.0;
/// This is a whole turn and its rounding. Angles that are sent in degrees are mostly beyond it.
const MAX_ANGLE_RAD: f64 = 6.3;

/// A UAV's position and attitude, in the north, east and down axes of the origin.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Pose {
    pub(super) position_ned_m: DVec3,
    pub(super) attitude: Euler,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct CompactPacket {
    pub(super) sequence: u16,
    pub(super) time_ms: u32,
    pub(super) poses: Vec<Pose>,
}

impl Pose {
    fn angles_rad(&self) -> [f64; 3] {
        [self.attitude.yaw_rad, self.attitude.pitch_rad, self.attitude.roll_rad]
    }

    /// Whether every number is within its limit, which NaN is not.
    pub(super) fn is_plausible(&self) -> bool {
        self.position_ned_m.length() <= MAX_DISTANCE_M
            && self.angles_rad().iter().all(|angle_rad| angle_rad.abs() <= MAX_ANGLE_RAD)
    }

    fn decode(bytes: &[u8; UAV_BYTES]) -> Self {
        let (words, _) = bytes.as_chunks();
        let number = |index: usize| f64::from(f32::from_le_bytes(words[index]));
        Self {
            position_ned_m: DVec3::new(number(0), number(1), number(2)),
            attitude: Euler { yaw_rad: number(3), pitch_rad: number(4), roll_rad: number(5) },
        }
    }
}

impl CompactPacket {
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(HEADER_BYTES + self.poses.len() * UAV_BYTES);
        bytes.extend(self.sequence.to_le_bytes());
        bytes.extend(self.time_ms.to_le_bytes());
        for pose in &self.poses {
            for number in pose.position_ned_m.to_array().into_iter().chain(pose.angles_rad()) {
                bytes.extend((number as f32).to_le_bytes());
            }
        }
        bytes
    }

    /// Returns `None` unless `bytes` has exactly the length of a packet of `uav_count` UAVs.
    pub(super) fn decode(bytes: &[u8], uav_count: usize) -> Option<Self> {
        if bytes.len() != HEADER_BYTES + uav_count * UAV_BYTES {
            return None;
        }
        let (sequence, after_sequence) = bytes.split_first_chunk()?;
        let (time_ms, body) = after_sequence.split_first_chunk()?;
        let (records, _) = body.as_chunks();
        Some(Self {
            sequence: u16::from_le_bytes(*sequence),
            time_ms: u32::from_le_bytes(*time_ms),
            poses: records.iter().map(Pose::decode).collect(),
        })
    }
}
