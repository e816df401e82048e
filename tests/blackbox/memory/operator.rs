//! `creel memory`: the operator sees, moves and corrects everything.

use serde_json::{Value, json};

use super::{exported, listed, texts};
use crate::support::{Home, assert_has};

fn import(home: &Home, lines: &[Value]) -> String {
    home.write(
        "../work/in.jsonl",
        lines.iter().map(|line| format!("{line}\n")).collect::<String>(),
    );
    let ran = home.run(&["memory", "import", "in.jsonl"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

fn sample() -> Vec<Value> {
    let time = "2023-05-08T13:56:00+02:00";
    let yes = json!({ "kind": "message", "text": " Yes!\n", "time": time, "conversation": "c1", "author": "Noor", "agent": "a" });
    vec![
        json!({ "kind": "message", "text": "An entry of that kind", "agent": "a" }),
        json!({ "kind": "fact", "text": "The pier is shut", "time": time, "author": "owner", "origin": "asked", "agent": "a" }),
        yes.clone(),
        yes,
        json!({ "kind": "fact", "text": "The pier is mine", "agent": "a", "person": "telegram:1" }),
        json!({ "kind": "fact", "text": "The pier is built", "agent": "a", "project": "/srv/pier" }),
        json!({ "kind": "fact", "text": "The pier is long", "agent": "b" }),
    ]
}

#[test]
fn a_listing_carries_everything_to_another_home() {
    let (old, new) = (Home::new(), Home::new());
    assert_has(import(&old, &sample()), &[r#""imported":7"#]);
    assert_has(import(&old, &sample()), &[r#""imported":0"#]);
    import(&new, &listed(&old, &[]));
    assert_has(import(&new, &listed(&old, &[])), &[r#""imported":0"#]);
    let mut held = listed(&new, &[]);
    held.iter_mut().for_each(|line| drop(line.as_object_mut().unwrap().remove("citation")));
    assert_eq!(held, sample());
}

#[test]
fn the_operator_finds_and_forgets_by_agent_person_and_project() {
    let home = Home::new();
    import(&home, &sample());
    assert_eq!(texts(&listed(&home, &["--person=telegram:1"])), ["The pier is mine"]);
    assert_eq!(texts(&listed(&home, &["--project=/srv/pier"])), ["The pier is built"]);
    let found = home.run(&["memory", "search", "pier", "--agent=b"]).json();
    assert_eq!(found["text"], "The pier is long");

    let forget = |arguments: &[&str]| home.run(&[&["memory", "forget"], arguments].concat()).stdout;
    let citation = found["citation"].as_str().unwrap();
    assert_has(forget(&[citation, "--agent=a"]), &["No active memory"]);
    assert_has(forget(&[citation]), &[r#""forgotten":1"#]);
    assert_has(forget(&["pier"]), &["`agent` is needed"]);
    assert_has(forget(&["pier", "--agent=a", "--person=owner"]), &[r#""forgotten":2"#]);
    assert_eq!(
        texts(&listed(&home, &[])),
        ["An entry of that kind", " Yes!\n", " Yes!\n", "The pier is mine"]
    );
}

#[test]
fn more_than_one_call_may_carry_goes_out_and_in() {
    let home = Home::with("components.memory.limits.output = \"16MiB\"");
    let entry = |n| json!({ "agent": "a", "text": format!("{n:04} {}", "x".repeat(8187)) });
    let entries: Vec<_> = (0..2200).map(entry).collect();
    assert_eq!(import(&home, &entries).lines().count(), 3);
    assert!(texts(&exported(&home, "a")) == texts(&entries));
}

#[test]
fn a_message_with_a_mistake_is_named() {
    for (fields, cause) in
        [(r#""time":"8 May""#, "`time` must be"), (r#""conversation":"c""#, "needs its `time`")]
    {
        let lines = format!(r#"{{"kind":"message","text":"Hi",{fields}}}"#);
        let ran = Home::new().call("memory_import", json!({ "agent": "a", "lines": lines }));
        assert_has(ran.stdout, &["PARAM_INVALID", "line 1", cause]);
    }
}
