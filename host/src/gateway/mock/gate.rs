//! The mock's side of the handshake.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::{Signature, VerifyingKey};
use serde_json::{Value, json};

use super::plane;
use crate::text;

/// The terms on which the mock admits a client. By default, any that signs its challenge.
pub struct Gate {
    /// The one protocol that it speaks.
    pub protocol: u64,
    /// The shared token that it demands.
    pub token: Option<String>,
    /// Whether devices count as approved.
    pub approved: bool,
    /// Changes when a gateway restarts.
    pub boot_id: String,
    /// The interval that it promises between ticks.
    pub tick: Duration,
    /// How long it waits before the challenge.
    pub challenge_delay: Option<Duration>,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            protocol: 4,
            token: None,
            approved: true,
            boot_id: "mock".into(),
            tick: Duration::from_secs(30),
            challenge_delay: None,
        }
    }
}

impl Gate {
    pub(super) fn accept_client(&self, params: &Value, nonce: &str) -> Result<Value, Value> {
        let refuse = |message: &str, details: Value| {
            Err(json!({ "code": "INVALID_REQUEST", "message": message, "details": details }))
        };
        if !(params["minProtocol"].as_u64()..=params["maxProtocol"].as_u64())
            .contains(&Some(self.protocol))
        {
            return refuse(
                "protocol mismatch",
                json!({ "code": "PROTOCOL_MISMATCH", "expectedProtocol": self.protocol }),
            );
        }
        let Some(device) = proven_device(params, nonce) else {
            return refuse(
                "device signature invalid",
                json!({ "code": "DEVICE_AUTH_SIGNATURE_INVALID" }),
            );
        };
        let device_token = text::digest(format!("token of {device}"));
        let auth = &params["auth"];
        if self
            .token
            .as_ref()
            .is_some_and(|token| auth["token"] != *token && auth["deviceToken"] != device_token)
        {
            return refuse(
                "unauthorized: gateway token mismatch",
                json!({ "code": "AUTH_TOKEN_MISMATCH" }),
            );
        }
        if !self.approved {
            let details = json!({ "code": "PAIRING_REQUIRED", "requestId": &device[..12], "reason": "not-paired" });
            return Err(
                json!({ "code": "NOT_PAIRED", "message": "pairing required", "details": details }),
            );
        }
        Ok(json!({
            "type": "hello-ok",
            "protocol": self.protocol,
            "server": { "version": "mock", "bootId": self.boot_id },
            "features": { "methods": plane::methods(), "events": ["agent", "chat", "cron", "session.message"] },
            "auth": { "role": "operator", "scopes": params["scopes"], "deviceToken": device_token },
            "policy": { "maxPayload": 25 << 20, "tickIntervalMs": self.tick.as_millis() },
        }))
    }
}

/// The id of the device whose key signed this connection's nonce.
fn proven_device(params: &Value, nonce: &str) -> Option<String> {
    let field = |pointer: &str| params.pointer(pointer).and_then(Value::as_str);
    let key =
        VerifyingKey::try_from(BASE64.decode(field("/device/publicKey")?).ok()?.as_slice()).ok()?;
    let signature =
        Signature::from_slice(&BASE64.decode(field("/device/signature")?).ok()?).ok()?;
    let id = text::digest(key);
    let scopes: Vec<_> = params["scopes"].as_array()?.iter().filter_map(Value::as_str).collect();
    let signed = [
        "v3",
        &id,
        field("/client/id")?,
        field("/client/mode")?,
        field("/role")?,
        &scopes.join(","),
        &params["device"]["signedAt"].to_string(),
        field("/auth/token").or(field("/auth/deviceToken")).unwrap_or_default(),
        nonce,
        field("/client/platform")?,
        "",
    ];
    key.verify_strict(signed.join("|").as_bytes(), &signature).ok().map(|()| id)
}
