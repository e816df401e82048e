//! Replaces the snapshot in force when its files change.
//!
//! The files are polled by path. That sees every way of replacing one (overwriting, renaming,
//! deleting, a link swapped anywhere along the path) on every file system, which watches do not.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use tokio::time::{Instant, sleep};

use crate::audit::Event;
use crate::config::{Config, ConfigError};
use crate::files::Fingerprint;
use crate::identity::{Identity, Keys, SharedKeys};
use crate::pipeline::Host;
use crate::runtime::{Profiles, Snapshot, watched_files};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The folders of skills, which may be large, are looked at on one poll in this many.
const POLLS_PER_SKILLS: u32 = 10;

const APPROVALS_INTERVAL: Duration = Duration::from_secs(1);

/// A change is taken up once the files have stood still this long.
const SETTLING_TIME: Duration = Duration::from_millis(50);

/// An edit waits no longer than this for a pack to compile.
const PACK_TIMEOUT: Duration = Duration::from_millis(400);

/// Files, and how they stood when they were last read.
struct Watched(Vec<(PathBuf, Option<Fingerprint>)>);

impl Watched {
    fn refresh(&mut self) -> bool {
        let mut changed = false;
        for (path, seen) in &mut self.0 {
            let now = Fingerprint::of(path);
            changed |= now != *seen;
            *seen = now;
        }
        changed
    }
}

/// Follows the files for as long as the host serves.
pub async fn watch(host: Arc<Host>, first_caller: Arc<Identity>) {
    host.audit.begin_series();
    let first = host.snapshot();
    let mut watched = Watched(first.files.clone());
    host.announce(Event::Load, &first).await;
    let mut skills = Watched(first.catalog().await.skill_files());
    drop(first);
    // A swap drops the instances, which may hold what they read of a database before its restoring.
    let mut restored = Watched(vec![(host.services.home.restore_mark(), None)]);
    restored.refresh();
    tokio::spawn(settle_approvals(Arc::clone(&host)));

    // Ends when another try is due though no file has changed.
    let mut retry: Option<BoxFuture<()>> = None;
    for poll in (0..POLLS_PER_SKILLS).cycle() {
        sleep(POLL_INTERVAL).await;
        host.drop_unused();
        host.audit.sign_tail(false);
        let is_due = retry.as_mut().is_some_and(|late| late.now_or_never().is_some());
        if is_due {
            retry = None;
        } else if !(watched.refresh() || (poll == 0 && (skills.refresh() | restored.refresh()))) {
            continue;
        }
        sleep(SETTLING_TIME).await;
        while watched.refresh() {
            sleep(SETTLING_TIME).await;
        }
        match reload(&host, &mut watched, &first_caller).await {
            Ok(late) => {
                (retry, skills.0) = (late, host.snapshot().catalog().await.skill_files());
            }
            Err(ConfigError::BeingWritten(_)) => retry = Some(ready(()).boxed()),
            Err(error) => {
                host.count(|metrics| &metrics.swaps_refused);
                host.report(&format!(
                    "The edit was not applied, and the last good one stays in force. {error}"
                ));
            }
        }
    }
}

/// Follows the home's keys. Deleting them ends every token, as it does between two runs.
pub async fn watch_keys(host: Arc<Host>, keys: SharedKeys) {
    let data = &host.services.home.data;
    let mut watched = Watched(vec![(Keys::path(data), None)]);
    loop {
        if watched.refresh() {
            match Keys::load_or_create(data) {
                Ok(now) if now == **keys.load() => {}
                Ok(now) => {
                    keys.store(now.into());
                    tracing::warn!(
                        "The keys were replaced, and credentials of the old ones no longer work."
                    );
                }
                Err(error) => host.report(&format!("The last good keys stay in force. {error}")),
            }
        }
        sleep(POLL_INTERVAL).await;
    }
}

/// A question may be answered at the gateway, or expire, while no call is made.
async fn settle_approvals(host: Arc<Host>) {
    loop {
        sleep(APPROVALS_INTERVAL).await;
        if let Err(error) = host.approver().settle_all().await {
            tracing::debug!("The approvals cannot be read. {error}");
        }
    }
}

async fn reload(
    host: &Host,
    watched: &mut Watched,
    first_caller: &Identity,
) -> Result<Option<BoxFuture<'static, ()>>, ConfigError> {
    let current = host.snapshot();
    let home = host.services.home.clone();
    let loading = tokio::task::spawn_blocking(move || Config::load(&home));
    let config = loading.await.expect("loading does not panic")?;
    // Commands would otherwise revoke tokens and grant approvals where this host does not look.
    if config.store != current.config.store {
        return Err(config.mistake("store", "a host keeps its store while it runs. Restart it."));
    }
    *watched = Watched(watched_files(&config, &host.services.home));
    let snapshot = Snapshot::unchecked(&host.loader, config).await?;
    let late_pack = snapshot.settle(Instant::now() + PACK_TIMEOUT, current.catalog().await).await;
    snapshot.check(first_caller, Profiles::All).await?;

    let snapshot = Arc::new(snapshot);
    host.swap(Arc::clone(&snapshot));
    host.count(|metrics| &metrics.swaps_applied);
    host.announce(Event::Swap, &snapshot).await;
    tracing::info!("The policy {} is now in force.", &snapshot.policy_digest[..12]);
    Ok(late_pack)
}
