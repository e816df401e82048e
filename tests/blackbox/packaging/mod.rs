//! From `creel new` to `creel remove`.

mod authoring;
mod downloads;
mod installing;
mod keys;
mod signing;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Home, Ran, assert_has, guest};

/// Writes a pack to `pack.wasm` in the working directory. It is `weather` 1, with one tool,
/// `version`, and no requests, unless `changes` says otherwise.
fn write_pack(home: &Home, changes: Value) -> Vec<u8> {
    let mut script = json!({ "name": "weather", "version": "1" });
    script.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let mut bytes = fs::read(guest("asking")).unwrap();
    let at = memchr::memmem::find(&bytes, &[b'~'; 2048]).unwrap();
    let mut script = script.to_string().into_bytes();
    script.resize(2048, b' ');
    bytes[at..at + 2048].copy_from_slice(&script);
    home.write("../work/pack.wasm", &bytes);
    bytes
}

/// Signs `pack.wasm` with the key in the file `key`, and returns the publisher.
fn sign(home: &Home, key: &str) -> String {
    succeeds(home.run(&["sign", "pack.wasm", "--key", key])).trim().into()
}

fn add(home: &Home, options: &[&str]) -> Ran {
    home.run(&[&["add", "pack.wasm"], options].concat())
}

/// The table `[components.weather]`.
fn entry(home: &Home) -> Value {
    toml::from_str::<Value>(&home.read("creel.toml")).unwrap()["components"]["weather"].take()
}

fn version_served(home: &Home) -> String {
    succeeds(home.call("version", json!({}))).trim().into()
}

fn installed_files(home: &Home) -> usize {
    fs::read_dir(home.path("components")).map_or(0, Iterator::count)
}

#[track_caller]
fn succeeds(ran: Ran) -> String {
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

/// Runs a command that must fail with these words, and leave the home as it was.
#[track_caller]
fn refuses(home: &Home, command: impl FnOnce() -> Ran, words: &[&str]) -> Ran {
    let state = || (fs::read(home.path("creel.toml")).ok(), installed_files(home));
    let (before, ran) = (state(), command());
    assert_eq!(ran.code, 1, "{ran:?}");
    assert_has(&ran.stderr, words);
    assert_eq!(state(), before);
    ran
}
