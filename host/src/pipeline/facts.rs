//! The facts of an act, which are worked out only if a policy asks for them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use creel_shell::{Access, Place};
use serde_json::json;

use crate::capabilities::FactSource;
use crate::config::Labels;
use crate::contract::Effect;
use crate::facts::{self, Facts};
use crate::runtime::Snapshot;

const MAX_REQUESTS: usize = 64;

#[derive(Clone)]
pub struct ActFacts {
    pub(super) snapshot: Arc<Snapshot>,
    pub(super) labels: Vec<Labels>,
    pub(super) declared: Option<Effect>,
    pub(super) arguments: Arc<String>,
    /// Where relative paths start, if not in this process's directory.
    pub(super) directory: Option<PathBuf>,
    /// Those of the gateway requests that the call sent.
    pub(super) requests: Vec<Arc<Self>>,
    /// The result is an error, so the call may not have run.
    pub(super) has_failed: bool,
    pub(super) json: OnceLock<String>,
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
        if facts.requests.len() < MAX_REQUESTS {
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
