//! The host's own checks, which come before any policy's: the caller, the tool and its arguments.

use serde_json::Value;

use super::chain::Denial;
use super::{Host, arguments};
use crate::config::Profile;
use crate::contract::{Code, Failure};
use crate::identity::{Identity, TokenError};
use crate::runtime::{Catalog, Set, Tool};
use crate::text;

/// What the audit log blames when the caller itself is refused.
pub const CALLER_RULE: &str = "host: caller";

impl Host {
    /// Finds the tool for a call that the host itself has nothing against, and normalises its
    /// arguments.
    pub(super) fn screen<'a>(
        &self,
        set: &Set,
        catalog: &'a Catalog,
        identity: &Identity,
        name: &str,
        arguments: &mut Value,
    ) -> Result<&'a Tool, Denial> {
        let blame = |rule: &'static str| move |failure| (failure, rule.to_owned());
        let profile = self.admit(set, identity).map_err(blame(CALLER_RULE))?;
        let tool = resolve(catalog, identity, profile, name).map_err(blame("host: tools"))?;
        arguments::normalise(tool.schema(), arguments);
        arguments::validate(tool, arguments).map_err(blame("host: schema"))?;
        Ok(tool)
    }

    /// The caller's profile, if its token still holds and the profile still exists.
    pub fn admit<'a>(&self, set: &'a Set, identity: &Identity) -> Result<&'a Profile, Failure> {
        if let Some(token) = &identity.token {
            let deny = |error: TokenError| Failure::new(Code::PolicyDenied, error.to_string());
            token.check_expiry().map_err(deny)?;
            let revoked = self.services.state.is_revoked(&token.id);
            if revoked.map_err(|error| {
                Failure::unavailable(format!("Revocations cannot be checked. {error}"))
            })? {
                return Err(deny(TokenError::Revoked));
            }
        }
        set.config
            .profile(&identity.principal.profile)
            .map_err(|message| Failure::new(Code::PolicyDenied, message))
    }
}

/// A hidden tool and a missing one get the same answer.
fn resolve<'a>(
    catalog: &'a Catalog,
    identity: &Identity,
    profile: &Profile,
    name: &str,
) -> Result<&'a Tool, Failure> {
    let tool = catalog.get(&text::served_name(name));
    tool.filter(|tool| tool.is_open_to(identity, profile)).ok_or_else(|| {
        let mut message = format!(
            "The profile `{}` has no tool `{name}`. List the tools again: they may have changed.",
            identity.principal.profile
        );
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
