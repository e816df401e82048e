//! One connection to a broker, which resumes a session and acknowledges only when told to.
//!
//! rumqttc's event loop is not used: that makes a system call for each acknowledgement, and meets an
//! oversize message by reconnecting to it for ever, or by asking the broker to drop it unannounced.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use futures_util::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_rustls::TlsConnector;

use super::packets::{Incoming, MAX_PACKET_SIZE, Outgoing, Terms, Version};
use super::{Broker, Subscription};
use crate::contract::subscriber::Message;
use crate::net::Stream;

pub(super) const MAX_MESSAGES: usize = 4096;
const MAX_BYTES: usize = 4 << 20;

/// Two batches, so that the next arrives while one is being stored.
const MAX_IN_FLIGHT: u16 = 2 * MAX_MESSAGES as u16;

const READ_SIZE: usize = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEP_ALIVE_SECONDS: u16 = 30;

/// Each message follows the broker's address.
#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error("cannot be reached: {0}. Check that it runs, and `broker` in creel.toml")]
    Unreachable(io::Error),
    #[error("cannot be reached over TLS: {0}. Check `ca-file`, `cert-file` and `key-file`")]
    Tls(io::Error),
    #[error("refused the login. Check `username` and the password")]
    Login,
    #[error("refused the connection ({0}). Its log says why")]
    Refused(String),
    #[error("speaks neither MQTT 5 nor 3.1.1. Turn one of them on")]
    Version,
    #[error("refused a subscription to `{0}` at QoS 1 ({1}). Check its access list")]
    Filter(String, String),
    #[error(
        "ended the connection ({0}). It may have stopped, or another client may have taken over the session with the same id. Its log says which"
    )]
    Ended(String),
    #[error("gave the session to another client with the same id. Give each its own `client-id`")]
    TakenOver,
    #[error(
        "keeps ending the connection, as it does when another client takes over the session with the same id. Give each its own `client-id`"
    )]
    LikelyTakenOver,
    #[error("does not answer")]
    Silent,
    #[error("sent what is not MQTT ({0}). Check the port, and whether it expects TLS")]
    Garbled(String),
}

impl From<io::Error> for BrokerError {
    fn from(error: io::Error) -> Self {
        // In TLS 1.3 a client hears that its certificate was refused only when it first reads.
        match error.get_ref() {
            Some(cause) if cause.is::<rustls::Error>() => Self::Tls(error),
            _ => Self::Ended(error.to_string()),
        }
    }
}

/// Cuts messages into batches that keep to the bounds of those from a broker.
pub fn batches(mut messages: &[Message]) -> impl Iterator<Item = &[Message]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fitting = messages.iter().take(MAX_MESSAGES).take_while(|message| {
            bytes += message.topic.len() + message.payload.len();
            bytes <= MAX_BYTES
        });
        let count = fitting.count().max(1);
        messages.split_off(..count)
    })
}

/// What has arrived, and is not yet acknowledged.
#[derive(Default)]
pub struct Batch {
    pub messages: Vec<Message>,
    /// The topic and the size of each message that was too large to take.
    pub oversize: Vec<(String, usize)>,
    /// The broker has accepted the subscription.
    pub subscribed: bool,
    ids: Vec<u16>,
    bytes: usize,
    packets: usize,
}

pub struct BrokerConnection<'a> {
    subscription: &'a Subscription,
    stream: Box<dyn Stream>,
    incoming: BytesMut,
    outgoing: BytesMut,
    /// What is still to come of an oversize message.
    skipping: usize,
    keep_alive: Duration,
    last_sent: Instant,
    pub version: Version,
    pub terms: Terms,
}

async fn dial(broker: &Broker) -> Result<Box<dyn Stream>, BrokerError> {
    let socket = TcpStream::connect((broker.host.as_str(), broker.port)).await;
    let socket = socket.map_err(BrokerError::Unreachable)?;
    socket.set_nodelay(true)?;
    let Some(tls) = &broker.tls else { return Ok(Box::new(socket)) };
    let secure = async {
        let name = broker.host.clone().try_into().map_err(io::Error::other)?;
        TlsConnector::from(Arc::new(tls.load()?)).connect(name, socket).await
    };
    Ok(Box::new(secure.await.map_err(BrokerError::Tls)?))
}

impl<'a> BrokerConnection<'a> {
    /// `earlier` lists the filters that the session may hold from before.
    pub async fn open(
        subscription: &'a Subscription,
        client_id: &str,
        earlier: &[String],
    ) -> Result<Self, BrokerError> {
        let attempt = |version| async move {
            let login = timeout(CONNECT_TIMEOUT, Self::log_in(subscription, client_id, version));
            login.await.unwrap_or(Err(BrokerError::Silent))
        };
        let mut connection = match attempt(Version::Five).await {
            // Not every older broker says what it dislikes.
            Err(
                BrokerError::Version
                | BrokerError::Ended(_)
                | BrokerError::Garbled(_)
                | BrokerError::Silent,
            ) => attempt(Version::ThreeOneOne).await?,
            other => other?,
        };
        connection.subscribe(earlier).await?;
        Ok(connection)
    }

    async fn log_in(
        subscription: &'a Subscription,
        client_id: &str,
        version: Version,
    ) -> Result<Self, BrokerError> {
        let broker = &subscription.broker;
        let mut connection = Self {
            subscription,
            stream: dial(broker).await?,
            incoming: BytesMut::new(),
            outgoing: BytesMut::new(),
            skipping: 0,
            keep_alive: Duration::from_secs(KEEP_ALIVE_SECONDS.into()),
            last_sent: Instant::now(),
            version,
            terms: Terms::default(),
        };
        let client_id = broker.client_id.as_deref().unwrap_or(client_id);
        let (keep_alive, in_flight) = (KEEP_ALIVE_SECONDS, MAX_IN_FLIGHT);
        connection.send([Outgoing::Connect { broker, client_id, keep_alive, in_flight }]).await?;
        connection.terms = loop {
            match version.read(&mut connection.incoming)? {
                None => connection.read().await?,
                Some(Incoming::Accepted(terms)) => break terms,
                Some(_) => return Err(BrokerError::Garbled("no CONNACK".into())),
            }
        };
        if let Some(seconds @ 1..) = connection.terms.keep_alive {
            connection.keep_alive = Duration::from_secs(seconds.into());
        }
        Ok(connection)
    }

    /// The new filters go first, so that a topic in both is never without one.
    async fn subscribe(&mut self, earlier: &[String]) -> Result<(), BrokerError> {
        let wanted = &self.subscription.filters;
        let stale: Vec<_> = earlier.iter().filter(|it| !wanted.contains(it)).cloned().collect();
        let unsubscribe = (!stale.is_empty()).then_some(Outgoing::Unsubscribe(stale));
        self.send([Outgoing::Subscribe(wanted)].into_iter().chain(unsubscribe)).await
    }

    /// Waits for one packet, and takes as many more as have come and fit.
    pub async fn receive(&mut self) -> Result<Batch, BrokerError> {
        let mut batch = Batch::default();
        while batch.packets < MAX_MESSAGES && batch.bytes + MAX_PACKET_SIZE <= MAX_BYTES {
            if self.take_packet(&mut batch)? {
                batch.packets += 1;
            } else if batch.packets == 0 {
                self.wait().await?;
            } else if !matches!(self.read().now_or_never(), Some(Ok(()))) {
                break;
            }
        }
        Ok(batch)
    }

    /// Lets the broker forget a batch.
    pub async fn acknowledge(&mut self, batch: &Batch) -> Result<(), BrokerError> {
        if batch.ids.is_empty() {
            return Ok(());
        }
        self.send(batch.ids.iter().copied().map(Outgoing::Acknowledge)).await
    }

    /// Keeps the connection alive without reading from it. It may be dropped at any moment.
    pub async fn idle(&mut self) -> BrokerError {
        loop {
            sleep_until(self.last_sent + self.keep_alive / 2).await;
            if let Err(error) = self.send([Outgoing::Ping]).await {
                return error;
            }
        }
    }

    /// Says whether a whole packet was there.
    fn take_packet(&mut self, batch: &mut Batch) -> Result<bool, BrokerError> {
        let skipped = self.skipping.min(self.incoming.len());
        self.incoming.advance(skipped);
        self.skipping -= skipped;
        match self.version.read(&mut self.incoming)? {
            None => return Ok(false),
            Some(Incoming::Publish(publish)) => {
                batch.ids.extend(publish.id);
                // A session may hold messages from a filter that is no longer granted.
                if self.subscription.covers(&publish.topic) {
                    let (topic, payload) = (publish.topic, publish.payload.to_vec());
                    batch.bytes += topic.len() + payload.len();
                    batch.messages.push(Message { topic, payload });
                }
            }
            Some(Incoming::Subscribed(refusals)) => {
                for (filter, refusal) in self.subscription.filters.iter().zip(refusals) {
                    if let Some(code) = refusal {
                        return Err(BrokerError::Filter(filter.clone(), code));
                    }
                }
                batch.subscribed = true;
            }
            Some(Incoming::Oversize(size)) => return self.skip_oversize(size, batch),
            Some(Incoming::Accepted(_) | Incoming::Other) => {}
        }
        Ok(true)
    }

    /// Reads the start of a message for its topic and its id. The rest is dropped as it comes.
    fn skip_oversize(&mut self, size: usize, batch: &mut Batch) -> Result<bool, BrokerError> {
        if self.incoming.len() < MAX_PACKET_SIZE {
            return Ok(false);
        }
        let start = self.incoming.split_to(MAX_PACKET_SIZE).freeze();
        let (publish, whole) = self.version.read_start(start, size)?;
        self.skipping = whole - MAX_PACKET_SIZE;
        batch.ids.extend(publish.id);
        batch.bytes += publish.topic.len();
        batch.oversize.push((publish.topic, size));
        Ok(true)
    }

    async fn wait(&mut self) -> Result<(), BrokerError> {
        let given_up = Instant::now() + self.keep_alive * 3 / 2;
        loop {
            let ping = self.last_sent + self.keep_alive / 2;
            tokio::select! {
                read = self.read() => return read,
                () = sleep_until(ping) => self.send([Outgoing::Ping]).await?,
                () = sleep_until(given_up) => return Err(BrokerError::Silent),
            }
        }
    }

    async fn read(&mut self) -> Result<(), BrokerError> {
        self.incoming.reserve(READ_SIZE);
        match self.stream.read_buf(&mut self.incoming).await? {
            0 => Err(BrokerError::Ended("closed".into())),
            _ => Ok(()),
        }
    }

    async fn send<'p>(
        &mut self,
        packets: impl IntoIterator<Item = Outgoing<'p>>,
    ) -> Result<(), BrokerError> {
        for packet in packets {
            self.version.write(packet, &mut self.outgoing)?;
        }
        self.last_sent = Instant::now();
        let write = async {
            self.stream.write_all_buf(&mut self.outgoing).await?;
            self.stream.flush().await
        };
        Ok(timeout(self.keep_alive, write).await.map_err(|_| BrokerError::Silent)??)
    }
}
