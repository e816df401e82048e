//! Messages from an MQTT broker, for a `subscriber`. Nothing here can publish.

mod broker;
mod filter;
mod link;
mod session;

pub use broker::{Broker, Subscription};
pub use link::{Link, LinkError};
pub use session::{Session, SetAside};
