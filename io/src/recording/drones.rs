//! The swarms of one frame, as a message. Whole numbers in columns are short, and pack well.

use ironbird_world::Text;
use ironbird_world::swarm::{Drone, SwarmInfo, Swarms};
use serde::{Deserialize, Serialize};
use zerocopy::FromBytes;

use super::Description;

const MILLI: f32 = 1e3;
const E4: f32 = 1e4;

#[derive(Serialize, Deserialize)]
struct Columns {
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

/// Every swarm in one frame of a recording.
#[derive(Serialize, Deserialize)]
pub struct DroneSample {
    pub(super) frame: u64,
    swarms: Vec<Columns>,
}

/// The same, as a block holds it.
#[derive(Clone, Default)]
pub(super) struct Drones {
    pub(super) frame: u64,
    pub(super) infos: Vec<SwarmInfo>,
    pub(super) drones: Vec<Drone>,
}

fn scaled<const N: usize>(parts: [f32; N], scale: f32) -> [i32; N] {
    parts.map(|part| (part * scale).round() as i32)
}

impl DroneSample {
    /// From what was annexed of a block with this many `swarms`.
    pub(super) fn new(frame: u64, swarms: usize, bytes: &[u8]) -> Self {
        let (infos, drones) = bytes.split_at(bytes.len().min(swarms * size_of::<SwarmInfo>()));
        let infos: Vec<_> =
            infos.chunks(size_of::<SwarmInfo>()).flat_map(SwarmInfo::read_from_bytes).collect();
        let drones: Vec<_> =
            drones.chunks(size_of::<Drone>()).flat_map(Drone::read_from_bytes).collect();
        let swarms = Swarms { infos: &infos, drones: &drones }.iter().map(|swarm| {
            let (
                &SwarmInfo {
                    name,
                    time_s,
                    origin_ecef_m,
                    ecef_from_ned,
                    centre_ned_m,
                    radius_m,
                    ..
                },
                each,
            ) = (swarm.info, || swarm.drones.iter());
            Columns {
                name: name.to_string(),
                time_s,
                origin_ecef_m,
                ecef_from_ned,
                centre_ned_m,
                radius_m,
                position_ned_mm: each().map(|drone| scaled(drone.position_ned_m, MILLI)).collect(),
                velocity_ned_mmps: each()
                    .map(|drone| scaled(drone.velocity_ned_mps, MILLI))
                    .collect(),
                ned_from_body_e4: each().map(|drone| scaled(drone.ned_from_body, E4)).collect(),
                battery_e4: each().map(|drone| scaled([drone.battery], E4)[0]).collect(),
                light: each().map(|drone| drone.light).collect(),
                status: each().map(|drone| drone.status).collect(),
            }
        });
        Self { frame, swarms: swarms.collect() }
    }

    /// `None` if it is not of the swarms that the recording describes.
    pub(super) fn unpack(self, description: &Description) -> Option<Drones> {
        let mut all = Drones { frame: self.frame, ..Drones::default() };
        for own in self.swarms {
            let Columns { time_s, origin_ecef_m, ecef_from_ned, centre_ned_m, radius_m, .. } = own;
            let (name, first, count) =
                (Text::new(&own.name).ok()?, all.drones.len() as u32, own.status.len() as u32);
            all.infos.push(SwarmInfo {
                name,
                first,
                count,
                time_s,
                origin_ecef_m,
                ecef_from_ned,
                centre_ned_m,
                radius_m,
            });
            for (index, &status) in own.status.iter().enumerate() {
                all.drones.push(Drone {
                    position_ned_m: own.position_ned_mm.get(index)?.map(|part| part as f32 / MILLI),
                    velocity_ned_mps: own
                        .velocity_ned_mmps
                        .get(index)?
                        .map(|part| part as f32 / MILLI),
                    ned_from_body: own.ned_from_body_e4.get(index)?.map(|part| part as f32 / E4),
                    battery: *own.battery_e4.get(index)? as f32 / E4,
                    light: *own.light.get(index)?,
                    status,
                });
            }
        }
        ([all.infos.len(), all.drones.len()]
            == [description.swarms, description.drones].map(|count| count as usize))
        .then_some(all)
    }
}

impl Drones {
    pub(super) fn swarms(&self) -> Swarms<'_> {
        Swarms { infos: &self.infos, drones: &self.drones }
    }
}
