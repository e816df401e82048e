//! Who can use `creel console`. Its pages are tried in a browser, in tests/e2e/console.test.js.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Home, Web, assert_has};

#[test]
fn only_the_link_opens_it_once_from_its_own_site_and_a_pipe_cannot_approve() {
    let home = Home::with(
        r#"policy.defaults.rules = [{ tools = ["openclaw_cron_status"], action = "ask" }]"#,
    )
    .env("OPENCLAW_MOCK", 1);
    let mut server =
        home.command(&["console"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let link = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (url, key) = link.split_once("/#key=").unwrap();
    let web = Web::of(server, url.into());
    let open =
        |key: &str, headers: &[_]| web.ask("POST", "/api/open", headers, &json!({ "key": key }));
    let job = |name: &str, bearer: &str, body: Value| {
        web.ask(
            "POST",
            &format!("/api/{name}"),
            &[("authorization", &format!("Bearer {bearer}"))],
            &body,
        )
    };

    for credential in
        [home.token(&["--bearer"]), home.token(&["--profile", "operator"]), String::new()]
    {
        assert_eq!(
            [open(&credential, &[]).status, job("approvals", &credential, json!({})).status],
            [401; 2]
        );
    }
    for foreign in [("origin", "http://localhost:1"), ("origin", "null"), ("host", "other.test")] {
        assert_eq!(open(key, &[foreign]).status, 403);
    }
    let opened: Value = open(key, &[("origin", url)]).body.parse().unwrap();
    assert_eq!(open(key, &[]).status, 401);
    assert_has(
        web.get("/").headers["content-security-policy"].to_str().unwrap(),
        &["default-src 'none'", "frame-ancestors 'none'"],
    );

    let session = opened["session"].as_str().unwrap();
    home.call("openclaw_cron_status", json!({}));
    let id =
        job("approvals", session, json!({})).body.parse::<Value>().unwrap()["waiting"][0]["id"]
            .take();
    let answer = |approve| job("answer", session, json!({ "id": id, "approve": approve }));
    assert_has(answer(true).body, &["in a terminal"]);
    assert_eq!([answer(false).status, answer(false).status], [200, 409]);
    assert_eq!(home.audit("approval")[0]["answeredIn"], "console");
}
