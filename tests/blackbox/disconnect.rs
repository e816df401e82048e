//! `creel disconnect`, and `creel connect` beside a file's owner.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Home, assert_has};

const CLAUDE: &str = "../user/.claude.json";
const SETTINGS: &str = "../user/.claude/settings.json";
const OPENCLAW: &str = "../user/.openclaw/openclaw.json";

const SERVERS: &str =
    "\u{feff}{\r\n\t\"mcpServers\": { \"other\": {\"command\":\"x\"} } // Mine.\r\n}";
const HOOKS: &str = r#"{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"other hook claude-code"}]}]}}"#;
const GATEWAY: &str =
    "{ tools: { profile: 'minimal' }, plugins: { allow: ['other'], deny: ['creel', 'bad'] } }";

fn run(home: &Home, words: &str) -> String {
    let ran = home.run(&Vec::from_iter(words.split(' ')));
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

fn edit(home: &Home, file: &str, change: impl FnOnce(&mut Value)) {
    let mut value = home.read(file).parse().unwrap();
    change(&mut value);
    home.write(file, value.to_string());
}

#[test]
#[cfg(target_os = "linux")]
fn each_file_is_again_as_it_was_or_is_gone_if_there_was_none() {
    for (client, file, text) in [
        ("claude-code", CLAUDE, SERVERS),
        ("claude-code --hooks", SETTINGS, HOOKS),
        ("claude-desktop", "../user/.config/Claude/claude_desktop_config.json", SERVERS),
        (
            "codex",
            "../user/.codex/config.toml",
            "# Mine.\r\nmodel = 'x'\r\n[mcp_servers.other]\r\ncommand = 'x'",
        ),
        ("cursor", "../user/.cursor/mcp.json", ""),
        ("vscode", "../user/.config/Code/User/mcp.json", "{}"),
        ("openclaw", OPENCLAW, GATEWAY),
    ] {
        let (home, name) = (Home::new(), client.split(' ').next().unwrap());
        if name != "openclaw" {
            run(&home, &format!("connect {client}"));
            run(&home, &format!("disconnect {name}"));
            assert!(!home.path(file).exists(), "{client}");
        }
        home.write(file, text);
        fs::set_permissions(home.path(file), Permissions::from_mode(0o644)).unwrap();
        run(&home, &format!("connect {client}"));
        run(&home, &format!("connect {client} --mock"));
        assert_has(home.read(file), &["creel"]);
        home.configure("this is not TOML");
        assert_has(run(&home, &format!("disconnect {name}")), &["Took Creel out of"]);
        assert_eq!(home.read(file), text);
        assert_eq!(home.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o644);
        assert_has(run(&home, &format!("disconnect {name}")), &["is not connected"]);
    }
}

#[test]
fn what_was_changed_since_stays_with_or_without_a_record_of_the_connection() {
    for has_record in [true, false] {
        let home = Home::new();
        home.write(SETTINGS, HOOKS);
        home.write(OPENCLAW, r#"{"plugins":{"allow":["other"]}}"#);
        run(&home, "connect claude-code --hooks");
        run(&home, "connect openclaw");
        edit(&home, CLAUDE, |it| it["mcpServers"]["new"] = json!({ "command": "y" }));
        edit(&home, CLAUDE, |it| it["mcpServers"]["creel"]["env"]["MINE"] = "1".into());
        edit(&home, SETTINGS, |it| it["theme"] = "dark".into());
        edit(&home, OPENCLAW, |it| {
            it["plugins"]["allow"].as_array_mut().unwrap().push("new".into())
        });
        if !has_record {
            fs::remove_file(home.path("connections.json")).unwrap();
        }
        run(&home, "disconnect claude-code");
        run(&home, "disconnect openclaw");

        let value = |file| home.read(file).parse::<Value>().unwrap();
        assert_eq!(value(CLAUDE), json!({ "mcpServers": { "new": { "command": "y" } } }));
        assert_eq!(
            value(SETTINGS),
            json!({ "hooks": HOOKS.parse::<Value>().unwrap()["hooks"], "theme": "dark" })
        );
        assert_eq!(value(OPENCLAW)["plugins"]["allow"], json!(["other", "new"]));
        assert!(
            !home.read(OPENCLAW).contains("creel") && !home.path("openclaw-credential").exists()
        );
    }
}

#[test]
fn a_file_is_read_as_its_owner_reads_it() {
    let home = Home::new();
    let start = r#"{"cut":"a\ud83d","whole":"\ud83d\ude00 \\ud83d","mcpServers":{"a":1},"#;
    home.write(CLAUDE, format!(r#"{start}"mcpServers":{{}}}}"#));
    run(&home, "connect claude-code");
    let text = home.read(CLAUDE);
    assert_has(&text, &[r#""a\ud83d""#, r#""\ud83d\ude00 \\ud83d""#]);
    let value: Value = text.replace(r#"a\ud83d"#, "").parse().unwrap();
    assert_eq!(value["mcpServers"]["creel"]["command"], home.binary);
}

#[test]
fn a_save_by_the_owner_during_connect_is_kept() {
    let (home, lock) = (Home::new(), "../user/.claude.json.lock");
    home.write(CLAUDE, "{}");
    fs::create_dir(home.path(lock)).unwrap();
    let mut connecting = home
        .command(&["connect", "claude-code"])
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    // By now it has read the file, and waits for the owner.
    crate::support::eventually(|| home.path("connections.json").exists().then_some(()));
    home.write(CLAUDE, r#"{"saved":true}"#);
    fs::remove_dir(home.path(lock)).unwrap();
    assert!(connecting.wait().unwrap().success());
    assert_has(home.read(CLAUDE), &["saved", "creel"]);
    run(&home, "disconnect claude-code");
    assert_eq!(home.read(CLAUDE), r#"{"saved":true}"#);
}

#[test]
fn the_plugin_runs_the_host_on_the_urls_port_unless_the_operator_does() {
    let home = Home::new();
    home.write(OPENCLAW, "{}");
    let start = || {
        home.read(OPENCLAW).parse::<Value>().unwrap()["plugins"]["entries"]["creel"]["config"]["start"].take()
    };
    run(&home, "connect openclaw --url http://127.0.0.1:4000");
    assert_eq!(start()["command"], json!([home.binary, "--http", "--http-port=4000"]));
    assert_has(run(&home, "connect openclaw --start false"), &["`creel --http --http-port=4000`"]);
    run(&home, "connect openclaw");
    assert_eq!(start(), false);
    assert_eq!(home.run(&["connect", "openclaw", "--start=true", "--url=https://a.test"]).code, 2);
}

#[test]
fn the_users_own_entry_is_put_back_and_a_file_that_has_changed_stays_private() {
    let (home, own) = (Home::new(), r#"{"mcpServers":{"creel":{"command":"creel"}}}"#);
    home.write(CLAUDE, own);
    run(&home, "connect claude-code");
    run(&home, "disconnect claude-code");
    assert_eq!(home.read(CLAUDE), own);

    run(&home, "connect claude-code");
    edit(&home, CLAUDE, |it| it["secret"] = "a".into());
    run(&home, "disconnect claude-code");
    assert_eq!(home.path(CLAUDE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
