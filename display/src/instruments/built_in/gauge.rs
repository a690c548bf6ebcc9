//! A dial for any property, attribute or value of extended data.

use ironbird_world::config::KeyError;
use serde::Deserialize;

use crate::instruments::api::{Canvas, Dial, Instrument, InstrumentSetup, Readings, Scale, Source};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GaugeKeys {
    /// The path of the value.
    from: String,
    /// The unit in which the value is shown. The default is the property's.
    unit: Option<String>,
    /// The ends of the scale, in that unit. The default is the property's limits.
    range: Option<[f64; 2]>,
}

pub(super) struct Gauge {
    title: String,
    source: Source,
    scale: Scale,
}

impl Gauge {
    pub(super) fn new(keys: GaugeKeys, setup: &InstrumentSetup<'_>) -> Result<Self, KeyError> {
        let mut source = setup.source("from", &keys.from)?;
        if let Some(unit) = &keys.unit {
            source = source.in_unit("unit", unit)?;
        }
        let asked_scale = keys.range.map(|[low, high]| Scale { low, high });
        match asked_scale.or(source.range()) {
            Some(scale) if scale.can_be_drawn() => {
                Ok(Self { title: setup.label().into(), source, scale })
            }
            _ => Err(KeyError::at("range", "this gauge needs a `range`, [least, most]")),
        }
    }
}

impl Instrument for Gauge {
    fn draw(&self, canvas: &mut Canvas<'_>, readings: &Readings<'_>) {
        Dial::new(canvas).gauge(
            &self.title,
            self.source.unit(),
            self.scale,
            readings.get(&self.source),
        );
    }
}
