//! Words a question for OpenClaw's approval prompt, which rejects one that is too long.

use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;

const MAX_TITLE: usize = 80;

/// OpenClaw takes 512 characters, counted after its own masks, which can be longer than a secret.
const MAX_DESCRIPTION: usize = 480;

/// A long reason leaves the call at least this much.
const MIN_CALL: usize = 320;

const MAX_DETAIL: usize = 16_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    title: String,
    description: String,
    /// The whole of what the description had to cut, for the clients that can show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    allowed_decisions: [&'static str; 2],
}

impl Question {
    /// `arguments` is as the tool will get them, but redacted.
    pub fn new(tool: &str, arguments: &str, reason: &str) -> Self {
        let (call, reason) =
            (visible(&format!("{tool} {}", shortest_first(arguments))), visible(reason));
        let why = fit(&reason, MAX_DESCRIPTION - length(&call).min(MIN_CALL) - 1);
        let description = format!("{why}\n{}", fit(&call, MAX_DESCRIPTION - length(&why) - 1));
        let whole = format!("{reason}\n{call}");
        Self {
            title: fit(&visible(tool), MAX_TITLE),
            detail: (whole != description).then(|| fit(&whole, MAX_DETAIL)),
            description,
            allowed_decisions: ["allow-once", "deny"],
        }
    }
}

/// As JavaScript counts it.
fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// OpenClaw would spell out invisible characters itself, and so lengthen text that was made to fit.
fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        // Debug formatting escapes a combining mark only at the start of a text.
        let is_hidden = !c.is_ascii_graphic() && format!("a{c}").escape_debug().count() > 2
            || matches!(c, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
        let _ =
            if is_hidden { write!(shown, "{}", c.escape_unicode()) } else { shown.write_char(c) };
    }
    shown
}

fn fit(text: &str, room: usize) -> String {
    let (mark, whole) = (|missing| format!("… [cut: {missing} more characters]"), length(text));
    if whole <= room {
        return text.into();
    }
    let (room, mut used) = (room - length(&mark(whole)), 0);
    let fits = |c: &char| {
        used += c.len_utf16();
        used <= room
    };
    let kept: String = text.chars().take_while(fits).collect();
    format!("{kept}{}", mark(whole - length(&kept)))
}

/// A file's content must not push its path out of view. A policy's mask may have broken the JSON.
fn shortest_first(arguments: &str) -> String {
    let Ok(Value::Object(members)) = arguments.parse() else { return arguments.into() };
    let mut members =
        Vec::from_iter(members.iter().map(|(name, it)| format!("{}:{it}", Value::from(&**name))));
    members.sort_by_key(String::len);
    format!("{{{}}}", members.join(","))
}
