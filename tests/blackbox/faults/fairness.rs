//! One caller cannot use up what all of them share.

use serde_json::json;

use super::{home_with, post, two_tokens};
use crate::support::{Web, eventually};

#[test]
fn a_caller_that_holds_all_the_turns_it_can_get_leaves_some_for_another() {
    let home = home_with("components.rogue.limits.timeout = \"1h\"");
    let (web, [greedy, other]) = (Web::start(&home, &[]), two_tokens(&home));
    let sleep = |_| post(&web, &greedy, "misbehave_writing", json!({ "how": "sleep" }));
    let _asleep: Vec<_> = (0..140).map(sleep).collect();
    eventually(|| (home.audit_text().matches(r#""event":"intent""#).count() == 140).then_some(()));
    assert_eq!(web.call(&other, "remember", json!({})).reply().code(), "OK");
}

#[test]
fn a_caller_that_holds_all_the_long_waits_it_can_get_leaves_some_for_another() {
    let home = home_with("");
    let (web, [greedy, other]) = (Web::start(&home, &["--mock"]), two_tokens(&home));
    let wait = |_| post(&web, &greedy, "openclaw_events_wait", json!({ "timeoutMs": 600_000 }));
    let _waiting: Vec<_> = (0..140).map(wait).collect();
    eventually(|| (home.audit_text().matches("UNAVAILABLE").count() == 140 - 68).then_some(()));
    let glance = web.call(&other, "openclaw_events_wait", json!({ "timeoutMs": 0 }));
    assert_eq!(glance.reply().code(), "OK");
}

#[test]
fn one_callers_held_results_do_not_push_out_anothers() {
    let home = home_with("policy.defaults.max-result = \"2KiB\"");
    let (web, [greedy, other]) = (Web::start(&home, &[]), two_tokens(&home));
    let count = |token, view| {
        web.call(token, "count", json!({ "to": 2000, "_view": view })).reply().code().to_owned()
    };
    let held = |token| {
        count(token, json!({}));
        json!({ "result": home.audit("call").pop().unwrap()["trace"] })
    };
    let (others, greedys_first) = (held(&other), held(&greedy));
    (0..64).for_each(|_| drop(count(&greedy, json!({}))));
    assert_eq!([count(&other, others), count(&greedy, greedys_first)], ["OK", "UNAVAILABLE"]);
}
