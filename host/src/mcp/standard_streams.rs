//! Standard input and output without a helper thread, which would double the round trip.

use tokio::io::{AsyncRead, AsyncWrite};

/// Four times the usual on Linux, which also caps what all of a user's pipes may hold.
pub const PIPE_SIZE: usize = 256 << 10;

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Pipes and sockets are polled directly. Files and terminals cannot be, or must not be.
#[cfg(unix)]
pub fn open() -> (Input, Output, impl Sized) {
    use std::os::fd::AsFd;

    use tokio::net::unix::pipe;

    let (stdin, stdout) = (std::io::stdin(), std::io::stdout());
    let restore = [stdin.as_fd(), stdout.as_fd()].map(unix::RestoreFlags::of);
    let input = unix::polled::<Input>(
        stdin.as_fd(),
        |fd| Ok(Box::new(pipe::Receiver::from_owned_fd(fd)?)),
        |socket| Box::new(socket),
    );
    let output = unix::polled::<Output>(
        stdout.as_fd(),
        |fd| Ok(Box::new(pipe::Sender::from_owned_fd(fd)?)),
        |socket| Box::new(socket),
    );
    (
        input.unwrap_or_else(|| Box::new(tokio::io::stdin())),
        output.unwrap_or_else(|| Box::new(tokio::io::stdout())),
        restore,
    )
}

#[cfg(not(unix))]
pub fn open() -> (Input, Output, impl Sized) {
    (Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()), ())
}

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::fd::{BorrowedFd, OwnedFd};

    use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
    use tokio::net::UnixStream;

    /// Polling makes a stream non-blocking for whoever shares it, so that is undone at the end.
    pub struct RestoreFlags(OwnedFd, OFlags);

    impl RestoreFlags {
        pub fn of(fd: BorrowedFd) -> Option<Self> {
            Some(Self(fd.try_clone_to_owned().ok()?, fcntl_getfl(fd).ok()?))
        }
    }

    impl Drop for RestoreFlags {
        fn drop(&mut self) {
            let _ = fcntl_setfl(&self.0, self.1);
        }
    }

    pub fn polled<T>(
        fd: BorrowedFd,
        pipe: fn(OwnedFd) -> io::Result<T>,
        socket: fn(UnixStream) -> T,
    ) -> Option<T> {
        let fd = fd.try_clone_to_owned().ok()?;
        match FileType::from_raw_mode(fstat(&fd).ok()?.st_mode) {
            FileType::Fifo => {
                // Each time a pipe fills, both processes sleep and wake. A refusal only costs that time.
                #[cfg(target_os = "linux")]
                let _ = rustix::pipe::fcntl_setpipe_size(&fd, super::PIPE_SIZE);
                pipe(fd).ok()
            }
            FileType::Socket => {
                let stream = std::os::unix::net::UnixStream::from(fd);
                stream.set_nonblocking(true).ok()?;
                UnixStream::from_std(stream).ok().map(socket)
            }
            _ => None,
        }
    }
}
