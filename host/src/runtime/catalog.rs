//! The tools of a snapshot. A pack that is broken is left out alone.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use futures_util::future::{BoxFuture, FutureExt, select_all};
use jsonschema::Validator;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::component::{Declared, Manifest, Pinned};
use super::names::declares;
use super::{Component, Offer, Profiles, Snapshot, loader, schema};
use crate::config::Profile;
use crate::contract::aliases::Alias;
use crate::contract::labels::ToolLabels;
use crate::contract::policy::Subject;
use crate::contract::{Effect, Place, Scoping, tools};
use crate::gateway::{MethodTraits, params_schema};
use crate::identity::Identity;

#[derive(Default)]
pub struct Catalog {
    /// By served name, which keeps the list's order stable.
    pub(super) tools: Arc<BTreeMap<String, Tool>>,
    pub components: Vec<Arc<Component>>,
    pub shadow: Option<Arc<Component>>,
    /// What was left out or is doubtful, and why.
    pub faults: Vec<String>,
    /// The components that were left out.
    pub disabled: Vec<String>,
    /// Those that are still compiling, or have a tool whose name another has too.
    not_all_served: Vec<String>,
}

pub struct Tool {
    pub component: Arc<Component>,
    index: usize,
    schema: OnceLock<Value>,
    validator: OnceLock<Result<Validator, String>>,
}

impl Tool {
    fn entry(&self) -> &Declared {
        let Manifest { tools, offers, .. } = &self.component.manifest;
        tools.get(self.index).unwrap_or_else(|| &offers[self.index - tools.len()])
    }

    pub fn name(&self) -> &str {
        &self.entry().served_name
    }

    /// The prompt, the resource or the completion that it stands for, unless it is a real tool.
    pub fn offer(&self) -> Option<&Offer> {
        self.entry().offer.as_ref()
    }

    pub fn pinned(&self) -> Option<&Pinned> {
        self.entry().pinned.as_ref()
    }

    /// Whether its server was last seen to offer it otherwise than it was pinned. No list shows it then.
    pub fn is_withheld(&self) -> bool {
        let of_server = self.component.server().zip(self.pinned());
        of_server.is_some_and(|(server, pinned)| server.has_changed(&pinned.own_name))
    }

    /// What profiles and policies know it as. A completion goes by its prompt or resource.
    fn judged_name(&self) -> &str {
        match self.offer() {
            Some(Offer::Completion { owner, .. }) => owner,
            _ => self.name(),
        }
    }

    pub fn declared(&self) -> &tools::Tool {
        &self.entry().tool
    }

    pub fn effect(&self) -> Effect {
        self.declared().conduct.effect
    }

    /// Whether its caller chooses the gateway method.
    pub fn is_passthrough(&self) -> bool {
        self.declared().conduct.methods.iter().any(|method| method == "*")
    }

    /// The gateway methods that it stands for, without the reads that it makes on its way.
    pub fn own_methods(&self) -> impl Iterator<Item = &str> {
        let changes = |method: &&str| MethodTraits::of(method).effect != Effect::Read;
        self.methods().take(1).chain(self.methods().skip(1).filter(changes))
    }

    /// The gateway methods that it may send. The first is its main one.
    pub fn methods(&self) -> impl Iterator<Item = &str> + Clone {
        self.declared().conduct.methods.iter().map(String::as_str).filter(|method| *method != "*")
    }

    pub(super) fn aliases(&self) -> impl Iterator<Item = &Alias> {
        self.component.manifest.aliases.iter().filter(|alias| alias.tool == self.declared().name)
    }

    pub fn labels(&self) -> impl Iterator<Item = &ToolLabels> {
        let all = self.component.manifest.labels.iter();
        all.filter(|labels| labels.tool == self.declared().name)
    }

    /// The argument whose members become a gateway request's params, if it declares one.
    pub fn argument_for_params(&self) -> Option<&str> {
        self.aliases().find(|alias| alias.target.is_empty()).map(|alias| &*alias.argument)
    }

    pub(super) fn takes_number(&self, argument: &str) -> bool {
        matches!(self.schema()["properties"][argument]["type"].as_str(), Some("integer" | "number"))
    }

    /// The tool as it binds another that sends `method`. What it says of scope holds there only if
    /// the method takes the same arguments.
    pub fn subject_for(&self, method: &str) -> Subject {
        let mut subject = self.subject();
        if let (Scoping::By(fields), Some(schema)) =
            (&subject.conduct.scoping, params_schema(method))
            && fields.iter().any(|it| it.place != Place::Listing && !declares(schema, &it.name))
        {
            subject.conduct.scoping = Scoping::Undeclared;
        }
        subject
    }

    pub fn subject(&self) -> Subject {
        Subject {
            name: self.judged_name().into(),
            component: self.component.name.clone(),
            conduct: self.declared().conduct.clone(),
        }
    }

    pub fn schema(&self) -> &Value {
        self.schema.get_or_init(|| {
            serde_json::from_str(&self.declared().input_schema).unwrap_or(Value::Bool(false))
        })
    }

    pub fn validator(&self) -> Result<&Validator, &String> {
        self.validator.get_or_init(|| schema::validator(self.schema())).as_ref()
    }

    pub fn is_open_to(&self, identity: &Identity, profile: &Profile) -> bool {
        // A profile that lists every tool has no need to look for one.
        if self.is_the_finders() {
            return profile.names(&self.component.name, self.name());
        }
        identity.is_in(self.declared().conduct.audience)
            && profile.lists(&self.component.name, self.judged_name(), self.effect())
    }
}

impl Catalog {
    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.tools.get(name)
    }

    pub fn all(&self) -> impl Iterator<Item = &Tool> {
        self.tools.values().filter(|tool| tool.offer().is_none())
    }

    pub fn offers(&self) -> impl Iterator<Item = &Tool> {
        self.tools.values().filter(|tool| tool.offer().is_some())
    }

    /// The tools that stand for a gateway method.
    pub fn wrappers<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a Tool> {
        self.all().filter(move |tool| tool.methods().any(|own| own == method))
    }

    /// The components that are enabled, and whose tools are not all here.
    pub(super) fn incomplete(&self) -> Vec<String> {
        [&*self.disabled, &*self.not_all_served].concat()
    }

    /// Serves neither of two tools with one name, so that load order never decides which runs.
    fn index_tools(&mut self) {
        let servers = self.components.iter().filter(|it| it.is_added());
        let servers: Vec<_> = servers.map(|it| it.name.as_str()).collect();
        let finder = (!servers.is_empty()).then(|| Arc::new(Component::finder(&servers)));
        let mut claims: BTreeMap<&str, Vec<Tool>> = BTreeMap::new();
        for component in self.components.iter().chain(&finder) {
            let Manifest { tools, offers, .. } = &component.manifest;
            for (index, declared) in tools.iter().chain(offers).enumerate() {
                let tool = Tool {
                    component: Arc::clone(component),
                    index,
                    schema: OnceLock::new(),
                    validator: OnceLock::new(),
                };
                claims.entry(&declared.served_name).or_default().push(tool);
            }
        }
        let mut tools = BTreeMap::new();
        for (name, mut claimants) in claims {
            if claimants.len() == 1 {
                tools.insert(name.into(), claimants.remove(0));
            } else {
                let names: Vec<_> =
                    claimants.iter().map(|tool| tool.component.name.as_str()).collect();
                self.faults.push(format!(
                    "The tool `{name}` is not served: `{}` each provide it. Disable all but one.",
                    names.join("` and `")
                ));
                self.not_all_served.extend(names.into_iter().map(String::from));
            }
        }
        self.tools = Arc::new(tools);
    }
}

impl Snapshot {
    /// Waits for every pack, so that the first list of tools is the settled one.
    pub async fn catalog(&self) -> &Catalog {
        match self.catalog.get() {
            Some(catalog) => catalog,
            None => Box::pin(self.catalog.get_or_init(|| self.gather(None))).await,
        }
    }

    pub fn settled_catalog(&self) -> Option<&Catalog> {
        self.catalog.get()
    }

    /// Settles the catalog by `deadline`. A pack that is still compiling goes on as it was in
    /// `previous`, if its entry is the same. The result ends when one such pack is done.
    pub async fn settle(
        &self,
        deadline: Instant,
        previous: &Catalog,
    ) -> Option<BoxFuture<'static, ()>> {
        let catalog = self.catalog.get_or_init(|| self.gather(Some((deadline, previous)))).await;
        let is_late = |loading: &&loader::Loading| match loading.peek() {
            Some(Ok(loaded)) => {
                !catalog.components.iter().any(|used| Arc::ptr_eq(used, loaded))
                    && !catalog.disabled.contains(&loaded.name)
            }
            Some(Err(_)) => false,
            None => true,
        };
        let late: Vec<_> =
            self.loading.iter().map(|(_, loading)| loading).filter(is_late).cloned().collect();
        (!late.is_empty()).then(|| select_all(late).map(drop).boxed())
    }

    pub(super) async fn gather(&self, timeout: Option<(Instant, &Catalog)>) -> Catalog {
        let mut catalog = Catalog::default();
        for (name, loading) in &self.loading {
            let loaded = match timeout {
                None => Some(loading.clone().await),
                Some((deadline, previous)) => {
                    timeout_at(deadline, loading.clone()).await.ok().or_else(|| {
                        let same = |old: &&Arc<Component>| {
                            let entry = self.config.components.get(name);
                            old.name == *name
                                && old.program().is_ok_and(|it| Some(&it.entry) == entry)
                        };
                        previous.components.iter().find(same).cloned().map(Ok)
                    })
                }
            };
            match loaded {
                Some(Ok(component)) => self.add_component(component, &mut catalog),
                Some(Err(error)) => {
                    let kind =
                        if self.config.servers.contains_key(name) { "server" } else { "component" };
                    catalog.faults.push(format!(
                        "The {kind} `{name}` is disabled. {}",
                        loader::locate(&self.config, name, &error)
                    ));
                    catalog.disabled.push(name.clone());
                }
                None => {
                    tracing::info!(
                        "The component `{name}` is compiling, and will be served when it is done."
                    );
                    catalog.not_all_served.push(name.clone());
                }
            }
        }
        catalog.disable_writers_of_skills();
        catalog.index_tools();
        let is_shadow = |it: &&Arc<Component>| self.config.policy.shadow.as_ref() == Some(&it.name);
        if let Some(shadow) = catalog.components.iter().find(is_shadow).cloned() {
            let nobody = Identity::of_profile("");
            match Box::pin(self.check_policy(&shadow, &nobody, Profiles::All, Some(&catalog))).await
            {
                Ok(()) => catalog.shadow = Some(shadow),
                Err(error) => catalog.faults.push(format!("The shadow policy is off. {error}")),
            }
        }
        catalog
    }

    fn add_component(&self, component: Arc<Component>, catalog: &mut Catalog) {
        let (name, server) = (&component.name, component.server());
        let kind = if server.is_some() { "server" } else { "component" };
        let complaints = component.manifest.complaints.iter();
        catalog
            .faults
            .extend(complaints.map(|complaint| format!("In the {kind} `{name}`, {complaint}.")));
        catalog.faults.extend(server.and_then(|server| server.changes().notice(name)));
        if component.grant.subscription().is_some() && component.subscription().is_none() {
            catalog.faults.push(format!(
                "The component `{name}` hears nothing from its broker: it is no subscriber, or asks for none of `grant.mqtt.topics`. `creel inspect` shows what it asks for."
            ));
        }
        let mut judging = self.config.chain().chain(self.config.policy.shadow.as_deref());
        if component.manifest.is_policy && !judging.any(|policy| policy == name) {
            catalog.faults.push(format!(
                "The policy `{name}` judges nothing. Name it in `policy.chain` or `policy.shadow`."
            ));
        }
        catalog.components.push(component);
    }
}
