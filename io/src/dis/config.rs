//! The scenario's `[dis]` section.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, SocketAddr};

use ironbird_world::config::{KeyError, require};
use ironbird_world::remote::Protocol;
use schemars::JsonSchema;
use serde::Deserialize;

use super::encode::Encoder;
use crate::exercise::{Force, MunitionType, Settings};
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

impl Default for Config {
    fn default() -> Self {
        let shared = Settings::defaults(Protocol::Dis);
        Self {
            listen: None,
            send: None,
            interface: None,
            ttl: 1,
            version: 7,
            exercise: 1,
            site: shared.site,
            application: shared.application,
            force: shared.force,
            rate_hz: shared.rate_hz,
            threshold_m: shared.threshold_m,
            threshold_deg: shared.threshold_deg,
            heartbeat_s: shared.heartbeat_s,
            bundle: false,
            absolute_time: shared.absolute_time,
            timeout_s: shared.timeout_s,
            resting_timeout_s: shared.resting_timeout_s,
            smoothing_s: shared.smoothing_s,
            obey: shared.obey,
            munitions: shared.munitions,
        }
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<(), KeyError> {
        require("version", self.version, 6..=7)?;
        require("exercise", self.exercise, 1..=u8::MAX)?;
        self.settings().check()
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
            force: self.force,
            rate_hz: self.rate_hz,
            threshold_m: self.threshold_m,
            threshold_deg: self.threshold_deg,
            heartbeat_s: self.heartbeat_s,
            absolute_time: self.absolute_time,
            timeout_s: self.timeout_s,
            resting_timeout_s: self.resting_timeout_s,
            smoothing_s: self.smoothing_s,
            obey: self.obey,
            carries_radios: true,
            munitions: self.munitions.clone(),
        }
    }
}
