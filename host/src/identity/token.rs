//! Signed caller tokens. They are JWTs, so that scanners and redaction rules know them on sight.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::{Signature, Signer, SigningKey};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Keys, Principal};

/// The only header that is ever accepted. Its type is the format's version.
const HEADER: &str = r#"{"alg":"EdDSA","typ":"creel-1+jwt"}"#;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    /// Names the token in the audit log and for revocation.
    #[serde(rename = "jti")]
    pub id: String,
    /// Seconds since the Unix epoch.
    #[serde(rename = "exp", default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<i64>,
    #[serde(flatten)]
    pub principal: Principal,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TokenError {
    #[error("The token is not one that this Creel issued. Get one from `creel token`.")]
    Unknown,
    #[error("The token has expired. Get a new one from `creel token`.")]
    Expired,
    #[error("The token was revoked. Get a new one from `creel token`.")]
    Revoked,
}

impl Claims {
    pub fn check_expiry(&self) -> Result<(), TokenError> {
        match self.expires {
            Some(expires) if expires <= Timestamp::now().as_second() => Err(TokenError::Expired),
            _ => Ok(()),
        }
    }
}

impl Keys {
    fn signing_key(&self) -> SigningKey {
        SigningKey::from_bytes(&Sha256::digest(self.token_key.expose()).into())
    }

    pub fn sign(&self, claims: &Claims) -> String {
        let signed = format!(
            "{}.{}",
            BASE64.encode(HEADER),
            BASE64.encode(serde_json::json!(claims).to_string())
        );
        format!("{signed}.{}", BASE64.encode(self.signing_key().sign(signed.as_bytes()).to_bytes()))
    }

    /// Checks the signature alone: expiry and revocation are checked on every call.
    pub fn verify(&self, token: &str) -> Result<Claims, TokenError> {
        let verified = || {
            let (signed, signature) = token.rsplit_once('.')?;
            let claims = signed.strip_prefix(&BASE64.encode(HEADER))?.strip_prefix('.')?;
            let signature = Signature::from_slice(&BASE64.decode(signature).ok()?).ok()?;
            self.signing_key().verify_strict(signed.as_bytes(), &signature).ok()?;
            serde_json::from_slice(&BASE64.decode(claims).ok()?).ok()
        };
        verified().ok_or(TokenError::Unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_changed_character_and_no_other_key_passes() {
        let keys = |key: &str| Keys { token_key: key.into(), http_bearer: "".into() };
        let claims = Claims { id: "a".into(), expires: Some(1), principal: Principal::default() };
        let token = keys("ours").sign(&claims);
        assert_eq!(keys("ours").verify(&token), Ok(claims));
        assert_eq!(keys("theirs").verify(&token), Err(TokenError::Unknown));
        for at in 0..token.len() {
            let mut changed = token.clone();
            changed.replace_range(at..=at, if &token[at..=at] == "A" { "B" } else { "A" });
            assert_eq!(keys("ours").verify(&changed), Err(TokenError::Unknown), "at {at}");
        }
    }
}
