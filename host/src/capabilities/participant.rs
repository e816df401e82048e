//! Whom the conversation is with, and the local time, which need no grant.

use super::Sandbox;
use crate::contract::participant::{Host, Turn};

impl Sandbox {
    pub fn set_turn(&mut self, turn: Turn) {
        self.turn = turn;
    }
}

impl Host for Sandbox {
    fn current(&mut self) -> Turn {
        self.turn.clone()
    }

    /// The C library reads one file for this, where a time zone database would list hundreds.
    #[cfg(unix)]
    fn utc_offset(&mut self) -> i32 {
        let now = jiff::Timestamp::now().as_second() as _;
        // SAFETY: `tm` is plain data, for which zeros are valid, and both pointers outlive the call.
        unsafe {
            let mut local: libc::tm = std::mem::zeroed();
            libc::localtime_r(&now, &mut local);
            local.tm_gmtoff as i32
        }
    }

    #[cfg(not(unix))]
    fn utc_offset(&mut self) -> i32 {
        jiff::tz::TimeZone::system().to_offset(jiff::Timestamp::now()).seconds()
    }
}
