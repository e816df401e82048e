//! Collects what a component prints and logs, so that it can be redacted as a whole.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

/// Per call. The rest is counted and dropped.
const MAX_BYTES: usize = 16 << 10;

#[derive(Clone, Default)]
pub struct Console(Arc<Mutex<Printed>>);

#[derive(Default)]
struct Printed {
    bytes: Vec<u8>,
    dropped: usize,
}

impl Console {
    pub fn print(&self, bytes: &[u8]) {
        let mut printed = self.0.lock();
        let room = (MAX_BYTES - printed.bytes.len()).min(bytes.len());
        printed.bytes.extend_from_slice(&bytes[..room]);
        printed.dropped += bytes.len() - room;
    }

    /// What has been printed, which stays for the log. `None` if its end was dropped.
    pub fn peek(&self) -> Option<String> {
        let Printed { bytes, dropped } = &*self.0.lock();
        (*dropped == 0).then(|| String::from_utf8_lossy(bytes).into())
    }

    pub fn drain_into(&self, log: &mut String) {
        let Printed { mut bytes, dropped } = std::mem::take(&mut *self.0.lock());
        if dropped > 0 {
            // The line that was cut goes whole: half a secret would get past redaction.
            let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
            let dropped = dropped + bytes.len() - whole;
            bytes.truncate(whole);
            bytes.extend(format!("({dropped} more bytes were dropped)\n").bytes());
        }
        log.push_str(&String::from_utf8_lossy(&bytes));
    }
}

impl IsTerminal for Console {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Console {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only later versions of WASI use this, and they are not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl OutputStream for Console {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.print(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_BYTES)
    }
}

#[async_trait]
impl Pollable for Console {
    async fn ready(&mut self) {}
}
