//! This device's Ed25519 identity.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::{Signer, SigningKey};
use serde::{Deserialize, Serialize};

use crate::secrets::Secret;
use crate::text;

/// An identity as it is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeviceKey {
    /// The 32-byte seed, in base64url.
    pub private_key: Secret,
    /// The gateway pins this at pairing, so it stays with the key.
    pub platform: String,
}

impl DeviceKey {
    pub fn generate() -> Self {
        Self::on_this_platform(BASE64.encode(text::random::<32>()).as_str().into())
    }

    pub fn is_blank(&self) -> bool {
        self.private_key.expose().is_empty()
    }

    /// Uses Node's names for platforms, which imported devices were paired under.
    pub fn on_this_platform(private_key: Secret) -> Self {
        let platform = match std::env::consts::OS {
            "macos" => "darwin",
            "windows" => "win32",
            other => other,
        };
        Self { private_key, platform: platform.into() }
    }
}

pub struct Device {
    key: SigningKey,
    pub id: String,
    pub platform: String,
}

impl Device {
    pub fn new(stored: &DeviceKey) -> Option<Self> {
        let seed = BASE64.decode(stored.private_key.expose().trim_end_matches('=')).ok()?;
        let key = SigningKey::from_bytes(&seed.try_into().ok()?);
        Some(Self { id: text::digest(key.verifying_key()), key, platform: stored.platform.clone() })
    }

    pub fn public_key(&self) -> String {
        BASE64.encode(self.key.verifying_key())
    }

    pub fn sign(&self, text: &str) -> String {
        BASE64.encode(self.key.sign(text.as_bytes()).to_bytes())
    }
}
