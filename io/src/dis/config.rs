//! The scenario's `[dis]` section.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, SocketAddr};

use ironbird_world::config::{KeyError, require, within};
use ironbird_world::remote::Protocol;
use schemars::JsonSchema;
use serde::Deserialize;

use super::encode::Encoder;
use crate::exercise::{MAX_ADDRESS_NUMBER, MunitionType, Settings};
use crate::udp;

const DEFAULT_PORT: u16 = 3000;

/// The scenario's `[dis]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The address and port on which PDUs are received: this host's address, `0.0.0.0` for
    /// broadcasts, or a multicast group.
    pub(super) listen: Option<String>,
    /// The address and port to which PDUs are sent: another host, a broadcast address or a
    /// multicast group. With a list, every address gets every PDU. If neither `listen` nor `send`
    /// is given, PDUs go to `127.0.0.1:3000`.
    pub(super) send: Option<Destinations>,
    /// The network interface to use, by its name or its address. By default the routing table
    /// decides.
    pub(super) interface: Option<String>,
    /// The time to live of multicast packets. With 1, they pass no router.
    pub(super) ttl: u8,
    /// The DIS version that is sent, 6 or 7. Versions 5 to 7 are received.
    pub(super) version: u8,
    /// The exercise's number. PDUs of any other exercise are ignored.
    pub(super) exercise: u8,
    /// This run's site number. No other simulator may have the same site and application.
    pub(super) site: u16,
    /// This run's application number. No other simulator may have the same site and application.
    pub(super) application: u16,
    /// The side that this run's entities are on. The default is `friendly`.
    pub(super) force: Force,
    /// How many times a second the run decides whether each entity must be sent again.
    pub(super) rate_hz: f64,
    /// An entity is sent again before a receiver's dead reckoning of its position is this far off.
    pub(super) threshold_m: f64,
    /// An entity is sent again before a receiver's dead reckoning of its attitude, or of a moving
    /// part, is this far off.
    pub(super) threshold_deg: f64,
    /// The longest time between two PDUs of one entity.
    pub(super) heartbeat_s: f64,
    /// Whether several Entity State PDUs share a datagram, of up to 1,400 bytes.
    pub(super) bundle: bool,
    /// Whether timestamps are sent in UTC, and the absolute timestamps of others are believed. Use
    /// this only where all clocks are synchronised.
    pub(super) absolute_time: bool,
    /// A remote entity that is silent for this long is removed.
    pub(super) timeout_s: f32,
    /// A remote entity that is at rest or frozen is removed after this much silence. Version 7
    /// sends such an entity once a minute, so its default is 144 or `timeout_s`, whichever is
    /// longer. For earlier versions the default is `timeout_s`.
    pub(super) resting_timeout_s: Option<f32>,
    /// The time over which a correction of a remote entity's position is spread. A correction of
    /// over 100 m is made at once. The default is 0.3.
    pub(super) smoothing_s: f32,
    /// Whether other simulators may command this run. Their Start/Resume and Stop/Freeze PDUs then
    /// unfreeze and freeze it, and their Set Data PDUs write its entities' data.
    pub(super) obey: bool,
    /// The DIS type of each munition, by its name. A type is the seven numbers of SISO-REF-010.
    pub(super) munitions: BTreeMap<String, MunitionType>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an address such as \"127.0.0.1:3000\", or a list of them")]
pub(super) enum Destinations {
    One(String),
    Several(Vec<String>),
}

// The variants are in the order of DIS's numbers for them.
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

    pub(super) fn listen_address(&self) -> Result<Option<SocketAddr>, KeyError> {
        self.listen.as_deref().map(|text| udp::resolve_address("listen", text)).transpose()
    }

    /// Where PDUs are sent. A section that neither listens nor names an address sends to loopback.
    pub(super) fn destinations(&self) -> Result<BTreeSet<SocketAddr>, KeyError> {
        let texts = match &self.send {
            None if self.listen.is_some() => &[],
            None => {
                return Ok(BTreeSet::from([SocketAddr::new(
                    Ipv4Addr::LOCALHOST.into(),
                    DEFAULT_PORT,
                )]));
            }
            Some(Destinations::One(text)) => std::slice::from_ref(text),
            Some(Destinations::Several(texts)) if texts.is_empty() => {
                return Err(KeyError::at("send", "the list needs at least one address"));
            }
            Some(Destinations::Several(texts)) => texts,
        };
        texts.iter().map(|text| udp::resolve_address("send", text)).collect()
    }

    pub(super) fn encoder(&self) -> Encoder {
        Encoder {
            version: self.version,
            exercise: self.exercise,
            absolute_time: self.absolute_time,
        }
    }

    /// The keys that do not depend on the protocol.
    pub(super) fn settings(&self) -> Settings {
        Settings {
            protocol: Protocol::Dis,
            site: self.site,
            application: self.application,
            force: self.force as u8,
            rate_hz: self.rate_hz,
            threshold_m: self.threshold_m,
            threshold_deg: self.threshold_deg,
            heartbeat_s: self.heartbeat_s,
            absolute_time: self.absolute_time,
            timeout_s: self.timeout_s,
            resting_timeout_s: self.resting_timeout_s,
            smoothing_s: self.smoothing_s,
            obey: self.obey,
            munitions: self.munitions.clone(),
        }
    }
}
