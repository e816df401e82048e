use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::*;

fn scoped(devices: &[&str], place: Place, arguments: Value) -> Decision {
    policy(json!({})).devices(devices).before(&scoped_call(&[("id", place)]), arguments)
}

#[test]
fn one_device_outside_the_scope_is_denied_and_never_swapped() {
    assert_eq!(scoped(&["A"], Place::Value, json!({ "id": "A" })), Decision::allow());
    for id in [json!("B"), json!("a"), json!("A "), json!("A*"), json!(7), json!({ "$ne": "A" })] {
        let refusal = failure(scoped(&["A"], Place::Value, json!({ "id": id })));
        assert_eq!(refusal.code, Code::DeviceOutOfScope);
        assert!(refusal.message.ends_with("Your devices: A."));
    }
}

#[test]
fn a_list_is_narrowed_and_denied_when_nothing_is_left() {
    let list = |ids: Value| scoped(&["A", "B"], Place::Values, json!({ "id": ids }));
    assert_eq!(rewritten(list(json!(["C", "A"]))), json!({ "id": ["A"] }));
    assert_eq!(code(&list(json!(["C"]))), Some(Code::DeviceOutOfScope));
    for everything in [json!(null), json!([]), json!(["*"]), json!("*")] {
        assert_eq!(rewritten(list(everything)), json!({ "id": ["A", "B"] }));
    }
}

#[test]
fn an_absent_device_is_filled_only_when_there_is_one_choice() {
    for absent in [json!({}), json!({ "id": "*" }), json!({ "id": "" }), json!({ "id": null })] {
        assert_eq!(rewritten(scoped(&["A"], Place::Value, absent.clone())), json!({ "id": "A" }));
        assert!(failure(scoped(&["A", "B"], Place::Value, absent)).message.contains("A, B"));
    }
}

#[test]
fn an_optional_filter_of_a_filtered_listing_may_be_left_out() {
    let list = scoped_call(&[("id", Place::Value), ("id", Place::Listing)]);
    let test = policy(json!({})).devices(&["A", "B"]);
    assert_eq!(test.before(&list, json!({})), Decision::allow());
    assert_eq!(code(&test.before(&list, json!({ "id": "C" }))), Some(Code::DeviceOutOfScope));
}

#[test]
fn dots_lead_into_a_nested_argument() {
    let (test, add) = (policy(json!({})).devices(&["A"]), scoped_call(&[("job.id", Place::Value)]));
    assert_eq!(rewritten(test.before(&add, json!({}))), json!({ "job": { "id": "A" } }));
    assert_eq!(
        code(&test.before(&add, json!({ "job": { "id": "B" } }))),
        Some(Code::DeviceOutOfScope)
    );
    assert_eq!(
        code(&test.before(&add, json!({ "job": r#"{"id":"B"}"# }))),
        Some(Code::ParamInvalid)
    );
}

#[test]
fn a_kind_that_the_scope_does_not_list_is_unrestricted() {
    let test =
        with_rule(json!({ "tools": ["a"], "scope": { "agentId": "agents" } })).devices(&["A"]);
    assert_eq!(test.before(&call("a"), json!({ "agentId": "any" })), Decision::allow());
}

#[test]
fn a_scoped_caller_needs_a_declaration_or_a_rule() {
    let silent = call_that("a", |conduct| conduct.scoping = Scoping::Undeclared);
    assert_eq!(policy(json!({})).before(&silent, json!({})), Decision::allow());
    let test = policy(json!({})).devices(&["A"]);
    assert_eq!(code(&test.before(&silent, json!({}))), Some(Code::PolicyDenied));
    let unknown = test.request(&any_method(), method("new.thing", &[]), json!({}));
    assert_eq!(code(&unknown), Some(Code::PolicyDenied));

    let test = with_rule(json!({ "tools": ["a"], "scope": { "id": "devices" } })).devices(&["A"]);
    assert_eq!(test.before(&silent, json!({ "id": "A" })), Decision::allow());
    assert_eq!(code(&test.before(&silent, json!({ "id": "B" }))), Some(Code::DeviceOutOfScope));
}

#[test]
fn a_rule_unlocks_nothing_unless_it_binds_a_kind_in_the_scope() {
    let rule = json!({ "tools": ["a"], "methods": ["new.*"], "scope": { "id": "device" } });
    let test = with_rule(rule).devices(&["A"]);
    let silent = call_that("a", |conduct| conduct.scoping = Scoping::Undeclared);
    let arguments = json!({ "id": "B" });
    for decision in [
        test.before(&silent, arguments.clone()),
        test.request(&any_method(), method("old.thing", &[&silent]), arguments.clone()),
        test.request(&any_method(), method("new.thing", &[]), arguments),
    ] {
        let refusal = failure(decision);
        assert_eq!(refusal.code, Code::PolicyDenied);
        assert!(refusal.message.contains("(devices)"), "{}", refusal.message);
    }
}

#[test]
fn a_tools_bounds_also_bind_what_it_sends_and_add_nothing_to_it() {
    let test = with_rule(json!({
        "tools": ["add"], "rate": "1/h", "clamp": { "payload.seconds": 60 },
        "scope": { "id": "devices" }, "window": { "from": "f", "to": "t", "max": "1s" },
    }));
    let test = test.devices(&["A", "B"]);
    let add = call_that("add", |conduct| conduct.methods = vec!["job.add".into()]);
    let send = |name, params| test.request(&add, method(name, &[]), params);
    assert_eq!(
        rewritten(send("job.add", json!({ "payload": { "seconds": 9999 }, "f": 0, "t": 5000 }))),
        json!({ "payload": { "seconds": 60 }, "f": 4000, "t": 5000 })
    );
    assert_eq!(code(&send("job.add", json!({ "id": "C" }))), Some(Code::DeviceOutOfScope));
    assert_eq!(send("job.add", json!({ "t": 5000 })), Decision::allow());
    assert_eq!(send("job.list", json!({ "id": "C" })), Decision::allow());
    assert!(test.counters.taken.borrow().is_empty());
}

#[test]
fn a_clamp_lowers_a_number_and_refuses_anything_else() {
    let test = with_rule(json!({ "tools": ["a"], "clamp": { "limit": 500 } }));
    let limit = |limit: Value| test.before(&call("a"), json!({ "limit": limit, "other": 900 }));
    assert_eq!(limit(json!(500)), Decision::allow());
    for unbounded in [json!(501), json!(null), json!(0), json!(-1)] {
        assert_eq!(rewritten(limit(unbounded)), json!({ "limit": 500, "other": 900 }));
    }
    assert_eq!(code(&limit(json!("9999"))), Some(Code::ParamInvalid));
}

#[test]
fn a_long_window_is_narrowed_keeping_its_end() {
    let test =
        with_rule(json!({ "tools": ["a"], "window": { "from": "f", "to": "t", "max": "60m" } }));
    let window = |from: Value, to: Value| test.before(&call("a"), json!({ "f": from, "t": to }));
    let end = json!("2026-01-01T18:00:00+08:00");
    for from in ["2026-01-01T09:00:00Z", "2026-01-01t03:30:00.5-05:30"] {
        assert_eq!(window(json!(from), end.clone()), Decision::allow());
    }
    for from in [json!("2026-01-01T08:59:59Z"), json!(null)] {
        assert_eq!(
            rewritten(window(from, end.clone())),
            json!({ "f": "2026-01-01T09:00:00Z", "t": end })
        );
    }
    assert_eq!(rewritten(window(json!(null), json!(null)))["f"], "2026-01-01T11:00:00Z");
    assert_eq!(rewritten(window(json!(0), json!(9_000_000)))["f"], 5_400_000);
    for from in [
        json!("yesterday"),
        json!("2026-01-02T00:00:00Z"),
        json!(1e300),
        json!("2026-01-01T09:30:00"),
        json!("2026-01-01T09:30:00+é"),
        json!("9999-12-31T23:59:59-23:00"),
    ] {
        assert_eq!(code(&window(from, end.clone())), Some(Code::ParamInvalid));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_rewrite_never_widens_scope(
        scope in subsequence(vec!["A", "B", "C"], 0..=3),
        place in select(vec![Place::Value, Place::Values]),
        names in prop::collection::vec(select(vec!["A", "B", "C", "D", "a", "*", ""]), 0..4),
        as_list: bool,
    ) {
        let asked = if as_list { json!(names) } else { json!(names.first()) };
        let decision = scoped(&scope, place, json!({ "id": asked }));
        let sent = match decision.verdict {
            Verdict::Deny(_) => return Ok(()),
            Verdict::Allow => asked.clone(),
            _ => rewritten(decision)["id"].take(),
        };
        let each = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
        let (asked, sent) = (each(&asked), each(&sent));
        let is_open = |name: &Value| name.is_null() || name == "*" || name == "";
        prop_assert!(!sent.is_empty());
        for name in sent {
            prop_assert!(scope.iter().any(|allowed| name == *allowed));
            prop_assert!(asked.is_empty() || asked.iter().any(is_open) || asked.contains(&name));
        }
    }
}
