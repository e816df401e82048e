//! The role of a receiver of MQTT messages.

pub use crate::bindings::creel::plugin::delivery::{discard, set_aside};
pub use crate::bindings::subscriber::exports::creel::plugin::subscriber::Message;
use crate::{Component, Result};

/// A receiver of MQTT messages. Name it `subscriber` in [`export!`](crate::export), and ask for
/// its topics with [`Capability::Mqtt`](crate::Capability::Mqtt).
pub trait Subscriber: Component {
    /// Stores a batch, oldest first. `Ok` tells the broker to forget it, so commit first. Any
    /// message may come twice, and a batch may be empty.
    ///
    /// [`Failure::unavailable`](crate::Failure::unavailable) brings the same batch again after a
    /// wait. After any other failure the host finds the messages at fault, and sets them aside.
    /// To store some and not others, name those to [`discard`] or [`set_aside`] and return `Ok`.
    fn deliver(&mut self, messages: Vec<Message>) -> Result<()>;
}
