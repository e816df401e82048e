//! Why a gateway request failed, and what to do about it.

use std::sync::Arc;

use serde_json::Value;

use super::handshake::PROTOCOLS;
use crate::contract::{Code, Failure, Retry};
use crate::files::FileError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum GatewayError {
    #[error(
        "No gateway is configured. Run `creel login` in a terminal, call openclaw_setup with its URL and token, or set OPENCLAW_GATEWAY_URL and OPENCLAW_GATEWAY_TOKEN."
    )]
    NotConfigured,
    #[error(
        "There is no gateway named `{name}`. Use one of [{known}], or save it with openclaw_setup."
    )]
    UnknownInstance { name: String, known: String },
    #[error(
        "OPENCLAW_GATEWAY_URL is set, so every call goes to that gateway and `{0}` cannot be reached. Leave out `instance`, or unset the variable."
    )]
    InstanceOverridden(String),
    #[error("An instance name is up to 64 letters, digits, `_`, `-` and `.`. Choose another.")]
    BadInstanceName,
    #[error(
        "The gateway's URL {0}. Use one like ws://127.0.0.1:18789 or wss://gateway.example.com."
    )]
    BadUrl(&'static str),
    #[error(
        "ws:// would send the token to {0} in clear. Use wss://, or list the host under `gateway.plain-hosts` in creel.toml."
    )]
    PlainText(String),
    #[error(transparent)]
    Store(Arc<FileError>),
    #[error(
        "OPENCLAW_DEVICE_PRIVATE_KEY is not a 32-byte key in base64url. Copy it again from `creel export-identity`."
    )]
    BadEnvironmentKey,
    #[error(
        "The stored device key is blank or damaged. openclaw-control-mcp 0.5 to 0.7 kept secrets in the OS keychain: if the key came from there, run that server once with --migrate-from-keychain. Or call openclaw_device_repair to pair as a new device."
    )]
    BadStoredKey,
    #[error(
        "The device's identity comes from OPENCLAW_DEVICE_PRIVATE_KEY. Unset it to use a stored one."
    )]
    IdentityFromEnvironment,
    #[error(
        "Cannot reach the gateway at {url}: {cause}. Check that it is running and that the URL is right."
    )]
    Unreachable { url: String, cause: String },
    #[error(
        "{url} answers {status}, as a login proxy does. Give the headers that it wants in creel.toml, under `gateway.headers.\"{url}\"`."
    )]
    Proxy { url: String, status: http::StatusCode },
    #[error("The header `{name}` in `gateway.headers` cannot be sent: {problem}.")]
    Header { name: String, problem: String },
    #[error(
        "The gateway has not approved this device ({reason}). Run `openclaw devices approve {request_id}` on its machine, or approve request {request_id} under Devices in its Control UI."
    )]
    Pairing { request_id: String, reason: String },
    #[error("The gateway refused to connect: {message} ({code}). {}", advice_on_refusal(.code))]
    Refused { code: String, message: String },
    #[error("The gateway speaks protocol {theirs}, and Creel speaks {} to {}. Upgrade the older of the two.", PROTOCOLS.start(), PROTOCOLS.end())]
    Protocol { theirs: String },
    #[error("The request has {size} bytes, and the gateway takes at most {limit}. Send less.")]
    TooLarge { size: usize, limit: usize },
    #[error(
        "`{method}` got no answer in {attempts} attempt(s): {cause}. Check the gateway's health."
    )]
    NoAnswer { method: String, cause: String, attempts: u32 },
    #[error(
        "`{method}` was sent but got no answer: {cause}. It may have taken effect, and was not sent again. Read the state back with a list or get tool."
    )]
    OutcomeUnknown { method: String, cause: String },
    #[error("The gateway refused `{method}`: {}", explain(.error))]
    Rejected { method: String, error: Value, read: bool },
}

impl From<FileError> for GatewayError {
    fn from(error: FileError) -> Self {
        Self::Store(Arc::new(error))
    }
}

fn advice_on_refusal(code: &str) -> &'static str {
    match code {
        "AUTH_RATE_LIMITED" => "Too many logins from this address failed; wait five minutes.",
        "AUTH_DEVICE_TOKEN_MISMATCH" | "AUTH_SCOPE_MISMATCH" => {
            "The device token no longer serves; give the shared token with `creel login`, openclaw_setup or OPENCLAW_GATEWAY_TOKEN to get a new one."
        }
        _ if code.starts_with("DEVICE_AUTH") => {
            "Call openclaw_device_repair to pair as a new device."
        }
        _ => {
            "Check the token (`gateway.auth` in the gateway's config), and give it with `creel login`, openclaw_setup or OPENCLAW_GATEWAY_TOKEN."
        }
    }
}

fn explain(error: &Value) -> String {
    let field = |name: &str| error[name].as_str().unwrap_or("?");
    let mut text = format!("{} ({})", field("message"), field("code"));
    if !error["details"].is_null() {
        text += &format!(". Details: {}", error["details"]);
    }
    if let Some(wait) = error["retryAfterMs"].as_u64() {
        text += &format!(". It asks for a wait of {wait} ms");
    }
    text
}

impl From<&GatewayError> for Failure {
    fn from(error: &GatewayError) -> Self {
        use GatewayError::*;
        let (code, retry) = match error {
            UnknownInstance { .. }
            | InstanceOverridden(_)
            | BadInstanceName
            | BadUrl(_)
            | PlainText(_)
            | TooLarge { .. } => (Code::ParamInvalid, Retry::Never),
            Store(_) | BadEnvironmentKey | BadStoredKey | IdentityFromEnvironment => {
                (Code::Unavailable, Retry::Never)
            }
            NotConfigured | Refused { .. } | Protocol { .. } | Proxy { .. } | Header { .. } => {
                (Code::GatewayUnavailable, Retry::Never)
            }
            Unreachable { .. } | NoAnswer { .. } => (Code::GatewayUnavailable, Retry::Later),
            Pairing { .. } => (Code::PairingRequired, Retry::Later),
            OutcomeUnknown { .. } => (Code::OutcomeUnknown, Retry::CheckFirst),
            Rejected { error, read, .. } => {
                let throttled = !error["details"]["limit"].is_null();
                // A gateway that is restarting can report a failure for a write that it saved.
                let retry = match (
                    error["code"] == "UNAVAILABLE" || error["retryable"] == true,
                    *read || throttled,
                ) {
                    (false, _) => Retry::Never,
                    (true, true) => Retry::Later,
                    (true, false) => Retry::CheckFirst,
                };
                (Code::GatewayError, retry)
            }
        };
        Self::new(code, error.to_string()).retry(retry)
    }
}

impl From<GatewayError> for Failure {
    fn from(error: GatewayError) -> Self {
        Self::from(&error)
    }
}
