//! Connections to PostgreSQL, for the shared store and for the `sql` capability.

mod address;
mod socket;

use std::error::Error as _;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub use address::Address;
use deadpool_postgres::{ClientWrapper, Connect, Manager, Object, Pool, PoolError};
use futures_util::future::BoxFuture;
use socket::{ReplyLimit, Socket};
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{CancelToken, Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::TaskTracker;

use crate::net;

/// How long a server gets for what should be quick, before it counts as stalled.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(3);

/// For each database. A server allows 100 in all unless it is told otherwise.
const MAX_CONNECTIONS: usize = 8;

static UNFINISHED: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// Starts work that no caller waits for, and that the process must not end without.
pub fn in_background(work: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
    UNFINISHED.spawn(work)
}

/// Waits for the work in the background.
pub async fn finish() {
    if !UNFINISHED.is_empty() {
        UNFINISHED.close();
        let _ = tokio::time::timeout(STALL_TIMEOUT, UNFINISHED.wait()).await;
    }
}

/// The server's own words, or else the deepest cause.
pub fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

pub fn stalled() -> String {
    format!("no answer within {STALL_TIMEOUT:?}")
}

/// A database's connections. None is opened before it is needed.
pub struct Server {
    pool: Pool,
    dialler: Arc<Dialer>,
}

struct Dialer {
    address: Address,
    tls: MakeRustlsConnect,
    limit: Arc<ReplyLimit>,
}

impl Server {
    /// A reply of more than `longest_reply` bytes breaks its connection.
    pub fn new(address: &Address, longest_reply: usize) -> Result<Self, String> {
        let limit = Arc::new(ReplyLimit { bytes: longest_reply, times_passed: AtomicU64::new(0) });
        let dialler = Arc::new(Dialer { tls: tls(address)?, address: address.clone(), limit });
        let connector = Connector(Arc::clone(&dialler));
        let manager = Manager::from_connect(Config::new(), connector, Default::default());
        let pool = Pool::builder(manager).max_size(MAX_CONNECTIONS).build();
        Ok(Self { pool: pool.expect("it has no timeout that needs a runtime"), dialler })
    }

    pub fn address(&self) -> &Address {
        &self.dialler.address
    }

    /// How many replies have been too long.
    pub fn replies_cut_off(&self) -> u64 {
        self.dialler.limit.times_passed.load(Ordering::SeqCst)
    }

    pub async fn lease(&self) -> Result<Lease, String> {
        match self.pool.get().await {
            Ok(client) => Ok(Lease { client: Some(client), dialler: Arc::clone(&self.dialler) }),
            Err(PoolError::Backend(error)) => Err(describe(&error)),
            Err(error) => Err(error.to_string()),
        }
    }
}

fn tls(address: &Address) -> Result<MakeRustlsConnect, String> {
    let authorities = match address.login.get_ssl_mode() {
        SslMode::Disable => Vec::new(),
        // The cause names a path, and this message can reach a component.
        _ => net::authorities(address.roots.as_deref()).map_err(
            |_| "the file of `sslrootcert` cannot be read, or holds no certificate in PEM",
        )?,
    };
    Ok(MakeRustlsConnect::new(net::tls_client(authorities).with_no_client_auth()))
}

impl Dialer {
    async fn open(&self) -> (Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::TlsConnect) {
        let name = match &self.address.host {
            Host::Tcp(name) => name,
            #[cfg(unix)]
            Host::Unix(_) => "localhost",
        };
        let Ok(tls) = MakeTlsConnect::<Socket>::make_tls_connect(&mut self.tls.clone(), name);
        (Socket::open(&self.address, Arc::clone(&self.limit)).await, tls)
    }

    async fn cancel(self: Arc<Self>, token: CancelToken) {
        let cancelling = async {
            let (socket, tls) = self.open().await;
            token.cancel_query_raw(socket, tls).await
        };
        let _ = tokio::time::timeout(STALL_TIMEOUT, cancelling).await;
    }
}

struct Connector(Arc<Dialer>);

impl Connect for Connector {
    fn connect(
        &self,
        _: &Config,
    ) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        Box::pin(async {
            let (socket, tls) = self.0.open().await;
            let (client, connection) = self.0.address.login.connect_raw(socket, tls).await?;
            Ok((client, tokio::spawn(async { drop(connection.await) })))
        })
    }
}

/// A connection on loan. One that is dropped instead of released may be in the middle of anything,
/// so its statement is cancelled and it is closed, which rolls back its transaction.
pub struct Lease {
    client: Option<Object>,
    dialler: Arc<Dialer>,
}

impl Lease {
    /// Whether the connection was opened for this lease.
    pub fn is_first(&self) -> bool {
        self.client.as_ref().is_some_and(|client| Object::metrics(client).recycle_count == 0)
    }

    pub fn release(mut self) {
        self.client = None;
    }
}

impl Deref for Lease {
    type Target = ClientWrapper;

    fn deref(&self) -> &ClientWrapper {
        self.client.as_ref().expect("only the lease's end takes it")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(client) = self.client.take().map(Object::take) {
            in_background(Arc::clone(&self.dialler).cancel(client.cancel_token()));
        }
    }
}
