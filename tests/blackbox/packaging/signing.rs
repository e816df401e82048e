//! `creel sign`, and the `publisher` pin.

use std::fs::{self, File, FileTimes};
use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use ed25519_dalek::{Signature, VerifyingKey};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{add, entry, refuses, sign, succeeds, version_served, write_pack};
use crate::support::{Home, assert_has, eventually};

/// Turns version 1 of the pack into version 7, and leaves its signature.
fn change_a_byte(home: &Home) {
    let mut bytes = fs::read(home.path("../work/pack.wasm")).unwrap();
    let at = memchr::memmem::find(&bytes, br#""version":"1""#).unwrap();
    bytes[at + 11] = b'7';
    home.write("../work/pack.wasm", bytes);
}

/// A home that runs `pack.wasm` where it is, if the holder of `key` signed it.
fn pinned_home() -> Home {
    let home = Home::new();
    write_pack(&home, json!({}));
    let publisher = sign(&home, "key");
    let entry = format!("source = '../work/pack.wasm'\npublisher = '{publisher}'");
    home.write("creel.toml", format!("[components.weather]\n{entry}"));
    home
}

#[test]
fn the_key_is_made_once_for_its_owner_alone() {
    let home = Home::new();
    write_pack(&home, json!({}));
    let first = home.run(&["sign", "pack.wasm"]);
    assert_has(&first.stderr, &["publisher.json"]);
    assert_eq!(succeeds(home.run(&["sign", "pack.wasm"])), first.stdout);
    assert_has(succeeds(home.run(&["inspect", "pack.wasm"])), &[&first.stdout]);
    assert_eq!(home.path("publisher.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    for (key, words) in
        [(r#"{"version":2}"#, "Upgrade Creel"), (r#"{"version":1,"seed":"x"}"#, "damaged")]
    {
        home.write("publisher.json", key);
        refuses(&home, || home.run(&["sign", "pack.wasm"]), &[words]);
        assert_eq!(home.read("publisher.json"), key);
    }
}

#[test]
fn the_signature_is_laid_out_as_documented() {
    let home = Home::new();
    let unsigned = write_pack(&home, json!({}));
    let publisher = sign(&home, "key");
    let signed = fs::read(home.path("../work/pack.wasm")).unwrap();
    let (header, rest) = signed.strip_prefix(unsigned.as_slice()).unwrap().split_at(19);
    assert_eq!(header, b"\x00\x71\x0fcreel-signature\x01");
    assert_eq!(hex::encode(&rest[..32]), publisher);
    let message = [header, &Sha256::digest(&unsigned)].concat();
    let key = VerifyingKey::try_from(&rest[..32]).unwrap();
    key.verify_strict(&message, &Signature::from_slice(&rest[32..]).unwrap()).unwrap();
}

#[test]
fn add_refuses_a_changed_byte_and_any_publisher_but_the_pinned_one() {
    let home = Home::new();
    write_pack(&home, json!({}));
    let (other, ours) = (sign(&home, "other"), sign(&home, "key"));
    refuses(&home, || add(&home, &["--yes", "--publisher", &other]), &[&ours, &other]);
    succeeds(add(&home, &["--yes", "--publisher", &ours]));
    assert_eq!(entry(&home)["publisher"], ours);

    change_a_byte(&home);
    refuses(&home, || add(&home, &["--yes"]), &["changed after it was signed"]);
    write_pack(&home, json!({ "version": "2" }));
    refuses(&home, || add(&home, &["--yes", "--dev"]), &["not signed"]);
    sign(&home, "other");
    refuses(&home, || add(&home, &["--yes"]), &[&ours, &other]);
    assert_eq!(version_served(&home), "1");
}

#[test]
fn an_author_can_sign_again_a_file_that_was_changed() {
    let home = pinned_home();
    change_a_byte(&home);
    sign(&home, "key");
    assert_eq!(version_served(&home), "7");
}

#[test]
fn the_pin_is_checked_at_each_swap_and_each_launch() {
    let home = pinned_home();
    let mut client = home.serve(&[]);
    let mut until = |wanted: &str| {
        eventually(|| client.call("version", json!({})).block(0).starts_with(wanted).then_some(()));
    };
    let spoilers: [(&dyn Fn(), &str); 3] = [
        (&|| change_a_byte(&home), "changed after it was signed"),
        (&|| drop(sign(&home, "other")), "`components.weather.publisher`"),
        (&|| drop(write_pack(&home, json!({}))), "not signed"),
    ];
    for (spoil, words) in spoilers {
        until("1");
        spoil();
        until("TOOL_NOT_ALLOWED");
        assert_has(home.run(&["tools"]).stderr, &[words]);
        write_pack(&home, json!({}));
        sign(&home, "key");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_warm_launch_does_not_open_a_signed_file() {
    use rustix::fs::inotify;

    let home = pinned_home();
    let path = home.path("../work/pack.wasm");
    let long_ago = FileTimes::new().set_modified(SystemTime::UNIX_EPOCH);
    File::options().write(true).open(&path).unwrap().set_times(long_ago).unwrap();
    let watch = inotify::init(inotify::CreateFlags::NONBLOCK).unwrap();
    inotify::add_watch(&watch, &path, inotify::WatchFlags::OPEN).unwrap();
    let launch_opens_it = || {
        assert_eq!(version_served(&home), "1");
        rustix::io::read(&watch, &mut [0; 4096]).is_ok()
    };
    assert_eq!([launch_opens_it(), launch_opens_it()], [true, false]);
}
