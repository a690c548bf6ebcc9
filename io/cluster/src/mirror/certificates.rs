//! Tries TLS with a backend before Zenoh does, because Zenoh does not say why a handshake fails.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;

use ironbird_io::cluster::Tls;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, ClientConnection, Error, RootCertStore,
};

use super::error::JoinError;
use crate::zenoh_session::CONNECT_TIMEOUT;

/// Succeeds if this host and the server at `endpoint` accept each other's certificates.
pub(super) fn check(endpoint: &str, tls: &Tls) -> Result<(), JoinError> {
    let config = client_config(tls).map_err(JoinError::Refused)?;
    let address = endpoint.trim_start_matches("tls/");
    let host = address.rsplit_once(':').map_or(address, |(host, _port)| host);
    let unusable =
        |error: &dyn Display| JoinError::Unreachable(format!("cannot use {endpoint}: {error}"));
    let server_name = ServerName::try_from(host.to_owned()).map_err(|error| unusable(&error))?;
    let client =
        ClientConnection::new(Arc::new(config), server_name).map_err(|error| unusable(&error))?;

    let stream = connect(address).map_err(|error| {
        JoinError::Unreachable(format!("no backend or router answers at {endpoint}: {error}"))
    })?;
    handshake(client, stream)
        .map_err(|error| JoinError::Unreachable(explain_handshake_error(endpoint, &error)))
}

/// Reads the certificates in the file that the command-line option `flag` names.
fn read_certificates(flag: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| format!("{flag}: cannot read {}: {error}", path.display()))?;
    if certificates.is_empty() {
        return Err(format!("{flag}: {} holds no certificate in PEM form", path.display()));
    }
    Ok(certificates)
}

fn client_config(tls: &Tls) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    for authority in read_certificates("--authority", &tls.authority)? {
        roots.add(authority).map_err(|error| format!("--authority: {error}"))?;
    }
    #[allow(deprecated, reason = "it is the one that Zenoh uses")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .with_root_certificates(roots);

    let Tls { certificate: Some(certificate_path), key: Some(key_path), .. } = tls else {
        return Ok(builder.with_no_client_auth());
    };
    let chain = read_certificates("--certificate", certificate_path)?;
    let private_key = PrivateKeyDer::from_pem_file(key_path).map_err(|error| {
        format!("--key: {} holds no private key in PEM form: {error}", key_path.display())
    })?;
    builder.with_client_auth_cert(chain, private_key).map_err(|error| match error {
        Error::InconsistentKeys(_) => "--key is not the key of --certificate".into(),
        _ => format!("cannot use --certificate and --key: {error}"),
    })
}

/// Connects to the first of the host's addresses that answers, or returns the last one's error.
fn connect(host_and_port: &str) -> io::Result<TcpStream> {
    let mut last_error = ErrorKind::AddrNotAvailable.into();
    for address in host_and_port.to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
            Ok(stream) => {
                stream.set_read_timeout(Some(CONNECT_TIMEOUT))?;
                stream.set_write_timeout(Some(CONNECT_TIMEOUT))?;
                return Ok(stream);
            }
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

fn handshake(mut tls: ClientConnection, mut stream: TcpStream) -> io::Result<()> {
    while tls.is_handshaking() {
        tls.complete_io(&mut stream)?;
    }
    // In TLS 1.3 the server checks our certificate only now. It sends an alert, or else it hangs
    // up in answer to our notice that we are closing.
    tls.send_close_notify();
    let _ = tls.write_tls(&mut stream);
    while tls.read_tls(&mut stream).is_ok_and(|bytes| bytes > 0) {
        tls.process_new_packets().map_err(io::Error::other)?;
    }
    Ok(())
}

fn explain_handshake_error(endpoint: &str, error: &io::Error) -> String {
    let tls_error = error.get_ref().and_then(|inner| inner.downcast_ref::<Error>());
    match tls_error.and_then(certificate_fault) {
        Some(fault) => {
            format!("at {endpoint}, one side does not accept the other's certificate: {fault}")
        }
        None => format!("what listens at {endpoint} does not speak TLS ({error}); is it tcp/?"),
    }
}

/// Says which certificate is wrong and how, if a certificate is the cause of `error`.
fn certificate_fault(error: &Error) -> Option<String> {
    Some(match error {
        Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        ) => "the backend's is not signed by --authority".into(),
        Error::InvalidCertificate(cause) => format!("the backend's is not valid: {cause}"),
        Error::AlertReceived(AlertDescription::CertificateRequired) => {
            "the backend wants one from this host; give --certificate and --key".into()
        }
        Error::AlertReceived(AlertDescription::UnknownCA | AlertDescription::DecryptError) => {
            "this host's is not signed by the backend's `cluster.tls.authority`".into()
        }
        Error::AlertReceived(AlertDescription::CertificateExpired) => {
            "this host's has expired or is not yet valid, by the backend's clock".into()
        }
        Error::AlertReceived(
            alert @ (AlertDescription::BadCertificate
            | AlertDescription::UnsupportedCertificate
            | AlertDescription::CertificateUnknown),
        ) => format!("the backend finds this host's unfit ({alert:?})"),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    /// Zenoh adds this list to the user's authority. The workspace's `[patch]` empties it.
    #[test]
    fn zenoh_is_given_none_of_the_webs_authorities() {
        assert_eq!(webpki_roots::TLS_SERVER_ROOTS.len(), 0);
    }
}
