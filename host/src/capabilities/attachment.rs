//! The program that a component with an interpreter carries after its code. It needs no grant.

use bytes::Bytes;

use super::Sandbox;
use crate::contract::attachment::Host;

impl Sandbox {
    pub fn attach(&mut self, attachment: Bytes) {
        self.attachment = attachment;
    }
}

impl Host for Sandbox {
    fn read(&mut self) -> Vec<u8> {
        self.attachment.to_vec()
    }
}
