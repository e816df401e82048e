//! `creel init`, and the agents that `creel connect openclaw` then writes.

use serde_json::{Value, json};

use super::{assert_fails, bare, demo, initialised, status};
use crate::support::{Home, assert_has};

const OPENCLAW: &str = "../user/.openclaw/openclaw.json";

fn connected(home: &Home, config: Value) -> Value {
    home.write(OPENCLAW, config.to_string());
    let ran = home.run(&["connect", "openclaw"]);
    assert_eq!((ran.code, &*ran.stderr), (0, ""));
    assert_has(home.run(&["connect", "openclaw"]).stdout, &["Nothing was changed"]);
    serde_json::from_str(&home.read(OPENCLAW)).unwrap()
}

#[test]
fn the_commented_file_changes_nothing_and_an_application_can_follow_it() {
    let home = Home::new();
    let before = home.run(&["tools"]).stdout;
    assert_eq!(home.run(&["init"]).code, 0);
    assert_eq!(home.run(&["tools"]).stdout, before);
    let commented = home.read("creel.toml");
    assert_fails(home.run(&["init"]), &["left as it is"]);
    assert_eq!(home.run(&["init", "plant"]).code, 0);
    assert!(home.read("creel.toml").starts_with(&commented));
    assert_eq!(status(&home)["devices"], 9);
}

#[test]
fn the_command_that_it_prints_shows_the_fault() {
    let home = Home::new();
    let printed = home.run(&["init", "plant"]).stdout;
    assert_has(&printed, &["synthetic", "creel connect openclaw"]);
    let line = printed.lines().find(|line| line.contains("mqtt_read_sensor")).unwrap();
    let words: Vec<_> = line.split_whitespace().skip(1).map(|it| it.trim_matches('\'')).collect();
    assert!(home.run(&words).json()["statistics"]["vibration"]["peak"].as_f64().unwrap() > 7.1);
}

#[test]
fn a_configuration_is_never_overwritten_and_is_added_to_only_on_request() {
    let mine = "# Mine.\r\n[profiles.mine]\r\ntools = []";
    let home = Home::with(mine);
    assert_fails(home.run(&["init", "plant"]), &["--append"]);
    assert_has(home.run(&["init", "plant", "--print"]).stdout, &["[profiles.ops-analyst]"]);
    assert!(home.read("creel.toml") == mine && !home.path("import").exists());
    assert_eq!(home.run(&["init", "plant", "--append"]).code, 0);
    assert!(home.read("creel.toml").starts_with(&format!("{mine}\r\n")));

    let clashing = "[profiles.ops-analyst]\ntools = []\n";
    let home = Home::with(clashing);
    assert_fails(home.run(&["init", "plant", "--append"]), &["same tables"]);
    assert_eq!(home.read("creel.toml"), clashing);
}

#[test]
fn demo_data_is_never_mixed_into_data_that_is_there() {
    for home in [bare(), demo()] {
        let before = (status(&home), home.read("creel.toml"));
        assert_fails(home.run(&["init", "plant"]), &["set up already", "no demo data was added"]);
        assert_eq!((status(&home), home.read("creel.toml")), before);
    }
}

#[test]
fn a_gateway_with_no_other_agent_is_hardened_as_a_whole() {
    let home = initialised(&["--no-demo"]);
    let own = json!({ "tools": { "profile": "coding", "deny": ["mine"] }, "gateway": { "bind": "tailnet" } });
    let config = connected(&home, own);
    let (agents, tools) = (&config["agents"]["entries"], &config["tools"]);
    assert_eq!(
        Vec::from_iter(agents.as_object().unwrap().keys()),
        ["ops-analyst", "readonly-summarizer"]
    );
    assert_eq!(agents["readonly-summarizer"]["tools"]["allow"], json!(["creel__kb_search"]));
    assert_eq!(agents["ops-analyst"]["tools"]["allow"].as_array().unwrap().len(), 5);
    assert_eq!(
        json!([tools["profile"], tools["alsoAllow"], tools["deny"][0]]),
        json!(["minimal", ["creel__*"], "mine"])
    );
    assert_eq!(
        json!([config["gateway"]["bind"], config["agents"]["ownership"]]),
        json!(["tailnet", "explicit"])
    );

    home.write(OPENCLAW, config.to_string().replace(r#"["creel__kb_search"]"#, r#"["exec"]"#));
    assert_has(
        home.run(&["doctor", "--mock"]).stdout,
        &["readonly-summarizer.tools.allow` is not set as it must be"],
    );
}

#[test]
fn an_assistant_that_is_in_use_keeps_its_tools_and_its_channels() {
    for own in [json!({ "channels": {} }), json!({ "agents": { "entries": { "main": {} } } })] {
        let home = initialised(&["--no-demo"]);
        let config = connected(&home, own);
        assert_eq!(config["agents"]["entries"]["main"], json!({ "default": true }));
        assert_eq!(config["agents"]["entries"]["ops-analyst"]["tools"]["exec"]["security"], "deny");
        assert_eq!(config["tools"], json!({ "toolSearch": false }));
        assert_has(home.read("creel.toml"), &["main = \"agent\"", "ops-analyst = \"ops-analyst\""]);
    }
}

#[test]
fn agents_that_it_cannot_confine_are_refused_and_left_as_they_are() {
    let home = initialised(&["--no-demo"]);
    for (config, cause) in [
        ("{ agents: { list: [{ id: 'main' }] } }", "openclaw doctor --fix"),
        ("{ agents: { $include: 'agents.json' } }", "$include"),
        (
            "{ agents: { entries: { 'ops-analyst': { tools: { alsoAllow: ['exec'] } } } } }",
            "widens",
        ),
    ] {
        home.write(OPENCLAW, config);
        assert_fails(home.run(&["connect", "openclaw"]), &[cause]);
        assert_eq!(home.read(OPENCLAW), config);
    }
}
