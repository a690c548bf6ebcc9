//! The `course_deviation` measures how far a vehicle is to the right of a line of constant bearing.

use ironbird_flight::values::{Memory, Output};
use ironbird_world::config::KeyError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::component::{Component, context::Context, setup::Setup};

/// While `course.engaged` is on, this component gives `course.deviation_m`. That is the distance to
/// the right of a line along `course.bearing_deg`, less `course.offset_m`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keys {}

pub(crate) struct CourseDeviation {
    bearing_deg: Output,
    engaged: Output,
    offset_m: Output,
    deviation_m: Output,
    /// How far the vehicle has moved to the right since the line was engaged.
    drift_m: Memory<1>,
}

pub(crate) fn build(_: Keys, setup: &mut Setup<'_>) -> Result<CourseDeviation, KeyError> {
    Ok(CourseDeviation {
        bearing_deg: setup.declare_knob(
            "course.bearing_deg",
            "deg",
            "The true bearing of the course line",
            0.0..=360.0,
        )?,
        engaged: setup.declare_switch(
            "course.engaged",
            "Whether the course line is in use. It runs from the place where this was turned on",
        )?,
        offset_m: setup.declare_knob(
            "course.offset_m",
            "m",
            "How far the course line is moved to the right",
            -1e6..=1e6,
        )?,
        deviation_m: setup.declare_gauge(
            "course.deviation_m",
            "m",
            "The distance to the right of the course line",
        )?,
        drift_m: setup.memory("course.drift_m")?,
    })
}

impl Component for CourseDeviation {
    fn control(&mut self, context: &mut Context<'_>) {
        let signals = context.signals();
        let off_course_rad = (signals.track_deg - context.get(self.bearing_deg)).to_radians();
        let moved_right_m = signals.ground_speed_mps * libm::sin(off_course_rad) * context.step_s;
        // This is 1 or 0, so both results are zero while the line is not engaged.
        let engaged = context.get(self.engaged);
        let [drift_m] = *context.memory(self.drift_m);
        context.set(self.deviation_m, engaged * (drift_m - context.get(self.offset_m)));
        *context.memory(self.drift_m) = [engaged * (drift_m + moved_right_m)];
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        context.set(self.bearing_deg, context.signals().track_deg);
    }
}
