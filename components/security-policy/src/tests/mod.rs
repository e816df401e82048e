//! The policy as the host drives it, with counters in memory and a clock that stands still.

mod filters;
mod limits;
mod paging;
mod patterns;
mod planted;
mod redaction;
mod rewrites;
mod rules;
mod soundness;
mod source;

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use creel_sdk::catalog::{Declaration, Spelling, UnknownName};
use creel_sdk::counters::{Exhausted, Quota, Rate};
use creel_sdk::policy::{Call, Decision, Method, Outcome, Request, Revision, Subject, Verdict};
use creel_sdk::{
    Caller, Code, Conduct, Content, Effect, Failure, Output, Place, Result, Scope, Scoped, Scoping,
};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::CallerPolicy;
use crate::host::{Catalog, Host};
use crate::pattern::ToolPattern;
use crate::settings::Settings;

/// 2026-01-01T12:00:00Z.
const NOW: Duration = Duration::from_secs(1_767_268_800);

#[derive(Default)]
struct Counters {
    taken: RefCell<HashMap<String, u32>>,
    quotas: RefCell<Vec<Quota>>,
}

impl Counters {
    fn count(&self, key: &str, limit: u32, retry_after_ms: Option<u64>) -> Result<(), Exhausted> {
        assert!(key.len() <= 512);
        let mut taken = self.taken.borrow_mut();
        let taken = taken.entry(key.into()).or_default();
        *taken += 1;
        if *taken <= limit { Ok(()) } else { Err(Exhausted { retry_after_ms }) }
    }
}

impl Host for Counters {
    fn take(&self, quota: &Quota) -> Result<(), Exhausted> {
        self.quotas.borrow_mut().push(quota.clone());
        self.count(&quota.key, quota.limit, quota.window_ms)
    }

    fn throttle(&self, rate: &Rate) -> Result<(), Exhausted> {
        self.count(&rate.key, rate.limit, Some(rate.period_ms / u64::from(rate.limit)))
    }

    fn spending(&self, _: u64) -> Vec<creel_sdk::spending::Usage> {
        Vec::new()
    }

    fn now(&self) -> Duration {
        NOW
    }

    fn is_labelled(&self) -> bool {
        false
    }

    fn facts(&self) -> creel_sdk::facts::Facts {
        creel_sdk::facts::Facts::default()
    }

    fn arguments(&self) -> String {
        "{}".into()
    }

    fn resolve(&self, path: &str) -> String {
        path.into()
    }

    fn hears_prompts(&self) -> bool {
        false
    }

    fn is_whole(&self) -> bool {
        true
    }

    fn get(&self, keys: &[String]) -> Vec<Option<String>> {
        vec![None; keys.len()]
    }

    fn set(&self, _: Vec<(String, String)>) {}
}

/// Knows every name. Three tools stand for a method, and have each argument that a rule names.
struct Names;

impl Names {
    fn typed_tools(pattern: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
        let pattern = ToolPattern::from(pattern.to_owned());
        let all = [("add", "job.add"), ("read", "thing.read"), ("resolve", "secrets.resolve")];
        all.into_iter().filter(move |(tool, _)| pattern.matches(&call(tool).tool))
    }
}

impl Catalog for Names {
    fn find_tools(&self, pattern: &str) -> Result<Vec<String>, UnknownName> {
        Ok(Self::typed_tools(pattern).map(|(_, method)| method.into()).collect())
    }

    fn check_methods(&self, _: &str) -> Result<(), UnknownName> {
        Ok(())
    }

    fn use_scope(&self, _: &str) -> Result<(), UnknownName> {
        Ok(())
    }

    fn find_argument(
        &self,
        tools: &[String],
        methods: &[String],
        path: &str,
    ) -> Result<Vec<Spelling>, UnknownName> {
        let typed = tools.iter().flat_map(|pattern| Self::typed_tools(pattern));
        let typed = typed
            .flat_map(|(tool, method)| [(Some("pack".into()), tool.into()), (None, method.into())]);
        let methods = methods.iter().map(|name| (None, name.clone())).chain(typed);
        let spelling = |(component, name)| {
            let declaration = Declaration {
                path: path.into(),
                needs: "{}".into(),
                default_value: None,
                unused_if_absent: false,
                maximum: None,
            };
            Spelling { component, name, paths: vec![path.into()], declarations: vec![declaration] }
        };
        Ok(tools
            .iter()
            .map(|name| (Some("pack".into()), name.clone()))
            .chain(methods)
            .map(spelling)
            .collect())
    }
}

struct Test {
    settings: Settings,
    caller: Caller,
    counters: Counters,
}

fn policy(settings: Value) -> Test {
    let settings = serde_json::from_value::<Settings>(settings).unwrap().checked(&Names).unwrap();
    let caller = Caller {
        profile: "analyst".into(),
        agent: None,
        task: None,
        conversation: None,
        project: None,
        private: true,
        scope: Vec::new(),
    };
    Test { settings, caller, counters: Counters::default() }
}

fn with_rule(rule: Value) -> Test {
    policy(json!({ "rules": [rule] }))
}

impl Test {
    fn devices<T: ToString>(mut self, names: &[T]) -> Self {
        let values = names.iter().map(T::to_string).collect();
        self.caller.scope = vec![Scope { name: "devices".into(), values }];
        self
    }

    fn for_caller(&self) -> CallerPolicy<'_> {
        CallerPolicy { settings: &self.settings, caller: &self.caller, host: &self.counters }
    }

    fn before(&self, call: &Call, arguments: Value) -> Decision {
        self.for_caller().before(call, &arguments.to_string())
    }

    /// The code with which a call to a plain tool is denied, if it is.
    fn denial(&self, tool: &str) -> Option<Code> {
        code(&self.before(&call(tool), json!({})))
    }

    fn request(&self, call: &Call, method: Method, params: Value) -> Decision {
        let request = Request { instance: "default".into(), method, params: params.to_string() };
        self.for_caller().before_request(call, &request)
    }

    fn after(&self, call: &Call, output: Output) -> Result<Option<Revision>> {
        self.for_caller().after(call, &Outcome { methods: Vec::new(), view: None }, output)
    }

    fn view(&self, output: Output, view: Value) -> Result<Option<Revision>> {
        let outcome = Outcome { methods: Vec::new(), view: Some(view.to_string()) };
        self.for_caller().after(&call("read"), &outcome, output)
    }
}

fn call(name: &str) -> Call {
    let conduct = Conduct {
        audience: creel_sdk::Audience::Everyone,
        effect: Effect::Read,
        scoping: Scoping::Free,
        overwrites: false,
        reveals_secret: false,
        methods: Vec::new(),
    };
    let tool = Subject { name: name.into(), component: "pack".into(), conduct };
    Call { id: "trace-1".into(), tool, approved: false }
}

fn call_that(name: &str, declare: impl FnOnce(&mut Conduct)) -> Call {
    let mut call = call(name);
    declare(&mut call.tool.conduct);
    call
}

fn scoped_call(fields: &[(&str, Place)]) -> Call {
    let scoped = |&(name, place): &(&str, Place)| Scoped {
        name: name.into(),
        scope: "devices".into(),
        place,
    };
    call_that("read", |conduct| conduct.scoping = Scoping::By(fields.iter().map(scoped).collect()))
}

/// A tool whose caller chooses the method.
fn any_method() -> Call {
    call_that("raw", |conduct| conduct.methods = vec!["*".into()])
}

fn approved(call: &Call) -> Call {
    Call { approved: true, ..call.clone() }
}

fn method(name: &str, wrappers: &[&Call]) -> Method {
    let wrappers = wrappers.iter().map(|call| call.tool.clone()).collect();
    let effect = Effect::Write;
    Method { name: name.into(), effect, overwrites: false, reveals_secret: false, wrappers }
}

fn code(decision: &Decision) -> Option<Code> {
    match &decision.verdict {
        Verdict::Deny(failure) => Some(failure.code),
        _ => None,
    }
}

fn failure(decision: Decision) -> Failure {
    match decision.verdict {
        Verdict::Deny(failure) => failure,
        other => panic!("not denied: {other:?}"),
    }
}

fn rewritten(decision: Decision) -> Value {
    match decision.verdict {
        Verdict::Rewrite(rewrite) => serde_json::from_str(&rewrite.arguments).unwrap(),
        other => panic!("not rewritten: {other:?}"),
    }
}

fn asks(decision: &Decision) -> bool {
    matches!(decision.verdict, Verdict::Ask(_))
}

fn text(payload: impl ToString) -> Output {
    Output { content: vec![Content::Text(payload.to_string())], structured: None }
}

fn mirrored(payload: &Value) -> Output {
    Output { structured: Some(payload.to_string()), ..text(payload) }
}

fn payload(output: &Output) -> &str {
    match &output.content[0] {
        Content::Text(text) => text,
        other => panic!("not text: {other:?}"),
    }
}

fn data(output: &Output) -> Value {
    serde_json::from_str(payload(output)).unwrap()
}

/// Letters of both cases and digits, as a token's body has.
fn noise(length: usize) -> String {
    let alphabets = [b'A'..=b'Z', b'a'..=b'z', b'0'..=b'9'];
    let pick = |at: usize| alphabets[at % 3].clone().cycle().nth(at * 7 + 16).map(char::from);
    (0..length).filter_map(pick).collect()
}

fn github_token() -> String {
    format!("ghp_{}", noise(36))
}

/// `PROPTEST_CASES` runs more.
fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
