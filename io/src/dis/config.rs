//! The scenario's `[dis]` section.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, SocketAddr};

use ironbird_world::config::{KeyError, require, within};
use ironbird_world::remote::Address;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::udp;

/// The standard reserves 0, and the top two.
pub(super) const MAX_ID: u16 = u16::MAX - 2;
/// Version 7 sends an entity at rest once a minute, and times it out after 2.4 such heartbeats.
const RESTING_TIMEOUT_S: f32 = 144.0;
const DEFAULT_PORT: u16 = 3000;

/// The scenario's `[dis]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// This host's address and port, or a multicast group.
    pub(super) listen: Option<String>,
    /// Another host, a broadcast address or a multicast group, with its port; or a list of them.
    pub(super) send: Option<Destinations>,
    /// Its name or its address; by default as routed.
    pub(super) interface: Option<String>,
    /// For multicast; 1 passes no router.
    pub(super) ttl: u8,
    /// Of what is sent, 6 or 7. Versions 5 to 7 are received.
    pub(super) version: u8,
    /// PDUs of any other are ignored.
    pub(super) exercise: u8,
    /// With `application`, it must be this run's alone.
    pub(super) site: u16,
    /// With `site`, it must be this run's alone.
    pub(super) application: u16,
    /// The side that our entities are on.
    pub(super) force: Force,
    /// How often it is decided whether to send an entity.
    pub(super) rate_hz: f64,
    /// An entity is sent before a receiver's reckoning is this far off.
    pub(super) threshold_m: f64,
    /// The same, for its attitude and its moving parts.
    pub(super) threshold_deg: f64,
    /// An entity is sent at least this often.
    pub(super) heartbeat_s: f64,
    /// Entity State PDUs share datagrams.
    pub(super) bundle: bool,
    /// Timestamps are in UTC. Only for synchronised clocks.
    pub(super) absolute_time: bool,
    /// A remote entity that is silent for this long is removed.
    pub(super) timeout_s: f32,
    /// The same, for one at rest. By default it is at least 144 for version 7, and else `timeout_s`.
    pub(super) resting_timeout_s: Option<f32>,
    /// How long a correction takes.
    pub(super) smoothing_s: f32,
    /// Others' Start/Resume, Stop/Freeze and Set Data PDUs act on this run.
    pub(super) obey: bool,
    /// The seven numbers of each one's type.
    pub(super) munitions: BTreeMap<String, [u16; 7]>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an address such as \"127.0.0.1:3000\", or a list of them")]
pub(super) enum Destinations {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Force {
    Other,
    Friendly,
    Opposing,
    Neutral,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: None,
            send: None,
            interface: None,
            ttl: 1,
            version: 7,
            exercise: 1,
            site: 1,
            application: 1,
            force: Force::Friendly,
            rate_hz: 100.0,
            threshold_m: 1.0,
            threshold_deg: 3.0,
            heartbeat_s: 5.0,
            bundle: false,
            absolute_time: false,
            timeout_s: 12.0,
            resting_timeout_s: None,
            smoothing_s: 0.3,
            obey: false,
            munitions: BTreeMap::new(),
        }
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require("rate_hz", self.rate_hz, 0.2..=1000.0)?;
        require("version", self.version, 6..=7)?;
        require("exercise", self.exercise, 1..=u8::MAX)?;
        require("site", self.site, 1..=MAX_ID)?;
        require("application", self.application, 1..=MAX_ID)?;
        require("threshold_m", self.threshold_m, 0.0..=10_000.0)?;
        require("threshold_deg", self.threshold_deg, 0.0..=180.0)?;
        require("heartbeat_s", self.heartbeat_s, 0.001..=600.0)?;
        require("timeout_s", self.timeout_s, 0.05..=3600.0)?;
        require("resting_timeout_s", self.resting_timeout_s.unwrap_or(1.0), 0.05..=3600.0)?;
        require("smoothing_s", self.smoothing_s, 0.0..=10.0)?;
        self.munitions.iter().try_for_each(|(name, [kind, domain, _, rest @ ..])| {
            let mut bytes = [kind, domain].into_iter().chain(rest);
            bytes
                .try_for_each(|&number| require(name, number, 0..=255))
                .map_err(within(&["munitions"]))
        })
    }

    /// Where PDUs are sent.
    pub(super) fn destinations(&self) -> Result<BTreeSet<SocketAddr>, KeyError> {
        let texts = match &self.send {
            None if self.listen.is_some() => &[],
            None => return Ok([(Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()].into()),
            Some(Destinations::One(only)) => std::slice::from_ref(only),
            Some(Destinations::Several(all)) if all.is_empty() => {
                return Err(KeyError::at("send", "the list needs at least one address"));
            }
            Some(Destinations::Several(all)) => all,
        };
        texts.iter().map(|text| udp::address("send", text)).collect()
    }

    /// How long an entity at rest may be silent, if its sender speaks this version.
    pub(super) fn resting_timeout_s(&self, version: u8) -> f32 {
        let of_standard_s = if version >= 7 { RESTING_TIMEOUT_S } else { 0.0 };
        self.resting_timeout_s.unwrap_or(self.timeout_s.max(of_standard_s))
    }

    /// Of the run's own entity with this number.
    pub(super) fn address_of(&self, number: u16) -> Address {
        [self.site, self.application, number]
    }

    /// Of the run itself.
    pub(super) fn own_address(&self) -> Address {
        self.address_of(0)
    }

    pub(super) fn is_own(&self, [site, application, _]: Address) -> bool {
        [site, application] == [self.site, self.application]
    }

    /// Whether a PDU for `receiver` is for this run. Senders write both 0 and 65535 for all.
    pub(super) fn is_meant(&self, [site, application, _]: Address) -> bool {
        [0, u16::MAX, self.site].contains(&site)
            && [0, u16::MAX, self.application].contains(&application)
    }
}
