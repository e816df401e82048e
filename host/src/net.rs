//! What every outgoing connection shares: which hosts may go without TLS, and how TLS is set up.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use rustls::client::WantsClientCert;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ConfigBuilder, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::text;

/// A connection of any kind.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// An IPv6 address may stand in brackets, as in a URL.
fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || address(host).is_some_and(|ip| ip.is_loopback())
}

/// A Tailscale name is not enough, as it can resolve to a public relay.
pub fn is_loopback_or_tailscale(host: &str) -> bool {
    let is_tailscale = |ip| match ip {
        IpAddr::V4(ip) => {
            (Ipv4Addr::new(100, 64, 0, 0)..Ipv4Addr::new(100, 128, 0, 0)).contains(&ip)
        }
        IpAddr::V6(ip) => ip.segments().starts_with(&[0xfd7a, 0x115c, 0xa1e0]),
    };
    is_loopback(host) || address(host).is_some_and(is_tailscale)
}

#[allow(deprecated, reason = "rustls prefers a provider with post-quantum key exchange")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// reqwest takes its cryptography from the process's default.
pub fn http_client() -> reqwest::ClientBuilder {
    // This fails only if it was done before.
    let _ = provider().install_default();
    reqwest::Client::builder().user_agent(format!("creel/{}", crate::VERSION))
}

pub fn tls_client(
    authorities: Vec<CertificateDer<'static>>,
) -> ConfigBuilder<ClientConfig, WantsClientCert> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    ClientConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()
        .expect("the provider has the default versions")
        .with_root_certificates(roots)
}

/// The certificates to trust: those in a file, or else the system's.
pub fn authorities(file: Option<&Path>) -> io::Result<Vec<CertificateDer<'static>>> {
    file.map_or_else(|| Ok(rustls_native_certs::load_native_certs().certs), certificates)
}

pub fn certificates(file: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem(file)?).collect();
    all.ok().filter(|all| !all.is_empty()).ok_or_else(|| lacks(file, "certificate"))
}

pub fn private_key(file: &Path) -> io::Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(&pem(file)?).map_err(|_| lacks(file, "unencrypted private key"))
}

fn pem(file: &Path) -> io::Result<Vec<u8>> {
    let text = std::fs::read_to_string(file).map_err(|error| {
        io::Error::other(format!("{} cannot be read as PEM ({error})", file.display()))
    })?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn lacks(file: &Path, what: &str) -> io::Error {
    io::Error::other(format!("{} holds no {what} in PEM", text::printable(&file.to_string_lossy())))
}
