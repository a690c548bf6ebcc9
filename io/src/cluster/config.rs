//! The scenario's `[cluster]` section, and what a mirror is told on its command line.

use std::fs::File;
use std::net::IpAddr;
use std::path::PathBuf;

use ironbird_world::config::{KeyError, require, within};
use schemars::JsonSchema;
use serde::Deserialize;

/// The scenario's `[cluster]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// `tcp/HOST:PORT` or `tls/HOST:PORT`, or a list of them.
    listen: Endpoints,
    /// The same, of Zenoh routers.
    connect: Endpoints,
    /// Tells apart the clusters on one router.
    pub name: String,
    /// `true`, or the hosts that may do more than watch.
    control: Control,
    /// Allows control from beyond loopback with no certificates, and an open `tcp/` endpoint beside `tls`.
    trusted_network: bool,
    /// Answers multicast, so that `ironbird mirror scout` finds it.
    pub scouting: bool,
    /// Frames a second to each mirror.
    pub rate_hz: f64,
    /// Of the `state` key.
    pub state_hz: f64,
    /// After this much silence, each side takes the other for lost.
    pub timeout_s: f64,
    /// PEM files.
    pub tls: Option<Tls>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an endpoint such as \"tcp/127.0.0.1:7447\", or a list of them")]
enum Endpoints {
    One(String),
    Some(Vec<String>),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "true, false, or a list of the hosts that have control")]
enum Control {
    All(bool),
    Hosts(Vec<String>),
}

/// PEM files. Each side shows its certificate, and checks the other's.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// The certificate of whoever has signed the others.
    pub authority: PathBuf,
    /// This host's.
    pub certificate: Option<PathBuf>,
    /// That certificate's private key.
    pub key: Option<PathBuf>,
}

/// Where a mirror is to find its backend.
#[derive(Clone, Debug)]
pub struct Destination {
    /// Of the backend or of a router. With none, it scouts.
    pub endpoint: Option<String>,
    /// The cluster's.
    pub name: String,
    /// What the scenario calls this host.
    pub host: String,
    /// For a `tls/` endpoint.
    pub tls: Option<Tls>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: Endpoints::Some(Vec::new()),
            connect: Endpoints::Some(Vec::new()),
            name: "default".into(),
            control: Control::All(false),
            trusted_network: false,
            scouting: false,
            rate_hz: 250.0,
            state_hz: 10.0,
            timeout_s: 1.0,
            tls: None,
        }
    }
}

impl Endpoints {
    fn all(&self) -> &[String] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Some(all) => all,
        }
    }
}

/// Its protocol and its host.
fn split(endpoint: &str) -> Option<(&str, &str)> {
    let (protocol, address) =
        endpoint.split_once('/').filter(|own| ["tcp", "tls"].contains(&own.0))?;
    let (host, port) = address.rsplit_once(':')?;
    // Zenoh's own options, after `#` or `?`, could turn off the check of certificates.
    let is_plain = !host.is_empty()
        && !host.contains(|c: char| "#?/".contains(c) || c.is_whitespace() || c.is_control());
    (is_plain && port.parse::<u16>().is_ok()).then_some((protocol, host.trim_matches(['[', ']'])))
}

/// Whether it asks for a certificate, or only this host can reach it.
fn is_guarded(endpoint: &str) -> bool {
    split(endpoint).is_some_and(|(protocol, host)| {
        protocol == "tls"
            || host == "localhost"
            || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    })
}

/// Refuses what is not `tcp/HOST:PORT` or `tls/HOST:PORT`.
pub fn check_endpoint(endpoint: &str) -> Result<(), String> {
    let unfit =
        || format!("`{}`: write it as tcp/HOST:PORT or tls/HOST:PORT", endpoint.escape_debug());
    split(endpoint).map(drop).ok_or_else(unfit)
}

/// Refuses what cannot be the name of a cluster or of a host.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_fit = (1..=30).contains(&name.len())
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    is_fit.then_some(()).ok_or_else(|| {
        format!(
            "`{}` is not 1 to 30 bytes of letters, digits, `-`, `_` and `.`",
            name.escape_debug()
        )
    })
}

impl Tls {
    /// Refuses a file that cannot be read.
    pub fn check(&self) -> Result<(), KeyError> {
        let files = [
            ("authority", Some(&self.authority)),
            ("certificate", self.certificate.as_ref()),
            ("key", self.key.as_ref()),
        ];
        files.into_iter().filter_map(|(key, path)| Some((key, path?))).try_for_each(
            |(key, path)| {
                File::open(path).map(drop).map_err(|why| {
                    KeyError::at(key, format!("cannot read {}: {why}", path.display()))
                })
            },
        )
    }
}

impl Config {
    /// The endpoints to listen on.
    pub fn listen(&self) -> &[String] {
        self.listen.all()
    }

    /// The endpoints of routers.
    pub fn connect(&self) -> &[String] {
        self.connect.all()
    }

    /// Whether `host` may do more than watch.
    pub fn grants_control(&self, host: &str) -> bool {
        match &self.control {
            Control::All(granted) => *granted,
            Control::Hosts(hosts) => hosts.iter().any(|own| own == host),
        }
    }

    /// The way, if there is one, by which a stranger on the network could reach the backend.
    fn open_door(&self) -> Option<String> {
        let listening = self
            .listen()
            .iter()
            .find(|endpoint| !is_guarded(endpoint))
            .map(|own| format!("{own} is open to anyone"));
        let routed =
            self.connect().first().map(|own| format!("the router at {own} may let anyone in"));
        listening.or(routed).or(self.scouting.then(|| "scouting lets anyone in".into()))
    }

    /// Refuses certificates that a mirror could do without.
    fn check_tls_is_used(&self) -> Result<(), KeyError> {
        let endpoints = || self.listen().iter().chain(self.connect());
        if !endpoints().any(|endpoint| endpoint.starts_with("tls/")) {
            return Err(KeyError::here(
                "no endpoint uses these certificates, so mirrors would be served without any; write tls/ in place of tcp/",
            ));
        }
        match endpoints().find(|endpoint| !is_guarded(endpoint)) {
            Some(open) if !self.trusted_network => Err(KeyError::here(format!(
                "{open} is open to mirrors with no certificate; make it tls/, or else set `trusted_network = true`"
            ))),
            _ => Ok(()),
        }
    }

    /// Refuses values that cannot work, and control that nothing guards.
    pub fn check(&self) -> Result<(), KeyError> {
        for (key, endpoints) in [("listen", self.listen()), ("connect", self.connect())] {
            for endpoint in endpoints {
                check_endpoint(endpoint).map_err(|why| KeyError::at(key, why))?;
                if endpoint.starts_with("tls/")
                    && self
                        .tls
                        .as_ref()
                        .is_none_or(|tls| tls.certificate.is_none() || tls.key.is_none())
                {
                    return Err(KeyError::at(
                        key,
                        format!(
                            "{endpoint} needs `authority`, `certificate` and `key` in [cluster.tls]"
                        ),
                    ));
                }
            }
        }
        if self.listen().is_empty() && self.connect().is_empty() {
            return Err(KeyError::here(
                "[cluster] needs `listen`, such as \"tcp/127.0.0.1:7447\", or a router to `connect` to",
            ));
        }
        check_name(&self.name).map_err(|why| KeyError::at("name", why))?;
        require("rate_hz", self.rate_hz, 10.0..=10_000.0)?;
        require("state_hz", self.state_hz, 0.1..=250.0)?;
        require("timeout_s", self.timeout_s, 0.3..=60.0)?;
        if let Some(tls) = &self.tls {
            self.check_tls_is_used().and_then(|()| tls.check()).map_err(within(&["tls"]))?;
        }
        let grants_any = match &self.control {
            Control::All(granted) => *granted,
            Control::Hosts(hosts) => {
                hosts
                    .iter()
                    .try_for_each(|host| check_name(host))
                    .map_err(|why| KeyError::at("control", why))?;
                !hosts.is_empty()
            }
        };
        self.open_door().filter(|_| grants_any && !self.trusted_network).map_or(Ok(()), |door| {
            let remedy =
                "listen only on tls/ with [cluster.tls], or else set `trusted_network = true`";
            Err(KeyError::at("control", format!("this grants control, and {door}; {remedy}")))
        })
    }
}

#[cfg(test)]
mod tests {
    use ironbird_world::config::parse_text;

    use super::*;

    #[test]
    fn certificates_that_a_watcher_could_do_without_are_refused() {
        let tls =
            "tls = { authority = 'Cargo.toml', certificate = 'Cargo.toml', key = 'Cargo.toml' }";
        for (keys, is_taken) in [
            ("listen = 'tcp/127.0.0.1:1'", false),
            ("listen = 'tcp/0.0.0.0:1'\ntrusted_network = true", false),
            ("connect = 'tcp/10.0.0.1:1'", false),
            ("listen = 'tcp/0.0.0.0:1'\nconnect = 'tls/10.0.0.1:1'", false),
            ("listen = ['tls/0.0.0.0:1', 'tcp/0.0.0.0:2']", false),
            ("listen = ['tls/0.0.0.0:1', 'tcp/0.0.0.0:2']\ntrusted_network = true", true),
            ("listen = ['tls/0.0.0.0:1', 'tcp/127.0.0.1:2']", true),
        ] {
            let config: Config = parse_text(&format!("{keys}\n{tls}")).unwrap();
            assert_eq!(config.check().is_ok(), is_taken, "{keys}");
        }
    }

    #[test]
    fn control_needs_loopback_certificates_or_a_trusted_network() {
        let tls =
            "tls = { authority = 'Cargo.toml', certificate = 'Cargo.toml', key = 'Cargo.toml' }";
        for (keys, refusal) in [
            ("listen = ['tcp/127.0.0.1:1', 'tcp/[::1]:1', 'tcp/localhost:1']", ""),
            (&format!("listen = 'tls/0.0.0.0:1'\n{tls}"), ""),
            ("listen = 'tcp/0.0.0.0:1'\ntrusted_network = true", ""),
            ("listen = 'tcp/0.0.0.0:1'", "tcp/0.0.0.0:1 is open to anyone"),
            (
                &format!("listen = ['tls/0.0.0.0:1', 'tcp/10.0.0.1:2']\n{tls}"),
                "tcp/10.0.0.1:2 is open",
            ),
            (&format!("listen = 'tls/0.0.0.0:1#enable_mtls=false'\n{tls}"), "write it as"),
            ("listen = 'tls/0.0.0.0:1'", "needs `authority`"),
            ("connect = 'tcp/127.0.0.1:1'", "the router"),
            ("listen = 'tcp/127.0.0.1:1'\nscouting = true", "scouting"),
        ] {
            let config: Config = parse_text(&format!("control = ['desk']\n{keys}")).unwrap();
            let said = config.check().err().map(|why| why.message).unwrap_or_default();
            assert!(
                said.contains(refusal) && said.is_empty() == refusal.is_empty(),
                "{keys}: {said}"
            );
            assert!(config.grants_control("desk") && !config.grants_control("wall"));
        }
    }
}
