//! Records that give a name and its value as two fields.

use std::ops::Range;

use super::lines;
use super::names::is_name_byte;
use super::quotes::{self, is_quote};
use super::site::Site;
use super::text::Text;
use super::words::{Words, list};

/// The `value` of a record starts within this distance of its name.
const MAX_RECORD: usize = 512;
/// The most that stands between one tag and the next.
const MAX_GAP: usize = 96;

/// Finds the label `value` in a record whose name is this, such as `{"name":"API_KEY","value":…}`,
/// `<add key="API_KEY" value=…/>`, `<key>API_KEY</key><string>…` or an item of a YAML list.
pub fn value_label(site: &Site, name: Range<usize>) -> Option<Range<usize>> {
    let text = site.layer.text;
    let before = text.0[..name.start].trim_ascii_end();
    let is_block = before.ends_with(b"variable") || before.ends_with(b"(");
    if !is_block && !matches!(before.last(), Some(b':' | b'=' | b'>')) {
        return None;
    }
    if text.has(name.end, "</") {
        return value_tag(text, name.end + 1);
    }
    let (mut at, mut line) = (name.end, site.text());
    while at < name.end + MAX_RECORD {
        if at >= line.0.len() {
            let next = lines::next(text, line.0.len())?;
            (at, line) = (text.blanks(next.start), text.until(next.end));
            if line.has(at, "- ") || at == next.end {
                return None;
            }
        }
        let (word, end) = match line.byte(at) {
            b'{' if is_block => (at..at, at + 1),
            b'>' if line.before(at) != b'/' => return value_tag(text, at),
            b'{' | b'}' | b'[' | b']' | b'(' | b')' | b'>' | b';' => return None,
            byte if is_quote(byte) => quotes::string(line, at).map(|it| (it.content, it.end))?,
            _ => (at..line.run(at, is_name_byte), line.run(at, is_name_byte).max(at + 1)),
        };
        let word = &text.0[word];
        if word == b"name" && before.ends_with(b"name:") {
            return None;
        }
        let last = Words(word).next().unwrap_or_default();
        let is_label = list!("value").has(last) || is_block && list!("default").has(last);
        if is_label && matches!(text.byte(text.blanks(end)), b':' | b'=') {
            return Some(at..end);
        }
        at = end;
    }
    None
}

/// The name of the next tag, if that holds a value.
fn value_tag(text: Text, after: usize) -> Option<Range<usize>> {
    let label = text.until(after + MAX_GAP).run(after, |byte| byte != b'<' && byte != b'"') + 1;
    let tag =
        ["<value>", "<string>"].into_iter().find(|tag| text.has_in_any_case(label - 1, tag))?;
    Some(label..label + tag.len() - 2)
}
