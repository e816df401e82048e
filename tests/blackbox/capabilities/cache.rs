//! The cache that any tool may write.

use serde_json::{Value, json};

use super::{entry, granting};
use crate::support::{Home, eventually};

const HOUR: u64 = 3_600_000;

fn keep(key: impl ToString, letters: usize, lifetime_ms: u64) -> Value {
    json!({ "keep": [key.to_string(), letters, lifetime_ms] })
}

/// Takes steps in the read tool, in a process of their own, and gives the last one's result.
fn last(home: &Home, options: &[&str], steps: impl IntoIterator<Item = Value>) -> Value {
    let arguments = json!({ "steps": Vec::from_iter(steps) }).to_string();
    let mut results = home.run(&[&["call", "look", &arguments], options].concat()).json();
    results.as_array_mut().unwrap().pop().unwrap()
}

fn kept(home: &Home, key: impl ToString) -> Value {
    last(home, &[], [json!({ "kept": key.to_string() })])
}

fn with_own_cache() -> Home {
    let home = granting("");
    let cache = home.path("../cache");
    home.env("CREEL_CACHE", cache.display())
}

#[test]
fn a_read_tool_keeps_a_value_for_its_caller_under_its_grant_alone() {
    let home = granting("");
    last(&home, &[], [keep("a", 3, HOUR)]);
    assert_eq!(kept(&home, "a"), 3);
    assert_eq!(last(&home, &["--profile", "read-only"], [json!({ "kept": "a" })]), Value::Null);
    assert_eq!(kept(&granting(""), "a"), Value::Null, "another home shares the directory");

    for other in [entry("env = ['TZ']"), entry("").replace("components.reach", "components.twin")] {
        home.configure(&other);
        assert_eq!(kept(&home, "a"), Value::Null);
    }
    home.configure(&entry(""));
    assert_eq!(kept(&home, "a"), 3);
    last(&home, &[], [keep("a", 3, 0), keep("b", 3, 1)]);
    assert_eq!(kept(&home, "a"), Value::Null);
    eventually(|| kept(&home, "b").is_null().then_some(()));
}

#[test]
fn the_cache_is_bounded_and_what_is_damaged_is_not_there() {
    let home = with_own_cache();
    let files = || {
        let directory = home.path("../cache/entries").read_dir().unwrap().next().unwrap().unwrap();
        Vec::from_iter(directory.path().read_dir().unwrap().map(|file| file.unwrap().path()))
    };
    last(&home, &[], [keep("large", 3, HOUR), keep("large", 1 << 20, HOUR)]);
    assert_eq!(kept(&home, "large"), Value::Null);
    last(&home, &[], (0..20).map(|key| keep(key, 1_000_000, HOUR)));
    assert_eq!(
        (kept(&home, 3), kept(&home, 4), files().len()),
        (Value::Null, json!(1_000_000), 16)
    );

    for file in files() {
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[500] = b'y';
        std::fs::write(file, bytes).unwrap();
    }
    assert_eq!(kept(&home, 19), Value::Null);
    for batch in 0..11 {
        last(&home, &[], (0..100).map(|key| keep(batch * 100 + key, 1, HOUR)));
    }
    assert_eq!(files().len(), 1024);
}

#[test]
fn a_component_reads_its_attachment_and_only_its_code_is_compiled() {
    let home = with_own_cache();
    let compiled = || {
        let directories = home.path("../cache").read_dir().unwrap().flatten();
        let files = directories.flat_map(|it| it.path().read_dir().into_iter().flatten().flatten());
        files.filter(|file| file.path().extension().is_some_and(|it| it == "cwasm")).count()
    };
    assert_eq!(last(&home, &[], [json!("attachment")]), json!([]));
    let (code, before) = (std::fs::read(home.path("reach.wasm")).unwrap(), compiled());
    for byte in [7, 8] {
        home.write("reach.wasm", [&code, &b"\0\x12\x10creel-attachment"[..], &[byte]].concat());
        assert_eq!(home.run(&["sign", home.path("reach.wasm").to_str().unwrap()]).code, 0);
        assert_eq!(last(&home, &[], [json!("attachment")]), json!([byte]));
    }
    assert_eq!(compiled(), before);
}
