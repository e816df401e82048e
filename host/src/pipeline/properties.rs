//! What must hold of any settings, with the built-in policy and packs on the mock gateway.

use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::{Explanation, Host, ToolCall};
use crate::audit::{Audit, Verdict};
use crate::config::{Config, Environment, Home};
use crate::gateway::{Gateways, MethodTraits};
use crate::identity::Identity;
use crate::runtime::{Profiles, Snapshot};
use crate::state::State;

const PROFILES: [&str; 4] = ["operator", "compact", "read-only", "grandchild"];

const HEIRS: &str = r#"
    profiles.child = { extends = "operator", policy.rate = "off" }
    profiles.grandchild = { extends = "child", tools = ["*"] }
"#;

struct Lab {
    runtime: Runtime,
    host: Arc<Host>,
    home: TempDir,
}

impl Lab {
    fn new() -> Self {
        let (runtime, directory) = (Runtime::new().unwrap(), tempfile::tempdir().unwrap());
        let (root, cache) = (directory.path(), Path::new(env!("OUT_DIR")).join("test-cache"));
        let home = Home { config: root.into(), data: root.into(), cache };
        let gateways = Gateways::mock(Environment::load(&home).unwrap().gateway().unwrap());
        let host = runtime.block_on(async {
            let (config, kept) = (
                Config::load(&home).unwrap(),
                (State::new(root, None), Audit::new(&home, None, None)),
            );
            let host = Host::start(
                &home,
                config,
                gateways,
                kept,
                (&Identity::of_profile(""), Profiles::All),
            )
            .await
            .unwrap();
            host.snapshot().catalog().await;
            host
        });
        Self { runtime, host, home: directory }
    }

    /// Puts these settings in force, or says why they are refused.
    fn configure(&self, text: &str) -> Result<(), String> {
        let text = format!("policy.defaults.rate = 'off'\n{HEIRS}\n{text}");
        let config = Config::parse(&self.home.path().join("creel.toml"), text)
            .map_err(|it| it.to_string())?;
        let nobody = Identity::of_profile("");
        let loading = Snapshot::load(&self.host.loader, config, &nobody, Profiles::All);
        self.runtime
            .block_on(loading)
            .map(|it| self.host.swap(it.into()))
            .map_err(|it| it.to_string())
    }

    fn explain(&self, profile: &str, (tool, arguments): &(&str, Value)) -> Explanation {
        let (identity, arguments) =
            (Arc::new(Identity::of_profile(profile)), arguments.as_object().unwrap().clone());
        self.runtime.block_on(self.host.explain(&identity, tool, arguments, None))
    }

    /// Makes a call, and gives its audit record and its payload.
    fn call(&self, profile: &str, (tool, arguments): &(&str, Value)) -> (Value, Value) {
        let (identity, arguments) =
            (Arc::new(Identity::of_profile(profile)), arguments.as_object().unwrap().clone());
        let output = self.runtime.block_on(async {
            if let Some(tool) = tool.strip_prefix("agent/") {
                return self
                    .host
                    .judge_agent_tool(
                        &identity,
                        super::AgentCall { tool, arguments, directory: None },
                    )
                    .await
                    .ok()
                    .and(None);
            }
            let call = ToolCall {
                tool: (*tool).into(),
                arguments,
                consent: None,
                dialogue: Default::default(),
                progress: None,
                cancelled: Default::default(),
                traceparent: None,
            };
            self.host.call(&identity, call).await.without_user().ok()?.into_texts().next()
        });
        let files = self.home.path().join("audit").read_dir().unwrap().map(|it| it.unwrap().path());
        let log = std::fs::read_to_string(files.max().unwrap()).unwrap();
        let payload = output.and_then(|text| text.parse().ok()).unwrap_or_default();
        (log.lines().last().unwrap().parse().unwrap(), payload)
    }
}

/// `PROPTEST_CASES` runs more.
fn check<S: Strategy>(strategy: S, test: impl Fn(S::Value)) {
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..ProptestConfig::default()
    };
    let test = |value| {
        test(value);
        Ok(())
    };
    TestRunner::new(config).run(&strategy, test).unwrap();
}

fn by_method(method: &str, params: Value) -> (&'static str, Value) {
    ("openclaw_call", json!({ "method": method, "params": params }))
}

/// Every way to add a job whose turn may last this long, or as long as the default.
fn ways_to_add_a_job(seconds: Option<u64>) -> Vec<(&'static str, Value)> {
    let timed = |mut object: Value| {
        object
            .as_object_mut()
            .unwrap()
            .extend(seconds.map(|it| ("timeoutSeconds".into(), it.into())));
        object
    };
    let job = json!({
        "name": "n", "sessionTarget": "isolated", "wakeMode": "now", "schedule": { "kind": "every", "everyMs": 60_000 },
        "payload": timed(json!({ "kind": "agentTurn", "message": "m" })),
    });
    vec![
        ("openclaw_cron_add", job.clone()),
        ("openclaw_cron_add", json!({ "job": job })),
        ("openclaw.cron.add", json!({ "job": job.to_string() })),
        ("openclaw_cron_add_daily", timed(json!({ "name": "n", "message": "m", "hour": 1 }))),
        (
            "openclaw_cron_add_every",
            timed(json!({ "name": "n", "message": "m", "intervalHours": 1 })),
        ),
        by_method("cron.add", job),
    ]
}

fn calls() -> Vec<(&'static str, Value)> {
    let others = [
        ("openclaw_cron_list", json!({})),
        ("openclaw_cron_list", json!({ "limit": "50" })),
        ("openclaw_cron_list", json!({ "limit": [] })),
        ("openclaw_cron_remove", json!({ "jobId": "none" })),
        ("openclaw_sessions_list", json!({ "agentId": "other" })),
        ("openclaw_agent", json!({ "message": "m" })),
        ("openclaw_talk_config", json!({ "includeSecrets": true })),
        ("openclaw_read", json!({ "method": "cron.list" })),
        ("openclaw_read", json!({ "method": "cron.remove" })),
        ("openclaw_nothing", json!({})),
        ("powercontext_memory_search", json!({ "query": "q" })),
        ("agent/Bash", json!({ "command": "ls", "timeout": 600_000 })),
        ("agent/Read", json!({ "file_path": "/a" })),
        by_method("cron.remove", json!({ "id": "none" })),
        by_method("no.such.method", json!({})),
    ];
    [ways_to_add_a_job(Some(5000)), others.into()].concat()
}

#[test]
fn explain_agrees_with_the_live_verdict() {
    let matchers = select(
        &[
            "tools = ['*']",
            "tools = ['openclaw_cron_*']",
            "tools = ['openclaw_cron_add_daily', 'openclaw_agents_list']",
            "tools = ['openclaw_call', 'agent/Bash']",
            "methods = ['cron.*']",
            "methods = ['agents.list', 'sessions.list']",
        ][..],
    );
    let effects = select(
        &[
            "action = 'deny'",
            "action = 'ask'",
            "clamp = { limit = 3, timeout = 1000 }",
            "action = 'ask', clamp = { 'payload.timeoutSeconds' = 60 }",
            "scope = { agentId = 'agents' }",
        ][..],
    );
    let rules = prop::collection::vec((matchers, effects), 0..3);
    let besides = select(
        &[
            "",
            "profiles.operator.except = ['openclaw_cron_add_daily']",
            "profiles.operator.scope.agents = ['main']",
            "components.openclaw.grant.gateway = ['cron.list', 'agent']",
        ][..],
    );
    let (lab, verdicts) = (Lab::new(), parking_lot::Mutex::new(std::collections::BTreeSet::new()));
    check(
        (rules, besides, select(&PROFILES[..]), select(calls())),
        |(rules, besides, profile, call)| {
            let rules: Vec<_> =
                rules.iter().map(|(a, b)| format!("{{ {a}, {b}, optional = true }}")).collect();
            lab.configure(&format!(
                "{besides}\nprofiles.operator.policy.rules = [{}]",
                rules.join(", ")
            ))
            .unwrap();
            let (explained, (record, _)) = (lab.explain(profile, &call), lab.call(profile, &call));
            assert_eq!(record["verdict"], explained.verdict.name(), "{explained:?} {record}");
            verdicts.lock().insert(explained.verdict.name());
        },
    );
    assert_eq!(verdicts.lock().len(), 4);
}

#[test]
fn no_tool_or_heir_sends_the_method_of_a_tool_that_is_denied_asked_about_or_excepted() {
    let lab = Lab::new();
    let snapshot = lab.host.snapshot();
    let tools = lab.runtime.block_on(snapshot.catalog()).all();
    let typed: Vec<_> = tools
        .filter_map(|it| Some((it.name().to_owned(), it.methods().next()?.to_owned())))
        .collect();
    let adding: Vec<_> = typed.iter().filter(|(_, method)| method == "cron.add").cloned().collect();
    let settings = select(
        &[
            "except = ['NAME']",
            "policy.rules = [{ tools = ['NAME'], action = 'deny' }]",
            "policy.rules = [{ tools = ['openclaw/NAME'], action = 'ask' }]",
        ][..],
    );
    let tool = prop_oneof![select(typed), select(adding)];
    check(
        (tool, settings, select(&PROFILES[..]), any::<Index>()),
        |((tool, method), setting, profile, way)| {
            lab.configure(&format!("profiles.operator.{}", setting.replace("NAME", &tool)))
                .unwrap();
            let mut ways =
                vec![by_method(&method, json!({})), ("openclaw_read", json!({ "method": method }))];
            ways.extend(ways_to_add_a_job(None).into_iter().filter(|_| method == "cron.add"));
            let (record, _) = lab.call(profile, way.get(&ways));
            assert!(record["verdict"] == "deny" || record["verdict"] == "ask", "{record}");
            assert!(!record["methods"].to_string().contains(&format!("{method:?}")), "{record}");
        },
    );
}

#[test]
fn a_bound_holds_under_every_spelling_and_when_its_argument_is_left_out() {
    let rules = select(
        &[
            "tools = ['openclaw_cron_add'], clamp = { 'job.payload.timeoutSeconds' = 60 }",
            "tools = ['openclaw_cron_add'], clamp = { 'payload.timeoutSeconds' = 60 }",
            "tools = ['openclaw_cron_add_weekly'], clamp = { timeoutSeconds = 60 }",
            "methods = ['cron.add'], clamp = { 'payload.timeoutSeconds' = 60 }",
        ][..],
    );
    let (lab, seconds) =
        (Lab::new(), prop::option::of(prop_oneof![Just(0), 1..120u64, Just(86_400)]));
    check(
        (rules, seconds, any::<Index>(), select(&["operator", "grandchild"][..])),
        |(rule, seconds, way, profile)| {
            lab.configure(&format!("profiles.operator.policy.rules = [{{ {rule} }}]")).unwrap();
            let (record, job) = lab.call(profile, way.get(&ways_to_add_a_job(seconds)));
            let expected = seconds.filter(|it| (1..60).contains(it)).unwrap_or(60);
            assert_eq!(job["payload"]["timeoutSeconds"], expected, "{record} {job}");
        },
    );
}

#[test]
fn a_name_with_one_letter_changed_is_refused_or_protects_no_less() {
    let (remove, list) = (
        ("openclaw_cron_remove", json!({ "id": "x" })),
        ("openclaw_cron_list", json!({ "limit": 50 })),
    );
    let (bash, other) = (
        ("agent/Bash", json!({ "timeout": 9000 })),
        ("openclaw_sessions_list", json!({ "agentId": "other" })),
    );
    let rule = |body: &str| format!("profiles.operator.policy.rules = [{{ {body} }}]");
    let cases = [
        (rule("tools = ['<openclaw_cron_remove>'], action = 'deny'"), &remove),
        (rule("tools = ['<openclaw/openclaw_cron_>*'], action = 'ask'"), &remove),
        (rule("methods = ['<cron.remove>'], action = 'deny'"), &remove),
        (rule("methods = ['<cron.>*'], action = 'deny'"), &remove),
        (rule("tools = ['<agent/Bash>'], action = 'deny'"), &bash),
        (rule("tools = ['<Bash>'], action = 'deny'"), &bash),
        (rule("tools = ['<agent/Web>*'], action = 'deny'"), &("agent/WebFetch", json!({}))),
        (rule("tools = ['<agent/Read>'], action = 'deny'"), &("agent/Read", json!({}))),
        (rule("tools = ['agent/Bash'], clamp = { '<timeout>' = 1 }"), &bash),
        (rule("tools = ['agent/*'], clamp = { '<timeout>' = 1 }"), &bash),
        (rule("tools = ['openclaw_cron_list'], clamp = { '<limit>' = 1 }"), &list),
        (rule("tools = ['openclaw_cron_list'], '<clamp>' = { limit = 1 }"), &list),
        (rule("tools = ['openclaw_cron_remove'], action = '<deny>'"), &remove),
        ("profiles.operator.except = ['<openclaw_cron_remove>']".into(), &remove),
        ("profiles.'<operator>'.except = ['openclaw_cron_remove']".into(), &remove),
        ("profiles.operator.scope.'<agents>' = ['main']".into(), &other),
        ("profiles.operator.policy.quota.per-tool.'<openclaw_cron_remove>' = 0".into(), &remove),
        ("components.'<openclaw>'.enabled = false".into(), &remove),
    ];
    let cases: Vec<_> = cases.map(|(text, probe)| (text, probe.clone())).into();
    let lab = Lab::new();
    let snapshot = lab.host.snapshot();
    let catalog = lab.runtime.block_on(snapshot.catalog());
    let edit = (any::<Index>(), 0..=1usize, "[a-zA-Z_]?");
    check((select(cases), edit), |((text, probe), (at, removed, added))| {
        let [before, name, after] = text.split(['<', '>']).collect::<Vec<_>>()[..] else {
            unreachable!()
        };
        let at = at.index(name.len());
        let changed = [&name[..at], &added, &name[at + removed..]].concat();
        let is_another_name = changed != name
            && (catalog.get(&changed).is_some() || MethodTraits::of(&changed).known);
        lab.configure(&[before, name, after].concat()).unwrap();
        let meant = lab.explain("operator", &probe);
        assert!(meant.verdict > Verdict::Allow);
        if lab.configure(&[before, &changed, after].concat()).is_ok() && !is_another_name {
            assert_eq!(lab.explain("operator", &probe).verdict, meant.verdict, "{changed}");
        }
    });
}
