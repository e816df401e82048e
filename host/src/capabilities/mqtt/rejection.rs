//! The `delivery` interface: what a subscriber says of the messages that it does not store.

use super::connection::MAX_MESSAGES;
use crate::capabilities::Sandbox;
use crate::contract::delivery::Host;

/// A longer reason is not cut, as half a secret would get past redaction.
const MAX_REASON_SIZE: usize = 4 << 10;

pub struct Rejection {
    /// The message's place in its batch, as the component gave it.
    pub index: usize,
    pub is_set_aside: bool,
    /// Not yet redacted.
    pub reason: String,
}

impl Sandbox {
    fn reject(&mut self, index: u32, is_set_aside: bool, reason: String) {
        let reason = match reason.len() {
            ..=MAX_REASON_SIZE => reason,
            _ => "The reason that it gave is over 4 KiB.".into(),
        };
        if self.rejections.len() < 2 * MAX_MESSAGES {
            self.rejections.push(Rejection { index: index as usize, is_set_aside, reason });
        }
    }
}

impl Host for Sandbox {
    fn discard(&mut self, index: u32, reason: String) {
        self.reject(index, false, reason);
    }

    fn set_aside(&mut self, index: u32, reason: String) {
        self.reject(index, true, reason);
    }
}
