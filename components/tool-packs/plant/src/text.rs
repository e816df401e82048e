//! Small matters of text that several modules share.

use std::borrow::Cow;

use encoding_rs::Encoding;

/// Turns a file into text with plain spaces and line ends. A byte order mark overrides `encoding`.
pub fn decode(bytes: &[u8], encoding: Option<&str>) -> Result<String, String> {
    let label = encoding.unwrap_or("utf-8");
    let encoding = Encoding::for_label(label.as_bytes()).ok_or_else(|| {
        format!("the encoding {} is unknown. Try gbk or windows-1252", quote(label))
    })?;
    let (text, used, is_damaged) = encoding.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace(['\u{a0}', '\u{202f}'], " ");
    let line = |at: usize| text[..at].matches('\n').count() + 1;
    match text.find(|c| c == '\0' || is_damaged && c == char::REPLACEMENT_CHARACTER) {
        None => Ok(text),
        Some(at) if text[at..].starts_with('\0') => Err(format!(
            "line {} holds a NUL character. Remove it or, if the file is a workbook, save it as UTF-8 text",
            line(at)
        )),
        Some(at) => Err(format!(
            "line {} is not {} text. Save the file as UTF-8 text, or give its `encoding`, such as gbk or windows-1252",
            line(at),
            used.name(),
        )),
    }
}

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
