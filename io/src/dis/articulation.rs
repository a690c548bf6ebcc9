//! Converts between an entity's properties and the articulated parts of its PDUs.

use dis_rs::model::{ArticulatedPart, VariableParameter};
use ironbird_world::remote::GEAR;

use crate::exercise::{PartReadings, PartStates};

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

/// One of DIS's parts, and the property that it stands for.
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

pub(super) fn to_records(parts: &PartStates) -> Vec<VariableParameter> {
    let mut records = Vec::new();
    for mapping in &MAPPINGS {
        let Some(state) = parts[mapping.part] else { continue };
        records.push(VariableParameter::Articulated(ArticulatedPart {
            change_indicator: state.change_count,
            attachment_id: 0,
            type_metric: mapping.metric.into(),
            type_class: mapping.class.into(),
            parameter_value: state.value * mapping.scale,
        }));
    }
    records
}

/// Reads the parts that Ironbird knows, and skips all other records.
pub(super) fn from_records(records: &[VariableParameter]) -> PartReadings {
    let mut readings = PartReadings::default();
    for record in records {
        let VariableParameter::Articulated(articulated) = record else { continue };
        let class = u32::from(articulated.type_class);
        let Some(mapping) = MAPPINGS.iter().find(|mapping| mapping.class == class) else {
            continue;
        };
        let metric = u32::from(articulated.type_metric);
        let value = articulated.parameter_value / mapping.scale;
        if metric == mapping.metric {
            readings.values[mapping.part] = Some(value);
        } else if metric == mapping.metric + 1 {
            readings.rates[mapping.part] = Some(value);
        }
    }
    readings
}
