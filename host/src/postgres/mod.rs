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
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{CancelToken, Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::TaskTracker;

use crate::net;

/// How long a server gets for what should be quick, before it counts as stalled.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(3);

/// A connection that has been idle for longer is tried before it is used.
const TRUSTED_IDLE_TIME: Duration = Duration::from_millis(500);
const PING_TIMEOUT: Duration = Duration::from_secs(1);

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

    /// The same as `describe`, for an error that may mean that the server has become a standby.
    pub fn describe(&self, error: &tokio_postgres::Error) -> String {
        if error.code() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION) {
            self.close_idle();
        }
        describe(error)
    }

    pub fn close_idle(&self) {
        self.pool.retain(|_, _| false);
    }

    /// What a proxy or a failover has done to one idle connection, it has done to the others.
    pub async fn lease(&self) -> Result<Lease, String> {
        // The pool resets a connection's age as it lends it, so the ages are read first.
        let mut are_trusted = true;
        self.pool.retain(|_, metrics| {
            are_trusted &= metrics.last_used() < TRUSTED_IDLE_TIME;
            true
        });
        let lease = self.take().await?;
        let ping = || tokio::time::timeout(PING_TIMEOUT, lease.batch_execute(""));
        if are_trusted || matches!(ping().await, Ok(Ok(()))) {
            return Ok(lease);
        }
        drop(lease);
        self.close_idle();
        self.take().await
    }

    async fn take(&self) -> Result<Lease, String> {
        let lease = match self.pool.get().await {
            Ok(client) => Lease { client: Some(client), dialler: Arc::clone(&self.dialler) },
            Err(PoolError::Backend(error)) => return Err(describe(&error)),
            Err(error) => return Err(error.to_string()),
        };
        let wants_writable = match self.address().login.get_target_session_attrs() {
            TargetSessionAttrs::ReadWrite => true,
            TargetSessionAttrs::ReadOnly => false,
            _ => return Ok(lease),
        };
        if lease.is_first()
            && lease.is_writable().await.map_err(|it| describe(&it))? != wants_writable
        {
            return Err("the server is not of the kind that `target_session_attrs` asks for".into());
        }
        Ok(lease)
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

    /// Whether the server takes changes, which a standby does not.
    pub async fn is_writable(&self) -> Result<bool, tokio_postgres::Error> {
        const WRITABLE: &str = "SELECT NOT pg_catalog.pg_is_in_recovery() AND pg_catalog.current_setting('default_transaction_read_only') = 'off'";
        self.query_typed(WRITABLE, &[]).await?.first().map_or(Ok(false), |row| row.try_get(0))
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
