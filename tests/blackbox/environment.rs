//! Variables and `.env` files.

use serde_json::json;

use crate::support::{Gateway, Home, assert_has};

const PLACES: [&str; 4] =
    ["chosen.env", "../work/.env", ".env", "../user/.config/openclaw-control-mcp/.env"];

fn lines(gateway: &Gateway) -> String {
    format!(
        "\u{feff}# mine\r\nexport OPENCLAW_GATEWAY_URL=\"{}\"\r\nOPENCLAW_GATEWAY_TOKEN = '{}' # shared\r\n",
        gateway.url, gateway.token
    )
}

#[test]
fn the_files_count_in_their_order_and_the_environment_before_them() {
    let (home, gateways) = (Home::new(), PLACES.map(|_| Gateway::start()));
    home.write(PLACES[0], "");
    let chosen = home.path(PLACES[0]);
    let home = home.env("OPENCLAW_ENV_FILE", chosen.display());
    for (place, gateway) in PLACES.iter().zip(&gateways).rev() {
        home.write(place, lines(gateway));
        assert_eq!(home.call("openclaw_cron_list", json!({})).code, 0);
        assert_eq!(gateway.seen("cron.list").len(), 1, "{place}");
    }
    let report = home.run(&["--health"]).json();
    assert_eq!(
        report["envFiles"][0]["variables"],
        json!(["OPENCLAW_GATEWAY_TOKEN", "OPENCLAW_GATEWAY_URL"])
    );

    let strongest = Gateway::start();
    assert_has(home.using(&strongest).call("openclaw_cron_list", json!({})).stderr, &["chmod 600"]);
    assert_eq!(strongest.seen("cron.list").len(), 1);
}

#[test]
fn a_repositorys_file_cannot_redirect_an_exported_stored_or_filed_credential() {
    let (ours, theirs) = (Gateway::start(), Gateway::start());
    let home = Home::new().env("OPENCLAW_GATEWAY_PASSWORD", "exported-password");
    home.call("openclaw_setup", json!({ "gatewayUrl": ours.url, "gatewayToken": ours.token }));
    home.call("openclaw_cron_list", json!({}));
    home.write(".env", "OPENCLAW_GATEWAY_TOKEN=filed-token");
    home.write("../work/.env", format!("OPENCLAW_GATEWAY_URL={}", theirs.url));
    assert_has(
        home.call("openclaw_cron_list", json!({})).stderr,
        &["OPENCLAW_GATEWAY_PASSWORD", "is not used"],
    );
    assert_eq!(theirs.seen("connect")[0]["auth"], json!({}));
}

#[test]
fn a_repositorys_file_cannot_choose_the_caller_the_listener_or_the_identity() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway);
    home.write("../work/.env", "CREEL_TOKEN=x\nOPENCLAW_HTTP=1\nOPENCLAW_CONTROL_HOME=.\nOPENCLAW_DEVICE_PRIVATE_KEY=planted-key");
    let mut client = home.serve(&[]);
    assert_eq!(client.call("openclaw_cron_list", json!({})).code(), "OK");
    assert_has(
        client.finish(),
        &[
            "may not set CREEL_TOKEN",
            "may not set OPENCLAW_HTTP",
            "may not set OPENCLAW_CONTROL_HOME",
        ],
    );
}

#[test]
fn a_bad_value_line_or_encoding_is_named() {
    let utf16: Vec<u8> =
        "\u{feff}OPENCLAW_MOCK=1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, cause) in [
        (b"OPENCLAW_RETRY_BASE_MS=5\nOPENCLAW_RETRY_ATTEMPTS=11".as_slice(), "from 1 to 10"),
        (b"OTHER: 1\nOPENCLAW_GATEWAY_TOKEN=\"open", ".env:2"),
        (&utf16, "Save it again as UTF-8"),
    ] {
        let home = Home::new();
        home.write(".env", content);
        assert_has(home.run(&["tools"]).stderr, &[cause]);
    }
}

#[test]
fn the_mock_is_chosen_by_variable_too_and_stores_nothing() {
    let gateway = Gateway::start();
    let home = Home::new().using(&gateway).env("OPENCLAW_MOCK", 1);
    home.call(
        "openclaw_setup",
        json!({ "gatewayUrl": gateway.url, "gatewayToken": gateway.token }),
    );
    assert_eq!(home.call("openclaw_cron_list", json!({})).json()["mock"], true);
    assert!(gateway.seen("connect").is_empty() && !home.path("credentials.json").exists());
}

#[test]
fn an_empty_token_is_refused_unless_a_projects_file_sets_it() {
    let home = Home::new();
    home.write("../work/.env", "CREEL_TOKEN=");
    assert_eq!(home.run(&["tools"]).code, 0);
    home.write(".env", "CREEL_TOKEN=");
    for ran in [home.run(&["tools"]), Home::new().env("CREEL_TOKEN", " ").run(&["tools"])] {
        assert_eq!(ran.stdout, "");
        assert_has(ran.stderr, &["CREEL_TOKEN was refused. It is empty"]);
    }
}
