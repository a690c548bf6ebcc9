//! What a type file says of a piston engine.

use ironbird_world::config::{KeyError, require};
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_SELECTOR_POSITIONS: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Induction {
    /// The fuel is injected. The electric pump primes the engine.
    #[default]
    Injection,
    /// A carburettor, which can ice. The engine has carburettor heat and a hand primer.
    #[serde(alias = "carburetor")]
    Carburettor,
}

/// A four-stroke, normally aspirated engine that drives its propeller directly.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PistonKeys {
    /// The speed at which the engine gives its `power_w`.
    pub(super) rated_rpm: f64,
    /// The speed with the throttle closed, at rest and at sea level.
    pub(super) idle_rpm: f64,
    /// The number of cylinders.
    pub(super) cylinders: u32,
    /// How the fuel gets into the air. The default is `injection`.
    #[serde(default)]
    pub(super) induction: Induction,
    /// Whether the fuel reaches the engine with no pump, as from a high wing to a carburettor.
    #[serde(default)]
    pub(super) gravity_feed: bool,
    /// For each position of the fuel selector after 0, which is off, the names of the tanks that
    /// feed the engine. It starts at 1. By default that is its only other position, and takes all
    /// tanks.
    pub(super) selector: Option<Vec<Vec<String>>>,
    /// The area times the drag coefficient that open cowl flaps add. By default the engine has no
    /// cowl flaps.
    pub(super) cowl_flaps_m2: Option<f64>,
}

impl PistonKeys {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require("rated_rpm", self.rated_rpm, 500.0..=20_000.0)?;
        require("idle_rpm", self.idle_rpm, 0.2 * self.rated_rpm..=0.5 * self.rated_rpm)?;
        require("cylinders", self.cylinders, 1..=28)?;
        require("cowl_flaps_m2", self.cowl_flaps_m2.unwrap_or(0.0), 0.0..=10.0)?;
        let Some(positions) = &self.selector else { return Ok(()) };
        let has_right_count = (1..=MAX_SELECTOR_POSITIONS).contains(&positions.len());
        if !has_right_count || positions.iter().any(Vec::is_empty) {
            let message = format!(
                "a `selector` has 1 to {MAX_SELECTOR_POSITIONS} positions, and each names a tank or more"
            );
            return Err(KeyError::at("selector", message));
        }
        Ok(())
    }
}
