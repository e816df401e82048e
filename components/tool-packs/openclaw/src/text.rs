//! Text for compact views. The policy redacts after the pack has cut, and could not recognise
//! half of a token, so nothing here ends inside a word or a private key.

use serde_json::Value;

/// The text if it fits in `most` characters, or else the whole words that do, and an ellipsis.
pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        None => text.into(),
        Some((end, next)) => format!("{}…", whole_words(&text[..end], is_break(next))),
    }
}

/// The part of a text still being written that is safe to show.
pub fn so_far(text: &str, most: usize) -> String {
    format!("{}…", whole_words(&text[..text.floor_char_boundary(most)], false))
}

fn whole_words(text: &str, ends_whole: bool) -> &str {
    let text = if ends_whole { text } else { text.trim_end_matches(|c| !is_break(c)) };
    text.split("-----BEGIN").next().unwrap_or_default().trim_end()
}

/// Chinese and Japanese are written without spaces, and no token holds their characters.
fn is_break(character: char) -> bool {
    character.is_whitespace() || character >= '\u{2e80}'
}

/// An age in its largest unit, such as `3d ago`.
pub fn ago(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;
    let units = [(86_400, 'd'), (3_600, 'h'), (60, 'm')];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= *size).unwrap_or((1, 's'));
    format!("{}{unit} ago", seconds / size)
}

pub fn now_ms() -> u64 {
    creel_sdk::time::now().as_millis() as u64
}

/// What a transcript message says, with each tool call or attachment named in brackets.
pub fn of_message(message: &Value) -> String {
    let describe = |block: &Value| match (block["text"].as_str(), block["type"].as_str()) {
        (Some(text), _) => Some(text.to_owned()),
        (None, None | Some("thinking")) => None,
        (None, Some(kind)) => Some(match block["name"].as_str() {
            Some(name) => format!("[{kind} {name}]"),
            None => format!("[{kind}]"),
        }),
    };
    match &message["content"] {
        Value::Array(blocks) => blocks.iter().filter_map(describe).collect::<Vec<_>>().join("\n"),
        content => content.as_str().or(message["text"].as_str()).unwrap_or_default().into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_cut_leaves_part_of_a_word() {
        let text = "the key=abc-DEF_123.456/789 是秘密 end";
        for most in 0..=text.len() {
            for cut in [shorten(text, most), so_far(text, most)] {
                assert_eq!(cut.contains("key"), cut.contains("789"), "{cut}");
            }
        }
        assert_eq!(shorten("one two three", 7), "one two…");
        assert_eq!(shorten("one two", 7), "one two");
        assert_eq!(so_far("one two thr", 100), "one two…");
    }

    #[test]
    fn text_without_spaces_is_still_shown() {
        assert_eq!(shorten("今天一切正常", 4), "今天一切…");
    }

    #[test]
    fn no_cut_leaves_part_of_a_private_key() {
        let text =
            format!("see\n-----BEGIN {0}-----\nAAAA\nBBBB\n-----END {0}-----", "PRIVATE KEY");
        assert_eq!(shorten(&text, 40), "see…");
    }

    #[test]
    fn an_age_is_given_in_its_largest_unit() {
        assert_eq!([999, 61_000, 3 * 86_400_000].map(ago), ["0s ago", "1m ago", "3d ago"]);
    }

    #[test]
    fn a_message_names_its_tool_calls() {
        let blocks =
            json!([{ "type": "text", "text": "Wait." }, { "type": "toolCall", "name": "exec" }]);
        assert_eq!(of_message(&json!({ "content": blocks })), "Wait.\n[toolCall exec]");
    }
}
