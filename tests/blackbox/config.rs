//! Mistakes in `creel.toml`, and components that cannot be loaded.

use serde_json::json;

use crate::support::{Home, assert_has, guest};

#[test]
fn a_mistake_names_its_file_line_and_key() {
    for (config, parts) in [
        ("[profiles.a]\ntool = []", ["creel.toml:2", "profiles.a.tool", "`tools`"]),
        (
            "\n[components.openclaw.grant]\ngatway = []",
            ["creel.toml:3", "grant.gatway", "`gateway`"],
        ),
        (
            "[components.openclaw]\nlimits = { timeout = \"soon\" }",
            ["creel.toml:2", "limits.timeout", "10s"],
        ),
        (
            "[profiles.a]\ntools = [\"openclaw_*\"]",
            ["creel.toml:2", "profiles.a.tools", "must name its component"],
        ),
        ("[components.quota]", ["creel.toml:1", "components.quota", "policy setting"]),
        ("[policy]\nchain = [\"nobody\"]", ["creel.toml:2", "policy.chain", "components.nobody"]),
        (
            "[profiles.a.policy]\n\nrat = \"1/s\"",
            ["creel.toml:3", "profiles.a.policy.rat", "`rate`"],
        ),
        ("[policy.defaults]\nrate = \"fast\"", ["creel.toml:2", "policy.defaults.rate", "min"]),
        (
            "[[profiles.a.policy.rules]]\ntools = [\"x\"]\n[[profiles.a.policy.rules]]\ntools = [\"x\"]\naction = \"block\"",
            ["creel.toml:5", "rules[1].action", "`deny`"],
        ),
        ("[profiles.a]\ntools = [\"x\"\nscope = 1", ["creel.toml:3", "expected", "`,`"]),
    ] {
        let ran = Home::with(config).run(&["tools"]);
        assert_eq!((ran.code, ran.stdout.as_str()), (1, ""), "{config}");
        assert_has(ran.stderr, &parts);
    }
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let home = Home::with("\u{feff}[profiles.one]\r\ntools = [\"openclaw.cron.list\"]\r\n");
    assert_eq!(home.serve(&["--profile", "one"]).tools(), ["openclaw_cron_list"]);
}

#[test]
fn a_bad_component_is_disabled_alone_with_its_cause() {
    let echo = std::fs::read(guest("echo")).unwrap();
    for (bytes, extra, cause) in [
        (&echo[..echo.len() / 2], "", "truncated or damaged"),
        (b"".as_slice(), "", "not WebAssembly"),
        (&echo, r#"sha256 = "00""#, "not the pinned one"),
        (&echo, "config.unit = 1", "components.bad.config.unit"),
    ] {
        let home = Home::with(&format!("[components.bad]\nsource = \"bad.wasm\"\n{extra}"));
        home.write("bad.wasm", bytes);
        let ran = home.run(&["call", "openclaw_cron_list", "--mock"]);
        assert_eq!(ran.code, 0);
        assert_has(ran.stderr, &["`bad` is disabled", "creel.toml:", cause]);
        assert_has(home.audit("fault")[0]["message"].as_str().unwrap(), &[cause]);
        assert_has(
            home.call("echo", json!({})).stdout,
            &["TOOL_NOT_ALLOWED", "`bad` failed to load"],
        );
        assert_eq!(home.run(&["--health", "--mock"]).code, 1);
    }
}

#[test]
fn a_component_loads_only_if_it_is_named_and_matches_its_pin() {
    use sha2::Digest;
    let home = Home::new();
    let echo = std::fs::read(guest("echo")).unwrap();
    home.write("echo.wasm", &echo);
    assert_eq!(home.call("echo", json!({ "text": "a" })).code, 1);
    home.configure(&format!(
        "components.echo = {{ source = \"echo.wasm\", sha256 = \"{}\" }}",
        hex::encode(sha2::Sha256::digest(echo))
    ));
    assert_eq!(home.call("echo", json!({ "text": "a" })).code, 0);
}

#[test]
fn a_new_profile_starts_from_the_defaults_and_its_rules_add_to_them() {
    let home = Home::with(
        r#"
        policy.defaults.rules = [{ tools = ["openclaw_cron_list"], action = "deny" }]
        profiles.mine = { tools = ["*"], policy.rules = [{ tools = ["openclaw_cron_status"], action = "deny" }] }
        "#,
    );
    let mut client = home.serve(&["--mock", "--profile", "mine"]);
    for tool in ["openclaw_cron_list", "openclaw_cron_status"] {
        assert_eq!(client.call(tool, json!({})).code(), "POLICY_DENIED");
    }
    assert_has(client.hello["instructions"].as_str().unwrap(), &["1200"]);
}
