//! The arguments of the commands that talk to other hosts.

use std::path::PathBuf;

use clap::Args;
use ironbird_io::cluster::{check_endpoint, check_name};

use super::numbers::parse_positive;

/// The endpoint that asks a mirror to search the local network for its backend.
pub(crate) const SCOUT: &str = "scout";

#[derive(Args)]
pub(crate) struct MirrorArguments {
    /// The backend or a Zenoh router, as tcp/HOST:PORT or tls/HOST:PORT. The word `scout` searches the local network
    #[arg(value_parser = parse_endpoint)]
    pub(crate) endpoint: String,
    /// The name by which the scenario's channels refer to this host [default: the machine's name]
    #[arg(long, value_name = "NAME", value_parser = parse_cluster_name)]
    pub(crate) host: Option<String>,
    /// The cluster's name, as the scenario's `cluster.name` gives it
    #[arg(long, default_value = "default", value_parser = parse_cluster_name)]
    pub(crate) name: String,
    /// Start no displays
    #[arg(long)]
    pub(crate) headless: bool,
    /// The real-time priority of the threads that receive frames. 0 asks for none
    #[arg(long, default_value = "0", value_name = "N", value_parser = clap::value_parser!(u8).range(0..=99))]
    pub(crate) priority: u8,
    /// Open this file's joysticks, serial boards and head tracker on this host
    #[arg(long, value_name = "FILE.toml")]
    pub(crate) rig: Option<PathBuf>,
    /// For a tls/ endpoint, the certificate of the authority that has signed the backend's certificate
    #[arg(long, value_name = "FILE.pem")]
    pub(crate) authority: Option<PathBuf>,
    /// For a tls/ endpoint, this host's certificate
    #[arg(long, value_name = "FILE.pem", requires_all = ["authority", "key"])]
    pub(crate) certificate: Option<PathBuf>,
    /// For a tls/ endpoint, the private key of this host's certificate
    #[arg(long, value_name = "FILE.pem", requires = "certificate")]
    pub(crate) key: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct DisArguments {
    /// Listen to every exercise on this address, with no simulation running [default: show what the running simulation hears]
    #[arg(long, value_name = "ADDRESS:PORT")]
    pub(crate) listen: Option<String>,
    /// Listen only on this network interface, given by its name or its address
    #[arg(long, requires = "listen")]
    pub(crate) interface: Option<String>,
    #[command(flatten)]
    pub(crate) view: ViewArguments,
}

#[derive(Args)]
pub(crate) struct HlaArguments {
    /// Join through the RTI that is installed in this folder, with no simulation running [default: show what the running simulation has]
    #[arg(long, value_name = "FOLDER", requires_all = ["address", "federation"])]
    pub(crate) rti: Option<PathBuf>,
    /// How that RTI is reached, as in the key `hla.address`
    #[arg(long, requires = "rti")]
    pub(crate) address: Option<String>,
    /// The federation to join, which must exist
    #[arg(long, value_name = "NAME", requires = "rti")]
    pub(crate) federation: Option<String>,
    #[command(flatten)]
    pub(crate) view: ViewArguments,
}

// How the state of an exercise is shown.
#[derive(Args)]
pub(crate) struct ViewArguments {
    /// Listen for this long [default: 6 with --listen, and 2 with --rti]
    #[arg(long, value_name = "SECONDS", value_parser = parse_positive)]
    pub(crate) duration: Option<f64>,
    /// Show the list again each second, until Ctrl-C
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
