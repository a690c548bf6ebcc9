//! Measures how far a vehicle is to the right of a line of constant bearing.

use ironbird_world::config::KeyError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Component, Context, Memory, Output, Setup};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Keys {}

pub(super) struct CourseDeviation {
    bearing_deg: Output,
    engaged: Output,
    offset_m: Output,
    deviation_m: Output,
    drift_m: Memory<1>,
}

impl Keys {
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<CourseDeviation, KeyError> {
        Ok(CourseDeviation {
            bearing_deg: setup.knob(
                "course.bearing_deg",
                "deg",
                "The course, true",
                [0.0, 360.0],
            )?,
            engaged: setup
                .switch("course.engaged", "The line runs from where this was turned on")?,
            offset_m: setup.knob(
                "course.offset_m",
                "m",
                "Moves the line to the right",
                [-1e6, 1e6],
            )?,
            deviation_m: setup.gauge("course.deviation_m", "m", "To the right of the line")?,
            drift_m: setup.memory("course.drift_m")?,
        })
    }
}

impl Component for CourseDeviation {
    fn control(&mut self, context: &mut Context<'_>) {
        let (engaged, signals) = (context.get(self.engaged), context.signals());
        let across_rad = (signals.track_deg - context.get(self.bearing_deg)).to_radians();
        let moved_m = signals.ground_speed_mps * libm::sin(across_rad) * context.step_s;
        let [drift_m] = *context.memory(self.drift_m);
        context.set(self.deviation_m, engaged * (drift_m - context.get(self.offset_m)));
        *context.memory(self.drift_m) = [engaged * (drift_m + moved_m)];
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        context.set(self.bearing_deg, context.signals().track_deg);
    }
}
