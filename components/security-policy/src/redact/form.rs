//! Tells source code from configuration, and both from logs and prose. An unquoted word after a
//! sensitive name is an identifier in the first, and a secret in the second.

use super::lines;
use super::quotes::is_quote;
use super::site::{Form, Site};
use super::text::{Text, is_among, is_identifier_byte};
use super::words::{List, list};

/// So much text on each side of a line is its surroundings.
const SURROUNDINGS: usize = 1536;
/// Only so much of a line is read.
const MAX_LINE: usize = 240;
/// One line is never enough, so no single line can hide a secret on the next.
const MIN_VOTES: usize = 2;
const AMPLE_VOTES: usize = 6;

const CODE_FILES: &List = &List::new(
    "c cc cjs clj cpp cs cts cxx dart ex exs go h hpp hs java js jsx kt kts lua m mjs ml mts php \
     pl pm proto py pyi r rb rs scala svelte swift ts tsx vue zig",
);
const CONFIG_FILES: &List = &List::new(
    "cfg cnf conf config credentials env ini json json5 jsonc netrc npmrc properties pypirc \
     service tfvars toml xml yaml yml",
);
const TEXT_FILES: &List = &List::new("bash log out sh zsh");

/// Words that start a line of code, if punctuation follows on it.
const KEYWORDS: &List = &List::new(
    "assert async await case catch class const def elif else enum except export fn for func \
     function if impl interface let match private protected pub public raise readonly return \
     static struct throw try type typedef use val var void while with yield",
);
const DOCUMENTATION: [&str; 6] = ["///", "//!", "/**", "* ", ">>> ", "... "];
const CODE_STARTS: [&str; 14] = [
    "///", "//!", "/**", "* @", "*/", ">>> ", ":param ", "#include", "#define", "#[", "self.",
    "this.", "import ", "\"\"\"",
];
const TYPES: &List = &List::new("any bool boolean bytes float int number str string");
const LOG_LEVELS: &List = &List::new("DEBUG ERROR FATAL INFO TRACE WARN WARNING");

pub fn of_file(path: &str) -> Option<Form> {
    of_path(path.as_bytes())
}

fn of_path(path: &[u8]) -> Option<Form> {
    let name = path.rsplit(|byte| is_among(*byte, b"/\\")).next()?;
    let extension = name.rsplit(|&byte| byte == b'.').next()?;
    let forms = [(CODE_FILES, Form::Code), (CONFIG_FILES, Form::Config), (TEXT_FILES, Form::Text)];
    let known = forms.iter().find(|(extensions, _)| extensions.has(extension));
    known.map(|(_, form)| *form).or(name.starts_with(b".env.").then_some(Form::Config))
}

/// The form of the text at a place outside any string. The nearest evidence decides: the file's
/// name, then the line up to that place, then the text around a string, then the lines around.
pub fn at(site: &Site, at: usize) -> Form {
    let (layer, text) = (site.layer, site.text());
    let (own, path) = lines::past_prefix(text.until(at), site.line.start);
    if let Some(form) = layer.file_form.or_else(|| of_path(path?)) {
        return form;
    }
    if is_log_record(text, site.line.start) || is_log_record(text, own) {
        return Form::Text;
    }
    let known = site.surroundings.get().filter(|(place, _)| at.abs_diff(*place) < SURROUNDINGS / 2);
    if matches!(known, Some((_, Form::Code))) {
        return Form::Code;
    }
    let from = if at - own <= MAX_LINE { own } else { site.outside.max(at - MAX_LINE).min(at) };
    let head = Line::read(&text.0[from..at]);
    let in_code = || layer.outer.is_some_and(|(site, string)| self::at(site, string) == Form::Code);
    if head.in_call || head.is_code(&text.0[from..text.0.len().min(at + MAX_LINE)]) || in_code() {
        return Form::Code;
    }
    known.map(|(_, form)| form).unwrap_or_else(|| {
        let form = if is_minified(site) { Form::Code } else { of_surroundings(site) };
        site.surroundings.set(Some((at, form)));
        form
    })
}

/// Whether the place lies in an example in the documentation of code.
pub fn is_example(site: &Site, place: usize) -> bool {
    let text = site.text().until(site.line.start + MAX_LINE);
    let start = text.blanks(lines::past_prefix(text, site.line.start).0);
    DOCUMENTATION.iter().any(|mark| text.has(start, mark)) && at(site, place) == Form::Code
        || in_docstring(site)
        || site.layer.outer.is_some_and(|(site, string)| is_example(site, string))
}

/// Whether the last triple quote before the line opens a docstring of Python's, as one does that
/// starts the line after a `def` or a `class`.
fn in_docstring(site: &Site) -> bool {
    let before =
        &site.layer.text.0[site.line.start.saturating_sub(SURROUNDINGS * 2)..site.line.start];
    let mut quotes = memchr::memrchr_iter(b'"', before);
    let Some(last) = quotes.find(|&at| before[..at].ends_with(b"\"\"")) else { return false };
    let mut lines = before[..last - 2]
        .rsplit(|&byte| byte == b'\n')
        .map(|line| Text(line).rest(lines::past_prefix(Text(line), 0).0).trim_ascii());
    matches!(lines.next(), Some(b"" | b"r"))
        && lines.next().is_some_and(|line| {
            line.ends_with(b":") && (line.contains(&b')') || line.starts_with(b"class "))
        })
}

/// Whether the line is a whole program. It is read from places known to be outside any string.
fn is_minified(site: &Site) -> bool {
    let part = |start: usize| site.text().until(start + SURROUNDINGS).rest(start);
    site.line.len() > SURROUNDINGS
        && (["var ", "const ", "import{"].iter().any(|word| site.text().has(site.line.start, word))
            || [site.line.start, site.outside].iter().any(|&at| Line::read(part(at)).has_operator))
}

fn of_surroundings(site: &Site) -> Form {
    let text = site.layer.text;
    let before = &text.0[site.line.start.saturating_sub(SURROUNDINGS)..site.line.start];
    let after = text.until(site.line.end + SURROUNDINGS).rest(site.line.end);
    // A table of constants looks like configuration, and only the top of its file shows otherwise.
    let top = &text.0[..(site.line.start - before.len()).min(SURROUNDINGS)];
    let (mut code, mut config) = (0, 0);
    for line in [before, after, top].iter().flat_map(|part| part.split(|&byte| byte == b'\n')) {
        let line = Text(line).until(MAX_LINE);
        if is_log_record(line, 0) {
            continue;
        }
        let line = line.rest(lines::past_prefix(line, 0).0).trim_ascii();
        if Line::read(line).is_code(line) || ends_as_code(line) {
            code += 1;
        } else if is_setting(line) {
            config += 1;
        }
        if code >= AMPLE_VOTES && config == 0 {
            break;
        }
    }
    match (code, config) {
        (MIN_VOTES.., _) if code * 2 > config => Form::Code,
        (0, MIN_VOTES..) => Form::Config,
        _ => Form::Text,
    }
}

/// Whether the line starts with a time or a level.
fn is_log_record(text: Text, start: usize) -> bool {
    let text = text.until(start + 24);
    let start = start + usize::from(text.byte(start) == b'[');
    let word = &text.rest(start)[..text.run(start, |byte| byte.is_ascii_uppercase()) - start];
    let is_time = |bytes: &[u8]| {
        matches!(bytes, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5'])
    };
    word.len() > 3 && !is_identifier_byte(text.byte(start + word.len())) && LOG_LEVELS.has(word)
        || text.rest(start).windows(6).any(is_time)
            && !text.rest(start).iter().any(|&it| is_quote(it))
}

/// The marks of code in a line, outside its strings.
#[derive(Default)]
struct Line {
    /// It ends between the brackets of a call.
    in_call: bool,
    has_call: bool,
    has_operator: bool,
}

impl Line {
    fn read(line: &[u8]) -> Self {
        let (text, mut marks) = (Text(line), Self::default());
        let (mut quote, mut calls, mut at) = (0, 0_usize, 0);
        loop {
            at = text.run(at, |byte| !is_among(byte, b"\\\"'`()="));
            let Some(&byte) = line.get(at) else { break };
            match (byte, text.byte(at + 1)) {
                (b'\\', _) => at += 1,
                _ if quote != 0 => quote = if byte == quote { 0 } else { quote },
                _ if is_quote(byte) => quote = byte,
                (b'(', _) if is_identifier_byte(text.before(at)) || calls > 0 => {
                    (calls, marks.has_call) = (calls + 1, true);
                }
                (b')', next) => {
                    calls = calls.saturating_sub(1);
                    marks.has_operator |= marks.has_call && matches!(next, b';' | b'{');
                }
                (b'=', b'=') if text.byte(at + 2) == b'=' && text.before(at) != b'=' => {
                    marks.has_operator |= at > 0 && text.byte(at + 3) != b'=';
                }
                _ => {}
            }
            at += 1;
        }
        Self { in_call: calls > 0, ..marks }
    }

    fn is_code(&self, line: &[u8]) -> bool {
        let line = Text(line.trim_ascii_start());
        let end = line.run(0, |byte| byte.is_ascii_lowercase());
        let rest = line.rest(end).trim_ascii_end();
        let has_syntax = || {
            matches!(rest.last(), Some(b';' | b'{' | b'('))
                || self.has_call
                || rest.windows(3).skip(1).any(|sign| sign == b" = ")
        };
        self.has_operator
            || CODE_STARTS.iter().any(|start| line.has(0, start))
            || matches!(rest, [b' ' | b'(', ..])
                && !matches!(rest, [_, b'=' | b':', ..])
                && has_syntax()
                && KEYWORDS.has(&line.0[..end])
    }
}

/// Whether a whole line ends as a statement, an argument or a typed field does.
fn ends_as_code(line: &[u8]) -> bool {
    let text = Text(line);
    let name_end = text.run(0, |byte| is_identifier_byte(byte) || is_among(byte, b".?$"));
    let sign = text.blanks(name_end);
    let value = text.rest(text.blanks(sign + 1));
    match line {
        [b'#' | b';', ..] | [] => false,
        [.., b')', b':' | b';' | b',']
        | [.., b')', b' ', b'{']
        | [.., b'(' | b'}', b';']
        | [.., b'('] => true,
        [.., b':'] if text.has(0, "class ") => true,
        _ if text.has(0, "from ") => line.windows(8).any(|word| word == b" import "),
        _ if name_end == 0 => false,
        [.., b')'] if text.byte(name_end) == b'(' => true,
        _ if !matches!(text.byte(sign), b':' | b'=') => false,
        [.., b')'] => text.byte(sign) == b'=' && sign > name_end && Line::read(value).has_call,
        [.., last, b',' | b';'] => {
            (last.is_ascii_alphabetic() || *last == b'>') && !value.contains(&b'=') && {
                !list!("true false null").has(&value[..value.len() - 1])
            }
        }
        _ => text.byte(sign) == b':' && TYPES.has(value) || value == b"None",
    }
}

/// As in `port: 80`, `port = 80` and `[server]`.
fn is_setting(line: &[u8]) -> bool {
    let text = Text(line.strip_prefix(b"- ").unwrap_or(line));
    let name_end = text.run(0, |byte| is_identifier_byte(byte) || is_among(byte, b".-"));
    let sign = text.blanks(name_end);
    let value = text.rest(sign + 1).trim_ascii();
    matches!(line, [b'[', b'A'..=b'z', .., b']'])
        || name_end > 0
            && matches!(text.byte(sign), b':' | b'=')
            && !matches!(value.last(), Some(b',' | b';' | b'{' | b'['))
            && !value.contains(&b' ')
}
