//! What clients are shown.

use serde_json::{Value, json};

use crate::support::{Client, Era, Gateway, Home, assert_has};

fn declaring(tools: &[(&str, Value)]) -> Home {
    let declared: Vec<_> =
        tools.iter().map(|(name, schema)| format!("[\"{name}\", '{schema}']")).collect();
    Home::with(&format!(
        "components.memory.enabled = false\ncomponents.openclaw.enabled = false\ncomponents.rogue = {{ source = \"rogue.wasm\", config.declare = [{}] }}",
        declared.join(",")
    ))
}

#[test]
fn a_bad_schema_is_named_and_takes_down_only_its_own_tool() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let property = |schema: Value| json!({ "type": "object", "properties": { "a": schema } });
    let home = declaring(&[
        ("good", json!({ "type": "object" })),
        ("choice", json!({ "type": "object", "oneOf": [{ "required": ["a"] }] })),
        ("typeless", json!({})),
        ("recursive", property(json!({ "$ref": "#" }))),
        (
            "remote",
            property(
                json!({ "$ref": format!("http://{}/schema", listener.local_addr().unwrap()) }),
            ),
        ),
        ("invalid", property(json!({ "type": "text" }))),
    ]);
    let mut client = home.serve(&[]);
    assert_eq!(client.tools(), ["good"]);
    assert_eq!(client.call("good", json!({})).code(), "OK");
    let causes = [
        "`choice` is not served",
        "`oneOf`",
        "`typeless` is not served",
        "recursive `$ref`",
        "does not point into",
        "not valid JSON Schema",
    ];
    assert_has(home.run(&["tools"]).stderr, &causes);
    assert!(listener.accept().is_err());
}

#[test]
fn names_are_served_without_dots_and_never_shortened() {
    let (too_long, long) = ("a".repeat(65), "b".repeat(55));
    let home =
        declaring(&["cron.list", &too_long, &long].map(|name| (name, json!({ "type": "object" }))));
    let mut client = home.serve(&[]);
    assert_eq!(client.tools(), [long.as_str(), "cron_list"]);
    assert_eq!(
        ["cron.list", "cron_list"].map(|name| client.call(name, json!({})).code().to_owned()),
        ["OK", "OK"]
    );
    assert_has(
        home.run(&["tools"]).stderr,
        &[&format!("`{too_long}` is not served"), &format!("`{long}` has a name so long")],
    );
}

#[test]
fn the_built_in_profiles_fit_their_bounds_and_pass_the_lint() {
    let home = Home::new();
    for (profile, tools, bytes) in [
        ("operator", 143..200, 119_000),
        ("compact", 20..41, 24_000),
        ("read-only", 40..100, 119_000),
    ] {
        let listing = home.run(&["tools", "--json", "--profile", profile]);
        let listed = listing.json()["tools"].as_array().unwrap().clone();
        assert!(
            tools.contains(&listed.len()) && listing.stdout.len() <= bytes,
            "{profile}: {} tools, {} bytes",
            listed.len(),
            listing.stdout.len()
        );
        assert_eq!(listing.stderr, "");
        assert_eq!(
            listed.iter().all(|tool| tool["annotations"]["readOnlyHint"] == true),
            profile == "read-only"
        );
        assert_has(
            home.run(&["tools", "--profile", profile]).stderr,
            &[&format!("{} tools, {} bytes", listed.len(), listing.stdout.trim().len())],
        );
    }
}

#[test]
fn a_tool_that_is_switched_off_cannot_be_called_and_a_new_pack_does_not_slip_in() {
    let home = Home::with(
        r#"
        components.rogue = { source = "rogue.wasm", config.declare = [["openclaw_cron_evil", '{"type":"object"}']] }
        profiles.cron = { tools = ["openclaw/openclaw_cron_*"], except = ["openclaw_cron_list"] }
        "#,
    );
    let mut client = home.serve(&["--mock", "--profile", "cron"]);
    assert!(client.tools().contains(&"openclaw_cron_status".into()));
    for hidden in ["openclaw_cron_list", "openclaw_cron_evil", "openclaw_health"] {
        assert!(!client.tools().contains(&hidden.into()));
        assert_eq!(client.call(hidden, json!({})).code(), "TOOL_NOT_ALLOWED");
    }
}

#[test]
fn two_tools_with_one_name_are_both_refused_at_load() {
    let home =
        Home::with("components.one.source = \"echo.wasm\"\ncomponents.two.source = \"echo.wasm\"");
    let ran = home.call("echo", json!({ "text": "a" }));
    assert_has(ran.stdout, &["TOOL_NOT_ALLOWED"]);
    assert_has(ran.stderr, &["`echo` is not served", "`one` and `two`"]);
}

#[test]
fn the_first_list_is_the_settled_one_with_the_cache_empty_warm_or_truncated() {
    let home = Home::new().using(&Gateway::start());
    let cache = home.path("own-cache");
    let home = home.env("CREEL_CACHE", cache.display());
    let files = || {
        cache
            .read_dir()
            .unwrap()
            .flat_map(|directory| directory.unwrap().path().read_dir().unwrap())
            .map(|file| file.unwrap().path())
    };
    let list = || {
        let mut client = Client::start(home.command(&[]), Era::Stateless, false);
        let first = client.request("tools/list", json!({})).0["result"].take();
        assert_eq!(client.call("openclaw_setup_list", json!({})).code(), "OK");
        first
    };
    let cold = list();
    let compiled = || {
        let code = files().filter(|file| file.extension().is_some_and(|it| it == "cwasm"));
        Vec::from_iter(code.map(|file| file.metadata().unwrap().modified().unwrap()))
    };
    let written = compiled();
    assert_eq!(list(), cold);
    assert_eq!(compiled(), written, "nothing is compiled twice");

    for file in files() {
        let bytes = std::fs::read(&file).unwrap();
        std::fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!(list(), cold);
    assert_eq!((&cold["ttlMs"], &cold["cacheScope"]), (&json!(0), &json!("private")));
}

#[test]
fn a_cache_that_others_can_write_to_is_not_used() {
    use std::os::unix::fs::PermissionsExt;
    let home = Home::with("components.openclaw.enabled = false");
    let cache = home.path("own-cache");
    let home = home.env("CREEL_CACHE", cache.display());
    home.run(&["tools"]);
    let inner = cache.read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::set_permissions(inner, std::fs::Permissions::from_mode(0o777)).unwrap();
    let ran = home.run(&["tools"]);
    assert_eq!(ran.code, 0);
    assert_has(ran.stderr, &["other users can write"]);
}
