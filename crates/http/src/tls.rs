//! TLS configuration and root certificates.

use std::sync::{Arc, LazyLock};

use thresh_os::environment::read_variable;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// Trusts the bundled roots, for systems without a certificate store, plus the system's and `NODE_EXTRA_CA_CERTS`, for
/// corporate proxies.
pub(crate) static TLS_CONFIG: LazyLock<TlsConfig> = LazyLock::new(|| {
    let extra_path = read_variable("NODE_EXTRA_CA_CERTS");
    let mut installed = rustls_native_certs::load_native_certs().certs;
    installed.extend(rustls_native_certs::load_certs_from_paths(extra_path.as_deref().map(AsRef::as_ref), None).certs);
    let bundled = webpki_root_certs::TLS_SERVER_ROOT_CERTS;
    installed.retain(|root| !bundled.contains(root));
    let roots = (bundled.iter().map(|root| Certificate::from_der(root)))
        .chain(installed.iter().map(|root| Certificate::from_der(root).to_owned()));
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but the provider that has it takes minutes to build"
    )]
    let provider = rustls::crypto::ring::default_provider();
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(provider))
        .root_certs(RootCerts::Specific(Arc::new(roots.collect())))
        .build()
});
