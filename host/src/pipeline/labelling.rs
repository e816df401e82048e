//! Gathers the labels of an act, from which its facts follow.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::context::CallContext;
use super::facts::ActFacts;
use crate::config::{AGENT_COMPONENT, Labels};
use crate::contract::Effect;
use crate::facts::{Labelled, guess_labels};
use crate::gateway::MethodTraits;
use crate::runtime::Tool;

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
