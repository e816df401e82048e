//! Finds the extent of the value of a sensitive name, and masks it if it is a secret.

use std::ops::Range;

use super::form::{self, Form};
use super::joints::{Joint, Key};
use super::layers::Site;
use super::names::{Kind, is_name_byte};
use super::quotes::{self, is_quote};
use super::span::Span;
use super::strength::{self, Strength};
use super::text::{Text, is_blank, is_credential_byte, is_token_byte};
use super::verdict::{Tie, ends_line, is_secret_literal, is_secret_word, starts_line};
use super::words::looks_generated;
use super::{MASK_START, expressions, lines};

pub const RULE: &str = "sensitive-key";

const SCHEMES: [&str; 8] =
    ["bearer ", "basic ", "token ", "bot ", "apikey ", "api-key ", "negotiate ", "oauth "];
/// How the names of members end that describe a secret.
const DESCRIPTIONS: [&str; 8] = ["id", "Id", "hash", "Hash", "name", "Name", "Key", "model"];
/// A longer word is not read again for each name inside it.
const LONG_WORD: usize = 256;

/// Masks the value that starts at `at`, and says where to look for the next name.
pub fn mask(site: &Site, key: &Key, at: usize, spans: &mut Vec<Span>) -> usize {
    let site = if key.start > site.line.end { &site.moved_to(key.start) } else { site };
    let line = site.moved_to(at).text();
    let mut value = Value { site, key, line, spans, resume: 0 };
    value.mask(at);
    value.resume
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
                if ends_line(line, line.run(at + 1, |it| b"+-2".contains(&it))) =>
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
        self.spans.push(Span::new(range, RULE));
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
            // A shell runs what is between backticks.
            Some(string)
                if string.mark == b'`'
                    && self.key.joint == Joint::Equals
                    && line.0[string.content.clone()].contains(&b' ') => {}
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
        let end = line.run(at, |byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
        if !matches!(line.byte(end), 0 | b' ' | b'\t' | b',' | b']' | b'}') {
            return false;
        }
        let kind = self.key.kind;
        let is_secret = kind == Kind::Password || kind == Kind::Token && end - at >= 6;
        if is_secret && form::at(self.site, self.key.start) != Form::Code {
            let quotes = Some(self.site.layer.double_quotes);
            self.spans.push(Span { range: at..end, rule: RULE, quotes });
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

    /// Masks what YAML writes below a name: each line of a block, each item of a list, or one value.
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
            .is_some_and(|next| text.has(text.run(next.start, |it| b"|: ".contains(&it)), "--"))
    }

    /// Whether an unquoted value was masked.
    fn bare(&mut self, at: usize) -> bool {
        let (line, key, site) = (self.line, self.key, self.site);
        let start = past_scheme(line, at);
        if start > site.line.end {
            return false;
        }
        let word = start..word_end(line, key, start);
        if word.len() > LONG_WORD {
            self.resume = word.end;
        }
        let is_spaced_template = matches!(line.rest(start), [b'$' | b'{' | b'<' | b'[', ..]) && {
            let near = line.until(start + LONG_WORD).rest(start);
            let closer = near.iter().position(|byte| b"}>)]".contains(byte));
            closer.is_some_and(|end| {
                start + end >= word.end && strength::of(&near[..=end]) == Strength::StandIn
            })
        };
        if is_spaced_template || !is_secret_word(site, key, word.clone()) {
            return false;
        }
        self.add(start..self.value_end(word));
        true
    }

    /// A value may go on past its first word, where the line or the cell holds nothing else.
    fn value_end(&self, word: Range<usize>) -> usize {
        let (line, key) = (self.line, self.key);
        let trimmed = |end: usize| word.start + line.0[word.start..end].trim_ascii_end().len();
        let is_label = matches!(key.joint, Joint::Colon | Joint::SpacedEquals) && !key.in_json;
        if key.joint == Joint::Cell {
            let bar = line.until(word.end + LONG_WORD).run(word.end, |byte| byte != b'|');
            return if line.byte(bar) == b'|' { trimmed(bar) } else { word.end };
        }
        if key.kind == Kind::Header && is_label {
            // Cookies, and the parameters of a signature.
            let mut end = word.end;
            while matches!(line.rest(end), [b';' | b',', b' ', ..]) && starts_pair(line, end + 2) {
                end = word_end(line, key, end + 2);
            }
            return end;
        }
        let is_phrase = !looks_generated(&line.0[word.clone()]) && is_blank(line.byte(word.end));
        if word.end >= line.0.len()
            || key.in_chinese
            || key.in_query
            || !starts_line(self.site, key)
        {
            return word.end;
        }
        if is_phrase && is_label && key.kind == Kind::Password {
            let is_remark =
                |at: &usize| matches!(line.rest(*at), [b' ' | b'\t', b'#' | b';' | b'(', ..]);
            let is_field = |at: &usize| is_blank(line.byte(*at)) && starts_pair(line, at + 1);
            let end = (word.end..line.0.len()).find(|at| is_remark(at) || is_field(at));
            return trimmed(end.unwrap_or(line.0.len()));
        }
        // On a line of its own, quotes and closing brackets are a part of the value.
        let end = line.run(word.end, |byte| byte > b' ');
        let is_rest = !starts_pair(line, word.end + 1) && !line.has(word.end, "</");
        let is_cut = line.before(key.start) == b'"'
            || self.site.layer.depth == 0 && line.has(word.end, "\",");
        match is_rest && !is_cut && ends_line(line, end) && key.joint != Joint::Space {
            true => word.end.max(end - usize::from(matches!(line.before(end), b',' | b';'))),
            false => word.end,
        }
    }
}

/// The end of an unquoted word. Punctuation ends it only where something else clearly follows.
fn word_end(line: Text, key: &Key, mut at: usize) -> usize {
    let ends_word = |byte: u8| matches!(byte, 0..=b' ' | b'"');
    let is_closer = |byte: u8| matches!(byte, b',' | b';' | b')' | b']' | b'}' | b'\'' | b'`');
    let in_sentence = matches!(key.joint, Joint::Verb | Joint::Space);
    loop {
        at = line.run(at, |byte| byte.is_ascii_alphanumeric());
        let mut next = at + 1;
        let stops = match line.byte(at) {
            byte if ends_word(byte) => true,
            0x80.. => {
                key.in_chinese && line.wide(at).is_some_and(|it| "，。；、（）".contains(it.0))
            }
            b'|' => key.joint == Joint::Cell,
            b'&' | b'#' if key.in_query => true,
            b',' | b']' | b'}' if key.in_json => true,
            b'.' => in_sentence && ends_word(line.byte(next)),
            b'<' => line.byte(next) == b'/',
            b'\'' | b'`' if matches!(line.before(at), b'(' | b'[') => true,
            b'\\' => line.byte(next) == b'"',
            b'[' if line.has_mask(at) => {
                next = line.run(at + MASK_START.len(), is_token_byte);
                next += usize::from(line.byte(next) == b']');
                false
            }
            b'&' | b';' | b',' if starts_pair(line, next) => true,
            b',' if key.joint == Joint::Colon && starts_member(line, next) => true,
            byte if is_closer(byte) => {
                next = line.run(next, is_closer);
                ends_word(line.byte(next))
            }
            _ => false,
        };
        if stops {
            return at.min(line.0.len());
        }
        at = next;
    }
}

/// Whether another `name=` starts here.
fn starts_pair(line: Text, at: usize) -> bool {
    let end = line.until(at + LONG_WORD).run(at, is_name_byte);
    let after_space = end + usize::from(line.has_in_any_case(end, " id=")) * 3;
    line.byte(at).is_ascii_alphabetic() && line.byte(after_space) == b'='
        || line.byte(at) == b'_' && line.byte(end) == b'='
}

/// Whether another `name:` starts here.
fn starts_member(line: Text, at: usize) -> bool {
    let end = line.until(at + LONG_WORD).run(at, |byte| byte.is_ascii_alphabetic());
    end > at + 1 && line.byte(end) == b':'
}

/// Where the value starts in `!!str value` and `&anchor value`.
fn past_yaml_property(line: Text, at: usize) -> Option<usize> {
    let name = at + if line.has(at, "!!") { 2 } else { usize::from(line.byte(at) == b'&') };
    let end = line.until(name + LONG_WORD).run(name, is_token_byte);
    let value = line.blanks(end);
    let is_last = ends_line(line, line.run(value, |byte| byte > b' '));
    (name > at && value > end && is_last && !b"!&#".contains(&line.byte(value))).then_some(value)
}

fn until_end_tag(word: &[u8]) -> usize {
    word.windows(2).position(|pair| pair == b"</").unwrap_or(word.len())
}

fn past_scheme(text: Text, at: usize) -> usize {
    at + SCHEMES.iter().find(|scheme| text.has_in_any_case(at, scheme)).map_or(0, |it| it.len())
}
