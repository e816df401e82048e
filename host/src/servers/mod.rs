//! Other MCP servers: how one is started and confined, or reached, and how a call is made to it.

pub mod answers;
#[cfg(target_os = "linux")]
mod attributes;
mod author;
mod connection;
mod error;
mod exchange;
mod fetching;
mod hints;
mod inbox;
#[cfg(unix)]
pub mod keeper;
mod launch;
mod local;
mod logins;
mod oauth;
mod pins;
mod pipes;
mod pool;
#[cfg(target_os = "linux")]
mod privileges;
mod program;
mod remote;
mod runners;
#[cfg(target_os = "linux")]
mod sandbox;
mod start;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use connection::Connection;
pub use error::ServerError;
pub use exchange::Request;
use exchange::{Exchange, Exchanges, Stop};
use hints::Complaint;
use local::Local;
pub use local::is_system;
pub use logins::forget_login;
use parking_lot::Mutex;
pub use pins::{Changes, Difference, Pins};
use pool::Pool;
pub use program::{find_program, is_script};
use remote::Remote;
use serde_json::Value;

use crate::capabilities::{Console, Grant, Site, Supervisor};
use crate::config::{GrantEntry, Home, McpServerEntry};
use crate::contract::component::{Capability, Store};
use crate::contract::{ConfigError, Content, Effect, Failure, Output};
use crate::files::FileError;
use crate::identity::Identity;

/// A server gets this long to start, even where its calls get less.
const MIN_START_TIMEOUT: Duration = Duration::from_secs(20);

/// How many of the addresses that its results linked to can still be read.
const MAX_LINKS: usize = 1024;
const MAX_LINK_LEN: usize = 2048;

/// An entry with its paths and its secrets looked up. A server is kept while this stays the same.
#[derive(Clone, PartialEq)]
pub struct Settings {
    pub name: String,
    pub entry: McpServerEntry,
    pub grant: Grant,
    target: Target,
    pin_file: Option<PathBuf>,
    changes_file: PathBuf,
}

#[derive(Clone, PartialEq)]
enum Target {
    Local(Local),
    Remote(Remote),
}

/// Where a server's scratch folders and packages are kept.
pub fn folder(home: &Home, name: &str) -> PathBuf {
    home.data.join("servers").join(name)
}

impl Settings {
    /// A mistake's key is within the entry.
    pub fn resolve(name: &str, entry: &McpServerEntry, site: &Site) -> Result<Self, ConfigError> {
        let (dirs, env) = (entry.grant.dirs.clone(), entry.grant.env.clone());
        let mut grant =
            Grant::resolve(name, &GrantEntry { dirs, env, ..GrantEntry::default() }, site)
                .map_err(|mistake| ConfigError {
                    key: format!("grant.{}", mistake.key),
                    ..mistake
                })?;
        // A server cannot ask, so it gets all that is granted.
        grant.add_request(&Capability::Dir(Store { name: "*".into(), writable: true }));
        let target = match &entry.url {
            Some(url) => Target::Remote(Remote::resolve(name, url, entry, site.home)?),
            None => Target::Local(Local::resolve(name, entry, &grant, site)?),
        };
        Ok(Self {
            name: name.into(),
            entry: entry.clone(),
            grant,
            target,
            pin_file: Pins::path(site.config, name),
            changes_file: Changes::path(site.home, name),
        })
    }

    pub fn pin_file(&self) -> Option<&Path> {
        self.pin_file.as_deref()
    }

    /// `None` until the operator has seen its tools.
    pub fn pins(&self) -> Result<Option<Pins>, FileError> {
        let pinned = self.pin_file().zip(self.entry.sha256.as_deref());
        pinned.map(|(file, digest)| Pins::read(file, digest)).transpose()
    }

    /// Where a relative path in a call most likely starts.
    pub fn directory(&self) -> Option<&Path> {
        let Target::Local(local) = &self.target else { return None };
        local.directory.as_deref().or_else(|| Some(self.grant.directories().next()?.1))
    }

    /// What a sandboxed server may read besides the system, because it is its own program.
    pub fn program_files(&self) -> Vec<PathBuf> {
        match &self.target {
            Target::Local(local) => {
                local.program_files().into_iter().filter(|it| !is_system(it)).collect()
            }
            Target::Remote(_) => Vec::new(),
        }
    }
}

pub struct Server {
    pub settings: Settings,
    pool: Pool,
    /// Calls that wait for a person's answers.
    waiting: Exchanges,
    changes: Mutex<Changes>,
    links: Mutex<VecDeque<String>>,
}

impl Server {
    /// Starts nothing.
    pub fn new(settings: Settings) -> Self {
        let (pool, waiting, changes, links) = Default::default();
        Self { settings, pool, waiting, changes, links }
    }

    /// Makes one call on the caller's own connection, and adds what the server logged to `log`.
    pub async fn call(
        &self,
        request: Request<'_>,
        identity: &Identity,
        supervisor: &dyn Supervisor,
        log: &mut String,
    ) -> Result<Value, Failure> {
        let mut exchange = match self.waiting.take(identity, &request) {
            Some(exchange) => exchange,
            None => {
                let connection = self.connection(identity, log).await;
                let begun = connection.and_then(|it| Exchange::begin(it, &request));
                begun.map_err(|error| self.failure(&error, None))?
            }
        };
        let timeout = self.settings.entry.limits.timeout();
        let ended = tokio::time::timeout(timeout, exchange.run(&request, supervisor)).await;
        exchange.connection.inbox.console.drain_into(log);
        let error = match ended {
            Ok(Ok(answer)) => match answers::reported_error(&answer) {
                Some(error) => error,
                None => return Ok(answer),
            },
            Ok(Err(Stop::Failed(error))) => {
                // Some remote servers report a session that they have lost as any other error.
                if self.settings.entry.url.is_some() {
                    exchange.connection.doubt();
                }
                error
            }
            Ok(Err(Stop::CannotAsk(failure))) => return Err(failure),
            Ok(Err(Stop::Asking)) => {
                self.waiting.keep(identity, &request, exchange);
                return Err(Failure::unavailable("The user has not answered yet."));
            }
            Err(_) => {
                exchange.connection.doubt();
                ServerError::Timeout(timeout)
            }
        };
        Err(self.failure(&error, Some(request.effect)))
    }

    /// Starts it afresh, and gives what it offers now.
    pub async fn survey(&self, identity: &Identity) -> Result<Pins, ServerError> {
        let was_stateless = self.settings.pins().ok().flatten().map(|pins| pins.is_stateless);
        let connection = self.open(identity, was_stateless, &Console::default()).await?;
        let timeout = self.start_timeout();
        let pins = tokio::time::timeout(timeout, Pins::of(&connection)).await;
        connection.close().await;
        pins.unwrap_or(Err(ServerError::Timeout(timeout)))
    }

    /// Has a person log in, if that is what a remote server waits for. Says whether it was.
    pub async fn log_in(
        &self,
        refusal: Option<&ServerError>,
        open_page: &dyn Fn(&str),
    ) -> Result<bool, ServerError> {
        let Target::Remote(Remote { oauth: Some(oauth), .. }) = &self.settings.target else {
            return Ok(false);
        };
        let challenge = match refusal {
            Some(ServerError::Unauthorized(challenge)) => Some(challenge.clone()),
            Some(_) => None,
            None => oauth.unmet_challenge()?,
        };
        let Some(challenge) = challenge else { return Ok(false) };
        oauth.log_in(challenge, open_page).await.map(|()| true)
    }

    /// The error as a caller is told it, with the grant that would have prevented it.
    pub fn failure(&self, error: &ServerError, sent: Option<Effect>) -> Failure {
        let Settings { name, target, grant, .. } = &self.settings;
        let lack = match (target, error) {
            (Target::Local(local), ServerError::Exited(text))
            | (Target::Local(local), ServerError::Reported { message: text, .. }) => {
                Complaint { server: name, local, grant, text, effect: sent }.lacking_grant()
            }
            _ => None,
        };
        error.failure(name, sent, lack)
    }

    fn start_timeout(&self) -> Duration {
        self.settings.entry.limits.timeout().max(MIN_START_TIMEOUT)
    }

    /// `is_stateless` is the protocol era to try first.
    async fn open(
        &self,
        identity: &Identity,
        is_stateless: Option<bool>,
        console: &Console,
    ) -> Result<Connection, ServerError> {
        let (limits, timeout) = (&self.settings.entry.limits, self.start_timeout());
        let attempt = async |probes: bool| {
            let inbox = Arc::new(inbox::Inbox::new(console.clone()));
            let greeted = match &self.settings.target {
                Target::Local(local) => {
                    let process = local.start(&identity.principal).await?;
                    let greeting = Connection::over_pipes(process, inbox, limits.output, probes);
                    tokio::time::timeout(timeout, greeting).await
                }
                Target::Remote(remote) => {
                    let greeting = remote.connect(inbox, limits.output, probes);
                    tokio::time::timeout(timeout, greeting).await
                }
            };
            greeted.unwrap_or(Err(ServerError::Timeout(timeout)))
        };
        // Some older servers exit on the newer era's first message, and newer ones refuse the older's.
        match (attempt(is_stateless != Some(false)).await, is_stateless) {
            (Err(ServerError::Reported { .. }), Some(false)) => attempt(true).await,
            (
                Err(ServerError::Exited(_) | ServerError::Lost(_) | ServerError::Nonsense(_)),
                None,
            ) => {
                // It is about to log the same again.
                console.drain_into(&mut String::new());
                attempt(false).await
            }
            (opened, _) => opened,
        }
    }

    /// How its tools differed from the pinned ones when any process last looked.
    pub fn changes(&self) -> Changes {
        self.changes.lock().clone()
    }

    pub fn has_changed(&self, tool: &str) -> bool {
        self.changes.lock().changed.contains(tool)
    }

    pub fn read_changes(&self) {
        let Settings { changes_file, entry, .. } = &self.settings;
        *self.changes.lock() = Changes::read(changes_file, entry.sha256.as_deref());
    }

    /// Tells the other processes too, which watch the file.
    pub fn note_changes(&self, changes: Changes) {
        if std::mem::replace(&mut *self.changes.lock(), changes.clone()) != changes
            && let Err(error) = changes.save(&self.settings.changes_file)
        {
            tracing::warn!("What changed in `{}` was not noted. {error}", self.settings.name);
        }
    }

    /// A result may link to a resource that did not exist when the server was pinned.
    pub fn remember_links(&self, output: &Output) {
        for block in &output.content {
            let Content::Link(link) = block else { continue };
            let mut links = self.links.lock();
            if link.uri.len() <= MAX_LINK_LEN && !links.contains(&link.uri) {
                links.truncate(MAX_LINKS - 1);
                links.push_front(link.uri.clone());
            }
        }
    }

    pub fn has_linked(&self, uri: &str) -> bool {
        self.links.lock().iter().any(|link| link == uri)
    }

    pub fn stop_if_idle(&self) {
        self.waiting.drop_expired();
        self.pool.drop_idle(self.settings.entry.limits.idle());
    }
}
