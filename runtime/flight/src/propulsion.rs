//! Engines that push along the nose, and drives that push through the wheels.

use ironbird_world::config::{KeyError, require, require_positive};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::atmosphere::SEA_LEVEL_DENSITY_KGPM3;

/// With `power_w` it is a normally aspirated piston engine and a constant-speed propeller. Without,
/// it is a jet.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Engine {
    static_thrust_n: f64,
    power_w: Option<f64>,
    propeller_efficiency: Option<f64>,
    /// The share of its thrust that it gives with the throttle closed.
    #[serde(default)]
    idle: f64,
}

impl Engine {
    pub(crate) fn check(&self) -> Result<(), KeyError> {
        require_positive("static_thrust_n", self.static_thrust_n)?;
        require_positive("power_w", self.power_w.unwrap_or(1.0))?;
        require("propeller_efficiency", self.propeller_efficiency.unwrap_or(1.0), 0.01..=1.0)?;
        require("idle", self.idle, 0.0..=0.5)
    }

    /// The share of its greatest output, at sea level, that it now gives.
    pub(crate) fn output(&self, throttle: f64, density_kgpm3: f64) -> f64 {
        let density = density_kgpm3 / SEA_LEVEL_DENSITY_KGPM3;
        let lapse = match self.power_w {
            // Gagg and Ferrar's lapse of power with density.
            Some(_) => (1.132 * density - 0.132).max(0.0),
            // The power 0.75.
            None => (density * density.sqrt()).sqrt(),
        };
        (self.idle + (1.0 - self.idle) * throttle.clamp(0.0, 1.0)) * lapse
    }

    /// At an output of 1. A propeller's goes from the static thrust at rest to power over speed.
    pub(crate) fn full_thrust_n(&self, forward_mps: f64) -> f64 {
        let Some(power_w) = self.power_w else { return self.static_thrust_n };
        let useful_w = power_w * self.propeller_efficiency.unwrap_or(0.8);
        let fourth = |speed: f64| speed * speed * speed * speed;
        useful_w / (fourth(forward_mps) + fourth(useful_w / self.static_thrust_n)).sqrt().sqrt()
    }
}

/// A motor with as many gears as it needs.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Drive {
    power_w: f64,
    force_n: f64,
}

impl Drive {
    pub(crate) fn check(&self) -> Result<(), KeyError> {
        require_positive("power_w", self.power_w).and(require_positive("force_n", self.force_n))
    }

    /// At all the driven wheels together.
    pub(crate) fn force_n(&self, throttle: f64, speed_mps: f64) -> f64 {
        throttle.clamp(0.0, 1.0) * self.force_n.min(self.power_w / speed_mps)
    }
}
