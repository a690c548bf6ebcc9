//! Tries TLS with a backend before Zenoh does, because Zenoh does not say why a handshake fails.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;

use ironbird_io::cluster::Tls;
use ironbird_tls::{Credentials, server_name};
use rustls::{AlertDescription, CertificateError, ClientConnection, Error};

use super::error::JoinError;
use crate::zenoh_session::CONNECT_TIMEOUT;

/// Succeeds if this host and the server at `endpoint` accept each other's certificates.
pub(super) fn check(endpoint: &str, tls: &Tls) -> Result<(), JoinError> {
    let Tls { authority, certificate, key } = tls.clone();
    let credentials = Credentials { authority, certificate, key, field_prefix: "--" };
    let config = credentials.client_config().map_err(JoinError::Refused)?;
    let address = endpoint.trim_start_matches("tls/");
    let unusable =
        |error: &dyn Display| JoinError::Unreachable(format!("cannot use {endpoint}: {error}"));
    let server_name = server_name(address).map_err(|error| unusable(&error))?;
    let client =
        ClientConnection::new(Arc::new(config), server_name).map_err(|error| unusable(&error))?;

    let stream = connect(address).map_err(|error| {
        JoinError::Unreachable(format!("no backend or router answers at {endpoint}: {error}"))
    })?;
    handshake(client, stream)
        .map_err(|error| JoinError::Unreachable(explain_handshake_error(endpoint, &error)))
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
        ) => "the backend's certificate is not signed by --authority".into(),
        Error::InvalidCertificate(cause) => {
            format!("the backend's certificate is not valid: {cause}")
        }
        Error::AlertReceived(AlertDescription::CertificateRequired) => {
            "the backend wants a certificate from this host; give --certificate and --key".into()
        }
        Error::AlertReceived(AlertDescription::UnknownCA | AlertDescription::DecryptError) => {
            "this host's certificate is not signed by the backend's `cluster.tls.authority`".into()
        }
        Error::AlertReceived(AlertDescription::CertificateExpired) => {
            "this host's certificate has expired or is not yet valid, by the backend's clock".into()
        }
        Error::AlertReceived(
            alert @ (AlertDescription::BadCertificate
            | AlertDescription::UnsupportedCertificate
            | AlertDescription::CertificateUnknown),
        ) => format!("the backend finds this host's certificate unfit ({alert:?})"),
        _ => return None,
    })
}
