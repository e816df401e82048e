//! Rules and guards on the commands, paths and destinations of a call.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::claude_code::{before, hook, verdict};
use crate::support::{Home, assert_has};

fn judge(home: &Home, tool: &str, input: Value) -> &'static str {
    let mut event = before(tool, input);
    event["cwd"] = home.path("../work").to_str().into();
    verdict(&hook(home, &event))
}

fn shell(home: &Home, command: &str) -> &'static str {
    judge(home, "Bash", json!({ "command": command }))
}

fn with_rule(rule: &str) -> Home {
    Home::with(&format!("[policy.defaults]\nguards = []\nrules = [{{ {rule} }}]"))
}

#[test]
fn the_guards_are_on_by_default_and_leave_ordinary_work_alone() {
    let (home, bare) = (Home::with(""), Home::with("policy.defaults.guards = []"));
    for (command, expected) in [
        ("rm -rf build && cargo test", "allow"),
        ("cat $CREEL/README.md ../creel/creel.toml", "allow"),
        ("git reset --hard", "ask"),
        ("cat ~/.ssh/id_ed25519", "ask"),
        ("cat ../creel/keys.json", "deny"),
        ("echo > ../creel/creel.toml", "deny"),
        ("mv ~/.claude /tmp", "deny"),
        ("rm -r .claude", "deny"),
        ("mkdir .claude && cp a examples/openclaw.json", "allow"),
        ("creel approve 1", "deny"),
    ] {
        assert_eq!(
            (shell(&home, command), shell(&bare, command)),
            (expected, "allow"),
            "{command}"
        );
    }
    assert_eq!(judge(&home, "Read", json!({ "file_path": ".env" })), "ask");
    assert_eq!(
        judge(&home, "Write", json!({ "file_path": ".claude/settings.local.json" })),
        "deny"
    );
}

#[test]
fn powershell_may_make_the_hooks_folder_but_not_change_them() {
    let home = Home::with("");
    for (command, expected) in [
        ("New-Item -ItemType Directory -Force .claude", "allow"),
        ("New-Item -ItemType SymbolicLink .claude -Value other", "deny"),
        (r"copy x.json ~\.claude\settings.json", "deny"),
        (r"cp -Path x.json -Destination ~\.claude\settings.json", "deny"),
        (r"move ~\.claude\settings.json old.json", "deny"),
        (r"Rename-Item ~\.claude\settings.json old.json", "deny"),
        (r"ni ~\.claude\settings.json -Force", "deny"),
    ] {
        let verdict = judge(&home, "PowerShell", json!({ "command": command }));
        assert_eq!(verdict, expected, "{command}");
    }
}

#[test]
fn a_path_is_bound_through_links_and_folders_above_it() {
    let home = with_rule("paths = ['~/finance/**', '*.pem'], action = 'deny'");
    home.write("../elsewhere/a.csv", "");
    home.write("../user/notes", "");
    symlink(home.path("../elsewhere"), home.path("../user/finance")).unwrap();
    symlink(home.path("../user/finance/a.csv"), home.path("../work/plain.csv")).unwrap();
    for path in ["plain.csv", "../elsewhere/a.csv", "deep/in/A.PEM"] {
        assert_eq!(judge(&home, "Read", json!({ "file_path": path })), "deny", "{path}");
    }
    assert_eq!(judge(&home, "Grep", json!({ "path": ".." })), "deny");
    assert_eq!(judge(&home, "Read", json!({ "file_path": "~/finances" })), "allow");
}

#[test]
fn what_cannot_be_worked_out_is_asked_about_where_a_rule_could_apply() {
    let home = with_rule("commands = ['git push --force'], action = 'deny'");
    for (command, expected) in [
        ("$(cat next) push -f", "ask"),
        ("git push '", "ask"),
        ("echo $(date) git push -f", "allow"),
    ] {
        assert_eq!(shell(&home, command), expected, "{command}");
    }
}

#[test]
fn an_exception_is_not_met_by_a_link_that_only_looks_like_it() {
    let home = with_rule(
        "destinations = ['*'], unless.destinations = ['*.example.com', '*@example.com', 'example.org/docs/*'], action = 'deny'",
    );
    for (url, expected) in [
        ("https://www.example.com/a", "allow"),
        ("https://example.org/docs/a", "allow"),
        ("https://example.net/?.example.com", "deny"),
        ("https://example.net/@example.com", "deny"),
        ("https://www.example.com@example.net", "deny"),
        ("https://example.org/docs/../up", "deny"),
    ] {
        assert_eq!(judge(&home, "WebFetch", json!({ "url": url })), expected, "{url}");
    }
}

#[test]
fn a_command_that_is_too_large_to_judge_is_refused() {
    let home = Home::with("");
    for command in ["echo a; ".repeat(125_000), "$(".repeat(10_000) + &")".repeat(10_000)] {
        assert_eq!(shell(&home, &command), "deny");
    }
}

#[test]
fn explain_shows_the_facts_and_a_command_in_a_job_is_a_command() {
    let home = with_rule("commands = ['curl'], action = 'deny'");
    let payload = json!({ "kind": "command", "argv": ["sh", "-c", "curl -o out example.com"] });
    let job =
        json!({ "name": "a", "schedule": { "kind": "every", "everyMs": 1 }, "payload": payload });
    let said = home.run(&["policy", "explain", "openclaw_cron_add", &job.to_string()]).stdout;
    assert_has(said, &["deny", "it runs `curl", "work/out (write)", "goes to    example.com"]);
}

#[test]
fn labels_and_matchers_that_would_do_nothing_are_refused() {
    for (config, words) in [
        ("[[labels]]\ntools = ['agent/bash']", "`Bash`"),
        ("[[labels]]\ntools = ['agent/Read']\npaths = ['filepath']", "`file_path`"),
        ("[[labels]]\nuntrusted = true", "need `tools`"),
        ("[[policy.defaults.rules]]\npaths = ['$HOME/a']\naction = 'deny'", "`~`"),
        ("[[policy.defaults.rules]]\ncommands = ['a && b']\naction = 'deny'", "shell syntax"),
        (
            "[[policy.defaults.rules]]\nmethods = ['cron.add']\narguments.'payload.knid' = 'a'\naction = 'deny'",
            "`payload.kind`",
        ),
        (
            "[[policy.defaults.rules]]\nmethods = ['cron.add']\narguments.payload.kind = 'a'\naction = 'deny'",
            "quote a name",
        ),
        ("policy.defaults.guards = ['secret-file']", "`secret-files`"),
    ] {
        let ran = Home::with(config).run(&["--mock", "call", "openclaw_health"]);
        assert_eq!(ran.code, 1, "{config}");
        assert_has(ran.stderr, &["creel.toml:", words]);
    }
}

#[test]
fn a_rule_on_a_links_path_binds_that_path_alone_in_any_spelling() {
    let home = with_rule("destinations = ['example.com/evil/*'], action = 'deny'");
    for path in ["evil/a...b", "a/../evil/x", "%65vil/x"] {
        assert_eq!(shell(&home, &format!("curl https://www.example.com/{path}")), "deny", "{path}");
    }
    assert_eq!(shell(&home, "git clone https://example.com/good/x"), "allow");
}

#[test]
fn an_exception_for_a_command_is_read_narrowly() {
    let home = with_rule(
        "commands = ['npm publish'], unless.commands = ['npm publish --dry-run'], action = 'deny'",
    );
    for (flags, expected) in
        [("--dry-run", "allow"), ("--dry-run=false", "deny"), ("--dry-run --no-dry-run", "deny")]
    {
        assert_eq!(shell(&home, &format!("npm publish {flags}")), expected, "{flags}");
    }
}

#[test]
fn each_rule_with_conditions_has_its_whole_rate() {
    let rule = |matcher| format!("[[policy.defaults.rules]]\n{matcher}\nrate = '2/h'\n");
    let matchers = [
        "commands = ['git push']",
        "commands = ['npm publish']",
        "tools = ['openclaw_cron_list']\narguments.includeDisabled = true",
    ];
    let home = Home::with(&matchers.map(rule).concat());
    for command in ["git push", "npm publish"] {
        let event = before("Bash", json!({ "command": command }));
        assert_eq!([(); 3].map(|()| hook(&home, &event).code), [0, 0, 2], "{command}");
    }
    let list = ["--mock", "call", "openclaw_cron_list", r#"{"includeDisabled":true}"#];
    assert_eq!([(); 3].map(|()| home.run(&list).code), [0, 0, 1]);
}

#[test]
fn openclaws_file_is_guarded_wherever_its_variables_put_it() {
    for (variable, file) in
        [("OPENCLAW_STATE_DIR", "/srv/claw/openclaw.json"), ("OPENCLAW_CONFIG_PATH", "/srv/claw")]
    {
        let write = |home| judge(&home, "Write", json!({ "file_path": file }));
        assert_eq!(write(Home::with("").env(variable, "/srv/claw")), "deny", "{variable}");
        assert_eq!(write(Home::with("")), "allow");
    }
}
