//! Programs that run code: shells and interpreters.

use crate::arguments::Arguments;
use crate::files::base_name;
use crate::grammar::Role;
use crate::hosts::is_url;
use crate::powershell::from_cmd;
use crate::state::State;
use crate::{Command, from_powershell};

type Respelling = fn(&str) -> String;

/// The traits of the shells that are not POSIX ones.
const DIALECTS: [(&str, Respelling); 2] = [("powershell", from_powershell), ("batch", from_cmd)];

impl State<'_> {
    pub fn shell(&mut self, arguments: &Arguments, input: Option<&str>) -> String {
        if arguments.has("-n") {
            return String::new();
        }
        let operands = &arguments.operands;
        let rest = operands.get(1..).unwrap_or_default();
        let respell = DIALECTS.iter().find(|(name, _)| arguments.has_trait(name)).map(|it| it.1);
        let run = |state: &mut Self| {
            if let Some(script) = arguments.with_role(Role::Script).next() {
                state.scope.positional = rest.into();
                return state.script(script, input);
            }
            let line: Vec<_> = arguments.with_role(Role::Line).map(String::as_str).collect();
            if arguments.has("-encodedcommand") {
                let code = state.hole("-EncodedCommand", "");
                return state.script(&code, None);
            }
            if let Some(respell) = respell
                && !matches!(*line, [] | ["-"])
            {
                return state.script(&respell(&line.join(" ")), input);
            }
            match arguments.with_role(Role::File).next().filter(|file| !is_standard_input(file)) {
                Some(file) => match state.script_in(file) {
                    Some(script) => state.run_file(&script, file, rest),
                    None => state.hole("sh", ""),
                },
                None if let Some(respell) = respell => {
                    state.piped_script(&respell(input.unwrap_or_default()))
                }
                None => state.piped_script(input.unwrap_or_default()),
            }
        };
        if arguments.has_trait("same-shell") { run(self) } else { self.in_subshell(run) }
    }

    /// Notes that a file is run, and gives what the command line itself has put in it.
    pub fn script_in(&mut self, file: &str) -> Option<String> {
        let path = self.tidy(file);
        if self.spend(path.len()) {
            self.found.scripts.push(path);
        }
        self.content(file)
    }

    pub fn piped_script(&mut self, script: &str) -> String {
        // `sh < file` is no less known than `sh file`.
        if self.runs_redirected_file(script) { script.into() } else { self.script(script, None) }
    }

    /// Whether the code is the content of a redirected file, which is then noted as run.
    fn runs_redirected_file(&mut self, code: &str) -> bool {
        let is_file = code.chars().count() == 1 && self.origins_of(code) == ["<"];
        if is_file {
            self.script_in(&self.redirected.clone());
        }
        is_file
    }

    /// Runs a file that the command line itself has written.
    pub fn run_file(&mut self, text: &str, name: &str, words: &[String]) -> String {
        let first_line = text.lines().next().unwrap_or_default();
        if first_line.starts_with("#!") && !first_line.contains("sh") {
            let paths = self.one_liner(text, false);
            self.record(Command { program: base_name(name).into(), paths, ..Command::default() });
            return self.hole(name, "");
        }
        self.in_subshell(|state| {
            state.scope.positional =
                [name.to_owned()].into_iter().chain(words.iter().cloned()).collect();
            state.script(text, None)
        })
    }

    pub fn interpreter(
        &mut self,
        arguments: &Arguments,
        input: Option<&str>,
        index: usize,
    ) -> Option<String> {
        let mut sources: Vec<_> = arguments.with_role(Role::Code).cloned().collect();
        if sources.is_empty() && arguments.with_role(Role::Command).next().is_none() {
            sources.extend(match arguments.with_role(Role::File).next() {
                Some(file) if is_url(file) => Some(self.hole("fetch", "")),
                Some(file) if !is_standard_input(file) => self.script_in(file),
                _ if arguments.has_trait("input-is-data") => None,
                _ => input.filter(|text| !self.runs_redirected_file(text)).map(String::from),
            });
        }
        for code in sources {
            let paths = self.one_liner(&code, arguments.has_trait("backquotes"));
            self.found.paths.extend(paths.iter().cloned());
            self.found.commands.get_mut(index)?.paths.extend(paths);
        }
        None
    }
}

fn is_standard_input(file: &str) -> bool {
    matches!(file, "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0")
}
