//! The connection that OpenClaw opens for all of its agents. It can list their tools; a call on it
//! is made as the holder of the ticket that it carries.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Host;
use crate::contract::{Code, Failure};
use crate::identity::{EntryPoint, Identity};
use crate::runtime::{Snapshot, Tool};

/// The reserved argument that carries a ticket. No policy and no tool sees it.
pub const TICKET: &str = "_ticket";

pub fn no_ticket() -> Failure {
    let message = "This connection needs a fresh ticket from Creel's OpenClaw plugin with each call. The operator can run `creel doctor` to see why there was none.";
    Failure::new(Code::PolicyDenied, message)
}

impl Host {
    /// The tools that a caller is shown. The plugin's connection is shown those of every agent.
    pub async fn listing<'a>(
        &self,
        snapshot: &'a Snapshot,
        identity: &Identity,
    ) -> Result<Vec<&'a Tool>, Failure> {
        let profiles = match identity.entry_point {
            EntryPoint::Plugin => snapshot
                .config
                .agents
                .values()
                .filter_map(|name| snapshot.config.profiles.get(name))
                .collect(),
            _ => vec![self.active_profile(snapshot, identity).await?],
        };
        let is_open =
            |tool: &&Tool| profiles.iter().any(|profile| tool.is_open_to(identity, profile));
        Ok(snapshot.catalog().await.all().filter(is_open).filter(|it| !it.is_withheld()).collect())
    }

    /// Takes the ticket out of the arguments, and gives its holder if it is good for this call.
    pub async fn redeem(
        &self,
        tool: &str,
        arguments: &mut Map<String, Value>,
    ) -> Result<Option<Arc<Identity>>, Failure> {
        let Some(Value::String(ticket)) = arguments.shift_remove(TICKET) else { return Ok(None) };
        let holder = self.services.state.tickets.redeem(&ticket, tool).await?;
        Ok(holder.map(Arc::new))
    }
}
