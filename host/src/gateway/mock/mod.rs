//! A gateway in memory, for `--mock`. It speaks the real protocol over any stream, so tests also
//! serve it on a socket and make it misbehave.

mod gate;
mod plane;

use std::sync::Arc;

use futures_util::{SinkExt, StreamExt};
pub use gate::Gate;
use parking_lot::Mutex;
use plane::Plane;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::sync::broadcast;
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::text;

pub(super) const URL: &str = "ws://localhost/mock";

/// The state that all of a mock's connections share.
pub struct Mock {
    /// Who may connect.
    pub gate: Mutex<Gate>,
    plane: Mutex<Plane>,
    events: broadcast::Sender<(String, Value)>,
}

/// What becomes of a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RequestOutcome {
    /// It is carried out and answered.
    Answer,
    /// It is carried out, and the socket is dropped before the answer.
    LoseAnswer,
    /// It is carried out, and the socket is dropped in the middle of the answer.
    CutAnswer,
    /// It is not carried out, and its answer holds a text of this many bytes.
    Pad(usize),
    /// It is not carried out, and the socket is closed normally.
    Close,
    /// It is neither carried out nor answered, and the socket goes on.
    Ignore,
    /// The socket stays open, and nothing is ever read or sent again.
    Freeze,
}

impl Default for Mock {
    fn default() -> Self {
        Self {
            gate: Mutex::default(),
            plane: Mutex::new(Plane::seeded()),
            events: broadcast::Sender::new(256),
        }
    }
}

impl Mock {
    pub(super) fn connect(self: &Arc<Self>) -> DuplexStream {
        let (ours, theirs) = tokio::io::duplex(64 << 10);
        let mock = Arc::clone(self);
        tokio::spawn(async move { mock.serve(ours, |_| RequestOutcome::Answer).await });
        theirs
    }

    /// Carries out a method, and returns its payload or its error object.
    pub fn call(&self, method: &str, params: &Value) -> Result<Value, Value> {
        let mut plane = self.plane.lock();
        let answer = plane.call(method, params);
        for event in plane.take_events() {
            let _ = self.events.send(event);
        }
        answer
    }

    /// Sends an event to every client.
    pub fn emit(&self, event: &str, payload: Value) {
        let _ = self.events.send((event.into(), payload));
    }

    /// Serves one client. `outcome` sees each request frame first.
    pub async fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        mut outcome: impl FnMut(&Value) -> RequestOutcome,
    ) -> Result<(), Error> {
        let mut socket = tokio_tungstenite::accept_async(stream).await?;
        let send = |frame: Value| Message::text(frame.to_string());
        let nonce = hex::encode(text::random::<16>());
        let delay = self.gate.lock().challenge_delay;
        if let Some(delay) = delay {
            tokio::time::sleep(delay).await;
        }
        let challenge = json!({ "nonce": nonce, "ts": jiff::Timestamp::now().as_millisecond() });
        socket
            .send(send(
                json!({ "type": "event", "event": "connect.challenge", "payload": challenge }),
            ))
            .await?;

        let mut events = self.events.subscribe();
        let (mut admitted, mut seq) = (false, 0);
        loop {
            let message = tokio::select! {
                message = socket.next() => message.ok_or(Error::ConnectionClosed)??,
                event = events.recv(), if admitted => {
                    // A reader that lags sees a hole in the numbers, as with the real gateway.
                    seq += 1;
                    if let Ok((event, payload)) = event {
                        socket.send(send(json!({ "type": "event", "event": event, "payload": payload, "seq": seq }))).await?;
                    }
                    continue;
                }
            };
            let Ok(request) = serde_json::from_slice::<Value>(&message.into_data()) else {
                continue;
            };
            let outcome = outcome(&request);
            let answer = match outcome {
                RequestOutcome::Close => return socket.close(None).await,
                RequestOutcome::Ignore => continue,
                RequestOutcome::Freeze => std::future::pending().await,
                RequestOutcome::Pad(bytes) => Ok(json!({ "padding": "lorem ".repeat(bytes / 6) })),
                _ if admitted => {
                    self.call(request["method"].as_str().unwrap_or_default(), &request["params"])
                }
                _ => self.gate.lock().accept_client(&request["params"], &nonce),
            };
            if outcome == RequestOutcome::LoseAnswer {
                return Ok(());
            }
            if outcome == RequestOutcome::CutAnswer {
                // A text frame that promises 100 bytes.
                return Ok(socket.get_mut().write_all(b"\x81\x64{\"type\":\"res\",").await?);
            }
            admitted |= answer.is_ok();
            let response = match answer {
                Ok(payload) => {
                    json!({ "type": "res", "id": request["id"], "ok": true, "payload": payload })
                }
                Err(error) => {
                    json!({ "type": "res", "id": request["id"], "ok": false, "error": error })
                }
            };
            socket.send(send(response)).await?;
            if !admitted {
                return socket.close(None).await;
            }
        }
    }
}
