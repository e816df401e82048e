//! A server's connections, one for each caller, and the check of each against the pins.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::connection::Connection;
use super::{Changes, Pins, Server, ServerError};
use crate::capabilities::Console;
use crate::identity::Identity;

/// Each may be a process. Past this many, the one that has been idle longest is stopped.
const MAX_CALLERS: usize = 16;

/// After a call has failed, a server that cannot list its tools this fast is taken to hang.
const DOUBT_TIMEOUT: Duration = Duration::from_secs(2);

/// Locked while it starts or is checked, and not while a call runs.
type Slot = Arc<tokio::sync::Mutex<Option<Arc<Connection>>>>;

#[derive(Default)]
pub struct Pool(Mutex<HashMap<Arc<str>, Slot>>);

/// `None` while it is in use.
fn idle_time(slot: &Slot) -> Option<Duration> {
    let held = slot.try_lock().ok().filter(|_| Arc::strong_count(slot) == 1)?;
    match &*held {
        Some(connection) if Arc::strong_count(connection) > 1 => None,
        Some(connection) if connection.inbox.ending().is_none() => Some(connection.idle_time()),
        _ => Some(Duration::MAX),
    }
}

impl Pool {
    fn slot(&self, caller: &Arc<str>) -> Result<Slot, ServerError> {
        let mut all = self.0.lock();
        if let Some(slot) = all.get(caller) {
            return Ok(Arc::clone(slot));
        }
        if all.len() >= MAX_CALLERS {
            let idle = all.iter().filter_map(|(key, slot)| Some((idle_time(slot)?, key.clone())));
            let (_, longest) = idle.max().ok_or(ServerError::Busy)?;
            all.remove(&longest);
        }
        Ok(Arc::clone(all.entry(Arc::clone(caller)).or_default()))
    }

    pub fn drop_idle(&self, limit: Duration) {
        self.0.lock().retain(|_, slot| idle_time(slot).is_none_or(|idle| idle < limit));
    }
}

impl Server {
    /// The caller's connection, whose tools have lately been compared with the pins.
    pub(super) async fn connection(
        &self,
        identity: &Identity,
        log: &mut String,
    ) -> Result<Arc<Connection>, ServerError> {
        let slot = self.pool.slot(&identity.key)?;
        if let Ok(held) = slot.try_lock()
            && let Some(connection) = held.as_ref().filter(|it| it.is_ready())
        {
            return Ok(Arc::clone(connection));
        }
        Box::pin(self.make_ready(&slot, identity, log)).await
    }

    async fn make_ready(
        &self,
        slot: &Slot,
        identity: &Identity,
        log: &mut String,
    ) -> Result<Arc<Connection>, ServerError> {
        let timeout = self.start_timeout();
        let waiting = tokio::time::timeout(timeout, slot.lock());
        let mut held = waiting.await.map_err(|_| ServerError::Timeout(timeout))?;
        if let Some(connection) = held.as_ref().filter(|it| it.is_ready()) {
            return Ok(Arc::clone(connection));
        }
        let pins = self.settings.pins()?.unwrap_or_default();
        if let Some(connection) = held.clone() {
            let timeout = if connection.is_doubted() { DOUBT_TIMEOUT } else { timeout };
            if self.check(&connection, &pins, timeout).await.is_ok() {
                return Ok(connection);
            }
            connection.inbox.console.drain_into(log);
            *held = None;
        }
        let console = Console::default();
        let opened = async {
            let connection = self.open(identity, Some(pins.is_stateless), &console).await?;
            self.check(&connection, &pins, timeout).await.map(|()| Arc::new(connection))
        };
        let opened = opened.await;
        console.drain_into(log);
        opened.inspect(|connection| *held = Some(Arc::clone(connection)))
    }

    async fn check(
        &self,
        connection: &Connection,
        pins: &Pins,
        timeout: Duration,
    ) -> Result<(), ServerError> {
        let listed = tokio::time::timeout(timeout, Pins::tools_of(connection)).await;
        let tools = listed.unwrap_or(Err(ServerError::Timeout(timeout)))?;
        let changes = Changes::between(pins, &tools, self.settings.entry.sha256.as_deref());
        connection.pass_check(changes.changed.clone());
        self.note_changes(changes);
        Ok(())
    }
}
