//! `creel login`.

use serde_json::json;

use crate::support::{Gateway, Home, Ran, SECRET_PROMPT, assert_has, on_a_terminal};

fn login(home: &Home, secret: &str, arguments: &str) -> Ran {
    home.write("../work/secret", secret);
    home.shell(&format!("creel login {arguments} < secret")).output().unwrap().into()
}

#[test]
fn a_token_typed_at_a_terminal_is_saved_and_never_shown() {
    let (gateway, home) = (Gateway::start(), Home::new());
    let shown =
        on_a_terminal(home.command(&["login", &gateway.url]), SECRET_PROMPT, &gateway.token);
    assert_has(&shown, &["Saved as `default`", "answers"]);
    assert!(!shown.contains(&gateway.token), "{shown}");
    assert_eq!(home.call("openclaw_cron_list", json!({})).code, 0);
}

#[test]
fn a_token_is_read_from_a_file_as_people_save_it() {
    let (gateway, home) = (Gateway::start(), Home::new());
    let saved = format!("\u{feff}{}\r\n\r\n", gateway.token);
    let ran = login(&home, &saved, &format!("{} --instance work", gateway.url));
    assert_has(ran.stdout, &["Saved as `work`", "answers"]);
}

#[test]
fn a_login_that_does_not_work_says_why_at_once() {
    let (gateway, home) = (Gateway::start(), Home::new());
    let fails = |secret: &str, url: &str, words: &[&str]| {
        let ran = login(&home, secret, url);
        assert_eq!(ran.code, 1, "{ran:?}");
        assert_has(ran.stderr, words);
    };
    fails("anything", "localhost:18789", &["must start with ws://"]);
    fails("not-the-token", &gateway.url, &["does not work yet", "AUTH_TOKEN_MISMATCH"]);
    gateway.mock.gate.lock().approved = false;
    fails(&gateway.token, &gateway.url, &["openclaw devices approve"]);
}

#[test]
fn the_mock_stands_in_for_a_tls_gateway_too_and_nothing_is_saved() {
    let home = Home::new();
    assert_has(
        login(&home, "anything", "wss://gateway.test --mock").stdout,
        &["Not saved. The mock answers"],
    );
    assert!(!home.path("credentials.json").exists());
}
