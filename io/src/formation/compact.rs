//! The compact packet, little-endian and with no padding: `u16` sequence, `u32` milliseconds, and for
//! each UAV six `f32`: north, east and down of the origin in metres, and yaw, pitch and roll in radians.

use glam::DVec3;
use ironbird_world::attitude::Euler;

const HEADER_BYTES: usize = 6;
const UAV_BYTES: usize = 24;
/// What fits in an Ethernet frame.
pub(super) const MOST_UAVS: usize = (1472 - HEADER_BYTES) / UAV_BYTES;
const FARTHEST_M: f64 = 500_000.0;
/// A whole turn and its rounding. Degrees are mostly beyond it.
const WIDEST_RAD: f64 = 6.3;

/// In the origin's axes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Pose {
    pub(super) position_m: DVec3,
    pub(super) attitude: Euler,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Compact {
    pub(super) sequence: u16,
    pub(super) time_ms: u32,
    pub(super) poses: Vec<Pose>,
}

impl Pose {
    fn numbers(&self) -> [f64; 6] {
        let (DVec3 { x, y, z }, Euler { yaw_rad, pitch_rad, roll_rad }) =
            (self.position_m, self.attitude);
        [x, y, z, yaw_rad, pitch_rad, roll_rad]
    }

    /// NaN is not.
    pub(super) fn is_plausible(&self) -> bool {
        self.position_m.length() <= FARTHEST_M
            && self.numbers()[3..].iter().all(|angle_rad| angle_rad.abs() <= WIDEST_RAD)
    }
}

impl Compact {
    pub(super) fn encode(&self) -> Vec<u8> {
        let numbers = self
            .poses
            .iter()
            .flat_map(Pose::numbers)
            .flat_map(|number| (number as f32).to_le_bytes());
        self.sequence
            .to_le_bytes()
            .into_iter()
            .chain(self.time_ms.to_le_bytes())
            .chain(numbers)
            .collect()
    }

    /// `None` unless it has the length for `uavs`.
    pub(super) fn decode(bytes: &[u8], uavs: usize) -> Option<Self> {
        let (&[a, b, c, d, e, f], rest) = bytes
            .split_first_chunk::<HEADER_BYTES>()
            .filter(|own| own.1.len() == uavs * UAV_BYTES)?;
        let pose = |bytes: &[u8; UAV_BYTES]| {
            let [x, y, z, yaw_rad, pitch_rad, roll_rad] =
                std::array::from_fn(|at| f32::from_le_bytes(bytes.as_chunks().0[at]).into());
            Pose {
                position_m: DVec3::new(x, y, z),
                attitude: Euler { yaw_rad, pitch_rad, roll_rad },
            }
        };
        Some(Self {
            sequence: u16::from_le_bytes([a, b]),
            time_ms: u32::from_le_bytes([c, d, e, f]),
            poses: rest.as_chunks().0.iter().map(pose).collect(),
        })
    }
}
