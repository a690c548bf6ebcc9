//! The arguments of the commands that talk to other hosts.

use std::path::PathBuf;

use clap::Args;
use ironbird_io::cluster::{check_endpoint, check_name};

use super::numbers::parse_positive;

/// The endpoint that asks a mirror to search the local network for its backend.
pub(crate) const SCOUT: &str = "scout";

#[derive(Args)]
pub(crate) struct MirrorArguments {
    /// tcp/HOST:PORT or tls/HOST:PORT, of the backend or of a Zenoh router; or `scout`
    #[arg(value_parser = parse_endpoint)]
    pub(crate) endpoint: String,
    /// What the scenario calls this host [default: its own name]
    #[arg(long, value_name = "NAME", value_parser = parse_cluster_name)]
    pub(crate) host: Option<String>,
    /// The scenario's `cluster.name`
    #[arg(long, default_value = "default", value_parser = parse_cluster_name)]
    pub(crate) name: String,
    /// Start no displays
    #[arg(long)]
    pub(crate) headless: bool,
    /// The real-time priority of the threads that take frames in; 0 asks for none
    #[arg(long, default_value = "0", value_name = "N", value_parser = clap::value_parser!(u8).range(0..=99))]
    pub(crate) priority: u8,
    /// Open this file's joysticks, panels and head tracker on this host
    #[arg(long, value_name = "FILE.toml")]
    pub(crate) rig: Option<PathBuf>,
    /// For tls/: the certificate of whoever has signed the backend's
    #[arg(long, value_name = "FILE.pem")]
    pub(crate) authority: Option<PathBuf>,
    /// This host's certificate
    #[arg(long, value_name = "FILE.pem", requires_all = ["authority", "key"])]
    pub(crate) certificate: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, value_name = "FILE.pem", requires = "certificate")]
    pub(crate) key: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct DisArguments {
    /// Listen here to every exercise [default: show what the running simulation hears]
    #[arg(long, value_name = "ADDRESS:PORT")]
    pub(crate) listen: Option<String>,
    /// Only on this interface, by name or address
    #[arg(long, requires = "listen")]
    pub(crate) interface: Option<String>,
    /// Go on for this long [default: 6 with --listen]
    #[arg(long, value_name = "SECONDS", value_parser = parse_positive)]
    pub(crate) duration: Option<f64>,
    /// Show it again each second, until Ctrl-C
    #[arg(long)]
    pub(crate) watch: bool,
    /// Print a JSON object
    #[arg(long)]
    pub(crate) json: bool,
}

fn parse_endpoint(text: &str) -> Result<String, String> {
    if text != SCOUT {
        check_endpoint(text)?;
    }
    Ok(text.into())
}

fn parse_cluster_name(text: &str) -> Result<String, String> {
    check_name(text)?;
    Ok(text.into())
}
