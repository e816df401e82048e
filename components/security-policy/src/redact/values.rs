//! Finds the value of a sensitive name, however it is written, and masks it if it is a secret.

use std::ops::Range;

use super::extent::{
    LONG_WORD, past_scheme, past_yaml_property, until_end_tag, value_end, word_end,
};
use super::joints::{Joint, Key};
use super::names::Kind;
use super::quotes::{self, is_quote};
use super::site::{Form, Site};
use super::span::{SENSITIVE_KEY, Span};
use super::strength::{self, Strength};
use super::text::{Text, is_among, is_credential_byte};
use super::unquoted::{is_secret_symbols, is_secret_word};
use super::verdict::{Tie, ends_line, is_code_span, is_secret_literal, is_variable, starts_line};
use super::{expressions, form, lines};

/// How the names of members end that describe a secret.
const DESCRIPTIONS: [&str; 9] =
    ["integrity", "id", "Id", "hash", "Hash", "name", "Name", "Key", "model"];

/// Masks the value that starts at `at`, and says where to look for the next name.
pub fn mask(site: &Site, key: &Key, at: usize, spans: &mut Vec<Span>) -> usize {
    if let Some(start) = after_first_equals(site, key, at) {
        let (count, key) = (spans.len(), Key { joint: Joint::Equals, ..*key });
        let resume = mask(site, &key, at, spans);
        for span in spans[count..].iter_mut().filter(|it| it.range.start == at) {
            span.range.start = start;
        }
        return resume;
    }
    let is_below_name = at > site.line.end;
    let site = if key.start > site.line.end { &site.moved_to(key.start) } else { site };
    let line = site.moved_to(at).text();
    let mut value = Value { site, key, line, spans, resume: 0 };
    value.mask(at);
    let resume = value.resume;
    match replacement(&site.moved_to(at), at).filter(|_| is_below_name) {
        Some(new) => resume.max(mask(&site.moved_to(new), key, new, spans)),
        None => resume,
    }
}

/// Where the value starts in a line `TOKEN==value`, unless that compares or pins a version.
fn after_first_equals(site: &Site, key: &Key, at: usize) -> Option<usize> {
    let (line, sign) = (site.text(), key.start + key.name.len());
    if key.joint != Joint::Comparison || line.run(sign, |byte| byte == b'=') != at {
        return None;
    }
    let digits = line.run(at, |byte| byte.is_ascii_digit());
    let is_version =
        (1..=4).contains(&(digits - at)) && matches!(line.byte(digits), b'.' | 0..=b' ');
    // A condition may go on in an indented line.
    let is_indented = || {
        let own = lines::past_prefix(line, site.line.start).0;
        own < key.start && line.blanks(own) == key.start
    };
    let is_assignment = !is_version
        && quotes::opening(line, at).is_none()
        && starts_line(site, key)
        && !is_indented()
        && ends_line(line, line.run(at, |byte| byte > b' '))
        && match form::at(site, key.start) {
            Form::Code => false,
            form => form == Form::Config || is_variable(key.name),
        };
    is_assignment.then_some(sign + 1)
}

/// In a diff, the same place on the line that is added for this removed one.
fn replacement(site: &Site, at: usize) -> Option<usize> {
    let (text, line) = (site.layer.text, &site.line);
    let head = text.0.get(line.start..at)?.strip_prefix(b"-")?;
    let next = line.end + if text.has(line.end, "\r\n") { 2 } else { 1 };
    text.rest(next).strip_prefix(b"+")?.starts_with(head).then_some(next + 1 + head.len())
}

struct Value<'a, 's> {
    /// The line of the name.
    site: &'a Site<'a>,
    key: &'a Key<'a>,
    /// The text up to the end of the value's line.
    line: Text<'a>,
    spans: &'a mut Vec<Span<'s>>,
    resume: usize,
}

impl Value<'_, '_> {
    fn mask(&mut self, at: usize) {
        let (line, key) = (self.line, self.key);
        match (line.byte(at), key.joint) {
            (_, Joint::Tag) => self.element(at),
            (_, Joint::Fallback) => {
                let end =
                    line.until(at + LONG_WORD).run(at, |byte| byte != b'}' && !is_quote(byte));
                if line.byte(end) == b'}' {
                    self.literal(at..end, Tie::Value);
                }
            }
            (_, Joint::Call) => self.expression(at),
            _ if line.has_mask(at) => {}
            (b'!' | b'&', Joint::Colon) if let Some(value) = past_yaml_property(line, at) => {
                self.mask(value)
            }
            _ if let Some(opening) = quotes::opening(line, at) => self.quoted(at, opening),
            (b'-' | b'0'..=b'9', _) if key.in_json && self.number(at) => {}
            (b'[' | b'{', _) if self.children(at) => {}
            (0, Joint::Colon) => self.below(false),
            (b'|' | b'>', Joint::Colon)
                if ends_line(line, line.run(at + 1, |it| is_among(it, b"+-2"))) =>
            {
                self.below(true);
            }
            (_, Joint::Cell) if self.is_heading() => {}
            _ if self.bare(at) => {}
            (_, Joint::Space | Joint::Verb | Joint::Flag | Joint::Cell) => {}
            _ => self.expression(at),
        }
    }

    fn add(&mut self, range: Range<usize>) {
        self.resume = self.resume.max(range.end);
        self.spans.push(Span::new(range, SENSITIVE_KEY));
    }

    fn literal(&mut self, range: Range<usize>, tie: Tie) {
        let text = self.site.layer.text;
        let start = past_scheme(text.until(range.end), range.start);
        if is_secret_literal(self.site, self.key, &text.0[start..range.end], tie) {
            self.add(start..range.end);
        }
    }

    fn expression(&mut self, at: usize) {
        let is_list = self.key.joint == Joint::Call;
        expressions::literals(&self.site.moved_to(at), at, is_list, |range, tie| {
            self.literal(range, tie)
        });
    }

    fn quoted(&mut self, at: usize, opening: usize) {
        let line = self.line;
        let is_escaped = line.before(opening) == b'\\';
        match quotes::string(line, opening).filter(|_| !is_escaped) {
            Some(string) if matches!(line.byte(line.blanks(string.end)), b'+' | b'|' | b'?') => {
                self.expression(at);
            }
            Some(string)
                if string.mark == b'`'
                    && is_code_span(self.key, &line.0[string.content.clone()]) => {}
            // In `user, password = "a", "b"` either may be the password.
            Some(string)
                if self.key.joint == Joint::SpacedEquals
                    && matches!(line.rest(string.end), [b',', b' ', b'"' | b'\'', ..])
                    && line.has(self.key.start.wrapping_sub(2), ", ") =>
            {
                expressions::literals(self.site, at, true, |range, _| {
                    self.literal(range, Tie::Alternative)
                });
            }
            Some(string) => self.literal(string.content, Tie::Value),
            None if line.rest(opening) == [line.byte(opening); 3] => self.next_line(),
            // A string that is cut short, or the end of one that began on an earlier line.
            None if line.byte(opening + 1).is_ascii_alphanumeric() => {
                let end =
                    line.run(opening + 1, |byte| byte > b' ' && !is_quote(byte) && byte != b'\\');
                let end = opening + 1 + until_end_tag(&line.0[opening + 1..end]);
                self.literal(opening + 1..end, Tie::Value);
            }
            None => {}
        }
    }

    fn element(&mut self, at: usize) {
        let line = self.line;
        let (start, closer) =
            if line.has(at, "<![CDATA[") { (at + "<![CDATA[".len(), "]]>") } else { (at, "</") };
        let end =
            line.until(start + LONG_WORD * 32).run(start, |byte| byte != closer.as_bytes()[0]);
        self.resume = if end - start > LONG_WORD { end } else { 0 };
        if line.has(end, closer) {
            self.literal(start..end, Tie::Value);
        } else if line.blanks(at) >= line.0.len() {
            self.next_line();
        }
    }

    /// Masks a value that has a line to itself, between its tags or its triple quotes.
    fn next_line(&mut self) {
        let text = self.site.layer.text;
        let Some(next) = lines::next(text, self.line.0.len()) else { return };
        let start = text.blanks(next.start);
        let end = text.run(start, |byte| byte > b' ' && byte != b'<' && !is_quote(byte));
        if text.blanks(end) >= next.end {
            self.literal(start..end, Tie::Alternative);
        }
    }

    /// Whether the value is a JSON number. Its mask needs quotes.
    fn number(&mut self, at: usize) -> bool {
        let line = self.line;
        let end = line.run(at, |byte| byte.is_ascii_digit() || is_among(byte, b"+-.eE"));
        if !matches!(line.byte(end), 0 | b' ' | b'\t' | b',' | b']' | b'}') {
            return false;
        }
        let kind = self.key.kind;
        let is_secret = kind == Kind::Password || kind == Kind::Token && end - at >= 6;
        if is_secret && form::at(self.site, self.key.start) != Form::Code {
            let quotes = Some(self.site.layer.double_quotes);
            self.spans.push(Span { range: at..end, rule: SENSITIVE_KEY, quotes });
        }
        true
    }

    /// Masks the strings at the start of a list, and those of an object that hold its secret. Most
    /// members of such an object describe the secret, as a schema or a reference does. Says whether
    /// the bracket opens a list or an object at all.
    fn children(&mut self, open: usize) -> bool {
        let text = self.site.layer.text;
        let skip = |at| text.run(at, |byte| byte.is_ascii_whitespace());
        let mut site = self.site.clone();
        let mut string = |at| {
            site = site.moved_to(at);
            quotes::string(site.text(), at).map(|string| (string.content, skip(string.end)))
        };
        let mut at = open;
        while let Some((mut content, mut next)) = string(skip(at + 1)) {
            let mut is_secret = true;
            if text.byte(open) == b'{' {
                let name = &text.0[content];
                let describes = DESCRIPTIONS.iter().any(|end| name.ends_with(end.as_bytes()));
                is_secret = name == b"value" || self.key.kind == Kind::Several && !describes;
                let Some(value) =
                    (text.byte(next) == b':').then(|| string(skip(next + 1))).flatten()
                else {
                    break;
                };
                (content, next) = value;
            }
            if is_secret {
                let is_code = form::at(self.site, self.key.start) == Form::Code;
                self.literal(content, if is_code { Tie::Alternative } else { Tie::Value });
            }
            if text.byte(next) != b',' {
                break;
            }
            at = next;
        }
        let next = text.byte(open + 1);
        self.key.in_json || next <= b' ' || is_quote(next)
    }

    /// Masks what YAML writes below a name: each line of a block, each item of a list, or one
    /// value.
    fn below(&mut self, is_block: bool) {
        let (text, key) = (self.site.layer.text, self.key);
        let margin =
            key.start.saturating_sub(lines::past_prefix(self.line, self.site.line.start).0);
        let mut end = self.line.0.len();
        while let Some(next) = lines::next(text, end) {
            let (line, start) = (text.until(next.end), text.blanks(next.start));
            let is_item = line.has(start, "- ") && !is_block;
            if start - next.start + usize::from(is_item) <= margin || start >= next.end {
                return;
            }
            let start = if is_item { line.blanks(start + 1) } else { start };
            let content = start..start + line.rest(start).trim_ascii_end().len();
            let is_word =
                line.0[content.clone()].iter().all(|&it| is_credential_byte(it) || it == b'=');
            match quotes::string(line, start) {
                _ if is_block && line.has(start, "-----") => {}
                _ if is_block => self.literal(content, Tie::Value),
                Some(string) if string.end + 1 >= content.end => {
                    self.literal(string.content, Tie::Alternative)
                }
                _ if is_word => self.literal(
                    content,
                    if key.kind == Kind::Password && is_item {
                        Tie::Value
                    } else {
                        Tie::Alternative
                    },
                ),
                _ => return,
            }
            if !is_block && !is_item {
                return;
            }
            // The names in a long block do not each read the rest of it.
            (end, self.resume) = (next.end, if is_block { start } else { self.resume });
        }
    }

    /// Whether the next line is the rule under a table's headings.
    fn is_heading(&self) -> bool {
        let text = self.site.layer.text.until(self.line.0.len() + LONG_WORD);
        lines::next(text, self.line.0.len())
            .is_some_and(|next| text.has(text.run(next.start, |it| is_among(it, b"|: ")), "--"))
    }

    /// Whether an unquoted value was masked.
    fn bare(&mut self, at: usize) -> bool {
        let (line, key, site) = (self.line, self.key, self.site);
        let start = past_scheme(line, at);
        if start > site.line.end {
            return false;
        }
        let word = start..word_end(line, key, start, true);
        if line
            .0
            .get(word.clone())
            .is_some_and(|word| !word.iter().all(|&it| is_credential_byte(it)))
            || line.byte(word.end) > b' '
        {
            let whole = start..word_end(line.until(start + LONG_WORD), key, start, false);
            if whole.len() < LONG_WORD && is_secret_symbols(site, key, &line.0[whole.clone()]) {
                self.add(whole.start..value_end(site, key, whole));
                return true;
            }
        }
        if word.len() > LONG_WORD {
            self.resume = word.end;
        }
        let is_spaced_template = matches!(line.rest(start), [b'$' | b'{' | b'<' | b'[', ..]) && {
            let near = line.until(start + LONG_WORD).rest(start);
            let closer = near.iter().position(|byte| is_among(*byte, b"}>)]"));
            closer.is_some_and(|end| {
                start + end >= word.end && strength::of(&near[..=end]) == Strength::StandIn
            })
        };
        if is_spaced_template || !is_secret_word(site, key, word.clone()) {
            return false;
        }
        self.add(start..value_end(site, key, word));
        true
    }
}
