//! Small matters of text that several modules share.

use std::borrow::Cow;

use crate::reading::Problem;

const MAX_ID_LEN: usize = 64;

/// Someone's text for a message: short, and on one line.
pub fn quote(text: &str) -> String {
    const MAX_QUOTE_LEN: usize = 60;
    let shown = text.chars().take(MAX_QUOTE_LEN).map(|c| if c.is_control() { ' ' } else { c });
    let more = if text.chars().nth(MAX_QUOTE_LEN).is_some() { "…" } else { "" };
    format!("`{}{more}`", String::from_iter(shown))
}

/// Whether text is fit to be a key or a label in any database.
pub fn is_label(text: &str, longest: usize) -> bool {
    !text.is_empty() && text.chars().count() <= longest && !text.contains(char::is_control)
}

/// Lower-case letters and digits alone, so that `Device ID` is `device_id`.
pub fn squeeze(text: &str) -> String {
    plain(text).chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Makes full-width forms and odd spaces plain, and drops what is invisible.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let folded = unicode_normalization::UnicodeNormalization::nfkc(text);
    folded.filter(|&c| !is_invisible(c)).collect::<String>().into()
}

pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}')
}

pub fn is_chinese(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}')
}

/// Whether it is fit for a topic and a scope.
pub fn is_device_id(text: &str) -> bool {
    is_label(text, MAX_ID_LEN) && !text.contains(['/', '+', '#', '*'])
}

pub fn device_id(text: &str) -> Result<&str, Problem> {
    let cause = "is not an id: up to 64 characters on one line, without / + # or *";
    let problem = || Problem::about(text, cause).mend("values.deviceId", text, "\"?\"");
    is_device_id(text).then_some(text).ok_or_else(problem)
}

/// Without the spaces and the invisible marks around it.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || is_invisible(c))
}
