//! `creel login` and `creel logout`.

use serde_json::json;

use crate::support::{Gateway, Home, Ran, SECRET_PROMPT, Site, assert_has, on_a_terminal};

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

#[test]
fn logout_forgets_one_gateway_and_its_device_token() {
    let (one, other, home) = (Gateway::start(), Gateway::start(), Home::new());
    login(&home, &one.token, &one.url);
    login(&home, &other.token, &format!("{} --instance work", other.url));
    assert_has(home.run(&["logout", "--instance", "wrok"]).stderr, &["default, work"]);
    assert_has(home.run(&["logout"]).stdout, &["Forgot `default`", "openclaw devices remove"]);
    let stored: serde_json::Value = home.read("credentials.json").parse().unwrap();
    assert_eq!(stored["deviceTokens"].as_object().unwrap().len(), 1);
    assert!(!stored.to_string().contains(&one.token));
    assert_has(home.run(&["logout"]).stdout, &["Forgot `work`"]);
    assert_has(home.call("openclaw_cron_list", json!({})).stdout, &["No gateway is configured"]);
}

#[test]
fn a_login_proxy_is_named_and_gets_the_headers_that_are_listed_for_it_alone() {
    let redirect = |_: &str| Site::response(302, "location: https://login.test/\r\n", "");
    let (proxy, other, home) = (Site::start(redirect), Site::start(redirect), Home::new());
    let [url, other_url] = [&proxy, &other].map(|it| it.origin.replace("http", "ws"));
    assert_has(login(&home, "a-token", &url).stderr, &["302", "login proxy", "gateway.headers"]);

    home.configure(&format!("gateway.headers.{url:?}.x-access = {{ secret = \"access\" }}"));
    assert_has(login(&home, "a-token", &url).stderr, &["creel secret set access"]);
    home.shell("echo limpet-shell | creel secret set access").output().unwrap();
    for url in [url, other_url] {
        login(&home, "a-token", &url);
    }
    assert_has(proxy.seen().concat(), &["x-access: limpet-shell"]);
    assert!(!other.seen().concat().contains("limpet"));
}
