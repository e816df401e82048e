//! Calls into components, a function for each export. An instance that faults is dropped.
#![allow(clippy::ptr_arg, reason = "the generated bindings take JSON as `&String`")]

use std::pin::pin;
use std::sync::Arc;

use super::clock::Budget;
use super::component::Body;
use super::instance::Instance;
use super::offers::{self, MAX_SUGGESTIONS, Offer, Typing};
use super::pool::{Owner, Role};
use super::{Catalog, Component, Fault, Snapshot, Tool, server};
use crate::capabilities::{CallPermissions, Charging, FactSource, LogsAndCharges};
use crate::config::{self, Profile};
use crate::contract::listener::Speaker;
use crate::contract::policy::{Call, Decision, Outcome, Redaction, Request, Revision};
use crate::contract::subscriber::Message;
use crate::contract::turns;
use crate::contract::{Code, Content, Document, Effect, Failure, Output};
use crate::identity::Identity;

/// Runs `$call` on a warm or a new instance. A macro, as `$call` borrows from the instance.
macro_rules! invoke {
    ($snapshot:expr, $owner:expr, $identity:expr, $budget:expr, $permissions:expr, $left_behind:expr, $role:ident.$export:ident($($argument:expr),*)) => {{
        let mut instance = match $snapshot.pool.take($owner) {
            Some(instance) => instance,
            None => Box::pin($snapshot.instantiate($owner, $identity, $budget)).await?,
        };
        let Instance { store, $role: Some(exports), .. } = &mut *instance else {
            return Err(Fault::Nonsense(concat!("it does not export `", stringify!($role), "`").into()));
        };
        store.data_mut().sandbox.begin($permissions);
        store.set_epoch_deadline(2);
        let answer = $owner.component.program()?.run($budget, pin!(exports.$export(&mut *store, $($argument),*))).await;
        store.data_mut().sandbox.end($left_behind);
        if answer.is_ok() {
            $snapshot.pool.put($owner, instance);
        }
        answer
    }};
}

/// An export of the `memory-hooks` role.
#[derive(Clone, Copy, PartialEq)]
pub enum Hook {
    Recall,
    Capture,
    Flush,
    SelfTest,
}

impl Hook {
    pub fn name(self) -> &'static str {
        match self {
            Self::Recall => "recall",
            Self::Capture => "capture",
            Self::Flush => "flush",
            Self::SelfTest => "self-test",
        }
    }

    pub fn effect(self) -> Effect {
        match self {
            Self::Recall => Effect::Read,
            Self::Capture | Self::Flush => Effect::Write,
            Self::SelfTest => Effect::Destructive,
        }
    }
}

/// Whose instance a call runs on, and under what limits.
struct Lease<'a> {
    owner: Owner<'a>,
    identity: &'a Identity,
    budget: Budget,
    permissions: CallPermissions,
}

impl Snapshot {
    pub async fn call_tool(
        &self,
        tool: &Tool,
        identity: &Identity,
        arguments: &String,
        permissions: CallPermissions,
        left_behind: &mut LogsAndCharges,
    ) -> Result<Result<Output, Failure>, Fault> {
        let (component, declared) = (&tool.component, tool.declared());
        let budget = match &component.body {
            Body::Program(program) => program.tool_budget(declared),
            Body::Server(server) => {
                let deadline = server.settings.entry.limits.timeout();
                Budget { cpu: deadline, deadline }
            }
            Body::Finder => {
                let (catalog, nobody) = (self.catalog().await, Profile::default());
                let profile = self.config.profiles.get(&identity.principal.profile);
                return Ok(Ok(catalog.find(identity, profile.unwrap_or(&nobody), arguments)));
            }
        };
        // A long wait may not end for an hour, so there is no queueing behind one.
        let turn = match declared.deadline_ms {
            Some(_) => component.long_turns.try_take(&identity.key, 1),
            None => tokio::time::timeout(budget.deadline, component.turns.take(&identity.key))
                .await
                .ok(),
        };
        let Some(_turn) = turn else {
            return Ok(Err(Failure::unavailable(format!(
                "The component `{}` is busy with other calls.",
                component.name
            ))));
        };
        if let Some((server, supervisor)) =
            component.server().zip(permissions.supervisor.as_deref())
        {
            let log = &mut left_behind.log;
            return Ok(
                Box::pin(server::call(server, tool, identity, arguments, supervisor, log)).await
            );
        }
        let role = if permissions.is_dry_run() {
            Role::DryRun
        } else {
            Role::of_tools(component, tool.effect())
        };
        let owner = Owner { component, role, caller: &identity.key };
        if let Some(offer) = tool.offer() {
            let lease = Lease { owner, identity, budget, permissions };
            return Box::pin(self.call_offer(offer, lease, arguments, left_behind)).await;
        }
        invoke!(
            self,
            owner,
            identity,
            budget,
            permissions,
            left_behind,
            tools.call_call_tool(&declared.name, arguments)
        )
    }

    /// A hook of a turn gets `hooks.timeout` in all, with the wait for its turn and its instance.
    pub async fn call_hook(
        &self,
        component: &Arc<Component>,
        identity: &Identity,
        hook: Hook,
        text: &str,
        permissions: CallPermissions,
        left_behind: &mut LogsAndCharges,
    ) -> Result<Result<Option<String>, Failure>, Fault> {
        let owner = Owner {
            component,
            role: Role::of_tools(component, hook.effect()),
            caller: &identity.key,
        };
        let budget = component.program()?.hook_budget();
        macro_rules! run {
            ($export:ident($($argument:expr),*)) => {
                invoke!(self, owner, identity, budget, permissions, left_behind, memory_hooks.$export($($argument),*))?
            };
        }
        let running = async {
            let _turn = component.turns.take(&identity.key).await;
            Ok(match hook {
                Hook::Recall => run!(call_recall(text)),
                Hook::Capture => run!(call_capture(text)).map(|()| None),
                Hook::Flush => run!(call_flush()).map(|()| None),
                Hook::SelfTest => run!(call_self_test()).map(Some),
            })
        };
        let timeout =
            if hook == Hook::SelfTest { budget.deadline } else { self.config.hooks.timeout };
        tokio::time::timeout(timeout, running).await.unwrap_or_else(|_| {
            let message = format!("It did not answer within {timeout:?}.");
            Ok(Err(Failure::new(Code::LimitExceeded, message)))
        })
    }

    /// Hands a subscriber a batch. No tool is running, so it cannot reach a gateway.
    pub async fn deliver(
        &self,
        component: &Arc<Component>,
        identity: &Identity,
        messages: &[Message],
        left_behind: &mut LogsAndCharges,
    ) -> Result<Result<(), Failure>, Fault> {
        let permissions = CallPermissions { effect: Effect::Write, ..CallPermissions::NONE };
        let role = Role::of_tools(component, permissions.effect);
        let owner = Owner { component, role, caller: &identity.key };
        let budget = component.program()?.hook_budget();
        invoke!(
            self,
            owner,
            identity,
            budget,
            permissions,
            left_behind,
            subscriber.call_deliver(messages)
        )
    }

    /// Gives the answer of a prompt, a resource, a skill or a completion the shape of a tool's.
    async fn call_offer(
        &self,
        offer: &Offer,
        lease: Lease<'_>,
        arguments: &String,
        left_behind: &mut LogsAndCharges,
    ) -> Result<Result<Output, Failure>, Fault> {
        let Lease { owner, identity, budget, permissions } = lease;
        macro_rules! call {
            ($($export:tt)*) => { invoke!(self, owner, identity, budget, permissions, left_behind, $($export)*)? };
        }
        let blocks = |content| Output { content, structured: None };
        Ok(match offer {
            Offer::Prompt(prompt) => {
                call!(prompts.call_get_prompt(&prompt.name, arguments)).map(offers::prompt_output)
            }
            Offer::Resource { info, .. } => {
                call!(resources.call_read_resource(&info.name, arguments)).map(|body| {
                    let (uri, mime_type) = (info.uri.clone(), info.mime_type.clone());
                    blocks(vec![Content::Document(Document { uri, mime_type, body })])
                })
            }
            Offer::Link => return Err(Fault::Nonsense("it is no server".into())),
            Offer::Skill(skill) => {
                let arguments: serde_json::Value =
                    serde_json::from_str(arguments).unwrap_or_default();
                let path = arguments["path"].as_str().unwrap_or_default();
                call!(skills.call_read_file(&skill.name, path))
                    .map(|body| blocks(vec![super::skills::document(path, body)]))
            }
            Offer::Completion { target, .. } => {
                let Typing { argument, typed, others } =
                    serde_json::from_str(arguments).unwrap_or_default();
                let others = serde_json::Value::Object(others).to_string();
                call!(completion.call_complete(target, &argument, &typed, &others)).map(|values| {
                    blocks(values.into_iter().take(MAX_SUGGESTIONS).map(Content::Text).collect())
                })
            }
        })
    }

    async fn instantiate(
        &self,
        owner: Owner<'_>,
        identity: &Identity,
        budget: Budget,
    ) -> Result<Box<Instance>, Fault> {
        if owner.role == Role::Policy {
            let profile = &identity.principal.profile;
            let (_, settings) = self.config.policy_settings(Some(profile), &owner.component.name);
            return self.load_policy(owner.component, identity, &settings, None).await;
        }
        let effect = if owner.role == Role::WritingTools { Effect::Write } else { Effect::Read };
        self.new_instance(owner.component, identity, effect, budget).await
    }

    async fn new_instance(
        &self,
        component: &Component,
        identity: &Identity,
        effect: Effect,
        budget: Budget,
    ) -> Result<Box<Instance>, Fault> {
        let unknown = Profile::default();
        let profile = self.config.profiles.get(&identity.principal.profile).unwrap_or(&unknown);
        let (grant, caller) = (Arc::clone(&component.grant), identity.caller(profile));
        let mut instance = component.program()?.instantiate(grant, caller, effect, budget).await?;
        instance.store.data_mut().sandbox.set_turn(identity.turn());
        Ok(Box::new(instance))
    }

    /// An instance of a policy that has taken its settings. `catalog` is one that is being gathered.
    pub(super) async fn load_policy(
        &self,
        policy: &Component,
        identity: &Identity,
        settings: &toml::Table,
        catalog: Option<&Catalog>,
    ) -> Result<Box<Instance>, Fault> {
        let settings = serde_json::Value::Object(config::to_json(settings)).to_string();
        let budget = policy.program()?.policy_budget(settings.len());
        let mut names = self.names_in(catalog.or(self.settled_catalog()));
        let mut is_reusable = true;
        loop {
            let mut instance = self.new_instance(policy, identity, Effect::Read, budget).await?;
            let Instance { store, policy: Some(exports), .. } = &mut *instance else {
                return Ok(instance);
            };
            store
                .data_mut()
                .sandbox
                .begin(CallPermissions { names: Some(Arc::new(names)), ..CallPermissions::NONE });
            let loaded =
                policy.program()?.run(budget, exports.call_load(&mut *store, &settings)).await;
            store.data_mut().sandbox.begin(CallPermissions::NONE);
            // Most settings name no tool of a pack, and a first launch then waits for none.
            if let Err(Fault::PacksLoading) = loaded {
                (names, is_reusable) = self.wait_for_names().await;
                continue;
            }
            instance.is_reusable = is_reusable;
            return loaded?.map(|()| instance).map_err(Fault::Config);
        }
    }
}

/// One policy at work for one caller.
pub struct PolicyCaller<'a> {
    pub snapshot: &'a Snapshot,
    pub policy: &'a Arc<Component>,
    pub identity: &'a Identity,
    pub charging: Charging,
    pub facts: Option<Arc<dyn FactSource>>,
}

macro_rules! policy_exports {
    ($($name:ident => $role:ident.$export:ident($($argument:ident: $kind:ty),*) -> $answer:ty, sized $bytes:expr;)*) => {$(
        pub async fn $name(self, $($argument: $kind,)* left_behind: &mut LogsAndCharges) -> Result<$answer, Fault> {
            let owner = Owner { component: self.policy, role: Role::Policy, caller: &self.identity.key };
            let budget = self.policy.program()?.policy_budget($bytes);
            let permissions = CallPermissions { charging: Some(self.charging), facts: self.facts, thread: self.identity.thread.clone(), ..CallPermissions::NONE };
            invoke!(self.snapshot, owner, self.identity, budget, permissions, left_behind, $role.$export($($argument),*))
        }
    )*};
}

impl PolicyCaller<'_> {
    policy_exports! {
        before => policy.call_before(call: &Call, arguments: &String) -> Decision, sized arguments.len();
        before_request => policy.call_before_request(call: &Call, request: &Request) -> Decision, sized request.params.len();
        refused => policy.call_refused(tool: &str) -> Decision, sized 0;
        after => policy.call_after(call: &Call, outcome: &Outcome, output: &Output) -> Result<Option<Revision>, Failure>, sized output.size();
        redact => policy.call_redact(text: &str) -> Option<Redaction>, sized text.len();
        boundary => policy.call_boundary(tools: &[String]) -> String, sized 0;
        before_turn => turns.call_before_turn() -> Result<bool, turns::Refusal>, sized 0;
        prompted => listener.call_prompted(text: &str, speaker: Speaker) -> (), sized text.len();
    }
}
