//! The scenario's `[cluster]` section, and what a mirror is told on its command line.

use std::fs::File;

use std::path::PathBuf;

use ironbird_world::config::{KeyError, require, within};
use schemars::JsonSchema;
use serde::Deserialize;

use super::endpoint::{check_endpoint, is_protected, uses_tls};

const MAX_NAME_BYTES: usize = 30;

/// The scenario's `[cluster]` section.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The endpoint at which mirrors reach the backend, as `tcp/HOST:PORT` or `tls/HOST:PORT`, or a
    /// list of such endpoints.
    listen: Endpoints,
    /// The endpoint of a Zenoh router to which the backend connects, or a list of such endpoints.
    /// Mirrors are then given the router's endpoint.
    connect: Endpoints,
    /// The cluster's name, which tells several clusters on one router apart. A mirror gives it with
    /// `--name`.
    pub name: String,
    /// Which mirrors may send messages and change settings: `true` for all, or a list of their
    /// hosts' names. The default is false, so mirrors may only watch.
    control: Control,
    /// Whether control from other hosts is allowed with no certificates. It also allows an open
    /// `tcp/` endpoint beside `tls`.
    trusted_network: bool,
    /// Whether the backend answers multicast, so that `ironbird mirror scout` finds it by its
    /// `name`. The backend itself dials nobody.
    pub scouting: bool,
    /// How many frames a second are sent to each mirror, up to the loop's rate. Each rendered frame
    /// adds one more.
    pub rate_hz: f64,
    /// How many times a second the Zenoh key `state` is published.
    pub state_hz: f64,
    /// The length of silence after which the backend and a mirror each take the other to be lost.
    pub timeout_s: f64,
    /// The PEM files for `tls/` endpoints. With these, any `tcp/` endpoint must be on loopback.
    pub tls: Option<Tls>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an endpoint such as \"tcp/127.0.0.1:7447\", or a list of them")]
enum Endpoints {
    One(String),
    Several(Vec<String>),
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
    /// The certificate of the authority that has signed the certificates of all hosts.
    pub authority: PathBuf,
    /// This host's certificate.
    pub certificate: Option<PathBuf>,
    /// The private key of this host's certificate.
    pub key: Option<PathBuf>,
}

/// Where a mirror is to find its backend.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The endpoint of the backend or of a router. With none, the mirror scouts for one.
    pub endpoint: Option<String>,
    /// The cluster's name.
    pub name: String,
    /// What the scenario calls this host.
    pub host: String,
    /// The certificates for a `tls/` endpoint.
    pub tls: Option<Tls>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: Endpoints::Several(Vec::new()),
            connect: Endpoints::Several(Vec::new()),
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
            Self::One(endpoint) => std::slice::from_ref(endpoint),
            Self::Several(endpoints) => endpoints,
        }
    }
}

/// Refuses what cannot be the name of a cluster or of a host.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_allowed = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_allowed) {
        return Ok(());
    }
    let name = name.escape_debug();
    Err(format!("`{name}` is not 1 to {MAX_NAME_BYTES} bytes of letters, digits, `-`, `_` and `.`"))
}

fn check_readable(key: &str, path: Option<&PathBuf>) -> Result<(), KeyError> {
    if let Some(path) = path
        && let Err(why) = File::open(path)
    {
        return Err(KeyError::at(key, format!("cannot read {}: {why}", path.display())));
    }
    Ok(())
}

impl Tls {
    /// Refuses a file that cannot be read.
    pub fn check(&self) -> Result<(), KeyError> {
        check_readable("authority", Some(&self.authority))?;
        check_readable("certificate", self.certificate.as_ref())?;
        check_readable("key", self.key.as_ref())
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
            Control::Hosts(hosts) => hosts.iter().any(|granted| granted == host),
        }
    }

    /// Refuses values that cannot work, and control that nothing protects.
    pub fn check(&self) -> Result<(), KeyError> {
        self.check_endpoints("listen", self.listen())?;
        self.check_endpoints("connect", self.connect())?;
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
            self.check_tls_is_used().map_err(within(&["tls"]))?;
            tls.check().map_err(within(&["tls"]))?;
        }
        self.check_control().map_err(|why| KeyError::at("control", why))
    }

    fn check_endpoints(&self, key: &str, endpoints: &[String]) -> Result<(), KeyError> {
        let has_identity =
            self.tls.as_ref().is_some_and(|tls| tls.certificate.is_some() && tls.key.is_some());
        for endpoint in endpoints {
            check_endpoint(endpoint).map_err(|why| KeyError::at(key, why))?;
            if uses_tls(endpoint) && !has_identity {
                let why = format!(
                    "{endpoint} needs `authority`, `certificate` and `key` in [cluster.tls]"
                );
                return Err(KeyError::at(key, why));
            }
        }
        Ok(())
    }

    /// Refuses certificates that a mirror could do without.
    fn check_tls_is_used(&self) -> Result<(), KeyError> {
        let endpoints = || self.listen().iter().chain(self.connect());
        if !endpoints().any(|endpoint| uses_tls(endpoint)) {
            return Err(KeyError::here(
                "no endpoint uses these certificates, so mirrors would be served without any; write tls/ in place of tcp/",
            ));
        }
        match endpoints().find(|endpoint| !is_protected(endpoint)) {
            Some(open) if !self.trusted_network => Err(KeyError::here(format!(
                "{open} is open to mirrors with no certificate; make it tls/, or else set `trusted_network = true`"
            ))),
            _ => Ok(()),
        }
    }

    fn check_control(&self) -> Result<(), String> {
        let grants_any = match &self.control {
            Control::All(granted) => *granted,
            Control::Hosts(hosts) => {
                for host in hosts {
                    check_name(host)?;
                }
                !hosts.is_empty()
            }
        };
        if grants_any
            && !self.trusted_network
            && let Some(exposure) = self.describe_exposure()
        {
            let remedy =
                "listen only on tls/ with [cluster.tls], or else set `trusted_network = true`";
            return Err(format!("this grants control, and {exposure}; {remedy}"));
        }
        Ok(())
    }

    /// Says how a stranger on the network could reach the backend, if one could.
    fn describe_exposure(&self) -> Option<String> {
        if let Some(open) = self.listen().iter().find(|endpoint| !is_protected(endpoint)) {
            Some(format!("{open} is open to anyone"))
        } else if let Some(router) = self.connect().first() {
            Some(format!("the router at {router} may let anyone in"))
        } else if self.scouting {
            Some("scouting lets anyone in".into())
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use ironbird_world::config::parse_text;

    use super::*;

    /// The check only opens these files, so any that exist will do.
    const TLS: &str =
        "tls = { authority = 'Cargo.toml', certificate = 'Cargo.toml', key = 'Cargo.toml' }";

    fn is_accepted_with_tls(keys: &str) -> bool {
        let config: Config = parse_text(&format!("{keys}\n{TLS}")).unwrap();
        config.check().is_ok()
    }

    /// Grants control to one host beside these keys, and returns the refusal if there is one.
    fn refusal_of_control(keys: &str) -> Option<String> {
        let config: Config = parse_text(&format!("control = ['desk']\n{keys}")).unwrap();
        assert!(config.grants_control("desk"));
        assert!(!config.grants_control("wall"));
        config.check().err().map(|why| why.message)
    }

    #[track_caller]
    fn assert_control_is_refused(keys: &str, expected: &str) {
        let refusal = refusal_of_control(keys).expect("control is refused");
        assert!(refusal.contains(expected), "{refusal}");
    }

    #[test]
    fn certificates_that_a_watcher_could_do_without_are_refused() {
        for keys in [
            "listen = 'tcp/127.0.0.1:1'",
            "listen = 'tcp/0.0.0.0:1'\ntrusted_network = true",
            "connect = 'tcp/10.0.0.1:1'",
            "listen = 'tcp/0.0.0.0:1'\nconnect = 'tls/10.0.0.1:1'",
            "listen = ['tls/0.0.0.0:1', 'tcp/0.0.0.0:2']",
        ] {
            assert!(!is_accepted_with_tls(keys), "{keys}");
        }
        for keys in [
            "listen = ['tls/0.0.0.0:1', 'tcp/0.0.0.0:2']\ntrusted_network = true",
            "listen = ['tls/0.0.0.0:1', 'tcp/127.0.0.1:2']",
        ] {
            assert!(is_accepted_with_tls(keys), "{keys}");
        }
    }

    #[test]
    fn control_needs_loopback_certificates_or_a_trusted_network() {
        for keys in [
            "listen = ['tcp/127.0.0.1:1', 'tcp/[::1]:1', 'tcp/localhost:1']",
            &format!("listen = 'tls/0.0.0.0:1'\n{TLS}"),
            "listen = 'tcp/0.0.0.0:1'\ntrusted_network = true",
        ] {
            assert_eq!(refusal_of_control(keys), None, "{keys}");
        }
        assert_control_is_refused("listen = 'tcp/0.0.0.0:1'", "tcp/0.0.0.0:1 is open to anyone");
        assert_control_is_refused(
            &format!("listen = ['tls/0.0.0.0:1', 'tcp/10.0.0.1:2']\n{TLS}"),
            "tcp/10.0.0.1:2 is open",
        );
        assert_control_is_refused(
            &format!("listen = 'tls/0.0.0.0:1#enable_mtls=false'\n{TLS}"),
            "write it as",
        );
        assert_control_is_refused("listen = 'tls/0.0.0.0:1'", "needs `authority`");
        assert_control_is_refused("connect = 'tcp/127.0.0.1:1'", "the router");
        assert_control_is_refused("listen = 'tcp/127.0.0.1:1'\nscouting = true", "scouting");
    }
}
