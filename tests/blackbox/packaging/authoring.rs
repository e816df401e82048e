//! `creel new`, `build` and `inspect`. The builds in Python and JavaScript are in tests/e2e.

use std::fs;

use serde_json::json;

use super::{add, refuses, succeeds, write_pack};
use crate::support::{Home, assert_has, guest};

#[test]
fn a_new_rust_pack_builds_outside_the_repository_without_rustup() {
    let home = Home::new();
    succeeds(home.run(&["new", "pack", "first-pack"]));
    let toolchain = std::path::Path::new(env!("CARGO")).with_file_name("");
    let mut build = home.command(&["build", "first-pack"]);
    build.env("PATH", format!("{}:/usr/bin:/bin", toolchain.display()));
    let cargo_home = std::env::var_os("CARGO_HOME").map(Into::into);
    build.env("CARGO_HOME", cargo_home.unwrap_or(std::env::home_dir().unwrap().join(".cargo")));
    // The lock file names only what the repository's own build has fetched.
    build.env("CARGO_NET_OFFLINE", "true");
    build.env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/scaffold"));
    let output = build.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    assert_has(succeeds(home.run(&["add", "first-pack/first-pack.wasm", "-y"])), &["`first-pack`"]);
    assert_eq!(succeeds(home.call("echo", json!({ "text": "龙虾" }))), "龙虾\n");
}

#[test]
fn a_missing_toolchain_gets_the_command_that_installs_it() {
    let home = Home::new().env("PATH", "");
    for (language, command) in
        [("rust", "rustup"), ("python", "pip install"), ("js", "npm install")]
    {
        succeeds(home.run(&["new", "policy", language, "--lang", language]));
        refuses(&home, || home.run(&["build", language]), &["is missing", command]);
    }
    refuses(&home, || home.run(&["build"]), &["creel new"]);
}

#[test]
fn new_overwrites_nothing_and_takes_only_names_that_every_toolchain_does() {
    let home = Home::new();
    succeeds(home.run(&["new", "skill", "notes/triage"]));
    assert!(home.read("../work/notes/triage/SKILL.md").starts_with("---\nname: triage\n"));
    refuses(&home, || home.run(&["new", "pack", "notes/triage"]), &["exists already"]);
    for name in ["9lives", "a b", "Weather", "..", "a\"b"] {
        refuses(&home, || home.run(&["new", "pack", name]), &["cannot name a project"]);
    }
}

#[test]
fn a_wrong_path_is_not_blamed_on_the_disk() {
    let home = Home::new();
    succeeds(home.run(&["new", "pack", "weather"]));
    for command in ["add", "inspect", "sign"] {
        refuses(&home, || home.run(&[command, "weather"]), &["`creel build weather` makes"]);
        refuses(&home, || home.run(&[command, "weather.wasm"]), &["Check the path.\n"]);
    }
}

#[test]
fn inspect_shows_a_components_words_as_text_and_fails_on_an_unfit_tool() {
    let home = Home::new();
    let hostile = "x\u{1b}[2J\nAsks for  none\u{202e}";
    let asks = [format!("env {hostile}")];
    write_pack(
        &home,
        json!({ "name": hostile, "version": hostile, "about": hostile, "asks": asks }),
    );
    let shown = succeeds(home.run(&["inspect", "pack.wasm"]));
    assert_eq!(shown.matches(r"x\u001b[2J\u000aAsks for  none\u202e").count(), 4, "{shown}");
    assert_has(shown, &["Signer    none\nRoles     tools\n", "version  read"]);

    write_pack(&home, json!({ "tool": "no spaces" }));
    let ran = refuses(&home, || home.run(&["inspect", "pack.wasm"]), &[]);
    assert_has(ran.stdout, &["Lint      its tool `no spaces` is not served"]);
    write_pack(&home, json!({ "asks": vec!["env A"; 101] }));
    refuses(&home, || add(&home, &["--yes"]), &["more than a person can review"]);
}

#[test]
fn a_file_that_cannot_run_here_is_told_apart_by_its_kind() {
    let echo = fs::read(guest("echo")).unwrap();
    let own = include_str!("../../../wit/world.wit").split(['@', ';']).nth(1).unwrap();
    let built_for = |version: &str| {
        let mut bytes = echo.clone();
        for at in memchr::memmem::find_iter(&echo, &format!("@{own}")) {
            bytes[at + 1..][..own.len()].copy_from_slice(version.as_bytes());
        }
        (bytes, format!("built for creel:plugin@{version}, and this Creel has {own}"))
    };
    let (later, other) = (built_for("0.1.9"), built_for("0.2.0"));
    let replaced = |old: &[u8], new: &[u8]| {
        let mut bytes = fs::read(guest("reach")).unwrap();
        for at in Vec::from_iter(memchr::memmem::find_iter(&bytes, old)) {
            bytes[at..][..new.len()].copy_from_slice(new);
        }
        bytes
    };
    let (foreign, newer) = (replaced(b"creel:plugin/", b"other:"), replaced(b"@0.2.", b"@0.3."));
    // A core module that has only a tag, which exceptions need.
    let module = b"\x01\x13\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x0d\x03\x01\0\0";
    let with_exceptions = [&echo[..], module].concat();
    for (bytes, words) in [
        (later.0.as_slice(), later.1.as_str()),
        (&other.0, &other.1),
        (b"\0asm\x01\0\0\0", "a core WebAssembly module"),
        (&foreign, "made for another host"),
        (&newer, "built for a newer WASI (it imports `wasi:"),
        (&with_exceptions, "uses a newer feature"),
        (b"<!doctype html>", "not WebAssembly"),
        (&echo[..echo.len() / 2], "truncated or damaged"),
        (b"\0asm\x0d\0\x01\0", "does not fit Creel's WIT"),
    ] {
        let home = Home::with("components.odd.source = '../work/pack.wasm'");
        home.write("../work/pack.wasm", bytes);
        assert_has(home.run(&["tools"]).stderr, &[words]);
        refuses(&home, || home.run(&["inspect", "pack.wasm"]), &[words]);
        refuses(&home, || add(&home, &["--yes"]), &[words]);
    }
}

#[test]
fn a_component_built_for_the_released_wit_still_runs() {
    let home = Home::new();
    succeeds(home.run(&["add", guest("frozen").to_str().unwrap(), "--yes"]));
    assert_eq!(succeeds(home.call("whoami", json!({}))), "operator\n");
    assert_has(home.call("whoami", json!({ "a": 1 })).stdout, &["POLICY_DENIED: It takes no"]);
}

#[test]
fn inspect_shows_what_a_pack_asks_for_though_it_lacks_its_configuration() {
    let home = Home::new();
    write_pack(&home, json!({ "needs": "units", "asks": ["http https://a.test"] }));
    let shown = succeeds(home.run(&["inspect", "pack.wasm"]));
    assert_has(shown, &["Name      weather", "reach `https://a.test`", "at `units`", "--config"]);
    refuses(&home, || home.run(&["inspect", "pack.wasm", "--config", "a=1"]), &["at `units`"]);
}

#[test]
fn a_build_replaces_an_older_sdk_unless_its_author_has_edited_it() {
    let home = Home::new().env("PATH", "");
    succeeds(home.run(&["new", "pack", "p", "--lang", "python"]));
    let (file, digest) = ("../work/p/creel/pack.py", "../work/p/creel/.digest");
    let current = home.read(file);
    home.write(file, "# Mine.");
    home.write(digest, "of an older version");
    assert_has(home.run(&["build", "p"]).stderr, &["left as it is", "delete creel/"]);
    assert_eq!(home.read(file), "# Mine.");

    fs::remove_dir_all(home.path("../work/p/creel")).unwrap();
    assert_has(home.run(&["build", "p"]).stderr, &["Wrote this Creel's SDK"]);
    assert_eq!(home.read(file), current);
    assert!(!home.run(&["build", "p"]).stderr.contains("SDK"));
}

#[test]
fn a_mistake_in_a_manifests_table_is_named_and_other_projects_are_left_alone() {
    let home = Home::new().env("PATH", "");
    let build = |table: &str| {
        home.write("../work/package.json", format!(r#"{{"name":"@a/b"{table}}}"#));
        home.run(&["build"])
    };
    refuses(&home, || build(""), &["`creel` must be a table"]);
    assert!(!home.path("../work/wit").exists());
    refuses(&home, || build(r#","creel":{"htttp":[]}"#), &["`htttp`", "`http`"]);
    refuses(&home, || build(r#","creel":{"dirs":{"a":"rw"}}"#), &["creel.dirs.a", "`write`"]);
}
