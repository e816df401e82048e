//! Tools that are for private conversations, or for the operator's command line.

use serde_json::json;

use crate::support::{Home, Web, assert_has};

fn home() -> Home {
    Home::with("components.diary.source = \"diary.wasm\"\nprofiles.operator.tools = [\"diary/*\"]")
}

#[test]
fn an_operators_tool_answers_the_command_line_alone() {
    let home = home();
    assert_eq!(home.call("diary_export", json!({})).code, 0);
    assert!(!home.run(&["tools", "--json"]).stdout.contains("diary_export"));

    let mut client = home.serve(&[]);
    assert_eq!(client.tools(), ["diary_cover", "diary_read", "diary_write"]);
    assert_eq!(client.call("diary_export", json!({})).code(), "TOOL_NOT_ALLOWED");

    let token = home.token(&["--profile=operator"]);
    let refused = home.env("CREEL_TOKEN", token).call("diary_export", json!({}));
    assert_has(refused.stdout, &["TOOL_NOT_ALLOWED"]);
}

#[test]
fn a_token_is_private_unless_it_was_issued_as_shared() {
    let home = home();
    let web = Web::start(&home, &[]);
    let read = |token: String| web.call(&token, "diary_read", json!({})).reply().code().to_owned();
    assert_eq!(read(home.token(&["--bearer"])), "OK");
    assert_eq!(read(home.token(&["--profile=operator"])), "OK");
    let shared = home.token(&["--profile=operator", "--shared"]);
    let listed =
        web.request(&[("authorization", &format!("Bearer {shared}"))], "tools/list", json!({}));
    assert_eq!(listed.reply().tool_names(), ["diary_cover"]);
    assert_eq!(read(shared), "TOOL_NOT_ALLOWED");
}

#[test]
fn the_compact_profile_reaches_an_added_packs_tools_that_are_open_to_its_caller() {
    let home = Home::with(
        "components.diary.source = \"diary.wasm\"\nprofiles.operator.except = [\"diary_write\"]",
    );
    let mut client = home.serve(&["--profile", "compact"]);
    assert_eq!(
        client.call("servers_find", json!({})).json(),
        json!({ "namesByServer": { "diary": ["diary_cover", "diary_read"] } })
    );
    let found = client.call("servers_find", json!({ "query": "diary_read" })).json();
    assert_eq!(found["tools"][0]["arguments"]["type"], "object");
    let mut call = |tool| client.call("servers_call", json!({ "tool": tool })).code().to_owned();
    assert_eq!(call("diary_read"), "OK");
    for tool in ["diary_export", "diary_write", "openclaw_cron_status"] {
        assert_eq!(call(tool), "TOOL_NOT_ALLOWED", "{tool}");
    }
}
