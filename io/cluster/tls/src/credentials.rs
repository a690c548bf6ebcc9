//! Turns a host's PEM files into the settings of a TLS client or server.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::version::TLS13;
use rustls::{ClientConfig, Error, RootCertStore, ServerConfig};

/// The PEM files of one host.
pub struct Credentials {
    /// The certificate of the only authority that this host trusts.
    pub authority: PathBuf,
    /// This host's certificate.
    pub certificate: Option<PathBuf>,
    /// That certificate's private key.
    pub key: Option<PathBuf>,
    /// What errors put before the name of a field, so that it reads as the user wrote it. That is
    /// `--` for options of a command.
    pub field_prefix: &'static str,
}

/// What a host shows, and proves that it owns.
struct Identity {
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
}

fn cryptography() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "it is the one that other Zenoh programs use")]
    Arc::new(rustls::crypto::ring::default_provider())
}

impl Credentials {
    /// The settings for dialling. A client with no certificate shows none, so that the server can
    /// say that it wants one.
    pub fn client_config(&self) -> Result<ClientConfig, String> {
        let builder = ClientConfig::builder_with_provider(cryptography())
            .with_protocol_versions(&[&TLS13])
            .map_err(|error| error.to_string())?
            .with_root_certificates(self.read_authority()?);
        match self.read_identity()? {
            None => Ok(builder.with_no_client_auth()),
            Some(Identity { chain, key }) => builder
                .with_client_auth_cert(chain, key)
                .map_err(|error| self.explain_identity_error(&error)),
        }
    }

    /// The settings for listening. Every client must show a certificate from the authority.
    pub fn server_config(&self) -> Result<ServerConfig, String> {
        let prefix = self.field_prefix;
        let authority = Arc::new(self.read_authority()?);
        let verifier = WebPkiClientVerifier::builder_with_provider(authority, cryptography())
            .build()
            .map_err(|error| format!("{prefix}authority: {error}"))?;
        let Some(Identity { chain, key }) = self.read_identity()? else {
            return Err(format!("listening needs {prefix}certificate and {prefix}key"));
        };
        ServerConfig::builder_with_provider(cryptography())
            .with_protocol_versions(&[&TLS13])
            .map_err(|error| error.to_string())?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain, key)
            .map_err(|error| self.explain_identity_error(&error))
    }

    fn read_authority(&self) -> Result<RootCertStore, String> {
        let prefix = self.field_prefix;
        let mut roots = RootCertStore::empty();
        for certificate in self.read_certificates("authority", &self.authority)? {
            roots.add(certificate).map_err(|error| format!("{prefix}authority: {error}"))?;
        }
        Ok(roots)
    }

    fn read_identity(&self) -> Result<Option<Identity>, String> {
        let prefix = self.field_prefix;
        let Self { certificate: Some(certificate_path), key: Some(key_path), .. } = self else {
            return Ok(None);
        };
        let chain = self.read_certificates("certificate", certificate_path)?;
        let key = PrivateKeyDer::from_pem_file(key_path).map_err(|error| {
            format!("{prefix}key: {} holds no private key in PEM form: {error}", key_path.display())
        })?;
        Ok(Some(Identity { chain, key }))
    }

    fn read_certificates(
        &self,
        field: &str,
        path: &Path,
    ) -> Result<Vec<CertificateDer<'static>>, String> {
        let prefix = self.field_prefix;
        let shown_path = path.display();
        let certificates: Vec<_> = CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .map_err(|error| format!("{prefix}{field}: cannot read {shown_path}: {error}"))?;
        if certificates.is_empty() {
            return Err(format!("{prefix}{field}: {shown_path} holds no certificate in PEM form"));
        }
        Ok(certificates)
    }

    fn explain_identity_error(&self, error: &Error) -> String {
        let prefix = self.field_prefix;
        match error {
            Error::InconsistentKeys(_) => {
                format!("{prefix}key is not the key of {prefix}certificate")
            }
            _ => format!("cannot use {prefix}certificate and {prefix}key: {error}"),
        }
    }
}
