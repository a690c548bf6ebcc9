//! Tries TLS with a backend before Zenoh does, because Zenoh does not say why that fails.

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

use super::JoinError;
use crate::session::PATIENCE;

fn read_certificates(flag: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match all {
        Ok(all) if !all.is_empty() => Ok(all),
        Ok(_) => Err(format!("{flag}: {} holds no certificate in PEM form", path.display())),
        Err(why) => Err(format!("{flag}: cannot read {}: {why}", path.display())),
    }
}

fn client_config(tls: &Tls) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    for authority in read_certificates("--authority", &tls.authority)? {
        roots.add(authority).map_err(|why| format!("--authority: {why}"))?;
    }
    #[allow(deprecated, reason = "it is the one that Zenoh uses")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(|why| why.to_string())?
        .with_root_certificates(roots);
    let (Some(certificate), Some(key)) = (&tls.certificate, &tls.key) else {
        return Ok(builder.with_no_client_auth());
    };
    let chain = read_certificates("--certificate", certificate)?;
    let secret = PrivateKeyDer::from_pem_file(key).map_err(|why| {
        format!("--key: {} holds no private key in PEM form: {why}", key.display())
    })?;
    builder.with_client_auth_cert(chain, secret).map_err(|why| match why {
        Error::InconsistentKeys(_) => "--key is not the key of --certificate".into(),
        why => format!("cannot use --certificate and --key: {why}"),
    })
}

fn connect(address: &str) -> io::Result<TcpStream> {
    let mut stream = Err(ErrorKind::AddrNotAvailable.into());
    for address in address.to_socket_addrs()? {
        stream = stream.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    let stream = stream?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    Ok(stream)
}

fn shake_hands(mut tls: ClientConnection, mut stream: TcpStream) -> io::Result<()> {
    while tls.is_handshaking() {
        tls.complete_io(&mut stream)?;
    }
    // In TLS 1.3 the server judges our certificate only now. It sends an alert, or else hangs up
    // in answer to our goodbye.
    tls.send_close_notify();
    let _ = tls.write_tls(&mut stream);
    while tls.read_tls(&mut stream).is_ok_and(|bytes| bytes > 0) {
        tls.process_new_packets().map_err(io::Error::other)?;
    }
    Ok(())
}

/// Which certificate is wrong, and how, if that is the cause.
fn certificate_fault(error: &Error) -> Option<String> {
    Some(match error {
        Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        ) => "the backend's is not signed by --authority".into(),
        Error::InvalidCertificate(why) => format!("the backend's is not valid: {why}"),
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

/// Succeeds if a server at `endpoint` and this host accept each other.
pub(super) fn check(endpoint: &str, tls: &Tls) -> Result<(), JoinError> {
    let config = client_config(tls).map_err(JoinError::Refused)?;
    let address = endpoint.trim_start_matches("tls/");
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
    let unusable = |why: String| JoinError::Unreachable(format!("cannot use {endpoint}: {why}"));
    let name = ServerName::try_from(host.to_owned()).map_err(|why| unusable(why.to_string()))?;
    let client =
        ClientConnection::new(Arc::new(config), name).map_err(|why| unusable(why.to_string()))?;
    let stream = connect(address).map_err(|why| {
        JoinError::Unreachable(format!("no backend or router answers at {endpoint}: {why}"))
    })?;
    shake_hands(client, stream).map_err(|why| {
        let error = why.get_ref().and_then(|inner| inner.downcast_ref::<Error>());
        JoinError::Unreachable(match error.and_then(certificate_fault) {
            Some(fault) => {
                format!("at {endpoint}, one side does not accept the other's certificate: {fault}")
            }
            None => format!("what listens at {endpoint} does not speak TLS ({why}); is it tcp/?"),
        })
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
