//! Secrets that are known by their own shape, wherever they stand.

use super::Scan;
use super::anchors::head_of;
use super::text::{is_credential_byte, is_token_byte, looks_generated};
use super::values::is_stand_in;

const JWT: &str = "jwt";
const BEARER: &str = "bearer-token";
pub const URL_PASSWORD: &str = "url-password";
const TELEGRAM: &str = "telegram-token";
const DISCORD: &str = "discord-token";

/// A longer run that is joined to the word before it is encoded data.
const MAX_JOINED: usize = 256;

/// What follows a prefix.
#[derive(Clone, Copy, PartialEq)]
enum Body {
    /// Capitals and digits.
    Upper,
    /// Letters and digits.
    Plain,
    /// Also `_` and `-`.
    Dashed,
    /// Also `.`, and the rest of base64.
    Dotted,
}

use Body::{Dashed, Dotted, Plain, Upper};

pub struct Shape {
    rule: &'static str,
    pub prefix: &'static str,
    body: Body,
    /// The least length of the body.
    least: usize,
}

const fn shape(rule: &'static str, prefix: &'static str, body: Body, least: usize) -> Shape {
    Shape { rule, prefix, body, least }
}

/// The first prefix that matches decides.
pub const SHAPES: &[Shape] = &[
    shape("anthropic-key", "sk-ant-", Dashed, 16),
    shape("openrouter-key", "sk-or-", Dashed, 20),
    shape("openai-key", "sk-proj-", Dashed, 16),
    shape("openai-key", "sk-", Dashed, 20),
    shape("groq-key", "gsk_", Plain, 32),
    shape("xai-key", "xai-", Plain, 32),
    shape("perplexity-key", "pplx-", Plain, 32),
    shape("huggingface-token", "hf_", Plain, 30),
    shape("replicate-token", "r8_", Plain, 32),
    shape("nvidia-key", "nvapi-", Dashed, 32),
    shape("cerebras-key", "csk-", Plain, 32),
    shape("tavily-key", "tvly-", Dashed, 24),
    shape("google-key", "AIza", Dashed, 30),
    shape("google-key", "GOCSPX-", Dashed, 20),
    shape("google-key", "ya29.", Dotted, 20),
    shape("google-key", "1//0", Dashed, 40),
    shape("aws-key", "AKIA", Upper, 16),
    shape("aws-key", "ASIA", Upper, 16),
    shape("aws-key", "ABSK", Dotted, 100),
    shape("alibaba-key", "LTAI", Plain, 12),
    shape("tencent-key", "AKID", Plain, 32),
    shape("digitalocean-token", "dop_v1_", Plain, 40),
    shape("tailscale-key", "tskey-", Dashed, 20),
    shape("vault-token", "hvs.", Dashed, 24),
    shape("github-token", "ghp_", Plain, 20),
    shape("github-token", "gho_", Plain, 20),
    shape("github-token", "ghu_", Plain, 20),
    shape("github-token", "ghs_", Plain, 20),
    shape("github-token", "ghr_", Plain, 20),
    shape("github-token", "github_pat_", Dashed, 20),
    shape("gitlab-token", "glpat-", Dotted, 20),
    shape("gitlab-token", "glrt-", Dotted, 20),
    shape("gitlab-token", "gldt-", Dotted, 20),
    shape("gitlab-token", "glptt-", Dotted, 20),
    shape("gitlab-token", "gloas-", Dotted, 20),
    shape("slack-token", "xoxb-", Dashed, 10),
    shape("slack-token", "xoxp-", Dashed, 10),
    shape("slack-token", "xoxa-", Dashed, 10),
    shape("slack-token", "xoxc-", Dashed, 10),
    shape("slack-token", "xoxd-", Dotted, 10),
    shape("slack-token", "xoxe-", Dashed, 10),
    shape("slack-token", "xoxr-", Dashed, 10),
    shape("slack-token", "xoxs-", Dashed, 10),
    shape("slack-token", "xapp-", Dashed, 16),
    shape("webhook-url", "hooks.slack.com/services/", Dotted, 20),
    shape("webhook-url", "discord.com/api/webhooks/", Dotted, 30),
    shape("webhook-url", "discordapp.com/api/webhooks/", Dotted, 30),
    shape("stripe-key", "sk_live_", Plain, 16),
    shape("stripe-key", "sk_test_", Plain, 16),
    shape("stripe-key", "rk_live_", Plain, 16),
    shape("stripe-key", "rk_test_", Plain, 16),
    shape("stripe-key", "whsec_", Dotted, 24),
    shape("elevenlabs-key", "sk_", Plain, 40),
    shape("square-token", "sq0atp-", Dashed, 22),
    shape("square-token", "sq0csp-", Dashed, 22),
    shape("shopify-token", "shpat_", Plain, 32),
    shape("sendgrid-key", "SG.", Dotted, 60),
    shape("notion-token", "ntn_", Plain, 40),
    shape("linear-key", "lin_api_", Plain, 32),
    shape("npm-token", "npm_", Plain, 30),
    shape("pypi-token", "pypi-Ag", Dashed, 30),
    shape("rubygems-key", "rubygems_", Plain, 40),
    shape("docker-token", "dckr_pat_", Dashed, 20),
    shape("age-key", "AGE-SECRET-KEY-", Upper, 50),
];

/// The first three bytes of each prefix, which are quicker to compare.
const HEADS: [u32; SHAPES.len()] = {
    let (mut heads, mut index) = ([0; SHAPES.len()], 0);
    while index < SHAPES.len() {
        heads[index] = head_of(SHAPES[index].prefix.as_bytes());
        index += 1;
    }
    heads
};

pub fn rule_names() -> impl Iterator<Item = &'static str> {
    SHAPES.iter().map(|shape| shape.rule).chain([JWT, BEARER, URL_PASSWORD, TELEGRAM, DISCORD])
}

pub fn prefixed(scan: &mut Scan, at: usize) -> usize {
    let text = scan.text;
    let head = head_of(text.rest(at));
    let candidates = HEADS.iter().zip(SHAPES).filter(|(known, _)| **known == head);
    let mut candidates = candidates.map(|(_, shape)| shape);
    let Some(shape) = candidates.find(|shape| text.has(at, shape.prefix)) else { return at };
    let is_joined = !text.starts_word(at);
    if is_joined && at < scan.joined_resume {
        return at;
    }
    let start = at + shape.prefix.len();
    let mut end = match shape.body {
        Upper => text.run(start, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()),
        Plain => text.run(start, |byte| byte.is_ascii_alphanumeric()),
        Dashed => text.run(start, is_token_byte),
        Dotted => text.run(start, |byte| is_credential_byte(byte) || matches!(byte, b'=' | b'%')),
    };
    // A full stop ends the sentence.
    end -= usize::from(end > start && text.before(end) == b'.');
    let body = &text.0[start..end];
    if body.len() < shape.least {
        return at;
    }
    // `task-` and `disk-` end in a prefix, and base64 holds every short one sooner or later.
    if is_joined && (text.has_mask(end) || !is_unmistakable(shape, body)) {
        scan.joined_resume = end;
        return at;
    }
    scan.mask(at..end, shape.rule);
    // The prefix of another token may be the end of this one's run.
    end.saturating_sub(shape.least.min(12)).max(start)
}

fn is_unmistakable(shape: &Shape, body: &[u8]) -> bool {
    let kinds = [u8::is_ascii_digit, u8::is_ascii_uppercase, u8::is_ascii_lowercase];
    match shape.body {
        Upper => body.len() == shape.least && body.iter().any(u8::is_ascii_digit),
        _ => {
            shape.prefix.contains(['_', '-'])
                && (if shape.prefix.len() > 3 { 0 } else { 32 }..=MAX_JOINED).contains(&body.len())
                && kinds.iter().all(|kind| body.iter().any(kind))
        }
    }
}

/// Three or five dotted parts, the first a JSON object. One or two parts make a cursor.
pub fn jwt(scan: &mut Scan, at: usize) -> usize {
    let text = scan.text;
    if !text.has(at, "eyJ") {
        return at;
    }
    let header_end = text.run(at, is_token_byte);
    let part = |dot: usize| (text.byte(dot) == b'.').then(|| text.run(dot + 1, is_token_byte));
    if let Some(signed) = part(header_end).and_then(part)
        && header_end - at >= 10
        && signed - header_end >= 10
    {
        let encrypted = part(signed).and_then(part).filter(|end| end - signed >= 20);
        scan.mask(at..encrypted.unwrap_or(signed), JWT);
        return signed;
    }
    header_end
}

pub fn bearer(scan: &mut Scan, at: usize) -> usize {
    let text = scan.text;
    if !text.has_in_any_case(at, "bearer ") {
        return at;
    }
    let start = at + "bearer ".len();
    let end = text.run(start, is_credential_byte);
    if looks_generated(&text.0[start..end]) && !text.has_mask(end) {
        scan.mask(start..text.run(end, |byte| byte == b'='), BEARER);
    }
    at
}

/// The password in `scheme://user:password@host`, or a token that stands as the user.
pub fn url_password(scan: &mut Scan, at: usize) -> usize {
    let text = scan.text;
    let first = text.unit(at + 1);
    if text.byte(at) != b':' || first.byte != b'/' || text.unit(first.end).byte != b'/' {
        return at;
    }
    let start = text.unit(first.end).end;
    let end = text.units(start, |byte| !matches!(byte, 0..=b' ' | b'/' | b'"'));
    let authority = &text.0[start..end];
    let Some(length) = memchr::memrchr(b'@', authority) else { return at };
    let user_end =
        text.run(start, |byte| is_credential_byte(byte) && byte != b'/' || b"%@".contains(&byte));
    let host = start + length;
    if user_end >= host {
        if looks_generated(&authority[..length]) && !authority[..length].contains(&b'.') {
            scan.mask(start..host, URL_PASSWORD);
        }
    } else if text.byte(user_end) == b':' {
        let after_port = text.run(user_end + 1, |byte| byte.is_ascii_digit());
        let is_port = after_port > user_end + 1 && b"?#,".contains(&text.byte(after_port));
        if !is_port && !is_stand_in(&text.0[user_end + 1..host]) {
            scan.mask(user_end + 1..host, URL_PASSWORD);
        }
    }
    at
}

/// The bot's number, a colon and 35 characters. The anchor is the number's last two digits.
pub fn telegram(scan: &mut Scan, at: usize) -> usize {
    let (text, colon) = (scan.text, at + 2);
    if text.byte(colon) != b':' || !text.before(at).is_ascii_digit() {
        return at;
    }
    let start = text.run_back(colon, 16, |byte| byte.is_ascii_digit());
    let end = text.run(colon + 1, is_token_byte);
    let body = &text.0[colon + 1..end];
    let fits = body.starts_with(b"AA") && body.len() >= 30
        || body.len() == 35 && body.iter().any(u8::is_ascii_uppercase);
    if colon - start >= 6 && fits {
        scan.mask(start..end, TELEGRAM);
    }
    at
}

/// The bot's number in base64, a time and a signature, joined by dots.
pub fn discord(scan: &mut Scan, at: usize) -> usize {
    let text = scan.text;
    if !matches!(text.byte(at), b'M'..=b'O') || !text.starts_word(at) {
        return at;
    }
    let part = |start: usize, lengths: std::ops::RangeInclusive<usize>| {
        let length = text.rest(start).iter().take(*lengths.end() + 1);
        let length = length.take_while(|&&byte| is_token_byte(byte)).count();
        (lengths.contains(&length) && text.byte(start + length) == b'.')
            .then_some(start + length + 1)
    };
    if let Some(signature) = part(at, 23..=28).and_then(|time| part(time, 6..=7)) {
        let end = text.run(signature, is_token_byte);
        if end - signature >= 27 {
            scan.mask(at..end, DISCORD);
        }
    }
    at
}
