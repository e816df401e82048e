//! Expands a word: quotes, `~`, variables and substitutions. Globs wait until it is used as a path.

use std::rc::Rc;

use crate::escapes::unescape;
use crate::path;
use crate::scan::part_length;
use crate::state::State;

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    None,
    Double,
    HereDocument,
}

/// The words that one word becomes.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    current: Option<String>,
    /// What splits an unquoted value besides white space, or `None` if nothing does.
    separators: Option<String>,
}

impl Fields {
    fn push(&mut self, text: &str) {
        self.current.get_or_insert_default().push_str(text);
    }

    fn end_field(&mut self) {
        self.done.extend(self.current.take());
    }

    fn push_values(&mut self, values: &[String], quoting: Quoting) {
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.end_field();
            }
            let Some(separators) = self.separators.clone().filter(|_| quoting == Quoting::None)
            else {
                self.push(value);
                continue;
            };
            let is_separator = |c: char| c.is_ascii_whitespace() || separators.contains(c);
            for (index, piece) in value.split(is_separator).enumerate() {
                if index > 0 {
                    self.end_field();
                }
                if !piece.is_empty() {
                    self.push(piece);
                }
            }
        }
    }

    fn finish(mut self) -> Vec<String> {
        self.end_field();
        self.done
    }
}

impl State<'_> {
    pub fn expand(&mut self, word: &str) -> Vec<String> {
        let separators = self.variable("IFS").first().map(|all| all.chars().take(8).collect());
        let mut fields =
            Fields { separators: separators.or(Some(String::new())), ..Fields::default() };
        for word in self.expand_braces(word) {
            let rest = self.expand_tilde(&word, &mut fields);
            self.expand_into(rest, Quoting::None, &mut fields);
            fields.end_field();
        }
        fields.finish()
    }

    /// Expands without splitting, as an assignment does.
    pub fn expand_whole(&mut self, word: &str) -> String {
        let mut fields = Fields::default();
        let rest = self.expand_tilde(word, &mut fields);
        self.expand_into(rest, Quoting::None, &mut fields);
        fields.finish().join(" ")
    }

    pub fn expand_document(&mut self, text: &str) -> String {
        let mut fields = Fields::default();
        self.expand_into(text, Quoting::HereDocument, &mut fields);
        fields.finish().join(" ")
    }

    fn expand_tilde<'w>(&mut self, word: &'w str, fields: &mut Fields) -> &'w str {
        let Some(after) = word.strip_prefix('~') else { return word };
        let (user, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        let home = &self.place.home;
        let folder = match user {
            "" => self.variable("HOME").concat(),
            "+" => self.variable("PWD").concat(),
            "-" => self.variable("OLDPWD").concat(),
            _ if !user.chars().all(is_name_character) => return word,
            _ if home.ends_with(user) => path::text(home),
            "root" => "/root".into(),
            _ => format!("/home/{user}"),
        };
        self.spend(folder.len());
        fields.push(&folder);
        rest
    }

    fn expand_into(&mut self, mut text: &str, quoting: Quoting, fields: &mut Fields) {
        let is_bare = quoting == Quoting::None;
        while !text.is_empty() && self.spend(1) {
            let length = match text.as_bytes() {
                [b'$', b'(' | b'{', ..] | [b'`' | b'\\', ..] => part_length(text),
                [b'$', b'\'', ..] | [b'\'' | b'"', ..] if is_bare => part_length(text),
                [b'$', ..] => 1 + name_length(&text[1..], false),
                _ => text.ceil_char_boundary(1),
            };
            let (part, rest) = text.split_at(length);
            text = rest;
            self.spend(length);
            match part.as_bytes() {
                b"\\\n" => {}
                [b'\\', b'$' | b'`' | b'\\'] => fields.push(&part[1..]),
                b"\\\"" if quoting == Quoting::Double => fields.push("\""),
                [b'\\', _, ..] if is_bare => fields.push(&part[1..]),
                [b'\'', ..] if is_bare => fields.push(inside(part, 1, '\'')),
                [b'"', ..] if is_bare => {
                    if part != "\"$@\"" {
                        fields.push("");
                    }
                    self.expand_into(inside(part, 1, '"'), Quoting::Double, fields);
                }
                b"$" if is_bare && rest.starts_with('"') => {}
                [b'$', b'\'', ..] => fields.push(&unescape(inside(part, 2, '\''))),
                [b'$', _, ..] | [b'`', ..] => {
                    let values = self.nested(|state| state.substitute(part));
                    if self.spend(values.iter().map(|value| value.len() * 4 + 20).sum()) {
                        fields.push_values(&values, quoting);
                    }
                }
                _ => fields.push(part),
            }
        }
    }

    fn substitute(&mut self, part: &str) -> Rc<[String]> {
        let script = match part.as_bytes() {
            [b'`', ..] => inside(part, 1, '`').replace("\\`", "`").replace("\\$", "$"),
            [b'$', b'(', b'(', ..]
                if part_length(&["$", &part[2..]].concat()) + 2 == part.len() =>
            {
                self.expand_document(&part[3..]);
                return [self.hole("$((", "")].into();
            }
            [b'$', b'(', ..] => inside(part, 2, ')').into(),
            [b'$', b'{', ..] => return self.parameter(inside(part, 2, '}')),
            _ => return self.variable(&part[1..]),
        };
        let output = self.in_subshell(|state| state.script(&script, None));
        [output.trim_end_matches('\n').into()].into()
    }

    /// What stands between `${` and `}`.
    fn parameter(&mut self, text: &str) -> Rc<[String]> {
        let (name, operation) = text.split_at(name_length(text, true));
        let value = self.variable(name);
        let operation = operation.strip_prefix(':').unwrap_or(operation);
        if matches!(operation, "" | "[@]" | "[*]") {
            return value;
        }
        let argument =
            self.expand_whole(operation.strip_prefix(['-', '=', '?', '+']).unwrap_or(operation));
        let is_set = match name.parse::<usize>() {
            Ok(number) => number < self.scope.positional.len(),
            Err(_) => name == "PWD" || self.scope.variables.contains_key(name),
        };
        match operation.as_bytes() {
            [b'-' | b'=', ..] if !argument.is_empty() && (!is_set || value.concat().is_empty()) => {
                if operation.starts_with('=') {
                    self.set(name, argument.clone());
                }
                [argument].into()
            }
            [b'-' | b'=' | b'?', ..] => value,
            [b'+', ..] => [argument].into(),
            b"%/" => [value.concat().trim_end_matches('/').into()].into(),
            _ => [self.hole("${", &value.concat())].into(),
        }
    }

    pub fn variable(&mut self, name: &str) -> Rc<[String]> {
        let positional = &self.scope.positional;
        let known = match (name, name.parse::<usize>()) {
            ("PWD", _) => Some([self.scope.directory.to_string()].into()),
            ("@" | "*", _) => positional.get(1..).map(Rc::from),
            (_, Ok(number)) => positional.get(number).map(|value| [value.clone()].into()),
            _ => self.scope.variables.get(name).cloned(),
        };
        known.unwrap_or_else(|| [self.hole(&format!("${name}"), "")].into())
    }
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn name_length(text: &str, is_braced: bool) -> usize {
    match text.as_bytes() {
        [b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-', ..] => 1,
        [b'0'..=b'9', ..] if !is_braced => 1,
        _ => text.find(|character| !is_name_character(character)).unwrap_or(text.len()),
    }
}

fn inside(part: &str, opener_length: usize, closer: char) -> &str {
    let rest = part.get(opener_length..).unwrap_or_default();
    rest.strip_suffix(closer).unwrap_or(rest)
}
