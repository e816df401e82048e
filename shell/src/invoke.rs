//! Records one program's run, and follows it into whatever it runs in turn.

use crate::arguments::Arguments;
use crate::escapes::quote;
use crate::facts::add_once;
use crate::files::base_name;
use crate::glob::is_glob;
use crate::grammar::{Grammar, Role};
use crate::state::{State, has_hole};
use crate::word::is_name_character;
use crate::{Access, Command};

pub const BUILT_AT_RUN_TIME: &str = "a program or script is built at run time";

/// Settings by which `git -c` runs a command.
const GIT_COMMAND_SETTINGS: [&str; 6] = [
    "core.pager",
    "core.editor",
    "core.sshcommand",
    "core.fsmonitor",
    "sequence.editor",
    "diff.external",
];

impl State<'_> {
    /// Runs a program, as opposed to a function or an alias.
    pub fn invoke(&mut self, argv: &[String], input: Option<&str>) -> String {
        let Some((name, words)) = argv.split_first() else { return String::new() };
        let cost = |word: &String| {
            let letters =
                if word.starts_with('-') { word.find(['=', ' ']).unwrap_or(word.len()) } else { 0 };
            50 + word.len() * 2 + letters * 50
        };
        if !self.spend(500 + argv.iter().map(cost).sum::<usize>() + input.map_or(0, str::len)) {
            return String::new();
        }
        self.nested(|state| state.run(name, words, input))
    }

    fn run(&mut self, name: &str, words: &[String], input: Option<&str>) -> String {
        // The usual file systems of macOS ignore case.
        let mut program = base_name(name).to_lowercase();
        if let Some(bare) = program.strip_suffix(".exe") {
            program = bare.into();
        }
        let grammar = Grammar::of(&program);
        let arguments = Arguments::parse(grammar, words);
        let mut command = Command {
            program: program.clone(),
            arguments: words.to_vec(),
            operands: arguments.operands.clone(),
            subcommands: arguments.subcommands.clone(),
            flags: arguments.flags.iter().cloned().collect(),
            input: input.map(String::from),
            ..Command::default()
        };
        if has_hole(&program) || is_glob(&program) {
            add_once(&mut self.found.unknown, BUILT_AT_RUN_TIME.into());
            command.code_from = self.origins_of(base_name(name));
            command.program = "…".into();
        }
        if name.contains('/') {
            command.paths = self.touches(name, Access::Look, false);
            if let Some(script) = self.content(name) {
                self.run_file(&script, name, words);
            }
        }

        let directory = self.scope.directory.clone();
        self.apply_roles(&arguments, &mut command);
        let index = self.found.commands.len();
        self.record(command);
        let output = match grammar.name {
            "find" => Some(self.find(words, index)),
            "fd" => Some(self.fd(words, &arguments)),
            "xargs" => Some(self.xargs(&arguments, input)),
            "parallel" => Some(self.parallel(&arguments, input)),
            "git" => self.git_settings(words, &arguments),
            "" => self.after_dashes(words, input),
            _ if arguments.has_trait("shell") => Some(self.shell(&arguments, input)),
            _ if arguments.has_trait("interpreter") => self.interpreter(&arguments, input, index),
            _ => None,
        };
        let is_wrapper =
            !matches!(grammar.name, "xargs" | "parallel") && !arguments.has_trait("shell");
        let output = if is_wrapper { self.wrapped(&arguments, input).or(output) } else { output };
        if arguments.with_role(Role::Directory).next().is_some() {
            self.scope.directory = directory;
        }
        output
            .or_else(|| self.builtin(&program, words, input))
            .unwrap_or_else(|| self.output(&program, words, &arguments, input))
    }

    /// Runs the commands and scripts among the arguments.
    fn wrapped(&mut self, arguments: &Arguments, input: Option<&str>) -> Option<String> {
        let mut argv: Vec<_> = arguments.with_role(Role::Command).cloned().collect();
        let line: Vec<_> = arguments.with_role(Role::Line).cloned().collect();
        let mut scripts: Vec<_> = arguments.with_role(Role::Script).cloned().collect();
        scripts.extend((!line.is_empty()).then(|| line.join(" ")));
        if argv.is_empty() && scripts.is_empty() {
            let script = input.filter(|_| arguments.has_trait("opens-shell"))?;
            return Some(self.in_subshell(|state| state.piped_script(script)));
        }
        // `env -S 'rm -r' folder`
        if arguments.has("--split-string") {
            scripts = vec![format!("{} {}", scripts.join(" "), quote(&std::mem::take(&mut argv)))];
        }
        let run = |state: &mut Self| {
            let mut argv = &*argv;
            while let [first, rest @ ..] = argv {
                match first.split_once('=') {
                    Some((name, value)) if name.chars().all(is_name_character) => {
                        state.set(name, value.into())
                    }
                    None if first == "-" || first == "--" => {}
                    _ => break,
                }
                argv = rest;
            }
            let mut argv = argv.to_vec();
            // `npx rimraf@5`
            if let Some(first) = argv.first_mut().filter(|_| arguments.has_trait("packages")) {
                first.truncate(first.rfind('@').filter(|at| *at > 0).unwrap_or(first.len()));
            }
            let output: String = scripts.iter().map(|script| state.script(script, input)).collect();
            output + &state.invoke(&argv, input)
        };
        Some(if arguments.has_trait("same-shell") { run(self) } else { self.in_subshell(run) })
    }

    /// An unknown program may be a wrapper: `tool run -- rm -r folder`.
    fn after_dashes(&mut self, words: &[String], input: Option<&str>) -> Option<String> {
        let inner = &words[words.iter().position(|word| word == "--")? + 1..];
        let is_program = !Grammar::of(base_name(inner.first()?)).name.is_empty();
        is_program.then(|| self.in_subshell(|state| state.invoke(inner, input)))
    }

    fn shell(&mut self, arguments: &Arguments, input: Option<&str>) -> String {
        if arguments.has("-n") {
            return String::new();
        }
        let operands = &arguments.operands;
        let rest = operands.get(1..).unwrap_or_default();
        let run = |state: &mut Self| {
            if let Some(script) = arguments.with_role(Role::Script).next() {
                state.scope.positional = rest.into();
                return state.script(script, input);
            }
            match arguments.with_role(Role::File).next().filter(|file| !is_standard_input(file)) {
                Some(file) => match state.content(file) {
                    Some(script) => state.run_file(&script, file, rest),
                    None => state.hole("sh", ""),
                },
                None => state.piped_script(input.unwrap_or_default()),
            }
        };
        if arguments.has_trait("same-shell") { run(self) } else { self.in_subshell(run) }
    }

    fn piped_script(&mut self, script: &str) -> String {
        // `sh < file` is no less known than `sh file`.
        if self.is_file_content(script) { script.into() } else { self.script(script, None) }
    }

    fn is_file_content(&self, text: &str) -> bool {
        text.chars().count() == 1 && self.origins_of(text) == ["<"]
    }

    /// Runs a file that the command line itself has written.
    fn run_file(&mut self, text: &str, name: &str, words: &[String]) -> String {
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

    fn interpreter(
        &mut self,
        arguments: &Arguments,
        input: Option<&str>,
        index: usize,
    ) -> Option<String> {
        let mut sources: Vec<_> = arguments.with_role(Role::Code).cloned().collect();
        if sources.is_empty() && arguments.with_role(Role::Command).next().is_none() {
            sources.extend(match arguments.with_role(Role::File).next() {
                Some(file) if !is_standard_input(file) => self.content(file),
                _ if arguments.has_trait("input-is-data") => None,
                _ => input.filter(|text| !self.is_file_content(text)).map(String::from),
            });
        }
        for code in sources {
            let paths = self.one_liner(&code, arguments.has_trait("backquotes"));
            self.found.paths.extend(paths.iter().cloned());
            self.found.commands.get_mut(index)?.paths.extend(paths);
        }
        None
    }

    fn git_settings(&mut self, words: &[String], arguments: &Arguments) -> Option<String> {
        let subcommand = arguments.subcommands.first()?;
        let at = words.iter().position(|word| word == subcommand)?;
        let (options, rest) = (&words[..at], &words[at + 1..]);
        let mut output = None;
        for (key, value) in options.iter().filter_map(|setting| setting.split_once('=')) {
            let key = key.to_lowercase();
            if key.strip_prefix("alias.") == Some(&subcommand.to_lowercase()) {
                let script = match value.strip_prefix('!') {
                    Some(script) => format!("{script} {}", quote(rest)),
                    None if value.split(' ').next() == Some(subcommand) => continue,
                    None => format!("git {} {value} {}", quote(options), quote(rest)),
                };
                output = Some(self.in_subshell(|state| state.script(&script, None)));
            } else if GIT_COMMAND_SETTINGS.contains(&&*key) {
                self.in_subshell(|state| state.script(value, None));
            }
        }
        output
    }
}

fn is_standard_input(file: &str) -> bool {
    matches!(file, "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0")
}
