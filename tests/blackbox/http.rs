//! Streamable HTTP, and who may use it.

use serde_json::json;

use crate::support::{Era, Home, Web, assert_has, eventually};

const ROGUE: &str = "components.rogue.source = \"rogue.wasm\"\n";

#[test]
fn every_revision_with_sessions_is_served() {
    let web = Web::start(&Home::new(), &["--mock", "--no-auth"]);
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let request = |method, params| Era::Sessions.request(1, method, params, &json!({}));
        let greeted = web.post(&[], &request("initialize", Era::greeting(version, &json!({}))));
        assert_eq!(greeted.reply().0["result"]["protocolVersion"], version);
        let session = [
            ("mcp-session-id", greeted.headers["mcp-session-id"].to_str().unwrap()),
            ("mcp-protocol-version", version),
        ];
        web.post(&session, &json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        assert_eq!(
            web.post(&session, &request("tools/call", json!({ "name": "openclaw_cron_list" })))
                .reply()
                .json()["total"],
            1
        );
    }
}

#[test]
fn a_bearer_is_generated_kept_and_required() {
    let home = Home::new();
    let web = Web::start(&home, &["--mock"]);
    let bearer = home.token(&["--bearer"]);
    let refused = web.request(&[], "tools/list", json!({}));
    assert_eq!(
        (refused.status, refused.headers["www-authenticate"].to_str().unwrap()),
        (401, r#"Bearer realm="creel""#)
    );
    assert_eq!(web.call(&bearer[1..], "openclaw_cron_list", json!({})).status, 401);
    assert_eq!(home.audit("login-failed").len(), 2);
    assert_eq!(web.get("/health").body, r#"{"ok":true}"#);

    drop(web);
    assert_eq!(
        Web::start(&home, &["--mock"])
            .call(&bearer, "openclaw_cron_list", json!({}))
            .reply()
            .code(),
        "OK"
    );
}

#[test]
fn the_bearer_from_the_environment_stands_for_the_served_profile() {
    let home = Home::new().env("OPENCLAW_HTTP_BEARER", "from-the-environment");
    let web = Web::start(&home, &["--mock", "--profile", "read-only"]);
    assert_eq!(
        web.call("from-the-environment", "openclaw_cron_remove", json!({ "id": "x" }))
            .reply()
            .code(),
        "TOOL_NOT_ALLOWED"
    );
}

#[test]
fn foreign_origins_and_hosts_are_refused_unless_listed() {
    let config =
        "http = { allowed-hosts = [\"proxy.test\"], allowed-origins = [\"https://app.test\"] }";
    let status = |web: &Web, header| web.request(&[header], "tools/list", json!({})).status;
    let headers = [
        ("origin", "https://app.test"),
        ("host", "proxy.test"),
        ("origin", "https://other.test"),
        ("host", "other.test"),
    ];
    let (strict, lenient) = (Web::start(&Home::new(), &["--no-auth"]), Home::with(config));
    assert_eq!(headers.map(|header| status(&strict, header)), [403; 4]);
    let lenient = Web::start(&lenient, &["--no-auth"]);
    assert_eq!(headers.map(|header| status(&lenient, header)), [200, 200, 403, 403]);
}

#[test]
fn no_auth_is_refused_off_loopback() {
    let ran =
        Home::new().run(&["--http", "--http-host", "0.0.0.0", "--http-port", "0", "--no-auth"]);
    assert_eq!(ran.code, 1);
    assert_has(ran.stderr, &["loopback alone"]);
}

#[test]
fn a_token_names_its_profile_and_stops_working_when_expired_revoked_or_foreign() {
    let home = Home::new();
    let web = Web::start(&home, &["--mock"]);
    let token = home.token(&["--profile", "read-only", "--ttl", "none"]);
    assert_eq!(
        web.call(&token, "openclaw_cron_remove", json!({ "id": "x" })).reply().code(),
        "TOOL_NOT_ALLOWED"
    );
    let mut on_stdio = crate::support::Client::start(
        {
            let mut command = home.command(&["--mock"]);
            command.env("CREEL_TOKEN", &token);
            command
        },
        Era::Sessions,
        false,
    );

    home.token(&["--revoke", &token]);
    assert_has(
        on_stdio.call("openclaw_cron_list", json!({})).text(),
        &["POLICY_DENIED", "revoked"],
    );
    let expired = home.token(&["--profile", "operator", "--ttl", "0s"]);
    let foreign = Home::new().token(&["--profile", "operator"]);
    for (token, cause) in
        [(&token, "revoked"), (&expired, "expired"), (&foreign, "not one that this Creel issued")]
    {
        let response = web.call(token, "openclaw_cron_list", json!({}));
        assert_eq!(response.status, 401);
        assert_has(response.body, &[cause]);
    }
    assert_has(
        home.env("CREEL_TOKEN", foreign).run(&["tools"]).stderr,
        &["CREEL_TOKEN was refused"],
    );
}

#[test]
fn callers_never_share_an_instance_or_a_held_result() {
    let home = Home::with(&format!("{ROGUE}policy.defaults.max-result = \"2KiB\""));
    let web = Web::start(&home, &[]);
    let [one, two] =
        ["one", "two"].map(|agent| home.token(&["--profile", "operator", "--agent", agent]));
    let seen =
        [&one, &one, &two].map(|token| web.call(token, "remember", json!({})).reply().json());
    assert_eq!(
        seen,
        [(0, "one"), (1, "one"), (0, "two")]
            .map(|(calls, agent)| json!({ "calls": calls, "agent": agent }))
    );

    web.call(&one, "count", json!({ "to": 2000 }));
    let again =
        json!({ "to": 2000, "_view": { "result": home.audit("call").pop().unwrap()["trace"] } });
    assert_eq!(
        [&one, &two].map(|token| web.call(token, "count", again.clone()).reply().code().to_owned()),
        ["OK", "UNAVAILABLE"]
    );
}

#[test]
fn shutting_down_lets_a_call_in_flight_finish() {
    let home = Home::with(&format!("{ROGUE}components.rogue.limits.timeout = \"2s\""));
    let mut web = Web::start(&home, &[]);
    let bearer = home.token(&["--bearer"]);
    let reply = std::thread::scope(|scope| {
        let in_flight = scope
            .spawn(|| web.call(&bearer, "misbehave_writing", json!({ "how": "sleep" })).reply());
        eventually(|| home.audit("intent").pop());
        rustix::process::kill_process(
            rustix::process::Pid::from_child(&web.server),
            rustix::process::Signal::TERM,
        )
        .unwrap();
        in_flight.join().unwrap()
    });
    assert_has(reply.text(), &["did not finish within 2s"]);
    assert!(web.server.wait().unwrap().success());
}

#[test]
fn a_callers_idlest_session_makes_room_for_its_newest() {
    let web = Web::start(&Home::with("components.openclaw.enabled = false"), &["--no-auth"]);
    let request = |method, params| Era::Sessions.request(1, method, params, &json!({}));
    let open = || {
        web.post(&[], &request("initialize", Era::greeting("2025-11-25", &json!({})))).headers["mcp-session-id"].clone()
    };
    let ping = |id: &http::HeaderValue| {
        web.post(&[("mcp-session-id", id.to_str().unwrap())], &request("ping", json!({}))).status
    };
    let sessions: Vec<_> = (0..256).map(|_| open()).collect();
    ping(&sessions[0]);
    let newest = open();
    assert_eq!([&sessions[0], &sessions[1], &newest].map(ping), [200, 404, 200]);
}

#[test]
fn a_listed_page_passes_its_preflight_and_any_type_may_be_accepted() {
    let home = Home::with("http.allowed-origins = [\"https://app.test\"]");
    let web = Web::start(&home, &["--mock"]);
    let preflight = |origin| {
        let headers =
            [("origin", origin), ("access-control-request-headers", "authorization,mcp-method")];
        web.ask("OPTIONS", "/mcp", &headers, &json!({}))
    };
    let (listed, other) = (preflight("https://app.test"), preflight("https://other.test"));
    assert_eq!((listed.status, other.status), (204, 401));
    assert_eq!(listed.headers["access-control-allow-headers"], "authorization,mcp-method");
    assert!(!other.headers.contains_key("access-control-allow-origin"));

    let bearer = format!("Bearer {}", home.token(&["--bearer"]));
    let headers = [("authorization", &*bearer), ("origin", "https://app.test"), ("accept", "*/*")];
    let greeting = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": Era::greeting("2025-11-25", &json!({})) });
    let answer = web.ask("POST", "/mcp", &headers, &greeting);
    assert_eq!(answer.status, 200, "{}", answer.body);
    assert_eq!(answer.headers["access-control-allow-origin"], "https://app.test");
    assert_has(
        answer.headers["access-control-expose-headers"].to_str().unwrap(),
        &["mcp-session-id"],
    );
}

#[test]
fn the_bearer_for_metrics_calls_no_tool() {
    let home = Home::new();
    let (web, bearer) = (Web::start(&home, &["--mock"]), home.token(&["--metrics"]));
    assert_has(web.get_as(&bearer, "/metrics").body, &["creel_calls_in_flight 0"]);
    assert_eq!(web.call(&bearer, "openclaw_cron_list", json!({})).status, 401);
}
