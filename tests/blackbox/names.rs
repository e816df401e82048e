//! Settings that would protect nothing are refused, with their line and the nearest name.

use crate::support::{Home, assert_has};

fn with_rule(rule: &str) -> String {
    format!("# Mine.\n[[policy.defaults.rules]]\n{rule}")
}

#[test]
fn a_setting_that_names_nothing_is_refused() {
    let denying = |matcher: &str| with_rule(&format!("{matcher}\naction = 'deny'"));
    let clamping = |path: &str, tool: &str| {
        with_rule(&format!("clamp = {{ '{path}' = 1 }}\ntools = ['{tool}']"))
    };
    for (config, words) in [
        (
            denying("tools = ['openclaw_cron_remvoe']"),
            &["creel.toml:3", "`openclaw_cron_remove`", "optional = true"][..],
        ),
        (denying("methods = ['cron.remvoe']"), &["creel.toml:3", "`cron.remove`"]),
        (denying("tools = ['agent/bash']"), &["creel.toml:3", "`Bash`"]),
        (
            denying("tools = ['agent/Bash(rm -rf:*)']\noptional = true"),
            &["cannot be a tool's name"],
        ),
        (denying("tools = ['agent/cron']"), &["`automations`"]),
        (denying("tools = ['mcp__creel__openclaw_call']"), &["Write `openclaw_call`"]),
        (denying("tools = ['mcp__creel__openclaw_cal']"), &["Write `openclaw_call`"]),
        (denying("tools = ['agent/openclaw_call']"), &["Write `openclaw_call`"]),
        (denying("tools = ['agent/mcp__mail']"), &["`agent/mcp__mail__*`"]),
        (denying("tools = ['agent/Task']"), &["`Agent`"]),
        (denying("tools = ['gateway.restart.request']"), &["under `methods`"]),
        (clamping("params.limt", "openclaw_call"), &["`limit`"]),
        ("[policy.defaults.openclaw]\nrate = '1/h'".into(), &["creel.toml:1", "is no policy"]),
        ("profiles.operator.scope = { agentId = ['a'] }".into(), &["`agents`"]),
        (
            format!(
                "components.notes.source = 'gone.wasm'\n{}",
                denying("tools = ['openclaw_cron_delete']")
            ),
            &["matches no tool"],
        ),
        (denying("tools = ['opneclaw/*']"), &["matches no tool"]),
        (clamping("limt", "openclaw_cron_list"), &["creel.toml:3", "`limit`"]),
        (clamping("job.payload.timeoutSecs", "openclaw_cron_add"), &["`payload.timeoutSeconds`"]),
        (with_rule("tools = ['openclaw_call']\nreason = 'no'"), &["creel.toml:2", "does nothing"]),
        ("[profiles.opertor]\npolicy.rate = '1/h'".into(), &["creel.toml:1", "operator"]),
        ("[profiles.operator]\nscope = { agent = ['a'] }".into(), &["creel.toml:2", "`agents`"]),
        (
            "[profiles.operator]\nexcept = ['openclaw_cron_delete']".into(),
            &["creel.toml:2", "nearest name"],
        ),
        ("[profiles.operator]\nexcept = ['agent/Bash']".into(), &["Deny them with a rule"]),
        ("[profiles.a]\nextends = 'opertor'".into(), &["creel.toml:2", "no profile `opertor`"]),
        ("[profiles.operator]\nextends = 'compact'".into(), &["would extend itself"]),
        ("[components.opneclaw]\nenabled = false".into(), &["creel.toml:1", "no built-in"]),
    ] {
        let ran = Home::with(&config).run(&["--mock", "call", "openclaw_health"]);
        assert_eq!((ran.code, &*ran.stdout), (1, ""), "{config}");
        assert_has(ran.stderr, words);
    }
}

#[test]
fn a_name_that_creel_cannot_know_is_accepted() {
    let denying = |matcher: &str| with_rule(&format!("{matcher}\naction = 'deny'"));
    for config in [
        denying("methods = ['cron.archive']\noptional = true"),
        denying("tools = ['agent/mcp__mail__send', 'agent/DeployToStaging', 'mcp__bank__*']"),
        format!("components.notes.source = 'gone.wasm'\n{}", denying("tools = ['notes_delete']")),
        format!(
            "components.memory.enabled = false\n{}",
            denying("tools = ['powercontext_memory_store']")
        ),
        with_rule("tools = ['agent/mcp__db__query']\nclamp = { rows = 5 }"),
        "agents.main = 'hooks'\nprofiles.hooks.policy.rate = '1/s'".into(),
    ] {
        let ran = Home::with(&config).run(&["--mock", "call", "openclaw_health"]);
        assert_eq!(ran.code, 0, "{config} {ran:?}");
    }
}

#[test]
fn a_token_cannot_carry_a_misspelt_kind_of_scope() {
    let ran = Home::new().run(&["token", "--profile", "operator", "--scope", "agent=main"]);
    assert_eq!((ran.code, &*ran.stdout), (2, ""));
    assert_has(ran.stderr, &["`agents`"]);
}

#[test]
fn a_pack_that_a_rule_names_is_not_removed_from_under_it() {
    let config = format!(
        "components.echo.source = \"echo.wasm\"\n{}",
        with_rule("tools = ['echo/*']\naction = 'ask'")
    );
    let home = Home::with(&config);
    assert_has(home.run(&["remove", "echo"]).stderr, &["`echo/*` matches no tool"]);
    assert_eq!(home.read("creel.toml"), config);
}
