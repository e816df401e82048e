//! Finds the calls in an interpreter's code that run commands, touch files or connect to hosts.

use std::collections::HashMap;

use crate::Access::{Delete, Read, Write};
use crate::code_tokens::{Token, call_arguments, tokens};
use crate::hosts::is_url;
use crate::invoke::BUILT_AT_RUN_TIME;
use crate::state::{State, is_hole};
use crate::{Touch, path};

const CALLS: &str = include_str!("../data/calls.txt");
/// How far a call's arguments are followed.
const MAX_ARGUMENT_TOKENS: usize = 128;

type Variables<'a> = HashMap<&'a str, String>;

/// What each function does, of those that this code could be calling.
fn meanings(code: &str) -> HashMap<&'static str, &'static str> {
    let mut meanings = HashMap::new();
    for line in CALLS.lines().filter(|line| !line.starts_with('#')) {
        let mut columns = line.split('|').map(str::trim);
        let [meaning, names, needs] = [(); 3].map(|()| columns.next().unwrap_or_default());
        if needs.split(' ').any(|word| code.contains(word)) {
            meanings.extend(names.split(' ').map(|name| (name, meaning)));
        }
    }
    meanings
}

impl State<'_> {
    /// Returns the files that the code itself touches. `runs_backquotes` is for Perl, Ruby and PHP.
    pub fn one_liner(&mut self, code: &str, runs_backquotes: bool) -> Vec<Touch> {
        let mut paths = Vec::new();
        if !self.spend(2000 + code.len() * 4) {
            return paths;
        }
        if code.lines().any(|line| line.trim_start().starts_with(is_hole)) {
            self.unknown_code(BUILT_AT_RUN_TIME, code);
        }
        let (tokens, meanings) = (tokens(code, runs_backquotes), meanings(code));
        let (mut variables, mut decodes) = (Variables::new(), false);
        let (mut last_path, mut fetches, mut evaluates) = (String::new(), false, false);
        for (at, token) in tokens.iter().enumerate() {
            let rest = &tokens[at + 1..tokens.len().min(at + MAX_ARGUMENT_TOKENS)];
            // An assignment or a call is followed to its end.
            let looks_ahead = matches!(rest.first(), Some(Token::Sign('=' | '(') | Token::Text(_)));
            if !self.spend(if looks_ahead { rest.len() * 2 } else { 1 }) {
                break;
            }
            let name = match token {
                Token::Name(name) => *name,
                Token::Text(text) => {
                    last_path.clone_from(text);
                    self.awk_pipe(text, rest);
                    continue;
                }
                Token::Backquoted(script) if runs_backquotes => {
                    self.in_subshell(|state| state.script(script, None));
                    continue;
                }
                _ => continue,
            };
            if let [Token::Sign('='), value @ ..] = rest {
                let value = call_arguments(value)
                    .first()
                    .map(|value| self.value(value, &variables, &meanings));
                variables.insert(name, value.unwrap_or_default());
                continue;
            }
            if let Some(value) = variables.get(name).filter(|value| self.spend(value.len())) {
                last_path.clone_from(value);
            }
            if let (
                "getline",
                [Token::Sign('<'), Token::Text(file), ..]
                | [_, Token::Sign('<'), Token::Text(file), ..],
            ) = (name, rest)
            {
                paths.extend(self.touches(file, Read, false));
            }
            let is_call = match rest.first() {
                Some(Token::Sign('(')) => true,
                Some(Token::Text(_)) => runs_backquotes,
                Some(Token::Name(next)) => {
                    runs_backquotes
                        && (variables.contains_key(next)
                            || matches!(*next, "q" | "qq" | "ENV" | "Dir" | "File"))
                }
                _ => false,
            };
            let Some(meaning) = meanings.get(name).filter(|_| is_call) else { continue };
            let arguments = call_arguments(rest);
            let is_option = |argument: &[Token]| {
                argument.iter().any(|token| matches!(token, Token::Sign('=' | '{')))
            };
            let values: Vec<_> = arguments
                .iter()
                .take_while(|argument| !is_option(argument))
                .map(|argument| self.value(argument, &variables, &meanings))
                .collect();
            let first = values.first().map_or("", |first| first);
            let is_recursive =
                arguments.iter().any(|argument| argument.contains(&Token::Name("recursive")));
            match if name == "exec" && runs_backquotes { "run" } else { *meaning } {
                "decode" => decodes = true,
                "run" => drop(self.in_subshell(|state| match &*values {
                    [script] => state.script(script, None),
                    [script, ..] if script.contains(' ') => state.script(script, None),
                    argv => state.invoke(argv, None),
                })),
                "evaluate" if first.starts_with(is_hole) || first.starts_with("http") => {
                    evaluates = true
                }
                "evaluate" => {
                    paths.extend(self.nested(|state| state.one_liner(first, runs_backquotes)))
                }
                "connect" => {
                    fetches = true;
                    values
                        .iter()
                        .find(|value| is_url(value))
                        .or(values.first())
                        .inspect(|url| self.connect(url));
                }
                "open" | "read" if is_url(first) => {
                    fetches = true;
                    self.connect(first);
                }
                "open" => {
                    let is_mode = |mode: &&String| {
                        mode.len() <= 3 && mode.contains(['w', 'a', 'x', '+', '>'])
                    };
                    let writes = values.iter().skip(1).any(|mode| is_mode(&mode));
                    // Perl's is `open(HANDLE, MODE, FILE)`.
                    let file = if runs_backquotes && first.starts_with(is_hole) {
                        values.last()
                    } else {
                        values.first()
                    };
                    let file = file.map_or("", |file| file.trim_start_matches(['<', '>', ' ']));
                    paths.extend(self.touches(file, if writes { Write } else { Read }, false));
                }
                "read" => paths.extend(self.touches(first, Read, false)),
                "write" => paths.extend(self.touches(first, Write, false)),
                "copy" | "move" => {
                    paths.extend(self.touches(first, Read, true));
                    paths.extend(self.touches(
                        values.get(1).map_or("", |target| target),
                        Write,
                        false,
                    ));
                    if *meaning == "move" {
                        paths.extend(self.touches(first, Delete, false));
                    }
                }
                "delete" if values.is_empty() => {
                    paths.extend(self.touches(&last_path, Delete, false))
                }
                "delete" => paths.extend(self.touches(first, Delete, is_recursive)),
                "delete-tree" => paths.extend(self.touches(first, Delete, true)),
                "read-receiver" => paths.extend(self.touches(&last_path, Read, false)),
                "write-receiver" => paths.extend(self.touches(&last_path, Write, false)),
                _ => {}
            }
        }
        if evaluates && (fetches || decodes) {
            let source = self.hole(if fetches { "fetch" } else { "base64" }, "");
            self.unknown_code(BUILT_AT_RUN_TIME, &source);
        }
        paths
    }

    /// awk's `"command" | getline` and `print "text" | "command"`.
    fn awk_pipe(&mut self, text: &str, rest: &[Token]) {
        let (script, input) = match rest {
            [Token::Sign('|'), Token::Name("getline"), ..] => (text, None),
            [Token::Sign('|'), Token::Text(script), Token::Sign('}' | ';'), ..]
                if script.ends_with("sh") =>
            {
                (&**script, Some(text))
            }
            _ => return,
        };
        self.in_subshell(|state| state.script(script, input));
    }

    /// Evaluates an expression of strings, as far as it only joins them.
    fn value(
        &mut self,
        tokens: &[Token],
        variables: &Variables,
        meanings: &HashMap<&str, &str>,
    ) -> String {
        let mut value = String::new();
        for (at, token) in tokens.iter().enumerate() {
            let is_qualifier =
                matches!(tokens.get(at + 1), Some(Token::Sign('.' | ':' | '[' | '{')));
            let piece = match token {
                Token::Text(name) | Token::Backquoted(name) if name == "HOME" => {
                    path::text(&self.place.home)
                }
                Token::Text(module)
                    if at > 1
                        && tokens[at - 2] == Token::Name("require")
                        && !module.contains('/') =>
                {
                    continue;
                }
                Token::Text(text) | Token::Backquoted(text) => self.interpolated(text),
                // What is formatted into the text is not followed.
                Token::Sign('%') | Token::Name("format") => {
                    let hole = self.hole("format", "");
                    return value.replace("%s", &hole).replace("{}", &hole);
                }
                Token::Name("executable" | "execPath") => "interpreter".into(),
                Token::Sign(',' | '/') => "/".into(),
                Token::Name(name) => match (variables.get(name), meanings.get(name).copied()) {
                    (Some(known), _) => known.clone(),
                    (_, Some("home")) => path::text(&self.place.home),
                    (_, Some("here")) => self.scope.directory.to_string(),
                    (_, Some("temporary")) => "/tmp/tmp".into(),
                    (_, Some("same")) => continue,
                    _ if is_qualifier => continue,
                    _ => self.hole(name, ""),
                },
                Token::Sign(_) => continue,
            };
            if self.spend(piece.len() + 10) {
                value += &piece;
            }
        }
        value
    }

    /// Puts a hole for each `{name}`, `${name}` and `#{name}`.
    fn interpolated(&mut self, mut text: &str) -> String {
        let mut value = String::new();
        while let Some((before, inside)) = text.split_once('{')
            && let Some((name, after)) = inside.split_once('}')
            && name.starts_with(char::is_alphabetic)
            && !name.contains(' ')
        {
            value += before.trim_end_matches(['$', '#']);
            value += &if name.ends_with("HOME") {
                path::text(&self.place.home)
            } else {
                self.hole(name, "")
            };
            text = after;
        }
        value + text
    }
}
