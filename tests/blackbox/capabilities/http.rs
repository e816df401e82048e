use serde_json::{Value, json};

use super::{assert_disabled, change, granting, look};
use crate::support::{HANG_TIMEOUT, Home, Reply, Site, assert_has};

fn echo(request: &str) -> String {
    let credential = request.lines().find_map(|line| line.strip_prefix("x-key: "));
    Site::response(200, &format!("x-echo: {}\r\n", credential.unwrap_or("none")), request)
}

fn allowing(site: &Site) -> Home {
    granting(&format!("http = [\"{}\"]", site.origin))
}

fn request(method: &str, url: &str) -> Value {
    json!({ "http": { "method": method, "url": url } })
}

/// The status, and the headers and body as the guest saw them.
#[track_caller]
fn seen_by_guest(reply: &Reply) -> (Value, String) {
    let step = &reply.json()[0];
    (step[0].clone(), step[1].as_str().unwrap().chars().rev().collect())
}

fn with_credential(site: &Site) -> Home {
    let credential = r#"header = "X-Key", value-env = "SITE_KEY", prefix = "Key ""#;
    let grant = format!("http = [{{ origin = \"{}\", {credential} }}]", site.origin);
    granting(&grant).env("SITE_KEY", "periwinkle")
}

#[test]
fn a_request_reaches_a_granted_origin_whole_and_no_proxy_sees_it() {
    let (site, proxy) = (Site::start(|_| Site::response(201, "", "made")), Site::start(echo));
    let home = allowing(&site).env("HTTP_PROXY", &proxy.origin).env("ALL_PROXY", &proxy.origin);
    let (url, body) = (format!("{}/pots?bay=1", site.origin), "x".repeat(3 << 20));
    let headers = json!({ "x-note": "hello", "x-http-method-override": "DELETE" });
    let step = json!({ "http": { "method": "PUT", "url": url, "headers": headers, "body": body } });
    let (status, seen) = seen_by_guest(&change(&mut home.serve(&[]), step));
    assert!(status == 201 && seen.ends_with("made"), "{seen}");
    let (head, received) =
        site.seen()[0].split_once("\r\n\r\n").map(|(a, b)| (a.to_owned(), b == body)).unwrap();
    assert_has(
        &head,
        &["PUT /pots?bay=1 ", "x-note: hello", &format!("host: 127.0.0.1:{}", site.port)],
    );
    assert!(received && !head.contains("DELETE"), "{head}");
    assert_eq!(proxy.seen(), [""; 0]);
}

#[test]
fn an_ungranted_origin_is_reached_neither_directly_nor_by_redirect_nor_by_socket() {
    let other = Site::start(echo);
    let location = format!("location: {}/\r\n", other.origin);
    let site = Site::start(move |_| Site::response(307, &location, ""));
    let home = allowing(&site);
    let mut client = home.serve(&[]);
    assert_eq!(change(&mut client, request("GET", &other.origin)).code(), "CAPABILITY_DENIED");
    let disguised = format!("{}@127.0.0.1:{}/", site.origin, other.port);
    assert_eq!(change(&mut client, request("GET", &disguised)).code(), "PARAM_INVALID");
    let raw = change(&mut client, json!({ "raw-http": ["GET", other.port] }));
    assert_has(raw.text(), &["HttpRequestDenied"]);
    assert_eq!(home.audit("call").pop().unwrap()["refused"], json!(["http"]));
    assert_eq!(seen_by_guest(&change(&mut client, request("GET", &site.origin))).0, 307);
    assert_has(change(&mut client, json!({ "socket": other.port })).text(), &["access-denied"]);
    assert_eq!(other.seen(), [""; 0]);
}

#[test]
fn a_read_tool_sends_only_methods_that_read_or_that_the_operator_says_do() {
    let (site, search) = (Site::start(echo), Site::start(echo));
    let home = granting(&format!(
        "http = [\"{}\", {{ origin = \"{}\", read-methods = [\"POST\"] }}]",
        site.origin, search.origin
    ));
    let mut client = home.serve(&[]);
    assert_has(
        look(&mut client, request("POST", &site.origin)).text(),
        &["CAPABILITY_DENIED", "`read`"],
    );
    assert_has(look(&mut client, json!({ "raw-http": ["POST", site.port] })).text(), &["Denied"]);
    assert_eq!(change(&mut client, request("TRACE", &site.origin)).code(), "CAPABILITY_DENIED");
    assert_eq!(site.seen(), [""; 0]);
    assert_eq!(look(&mut client, request("POST", &search.origin)).code(), "OK");
    assert_eq!(look(&mut client, request("DELETE", &search.origin)).code(), "CAPABILITY_DENIED");
    assert_eq!(search.seen().len(), 1);
}

#[test]
fn the_guest_never_sees_the_credential_even_if_the_server_echoes_it() {
    let site = Site::start(echo);
    let home = with_credential(&site);
    let headers = json!({ "x-key": "own", "accept-encoding": "gzip", "range": "bytes=0-3" });
    let step = json!({ "http": { "method": "GET", "url": site.origin, "headers": headers } });
    let (_, seen) = seen_by_guest(&look(&mut home.serve(&[]), step));
    let sent = &site.seen()[0];
    assert_has(sent, &["x-key: Key periwinkle\r\n", "accept-encoding: identity"]);
    assert!(!["own", "gzip", "range"].iter().any(|word| sent.contains(word)), "{sent}");
    assert_eq!(seen.matches("Key [REDACTED:credential]").count(), 2, "{seen}");
    assert!(!(seen + &home.audit_text()).contains("periwinkle"));
}

#[test]
fn an_echo_is_masked_across_chunks_and_withheld_if_compressed() {
    let site = Site::start(|request| {
        match request.starts_with("GET /chunks") {
        true => "HTTP/1.1 200 OK\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n4\r\nperi\r\n6\r\nwinkle\r\n0\r\n\r\n".into(),
        false => Site::response(200, "content-encoding: gzip\r\n", "opaque"),
    }
    });
    let home = with_credential(&site);
    let mut client = home.serve(&[]);
    let (_, seen) =
        seen_by_guest(&look(&mut client, request("GET", &format!("{}/chunks", site.origin))));
    assert!(seen.ends_with(" [REDACTED:credential]"), "{seen}");
    assert_eq!(look(&mut client, request("GET", &site.origin)).code(), "UNAVAILABLE");
}

#[test]
fn a_server_is_trusted_only_by_the_systems_roots() {
    let (site, certificate) = Site::start_with_tls(echo);
    let (_, strangers) = Site::start_with_tls(echo);
    for (roots, code) in [(strangers, "UNAVAILABLE"), (certificate, "OK")] {
        let home = allowing(&site);
        home.write("roots.pem", roots);
        let file = home.path("roots.pem");
        let home = home.env("SSL_CERT_FILE", file.display());
        assert_eq!(change(&mut home.serve(&[]), request("POST", &site.origin)).code(), code);
    }
}

#[test]
fn a_response_may_be_neither_too_large_nor_too_late() {
    let site = Site::start(|request| {
        if request.contains("/slow") {
            std::thread::sleep(HANG_TIMEOUT);
        }
        Site::response(200, "", &"x".repeat((16 << 20) + 1))
    });
    let home = allowing(&site);
    let mut client = home.serve(&[]);
    assert_eq!(look(&mut client, request("GET", &site.origin)).code(), "LIMIT_EXCEEDED");
    for (method, code) in [("GET", "UNAVAILABLE"), ("POST", "OUTCOME_UNKNOWN")] {
        let url = format!("{}/slow", site.origin);
        let step = json!({ "http": { "method": method, "url": url, "timeout_ms": 50 } });
        assert_eq!(change(&mut client, step).code(), code);
    }
}

#[test]
fn a_mistaken_origin_disables_the_pack_and_names_the_key() {
    for (origin, why) in [
        (r#""http://localhost:1/v1""#, "no path"),
        (r#"{ origin = "http://localhost:1", value-env = "UNSET" }"#, "UNSET is not set"),
        (r#"{ origin = "http://localhost:1", header = "X-Key" }"#, "`value` or `value-env`"),
    ] {
        assert_disabled(
            &granting(&format!("http = [{origin}]")),
            &["components.reach.grant.http[0]", why],
        );
    }
}
