use creel_sdk::{Body, Document, Media};
use proptest::prelude::*;

use super::*;

const LIMIT: usize = 2048;

fn small() -> Test {
    policy(json!({ "max-result": "2KiB" }))
}

fn views_in(note: &str) -> Vec<Value> {
    let first_value = |text| serde_json::Deserializer::from_str(text).into_iter().next();
    note.split(r#" "_view":"#).skip(1).map(|rest| first_value(rest).unwrap().unwrap()).collect()
}

/// Every page and its view, in the order in which a reader who follows the notes meets them.
fn pages(test: &Test, output: &Output) -> Vec<(Value, Output)> {
    let (mut pages, mut views) = (Vec::new(), vec![json!({})]);
    while let Some(view) = views.pop() {
        let Some(revision) = test.view(output.clone(), view.clone()).unwrap() else {
            return vec![(view, output.clone())];
        };
        let next = views_in(&revision.note);
        assert_eq!(revision.cut, !next.is_empty());
        assert!(next.iter().all(|view| view["result"] == "trace-1"));
        views.extend(next.into_iter().rev());
        pages.push((view, revision.output));
        assert!(pages.len() < 10_000, "paging makes no progress");
    }
    pages
}

fn before_mark(text: &str) -> &str {
    text.rsplit_once("[CUT: ").map_or(text, |(shown, _)| shown)
}

fn without_marks(value: &mut Value) {
    match value {
        Value::String(text) => *text = before_mark(text).into(),
        Value::Array(items) => {
            items.retain(|item| !item.as_str().is_some_and(|text| text.starts_with("[CUT: ")));
            items.iter_mut().for_each(without_marks);
        }
        Value::Object(members) => {
            members.retain(|name, _| !name.starts_with("[CUT: "));
            members.values_mut().for_each(without_marks);
        }
        _ => {}
    }
}

/// Puts a JSON result together again from its pages.
fn reassemble(test: &Test, output: &Output) -> Value {
    let mut whole = Value::Null;
    let mut raw = String::new();
    for (view, page) in pages(test, output) {
        assert!(payload(&page).len() <= LIMIT);
        let is_last = !payload(&page).contains("[CUT: ");
        let mut page = data(&page);
        without_marks(&mut page);
        if view["raw"] == true {
            raw += page.as_str().unwrap();
            if !is_last {
                continue;
            }
            page = serde_json::from_str(&format!("{{{}", std::mem::take(&mut raw))).unwrap();
        }
        match (whole.pointer_mut(view["path"].as_str().unwrap_or("")).unwrap(), page) {
            (Value::Array(items), Value::Array(more)) => items.extend(more),
            (Value::Object(members), Value::Object(more)) => members.extend(more),
            (Value::String(text), Value::String(more)) => *text += &more,
            (place, first) => *place = first,
        }
    }
    whole
}

fn rows(count: usize) -> Vec<Value> {
    (0..count).map(|id| json!({ "id": id, "name": "a row of some length" })).collect()
}

#[test]
fn a_result_is_cut_only_beyond_the_limit() {
    let is_cut =
        |test: Test, size| test.after(&call("a"), text("x".repeat(size))).unwrap().is_some();
    assert!(!is_cut(small(), LIMIT) && is_cut(small(), LIMIT + 1));
    assert!(!is_cut(policy(json!({})), 65_536) && is_cut(policy(json!({})), 65_537));
    assert!(!is_cut(policy(json!({ "max-result": "off" })), 100_000));
}

#[test]
fn a_list_is_cut_between_items_and_keeps_its_neighbours() {
    let result = json!({ "ok": true, "items": rows(100), "next": "cursor" });
    let revision = small().after(&call("a"), mirrored(&result)).unwrap().unwrap();
    let page = data(&revision.output);
    let (mark, items) = page["items"].as_array().unwrap().split_last().unwrap();
    assert_eq!((items, &page["next"]), (&rows(100)[..items.len()], &result["next"]));
    assert_eq!(*mark, format!("[CUT: {} more items]", 100 - items.len()));
    let next = json!({ "result": "trace-1", "path": "/items", "offset": items.len() });
    assert_eq!(views_in(&revision.note), [next]);
    assert!(payload(&revision.output).len() + revision.note.len() <= LIMIT);
}

#[test]
fn structured_content_keeps_the_tools_shape_on_every_page() {
    let mut seen = Vec::new();
    for (_, page) in pages(&small(), &mirrored(&json!({ "items": rows(100), "total": 100 }))) {
        let structured: Value = serde_json::from_str(&page.structured.unwrap()).unwrap();
        assert_eq!(structured["total"], 100);
        seen.extend(structured["items"].as_array().unwrap().clone());
    }
    assert_eq!(seen, rows(100));
}

#[test]
fn further_blocks_and_structured_content_count_and_can_be_reached() {
    let body = Body::Text("§".repeat(3000));
    let mut content = vec![Content::Text("¤".repeat(400)); 9];
    content.push(Content::Document(Document { uri: "a:b".into(), mime_type: None, body }));
    content.push(Content::Image(Media { mime_type: "image/png".into(), data: vec![0; 9000] }));
    let structured = Some(json!({ "text": "¶".repeat(3000) }).to_string());
    let (mut seen, mut images) = (String::new(), 0);
    for (view, page) in pages(&small(), &Output { content, structured }) {
        let mut texts = String::new();
        for block in page.content {
            match block {
                Content::Text(text)
                | Content::Document(Document { body: Body::Text(text), .. }) => {
                    texts += &text;
                }
                _ => images += 1,
            }
        }
        let structured = page.structured.unwrap();
        assert!(texts.len() + structured.len() <= LIMIT);
        seen += &texts;
        if view == json!({}) {
            seen += &structured;
        }
    }
    assert_eq!(['¤', '§', '¶'].map(|c| seen.matches(c).count()), [3600, 3000, 3000]);
    assert_eq!(images, 1);
}

#[test]
fn a_view_narrows_a_result_that_fits() {
    let result = text(json!({ "a/b": [0, { "c": [1, 2, 3] }] }));
    let view = small().view(result, json!({ "path": "/a~1b/1/c", "offset": 1 })).unwrap().unwrap();
    assert_eq!((data(&view.output), view.cut), (json!([2, 3]), false));
}

#[test]
fn a_wrong_view_is_explained_and_does_not_lose_the_result_of_a_write() {
    let write = call_that("add", |conduct| conduct.effect = Effect::Write);
    for view in [
        json!({ "path": "/b" }),
        json!({ "path": "a" }),
        json!({ "offset": -1 }),
        json!({ "page": 2 }),
        json!({ "block": 1 }),
    ] {
        let result = text(json!({ "a": 1 }));
        assert_eq!(
            small().view(result.clone(), view.clone()).unwrap_err().code,
            Code::ParamInvalid
        );
        let outcome = Outcome { methods: Vec::new(), view: Some(view.to_string()) };
        let revision =
            small().for_caller().after(&write, &outcome, result.clone()).unwrap().unwrap();
        assert!(revision.output == result && revision.note.contains("was ignored"));
    }
}

#[test]
fn deep_nesting_is_cut_and_filtered_without_recursion() {
    let deep = format!("{}1{}", r#"{"a":["#.repeat(100_000), "]}".repeat(100_000));
    assert!(data(&small().after(&call("a"), text(&deep)).unwrap().unwrap().output).is_object());
    let test = with_rule(json!({ "tools": ["*"], "keep": ["b"] })).devices(&["A"]);
    let list = scoped_call(&[("id", Place::Listing)]);
    assert_eq!(data(&test.after(&list, text(&deep)).unwrap().unwrap().output), json!({ "a": [] }));
}

fn documents() -> impl Strategy<Value = Value> {
    let long =
        ("[a-zé\"\\\\\n\u{1}😀 ]{1,8}", 1..600_usize).prop_map(|(text, times)| text.repeat(times));
    let name = prop_oneof![9 => "[a-c~/\"]{0,4}", 1 => long.clone()];
    let leaf = prop_oneof![
        any::<i32>().prop_map(Value::from),
        long.prop_map(Value::from),
        (0..90_usize).prop_map(|count| rows(count).into()),
    ];
    leaf.prop_recursive(7, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((name.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn paging_recovers_all_of_a_json_result(document in documents()) {
        prop_assert_eq!(reassemble(&small(), &text(&document)), document);
    }

    #[test]
    fn a_cut_never_exposes_part_of_a_secret(padding in 1400..1600_usize, as_json: bool) {
        let original = format!("{} {} é", "x".repeat(padding), github_token()).repeat(3);
        let expected = original.replace(&github_token(), "[REDACTED:github-token]");
        if as_json {
            prop_assert_eq!(reassemble(&small(), &text(json!([original]))), json!([expected]));
        } else {
            let pages = pages(&small(), &text(original));
            let seen: String = pages.iter().map(|(_, page)| before_mark(payload(page))).collect();
            prop_assert!(pages.len() > 1);
            prop_assert_eq!(seen, expected);
        }
    }
}
