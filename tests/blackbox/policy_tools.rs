//! `creel policy explain`, `creel policy test` and the shadow policy.

use serde_json::json;

use crate::support::{Gateway, Home, assert_has};

const RULES: &str = r#"
    [profiles.operator.policy]
    quota.calls = 1
    rules = [
        { name = "keep-jobs", tools = ["openclaw_cron_remove"], action = "deny" },
        { tools = ["openclaw_cron_list"], clamp.limit = 5 },
    ]
"#;

#[test]
fn explain_names_the_rule_and_neither_runs_the_tool_nor_spends_quota() {
    let gateway = Gateway::start();
    let home = Home::with(RULES).using(&gateway);
    let explain =
        |tool, arguments| home.run(&["policy", "explain", tool, arguments, "--json"]).json();
    for denied in [
        explain("openclaw_cron_remove", r#"{"id":"x"}"#),
        explain("openclaw_call", r#"{"method":"cron.remove"}"#),
    ] {
        assert_eq!(
            (&denied["verdict"], &denied["code"]),
            (&json!("deny"), &json!("POLICY_DENIED"))
        );
        assert_has(denied["rule"].as_str().unwrap(), &["keep-jobs"]);
    }
    assert_eq!(
        explain("openclaw_cron_list", r#"{"limit":"50"}"#)["arguments"],
        json!({ "limit": 5 })
    );
    assert_eq!(explain("openclaw_read", r#"{"method":"cron.run"}"#)["rule"], "host: effect");
    assert!(gateway.seen("connect").is_empty());

    assert_eq!(home.call("openclaw_cron_status", json!({})).code, 0);
    assert_has(
        home.run(&["policy", "explain", "openclaw_cron_status"]).stdout,
        &["QUOTA_EXCEEDED", "quota.calls"],
    );
}

#[test]
fn a_table_of_calls_passes_or_names_each_case_that_does_not() {
    let home = Home::new();
    home.write("../work/rules.toml", RULES);
    let passing = r#"config = "rules.toml"
        [[case]]
        tool = "openclaw_cron_remove"
        arguments = { id = "x" }
        expect = "deny"
        rule = "keep-jobs"
        [[case]]
        tool = "openclaw_cron_list"
        arguments = { limit = 50 }
        expect = "rewrite"
        rewritten = { limit = 5 }
    "#;
    home.write("../work/cases.toml", passing);
    let ran = home.run(&["policy", "test", "cases.toml"]);
    assert_eq!((ran.code, ran.stdout.lines().last()), (0, Some("2 passed, 0 failed")), "{ran:?}");

    let failing = "[[case]]\ntool = \"openclaw_cron_status\"\nexpect = \"deny\"\n[[case]]\ntool = \"openclaw_misspelt\"\nexpect = \"deny\"";
    home.write("../work/cases.toml", format!("{passing}{failing}"));
    let ran = home.run(&["policy", "test", "cases.toml"]);
    assert_eq!(ran.code, 1);
    assert_has(
        ran.stdout,
        &[
            "FAIL  openclaw_cron_status (cases.toml:12)",
            "FAIL  openclaw_misspelt",
            "2 passed, 2 failed",
        ],
    );
}

#[test]
fn a_shadow_policy_has_no_effect_and_its_disagreements_are_shown() {
    let home = Home::with(
        r#"
        policy.shadow = "candidate"
        components.candidate = { source = "builtin:security-policy", grant.counters = true }
        [profiles.operator.policy]
        quota.calls = 4
        candidate = { quota.calls = 4, rules = [{ tools = ["openclaw_cron_list"], action = "deny" }] }
        "#,
    )
    .env("OPENCLAW_MOCK", 1);
    for (tool, arguments) in [
        ("openclaw_cron_list", json!({})),
        ("openclaw_cron_status", json!({})),
        ("openclaw_call", json!({ "method": "cron.list" })),
        ("openclaw_cron_status", json!({})),
    ] {
        assert_eq!(home.call(tool, arguments).code, 0);
    }
    let tools: Vec<_> =
        home.audit("shadow").into_iter().map(|record| record["tool"].clone()).collect();
    assert_eq!(tools, ["openclaw_cron_list", "openclaw_call"]);
    assert_has(
        home.run(&["audit", "--shadow"]).stdout,
        &["deny POLICY_DENIED", r#"liveVerdict="allow""#, "candidate: rules[0]"],
    );
}

#[test]
fn a_shadow_policy_that_traps_harms_no_call() {
    let home = Home::with(
        "policy = { shadow = \"rogue\", defaults.rogue.before = \"trap\" }\ncomponents.rogue.source = \"rogue.wasm\"",
    );
    assert_eq!(home.call("remember", json!({})).code, 0);
    assert_eq!(home.audit("shadow")[0]["code"], "POLICY_UNAVAILABLE");
}
