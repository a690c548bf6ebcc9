//! The settings of a run's part in an exercise, which a protocol fills from its scenario keys.

use std::collections::BTreeMap;

use ironbird_world::config::{KeyError, require, within};
use ironbird_world::remote::{Address, Protocol};
use schemars::JsonSchema;
use serde::Deserialize;

use super::identity::MAX_ADDRESS_NUMBER;

/// Kind, domain, country, category, subcategory, specific and extra, as in SISO-REF-010.
pub(crate) type MunitionType = [u16; 7];

/// IEEE 1278.1-2012 sends an entity at rest once a minute, and times it out after 2.4 such periods.
const SLOW_HEARTBEAT_TIMEOUT_S: f32 = 144.0;

// The variants are in the order of SISO-REF-010's numbers for them.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Force {
    Other,
    Friendly,
    Opposing,
    Neutral,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// The protocol's name is also that of its section in the scenario.
    pub(crate) protocol: Protocol,
    pub(crate) site: u16,
    pub(crate) application: u16,
    /// The force of the local entities.
    pub(crate) force: Force,
    /// How often it is decided which local entities are due to be published.
    pub(crate) rate_hz: f64,
    /// A local entity is published before a receiver's dead reckoning is this far off.
    pub(crate) threshold_m: f64,
    /// The threshold for a local entity's attitude and for its articulated parts.
    pub(crate) threshold_deg: f64,
    /// A local entity is published at least this often.
    pub(crate) heartbeat_s: f64,
    /// Whether the hosts' clocks are synchronised, so that absolute timestamps give a delay.
    pub(crate) absolute_time: bool,
    /// A remote entity that is silent for this long is removed.
    pub(crate) timeout_s: f32,
    /// The time-out of a remote entity at rest, if the user has set one.
    pub(crate) resting_timeout_s: Option<f32>,
    /// How long a remote entity takes to move onto the trajectory of a new report.
    pub(crate) smoothing_s: f32,
    /// Whether other simulators may start and stop this run, and set its entities' data.
    pub(crate) obey: bool,
    /// Whether the protocol has packets for radios.
    pub(crate) carries_radios: bool,
    /// The types of munitions, by the names that the bus's messages use.
    pub(crate) munitions: BTreeMap<String, MunitionType>,
}

impl Settings {
    /// The settings of a section that sets no key.
    pub(crate) fn defaults(protocol: Protocol) -> Self {
        Self {
            protocol,
            site: 1,
            application: 1,
            force: Force::Friendly,
            rate_hz: 100.0,
            threshold_m: 1.0,
            threshold_deg: 3.0,
            heartbeat_s: 5.0,
            absolute_time: false,
            timeout_s: 12.0,
            resting_timeout_s: None,
            smoothing_s: 0.3,
            obey: false,
            carries_radios: false,
            munitions: BTreeMap::new(),
        }
    }

    /// An error is at the key that has the setting's name.
    pub(crate) fn check(&self) -> Result<(), KeyError> {
        require("rate_hz", self.rate_hz, 0.2..=1000.0)?;
        require("site", self.site, 1..=MAX_ADDRESS_NUMBER)?;
        require("application", self.application, 1..=MAX_ADDRESS_NUMBER)?;
        require("threshold_m", self.threshold_m, 0.0..=10_000.0)?;
        require("threshold_deg", self.threshold_deg, 0.0..=180.0)?;
        require("heartbeat_s", self.heartbeat_s, 0.001..=600.0)?;
        require("timeout_s", self.timeout_s, 0.05..=3600.0)?;
        if let Some(resting_timeout_s) = self.resting_timeout_s {
            require("resting_timeout_s", resting_timeout_s, 0.05..=3600.0)?;
        }
        require("smoothing_s", self.smoothing_s, 0.0..=10.0)?;
        for (name, &[kind, domain, _country, category, subcategory, specific, extra]) in
            &self.munitions
        {
            for byte in [kind, domain, category, subcategory, specific, extra] {
                require(name, byte, 0..=255).map_err(within(&["munitions"]))?;
            }
        }
        Ok(())
    }

    /// The address of the local entity with this number.
    pub(super) fn local_address(&self, entity_number: u16) -> Address {
        Address::new(self.site, self.application, entity_number)
    }

    /// The address of the run itself.
    pub(super) fn run_address(&self) -> Address {
        self.local_address(0)
    }

    /// Whether `address` is that of the run, or of one of its entities.
    pub(crate) fn is_local(&self, address: Address) -> bool {
        address.site == self.site && address.application == self.application
    }

    /// Whether an event for `recipient` is for this run. Senders write both 0 and 65535 for all.
    pub(super) fn is_addressed_to_run(&self, recipient: Address) -> bool {
        [0, u16::MAX, self.site].contains(&recipient.site)
            && [0, u16::MAX, self.application].contains(&recipient.application)
    }

    /// For how long a remote entity at rest may be silent.
    pub(super) fn timeout_at_rest_s(&self, has_slow_heartbeat: bool) -> f32 {
        match self.resting_timeout_s {
            Some(timeout_s) => timeout_s,
            None if has_slow_heartbeat => self.timeout_s.max(SLOW_HEARTBEAT_TIMEOUT_S),
            None => self.timeout_s,
        }
    }
}
