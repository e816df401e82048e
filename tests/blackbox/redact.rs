//! `creel redact`, and an agent's work on a file that holds a secret.

use serde_json::{Value, json};

use crate::claude_code::{before, hook};
use crate::support::{Home, assert_has, fake_token};

const SETTINGS: &str = "db:\n  password: periwinkle\n  port: 5432\n";
const SHOWN: &str = "db:\n  password: [REDACTED:sensitive-key]\n  port: 5432\n";

fn in_work(home: &Home, mut event: Value) -> Value {
    event["cwd"] = home.path("../work").to_str().into();
    event
}

fn home_with_settings(config: &str) -> Home {
    let home = Home::with(config);
    home.write("../work/app.yaml", SETTINGS);
    home
}

#[test]
fn it_shows_what_a_model_sees_and_names_each_rule() {
    let home = home_with_settings("");
    home.write("../work/app.yaml", format!("{SETTINGS}# {}\n", fake_token()));
    let ran = home.run(&["redact", "app.yaml"]);
    assert_eq!((ran.code, ran.stdout), (0, format!("{SHOWN}# [REDACTED:github-token]\n")));
    assert_has(ran.stderr, &["line 2: sensitive-key", "line 4: github-token"]);

    let checked = home.run(&["redact", "--check", "app.yaml"]);
    assert_eq!((checked.code, &*checked.stdout), (1, ""));
    home.write("../work/app.yaml", SHOWN);
    assert_eq!(home.run(&["redact", "--check", "app.yaml"]).code, 0);
    assert_has(home.run(&["redact", "absent.yaml"]).stderr, &["absent.yaml"]);
}

#[test]
fn a_file_as_windows_saves_it_is_masked_alike() {
    let (home, text) = (Home::with(""), format!("\u{feff}{}", SETTINGS.replace('\n', "\r\n")));
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), wide] {
        home.write("../work/app.yaml", bytes);
        assert_eq!(home.run(&["redact", "app.yaml"]).stdout, SHOWN.replace('\n', "\r\n"));
    }
}

#[test]
fn only_a_write_that_would_lose_the_secret_is_refused() {
    let home = home_with_settings("");
    let run = |tool, input| hook(&home, &in_work(&home, before(tool, input)));
    let write = |path, content| run("Write", json!({ "file_path": path, "content": content }));
    let shell = |command: String| run("Bash", json!({ "command": command }));
    home.write("../work/copy", SHOWN);
    for elsewhere in ["ssh prod.invalid 'cat > a'", "kubectl apply -f -", "cat > $FILE"] {
        assert_eq!(shell(format!("{elsewhere} <<E\n{SHOWN}E")).code, 2, "{elsewhere}");
    }
    assert_eq!(run("mcp__a__write", json!({ "path": "a", "content": SHOWN })).code, 2);
    for ran in [
        write("app.yaml", SHOWN),
        shell(format!("cat > $PWD/app.yaml <<E\n{SHOWN}E")),
        shell("mv copy app.yaml".into()),
    ] {
        assert_eq!(ran.code, 2);
        assert_has(ran.stderr, &["POLICY_DENIED", "the secret on line 2", "app.yaml"]);
    }
    let edit = json!({ "file_path": "app.yaml", "old_string": "5432", "new_string": "6432" });
    for ran in [
        write("notes.md", SHOWN),
        write("app.yaml", "db:\n  password: ${DB_PASSWORD}\n"),
        run("Edit", edit),
        run("Grep", json!({ "pattern": "[REDACTED:sensitive-key]" })),
        shell("sed 's/password: .*/password: ***/' app.yaml".into()),
        shell("git add app.yaml && git commit -m 'Show [REDACTED:jwt] in place of a token'".into()),
    ] {
        assert_eq!((ran.code, &*ran.stdout), (0, ""), "{ran:?}");
    }
}

#[test]
fn a_prompt_that_attaches_a_secret_is_turned_back() {
    let home = home_with_settings("");
    let ask = |text: &str| {
        let event = json!({ "hook_event_name": "UserPromptSubmit", "prompt": text });
        hook(&home, &in_work(&home, event))
    };
    assert_has(ask("What is in @app.yaml?").stderr, &["holds a secret on line 2"]);
    assert_eq!(ask("What is in app.yaml, me@app.yaml?").code, 0);
}

#[test]
fn an_error_that_holds_a_secret_stops_the_turn() {
    let home = Home::with("");
    let fail = |error: String| {
        let mut event = before("mcp__other__fail", json!({}));
        (event["hook_event_name"], event["error"]) = ("PostToolUseFailure".into(), error.into());
        hook(&home, &event);
        event["hook_event_name"] = "PostToolBatch".into();
        hook(&home, &event)
    };
    assert_eq!(fail(fake_token()).json()["continue"], false);
    assert_eq!(fail("No such table.".into()).stdout, "");
}
