//! A component that `creel.toml` names: its code, what it says of itself, and its grant.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::clock::Budget;
use super::instance::{Code, Instance};
use super::source::Source;
use super::{Fault, LoadError, Offer, Runtime, outline, schema, signature};
use crate::capabilities::Grant;
use crate::capabilities::mqtt::Subscription;
use crate::config::{self, ComponentEntry};
use crate::contract::aliases::Alias;
use crate::contract::component::Description;
use crate::contract::credentials::Credential;
use crate::contract::labels::ToolLabels;
use crate::contract::{Caller, ConfigError, Effect, tools};
use crate::fair_semaphore::FairSemaphore;
use crate::files::Fingerprint;
use crate::servers::Server;
use crate::text;

/// Calls beyond this many at once wait their turn, which bounds the component's instances.
const COMMON_TURNS: usize = 64;

/// Further turns, for when some callers hold all of those.
const RESERVED_TURNS: usize = 64;
const RESERVED_FOR_EACH: usize = 4;

const TOOL_BUDGET: Budget =
    Budget { cpu: Duration::from_secs(5), deadline: Duration::from_secs(60) };
const MAX_TOOL_DEADLINE: Duration = Duration::from_secs(3600);
const POLICY_BUDGET: Budget =
    Budget { cpu: Duration::from_millis(250), deadline: Duration::from_secs(10) };

/// The key at which a component says that no configuration would let it start.
const BROKEN: &str = "(start)";

/// What a component says of itself under one configuration. Cached, so that listing tools
/// instantiates nothing.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub description: Description,
    pub credentials: Vec<Credential>,
    /// Why it refused its configuration, and so lists nothing. Such a component is only examined.
    pub mistake: Option<ConfigError>,
    pub is_policy: bool,
    pub is_memory: bool,
    pub has_skills: bool,
    pub is_subscriber: bool,
    /// The bytes of memory that an instance holds before its first call.
    pub idle_memory: u64,
    /// The tools that can be served, under their served names.
    pub tools: Vec<Declared>,
    pub aliases: Vec<Alias>,
    pub labels: Vec<ToolLabels>,
    pub is_listener: bool,
    pub judges_turns: bool,
    /// Its prompts, resources, completions and skills, as the tools that stand for them.
    pub offers: Vec<Declared>,
    /// What is wrong with the others, and what some clients may dislike.
    pub complaints: Vec<String>,
}

/// What a server said of a tool, a prompt or a resource, beyond what a component can.
#[derive(Default, Serialize, Deserialize)]
pub struct Pinned {
    /// The name by which the server knows it.
    pub own_name: String,
    /// What clients are shown, in MCP's form.
    pub listing: String,
    /// It does not say that it keeps to things of the user's own.
    pub is_open_world: bool,
    pub(super) needs_task: bool,
}

/// Files and directories, and how each stood.
pub type Fingerprints = Vec<(PathBuf, Option<Fingerprint>)>;

impl Manifest {
    pub(super) fn empty(name: &str, version: &str) -> Self {
        let (name, version) = (name.into(), version.into());
        Self {
            description: Description { name, version, capabilities: Vec::new() },
            credentials: Vec::new(),
            mistake: None,
            is_policy: false,
            is_memory: false,
            has_skills: false,
            is_subscriber: false,
            idle_memory: 0,
            tools: Vec::new(),
            aliases: Vec::new(),
            labels: Vec::new(),
            is_listener: false,
            judges_turns: false,
            offers: Vec::new(),
            complaints: Vec::new(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Declared {
    pub served_name: String,
    pub tool: tools::Tool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offer: Option<Offer>,
    /// Present if it is a server's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned: Option<Pinned>,
}

pub struct Component {
    pub name: String,
    pub manifest: Manifest,
    digest: String,
    pub is_development_build: bool,
    pub(super) body: Body,
    pub(super) grant: Arc<Grant>,
    /// What its skills were listed from, as it stood.
    pub(super) skill_files: Fingerprints,
    pub(super) turns: FairSemaphore,
    /// For tools that may wait long, so that they never keep the others from their turns.
    pub(super) long_turns: FairSemaphore,
}

/// What answers its calls.
pub(super) enum Body {
    Program(Box<Program>),
    Server(Box<Server>),
    /// The host itself, for the tool that finds the servers' tools.
    Finder,
}

/// All that it takes to make an instance.
pub(super) struct Program {
    pub runtime: Arc<Runtime>,
    pub entry: ComponentEntry,
    /// The code alone, without any attachment.
    source: Source,
    digest: String,
    attachment: bytes::Bytes,
    config: String,
    code: OnceCell<Code>,
}

impl Component {
    pub(super) async fn load(
        runtime: Arc<Runtime>,
        name: String,
        entry: ComponentEntry,
        mut grant: Grant,
        source: Source,
    ) -> Result<Self, LoadError> {
        let digest = runtime.cache.digest(&source)?;
        if entry.sha256.as_ref().is_some_and(|pinned| !pinned.eq_ignore_ascii_case(&digest)) {
            return Err(LoadError::NotPinned { found: digest });
        }
        if let Some(pinned) = entry.publisher {
            signature::require(pinned, runtime.cache.signer(&source, &digest)?)?;
        }
        let config = serde_json::Value::Object(config::to_json(&entry.config)).to_string();
        let key = format!("manifest of {digest} under {config}");
        let outline::Parts { code: source, code_digest, attachment, is_development_build } =
            outline::Parts::of(source, &digest, &runtime.cache)?;
        let code = OnceCell::new();
        let program =
            Program { runtime, entry, source, digest: code_digest, attachment, config, code };
        let mut manifest: Manifest = match program.runtime.cache.get(&key) {
            Some(manifest) => manifest,
            None => program
                .read_manifest()
                .await
                .inspect(|manifest| program.runtime.cache.put(&key, manifest))?,
        };
        match manifest.mistake.clone() {
            Some(mistake) if mistake.key == BROKEN => {
                return Err(LoadError::Broken(text::shorten(mistake.message, 1000)));
            }
            Some(mistake) if !name.is_empty() => return Err(LoadError::Config(mistake)),
            _ => {}
        }
        manifest.description.capabilities.iter().for_each(|request| grant.add_request(request));
        manifest.complaints.extend(grant.missing_keys());
        grant.bind_to(&key);
        let grant = Arc::new(grant);
        let skill_files = match manifest.has_skills && manifest.mistake.is_none() {
            true => program.add_skills(&mut manifest, &key, &grant).await,
            false => Vec::new(),
        };
        let component = Self::new(name, manifest, Body::Program(program.into()), grant);
        Ok(Self { digest, is_development_build, skill_files, ..component })
    }

    pub(super) fn new(name: String, manifest: Manifest, body: Body, grant: Arc<Grant>) -> Self {
        Self {
            name,
            manifest,
            digest: String::new(),
            is_development_build: false,
            skill_files: Vec::new(),
            body,
            grant,
            turns: FairSemaphore::new(COMMON_TURNS, RESERVED_TURNS, RESERVED_FOR_EACH),
            long_turns: FairSemaphore::new(COMMON_TURNS, RESERVED_TURNS, RESERVED_FOR_EACH),
        }
    }

    pub(super) fn program(&self) -> Result<&Program, Fault> {
        match &self.body {
            Body::Program(program) => Ok(program),
            _ => Err(Fault::Nonsense("it has only tools, prompts and resources".into())),
        }
    }

    pub fn server(&self) -> Option<&Server> {
        match &self.body {
            Body::Server(server) => Some(server),
            _ => None,
        }
    }

    /// Of its file, or of a server's pins.
    pub fn digest(&self) -> &str {
        match &self.body {
            Body::Server(server) => server.settings.entry.sha256.as_deref().unwrap_or_default(),
            _ => &self.digest,
        }
    }

    pub fn reaches_gateways(&self) -> bool {
        self.grant.reaches_gateways()
    }

    /// What it hears from its broker, if anything.
    pub fn subscription(&self) -> Option<&Subscription> {
        self.grant.subscription().filter(|it| self.manifest.is_subscriber && !it.filters.is_empty())
    }
}

impl Program {
    fn budget(&self, default: Budget) -> Budget {
        let limits = &self.entry.limits;
        Budget {
            cpu: limits.cpu.unwrap_or(default.cpu),
            deadline: limits.timeout.unwrap_or(default.deadline),
        }
    }

    pub fn tool_budget(&self, tool: &tools::Tool) -> Budget {
        let budget = self.budget(TOOL_BUDGET);
        let asked = Duration::from_millis(tool.deadline_ms.unwrap_or(0).into());
        Budget { deadline: budget.deadline.max(asked.min(MAX_TOOL_DEADLINE)), ..budget }
    }

    pub fn hook_budget(&self) -> Budget {
        self.budget(TOOL_BUDGET)
    }

    pub fn policy_budget(&self, bytes: usize) -> Budget {
        let Budget { cpu, deadline } = self.budget(POLICY_BUDGET);
        let allowance = cpu.saturating_mul(u32::try_from(bytes / 1_000_000).unwrap_or(u32::MAX));
        Budget { cpu: cpu.saturating_add(allowance), deadline: deadline.saturating_add(allowance) }
    }

    /// Runs a call into the component within a budget.
    pub async fn run<T>(
        &self,
        budget: Budget,
        call: impl Future<Output = wasmtime::Result<T>>,
    ) -> Result<T, Fault> {
        self.runtime
            .clock
            .meter(budget, call)
            .await?
            .map_err(|trap| Fault::from_trap(trap, self.entry.limits.output))
    }

    /// A configured instance.
    pub async fn instantiate(
        &self,
        grant: Arc<Grant>,
        caller: Caller,
        effect: Effect,
        budget: Budget,
    ) -> Result<Instance, Fault> {
        let (instance, configured) = self.start(grant, caller, effect, budget).await?;
        configured.map(|()| instance).map_err(Fault::Config)
    }

    /// An instance, and what it said to its configuration.
    async fn start(
        &self,
        grant: Arc<Grant>,
        caller: Caller,
        effect: Effect,
        budget: Budget,
    ) -> Result<(Instance, Result<(), ConfigError>), Fault> {
        let code = self
            .code
            .get_or_try_init(|| self.load_code())
            .await
            .map_err(|error| Fault::Load(Box::new(error)))?;
        let start = async {
            let mut instance =
                Instance::new(&self.runtime, code, &self.entry.limits, grant, caller, effect)
                    .await?;
            instance.store.data_mut().sandbox.attach(self.attachment.clone());
            let configured = instance.component.call_configure(&mut instance.store, &self.config);
            configured.await.map(|configured| (instance, configured))
        };
        self.run(budget, start).await
    }

    async fn load_code(&self) -> Result<Code, LoadError> {
        if let Some(cached) = self.runtime.cache.code(&self.runtime.engine, &self.digest) {
            return Code::link(&self.runtime, &cached);
        }
        // Compiling takes seconds, in which sockets must still be answered.
        let (runtime, source, digest) =
            (Arc::clone(&self.runtime), self.source.clone(), self.digest.clone());
        let compiling = tokio::task::spawn_blocking(move || compile(&runtime, &source, &digest));
        Code::link(
            &self.runtime,
            &compiling.await.map_err(|panic| LoadError::Malformed(panic.to_string()))??,
        )
    }

    /// Asks an instance that has nothing granted.
    async fn read_manifest(&self) -> Result<Manifest, LoadError> {
        let nobody = Caller {
            profile: String::new(),
            agent: None,
            task: None,
            conversation: None,
            project: None,
            private: false,
            scope: Vec::new(),
        };
        let budget = self.budget(TOOL_BUDGET);
        let (instance, configured) =
            self.start(Arc::default(), nobody, Effect::Read, budget).await?;
        let idle_memory = instance.memory_used();
        let Instance {
            mut store,
            component,
            tools,
            policy,
            memory_hooks,
            prompts,
            resources,
            completion,
            skills,
            subscriber,
            aliases,
            labels,
            credentials,
            listener,
            turns,
            ..
        } = instance;
        let describe = async {
            let description = component.call_describe(&mut store).await?;
            let Some(credentials) = credentials else { return Ok((description, Vec::new())) };
            Ok((description, credentials.call_list_credentials(&mut store).await?))
        };
        let (described, mistake) = (self.run(budget, describe).await, configured.err());
        let (description, credentials) =
            described.map_err(|fault| mistake.clone().map_or(fault, Fault::Config))?;
        let mut manifest = Manifest {
            description,
            credentials,
            mistake,
            is_policy: policy.is_some(),
            is_memory: memory_hooks.is_some(),
            has_skills: skills.is_some(),
            is_subscriber: subscriber.is_some(),
            idle_memory,
            is_listener: listener.is_some(),
            judges_turns: turns.is_some(),
            ..Manifest::empty("", "")
        };
        if manifest.mistake.is_some() {
            return Ok(manifest);
        }
        if let Some(prompts) = prompts {
            for prompt in self.run(budget, prompts.call_list_prompts(&mut store)).await? {
                manifest.offer_prompt(prompt, completion.is_some());
            }
        }
        if let Some(resources) = resources {
            for resource in self.run(budget, resources.call_list_resources(&mut store)).await? {
                manifest.offer_resource(resource, completion.is_some());
            }
        }
        if let Some(aliases) = aliases {
            manifest.aliases = self.run(budget, aliases.call_list_aliases(&mut store)).await?;
        }
        if let Some(labels) = labels {
            manifest.labels = self.run(budget, labels.call_list_labels(&mut store)).await?;
        }
        let Some(tools) = tools else { return Ok(manifest) };
        for tool in self.run(budget, tools.call_list_tools(&mut store)).await? {
            let name = text::shorten(tool.name.clone(), 80);
            match schema::check(&tool) {
                Ok(warnings) => {
                    manifest.complaints.extend(
                        warnings.iter().map(|warning| format!("its tool `{name}` {warning}")),
                    );
                    manifest.tools.push(Declared {
                        served_name: text::served_name(&tool.name).into(),
                        tool,
                        offer: None,
                        pinned: None,
                    });
                }
                Err(flaw) => {
                    manifest.complaints.push(format!("its tool `{name}` is not served: {flaw}"))
                }
            }
        }
        Ok(manifest)
    }
}

fn compile(
    runtime: &Runtime,
    source: &Source,
    digest: &str,
) -> Result<wasmtime::component::Component, LoadError> {
    let _turn = runtime.cache.turn_to_compile(digest);
    if let Some(compiled_meanwhile) = runtime.cache.code(&runtime.engine, digest) {
        return Ok(compiled_meanwhile);
    }
    let bytes = source.bytes_with(digest)?;
    let compiled = wasmtime::component::Component::from_binary(&runtime.engine, &bytes)
        .map_err(|error| outline::explain(&bytes, &error))?;
    runtime.cache.keep_code(digest, &compiled);
    // The cached copy is mapped from its file, so its pages are shared and can be reclaimed.
    Ok(runtime.cache.code(&runtime.engine, digest).unwrap_or(compiled))
}
