//! The host's own checks, which come before any policy's: the caller, the tool and its arguments.

use std::time::SystemTime;

use serde_json::Value;

use super::chain::Denial;
use super::{Host, arguments, plugin};
use crate::audit::{Event, Record};
use crate::config::Profile;
use crate::contract::counters::Rate;
use crate::contract::{Code, Failure};
use crate::identity::{EntryPoint, Identity, TokenError};
use crate::runtime::{Catalog, Snapshot, Tool};
use crate::text;

/// What the audit log blames when the caller itself is refused.
pub const CALLER_RULE: &str = "host: caller";

/// Strangers must not be able to fill the disk.
const FAILED_LOGINS_RECORDED_PER_MINUTE: u32 = 60;

impl Host {
    /// Finds the tool for a call that the host itself has nothing against, and normalises its
    /// arguments.
    pub(super) async fn screen<'a>(
        &self,
        snapshot: &Snapshot,
        catalog: &'a Catalog,
        identity: &Identity,
        name: &str,
        arguments: &mut Value,
    ) -> Result<&'a Tool, Denial> {
        let blame = |rule: &'static str| move |failure| (failure, rule.to_owned());
        let profile = self.active_profile(snapshot, identity).await.map_err(blame(CALLER_RULE))?;
        let tool = resolve(catalog, identity, profile, name).map_err(blame("host: tools"))?;
        arguments::normalise(tool.schema(), arguments);
        arguments::validate(tool, arguments).map_err(blame("host: schema"))?;
        Ok(tool)
    }

    /// The caller's profile, if its token still holds and the profile still exists.
    pub async fn active_profile<'a>(
        &self,
        snapshot: &'a Snapshot,
        identity: &Identity,
    ) -> Result<&'a Profile, Failure> {
        if identity.entry_point == EntryPoint::Plugin {
            return Err(plugin::no_ticket());
        }
        if let Some(token) = &identity.token {
            let deny = |error: TokenError| Failure::new(Code::PolicyDenied, error.to_string());
            token.check_expiry().map_err(deny)?;
            let revoked = self.services.state.is_revoked(&token.id).await;
            if revoked.map_err(|error| {
                Failure::unavailable(format!("Revocations cannot be checked. {error}"))
            })? {
                return Err(deny(TokenError::Revoked));
            }
        }
        snapshot
            .config
            .profile(&identity.principal.profile)
            .map_err(|message| Failure::new(Code::PolicyDenied, message))
    }

    pub fn note_failed_login(&self, identity: Option<&Identity>, message: &str) {
        self.count(|metrics| &metrics.failed_logins);
        let rate = Rate {
            key: "failed logins".into(),
            limit: FAILED_LOGINS_RECORDED_PER_MINUTE,
            period_ms: 60_000,
        };
        if self
            .services
            .state
            .rates
            .throttle(&rate, true, SystemTime::now())
            .is_ok_and(|it| it.is_ok())
        {
            let record = identity.map_or(Record::new(Event::LoginFailed), |identity| {
                Record::by(Event::LoginFailed, identity)
            });
            self.audit.note(&Record { message: Some(message), ..record });
        }
    }
}

/// The tool that `name` is a slip of the pen for.
fn nearest<'a>(tools: impl Iterator<Item = &'a Tool>, name: &str) -> Option<&'a Tool> {
    const MAX_TYPOS: usize = 2;
    let alike = tools.filter(|tool| tool.name().len().abs_diff(name.len()) <= MAX_TYPOS);
    let scored = alike.map(|tool| (strsim::osa_distance(tool.name(), name), tool));
    Some(scored.filter(|(slips, _)| *slips <= MAX_TYPOS).min_by_key(|(slips, _)| *slips)?.1)
}

/// A hidden tool and a missing one get the same answer.
fn resolve<'a>(
    catalog: &'a Catalog,
    identity: &Identity,
    profile: &Profile,
    name: &str,
) -> Result<&'a Tool, Failure> {
    let tool = catalog.get(&text::served_name(name));
    tool.filter(|tool| catalog.is_open(tool, identity, profile)).ok_or_else(|| {
        let open = catalog.all().filter(|tool| catalog.is_open(tool, identity, profile));
        let next = match nearest(open, name) {
            Some(tool) => format!("The nearest name is `{}`.", tool.name()),
            None => "List the tools again: they may have changed.".into(),
        };
        let mut message =
            format!("The profile `{}` has no tool `{name}`. {next}", identity.principal.profile);
        if identity.principal.shared {
            message += " Some tools are for private conversations only, and this is not one.";
        }
        if !catalog.disabled.is_empty() {
            message += &format!(
                " `{}` failed to load; `creel tools` says why.",
                catalog.disabled.join("`, `")
            );
        }
        Failure::new(Code::ToolNotAllowed, message)
    })
}
