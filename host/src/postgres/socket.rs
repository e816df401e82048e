//! The socket under a connection. The client library holds a whole row in memory, however large,
//! so this is where an endless reply is cut off.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_postgres::config::Host;

use super::Address;
use crate::net::Stream;

/// Proxies forget a connection after some minutes, and the library's own default is two hours.
const MAX_SILENCE: Duration = Duration::from_secs(60);

/// How much a server may send between two requests.
pub struct ReplyLimit {
    pub bytes: usize,
    pub times_passed: AtomicU64,
}

pub struct Socket {
    /// A failure to connect waits here for the first use, as the library has no other way in for it.
    stream: io::Result<Box<dyn Stream>>,
    limit: Arc<ReplyLimit>,
    read: usize,
}

impl Socket {
    pub async fn open(address: &Address, limit: Arc<ReplyLimit>) -> Self {
        Self { stream: connect(address).await, limit, read: 0 }
    }

    fn stream(&mut self) -> io::Result<Pin<&mut Box<dyn Stream>>> {
        let stream = self.stream.as_mut().map(Pin::new);
        stream.map_err(|error| io::Error::new(error.kind(), error.to_string()))
    }
}

async fn connect(address: &Address) -> io::Result<Box<dyn Stream>> {
    Ok(match &address.host {
        Host::Tcp(name) => {
            let stream = TcpStream::connect((name.as_str(), address.port)).await?;
            stream.set_nodelay(true)?;
            if address.login.get_keepalives() {
                let idle = address.login.get_keepalives_idle().min(MAX_SILENCE);
                SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(idle))?;
            }
            Box::new(stream)
        }
        #[cfg(unix)]
        Host::Unix(directory) => {
            let path = directory.join(format!(".s.PGSQL.{}", address.port));
            Box::new(tokio::net::UnixStream::connect(path).await?)
        }
    })
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.read > self.limit.bytes {
            self.limit.times_passed.fetch_add(1, Ordering::SeqCst);
            return Poll::Ready(Err(io::ErrorKind::FileTooLarge.into()));
        }
        let before = buffer.filled().len();
        ready!(self.stream()?.poll_read(context, buffer))?;
        self.read += buffer.filled().len() - before;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.read = 0;
        self.stream()?.poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_shutdown(context)
    }
}
