//! The swarms of one frame, as a message of the channel `/drones`.
//!
//! Each quantity is a column of scaled whole numbers, since those are short and compress well.

use ironbird_world::Text;
use ironbird_world::swarm::{Drone, SwarmInfo, Swarms};
use serde::{Deserialize, Serialize};
use zerocopy::FromBytes;

use super::header::Description;

const MM_PER_M: f32 = 1e3;
/// The columns whose names end in `_e4` are multiplied by this.
const E4: f32 = 1e4;

/// One swarm, with an element in each column for each drone.
#[derive(Serialize, Deserialize)]
struct SwarmColumns {
    name: String,
    time_s: f64,
    origin_ecef_m: [f64; 3],
    ecef_from_ned: [f64; 4],
    centre_ned_m: [f32; 3],
    radius_m: f32,
    position_ned_mm: Vec<[i32; 3]>,
    velocity_ned_mmps: Vec<[i32; 3]>,
    ned_from_body_e4: Vec<[i32; 4]>,
    battery_e4: Vec<i32>,
    light: Vec<[u8; 3]>,
    status: Vec<u8>,
}

/// Every swarm in one frame, as a recording stores them.
#[derive(Serialize, Deserialize)]
pub struct DroneSample {
    frame: u64,
    swarms: Vec<SwarmColumns>,
}

/// Every swarm in one frame, as a block of the bus holds them.
#[derive(Clone, Default)]
pub(super) struct SwarmBlock {
    pub(super) frame: u64,
    pub(super) infos: Vec<SwarmInfo>,
    pub(super) drones: Vec<Drone>,
}

fn quantise<const N: usize>(values: [f32; N], scale: f32) -> [i32; N] {
    values.map(|value| (value * scale).round() as i32)
}

fn dequantise<const N: usize>(values: [i32; N], scale: f32) -> [f32; N] {
    values.map(|value| value as f32 / scale)
}

/// Copies records out of bytes, which need not be aligned for them.
pub(super) fn read_records<T: FromBytes>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks(size_of::<T>()).flat_map(T::read_from_bytes).collect()
}

impl SwarmColumns {
    fn new(info: &SwarmInfo, drones: &[Drone]) -> Self {
        Self {
            name: info.name.to_string(),
            time_s: info.time_s,
            origin_ecef_m: info.origin_ecef_m,
            ecef_from_ned: info.ecef_from_ned,
            centre_ned_m: info.centre_ned_m,
            radius_m: info.radius_m,
            position_ned_mm: drones
                .iter()
                .map(|drone| quantise(drone.position_ned_m, MM_PER_M))
                .collect(),
            velocity_ned_mmps: drones
                .iter()
                .map(|drone| quantise(drone.velocity_ned_mps, MM_PER_M))
                .collect(),
            ned_from_body_e4: drones
                .iter()
                .map(|drone| quantise(drone.ned_from_body, E4))
                .collect(),
            battery_e4: drones.iter().map(|drone| (drone.battery * E4).round() as i32).collect(),
            light: drones.iter().map(|drone| drone.light).collect(),
            status: drones.iter().map(|drone| drone.status).collect(),
        }
    }

    /// Returns `None` if one of the columns is too short.
    fn drone(&self, index: usize) -> Option<Drone> {
        Some(Drone {
            position_ned_m: dequantise(*self.position_ned_mm.get(index)?, MM_PER_M),
            velocity_ned_mps: dequantise(*self.velocity_ned_mmps.get(index)?, MM_PER_M),
            ned_from_body: dequantise(*self.ned_from_body_e4.get(index)?, E4),
            battery: *self.battery_e4.get(index)? as f32 / E4,
            light: *self.light.get(index)?,
            status: *self.status.get(index)?,
        })
    }
}

impl DroneSample {
    /// Reads a block as the bulk log holds it: `swarm_count` infos, and then all the drones.
    pub(super) fn from_block_bytes(frame: u64, swarm_count: usize, bytes: &[u8]) -> Self {
        let infos_length = bytes.len().min(swarm_count * size_of::<SwarmInfo>());
        let infos = read_records(&bytes[..infos_length]);
        let drones = read_records(&bytes[infos_length..]);
        let swarms = Swarms { infos: &infos, drones: &drones };
        Self {
            frame,
            swarms: swarms
                .iter()
                .map(|swarm| SwarmColumns::new(swarm.info, swarm.drones))
                .collect(),
        }
    }

    /// Returns `None` unless the sample has the swarms and the drones that `description` counts.
    pub(super) fn into_block(self, frame: u64, description: &Description) -> Option<SwarmBlock> {
        let mut block = SwarmBlock { frame, ..SwarmBlock::default() };
        for swarm in self.swarms {
            let drone_count = swarm.status.len();
            block.infos.push(SwarmInfo {
                name: Text::new(&swarm.name).ok()?,
                first: block.drones.len() as u32,
                count: drone_count as u32,
                time_s: swarm.time_s,
                origin_ecef_m: swarm.origin_ecef_m,
                ecef_from_ned: swarm.ecef_from_ned,
                centre_ned_m: swarm.centre_ned_m,
                radius_m: swarm.radius_m,
            });
            for index in 0..drone_count {
                block.drones.push(swarm.drone(index)?);
            }
        }
        let is_as_described = block.infos.len() == description.swarms as usize
            && block.drones.len() == description.drones as usize;
        is_as_described.then_some(block)
    }
}

impl SwarmBlock {
    pub(super) fn swarms(&self) -> Swarms<'_> {
        Swarms { infos: &self.infos, drones: &self.drones }
    }

    /// The simulation time of the swarms, which all have the same.
    pub(super) fn time_s(&self) -> f64 {
        self.infos.first().map_or(0.0, |info| info.time_s)
    }
}
