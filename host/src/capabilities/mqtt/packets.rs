//! The few packets that a subscriber needs, in MQTT 5 and in 3.1.1. rumqttc reads and writes them.

use std::fmt::{self, Debug};

use bytes::{Bytes, BytesMut};
use rumqttc::mqttbytes::{self as old, v4};
use rumqttc::v5::mqttbytes::{self as new, v5};

use super::{Broker, BrokerError};

pub const MAX_PACKET_SIZE: usize = 1 << 20;

const SESSION_NEVER_EXPIRES: u32 = u32::MAX;

/// How a broker of 3.1.1 refuses another version, which is no packet of MQTT 5.
const OLD_REFUSAL: [u8; 4] = [0x20, 2, 0, 1];

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    Five,
    ThreeOneOne,
}

pub enum Outgoing<'a> {
    Connect { broker: &'a Broker, client_id: &'a str, keep_alive: u16, in_flight: u16 },
    Subscribe(&'a [String]),
    Unsubscribe(Vec<String>),
    Acknowledge(u16),
    Ping,
}

pub enum Incoming {
    Accepted(Terms),
    /// Each filter's refusal, if it was not granted at QoS 1.
    Subscribed(Vec<Option<String>>),
    Publish(Publish),
    /// The next packet has this many bytes after its header, and has been left unread.
    Oversize(usize),
    Other,
}

/// What a broker grants when it accepts a login.
#[derive(Default)]
pub struct Terms {
    /// It still had the session.
    pub resumed: bool,
    pub keep_alive: Option<u16>,
    /// For how many seconds it keeps the session, if not for ever.
    pub session_expiry: Option<u32>,
}

pub struct Publish {
    pub topic: String,
    /// A message at QoS 0 has none.
    pub id: Option<u16>,
    pub payload: Bytes,
}

impl From<v5::Publish> for Publish {
    fn from(v5::Publish { topic, qos, pkid, payload, .. }: v5::Publish) -> Self {
        let id = (qos != new::QoS::AtMostOnce).then_some(pkid);
        Self { topic: String::from_utf8_lossy(&topic).into(), id, payload }
    }
}

impl From<v4::Publish> for Publish {
    fn from(v4::Publish { topic, qos, pkid, payload, .. }: v4::Publish) -> Self {
        Self { topic, id: (qos != old::QoS::AtMostOnce).then_some(pkid), payload }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Five { "MQTT 5" } else { "MQTT 3.1.1" })
    }
}

fn garbled(error: impl ToString) -> BrokerError {
    BrokerError::Garbled(error.to_string())
}

fn refusals<T: Debug + PartialEq>(codes: &[T], granted: &T) -> Incoming {
    let refusal = |code| (code != granted).then(|| format!("{code:?}"));
    Incoming::Subscribed(codes.iter().map(refusal).collect())
}

impl Version {
    /// Takes a packet from `bytes`, if a whole one is there.
    pub fn read(self, bytes: &mut BytesMut) -> Result<Option<Incoming>, BrokerError> {
        match self {
            Self::Five => read_new(bytes),
            Self::ThreeOneOne => read_old(bytes),
        }
    }

    /// Reads the start of an oversize message. Also gives the size of the whole packet.
    pub fn read_start(self, start: Bytes, size: usize) -> Result<(Publish, usize), BrokerError> {
        let length_bytes = 1 + start[1..].iter().take_while(|&byte| byte & 0x80 != 0).count();
        let publish = match self {
            Self::Five => {
                let header = v5::FixedHeader::new(start[0], length_bytes, size);
                v5::Publish::read(header, start).map_err(garbled)?.into()
            }
            Self::ThreeOneOne => {
                let header = old::FixedHeader::new(start[0], length_bytes, size);
                v4::Publish::read(header, start).map_err(garbled)?.into()
            }
        };
        Ok((publish, 1 + length_bytes + size))
    }

    pub fn write(self, packet: Outgoing, bytes: &mut BytesMut) -> Result<usize, BrokerError> {
        match self {
            Self::Five => new_packet(packet).write(bytes, None).map_err(garbled),
            Self::ThreeOneOne => old_packet(packet).write(bytes, usize::MAX).map_err(garbled),
        }
    }
}

fn read_new(bytes: &mut BytesMut) -> Result<Option<Incoming>, BrokerError> {
    use v5::{ConnectReturnCode as Code, DisconnectReasonCode, Packet};
    if bytes.starts_with(&OLD_REFUSAL) {
        return Err(BrokerError::Version);
    }
    Ok(Some(match Packet::read(bytes, Some(MAX_PACKET_SIZE as u32)) {
        Ok(Packet::Publish(publish)) => Incoming::Publish(publish.into()),
        Ok(Packet::ConnAck(answer)) => match answer.code {
            Code::Success => Incoming::Accepted(Terms {
                resumed: answer.session_present,
                keep_alive: answer.properties.as_ref().and_then(|it| it.server_keep_alive),
                session_expiry: answer.properties.and_then(|it| it.session_expiry_interval),
            }),
            Code::NotAuthorized | Code::BadUserNamePassword => return Err(BrokerError::Login),
            Code::UnsupportedProtocolVersion => return Err(BrokerError::Version),
            code => return Err(BrokerError::Refused(format!("{code:?}"))),
        },
        Ok(Packet::SubAck(answer)) => {
            refusals(&answer.return_codes, &v5::SubscribeReasonCode::Success(new::QoS::AtLeastOnce))
        }
        Ok(Packet::Disconnect(notice)) => {
            return Err(match notice.reason_code {
                DisconnectReasonCode::SessionTakenOver => BrokerError::TakenOver,
                code => BrokerError::Ended(format!("{code:?}")),
            });
        }
        Ok(_) => Incoming::Other,
        Err(new::Error::InsufficientBytes(_)) => return Ok(None),
        Err(new::Error::PayloadSizeLimitExceeded { pkt_size, .. }) => Incoming::Oversize(pkt_size),
        Err(error) => return Err(garbled(error)),
    }))
}

fn read_old(bytes: &mut BytesMut) -> Result<Option<Incoming>, BrokerError> {
    use v4::{ConnectReturnCode as Code, Packet};
    Ok(Some(match Packet::read(bytes, MAX_PACKET_SIZE) {
        Ok(Packet::Publish(publish)) => Incoming::Publish(publish.into()),
        Ok(Packet::ConnAck(answer)) => match answer.code {
            Code::Success => {
                Incoming::Accepted(Terms { resumed: answer.session_present, ..Terms::default() })
            }
            Code::NotAuthorized | Code::BadUserNamePassword => return Err(BrokerError::Login),
            Code::RefusedProtocolVersion => return Err(BrokerError::Version),
            code => return Err(BrokerError::Refused(format!("{code:?}"))),
        },
        Ok(Packet::SubAck(answer)) => {
            refusals(&answer.return_codes, &v4::SubscribeReasonCode::Success(old::QoS::AtLeastOnce))
        }
        Ok(_) => Incoming::Other,
        Err(old::Error::InsufficientBytes(_)) => return Ok(None),
        Err(old::Error::PayloadSizeLimitExceeded(size)) => Incoming::Oversize(size),
        Err(error) => return Err(garbled(error)),
    }))
}

fn login(broker: &Broker) -> (&str, &str) {
    let password = broker.password.as_ref().map_or("", |password| password.expose());
    (broker.username.as_deref().unwrap_or(""), password)
}

fn new_packet(packet: Outgoing) -> v5::Packet {
    match packet {
        Outgoing::Connect { broker, client_id, keep_alive, in_flight } => {
            let properties = Some(v5::ConnectProperties {
                session_expiry_interval: Some(SESSION_NEVER_EXPIRES),
                receive_maximum: Some(in_flight),
                ..v5::ConnectProperties::new()
            });
            let (client_id, (user, password)) = (client_id.into(), login(broker));
            let connect = v5::Connect { keep_alive, client_id, clean_start: false, properties };
            v5::Packet::Connect(connect, None, Some(v5::Login::new(user, password)))
        }
        Outgoing::Subscribe(filters) => {
            let filters = filters.iter().map(|filter| v5::Filter {
                retain_forward_rule: v5::RetainForwardRule::OnNewSubscribe,
                ..v5::Filter::new(filter, new::QoS::AtLeastOnce)
            });
            let filters = filters.collect();
            v5::Packet::Subscribe(v5::Subscribe { pkid: 1, filters, properties: None })
        }
        Outgoing::Unsubscribe(filters) => {
            v5::Packet::Unsubscribe(v5::Unsubscribe { pkid: 2, filters, properties: None })
        }
        Outgoing::Acknowledge(id) => v5::Packet::PubAck(v5::PubAck::new(id, None)),
        Outgoing::Ping => v5::Packet::PingReq(v5::PingReq),
    }
}

fn old_packet(packet: Outgoing) -> v4::Packet {
    match packet {
        Outgoing::Connect { broker, client_id, keep_alive, .. } => {
            let (user, password) = login(broker);
            v4::Packet::Connect(v4::Connect {
                keep_alive,
                clean_session: false,
                login: Some(v4::Login::new(user, password)),
                ..v4::Connect::new(client_id)
            })
        }
        Outgoing::Subscribe(filters) => {
            let filter = |it: &String| v4::SubscribeFilter::new(it.clone(), old::QoS::AtLeastOnce);
            let filters = filters.iter().map(filter).collect();
            v4::Packet::Subscribe(v4::Subscribe { pkid: 1, filters })
        }
        Outgoing::Unsubscribe(topics) => {
            v4::Packet::Unsubscribe(v4::Unsubscribe { pkid: 2, topics })
        }
        Outgoing::Acknowledge(id) => v4::Packet::PubAck(v4::PubAck::new(id)),
        Outgoing::Ping => v4::Packet::PingReq,
    }
}
