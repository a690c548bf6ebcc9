//! Passes the paths of the PEM files from a Zenoh session's settings to its links.
//!
//! Zenoh carries a link's settings as `NAME=VALUE;NAME=VALUE` text in each endpoint. The paths are in
//! hexadecimal there, since a path can hold any of those signs.

use std::path::PathBuf;

use zenoh_config::Config;
use zenoh_link_commons::ConfigurationInspector;
use zenoh_protocol::core::{EndPoint, parameters};
use zenoh_result::ZResult;

use crate::credentials::Credentials;

const AUTHORITY: &str = "authority";
const CERTIFICATE: &str = "certificate";
const KEY: &str = "key";

/// Reads `transport/link/tls` of a session's settings. A host has one certificate for listening and
/// dialling alike, which is given as `connect_certificate`. No setting turns a check off.
#[derive(Default)]
pub struct SettingsReader;

impl ConfigurationInspector<Config> for SettingsReader {
    fn inspect_config(&self, config: &Config) -> ZResult<String> {
        let tls = config.transport().link().tls();
        let mut encoded_paths = Vec::new();
        for (name, path) in [
            (AUTHORITY, tls.root_ca_certificate()),
            (CERTIFICATE, tls.connect_certificate()),
            (KEY, tls.connect_private_key()),
        ] {
            if let Some(path) = path {
                encoded_paths.push((name, hex::encode(path)));
            }
        }
        Ok(parameters::from_iter(encoded_paths.iter().map(|(name, path)| (*name, path.as_str()))))
    }
}

/// The files that [`SettingsReader`] has named in `endpoint`.
pub(crate) fn credentials_of(endpoint: &EndPoint) -> ZResult<Credentials> {
    Ok(Credentials {
        authority: path_in(endpoint, AUTHORITY)?.ok_or("TLS needs an authority")?,
        certificate: path_in(endpoint, CERTIFICATE)?,
        key: path_in(endpoint, KEY)?,
        field_prefix: "tls.",
    })
}

fn path_in(endpoint: &EndPoint, name: &str) -> ZResult<Option<PathBuf>> {
    let settings = endpoint.config();
    let Some(encoded) = settings.get(name) else { return Ok(None) };
    Ok(Some(String::from_utf8(hex::decode(encoded)?)?.into()))
}
