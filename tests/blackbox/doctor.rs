//! `creel doctor`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Home, Web, assert_has, eventually};

const OPENCLAW: &str = "../user/.openclaw/openclaw.json";

/// The lines of faults, once the exit status is seen to agree with them.
fn faults(home: &Home) -> String {
    let ran = home.run(&["doctor", "--mock"]);
    let faults: String = ran.stdout.lines().filter(|line| line.starts_with("FAULT")).collect();
    assert_eq!(ran.code, i32::from(!faults.is_empty()), "{ran:?}");
    faults
}

#[test]
fn a_sound_home_has_no_fault_and_names_its_policy() {
    let home = Home::with(r#"components.diary.source = "diary.wasm""#);
    let digest = home.run(&["--health", "--mock"]).json()["policyDigest"].take();
    let report = home.run(&["doctor", "--mock"]).stdout;
    assert_has(report, &[&digest.as_str().unwrap()[..12], "`diary`: self-test passed"]);
    assert_eq!(faults(&home), "");
}

#[test]
fn a_broken_config_component_or_memory_is_a_fault() {
    for (config, found) in [
        ("nonsense = 1", "creel.toml:1"),
        ("agents.main = \"nope\"", "no profile `nope`"),
        ("hooks.timeout = \"16s\"", "hooks.timeout"),
        (r#"components.gone.source = "gone.wasm""#, "`gone` is disabled"),
        (r#"components.diary = { source = "diary.wasm", config.down = true }"#, "diary is down"),
    ] {
        assert_has(faults(&Home::with(config)), &[found]);
    }
}

#[test]
fn an_edit_that_a_running_host_refused_is_a_fault_until_it_is_mended_or_the_host_ends() {
    let home = Home::with("# Sound.");
    let mut client = home.serve(&["--mock"]);
    let recorded = |event, count| eventually(|| (home.audit(event).len() >= count).then_some(()));
    recorded("load", 1);
    home.configure("nonsense = 1");
    recorded("fault", 1);
    assert_has(faults(&home), &["not the one on disk", "The edit was not applied"]);

    home.configure("# Sound again.");
    recorded("swap", 1);
    assert_eq!(faults(&home), "");
    assert_has(home.run(&["doctor", "--mock"]).stdout, &["runs policy", "not applied"]);
    client.finish();
    assert!(!home.run(&["doctor", "--mock"]).stdout.contains("runs policy"));
}

#[test]
fn a_plugin_that_is_blind_stale_or_unanswered_is_a_fault_that_connect_mends() {
    let home = Home::with("agents.main = \"read-only\"");
    assert_has(faults(&home), &["no plugin was found"]);
    let web = Web::start(&home, &["--mock"]);
    home.write(OPENCLAW, "{}");
    home.run(&["connect", "openclaw", "--url", &web.url]);
    assert_eq!(faults(&home), "");

    let access = |allowed| format!("\"allowConversationAccess\": {allowed}");
    home.write(OPENCLAW, home.read(OPENCLAW).replace(&access(true), &access(false)));
    home.write("openclaw-plugin/index.js", "// An older one.");
    let expected =
        ["not permitted to see the conversation", "out of date", "creel connect openclaw"];
    assert_has(faults(&home), &expected);
    home.run(&["connect", "openclaw"]);
    assert_eq!(faults(&home), "");

    drop(web);
    assert_has(faults(&home), &["no answer", "Start the gateway"]);
    home.run(&["connect", "openclaw", "--start=false"]);
    assert_has(faults(&home), &["no answer", "`creel --http --http-port="]);
}

#[test]
fn a_runtime_whose_results_no_hook_can_revise_is_a_risk() {
    let home = Home::with("");
    for (model, is_risk) in [("openai/gpt-5", true), ("anthropic/claude", false)] {
        home.write(OPENCLAW, format!("{{ agents: {{ defaults: {{ model: '{model}' }} }} }}"));
        home.run(&["connect", "openclaw"]);
        let said = home.run(&["--mock", "doctor"]).stdout;
        assert_eq!(said.contains("[uncovered-runtime]"), is_risk, "{said}");
    }
}

#[test]
fn a_secret_that_others_can_read_or_a_file_that_they_can_change_is_a_fault() {
    let home = Home::with("# Sound.");
    home.token(&["--bearer"]);
    let chmod = |file, mode| fs::set_permissions(home.path(file), PermissionsExt::from_mode(mode));
    chmod("keys.json", 0o644).and(chmod("creel.toml", 0o666)).and(chmod("", 0o755)).unwrap();
    assert_has(
        faults(&home),
        &["can read", "chmod go-rwx", "keys.json", "can change", "chmod go-w"],
    );
    chmod("", 0o700).unwrap();
    assert_eq!(faults(&home), "");
}

#[test]
fn creel_toml_is_a_secret_only_while_it_holds_a_credential() {
    let granting = |origin: &str| format!("components.memory.grant.http = [{{ {origin} }}]");
    let home = Home::with(&granting("origin = 'https://a.test'"));
    let chmod = |file, mode| fs::set_permissions(home.path(file), PermissionsExt::from_mode(mode));
    let open_up = || chmod("creel.toml", 0o644).and(chmod("", 0o755)).unwrap();
    open_up();
    assert_eq!(faults(&home), "");
    home.configure(&granting("origin = 'https://a.test', value = 'periwinkle'"));
    open_up();
    assert_has(faults(&home), &["can read", "creel.toml"]);
}

/// The ids of the risks that a configuration is warned of.
fn risks(config: &str) -> Vec<String> {
    let home = Home::with(config);
    fs::create_dir(home.path("../work/notes")).unwrap();
    let ran = home.run(&["doctor", "--mock"]);
    assert_has(&ran.stdout, &["ok     config"]);
    let warnings = ran.stdout.lines().filter(|line| line.starts_with("warn"));
    warnings.map(|line| line.split(['[', ']']).nth(1).unwrap().into()).collect()
}

#[test]
fn each_risk_is_warned_of_under_its_id_and_the_defaults_hold_none() {
    assert_eq!(risks(""), [""; 0]);
    assert_eq!(risks("agents.main = 'read-only'"), [""; 0]);
    assert_eq!(risks("agents.main = 'operator'"), ["agent-controls-gateway"]);
    assert_eq!(risks("gateway.plain-hosts = ['a.test']"), ["plain-gateway"]);
    let broker = "broker = 'mqtt://127.0.0.1:9', topics = ['#'], allow-plain = true";
    assert_eq!(risks(&format!("components.plant.grant.mqtt = {{ {broker} }}")), ["plain-broker"]);
    let replaced = risks(r#"components.openclaw.source = "echo.wasm""#);
    assert_eq!(replaced[..3], ["unpinned", "replaces-built-in", "gateway-write"]);
    for (grant, ids) in [
        ("gateway = ['cron.list']", ""),
        ("http = ['http://127.0.0.1:9']", ""),
        ("gateway = ['cron.*']", "gateway-write"),
        ("gateway-raw = true, gateway-admin = true", "gateway-raw gateway-admin"),
        ("dirs.a = { path = '../work/notes', writable = true }", "writable-dir"),
        ("env = ['api_key'], http = ['http://127.0.0.1:9']", "secret-variable"),
    ] {
        let config = format!(r#"components.a = {{ source = "echo.wasm", grant = {{ {grant} }} }}"#);
        assert_eq!(risks(&config).join(" "), format!("unpinned {ids}").trim());
    }
    // This guest asks for what it is granted, and as a policy it sees private data.
    for (grant, can_leak) in [
        ("env = ['COLOUR']", false),
        ("gateway = ['cron.list']", false),
        ("gateway = ['send']", true),
        ("http = ['http://127.0.0.1:9']", true),
    ] {
        let config =
            format!(r#"components.a = {{ source = "reach.wasm", grant = {{ {grant} }} }}"#);
        assert_eq!(risks(&config).join(" ").contains("read-and-send"), can_leak, "{grant}");
    }
}

#[test]
fn having_no_gateway_is_a_fault_unless_creel_only_equips_agents() {
    let ran = Home::new().run(&["doctor"]);
    assert_has(&ran.stdout, &["FAULT  gateway", "`creel login`"]);
    assert!(!ran.stdout.contains("this call"), "{ran:?}");
    assert_has(
        Home::with("agents.main = 'read-only'").run(&["doctor"]).stdout,
        &["note   gateway"],
    );
    let home = Home::new();
    assert_eq!(home.run(&["connect", "claude-code", "--hooks"]).code, 0);
    assert_has(home.run(&["doctor"]).stdout, &["note   gateway"]);
}

#[test]
fn it_counts_tools_as_a_client_does_and_writes_whole_sentences() {
    let home = Home::new();
    let listed = home.run(&["tools"]).stdout.lines().count();
    assert_has(
        home.run(&["doctor", "--mock"]).stdout,
        &[&format!("; {listed} tools."), "No real gateway"],
    );
    assert_has(faults(&Home::with("nonsense = 1")), &["`. Then run"]);
}
