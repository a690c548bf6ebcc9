//! Parses the endpoints of a cluster, which are `tcp/HOST:PORT` or `tls/HOST:PORT`.

use std::net::IpAddr;

struct Endpoint<'a> {
    protocol: &'a str,
    host: &'a str,
}

fn parse(text: &str) -> Option<Endpoint<'_>> {
    let (protocol, address) = text.split_once('/')?;
    let (host, port) = address.rsplit_once(':')?;
    // Zenoh's own options, after `#` or `?`, could turn off the check of certificates.
    let is_forbidden = |c: char| "#?/".contains(c) || c.is_whitespace() || c.is_control();
    let is_plain_host = !host.is_empty() && !host.contains(is_forbidden);
    if !["tcp", "tls"].contains(&protocol) || !is_plain_host || port.parse::<u16>().is_err() {
        return None;
    }
    Some(Endpoint { protocol, host: host.trim_matches(['[', ']']) })
}

pub(super) fn uses_tls(endpoint: &str) -> bool {
    endpoint.starts_with("tls/")
}

/// Whether an endpoint asks for a certificate, or only this host can reach it.
pub(super) fn is_protected(endpoint: &str) -> bool {
    let Some(Endpoint { protocol, host }) = parse(endpoint) else { return false };
    let is_loopback =
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    protocol == "tls" || is_loopback
}

/// Refuses an endpoint that is not `tcp/HOST:PORT` or `tls/HOST:PORT`.
pub fn check_endpoint(endpoint: &str) -> Result<(), String> {
    if parse(endpoint).is_none() {
        let endpoint = endpoint.escape_debug();
        return Err(format!("`{endpoint}`: write it as tcp/HOST:PORT or tls/HOST:PORT"));
    }
    Ok(())
}
