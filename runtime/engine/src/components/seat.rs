//! The `seat` sensor: accelerometers, gyros and a slip ball at one point of the body.

use glam::DVec3;
use ironbird_flight::values::Output;
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::simulation::component::{Component, context::Context, setup::Setup};

/// This component gives what the pilot feels: `slip_deg`, and the specific forces and angular rates
/// under `seat` that a motion platform needs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SeatKeys {
    /// The place of the pilot's seat: forward, right and down from the centre of gravity.
    #[serde(default)]
    position_m: [f64; 3],
}

pub(crate) struct Seat {
    position_body_m: DVec3,
    specific_forces_mps2: [Output; 3],
    rates_dps: [Output; 3],
    slip_deg: Output,
}

pub(crate) fn build(keys: SeatKeys, setup: &mut Setup<'_>) -> Result<Seat, KeyError> {
    for coordinate_m in keys.position_m {
        require("position_m", coordinate_m, -1e3..=1e3)?;
    }
    Ok(Seat {
        position_body_m: keys.position_m.into(),
        specific_forces_mps2: [
            setup.declare_gauge(
                "seat.specific_force_x_mps2",
                "mps2",
                "What an accelerometer at the seat reads in the forward direction",
            )?,
            setup.declare_gauge(
                "seat.specific_force_y_mps2",
                "mps2",
                "What an accelerometer at the seat reads towards the right",
            )?,
            setup.declare_gauge(
                "seat.specific_force_z_mps2",
                "mps2",
                "What an accelerometer at the seat reads downward, which is -9.8 at rest",
            )?,
        ],
        rates_dps: [
            setup.declare_gauge(
                "seat.roll_rate_dps",
                "dps",
                "Roll rate, with right wing down positive",
            )?,
            setup.declare_gauge(
                "seat.pitch_rate_dps",
                "dps",
                "Pitch rate, with nose up positive",
            )?,
            setup.declare_gauge(
                "seat.yaw_rate_dps",
                "dps",
                "Yaw rate, with nose right positive",
            )?,
        ],
        slip_deg: setup.declare_gauge(
            "slip_deg",
            "deg",
            "The deflection of the slip ball, with right positive",
        )?,
    })
}

impl Component for Seat {
    fn sense(&mut self, context: &mut Context<'_>) {
        let signals = context.signals();
        let rates_radps = signals.body.inertial_rates_body_radps;
        let tangential_mps2 = signals.angular_acceleration_radps2.cross(self.position_body_m);
        let centripetal_mps2 = rates_radps.cross(rates_radps.cross(self.position_body_m));
        let force_mps2 = signals.specific_force_mps2 + tangential_mps2 + centripetal_mps2;
        for axis in 0..3 {
            context.set(self.specific_forces_mps2[axis], force_mps2[axis]);
            context.set(self.rates_dps[axis], rates_radps[axis].to_degrees());
        }
        context.set(self.slip_deg, libm::atan2(-force_mps2.y, force_mps2.z.abs()).to_degrees());
    }
}
