//! The host's own checks, which come before any policy's: the caller, the tool and its arguments.

use std::time::SystemTime;

use serde_json::{Map, Value};

use super::act::Denial;
use super::context::CallContext;
use super::ruling::Policies;
use super::{Host, arguments, plugin};
use crate::audit::{Event, Record};
use crate::config::{FIND_TOOL, Profile};
use crate::contract::counters::Rate;
use crate::contract::{Code, Failure};
use crate::identity::{EntryPoint, Identity, TokenError};
use crate::runtime::{Catalog, Snapshot, Tool};
use crate::text;

/// What the audit log blames when the caller itself is refused.
const CALLER_RULE: &str = "host: caller";

/// Strangers must not be able to fill the disk.
const FAILED_LOGINS_RECORDED_PER_MINUTE: u32 = 60;

/// A call that the host itself has nothing against.
pub(super) struct Accepted<'a> {
    pub tool: &'a Tool,
    /// Normalised, and not yet rewritten.
    pub arguments: Value,
    pub view: Option<Value>,
    /// It was named to the tool that calls the servers' tools.
    pub is_indirect: bool,
}

impl Accepted<'_> {
    /// What to repeat the call with.
    pub fn into_arguments(self) -> Map<String, Value> {
        let arguments = match self.is_indirect {
            true => serde_json::json!({ "tool": self.tool.name(), "arguments": self.arguments }),
            false => self.arguments,
        };
        arguments::with_view(arguments, self.view)
    }
}

impl CallContext {
    /// Finds the tool, and normalises and validates its arguments.
    pub async fn accept(
        &self,
        name: &str,
        mut arguments: Map<String, Value>,
    ) -> Result<Accepted<'_>, Failure> {
        let catalog = self.snapshot.catalog().await;
        let mut view = arguments::take_view(&mut arguments);
        let mut arguments = Value::Object(arguments);
        let named = self.indirect_call(catalog, name, &mut arguments, &mut view);
        let (is_indirect, name) = (named.is_some(), named.as_deref().unwrap_or(name));
        // A name that is no tool's is the caller's own text.
        let recorded_name = match catalog.get(&text::served_name(name)) {
            Some(tool) => tool.name().to_owned(),
            None => self.chain().for_audit(name.into()).await,
        };
        self.draft.lock().tool.clone_from(&recorded_name);
        let profile = self.accept_caller().await?;

        let blame = |rule: &'static str| move |failure| (failure, rule.to_owned());
        let found = resolve(catalog, &self.identity, profile, name, is_indirect);
        let found = found.map_err(blame("host: tools"));
        let valid = found.and_then(|tool| {
            arguments::normalise(tool.schema(), &mut arguments);
            arguments::validate(tool, &arguments).map(|()| tool).map_err(blame("host: schema"))
        });
        let denial = match valid {
            Ok(tool) => {
                self.draft.lock().component_digest = Some(tool.component.digest().into());
                return Ok(Accepted { tool, arguments, view, is_indirect });
            }
            Err(denial) => self.chain().count_attempt(&recorded_name).await.unwrap_or(denial),
        };
        Err(self.draft.lock().deny(denial))
    }

    /// If this is a sound call of the tool that calls others, leaves the arguments of the other,
    /// and gives its name.
    fn indirect_call(
        &self,
        catalog: &Catalog,
        name: &str,
        arguments: &mut Value,
        view: &mut Option<Value>,
    ) -> Option<String> {
        let tool = catalog.get(&text::served_name(name)).filter(|tool| tool.is_indirect())?;
        let profile = self.snapshot.config.profiles.get(&self.identity.principal.profile)?;
        arguments::normalise(tool.schema(), arguments);
        if !tool.is_open_to(&self.identity, profile)
            || arguments::validate(tool, arguments).is_err()
        {
            return None;
        }
        let named = arguments["tool"].as_str()?.to_owned();
        let mut inner = arguments["arguments"].as_object().cloned().unwrap_or_default();
        *view = arguments::take_view(&mut inner).or(view.take());
        *arguments = inner.into();
        Some(named)
    }

    pub async fn accept_caller(&self) -> Result<&Profile, Failure> {
        let profile = self.host.active_profile(&self.snapshot, &self.identity).await;
        profile.map_err(|failure| self.draft.lock().deny((failure, CALLER_RULE.into())))
    }

    /// A tool that the profile excepts takes its gateway methods with it.
    pub fn objection_to(&self, method: &str) -> Option<Denial> {
        let name = &self.identity.principal.profile;
        let profile = self.snapshot.config.profiles.get(name).filter(|it| !it.except.is_empty())?;
        let mut wrappers = self.snapshot.settled_catalog()?.wrappers(method);
        let tool = wrappers.find(|tool| {
            profile.excepts(&tool.component.name, tool.name())
                && tool.own_methods().any(|own| own == method)
        })?;
        let message = format!(
            "The profile `{name}` excepts `{}`, so no tool may send `{method}`.",
            tool.name()
        );
        Some((Failure::new(Code::PolicyDenied, message), "host: except".into()))
    }
}

impl Host {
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

/// The tool that `name` is a misspelling of.
fn nearest<'a>(tools: impl Iterator<Item = &'a Tool>, name: &str) -> Option<&'a Tool> {
    const MAX_TYPOS: usize = 2;
    let alike = tools.filter(|tool| tool.name().len().abs_diff(name.len()) <= MAX_TYPOS);
    let scored = alike.map(|tool| (strsim::osa_distance(tool.name(), name), tool));
    Some(
        scored
            .filter(|(mistakes, _)| *mistakes <= MAX_TYPOS)
            .min_by_key(|(mistakes, _)| *mistakes)?
            .1,
    )
}

/// A hidden tool and a missing one get the same answer.
fn resolve<'a>(
    catalog: &'a Catalog,
    identity: &Identity,
    profile: &Profile,
    name: &str,
    is_indirect: bool,
) -> Result<&'a Tool, Failure> {
    let is_open = |tool: &&Tool| match is_indirect {
        true => tool.is_in_reach_of(identity, profile),
        false => catalog.is_open(tool, identity, profile),
    };
    catalog.get(&text::served_name(name)).filter(is_open).ok_or_else(|| {
        let next = match nearest(catalog.all().filter(is_open), name) {
            Some(tool) => format!("The nearest name is `{}`.", tool.name()),
            None if is_indirect => format!("`{FIND_TOOL}` lists those that it can run."),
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
