//! The facts of an act, which are worked out only if a policy asks for them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use creel_shell::{Access, Place};
use serde_json::json;

use super::context::CallContext;
use super::draft::MAX_ENTRIES;
use crate::capabilities::FactSource;
use crate::config::{AGENT_COMPONENT, Labels};
use crate::contract::Effect;
use crate::facts::{self, Facts, Labelled, guess_labels};
use crate::gateway::MethodTraits;
use crate::runtime::{Snapshot, Tool};

#[derive(Clone)]
pub struct ActFacts {
    snapshot: Arc<Snapshot>,
    labels: Vec<Labels>,
    declared: Option<Effect>,
    arguments: Arc<String>,
    /// Where relative paths start, if not in this process's directory.
    directory: Option<PathBuf>,
    /// Those of the gateway requests that the call sent.
    requests: Vec<Arc<Self>>,
    /// The result is an error, so the call may not have run.
    has_failed: bool,
    json: OnceLock<String>,
}

impl CallContext {
    fn facts(
        &self,
        labels: Vec<Labels>,
        declared: Option<Effect>,
        arguments: &Arc<String>,
    ) -> ActFacts {
        ActFacts {
            snapshot: Arc::clone(&self.snapshot),
            labels,
            declared,
            arguments: Arc::clone(arguments),
            directory: None,
            requests: Vec::new(),
            has_failed: false,
            json: OnceLock::new(),
        }
    }

    /// What a tool does on a gateway is in the facts of its requests.
    pub fn facts_of_tool(&self, tool: &Tool, arguments: &Arc<String>) -> ActFacts {
        let labelled = Labelled::Tool { component: &tool.component.name, name: tool.name() };
        let mut labels = labelled.labels(&self.snapshot.config.labels, arguments);
        labels.extend(tool.labels().map(Labels::from));
        if let Some((server, pinned)) = tool.component.server().zip(tool.pinned()) {
            let (settings, is_open_world) = (&server.settings, pinned.is_open_world);
            let is_local = settings.entry.url.is_none();
            let mut guessed = guess_labels(tool.name(), tool.schema(), is_local, is_open_world);
            // What the operator says of its results replaces the guess.
            guessed.echoes = labels.is_empty();
            labels.push(guessed);
            let directory = settings.directory().map(Path::to_path_buf);
            return ActFacts { directory, ..self.facts(labels, Some(tool.effect()), arguments) };
        }
        if tool.component.manifest.is_memory || tool.offer().is_some() && labels.is_empty() {
            labels.push(Labels { echoes: true, ..Labels::default() });
        }
        if tool.declared().conduct.methods.is_empty() && !tool.component.reaches_gateways() {
            return self.facts(labels, Some(tool.effect()), arguments);
        }
        labels.push(Labels::default());
        self.facts(labels, Some(Effect::Read), arguments)
    }

    pub fn facts_of_request(&self, method: &str, params: &Arc<String>) -> ActFacts {
        self.facts(
            self.labels_of_method(method, params),
            Some(MethodTraits::of(method).effect),
            params,
        )
    }

    /// A gateway mostly holds what agents have put there.
    fn labels_of_method(&self, method: &str, params: &str) -> Vec<Labels> {
        let mut labels = Labelled::Method(method).labels(&self.snapshot.config.labels, params);
        if MethodTraits::of(method).known {
            labels.push(Labels { echoes: true, ..Labels::default() });
        }
        labels
    }

    /// Also gives the gateway methods that it stands for.
    pub fn facts_of_agent_tool(
        &self,
        name: &str,
        arguments: &Arc<String>,
        directory: Option<&Path>,
    ) -> (ActFacts, Vec<String>) {
        let labelled = Labelled::Tool { component: AGENT_COMPONENT, name };
        let mut labels = labelled.labels(&self.snapshot.config.labels, arguments);
        let methods: Vec<_> = labels.iter().filter_map(|it| it.stands_for.clone()).collect();
        for method in &methods {
            labels.extend(self.labels_of_method(method, arguments));
            labels.push(Labels {
                effect: Some(MethodTraits::of(method).effect),
                ..Labels::default()
            });
        }
        let directory = directory.map(Path::to_path_buf);
        (ActFacts { directory, ..self.facts(labels, None, arguments) }, methods)
    }
}

impl ActFacts {
    /// A copy to change, whose facts are worked out afresh.
    fn anew(&self) -> Self {
        Self { json: OnceLock::new(), ..self.clone() }
    }

    pub fn rewritten(&self, arguments: &str) -> Arc<Self> {
        Arc::new(Self { arguments: Arc::new(arguments.into()), ..self.anew() })
    }

    pub fn failed(&self) -> Arc<Self> {
        Arc::new(Self { has_failed: true, ..self.anew() })
    }

    /// A call that sends more than is kept counts as untrusted.
    pub fn with_request(&self, request: Option<Arc<Self>>) -> Arc<Self> {
        let mut facts = self.anew();
        if facts.requests.len() < MAX_ENTRIES {
            facts.requests.extend(request);
        } else if !facts.labels.iter().any(|labels| labels.untrusted) {
            facts.labels.push(Labels { untrusted: true, ..Labels::default() });
        }
        Arc::new(facts)
    }

    /// Each thing that the act touches, after the word for its kind.
    pub fn touched(&self) -> Vec<(&'static str, String)> {
        let Facts { analysis, destinations, links, untrusted, .. } = self.find();
        let commands = analysis.commands.iter().map(|it| {
            ("command", format!("{} {}", it.program, it.arguments.join(" ")).trim_end().into())
        });
        let paths = analysis.paths.iter().map(|it| {
            let below = if it.recursive { ", and all below it" } else { "" };
            (
                "path",
                format!("{} ({}{below})", it.path, json!(it.access).as_str().unwrap_or_default()),
            )
        });
        let all =
            commands.chain(paths).chain(destinations.into_iter().map(|it| ("goes to", it.text)));
        all.chain(links.into_iter().map(|it| ("link", it.text)))
            .chain(analysis.unknown.iter().map(|it| ("unknown", it.clone())))
            .chain(untrusted.then(|| ("result", "untrusted".into())))
            .collect()
    }

    /// The commands, the paths and the destinations that the labels name in these arguments.
    pub fn as_written(&self, arguments: &str) -> [Vec<String>; 3] {
        facts::as_written(&self.labels, &arguments.parse().unwrap_or_default())
    }

    fn place(&self) -> Place {
        let directory = self.directory.clone().or_else(|| std::env::current_dir().ok());
        Place {
            directory: directory.unwrap_or_default(),
            home: std::env::home_dir().unwrap_or_default(),
        }
    }

    fn find(&self) -> Facts {
        let arguments = self.arguments.parse().unwrap_or_default();
        let mut facts = Facts::find(&self.labels, self.declared, &arguments, &self.place());
        self.requests.iter().for_each(|request| facts.merge(request.find()));
        facts
    }
}

impl FactSource for ActFacts {
    fn is_labelled(&self) -> bool {
        self.labels.iter().any(|it| it.arguments().next().is_some() || it.stands_for.is_some())
    }

    fn json(&self) -> &str {
        self.json.get_or_init(|| {
            let found = self.find();
            let mut facts = json!(found);
            facts["has-failed"] = self.has_failed.into();
            if !found.analysis.paths.is_empty() || !found.analysis.commands.is_empty() {
                (facts["directory"], facts["home"]) =
                    (self.resolve(".").into(), self.resolve("~").into());
                facts["own-files"] = self.snapshot.own_files().clone();
            }
            facts.to_string()
        })
    }

    fn arguments(&self) -> &str {
        &self.arguments
    }

    fn resolve(&self, path: &str) -> String {
        creel_shell::touch(path, Access::Look, &self.place()).path
    }
}
