//! The table of token shapes, an operator's own patterns and exemptions, and the report of masks.

use super::planted::{Secrets, shown};
use super::*;
use crate::redact::{Mask, holds_mask, report, rule_names};

fn masked_with(settings: Value, text: &str, file: Option<&str>) -> String {
    report(text, file, &policy(json!({ "redaction": settings })).settings.redaction).text
}

fn refusal(settings: Value) -> (String, String) {
    let settings = serde_json::from_value::<Settings>(json!({ "redaction": settings })).unwrap();
    let error = settings.checked().unwrap_err();
    (error.key, error.message)
}

/// A string that the pattern matches, with the last of any alternatives and the least counts.
fn example(pattern: &str, secrets: &mut Secrets) -> String {
    let (mut made, mut rest, mut group) = (String::new(), pattern, 0);
    while !rest.is_empty() {
        let length = match rest.as_bytes()[0] {
            b'[' => rest.find(']').unwrap() + 1,
            byte => 1 + usize::from(byte == b'\\'),
        };
        let (item, after) = rest.split_at(length);
        let (count, after) = match after.strip_prefix('{').and_then(|it| it.split_once('}')) {
            Some((count, after)) => (count.split(',').next().unwrap().parse().unwrap(), after),
            None => (1, after.trim_start_matches(['?', '*'])),
        };
        let alphabet = match item {
            "(" => {
                group = made.len();
                ""
            }
            "|" => {
                made.truncate(group);
                ""
            }
            ")" | "\\b" => "",
            "\\d" => "0123456789",
            _ if item.contains("\\w") || item.contains("a-z") => "Qz7Kx4Jw9",
            _ if item.contains("a-f") => "a1b2c3d4",
            _ if item.contains("A-Z") => "Q7K4J9X2",
            _ => item.trim_matches(['[', ']', '\\']),
        };
        if !alphabet.is_empty() {
            made += &secrets.drawn_from(alphabet, count);
        }
        rest = after;
    }
    made
}

#[test]
fn every_row_of_the_table_masks_a_whole_token_under_its_own_name() {
    let rows = include_str!("../redact/shapes.tsv").lines().filter(|line| !line.starts_with('#'));
    for row in rows {
        let [rule, pattern, lead @ ..] = &row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let token = example(&(lead.concat() + pattern), &mut Secrets(1));
        let masked = masked_with(json!({}), &format!("see {token}."), None);
        assert_eq!(masked, format!("see [REDACTED:{rule}]."), "{row}");
    }
}

#[test]
fn the_manual_names_every_rule_once() {
    let manual = include_str!("../../../../docs/redaction.md");
    let names = rule_names();
    for name in &names {
        assert!(manual.contains(&format!("`{name}`")), "{name}");
        assert_eq!(names.iter().filter(|other| *other == name).count(), 1, "{name}");
    }
}

#[test]
fn names_and_encoded_data_that_hold_a_prefix_are_left_alone() {
    let data = noise(60);
    for text in [
        "sk-ssh-ed25519-cert-v01 sk-learn-compatible-estimator-api hf_hub_download_with_retry_and_backoff".into(),
        format!("sk-proj-{}", "x".repeat(40)),
        format!("{data}/AKIA{}/{data}", noise(16).to_uppercase()),
    ] {
        assert_eq!(shown(&text, None), text);
    }
}

#[test]
fn an_operator_adds_patterns() {
    let patterns = json!({ "patterns": {
        "acme-key": r"\bacme_(live|test)_[A-Za-z0-9]{8,}\b", "badge2": r"(?i)[a-c]{2}-\d{4}(-x)?", "pin": r"\d{9}",
    } });
    for (text, expected) in [
        ("a acme_live_12345678, acme_prod_12345678", "a [REDACTED:acme-key], acme_prod_12345678"),
        (
            "acme_test_1234567 AB-1234-X Cb-12345",
            "acme_test_1234567 [REDACTED:badge2] [REDACTED:badge2]",
        ),
        (r#"["a\nacme_test_12345678\n"]"#, r#"["a\n[REDACTED:acme-key]\n"]"#),
        (
            r#"{"a":-123456789.5,"b":"[123456789]"}"#,
            r#"{"a":"[REDACTED:pin]","b":"[\"[REDACTED:pin]\"]"}"#,
        ),
    ] {
        assert_eq!(masked_with(patterns.clone(), text, None), expected);
        assert!(holds_mask(expected));
    }
    let exempt = json!({ "patterns": { "pin": r"\d{9}" }, "exempt-rules": ["pin"] });
    assert_eq!(masked_with(exempt, "123456789", None), "123456789");
}

#[test]
fn a_bad_pattern_is_refused_with_its_cause() {
    for (pattern, cause) in [
        ("acme_[a-z", "no partner"),
        ("(acme_key", "no partner"),
        ("acme_key)", "no partner"),
        ("acme_[z-a]{8}", "backwards"),
        (r"acme_\w{9,8}", "count is wrong"),
        (r"acme_\w+?", "count is wrong"),
        ("(acme_key)+", "count is wrong"),
        (r"^acme_\w{8}", "not supported"),
        (r"(?=a)acme_\w{8}", "not supported"),
        (r"acme_[[:alnum:]]{8}", "not supported"),
        (r"acme \w{8}", "without spaces"),
        ("密钥密钥密钥", "ASCII"),
        (r"acme_\w+_end", "what follows it"),
        (r"a\w*", "fewer than 6"),
        ("", "fewer than 6"),
        (&"(a|b)".repeat(7), "more than 64"),
        (&"a".repeat(257), "longer than 256"),
    ] {
        let (key, message) = refusal(json!({ "patterns": { "acme": pattern } }));
        assert_eq!(key, "redaction.patterns.acme");
        assert!(message.contains(cause), "{pattern}: {message}");
    }
    for (name, cause) in
        [("Acme Key", "lower-case"), ("jwt", "built-in"), ("credential", "built-in")]
    {
        assert!(refusal(json!({ "patterns": { name: "acme_key" } })).1.contains(cause));
    }
}

#[test]
fn one_value_is_spared_and_its_rule_still_applies() {
    let settings = json!({ "exempt-values": ["postgres", "a/b\"c", github_token()] });
    let text = format!(
        "password=postgres password=postgres2 token={0} {0}x pwd: 'a/b\"c'",
        github_token()
    );
    let expected = text
        .replace("postgres2", "[REDACTED:sensitive-key]")
        .replace(&(github_token() + "x"), "[REDACTED:github-token]");
    assert_eq!(masked_with(settings.clone(), &text, None), expected);
    assert_eq!(
        masked_with(settings, &json!([text]).to_string(), None),
        json!([expected]).to_string()
    );
}

#[test]
fn one_path_is_spared_and_nothing_beside_it() {
    let settings = json!({ "exempt-paths": ["fixtures/*", ".env.example"] });
    let secret = format!("password=abc {}", github_token());
    for (path, is_spared) in [
        ("/app/fixtures/a/b.env", true),
        ("C:\\app\\.env.example", true),
        ("/app/.env", false),
        ("/app/old-fixtures/a", false),
        ("/app/fixtures/../.env", false),
    ] {
        assert_eq!(
            masked_with(settings.clone(), &secret, Some(path)) == secret,
            is_spared,
            "{path}"
        );
        let result = json!([{ "content": secret, "filePath": path, "error": secret }, { "content": secret }]);
        let masked = masked_with(settings.clone(), &result.to_string(), None);
        let masked: Value = serde_json::from_str(&masked).unwrap();
        assert_eq!(masked[0]["content"] == secret, is_spared, "{path}");
        assert!(masked[0]["error"] != secret && masked[1]["content"] != secret);
    }
    let claim = json!({ "path": "fixtures/a", "content": secret }).to_string();
    assert!(!masked_with(settings, &claim, Some("real.json")).contains("abc"));
}

#[test]
fn the_report_gives_each_mask_its_rule_line_and_bytes() {
    let text = format!("é\r\n{{\"pwd\":1234}}\n\n{}", github_token());
    let report = report(&text, None, &Default::default());
    let mask = |rule: &str, line, range, masked_range| Mask {
        rule: rule.into(),
        line,
        range,
        masked_range,
    };
    let expected =
        [mask("sensitive-key", 2, 11..15, 11..37), mask("github-token", 4, 18..58, 40..63)];
    assert_eq!(report.masks, expected);
    assert_eq!(&report.text[11..37], "\"[REDACTED:sensitive-key]\"");
    assert_eq!(&report.text[40..], "[REDACTED:github-token]");
}
