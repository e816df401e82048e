//! A scratch home, the guests, MCP clients and a gateway to test against.

mod client;
mod gateway;
mod home;
mod site;
mod web;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

pub use client::{Client, Era, Reply};
pub use gateway::Gateway;
pub use home::{HIDDEN_PROMPT, Home, Ran, SECRET_PROMPT, on_a_terminal};
pub use site::Site;
use tokio_rustls::TlsAcceptor;
pub use web::Web;

/// Only there to turn a hang into a failure.
pub const HANG_TIMEOUT: Duration = Duration::from_secs(120);

#[allow(deprecated, reason = "rustls prefers a provider with post-quantum key exchange")]
fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// TLS for a server on 127.0.0.1, and its certificate in PEM.
pub fn self_signed() -> (TlsAcceptor, String) {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = issued.signing_key.serialize_der().try_into().unwrap();
    let builder = rustls::ServerConfig::builder_with_provider(tls_provider().into());
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], key);
    (Arc::new(config.unwrap()).into(), issued.cert.pem())
}

/// The built component of the crate `guest-NAME`.
pub fn guest(name: &str) -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("guests");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "build",
            "--quiet",
            "--workspace",
            "--exclude=creel*",
            "--profile=guest",
            "--target=wasm32-unknown-unknown",
        ]);
        assert!(
            cargo
                .arg("--target-dir")
                .arg(&target)
                .env_remove("RUSTFLAGS")
                .status()
                .unwrap()
                .success()
        );
        target.join("wasm32-unknown-unknown/guest")
    });
    BUILT.join(format!("guest_{}.wasm", name.replace('-', "_")))
}

/// Waits until `check` gives something.
#[track_caller]
pub fn eventually<T>(mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(began.elapsed() < HANG_TIMEOUT, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text:?}");
    }
}

/// Something that the security policy takes for a GitHub token.
pub fn fake_token() -> String {
    ["gh", "p_", &"A1b2C3d4E5f6".repeat(3)].concat()
}
