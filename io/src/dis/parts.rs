//! Properties as articulated parts.

use dis_rs::model::{ArticulatedPart, VariableParameter};
use ironbird_world::remote::{GEAR, PARTS};

const POSITION: u32 = 1;
const AZIMUTH: u32 = 11;
const ELEVATION: u32 = 13;
const RAD: f32 = std::f32::consts::PI / 180.0;

/// Its place in [`PARTS`], SISO-REF-010's class and metric, and what the property is multiplied by.
/// Angles are about the body's axes, so a positive one is trailing edge down, or left.
const KNOWN: [(usize, u32, u32, f32); 10] = [
    (GEAR, 3072, POSITION, 1.0),
    (1, 1120, ELEVATION, -RAD),
    (1, 1152, ELEVATION, RAD),
    (2, 1600, ELEVATION, RAD),
    (2, 1632, ELEVATION, RAD),
    (3, 1024, AZIMUTH, RAD),
    (4, 1056, ELEVATION, RAD),
    (4, 1088, ELEVATION, RAD),
    (5, 4096, AZIMUTH, RAD),
    (6, 4416, ELEVATION, RAD),
];

/// The parts that an entity has, each with a count of its changes.
pub(super) type Parts = [Option<(f32, u8)>; PARTS.len()];

pub(super) fn records(parts: &Parts) -> Vec<VariableParameter> {
    let record = |&(place, class, metric, factor): &(usize, u32, u32, f32)| {
        let (value, change_indicator) = parts[place]?;
        Some(VariableParameter::Articulated(ArticulatedPart {
            change_indicator,
            attachment_id: 0,
            type_metric: metric.into(),
            type_class: class.into(),
            parameter_value: value * factor,
        }))
    };
    KNOWN.iter().filter_map(record).collect()
}

/// What a PDU says of each of [`PARTS`].
#[derive(Clone, Debug, Default)]
pub(super) struct Articulation {
    pub(super) values: [Option<f32>; PARTS.len()],
    pub(super) rates: [Option<f32>; PARTS.len()],
}

impl Articulation {
    pub(super) fn of(records: &[VariableParameter]) -> Self {
        let mut found = Self::default();
        for record in records {
            let VariableParameter::Articulated(part) = record else { continue };
            let class = u32::from(part.type_class);
            let Some(&(place, _, metric, factor)) = KNOWN.iter().find(|known| known.1 == class)
            else {
                continue;
            };
            // The number of each metric's rate follows the metric's own.
            match u32::from(part.type_metric).checked_sub(metric) {
                Some(0) => found.values[place] = Some(part.parameter_value / factor),
                Some(1) => found.rates[place] = Some(part.parameter_value / factor),
                _ => {}
            }
        }
        found
    }
}
