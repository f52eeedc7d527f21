//! `upstream.tls`: whom Strait trusts, how it identifies itself, and what to do when a handshake fails.

use std::{
    error::Error,
    path::Path,
    sync::{Arc, OnceLock},
};

use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};

use crate::{contract::Tls, net};

/// The settings of TLS. They are read when first needed: the system's certificates take longer than all the rest of a start.
pub struct Trust {
    files: Tls,
    config: OnceLock<Result<Arc<ClientConfig>, String>>,
}

impl Trust {
    pub fn new(files: Tls) -> Self {
        Self { files, config: OnceLock::new() }
    }

    pub fn config(&self) -> Result<Arc<ClientConfig>, String> {
        self.config.get_or_init(|| config(&self.files).map(Arc::new)).clone()
    }
}

fn config(tls: &Tls) -> Result<ClientConfig, String> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let named = tls.ca.as_deref().map(certificates).transpose()?.unwrap_or_default();
    let system =
        rustls_platform_verifier::Verifier::new_with_extra_roots(named.clone(), provider.clone()).map_err(|error| {
            format!("the system's certificates, or those of `upstream.tls.ca`, cannot be used: {error}")
        })?;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { system, named }));
    let mut config = match (&tls.certificate, &tls.key) {
        (None, None) => builder.with_no_client_auth(),
        (Some(certificate), key) | (key @ None, Some(certificate)) => {
            let key = key.as_ref().unwrap_or(certificate);
            let secret = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| {
                format!(
                    "{} holds no key; `upstream.tls` needs a PEM `certificate` and its unencrypted PEM `key`",
                    key.display()
                )
            })?;
            builder.with_client_auth_cert(certificates(certificate)?, secret).map_err(|_| {
                format!("{} does not hold the key of {}; correct `upstream.tls`", key.display(), certificate.display())
            })?
        }
    };
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read(path)?).map(Result::ok).collect();
    found.filter(|found| !found.is_empty()).ok_or_else(|| {
        format!("{} holds no PEM certificate; `openssl x509 -inform der` converts one from DER", path.display())
    })
}

/// The system's verifier, which also takes a certificate of `ca` as the server's own, as `curl --cacert` does.
///
/// `openssl req -x509` marks what it makes as an authority, and webpki refuses that of a server.
#[derive(Debug)]
struct Verifier {
    system: rustls_platform_verifier::Verifier,
    named: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.system.verify_server_cert(certificate, chain, name, ocsp, now) {
            // webpki checks the dates before it finds this fault.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(fault)))
                if matches!(fault.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
                    && self.named.contains(certificate) =>
            {
                let is_its_own = webpki::EndEntityCert::try_from(certificate).is_ok_and(|it| has_name(&it, name));
                if is_its_own {
                    Ok(ServerCertVerified::assertion())
                } else {
                    Err(CertificateError::NotValidForName.into())
                }
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.system.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.system.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.system.supported_verify_schemes()
    }
}

/// The common name counts only in a certificate that lists no other name.
fn has_name(certificate: &webpki::EndEntityCert<'_>, name: &ServerName<'_>) -> bool {
    const COMMON_NAME: &[u8] = &[0x06, 0x03, 0x55, 0x04, 0x03];
    match certificate.verify_is_valid_for_subject_name(name) {
        Err(webpki::Error::CertNotValidForName(names)) if names.presented.is_empty() => {
            let subject = certificate.subject();
            let start = subject.windows(COMMON_NAME.len()).position(|window| window == COMMON_NAME);
            let Some([_kind, length, rest @ ..]) = start.map(|start| &subject[start + COMMON_NAME.len()..]) else {
                return false;
            };
            rest.get(..usize::from(*length)).is_some_and(|text| text.eq_ignore_ascii_case(name.to_str().as_bytes()))
        }
        verdict => verdict.is_ok(),
    }
}

/// What an operator must do, if a request failed over a certificate. It names files without their folders.
pub fn advice(error: &(dyn Error + 'static), tls: Option<&Tls>) -> Option<String> {
    let file = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    let (ca, own) =
        (tls.and_then(|tls| tls.ca.as_deref()).map(file), tls.and_then(|tls| tls.certificate.as_deref()).map(file));
    use {AlertDescription as Alert, CertificateError::*, rustls::Error::*};
    Some(match (net::cause_of_type::<rustls::Error>(error)?, ca, own) {
        (InvalidCertificate(NotValidForName | NotValidForNameContext { .. }), ..) => {
            "the API's certificate is for another host; put a name that it has in `upstream.url`, or make one for this host and name it in `upstream.tls.ca`".into()
        }
        (InvalidCertificate(Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. }), ..) => {
            "the API's certificate has expired, or is not valid yet; renew it, or set the server's clock".into()
        }
        (InvalidCertificate(_), Some(ca), _) => {
            format!("the API's certificate is not from an authority in {ca}; name the right PEM file in `upstream.tls.ca`")
        }
        (InvalidCertificate(_), None, _) => {
            "the API's certificate is not from a known authority; name its PEM file in `upstream.tls.ca`".into()
        }
        (AlertReceived(Alert::CertificateRequired), _, None) => {
            "the API wants a client certificate; name one in `upstream.tls.certificate`".into()
        }
        (AlertReceived(Alert::BadCertificate | Alert::UnknownCA | Alert::CertificateExpired | Alert::CertificateUnknown), _, Some(own)) => {
            format!("the API refused the client certificate {own}; name one that it trusts in `upstream.tls.certificate`")
        }
        _ => return None,
    })
}
