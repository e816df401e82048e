//! Messages from an MQTT broker, for a `subscriber`. Nothing here can publish.

mod broker;
mod connection;
mod filter;
mod session;

pub use broker::{Broker, Subscription};
pub use connection::{BrokerConnection, BrokerError};
pub use session::{Session, SetAside};
