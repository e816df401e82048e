//! Starts each server, and compares its tools with the pinned ones.

use futures_util::future::join_all;

use super::{Findings, Mark};
use crate::cli::Invocation;
use crate::identity::Identity;
use crate::runtime::Snapshot;
use crate::servers::{Changes, Server};

pub async fn check(invocation: &Invocation, snapshot: &Snapshot, findings: &mut Findings) {
    let identity = Identity::of_profile(invocation.profile_or_default());
    let servers = snapshot.catalog().await.components.iter().filter_map(|it| it.server());
    for (mark, text) in join_all(servers.map(|server| try_out(server, &identity))).await {
        findings.add(mark, "servers", text);
    }
    for (name, entry) in snapshot.config.servers.iter().filter(|(_, it)| it.is_enabled()) {
        if entry.sandbox == Some(false) {
            let text = format!(
                "[no-sandbox] `{name}` runs with all of your rights, and can read Creel's keys. If it can do without, remove its `sandbox = false`."
            );
            findings.add(Mark::Risk, "risks", text);
        } else if entry.grant.network && !entry.grant.dirs.is_empty() {
            let text = format!(
                "[read-and-send] `{name}` may read private data and send it out. If it has no need to, narrow `servers.{name}.grant`."
            );
            findings.add(Mark::Risk, "risks", text);
        }
    }
}

async fn try_out(server: &Server, identity: &Identity) -> (Mark, String) {
    let settings = &server.settings;
    let (pinned, now) = match (settings.pins(), server.survey(identity).await) {
        (Ok(pinned), Ok(now)) => (pinned.unwrap_or_default(), now),
        (Err(error), _) => return (Mark::Fault, error.to_string()),
        (_, Err(error)) => {
            return (Mark::Fault, server.failure(&error, None).message.replace('\n', " | "));
        }
    };
    let changes = Changes::between(&pinned, &now.tools, settings.entry.sha256.as_deref());
    let notice = changes.notice(&settings.name);
    server.note_changes(changes);
    notice.map_or_else(
        || {
            (
                Mark::Fine,
                format!("`{}` answers, and its tools are as they were pinned.", settings.name),
            )
        },
        |notice| (Mark::Fault, notice),
    )
}
