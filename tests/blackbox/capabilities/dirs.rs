use serde_json::json;

use super::{assert_disabled, change, entry, granting, look};
use crate::support::assert_has;

const BOTH: &str = r#"dirs = { notes = "notes", out = { path = "out", writable = true } }"#;

#[test]
fn a_pack_reads_and_writes_its_directories() {
    let home = granting(BOTH);
    let mut client = home.serve(&[]);
    let text = "x".repeat(3 << 20);
    for _ in 0..2 {
        assert_eq!(change(&mut client, json!({ "append": ["out", "b.txt", text] })).code(), "OK");
    }
    assert!(home.read("out/b.txt") == text.repeat(2));
    let steps = json!({ "steps": [{ "read": ["notes", "a.txt"] }, { "list": "out" }] });
    assert_eq!(client.call("look", steps).json(), json!(["alpha", ["b.txt"]]));
    assert_eq!(look(&mut client, json!({ "read": ["notes", "no.txt"] })).code(), "PARAM_INVALID");
}

#[cfg(unix)]
#[test]
fn no_path_leads_out_of_a_directory() {
    let home = granting(BOTH);
    home.write("outside.txt", "beyond");
    let outside = home.path("outside.txt");
    std::os::unix::fs::symlink("../outside.txt", home.path("notes/relative")).unwrap();
    std::os::unix::fs::symlink(&outside, home.path("notes/absolute")).unwrap();
    let mut client = home.serve(&[]);
    for path in ["../outside.txt", outside.to_str().unwrap(), "relative", "absolute"] {
        assert_eq!(
            look(&mut client, json!({ "read": ["notes", path] })).code(),
            "CAPABILITY_DENIED"
        );
        assert_eq!(home.audit("call").pop().unwrap()["refused"], json!(["dirs"]), "{path}");
    }
    let escape = json!({ "append": ["out", "../outside.txt", "!"] });
    assert_eq!(change(&mut client, escape).code(), "CAPABILITY_DENIED");
    assert_eq!(home.read("outside.txt"), "beyond");
    change(&mut client, json!({ "raw-link": "../outside.txt" }));
    assert!(!home.path("out/link").is_symlink());
}

#[test]
fn a_read_tool_cannot_write_even_after_a_write_tool_has_run() {
    let home = granting(BOTH);
    let mut client = home.serve(&[]);
    change(&mut client, json!({ "raw-create": "first" }));
    assert!(home.path("out/first").exists() && !home.path("notes/first").exists());
    let refused = look(&mut client, json!({ "append": ["out", "second", "a"] }));
    assert_has(refused.text(), &["CAPABILITY_DENIED", "declared `read`"]);
    assert_has(look(&mut client, json!({ "raw-create": "second" })).text(), &["not-permitted"]);
    assert_eq!(home.audit("call").pop().unwrap()["refused"], json!(["dirs"]));
    assert!(!home.path("out/second").exists());
}

#[test]
fn writing_needs_both_the_request_and_the_grant() {
    let home = granting(
        r#"dirs = { notes = { path = "notes", writable = true }, out = "notes", extra = "notes" }"#,
    );
    let mut client = home.serve(&[]);
    assert_has(
        change(&mut client, json!({ "append": ["notes", "b", "b"] })).text(),
        &["did not ask", "`writable`"],
    );
    assert_has(
        change(&mut client, json!({ "append": ["out", "b", "b"] })).text(),
        &["not granted", "`writable`"],
    );
    change(&mut client, json!({ "raw-create": "b" }));
    assert!(!home.path("notes/b").exists());
    assert_eq!(look(&mut client, json!("raw-dirs")).json(), json!([["/notes", "/out"]]));
}

#[test]
fn creels_own_files_cannot_be_granted() {
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache/below");
    for path in [".", "..", "notes/..", "audit", "approvals/below", cache] {
        let home = granting(&format!("dirs.out = {{ path = '{path}', writable = true }}"));
        assert_disabled(&home, &["components.reach.grant.dirs.out", "Creel's own files"]);
    }
    for path in ["state.db", "state.db-wal", "credentials.json", "creel.toml", "audit/a.db"] {
        let home = granting(&format!("sql.main = {{ path = '{path}', writable = true }}"));
        assert_disabled(&home, &["components.reach.grant.sql.main", "Creel's own files"]);
    }
    let plugin = granting("dirs.out = { path = 'data:openclaw-plugin', writable = true }");
    assert_disabled(&plugin, &["would let the component replace"]);
    assert_disabled(&granting("dirs.notes = '.'"), &["Creel's own files"]);
    assert_disabled(&granting("dirs.notes = 'absent'"), &["grant.dirs.notes", "Correct the path"]);
}

#[cfg(unix)]
#[test]
fn a_link_does_not_disguise_the_home_before_or_after_it_is_granted() {
    let home = granting("dirs.notes = 'link'");
    std::os::unix::fs::symlink(".", home.path("link")).unwrap();
    assert_disabled(&home, &["Creel's own files"]);

    let home = granting("dirs.notes = 'notes'");
    let mut client = home.serve(&[]);
    client.tools();
    std::fs::remove_dir_all(home.path("notes")).unwrap();
    std::os::unix::fs::symlink(".", home.path("notes")).unwrap();
    assert_has(look(&mut client, json!({ "list": "notes" })).text(), &["has become a link"]);
}

#[test]
fn a_directory_that_holds_any_component_is_not_writable() {
    let home = granting("");
    std::fs::copy(crate::support::guest("echo"), home.path("notes/echo.wasm")).unwrap();
    let echo = "[components.echo]\nsource = 'notes/echo.wasm'";
    home.configure(&(entry("dirs.out = { path = 'notes', writable = true }") + echo));
    assert_disabled(&home, &["grant.dirs.out", "echo.wasm, which is run as code"]);
    home.configure(&(entry("dirs.notes = 'notes'") + echo));
    assert_eq!(home.call("look", json!({})).code, 0);
}
