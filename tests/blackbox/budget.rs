//! Budgets, with the events that OpenClaw's plugin posts.

use serde_json::{Value, json};

use crate::plugin::Plugin;
use crate::support::{Home, assert_has, eventually};

const ANN: &str = "agent:ann:main";

fn with_budget(budget: &str) -> Plugin {
    Plugin::with(&format!(
        r#"
        agents = {{ ann = "spender", bob = "spender", cy = "operator" }}
        profiles.spender = {{ tools = ["memory/*"], policy.budget = {budget} }}
        "#
    ))
}

fn spend(plugin: &Plugin, tokens: u64, usd: Option<f64>) {
    let usage = json!({ "event": "usage", "model": "maker/big", "tokens": tokens, "usd": usd });
    assert_eq!(plugin.post(ANN, usage), json!({}));
}

fn turn(plugin: &Plugin, session: &str) -> Value {
    plugin.post(session, json!({ "event": "turn" }))
}

#[test]
fn a_spent_budget_stops_that_agents_turns_and_tools_in_every_conversation() {
    let plugin = with_budget("{ usd = 1 }");
    for _ in 0..10 {
        assert_eq!(turn(&plugin, ANN), json!({ "isLimited": true }));
        spend(&plugin, 500, Some(0.1));
    }
    let other = "agent:ann:telegram:direct:7";
    let refusal = turn(&plugin, other)["refusal"].to_string();
    assert_has(
        refusal,
        &["`ann` has spent $1.00 of its budget of $1.00", "can go on at 20", "in 1day"],
    );
    assert_has(
        plugin.before(other, "read", json!({ "path": "a" })).to_string(),
        &["QUOTA_EXCEEDED"],
    );
    let arguments =
        plugin.before(other, "creel__powercontext_memory_search", json!({ "query": "a" }));
    assert_eq!(
        plugin.send("powercontext_memory_search", arguments["arguments"].clone()).code(),
        "QUOTA_EXCEEDED"
    );
    assert_eq!(turn(&plugin, "agent:bob:main"), json!({ "isLimited": true }));
    assert_eq!(turn(&plugin, "agent:cy:main"), json!({ "isLimited": false }));

    let stopped = &plugin.home.audit("turn")[0];
    assert_eq!(
        (&stopped["rule"], &stopped["caller"]["conversation"]),
        (&json!("security-policy: budget"), &json!(other))
    );
    assert_eq!(plugin.home.audit("usage")[9]["usd"], 0.1);

    // What was said in the turn that spent it is still remembered.
    plugin.post(
        ANN,
        json!({ "event": "capture", "message": "Remember that the key is under the mat." }),
    );
    assert_has(plugin.home.run(&["memory", "list"]).stdout, &["under the mat"]);
}

#[test]
fn a_model_without_a_price_is_never_free_and_tokens_serve_for_it() {
    let plugin = with_budget("{ usd = 5 }");
    spend(&plugin, 600, None);
    assert_has(
        turn(&plugin, ANN)["refusal"].to_string(),
        &["`maker/big`, which has no known price", "`tokens`"],
    );

    plugin
        .home
        .configure(&plugin.home.read("creel.toml").replace("usd = 5", "usd = 5, tokens = 1000"));
    eventually(|| turn(&plugin, ANN)["refusal"].is_null().then_some(()));
    spend(&plugin, 400, Some(0.01));
    assert_has(turn(&plugin, ANN)["refusal"].to_string(), &["1000 tokens of its budget of 1000"]);
}

#[test]
fn the_default_budget_binds_an_agent_that_has_no_profile() {
    let plugin = Plugin::with("agents.bob = \"operator\"\npolicy.defaults.budget.usd = 1");
    assert_eq!(turn(&plugin, ANN), json!({ "isLimited": true }));
    spend(&plugin, 1, Some(2.0));
    assert_has(turn(&plugin, ANN)["refusal"].to_string(), &["has spent $2.00"]);
}

#[test]
fn spending_leaves_the_window_as_it_slides() {
    let plugin = with_budget(r#"{ usd = 1, window = "1s" }"#);
    spend(&plugin, 1, Some(2.0));
    eventually(|| turn(&plugin, ANN)["refusal"].is_null().then_some(()));
    plugin.home.configure(&plugin.home.read("creel.toml").replace("1s", "1h"));
    eventually(|| turn(&plugin, ANN)["refusal"].as_str().map(drop));
}

#[test]
fn a_budget_that_limits_nothing_is_refused() {
    for (budget, complaint) in [
        (r#"{ window = "24h" }"#, "give it `usd` or `tokens`"),
        ("{ dollars = 5 }", "dollars"),
        ("{ usd = -1 }", "above 0"),
        ("{ usd = nan }", "budget"),
        (r#"{ usd = "$5" }"#, "budget.usd"),
        (r#"{ usd = 5, window = "2y" }"#, "366d"),
    ] {
        let ran = Home::with(&format!("policy.defaults.budget = {budget}")).run(&["tools"]);
        assert_eq!(ran.code, 1, "{budget}");
        assert_has(ran.stderr, &[complaint]);
    }
}
