use creel_sdk::{Body, Document, Link};

use super::*;
use crate::redact::redact;

const KEY: &str = "[REDACTED:sensitive-key]";

fn masked_with(settings: Value, text: &str) -> String {
    let test = policy(json!({ "redaction": settings }));
    redact(text, &test.settings.redaction).map_or(text.into(), |redaction| redaction.text)
}

/// Checks the text as it is, and within one, two and three JSON strings.
#[track_caller]
fn assert_masks(settings: &Value, text: &str, expected: &str) {
    let (mut text, mut expected) = (text.to_owned(), expected.to_owned());
    for _ in 0..4 {
        assert_eq!(masked_with(settings.clone(), &text), expected);
        assert_eq!(masked_with(settings.clone(), &expected), expected);
        [text, expected] = [text, expected].map(|text| json!({ "raw": text, "n": 1 }).to_string());
    }
}

pub fn private_key() -> String {
    let label = ["RSA PRIVATE", "KEY"].join(" ");
    format!("-----BEGIN {label}-----\n{0}\n{0}\nQUJD+/==\n-----END {label}-----", noise(64))
}

pub fn tokens() -> Vec<(&'static str, String)> {
    let token = |prefix: &str, length| format!("{prefix}{}", noise(length));
    vec![
        ("anthropic-key", token("sk-ant-api03-", 95)),
        ("openai-key", token("sk-", 48)),
        ("openai-key", token("sk-proj-", 120)),
        ("openrouter-key", token("sk-or-v1-", 64)),
        ("groq-key", token("gsk_", 52)),
        ("huggingface-token", token("hf_", 34)),
        ("replicate-token", token("r8_", 37)),
        ("google-key", token("AIza", 35)),
        ("aws-key", token("AKIA", 16).to_uppercase()),
        ("github-token", github_token()),
        ("github-token", token("github_pat_", 82)),
        ("gitlab-token", token("glpat-", 20)),
        ("slack-token", token("xoxb-1234567890-1234567890-", 24)),
        ("webhook-url", token("hooks.slack.com/services/T01/B01/", 24)),
        ("stripe-key", token("sk_live_", 24)),
        ("npm-token", token("npm_", 36)),
        ("pypi-token", token("pypi-Ag", 80)),
        ("telegram-token", token("1234567890:AA", 33)),
        ("telegram-token", token("123456:AB", 32)),
        ("discord-token", [token("MTIz", 22), noise(6), noise(38)].join(".")),
        ("jwt", [token("eyJ", 33), token("eyJ", 60), noise(43)].join(".")),
    ]
}

#[test]
fn known_tokens_are_masked_whatever_stands_around_them() {
    for (rule, token) in tokens() {
        for before in ["", "a ", "a\n", "\t", "(", "x=", "\u{1b}[32m", "密钥", "a_", "\u{1}"] {
            for after in ["", ".", ". Next", "\n", "\"", ")", "，", "\\", "&a=1"] {
                let expected = format!("{before}[REDACTED:{rule}]{after}");
                assert_masks(&json!({}), &format!("{before}{token}{after}"), &expected);
            }
        }
        for after in ["_x", "-x", "x"] {
            let masked = masked_with(json!({}), &format!("{token}{after}"));
            assert!(masked.starts_with("[REDACTED:"), "{masked}");
        }
    }
}

#[test]
fn a_token_joined_to_a_word_is_masked() {
    assert_masks(&json!({}), &format!("xx{}", github_token()), "xx[REDACTED:github-token]");
    let url = format!("https://api.telegram.org/bot1234567890:AA{}/getMe", noise(33));
    assert_masks(&json!({}), &url, "https://api.telegram.org/bot[REDACTED:telegram-token]/getMe");
}

#[test]
fn a_prefix_that_borrows_the_letter_of_an_escape_leaves_the_escape_whole() {
    let text = json!([format!("\npm_{}", noise(36))]).to_string();
    assert_eq!(masked_with(json!({}), &text), r#"["\n[REDACTED:npm-token]"]"#);
}

#[test]
fn values_under_sensitive_names_are_masked_in_every_format() {
    let long = noise(32);
    for (template, secret) in [
        (r#"{"password":"§","user":"ann"}"#, r#"two \"words\" \\"#),
        (r#"{"password":"§"}"#, ",}"),
        ("{\n  \"botToken\" :\n \"§\"\n}", "abc"),
        (r#"{"apiKeys":["§","§"],"n":["a"]}"#, "abc"),
        (r#"{"secret":{"kind":"env","value":"§"}}"#, "abc"),
        (r#"{"secrets":{"weather":"§","source":"file"}}"#, &long),
        (r#"{"name":"DB_PASSWORD","kind":"env","at":1,"value":"§"}"#, "abc"),
        (r#"{"args":["--api-key","§","--port"]}"#, "abc"),
        (r#"{"auths":{"a":{"auth":"§"}}}"#, &long),
        (r#"{"Authorization":"Bearer §"}"#, "abc"),
        (r#"{"WEATHER_KEY":"§"}"#, &long),
        ("{ token: '§', mode: 'token' }", "a\"b c"),
        ("{ gateway: { password: \"§\" } }", "a b"),
        ("A=1\nOPENAI_API_KEY=§\nB=2", "abc"),
        ("export PGPASSWORD=§ && psql", "p&s;s,w)rd#é"),
        ("API_KEY_WEATHER=§", &long),
        ("AWS_SECRET_ACCESS_KEY = §", "a/b+c="),
        ("API_TOKEN_PROD_2=\"§\"", "a b"),
        ("//registry.example/:_authToken=§", "abc"),
        ("db:\n  password: §\n  port: 1", "correct horse battery"),
        ("client_secret: §\n", "letters"),
        ("a:\n  secret: |\n    §\n    §\n  b: 1", "one two"),
        ("the password: § was refused", "swordfish"),
        ("Use API key: § today", "abc123"),
        ("Host: a\r\nAuthorization: Basic §\r\nAccept: b", "YTpi=="),
        ("Cookie: §\nAccept: b", "a=1; b=2"),
        ("curl -H 'X-Api-Key: §' host", "abc123"),
        ("https://a.example/?access_token=§&page=2", "a%2Fb"),
        ("https://a.example/?a=1&sig=§#top", &long),
        ("Server=a;Pwd=§;Database=b", "abc"),
        ("run --token § --port 1", "abc123"),
        ("<password>§</password>", "a b"),
        ("connect(token=§)", "abc123"),
    ] {
        assert_masks(&json!({}), &template.replace('§', secret), &template.replace('§', KEY));
    }
}

#[test]
fn names_are_read_through_markdown_colour_and_chinese_punctuation() {
    let mut missed = Vec::new();
    for template in [
        "**Password**: §",
        "- **Password:** §\n- **User:** ann",
        "the *token*: § and `secret`: §",
        "**API key:** `§`",
        "**密码**：§",
        "| password | § |",
        "| token | §",
        "| Name | Value |\n|---|---|\n| **DB password** | § |\n| ann |token|`§`|",
        "password：§",
        "密码：§，用户：ann",
        "数据库密钥: §。令牌=§",
        r#"{"密码":"§"}"#,
        r#"{"a":"\u5bc6\u7801\uff1a§\uff0c"}"#,
        "\u{1b}[36mtoken\u{1b}[0m=§",
        "\u{1b}[3mpwd\u{1b}[0m\u{1b}[2m=\u{1b}[0m§",
        "\u{1b}[1;32mapi_key=\u{1b}[33m§\u{1b}[0m",
        "\u{1b}[34m\"token\"\u{1b}[0m: \u{1b}[32m\"§\"\u{1b}[0m",
        r#"{"setupCode":"§","code":"NOT_FOUND"}"#,
        "Setup code: §",
    ] {
        let (text, expected) = (template.replace('§', "hunter2x"), template.replace('§', KEY));
        if masked_with(json!({}), &text) == text {
            missed.push(template);
        } else {
            assert_masks(&json!({}), &text, &expected);
        }
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn prose_after_a_name_is_left_alone() {
    for text in [
        "password: it is private",
        "About the password: we never store it. Code a1",
        "**Password:** see the vault",
        "密码：请联系管理员。令牌：1200",
        "| User | Password | Notes |\n| --- | --- | --- |",
        "| `token` | Signs each request |\n| password | The one you chose |\n| secret | yes |",
        "`--token` (optional)",
        "cat log | grep password | sort | uniq",
        "curl -u ann:$PASSWORD host && docker run -u 1000:1000 image",
    ] {
        assert_masks(&json!({}), text, text);
    }
    for (name, secret) in
        [("password: ", "it"), ("password: ", "it is hunter2"), ("  password: ", "the quick fox")]
    {
        assert_masks(&json!({}), &format!("{name}{secret}"), &format!("{name}{KEY}"));
    }
}

#[test]
fn the_stars_of_markdown_do_not_make_a_word_a_password() {
    for text in [
        "**Password Reset**:",
        "- **Password Reset**: Send the user a link",
        "* *Password Policy*: twelve characters",
        "**Password strength**, and more",
        "Use a **password manager**.",
        "The password *must* be long.",
        "The password is **required**.",
    ] {
        assert_masks(&json!({}), text, text);
    }
    for (before, secret) in [
        ("The password is ", "Summer*"),
        ("The password is ", "**hunter22**"),
        ("The password is ", "**swordfish**"),
        ("**Note**: the password is ", "Summer*"),
        ("password ", "*summer*"),
        ("machine example.com login ann password ", "*summer*"),
        ("password: ", "*summer*"),
    ] {
        assert_masks(&json!({}), &format!("{before}{secret}"), &format!("{before}{KEY}"));
    }
}

#[test]
fn a_secret_number_becomes_a_string() {
    assert_masks(
        &json!({}),
        r#"{"password":1234,"a":1}"#,
        &format!(r#"{{"password":"{KEY}","a":1}}"#),
    );
}

#[test]
fn credentials_in_urls_and_bearer_tokens_are_masked() {
    for (template, secret, rule) in [
        ("postgres://ann:§@db:5432/plant", "p@ss#1", "url-password"),
        ("redis://:§@cache", "abc", "url-password"),
        (r"amqp:\/\/ann:§@host\/a", "abc", "url-password"),
        ("https://§@git.example/a.git", &noise(40), "url-password"),
        ("curl -u admin:§ https://a.example", "p@ss:1", "url-password"),
        ("curl host \\\n  -sSu 'admin:§' -v", "a b", "url-password"),
        ("curl --user \"admin:§\" -Uann:§", "abc", "url-password"),
        ("curl -u §: host", &noise(40), "url-password"),
        ("sent Bearer § twice", &noise(40), "bearer-token"),
    ] {
        let expected = template.replace('§', &format!("[REDACTED:{rule}]"));
        assert_masks(&json!({}), &template.replace('§', secret), &expected);
    }
}

#[test]
fn a_private_key_is_masked_when_cut_short_or_split_into_strings() {
    let key = private_key();
    let lines: Vec<_> = key.lines().collect();
    let expected = format!("{0}\n{1}\n{1}\nand so on", lines[0], "[REDACTED:private-key]");
    assert_masks(&json!({}), &format!("{}\nand so on", lines[..3].join("\n")), &expected);
    for lines in [&lines[..], &lines[..3]] {
        let masked = masked_with(json!({}), &json!(lines).to_string());
        assert_eq!(serde_json::from_str::<Vec<String>>(&masked).unwrap().len(), lines.len());
        assert!(!masked.contains(&noise(8)) && !masked.contains("QUJD"), "{masked}");
    }
}

#[test]
fn harmless_data_is_left_alone() {
    let (long, uuid) = (noise(43), "3f2b8c1e-9d4a-4e7b-8a6c-138001380001");
    let data = json!({
        "id": uuid, "hash": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b", "at": 1_767_268_800_000_u64,
        "key": "agent:main:token:4411", "sessionKey": "agent:main:main", "idempotencyKey": uuid,
        "publicKey": long, "SESSION_KEY": long, "nextPageToken": long, "cursor": format!("eyJ{long}"),
        "maxTokens": 4096, "totalTokens": 12_345_678, "inputTokens": "12345", "token": 3,
        "hasToken": true, "hasPassword": "in the keychain", "mode": "token", "auth": "token",
        "tokenFile": "/run/token", "tokenizer": "o200k", "author": "Ann", "passed": "all",
        "apiKey": "__OPENCLAW_REDACTED__", "botToken": "${BOT_TOKEN}", "password": "",
        "secret": "[REDACTED:credential]", "authorization": "Bearer [REDACTED:credential]",
        "secrets": ["OPENAI_API_KEY", "S3_BACKUP_SECRET_2"], "signature": long, "PWD": "/home/ann",
        "accessToken": { "source": "env", "provider": "default", "id": "ACCESS_TOKEN" },
        "properties": { "token": { "type": "string", "description": "The token." } },
        "required": ["token", "password"], "prompt": "Password:", "ratio": 0.411_111_111_111_111_1,
    });
    for text in [
        &data.to_string(),
        &format!("{data:#}"),
        "《轴承手册》第 3 章 · 片段 #12 [source: manual.md#L10-L20]",
        "task-queue-for-the-nightly-build and disk-3f2b8c1e-9d4a-4e7b-8a6c-0123456789ab",
        "invalid token: expected a string; pass --token to log in with Bearer authentication",
        "Tokens: 1200 in, 300 out. Unexpected token: }",
        "const token = getToken(); password: string; if (secret == other) {}",
        "fn f(token: &str, secret: &'a [u8]) {\n    pub api_key: Option<String>,\n}",
        "def __init__(self, password: str):\n    self.password = password\n",
        "TOKEN=\nNEXT=1 API_KEY=<your key> SECRET=$SECRET password=****",
        "http://localhost:8080/@vite ssh://git@example.com/a http://a:80?b=c@d",
        "`--token <token>`: the token: config/env. apiKey: \"sk-...\", token: input.token,",
        "TOKEN=$(cat file) KEY_ID=0123456789abcdef0123 reviewToken=abc123 secret: `${secret}`",
        "npm_config_registry hf_hub_download sk_buff ASIA",
        "-----BEGIN CERTIFICATE-----\nQUJDREVGR0hJSktMTU5PUFFSU1RVVldY\n-----END CERTIFICATE-----",
    ] {
        assert_masks(&json!({}), text, text);
    }
    assert_masks(&json!({ "personal-data": true }), &data.to_string(), &data.to_string());
}

#[test]
fn personal_data_is_masked_only_on_request() {
    let on = json!({ "personal-data": true });
    for (value, rule) in [
        ("ann.lee+x@mail.example.com", "email"),
        ("+1 (415) 555-0100", "phone"),
        ("(415) 555-0100", "phone"),
        ("13800138000", "phone"),
        ("4111 1111 1111 1111", "card"),
        ("378282246310005", "card"),
        ("11010519491231002X", "chinese-id"),
    ] {
        let text = format!("to:\n{value}. Bye");
        assert_masks(&json!({}), &text, &text);
        assert_masks(&on, &text, &format!("to:\n[REDACTED:{rule}]. Bye"));
    }
    assert_masks(&on, r#"{"a":[13800138000]}"#, r#"{"a":["[REDACTED:phone]"]}"#);
    let near = "4111111111111112 110105194912310021 left-pad@1.3.0 2026-01-01T12:00:00+08:00";
    assert_masks(&on, near, near);
}

#[test]
fn a_profile_can_exempt_a_rule_or_a_tool() {
    let text_with = |token: &str, password: &str| format!("{token} password={password}");
    let original = text_with(&github_token(), "abc");
    assert_masks(
        &json!({ "exempt-rules": ["github-token"] }),
        &original,
        &text_with(&github_token(), KEY),
    );
    let test = policy(json!({ "redaction": { "exempt-tools": ["a"] } }));
    assert_eq!(test.after(&call("a"), text(&original)), Ok(None));
    let revision = test.after(&call("b"), text(&original)).unwrap().unwrap();
    assert_eq!(revision.rules, ["github-token", "sensitive-key"]);
}

#[test]
fn every_part_of_an_output_is_masked() {
    let output = |secret: &str, mirrors: bool| {
        let (text, some) = (json!({ "a": secret }).to_string(), Some(secret.to_owned()));
        let document =
            |body| Content::Document(Document { uri: secret.into(), mime_type: None, body });
        let link = Link {
            uri: secret.into(),
            name: secret.into(),
            description: some.clone(),
            mime_type: some,
        };
        let structured =
            Some(if mirrors { text.clone() } else { json!({ "b": secret }).to_string() });
        let content = vec![
            Content::Text(text),
            Content::Text(secret.into()),
            document(Body::Text(secret.into())),
            document(Body::Blob(secret.into())),
            Content::Link(link),
        ];
        Output { content, structured }
    };
    for mirrors in [true, false] {
        let revision = policy(json!({})).after(&call("a"), output(&github_token(), mirrors));
        assert_eq!(revision.unwrap().unwrap().output, output("[REDACTED:github-token]", mirrors));
    }
}

#[test]
fn a_mask_that_changes_how_its_line_reads_leaves_nothing_for_a_second_pass() {
    let text = "{\"r\":\"| **password** |as pbid urlpassword: p\\u0022\u{fffd}\0aA TI";
    let once = masked_with(json!({}), text);
    assert_eq!(masked_with(json!({}), &once), once);
}

#[test]
fn both_values_in_a_diff_of_a_record_are_masked() {
    let diff = |old, new| format!(" - name: DB_PASSWORD\n-  value: {old}\n+  value: {new}\n");
    let mask = "[REDACTED:sensitive-key]";
    assert_eq!(masked_with(json!({}), &diff("periwinkle7", "marigold8")), diff(mask, mask));
}

#[test]
fn identified_by_is_a_login_in_sql_and_not_in_prose() {
    let prose = "Users are identified by `email`.\nEach row is identified by 'id'";
    assert_eq!(masked_with(json!({}), prose), prose);
    assert!(!masked_with(json!({}), "ALTER USER c IDENTIFIED BY 'periwinkle';").contains("peri"));
}

#[test]
fn a_footer_with_too_few_dashes_masks_nothing() {
    let text = ["-----EN--END PRIVATE", " KEY-----"].concat();
    assert_masks(&json!({}), &text, &text);
}
