//! What the instruments and the pilot sense.

use glam::DVec3;
use ironbird_flight::atmosphere::{calibrated_airspeed_mps, pitot_ratio, pressure_altitude_m};
use ironbird_world::config::{KeyError, require};
use ironbird_world::entity::EntityKind;
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Component, Context, Memory, Output, Setup};

/// A vane needs this much air to move it.
const VANE_LEAST_MPS: f64 = 12.0;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AirDataKeys {}

/// A pitot tube and a static port.
pub(super) struct AirData {
    airspeed_mps: Output,
    altitude_m: Output,
    blocked: Output,
    pitot_pa: Memory<1>,
}

impl AirDataKeys {
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<AirData, KeyError> {
        Ok(AirData {
            airspeed_mps: setup.magnitude(
                "calibrated_airspeed_mps",
                "mps",
                "What the airspeed indicator shows",
            )?,
            altitude_m: setup.gauge(
                "pressure_altitude_m",
                "m",
                "The altimeter, set to 1013.25 hPa",
            )?,
            blocked: setup
                .switch("failures.pitot_blocked", "Traps the pressure in the pitot tube")?,
            pitot_pa: setup.memory("air_data.pitot_pa")?,
        })
    }
}

impl AirData {
    fn show(&self, context: &mut Context<'_>, blocked: bool) {
        let signals = context.signals();
        // A tube is true to well past the stall, and feels nothing from behind.
        let facing =
            (2.0 - signals.alpha_deg.abs().max(signals.beta_deg.abs()) / 45.0).clamp(0.0, 1.0);
        let (static_pa, ratio) = (signals.pressure_pa, pitot_ratio(signals.mach * facing));
        let [pitot_pa] = context.memory(self.pitot_pa);
        if !blocked {
            *pitot_pa = static_pa * ratio;
        }
        let airspeed_mps = calibrated_airspeed_mps(*pitot_pa - static_pa);
        context.set(self.airspeed_mps, airspeed_mps);
        context.set(self.altitude_m, pressure_altitude_m(static_pa));
    }
}

impl Component for AirData {
    fn sense(&mut self, context: &mut Context<'_>) {
        self.show(context, context.is_on(self.blocked));
    }

    fn settle(&mut self, context: &mut Context<'_>) {
        self.show(context, false);
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StallKeys {
    alpha_deg: f64,
}

pub(super) struct StallWarning {
    alpha_deg: f64,
    horn: Output,
}

impl StallKeys {
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<StallWarning, KeyError> {
        setup.require_kind(EntityKind::FixedWing)?;
        require("alpha_deg", self.alpha_deg, 0.0..=90.0)?;
        let horn = PropertyInfo::new("stall_warning", Kind::Bool, "", "The stall is near");
        Ok(StallWarning { alpha_deg: self.alpha_deg, horn: setup.declare(horn, 0.0)? })
    }
}

impl Component for StallWarning {
    fn sense(&mut self, context: &mut Context<'_>) {
        let signals = context.signals();
        let steep = (self.alpha_deg..120.0).contains(&signals.alpha_deg);
        // Air that flows along the span does not lift the vane.
        let chordwise_mps =
            signals.equivalent_airspeed_mps * libm::cos(signals.beta_deg.to_radians());
        context.set(self.horn, f64::from(steep && chordwise_mps > VANE_LEAST_MPS));
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SeatKeys {
    /// Forward, right and down from the centre of gravity.
    #[serde(default)]
    position_m: [f64; 3],
}

/// Accelerometers, gyros and a slip ball at one point of the body.
pub(super) struct Seat {
    position_m: DVec3,
    forces_mps2: Vec<Output>,
    rates_dps: Vec<Output>,
    slip_deg: Output,
}

impl SeatKeys {
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<Seat, KeyError> {
        self.position_m.into_iter().try_for_each(|part| require("position_m", part, -1e3..=1e3))?;
        let mut gauges = |unit, list: [(&str, &str); 3]| {
            list.into_iter()
                .map(|(name, about)| setup.gauge(name, unit, about))
                .collect::<Result<_, _>>()
        };
        let forces = [
            ("seat.specific_force_x_mps2", "What an accelerometer reads, forward"),
            ("seat.specific_force_y_mps2", "What an accelerometer reads, to the right"),
            ("seat.specific_force_z_mps2", "What an accelerometer reads, downward: -9.8 at rest"),
        ];
        let rates = [
            ("seat.roll_rate_dps", "Right wing down is positive"),
            ("seat.pitch_rate_dps", "Nose up is positive"),
            ("seat.yaw_rate_dps", "Nose right is positive"),
        ];
        Ok(Seat {
            position_m: self.position_m.into(),
            forces_mps2: gauges("mps2", forces)?,
            rates_dps: gauges("dps", rates)?,
            slip_deg: setup.gauge("slip_deg", "deg", "The slip ball; to the right is positive")?,
        })
    }
}

impl Component for Seat {
    fn sense(&mut self, context: &mut Context<'_>) {
        let signals = context.signals();
        let rates = signals.body.inertial_rates_body_radps;
        let force = signals.specific_force_mps2
            + signals.angular_acceleration_radps2.cross(self.position_m)
            + rates.cross(rates.cross(self.position_m));
        for axis in 0..3 {
            context.set(self.forces_mps2[axis], force[axis]);
            context.set(self.rates_dps[axis], rates[axis].to_degrees());
        }
        context.set(self.slip_deg, libm::atan2(-force.y, force.z.abs()).to_degrees());
    }
}
