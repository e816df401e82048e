//! Functions, aliases, and the commands that change the shell's own state.

use crate::escapes::quote;
use crate::state::State;

impl State<'_> {
    /// Runs a command as the shell looks it up: an alias, a function, or a program.
    pub fn call(&mut self, argv: &[String], input: Option<&str>) -> String {
        let Some((name, words)) = argv.split_first() else { return String::new() };
        // Each is taken out while it runs, so that recursion ends.
        let output = if let Some(alias) = self.aliases.remove(name) {
            let output = self.script(&format!("{alias} {}", quote(words)), input);
            self.aliases.insert(name.clone(), alias);
            output
        } else if let Some(body) = self.functions.remove(name) {
            self.uncalled.remove(name);
            let outer = std::mem::replace(&mut self.scope.positional, argv.into());
            let output = self.redirected(&body.0, body.1.as_ref(), input);
            self.scope.positional = outer;
            self.functions.insert(name.clone(), body);
            output
        } else {
            return self.invoke(argv, input);
        };
        // The definition may have been in a branch that did not run.
        self.in_subshell(|state| state.invoke(argv, input));
        output
    }

    /// A later command in the same shell could call a function that this one only defines.
    pub fn run_uncalled(&mut self) {
        while let Some(name) = self.uncalled.pop_first() {
            if let Some(body) = self.functions.remove(&name) {
                self.in_subshell(|state| state.redirected(&body.0, body.1.as_ref(), None));
            }
        }
    }

    pub fn builtin(
        &mut self,
        program: &str,
        words: &[String],
        input: Option<&str>,
    ) -> Option<String> {
        let mut operands = words.iter().filter(|word| *word == "-" || !word.starts_with('-'));
        match program {
            "cd" | "pushd" => {
                let target = match operands.next().map(String::as_str) {
                    None => self.variable("HOME").concat(),
                    Some("-") => self.variable("OLDPWD").concat(),
                    Some(target) => target.into(),
                };
                if program == "pushd" {
                    let mut stack = self.directory_stack();
                    stack.push(self.scope.directory.to_string());
                    self.scope.variables.insert("DIRSTACK".into(), stack.into());
                }
                self.change_directory(&target);
            }
            "popd" => {
                let mut stack = self.directory_stack();
                self.change_directory(&stack.pop()?);
                self.scope.variables.insert("DIRSTACK".into(), stack.into());
            }
            "read" | "mapfile" | "readarray" | "getopts" => {
                for name in operands {
                    let value = match input.map(str::trim) {
                        Some(line) if !line.is_empty() && !line.contains(char::is_whitespace) => {
                            line.into()
                        }
                        _ => self.hole(program, input.unwrap_or_default()),
                    };
                    self.set(name, value);
                }
            }
            "printf" if words.first()? == "-v" => {
                let value = self.hole(program, &words.concat());
                self.set(words.get(1)?, value);
            }
            "export" | "declare" | "local" | "readonly" | "typeset" => {
                for (name, value) in operands.filter_map(|word| word.split_once('=')) {
                    self.set(name, value.into());
                }
            }
            "unset" => operands.for_each(|name| self.set(name, String::new())),
            "set" if words.first()? == "--" => self.scope.positional = words.into(),
            "shift" => {
                self.spend(self.scope.positional.iter().map(|word| word.len() + 20).sum());
                self.scope.positional = self.scope.positional.get(1..)?.into();
            }
            "alias" => {
                let definitions = operands.filter_map(|word| word.split_once('='));
                self.aliases.extend(definitions.map(|(name, text)| (name.into(), text.into())));
            }
            "trap" => {
                let script = operands.next().filter(|script| *script != "-")?;
                self.in_subshell(|state| state.script(script, None));
            }
            _ => return None,
        }
        Some(String::new())
    }

    fn directory_stack(&mut self) -> Vec<String> {
        let stack =
            self.scope.variables.get("DIRSTACK").map(|stack| stack.to_vec()).unwrap_or_default();
        self.spend(stack.iter().map(String::len).sum());
        stack
    }
}
