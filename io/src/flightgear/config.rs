//! The scenario's `[flightgear.NAME]` sections.

use ironbird_world::config::{KeyError, require, require_positive, within};

use super::layout::DEFAULT_VERSION;

const DEFAULT_RATE_HZ: f64 = 60.0;

/// A `[flightgear.NAME]` section.
#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    /// Where FlightGear listens for native-fdm packets.
    pub(super) send: Option<String>,
    /// Packets that come here move the entity.
    pub(super) listen: Option<String>,
    /// Its name or its address; by default as routed.
    pub(super) interface: Option<String>,
    /// By default the one flown.
    pub(super) entity: Option<String>,
    /// 24 or 25. By default 24 is sent, and both are taken.
    pub(super) version: Option<u32>,
    /// Of what is sent; by default 60.
    rate_hz: Option<f64>,
    /// What the packet's 1 stands for.
    pub(super) travel_deg: Travel,
}

/// The deflections that the packet's ±1 stand for.
#[derive(Clone, Copy, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Travel {
    pub(super) aileron: f64,
    pub(super) elevator: f64,
    pub(super) rudder: f64,
    pub(super) flaps: f64,
}

impl Default for Travel {
    fn default() -> Self {
        Self { aileron: 20.0, elevator: 25.0, rudder: 25.0, flaps: 30.0 }
    }
}

impl Travel {
    fn check(&self) -> Result<(), KeyError> {
        require_positive("aileron", self.aileron)?;
        require_positive("elevator", self.elevator)?;
        require_positive("rudder", self.rudder)?;
        require_positive("flaps", self.flaps)
    }
}

impl Config {
    pub(super) fn rate_hz(&self) -> f64 {
        self.rate_hz.unwrap_or(DEFAULT_RATE_HZ)
    }

    pub(super) fn check(&self) -> Result<(), KeyError> {
        require("version", self.version.unwrap_or(DEFAULT_VERSION), 24..=25)?;
        require("rate_hz", self.rate_hz(), 0.2..=1000.0)?;
        self.travel_deg.check().map_err(within(&["travel_deg"]))?;
        if self.send.is_none() && self.listen.is_none() {
            return Err(KeyError::here(
                "it needs `send = \"127.0.0.1:5550\"` for a viewer, or `listen` for a model",
            ));
        }
        Ok(())
    }
}
