//! Metrics, the log on standard error, and the caller's trace context.

use serde_json::{Value, json};

use crate::support::{Gateway, Home, Web, assert_has, eventually};

#[test]
fn metrics_count_calls_swaps_and_the_gateway_and_name_nothing_that_a_caller_chose() {
    let gateway = Gateway::start();
    let home = Home::with("# none").using(&gateway);
    let (web, bearer) = (Web::start(&home, &[]), home.token(&["--bearer"]));
    for tool in ["openclaw_cron_list", "openclaw_cron_list", "made_up"] {
        web.call(&bearer, tool, json!({}));
    }
    web.call(&bearer, "openclaw_cron_list", json!({ "limit": [] }));
    let page = || web.get_as(&bearer, "/metrics").body;
    for (config, outcome) in [("[broken", "refused"), ("# mended", "applied")] {
        home.configure(config);
        let line = format!("creel_swaps_total{{outcome=\"{outcome}\"}} 1\n");
        eventually(|| page().contains(&line).then_some(()));
    }
    assert_has(
        page(),
        &[
            "creel_calls_total{tool=\"openclaw_cron_list\",verdict=\"allow\"} 2\n",
            "creel_calls_total{tool=\"openclaw_cron_list\",verdict=\"deny\"} 1\n",
            "creel_calls_total{tool=\"(other)\",verdict=\"deny\"} 1\n",
            "creel_call_duration_seconds_bucket{le=\"+Inf\",tool=\"openclaw_cron_list\"} 3\n",
            "creel_call_failures_total{code=\"TOOL_NOT_ALLOWED\"} 1\n",
            "creel_gateway_connected{instance=\"default\"} 1\n",
            "creel_calls_in_flight 0\n",
        ],
    );
    assert!(!page().contains("made_up"));
}

#[test]
fn metrics_are_for_the_bearer_and_for_no_token() {
    let home = Home::new();
    let web = Web::start(&home, &["--mock"]);
    let token = home.token(&["--profile", "operator"]);
    assert_eq!([web.get("/metrics").status, web.get_as(&token, "/metrics").status], [401, 403]);
    let page = web.get_as(&home.token(&["--bearer"]), "/metrics").body;
    assert_has(page, &["creel_failed_logins_total 1\n"]);
}

#[test]
fn a_servers_log_is_json_unless_told_otherwise_and_holds_no_credential() {
    let secret = "peri\"winkle";
    let home = Home::with("'peri\"winkle' = 1").env("OPENCLAW_HTTP_BEARER", secret);
    let line: Value = home.run(&["serve"]).stderr.parse().unwrap();
    assert_eq!(line["level"], "ERROR");
    assert!(line["timestamp"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    assert_has(line["message"].as_str().unwrap(), &["creel.toml", "[REDACTED:credential]"]);
    assert!(!line.to_string().contains("winkle"));

    assert!(home.run(&["tools"]).stderr.starts_with("creel: "));
    let home = home.env("CREEL_LOG", "text");
    assert!(home.run(&["serve"]).stderr.starts_with("creel: "));
    assert_has(home.env("CREEL_LOG", "xml").run(&["serve"]).stderr, &["CREEL_LOG", "`json`"]);
}

#[test]
fn a_well_formed_traceparent_is_carried_into_the_audit_log() {
    let home = Home::new();
    let (web, bearer) = (Web::start(&home, &["--mock"]), home.token(&["--bearer"]));
    let parent = |digit: &str| format!("00-{}-{}-01", digit.repeat(32), digit.repeat(16));
    let later_version = parent("d").replacen("00", "01", 1);
    let cases = [
        (parent("a"), Value::Null, json!(parent("a"))),
        (parent("a"), json!(parent("b")), json!(parent("b"))),
        (parent("c"), json!("anything at all"), json!(parent("c"))),
        (later_version.clone() + "-more", Value::Null, json!(later_version)),
        (parent("a") + "-more", json!(parent("0")), Value::Null),
        (parent("A"), json!("é".repeat(40)), Value::Null),
    ];
    for (header, meta, recorded) in cases {
        let headers = [("authorization", &*format!("Bearer {bearer}")), ("traceparent", &header)];
        let call = json!({ "name": "openclaw_cron_list", "_meta": { "traceparent": meta } });
        web.request(&headers, "tools/call", call);
        assert_eq!(home.audit("call").pop().unwrap()["traceparent"], recorded, "{header}");
    }
    assert_eq!(home.run(&["audit", "--trace", &"b".repeat(32)]).stdout.lines().count(), 1);
}
