use super::*;

fn keeping(fields: &[&str]) -> Test {
    with_rule(json!({ "tools": ["read"], "keep": fields }))
}

fn kept(fields: &[&str], result: Value) -> Value {
    let revision = keeping(fields).after(&call("read"), mirrored(&result)).unwrap().unwrap();
    assert_eq!(revision.output.structured.as_deref(), Some(payload(&revision.output)));
    data(&revision.output)
}

fn listed(result: Value) -> Result<Option<Revision>> {
    let list = scoped_call(&[("id", Place::Listing)]);
    policy(json!({})).devices(&["A"]).after(&list, mirrored(&result))
}

#[test]
fn keep_filters_a_record_a_list_and_the_lists_of_a_record() {
    let row = json!({ "temp": 1, "price": 2 });
    assert_eq!(kept(&["temp"], row.clone()), json!({ "temp": 1 }));
    assert_eq!(kept(&["temp"], json!([row, "loose", [row]])), json!([{ "temp": 1 }]));
    assert_eq!(
        kept(&["temp", "total"], json!({ "items": [row], "none": [], "total": 1, "owner": row })),
        json!({ "items": [{ "temp": 1 }], "none": [], "total": 1 })
    );
}

#[test]
fn keep_follows_dots_and_keeps_a_named_field_whole() {
    let job = json!({ "state": { "ok": true, "log": "x" }, "when": { "at": 1 }, "state.ok": 1 });
    assert_eq!(
        kept(&["state.ok", "when"], json!({ "jobs": [job] }))["jobs"][0],
        json!({ "state": { "ok": true }, "when": { "at": 1 }, "state.ok": 1 })
    );
}

#[test]
fn keep_reports_what_it_removed_without_a_secret() {
    let test = keeping(&["temp"]);
    assert_eq!(test.after(&call("read"), text(json!({ "temp": 1 }))), Ok(None));
    assert_eq!(test.after(&call("other"), text(json!({ "price": 1 }))), Ok(None));
    let result = json!([{ "price": 1 }, { "price": 2, github_token(): 3 }]);
    let revision = test.after(&call("read"), text(result)).unwrap().unwrap();
    assert_eq!(revision.removed, ["price", "[REDACTED:github-token]"]);
    assert_eq!(revision.rules, ["github-token", "rules[0]"]);
}

#[test]
fn keep_does_not_uncover_a_secret_by_removing_its_name() {
    let entry = json!({ "name": "API_KEY", "value": "abc" });
    assert_eq!(kept(&["value"], entry), json!({ "value": "[REDACTED:sensitive-key]" }));
}

#[test]
fn what_cannot_be_filtered_is_withheld() {
    let test = keeping(&["temp"]);
    assert_eq!(test.after(&call("read"), text("price: 2")).unwrap_err().code, Code::PolicyDenied);
    let mut output = text(json!({ "temp": 1 }));
    output.content.push(Content::Text("price: 2".into()));
    let revision = test.after(&call("read"), output).unwrap().unwrap();
    assert_eq!(revision.output, text(json!({ "temp": 1 })));
}

#[test]
fn a_listing_shows_only_the_scope() {
    let items = json!([{ "id": "A" }, { "id": "B" }, { "name": "unowned" }]);
    let result = json!({ "paired": items, "page": { "pending": items }, "current": { "id": "B" }, "ts": 1, "total": 3, "default": "B", "names": ["A", "B"] });
    let only = json!([{ "id": "A" }]);
    let output = listed(result).unwrap().unwrap().output;
    assert_eq!(
        output,
        mirrored(&json!({ "paired": only, "page": { "pending": only }, "ts": 1, "names": ["A"] }))
    );
    assert_eq!(listed(json!({ "items": only })), Ok(None));
    assert_eq!(listed(json!({ "id": "B" })).unwrap_err().code, Code::DeviceOutOfScope);
}

#[test]
fn the_typed_tools_filters_bind_its_method() {
    let typed = scoped_call(&[("id", Place::Listing)]);
    let outcome = Outcome { methods: vec![method("thing.read", &[&typed])], view: None };
    let result = text(json!([{ "id": "A", "temp": 1 }, { "id": "B", "temp": 2 }]));
    let test = keeping(&["temp"]).devices(&["A"]);
    let revision = test.for_caller().after(&any_method(), &outcome, result).unwrap().unwrap();
    assert_eq!(data(&revision.output), json!([{ "temp": 1 }]));
}

#[test]
fn a_view_cannot_reach_what_was_filtered() {
    let result = text(json!({ "temp": 1, "price": 2 }));
    let refusal = keeping(&["temp"]).view(result, json!({ "path": "/price" })).unwrap_err();
    assert!(refusal.message.ends_with("The members of `/`: temp."));
}
