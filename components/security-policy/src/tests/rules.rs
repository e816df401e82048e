use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::*;

#[test]
fn mistakes_in_settings_are_errors() {
    let mistake = |settings: Value| match serde_json::from_value::<Settings>(settings) {
        Ok(settings) => settings.checked(&Names).map(drop).unwrap_err().key,
        Err(error) => error.to_string(),
    };
    for (settings, expected) in [
        (json!({ "rtae": "1/s" }), "unknown field `rtae`"),
        (json!({ "quota": { "per_tool": {} } }), "unknown field `per_tool`"),
        (json!({ "rules": [{ "tool": ["a"] }] }), "unknown field `tool`"),
        (json!({ "rules": [{ "tools": ["a"], "action": "block" }] }), "unknown variant `block`"),
        (json!({ "rate": "0/min" }), "is not a rate"),
        (json!({ "rate": "5/week" }), "is not a rate"),
        (json!({ "max-result": "1023" }), "is not a size"),
        (json!({ "quota": { "window": "soon" } }), "is not a length of time"),
        (json!({ "rules": [{ "tools": ["a"], "rate": "1/s" }, { "action": "deny" }] }), "rules[1]"),
        (json!({ "rules": [{ "tools": ["a"], "action": "allow", "reason": "fine" }] }), "rules[0]"),
        (json!({ "redaction": { "exempt-rules": ["jwt", "jot"] } }), "redaction.exempt-rules[1]"),
    ] {
        let found = mistake(settings);
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn tool_patterns_take_wildcards_components_and_dots() {
    for (pattern, matches) in [
        ("cron_add", true),
        ("cron.add", true),
        ("cron.*", true),
        ("*", true),
        ("pack/*_add", true),
        ("other/*", false),
        ("cron", false),
    ] {
        let test = with_rule(json!({ "tools": [pattern], "action": "deny" }));
        assert_eq!(test.denial("cron_add").is_some(), matches, "{pattern}");
    }
}

#[test]
fn deny_beats_ask_beats_allow_in_any_order() {
    let decide = |actions: [&str; 2]| {
        let rules =
            actions.map(|action| json!({ "tools": ["a"], "action": action, "rate": "9/s" }));
        policy(json!({ "rules": rules })).before(&call("a"), json!({}))
    };
    assert_eq!(decide(["ask", "deny"]).rule.unwrap(), "rules[1]");
    assert_eq!(decide(["deny", "allow"]).rule.unwrap(), "rules[0]");
    assert!(asks(&decide(["allow", "ask"])) && asks(&decide(["ask", "allow"])));
}

#[test]
fn a_denial_names_its_rule_and_reason_and_no_approval_lifts_it() {
    let test = with_rule(
        json!({ "name": "frozen", "tools": ["a"], "action": "deny", "reason": "audit week" }),
    );
    assert_eq!(
        failure(test.before(&approved(&call("a")), json!({}))).message,
        "Rule `frozen` of profile `analyst` forbids `a`: audit week."
    );
}

#[test]
fn a_method_rule_binds_every_tool_and_stops_a_typed_one_before_it_runs() {
    let test = with_rule(json!({ "methods": ["secrets.*"], "action": "deny" }));
    let typed = call_that("set", |conduct| conduct.methods = vec!["secrets.store.set".into()]);
    assert_eq!(code(&test.before(&typed, json!({}))), Some(Code::PolicyDenied));
    assert_eq!(test.before(&any_method(), json!({})), Decision::allow());
    let request = |name| code(&test.request(&call("other"), method(name, &[]), json!({})));
    assert_eq!([request("secrets.reload"), request("health")], [Some(Code::PolicyDenied), None]);
}

#[test]
fn arguments_are_not_read_unless_a_rule_needs_them() {
    let test = with_rule(json!({ "tools": ["b"], "clamp": { "limit": 1 } }));
    assert_eq!(test.for_caller().before(&call("a"), "{not json"), Decision::allow());
    assert_eq!(code(&test.for_caller().before(&call("b"), "{not json")), Some(Code::ParamInvalid));
}

#[test]
fn a_secret_is_revealed_only_as_the_setting_says() {
    let resolve = call_that("resolve", |conduct| conduct.reveals_secret = true);
    let is_masked =
        |test: &Test, call: &Call| test.after(call, text(github_token())).unwrap().is_some();

    let test = policy(json!({}));
    assert!(asks(&test.before(&resolve, json!({}))));
    assert!(is_masked(&test, &resolve));
    assert!(!is_masked(&test, &approved(&resolve)));
    assert!(is_masked(&test, &approved(&call("other"))));

    let test = policy(json!({ "reveal": "allow" }));
    assert_eq!(test.before(&resolve, json!({})), Decision::allow());
    assert!(!is_masked(&test, &resolve) && is_masked(&test, &call("other")));

    let test = policy(json!({ "reveal": "deny" }));
    assert_eq!(code(&test.before(&approved(&resolve), json!({}))), Some(Code::PolicyDenied));
    assert!(is_masked(&test, &approved(&resolve)));
}

#[test]
fn a_revealing_method_asks_whichever_tool_sends_it() {
    let test = policy(json!({}));
    let resolve = Method { reveals_secret: true, ..method("secrets.resolve", &[]) };
    assert!(asks(&test.request(&any_method(), resolve.clone(), json!({}))));
    let call = approved(&any_method());
    assert_eq!(test.request(&call, resolve.clone(), json!({})), Decision::allow());
    let outcome = Outcome { methods: vec![resolve], view: None };
    assert_eq!(test.for_caller().after(&call, &outcome, text(github_token())), Ok(None));
}

#[test]
fn a_question_gives_both_its_rule_and_the_secret_as_reasons() {
    let resolve = call_that("resolve", |conduct| {
        (conduct.reveals_secret, conduct.methods) = (true, vec!["secrets.resolve".into()]);
    });
    let sent = Method { reveals_secret: true, ..method("secrets.resolve", &[&resolve]) };
    for (key, name) in [("tools", "resolve"), ("methods", "secrets.*")] {
        let test = with_rule(json!({ key: [name], "action": "ask", "reason": "audit week" }));
        for decision in
            [test.before(&resolve, json!({})), test.request(&any_method(), sent.clone(), json!({}))]
        {
            let Verdict::Ask(question) = decision.verdict else { panic!("not asked") };
            assert!(question.contains("audit week") && question.contains("shows a secret"));
        }
    }
}

#[test]
fn a_secret_that_the_tool_did_not_declare_is_a_question_of_its_own() {
    let silent = call_that("a", |conduct| conduct.methods = vec!["secrets.resolve".into()]);
    let sent = Method { reveals_secret: true, ..method("secrets.resolve", &[]) };
    for (key, name) in [("tools", "a"), ("methods", "secrets.*")] {
        let test = with_rule(json!({ key: [name], "action": "ask" }));
        let decision = test.request(&silent, sent.clone(), json!({}));
        assert_eq!(
            decision,
            Decision::ask("reveal", "`secrets.resolve` shows a secret to the model.")
        );
    }
}

#[test]
fn a_rule_on_a_tool_binds_another_that_stands_for_the_same_method() {
    let sibling = call_that("add_daily", |conduct| conduct.methods = vec!["job.add".into()]);
    let judge = |rule: Value| {
        let test = with_rule(rule);
        [(); 2].map(|()| test.before(&sibling, json!({})))
    };
    assert_eq!(
        code(&judge(json!({ "tools": ["add"], "action": "deny" }))[0]),
        Some(Code::PolicyDenied)
    );
    assert!(asks(&judge(json!({ "tools": ["add"], "action": "ask" }))[0]));
    assert_eq!(
        judge(json!({ "tools": ["add"], "rate": "1/h" })).each_ref().map(code),
        [None, Some(Code::RateLimited)]
    );
}

#[test]
fn a_mask_or_a_cut_mark_is_never_written_back() {
    let test = policy(json!({ "max-result": "1KiB" }));
    let save = call_that("save", |conduct| conduct.overwrites = true);
    let set = Method { overwrites: true, ..method("files.set", &[]) };
    let members: serde_json::Map<_, _> = (0..999).map(|n| (n.to_string(), n.into())).collect();
    for result in [
        github_token(),
        "line\n".repeat(999),
        json!(vec![1; 999]).to_string(),
        json!(members).to_string(),
    ] {
        let read = test.after(&call("read"), text(result)).unwrap().unwrap();
        let content = json!({ "content": payload(&read.output) });
        assert_eq!(test.before(&save, content.clone()).rule.unwrap(), "write-back");
        assert_eq!(
            test.request(&call("a"), set.clone(), content.clone()).rule.unwrap(),
            "write-back"
        );
        assert_eq!(test.before(&call("send"), content), Decision::allow());
    }
    assert!(code(&test.before(&save, json!({ "a": "[REDACTED:credential]" }))).is_some());
    for harmless in ["__OPENCLAW_REDACTED__", "[REDACTED]", "[CUT: scene 2]"] {
        assert_eq!(test.before(&save, json!({ "content": harmless })), Decision::allow());
    }
}

fn rules() -> impl Strategy<Value = Vec<Value>> {
    let effects = vec![
        json!({ "action": "deny" }),
        json!({ "action": "ask" }),
        json!({ "clamp": { "limit": 5 } }),
        json!({ "scope": { "other": "devices" } }),
        json!({ "window": { "from": "from", "to": "to", "max": "1h" } }),
    ];
    let pattern = select(vec!["read", "re*", "pack/read", "unrelated"]);
    let rule = (select(effects), pattern).prop_map(|(mut rule, pattern)| {
        rule["tools"] = json!([pattern]);
        rule
    });
    prop::collection::vec(rule, 0..4)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn choosing_the_method_achieves_exactly_what_the_typed_tool_does(
        rules in rules(),
        scope in prop::option::of(subsequence(vec!["A", "B"], 0..=2)),
        (declared, overwrites, reveals, is_approved) in any::<(bool, bool, bool, bool)>(),
        id in select(vec![json!("A"), json!("C"), json!("*"), json!(null), json!(["A", "C"])]),
        other in select(vec!["A", "C"]),
        limit in 0..10,
        content in select(vec!["plain", "[REDACTED:jwt]"]),
    ) {
        let mut test = policy(json!({ "rules": rules }));
        if let Some(scope) = scope {
            test = test.devices(&scope);
        }
        let mut typed = scoped_call(&[("id", Place::Value)]);
        let conduct = &mut typed.tool.conduct;
        (conduct.overwrites, conduct.reveals_secret) = (overwrites, reveals);
        if !declared {
            conduct.scoping = Scoping::Undeclared;
        }
        let mut raw = any_method();
        (typed.approved, raw.approved) = (is_approved, is_approved);
        let params = json!({ "id": id, "other": other, "limit": limit, "content": content });
        let direct = test.before(&typed, params.clone());
        let indirect = test.request(&raw, method("thing.read", &[&typed]), params);
        prop_assert_eq!((code(&direct), asks(&direct)), (code(&indirect), asks(&indirect)));
        if code(&direct).is_none() && !asks(&direct) {
            prop_assert_eq!(direct, indirect);
        }
    }
}
