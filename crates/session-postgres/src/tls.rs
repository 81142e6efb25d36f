//! Which servers to believe, in the grades of libpq's `sslmode`.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, PartialEq)]
pub(crate) enum Trust {
    /// Any server. The connection may be encrypted, but no one knows to whom it leads.
    Anyone,
    /// Any server whose certificate an authority in this file has signed.
    SignedBy(PathBuf),
    /// The server that the URL names, on the word of this file's authorities or else the system's.
    Named(Option<PathBuf>),
}

pub(crate) fn client_config(trust: &Trust) -> Result<ClientConfig, BoxError> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;

    let builder = match trust {
        Trust::Anyone => {
            let verifier = AnyNameVerifier { roots: None, algorithms };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
        Trust::SignedBy(file) => {
            let roots = load_roots(file)?;
            let verifier = AnyNameVerifier { roots: Some(roots), algorithms };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
        Trust::Named(Some(file)) => {
            let roots = load_roots(file)?;
            builder.with_root_certificates(roots)
        }
        Trust::Named(None) => builder.with_platform_verifier()?,
    };

    let mut config = builder.with_no_client_auth();
    // With `sslnegotiation=direct`, the server insists that the protocol be named.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn load_roots(file: &Path) -> Result<RootCertStore, String> {
    read_certificates(file).map_err(|cause| format!("sslrootcert {}: {cause}", file.display()))
}

fn read_certificates(file: &Path) -> Result<RootCertStore, BoxError> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(file)? {
        let certificate = certificate?;
        roots.add(certificate)?;
    }
    if roots.is_empty() {
        return Err("it holds no PEM certificate".into());
    }
    Ok(roots)
}

/// Accepts a certificate for any name, which libpq does below `verify-full` and rustls never does.
///
/// The server must still prove that it holds the certificate's key.
#[derive(Debug)]
struct AnyNameVerifier {
    /// The authorities of which one must have signed the certificate, if that is checked at all.
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyNameVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, algorithms)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
