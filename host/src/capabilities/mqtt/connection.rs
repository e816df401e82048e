//! One MQTT 5 connection, which resumes a session and acknowledges only when told to.
//!
//! rumqttc reads and writes the packets. Its event loop is not used: that makes a system call for
//! each acknowledgement, and meets an oversize message by reconnecting to it for ever, or by asking
//! the broker to drop it unannounced.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use futures_util::FutureExt;
use rumqttc::v5::mqttbytes::v5::{
    Connect, ConnectProperties, ConnectReturnCode, Filter, FixedHeader, Login, Packet, PingReq,
    PubAck, Publish, RetainForwardRule, Subscribe, SubscribeReasonCode, Unsubscribe,
};
use rumqttc::v5::mqttbytes::{Error as PacketError, QoS};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_rustls::TlsConnector;

use super::{Broker, Subscription};
use crate::contract::subscriber::Message;
use crate::net::Stream;

const MAX_PACKET_SIZE: usize = 1 << 20;
const MAX_MESSAGES: usize = 4096;
const MAX_BYTES: usize = 4 << 20;

/// Two batches, so that the next arrives while one is being stored.
const MAX_IN_FLIGHT: u16 = 2 * MAX_MESSAGES as u16;

const READ_SIZE: usize = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEP_ALIVE_SECONDS: u16 = 30;
const SESSION_NEVER_EXPIRES: u32 = u32::MAX;

/// Each message follows the broker's address.
#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error("cannot be reached: {0}. Check that it runs, and `broker` in creel.toml")]
    Unreachable(io::Error),
    #[error("cannot be reached over TLS: {0}. Check `ca-file`, `cert-file` and `key-file`")]
    Tls(io::Error),
    #[error("refused the login. Check `username` and the password")]
    Login,
    #[error("refused the connection ({0:?}). Its log says why")]
    Refused(ConnectReturnCode),
    #[error("refused a subscription to `{0}` at QoS 1 ({1:?}). Check its access list")]
    Filter(String, SubscribeReasonCode),
    #[error("ended the connection ({0}). If this goes on, its log says why")]
    Ended(String),
    #[error("does not answer")]
    Silent,
    #[error("sent what is not MQTT 5 ({0}). Check the port, and whether it expects TLS")]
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

impl From<PacketError> for BrokerError {
    fn from(error: PacketError) -> Self {
        Self::Garbled(error.to_string())
    }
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

impl Batch {
    /// Marks a message for acknowledgement, and gives its topic.
    fn note(&mut self, publish: &Publish) -> String {
        self.ids.extend((publish.qos != QoS::AtMostOnce).then_some(publish.pkid));
        String::from_utf8_lossy(&publish.topic).into()
    }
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
    /// The broker still had the session.
    pub resumed: bool,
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
        let open = async {
            let mut connection = Self {
                subscription,
                stream: dial(&subscription.broker).await?,
                incoming: BytesMut::new(),
                outgoing: BytesMut::new(),
                skipping: 0,
                keep_alive: Duration::from_secs(KEEP_ALIVE_SECONDS.into()),
                last_sent: Instant::now(),
                resumed: false,
            };
            connection.log_in(client_id).await?;
            connection.subscribe(earlier).await?;
            Ok(connection)
        };
        timeout(CONNECT_TIMEOUT, open).await.unwrap_or(Err(BrokerError::Silent))
    }

    async fn log_in(&mut self, client_id: &str) -> Result<(), BrokerError> {
        let broker = &self.subscription.broker;
        let connect = Connect {
            keep_alive: KEEP_ALIVE_SECONDS,
            client_id: broker.client_id.as_deref().unwrap_or(client_id).into(),
            clean_start: false,
            properties: Some(ConnectProperties {
                session_expiry_interval: Some(SESSION_NEVER_EXPIRES),
                receive_maximum: Some(MAX_IN_FLIGHT),
                ..ConnectProperties::new()
            }),
        };
        let login = Login::new(
            broker.username.as_deref().unwrap_or(""),
            broker.password.as_ref().map_or("", |password| password.expose()),
        );
        self.send([Packet::Connect(connect, None, Some(login))]).await?;
        let answer = loop {
            match Packet::read(&mut self.incoming, Some(MAX_PACKET_SIZE as u32)) {
                Err(PacketError::InsufficientBytes(_)) => self.read().await?,
                Ok(Packet::ConnAck(answer)) => break answer,
                Ok(_) => return Err(BrokerError::Garbled("no CONNACK".into())),
                Err(error) => return Err(error.into()),
            }
        };
        match answer.code {
            ConnectReturnCode::Success => {}
            ConnectReturnCode::NotAuthorized | ConnectReturnCode::BadUserNamePassword => {
                return Err(BrokerError::Login);
            }
            code => return Err(BrokerError::Refused(code)),
        }
        if let Some(seconds @ 1..) = answer.properties.and_then(|it| it.server_keep_alive) {
            self.keep_alive = Duration::from_secs(seconds.into());
        }
        self.resumed = answer.session_present;
        Ok(())
    }

    /// The new filters go first, so that a topic in both is never without one.
    async fn subscribe(&mut self, earlier: &[String]) -> Result<(), BrokerError> {
        let wanted = &self.subscription.filters;
        let filters = wanted.iter().map(|filter| Filter {
            retain_forward_rule: RetainForwardRule::OnNewSubscribe,
            ..Filter::new(filter, QoS::AtLeastOnce)
        });
        let subscribe = Subscribe { pkid: 1, filters: filters.collect(), properties: None };
        let filters: Vec<_> = earlier.iter().filter(|it| !wanted.contains(it)).cloned().collect();
        let unsubscribe = (!filters.is_empty()).then_some(Packet::Unsubscribe(Unsubscribe {
            pkid: 2,
            filters,
            properties: None,
        }));
        self.send([Packet::Subscribe(subscribe)].into_iter().chain(unsubscribe)).await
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
        self.send(batch.ids.iter().map(|&id| Packet::PubAck(PubAck::new(id, None)))).await
    }

    /// Keeps the connection alive without reading from it. It may be dropped at any moment.
    pub async fn idle(&mut self) -> BrokerError {
        loop {
            sleep_until(self.last_sent + self.keep_alive / 2).await;
            if let Err(error) = self.send([Packet::PingReq(PingReq)]).await {
                return error;
            }
        }
    }

    /// Says whether a whole packet was there.
    fn take_packet(&mut self, batch: &mut Batch) -> Result<bool, BrokerError> {
        let skipped = self.skipping.min(self.incoming.len());
        self.incoming.advance(skipped);
        self.skipping -= skipped;
        match Packet::read(&mut self.incoming, Some(MAX_PACKET_SIZE as u32)) {
            Ok(Packet::Publish(publish)) => {
                let topic = batch.note(&publish);
                // A session may hold messages from a filter that is no longer granted.
                if self.subscription.covers(&topic) {
                    batch.bytes += topic.len() + publish.payload.len();
                    batch.messages.push(Message { topic, payload: publish.payload.to_vec() });
                }
            }
            Ok(Packet::SubAck(answer)) => {
                for (filter, code) in self.subscription.filters.iter().zip(answer.return_codes) {
                    if code != SubscribeReasonCode::Success(QoS::AtLeastOnce) {
                        return Err(BrokerError::Filter(filter.clone(), code));
                    }
                }
                batch.subscribed = true;
            }
            Ok(Packet::Disconnect(notice)) => {
                return Err(BrokerError::Ended(format!("{:?}", notice.reason_code)));
            }
            Ok(_) => {}
            Err(PacketError::InsufficientBytes(_)) => return Ok(false),
            Err(PacketError::PayloadSizeLimitExceeded { pkt_size, .. }) => {
                return self.skip_oversize(pkt_size, batch);
            }
            Err(error) => return Err(error.into()),
        }
        Ok(true)
    }

    /// Reads the start of a message for its topic and its id. The rest is dropped as it comes.
    fn skip_oversize(&mut self, size: usize, batch: &mut Batch) -> Result<bool, BrokerError> {
        if self.incoming.len() < MAX_PACKET_SIZE {
            return Ok(false);
        }
        let start = self.incoming.split_to(MAX_PACKET_SIZE).freeze();
        let length_bytes = 1 + start[1..].iter().take_while(|&byte| byte & 0x80 != 0).count();
        let header = FixedHeader::new(start[0], length_bytes, size);
        self.skipping = header.frame_length() - start.len();
        let topic = batch.note(&Publish::read(header, start)?);
        batch.bytes += topic.len();
        batch.oversize.push((topic, size));
        Ok(true)
    }

    async fn wait(&mut self) -> Result<(), BrokerError> {
        let given_up = Instant::now() + self.keep_alive * 3 / 2;
        loop {
            let ping = self.last_sent + self.keep_alive / 2;
            tokio::select! {
                read = self.read() => return read,
                () = sleep_until(ping) => self.send([Packet::PingReq(PingReq)]).await?,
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

    async fn send(&mut self, packets: impl IntoIterator<Item = Packet>) -> Result<(), BrokerError> {
        for packet in packets {
            packet.write(&mut self.outgoing, None)?;
        }
        self.last_sent = Instant::now();
        let write = async {
            self.stream.write_all_buf(&mut self.outgoing).await?;
            self.stream.flush().await
        };
        Ok(timeout(self.keep_alive, write).await.map_err(|_| BrokerError::Silent)??)
    }
}
