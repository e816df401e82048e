//! `creel connect` for the clients that start Creel themselves.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Home, assert_has, fake_token};

const CURSOR: &str = "../user/.cursor/mcp.json";
const CODEX: &str = "../user/.codex/config.toml";
const CLAUDE_SETTINGS: &str = "../user/.claude/settings.json";

fn json_at(home: &Home, file: &str) -> Value {
    serde_json::from_str(&home.read(file)).unwrap()
}

fn backups(home: &Home, file: &str) -> Vec<String> {
    let entries = fs::read_dir(home.path(file).parent().unwrap()).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let backups = paths.filter(|path| path.extension().is_some_and(|it| it == "bak"));
    backups.map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn each_client_gets_an_entry_where_it_looks_and_no_secret() {
    let token = fake_token();
    let home = Home::new()
        .env("OPENCLAW_GATEWAY_URL", "ws://127.0.0.1:9")
        .env("OPENCLAW_GATEWAY_TOKEN", &token);
    let compact = json!(["--profile", "compact"]);
    for (client, file, key, arguments) in [
        ("claude-code", ".claude.json", "mcpServers", json!([])),
        ("claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers", json!([])),
        ("cursor", ".cursor/mcp.json", "mcpServers", compact.clone()),
        ("vscode", ".config/Code/User/mcp.json", "servers", compact),
    ] {
        assert_has(home.run(&["connect", client]).stdout, &["creel login", "creel doctor"]);
        let file = format!("../user/{file}");
        let entry = &json_at(&home, &file)[key]["creel"];
        assert_eq!(entry["command"], env!("CARGO_BIN_EXE_creel"));
        assert_eq!(entry["args"], arguments);
        assert_eq!(entry["env"]["CREEL_HOME"], home.path("").to_str().unwrap());
        assert!(!home.read(&file).contains(&token));
    }
}

#[test]
fn the_rest_of_the_file_stays_however_it_was_saved() {
    let json = "// Mine.\n{\n\t\"mcpServers\": {\n\t\t\"other\": { \"command\": \"x\" }, /* keep */\n\t},\n}\n";
    let toml = "# Mine.\nmodel = \"x\" # keep\n\n[mcp_servers.other]\ncommand = \"x\"\n";
    let inline = "# Mine.\nmcp_servers = { other = { command = \"x\" } } # keep\n";
    for (client, file, text) in
        [("cursor", CURSOR, json), ("codex", CODEX, toml), ("codex", CODEX, inline)]
    {
        for text in [text.into(), text.replace('\n', "\r\n"), format!("\u{feff}{text}")] {
            let home = Home::new();
            home.write(file, &text);
            let ran = home.run(&["connect", client]);
            assert_eq!(ran.code, 0, "{ran:?}");
            let edited = home.read(file);
            assert_has(&edited, &["Mine.", "keep", "other", "creel"]);
            let ends = if text.contains('\r') { edited.matches('\n').count() } else { 0 };
            assert_eq!(edited.matches("\r\n").count(), ends, "{edited:?}");
            assert_has(home.run(&["connect", client]).stdout, &["Nothing was changed"]);
            assert_eq!((home.read(file), backups(&home, file)), (edited, vec![text]));
        }
    }
}

#[test]
fn a_repeat_keeps_the_profile_and_what_the_user_added() {
    let home = Home::new();
    let entry = json!({ "command": "/old", "args": ["--profile=read-only"], "env": { "A": "b" } });
    home.write(CURSOR, json!({ "mcpServers": { "creel": entry } }).to_string());
    assert_has(home.run(&["doctor", "--mock"]).stdout, &["/old, which is gone", "connect cursor"]);
    let connect = |options: &[&str]| {
        home.run(&[&["connect", "cursor"], options].concat());
        json_at(&home, CURSOR)["mcpServers"]["creel"].take()
    };
    let entry = connect(&[]);
    assert_eq!(
        (&entry["args"], &entry["env"]["A"]),
        (&json!(["--profile", "read-only"]), &json!("b"))
    );
    assert_eq!(home.run(&["doctor", "--mock"]).code, 0);
    assert_eq!(
        connect(&["--profile=operator", "--mock"])["args"],
        json!(["--profile", "operator", "--mock"])
    );
}

#[test]
fn print_and_mistakes_change_nothing() {
    let home = Home::new();
    assert_has(home.run(&["connect", "codex", "--print"]).stdout, &["mcp_servers.creel.command"]);
    for option in ["--profile=nope", "--hooks", "--agent=main"] {
        assert_eq!(home.run(&["connect", "codex", option]).code, 2);
    }
    assert!(!home.path(CODEX).exists());
    for (client, file, text, cause) in [
        ("cursor", CURSOR, "{\n\"hidden\" ]", "line 2"),
        ("cursor", CURSOR, "[]", "not an object"),
        ("cursor", CURSOR, r#"{"mcpServers":{"creel":{"url":"hidden"}}}"#, "by URL"),
        ("codex", CODEX, "\nkey = hidden", "config.toml:2"),
        ("codex", CODEX, "mcp_servers = 5", "not a table"),
    ] {
        home.write(file, text);
        let ran = home.run(&["connect", client]);
        assert_eq!((ran.code, home.read(file)), (1, text.into()));
        assert!(ran.stderr.contains(cause) && !ran.stderr.contains("hidden"), "{ran:?}");
    }
}

#[test]
fn claude_codes_hooks_join_the_users_own_and_follow_the_profile() {
    let home = Home::new().env("CREEL_CACHE", "/a b/$(c)");
    let own = json!({ "type": "command", "command": "other hook claude-code" });
    let earlier = json!({ "type": "command", "command": "creel hook claude-code" });
    home.write(
        CLAUDE_SETTINGS,
        json!({ "hooks": { "PreToolUse": [{ "hooks": [own, earlier] }] } }).to_string(),
    );
    home.run(&["connect", "claude-code", "--hooks"]);
    home.run(&["connect", "claude-code", "--hooks", "--profile=read-only"]);
    assert_has(home.run(&["connect", "claude-code", "--hooks"]).stdout, &["Nothing was changed"]);
    let hooks = json_at(&home, CLAUDE_SETTINGS)["hooks"].take();
    let [theirs, ours] = hooks["PreToolUse"].as_array().unwrap().as_slice() else {
        panic!("{hooks}")
    };
    assert_eq!(theirs["hooks"], json!([own]));
    let command = ours["hooks"][0]["command"].as_str().unwrap();
    assert_has(command, &["CREEL_CACHE='/a b/$(c)' ", "--profile read-only || exit 2"]);
    assert!(!hooks["UserPromptSubmit"].to_string().contains("exit 2"));
}
