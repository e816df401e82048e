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

impl State<'_> {
    /// Runs a program, as opposed to a function or an alias.
    pub fn invoke(&mut self, argv: &[String], input: Option<&str>) -> String {
        let Some((name, words)) = argv.split_first() else { return String::new() };
        let cost = |word: &String| {
            let letters = if word.starts_with('-') {
                word.find('=').unwrap_or(word.len()).min(100)
            } else {
                0
            };
            50 + word.len() * 2 + letters * 400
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
        if let Some(subcommand) = program.strip_prefix("git-") {
            return self.invoke(&[&["git".into(), subcommand.into()], words].concat(), input);
        }
        let grammar = Grammar::of(&program);
        let mut arguments = Arguments::parse(grammar, words);
        if let Some(input) = input.filter(|_| grammar.has_trait("piped-operand"))
            && arguments.operands.is_empty()
        {
            let words = words.iter().cloned().chain(input.lines().map(String::from));
            arguments = Arguments::parse(grammar, &words.collect::<Vec<_>>());
        }
        let mut command = Command {
            program: program.clone(),
            arguments: words.to_vec(),
            operands: arguments.operands.clone(),
            subcommands: arguments.subcommands.clone(),
            flags: arguments.flags.iter().cloned().collect(),
            input: input.map(String::from),
            ..Command::default()
        };
        // `./*.sh` is some script of the project's, but `/bin/r?` could be anything.
        if has_hole(&program) || is_glob(&program) && !program.ends_with(".sh") {
            add_once(&mut self.found.unknown, BUILT_AT_RUN_TIME.into());
            command.code_from = self.origins_of(base_name(name));
            command.program = "…".into();
        }
        if name.contains('/') {
            command.paths = self.touches(name, Access::Look, false);
            if let Some(script) = self.script_in(name) {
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
            "get-childitem" if program == grammar.name => Some(self.child_items(&arguments)),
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
}
