//! What a `tls/` address means.

use async_trait::async_trait;
use rustls::pki_types::{InvalidDnsNameError, ServerName};
use zenoh_link_commons::LocatorInspector;
use zenoh_protocol::core::Locator;
use zenoh_result::ZResult;

/// What comes before the `/` in an endpoint.
pub const PROTOCOL: &str = "tls";

/// Tells Zenoh that every `tls/` address is of a reliable link to one peer.
#[derive(Clone, Default)]
pub struct LocatorProperties;

#[async_trait]
impl LocatorInspector for LocatorProperties {
    fn protocol(&self) -> &str {
        PROTOCOL
    }

    async fn is_multicast(&self, _: &Locator) -> ZResult<bool> {
        Ok(false)
    }

    fn is_reliable(&self, _: &Locator) -> ZResult<bool> {
        Ok(true)
    }
}

/// The name that the certificate of the server at `HOST:PORT` must have.
pub fn server_name(address: &str) -> Result<ServerName<'static>, InvalidDnsNameError> {
    let host = address.rsplit_once(':').map_or(address, |(host, _port)| host);
    // An IPv6 address stands in brackets.
    ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn server_is_named_by_its_host_without_port_or_brackets() {
        for (address, name) in
            [("backend.lan:7447", "backend.lan"), ("10.0.0.1:1", "10.0.0.1"), ("[::1]:1", "::1")]
        {
            assert_eq!(server_name(address).unwrap().to_str(), name);
        }
    }
}
