//! What the faster air behind a propeller does to the wing and the tail.

use glam::DVec3;
use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

use super::keys::Aerodynamics;
use crate::load_models::loads::Loads;
use crate::signals::Signals;

/// The slipstream's pressure is each propeller's thrust over the area of its disc, summed over the
/// propellers.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Slipstream {
    /// The share of the slipstream's pressure that the wing gains.
    wing: f64,
    /// The share of the slipstream's pressure that the elevator gains.
    elevator: f64,
    /// The share of the slipstream's pressure that the rudder gains.
    rudder: f64,
    /// The pitching-moment coefficient of the slipstream's pressure, at speed. It is positive where
    /// power raises the nose.
    pitch: f64,
}

impl Slipstream {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require("wing", self.wing, 0.0..=1.0)?;
        require("elevator", self.elevator, 0.0..=1.0)?;
        require("rudder", self.rudder, 0.0..=1.0)?;
        require("pitch", self.pitch, -1.0..=1.0)
    }

    /// `lift` is the wing's lift coefficient, as a vector in body axes.
    #[inline]
    pub(super) fn loads(&self, wing: &Aerodynamics, signals: &Signals, lift: DVec3) -> Loads {
        let pressure_area_n = signals.slipstream_pa * wing.wing_area_m2;
        // It is the wing's downwash that turns the slipstream onto the tail, and at rest there is none.
        let total_pa = signals.dynamic_pressure_pa + signals.slipstream_pa;
        let downwash_share = signals.dynamic_pressure_pa / total_pa.max(1.0);
        let pitch = self.pitch * downwash_share
            + self.elevator * wing.pitch.elevator * signals.elevator_deg.to_radians();
        let yaw = self.rudder * wing.yaw.rudder * signals.rudder_deg.to_radians();
        let moment_arms_m = DVec3::new(0.0, pitch * wing.chord_m, yaw * wing.span_m);
        Loads::new(lift * (self.wing * pressure_area_n), moment_arms_m * pressure_area_n)
    }
}
