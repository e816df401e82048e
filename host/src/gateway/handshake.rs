//! Opens a socket and proves this device's identity, in protocols 3 and 4.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use http::HeaderMap;
use serde_json::{Map, Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use url::Url;

use super::GatewayError;
use super::credentials::DeviceToken;
use super::device::Device;
use super::frame::{self, Frame};
use super::mock::Mock;
use crate::net::Stream;
use crate::secrets::Secret;

pub const PROTOCOLS: RangeInclusive<u64> = 3..=4;

/// This pair claims no first-party app, and pairs like any other client.
const CLIENT_ID: &str = "gateway-client";
const CLIENT_MODE: &str = "cli";
const ROLE: &str = "operator";

/// Room for the gateway's 25 MiB.
pub const MAX_MESSAGE_SIZE: usize = 32 << 20;

pub type Socket = WebSocketStream<MaybeTlsStream<Box<dyn Stream>>>;

/// What the handshake presents.
pub struct Proof<'a> {
    pub device: &'a Device,
    pub token: Option<&'a Secret>,
    pub password: Option<&'a Secret>,
    pub device_token: Option<&'a Secret>,
    pub scopes: &'a [String],
    pub headers: HeaderMap,
}

/// What the gateway said on accepting us.
pub struct Hello {
    /// Without the snapshot and the device token.
    pub summary: Value,
    pub issued: Option<DeviceToken>,
}

impl Hello {
    pub fn boot_id(&self) -> Option<&str> {
        self.summary["server"]["bootId"].as_str()
    }

    pub fn tick(&self) -> Duration {
        Duration::from_millis(
            self.summary["policy"]["tickIntervalMs"].as_u64().unwrap_or(30_000).clamp(10, 300_000),
        )
    }

    pub fn largest_request(&self) -> usize {
        self.summary["policy"]["maxPayload"]
            .as_u64()
            .and_then(|limit| limit.try_into().ok())
            .unwrap_or(MAX_MESSAGE_SIZE)
    }
}

pub async fn connect(
    url: &Url,
    mock: Option<&Arc<Mock>>,
    proof: &Proof<'_>,
) -> Result<(Socket, Hello), GatewayError> {
    let unreachable = |cause: String| GatewayError::Unreachable { url: url.to_string(), cause };
    let mut socket = open(url, mock, &proof.headers).await.map_err(|error| match error {
        Error::Http(answer)
            if answer.status().is_redirection()
                || [401, 403, 407].contains(&answer.status().as_u16()) =>
        {
            GatewayError::Proxy { url: url.to_string(), status: answer.status() }
        }
        error => unreachable(error.to_string()),
    })?;

    // The nonce belongs to this socket, and goes nowhere else.
    let is_challenge = |frame: &Frame| frame.event.as_deref() == Some("connect.challenge");
    let challenge = next_frame(&mut socket, is_challenge).await.map_err(unreachable)?;
    let params = connect_params(proof, &challenge["payload"]);
    tracing::debug!(
        "gateway <- connect {} {} as device {}",
        params["client"],
        params["scopes"],
        proof.device.id
    );
    let sent = socket.send(Message::text(frame::request("connect", "connect", &params))).await;
    sent.map_err(|error| unreachable(error.to_string()))?;

    let mut answer =
        next_frame(&mut socket, |frame| frame.ok.is_some()).await.map_err(unreachable)?;
    let Some(Value::Object(hello)) = answer.get_mut("payload").map(Value::take) else {
        tracing::debug!("gateway -> {}", answer["error"]);
        return Err(refusal(&answer["error"], unreachable));
    };
    let hello = read_hello(hello);
    tracing::debug!("gateway -> hello-ok {} {}", hello.summary["server"], hello.summary["auth"]);
    Ok((socket, hello))
}

async fn open(url: &Url, mock: Option<&Arc<Mock>>, headers: &HeaderMap) -> Result<Socket, Error> {
    let (stream, url): (Box<dyn Stream>, _) = if let Some(mock) = mock {
        // It stands in for a wss:// gateway too, and speaks no TLS.
        (Box::new(mock.connect()), super::mock::URL)
    } else {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let stream =
            TcpStream::connect((host, url.port_or_known_default().unwrap_or_default())).await?;
        stream.set_nodelay(true)?;
        (Box::new(stream), url.as_str())
    };
    // The whole read buffer is zeroed for each read, so a large one slows small replies.
    let config = WebSocketConfig::default()
        .read_buffer_size(16 << 10)
        .max_message_size(Some(MAX_MESSAGE_SIZE))
        .max_frame_size(Some(MAX_MESSAGE_SIZE));
    let mut request = url.into_client_request()?;
    request.headers_mut().extend(headers.clone());
    Ok(tokio_tungstenite::client_async_tls_with_config(request, stream, Some(config), None)
        .await?
        .0)
}

async fn next_frame(socket: &mut Socket, wanted: impl Fn(&Frame) -> bool) -> Result<Value, String> {
    loop {
        match socket.next().await.transpose().map_err(|error| error.to_string())? {
            Some(Message::Text(text))
                if Frame::parse(&text).is_some_and(|frame| wanted(&frame)) =>
            {
                return serde_json::from_str(&text).map_err(|error| error.to_string());
            }
            Some(Message::Close(Some(close))) => {
                return Err(format!(
                    "it closed the handshake with {} {}",
                    close.code, close.reason
                ));
            }
            Some(Message::Close(None)) | None => return Err("it closed the handshake".into()),
            Some(_) => {}
        }
    }
}

fn connect_params(proof: &Proof, challenge: &Value) -> Value {
    let Proof { device, token, password, device_token, scopes, .. } = *proof;
    let nonce = challenge["nonce"].as_str().unwrap_or_default();
    // The gateway's own time, so that a wrong local clock does no harm.
    let signed_at =
        challenge["ts"].as_i64().unwrap_or_else(|| jiff::Timestamp::now().as_millisecond());
    let secret = token.or(device_token).map_or("", Secret::expose);
    let signed = format!(
        "v3|{}|{CLIENT_ID}|{CLIENT_MODE}|{ROLE}|{}|{signed_at}|{secret}|{nonce}|{}|",
        device.id,
        scopes.join(","),
        device.platform
    );
    let held = [("token", token), ("password", password), ("deviceToken", device_token)];
    let auth: Map<_, _> = held
        .into_iter()
        .filter_map(|(name, secret)| Some((name.into(), secret?.expose().into())))
        .collect();
    json!({
        "minProtocol": PROTOCOLS.start(),
        "maxProtocol": PROTOCOLS.end(),
        "client": { "id": CLIENT_ID, "mode": CLIENT_MODE, "version": crate::VERSION, "platform": device.platform, "displayName": "Creel" },
        "role": ROLE,
        "scopes": scopes,
        // Without this, an agent's request for approval expires instead of waiting for us.
        "caps": ["approvals"],
        "auth": auth,
        "device": { "id": device.id, "publicKey": device.public_key(), "signature": device.sign(&signed), "signedAt": signed_at, "nonce": nonce },
    })
}

fn read_hello(mut hello: Map<String, Value>) -> Hello {
    hello.shift_remove("snapshot");
    let mut issued = None;
    if let Some(Value::Object(auth)) = hello.get_mut("auth") {
        let token = json!({ "token": auth.get("deviceToken"), "scopes": auth.get("scopes").unwrap_or(&json!([])) });
        issued = serde_json::from_value(token).ok();
        auth.retain(|name, _| matches!(name.as_str(), "method" | "role" | "scopes"));
    }
    hello.retain(|name, _| {
        matches!(name.as_str(), "protocol" | "server" | "features" | "auth" | "policy")
    });
    Hello { summary: hello.into(), issued }
}

fn refusal(error: &Value, unreachable: impl Fn(String) -> GatewayError) -> GatewayError {
    let details = &error["details"];
    let text = |value: &Value, otherwise: &str| value.as_str().unwrap_or(otherwise).to_owned();
    let code = text(&details["code"], error["code"].as_str().unwrap_or("no code"));
    let message = text(&error["message"], "no reason given");
    if let Some(theirs) = details.get("expectedProtocol") {
        GatewayError::Protocol { theirs: theirs.to_string() }
    } else if code == "PAIRING_REQUIRED" || error["code"] == "NOT_PAIRED" {
        GatewayError::Pairing {
            request_id: text(&details["requestId"], "?"),
            reason: text(&details["reason"], "not-paired"),
        }
    } else if error["code"] == "UNAVAILABLE" {
        unreachable(message)
    } else {
        GatewayError::Refused { code, message }
    }
}
