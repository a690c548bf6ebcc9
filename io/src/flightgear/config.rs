//! The scenario's `[flightgear.NAME]` sections.

use ironbird_world::config::{KeyError, require, require_positive, within};

use super::layout::DEFAULT_VERSION;

const DEFAULT_RATE_HZ: f64 = 60.0;

/// A `[flightgear.NAME]` section.
#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    /// The address and port at which FlightGear listens for native-fdm packets.
    pub(super) send: Option<String>,
    /// An address and port at which native-fdm packets are received. Those packets then move the
    /// entity, as an outside model does.
    pub(super) listen: Option<String>,
    /// The network interface to use, by its name or its address. By default the routing table
    /// decides.
    pub(super) interface: Option<String>,
    /// The entity that the packets describe. The default is the entity that the camera follows.
    pub(super) entity: Option<String>,
    /// The version of the packet, 24 or 25. By default 24 is sent, and both are received.
    /// FlightGear 2020.3 has version 24, and silently ignores any other.
    pub(super) version: Option<u32>,
    /// How many packets a second are sent. The default is 60.
    rate_hz: Option<f64>,
    /// The deflection of each control surface that a value of 1 in the packet stands for.
    pub(super) travel_deg: Travel,
}

/// The deflections that the packet's ±1 stand for.
#[derive(Clone, Copy, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Travel {
    /// The ailerons' full deflection.
    pub(super) aileron: f64,
    /// The elevator's full deflection.
    pub(super) elevator: f64,
    /// The rudder's full deflection.
    pub(super) rudder: f64,
    /// The flaps' full deflection.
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
                "this section needs `send = \"127.0.0.1:5550\"` to drive FlightGear, or `listen` to take an outside model's packets",
            ));
        }
        Ok(())
    }
}
