//! Properties of redaction, on text that is put together from the pieces that it reacts to.

use proptest::prelude::*;
use proptest::sample::select;

use super::redaction::{private_key, tokens};
use super::*;
use crate::redact::redact;

const NAMES: [&str; 9] =
    ["password", "token", "apiKeys", "secrets", "auth", "Cookie", "--token", "value", "name"];

fn masked(text: &str) -> String {
    let mut settings = crate::settings::Redaction::default();
    settings.personal_data = true;
    redact(text, &settings).map_or(text.into(), |redaction| redaction.text)
}

fn fragments() -> impl Strategy<Value = String> {
    let punctuation =
        select("\"\"\"\\\\::==,, \n\t'`[]{}<>|&?@/.-+(é😀\u{1}nu1".chars().collect::<Vec<_>>());
    let mut pieces = vec![noise(24), "13800138000".into(), "a@b.example".into()];
    pieces.extend(
        ["a://b:", "Bearer ", "password=", "token: ", "\"token\":", "sk-"].map(String::from),
    );
    pieces.extend(
        [r#"token","value"#, r#""secrets":{"value":"#, r#""token":["a","#].map(String::from),
    );
    pieces.extend(
        ["**", "：", "，", "密码", "令牌：", "\u{1b}[0m", "| password |", " |", "it is"]
            .map(String::from),
    );
    pieces.extend(["curl -u ", "curl -u a:", "setup code"].map(String::from));
    pieces.extend(private_key().lines().map(String::from));
    let piece = prop_oneof![
        8 => punctuation.prop_map(String::from),
        2 => select(&NAMES[..]).prop_map(String::from),
        4 => select(pieces),
        1 => select(tokens()).prop_map(|(_, token)| token),
    ];
    prop::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat())
}

/// JSON in which the member `nested` holds JSON as text, compact or indented.
fn documents() -> impl Strategy<Value = Value> {
    let name = prop_oneof![3 => select(&NAMES[..]).prop_map(String::from), 1 => fragments()];
    let scalars = vec![json!(null), json!(true), json!(-1.5e-9), json!(13_800_138_000_u64)];
    let leaf = prop_oneof![
        4 => fragments().prop_map(Value::from),
        1 => select(&NAMES[..]).prop_map(Value::from),
        1 => select(scalars),
    ];
    leaf.prop_recursive(5, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((name.clone(), inner.clone()), 0..4).prop_map(Value::from_iter),
            inner.clone().prop_map(|inner| json!({ "nested": json!([inner]).to_string() })),
            inner.prop_map(|inner| json!({ "nested": format!("{:#}", json!([inner])) })),
        ]
    })
}

/// The document without its names and scalars, at every depth of nested text.
fn shape(json: &str) -> String {
    let Ok(raw) = serde_json::from_str::<&serde_json::value::RawValue>(json) else {
        panic!("not JSON: {json}");
    };
    let children = crate::review::json::children(raw.get()).map(|child| match &*child.name() {
        "nested" => match serde_json::from_str::<String>(child.value).unwrap() {
            text if text.starts_with("[REDACTED:") => panic!("nested text was masked: {json}"),
            text => shape(&text),
        },
        _ => shape(child.value),
    });
    format!("({})", children.collect::<String>())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn json_keeps_its_shape_at_every_depth(document in documents(), indented: bool) {
        let text = if indented { format!("{document:#}") } else { document.to_string() };
        prop_assert_eq!(shape(&masked(&text)), shape(&text));
    }

    #[test]
    fn masking_twice_changes_nothing(text in fragments(), document in documents()) {
        for text in [text, document.to_string()] {
            let once = masked(&text);
            prop_assert_eq!(masked(&once), once, "from {}", text);
        }
    }

    #[test]
    fn no_surroundings_hide_a_token(before in fragments(), after in fragments(), depth in 0..3) {
        let secret = noise(64).split_off(28).replace(char::is_lowercase, "z");
        let mut text = format!("{before} ghp_{secret}{after}");
        for _ in 0..depth {
            text = json!([text]).to_string();
        }
        prop_assert!(!masked(&text).contains(&secret[..8]));
    }
}
