//! A pack that says its origin needs a key.

use serde_json::json;

use super::{add, entry, refuses, sign, succeeds, write_pack};
use crate::support::{HIDDEN_PROMPT, Home, Site, assert_has, on_a_terminal};

fn echoing() -> Site {
    Site::start(|request| Site::response(200, "", request))
}

fn secret_of(site: &Site) -> String {
    format!("weather.127.0.0.1_{}", site.port)
}

#[test]
fn add_asks_for_the_key_and_the_host_adds_it_where_the_pack_says() {
    for (place, sent) in [
        (json!({}), "authorization: Bearer periwinkle\r"),
        (json!({ "header": "X-Key" }), "x-key: periwinkle\r"),
        (json!({ "query": "key" }), "GET /a?b=c%20d,e&f&key=periwinkle "),
    ] {
        let (site, home, mut key) = (echoing(), Home::new(), place);
        key["origin"] = site.origin.clone().into();
        write_pack(&home, json!({ "asks": [format!("http {}", site.origin)], "keys": [key] }));
        let shown =
            on_a_terminal(home.command(&["add", "pack.wasm", "-y"]), HIDDEN_PROMPT, "periwinkle");
        assert_has(&shown, &["Needs key for http://127", "Your key", "Stored"]);

        let url = format!("{}/a?key=mine&b=c%20d,e&f", site.origin);
        let answer = succeeds(home.call("version", json!({ "get": url })));
        assert_has(&site.seen()[0], &[sent]);
        for text in [shown, answer, home.read("creel.toml"), home.audit_text()] {
            assert!(!text.contains("periwinkle"), "{text}");
        }
        assert_eq!(succeeds(home.run(&["secret", "list"])).trim(), secret_of(&site));
    }
}

#[test]
fn without_a_terminal_each_message_names_the_command_that_stores_the_key() {
    let (site, home) = (echoing(), Home::new());
    write_pack(&home, json!({ "asks": ["http *"], "keys": [{ "origin": "*" }] }));
    let command = format!("creel secret set {}", secret_of(&site));
    let grant = format!("http={}", site.origin);
    assert_has(succeeds(add(&home, &["-y", "--grant", &grant])), &[&command]);
    let get = || home.call("version", json!({ "get": site.origin }));
    assert_has(get().stdout, &[&command]);
    assert_has(home.run(&["doctor", "--mock"]).stdout, &[&command]);

    assert!(home.shell(&format!("echo periwinkle | {command}")).status().unwrap().success());
    succeeds(get());
    assert!(!succeeds(add(&home, &["-y", "--grant", &grant])).contains(&command));
    assert_eq!(entry(&home)["grant"]["http"].as_array().unwrap().len(), 1);
}

#[test]
fn an_upgrade_cannot_send_a_stored_key_to_another_origin() {
    let (first, second, home) = (echoing(), echoing(), Home::new());
    let asks = [&first, &second].map(|site| format!("http {}", site.origin));
    let publish = |site: &Site| {
        write_pack(&home, json!({ "asks": asks, "keys": [{ "origin": site.origin }] }));
        sign(&home, "key");
    };
    publish(&first);
    on_a_terminal(home.command(&["add", "pack.wasm", "-y"]), HIDDEN_PROMPT, "periwinkle");
    publish(&second);
    refuses(&home, || add(&home, &[]), &["--yes"]);
    assert_has(succeeds(add(&home, &["-y"])), &[&secret_of(&second)]);
    assert_eq!(home.call("version", json!({ "get": second.origin })).code, 1);
    assert_eq!(second.seen(), [""; 0]);

    write_pack(&home, json!({ "keys": [{ "origin": second.origin }] }));
    refuses(&home, || home.run(&["inspect", "pack.wasm"]), &["does not ask for"]);
}
