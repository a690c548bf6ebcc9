//! Converts between an entity's properties and the records of its articulated parts.

use ironbird_world::remote::GEAR;

use super::state::{PartReadings, PartStates};

// These and `GEAR` are indices into `ironbird_world::remote::PARTS`.
const AILERONS: usize = 1;
const ELEVATOR: usize = 2;
const RUDDER: usize = 3;
const FLAPS: usize = 4;
const TURRET: usize = 5;
const GUN: usize = 6;

// These are the metrics of SISO-REF-010. The number of each metric's rate follows its own.
const POSITION: u32 = 1;
const AZIMUTH: u32 = 11;
const ELEVATION: u32 = 13;

const RAD_PER_DEG: f32 = std::f32::consts::PI / 180.0;

/// One articulated part, as it travels. The class and the metric are numbers of SISO-REF-010.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PartRecord {
    pub(crate) class: u32,
    pub(crate) metric: u32,
    pub(crate) value: f32,
    pub(crate) change_count: u8,
}

/// One of the standard's parts, and the property that it stands for.
struct PartMapping {
    part: usize,
    /// The part's class in SISO-REF-010.
    class: u32,
    metric: u32,
    /// The property's value is multiplied by this.
    scale: f32,
}

/// A surface with a left and a right half has two mappings. Angles are about the body's axes, so a
/// positive one is trailing edge down, or left.
const MAPPINGS: [PartMapping; 10] = [
    PartMapping { part: GEAR, class: 3072, metric: POSITION, scale: 1.0 },
    PartMapping { part: AILERONS, class: 1120, metric: ELEVATION, scale: -RAD_PER_DEG },
    PartMapping { part: AILERONS, class: 1152, metric: ELEVATION, scale: RAD_PER_DEG },
    PartMapping { part: ELEVATOR, class: 1600, metric: ELEVATION, scale: RAD_PER_DEG },
    PartMapping { part: ELEVATOR, class: 1632, metric: ELEVATION, scale: RAD_PER_DEG },
    PartMapping { part: RUDDER, class: 1024, metric: AZIMUTH, scale: RAD_PER_DEG },
    PartMapping { part: FLAPS, class: 1056, metric: ELEVATION, scale: RAD_PER_DEG },
    PartMapping { part: FLAPS, class: 1088, metric: ELEVATION, scale: RAD_PER_DEG },
    PartMapping { part: TURRET, class: 4096, metric: AZIMUTH, scale: RAD_PER_DEG },
    PartMapping { part: GUN, class: 4416, metric: ELEVATION, scale: RAD_PER_DEG },
];

impl PartRecord {
    pub(crate) fn all_of(parts: &PartStates) -> impl Iterator<Item = Self> {
        MAPPINGS.iter().filter_map(|mapping| {
            let state = parts[mapping.part]?;
            Some(Self {
                class: mapping.class,
                metric: mapping.metric,
                value: state.value * mapping.scale,
                change_count: state.change_count,
            })
        })
    }
}

/// This reads the parts that Ironbird knows, and skips all other records.
impl FromIterator<PartRecord> for PartReadings {
    fn from_iter<I: IntoIterator<Item = PartRecord>>(records: I) -> Self {
        let mut readings = Self::default();
        for record in records {
            let Some(mapping) = MAPPINGS.iter().find(|mapping| mapping.class == record.class)
            else {
                continue;
            };
            let value = record.value / mapping.scale;
            if record.metric == mapping.metric {
                readings.values[mapping.part] = Some(value);
            } else if record.metric == mapping.metric + 1 {
                readings.rates[mapping.part] = Some(value);
            }
        }
        readings
    }
}
