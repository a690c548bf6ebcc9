//! The scenario's `[cockpit]` section.

use ironbird_world::config::{KeyError, require};
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

/// The scenario's `[cockpit]` section.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CockpitConfig {
    /// What happens when a physical lever or switch differs from the simulation. The default is
    /// `warn`.
    agreement: Mode,
    /// The share of its range by which a lever may differ from the simulation and still agree.
    tolerance: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    /// The simulation takes the hardware's positions, and says nothing.
    Off,
    /// The simulation takes the hardware's positions, and names each control that differed.
    Warn,
    /// The simulation keeps its own values, and stays frozen until every device has been read and
    /// all match.
    Freeze,
}

impl Default for CockpitConfig {
    fn default() -> Self {
        Self { agreement: Mode::Warn, tolerance: 0.05 }
    }
}

impl CockpitConfig {
    /// Refuses values that are out of range.
    pub fn check(&self) -> Result<(), KeyError> {
        require("tolerance", self.tolerance, 0.001..=1.0)
    }

    /// Whether the run stays frozen until the levers agree with it.
    pub(super) fn waits_for_agreement(&self) -> bool {
        self.agreement == Mode::Freeze
    }

    /// Whether a lever at `position` disagrees with a property whose value is `wanted`.
    pub(super) fn disagrees(&self, info: &PropertyInfo, position: f64, wanted: f64) -> bool {
        let span = if info.has_ends() { info.max - info.min } else { wanted.abs() };
        let allowed = if info.kind() == Kind::Float { self.tolerance * span } else { 0.0 };
        self.agreement != Mode::Off && (position - wanted).abs() > allowed
    }
}
