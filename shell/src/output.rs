//! What a program prints, where its arguments tell.

use crate::arguments::Arguments;
use crate::escapes::unescape;
use crate::files::base_name;
use crate::grammar::Role;
use crate::path;
use crate::state::{State, has_hole};

impl State<'_> {
    pub fn output(
        &mut self,
        program: &str,
        words: &[String],
        arguments: &Arguments,
        input: Option<&str>,
    ) -> String {
        let output = self.known_output(program, words, arguments, input).unwrap_or_else(|| {
            let mut sources = input.unwrap_or_default().to_owned();
            for (role, file) in &arguments.values {
                if matches!(role, Role::Read | Role::ReadTree | Role::Auto) {
                    sources.extend(self.content(file));
                }
            }
            self.hole(program, &sources)
        });
        if arguments.has_trait("saves") {
            let urls =
                arguments.with_role(Role::Url).filter_map(|url| url.split(['?', '#']).next());
            let keeps_name = program != "curl" || arguments.has("--remote-name");
            let named = urls.map(base_name).filter(|_| keeps_name);
            for file in named.chain(arguments.with_role(Role::Write).map(String::as_str)) {
                self.remember(file, &output);
            }
        }
        output
    }

    fn known_output(
        &mut self,
        program: &str,
        words: &[String],
        arguments: &Arguments,
        input: Option<&str>,
    ) -> Option<String> {
        let first = arguments.operands.first();
        let line = match program {
            "true" | "false" | ":" | "exit" | "test" | "[" | "set" => return Some(String::new()),
            "tee" | "where-object" => return input.map(String::from),
            "cat" if first.is_none_or(|file| file == "-") => return input.map(String::from),
            "cat" if arguments.operands.len() == 1 => return self.content(first?),
            "printf" => return self.printf(words.strip_prefix(&["--".into()]).unwrap_or(words)),
            "echo" => {
                let flags = words
                    .iter()
                    .take_while(|word| matches!(&***word, "-n" | "-e" | "-E" | "-ne" | "-en"));
                let text = words[flags.count()..].join(" ");
                if arguments.has("-e") { unescape(&text) } else { text }
            }
            "get-item" => arguments.operands.join("\n"),
            "pwd" => self.scope.directory.to_string(),
            "git" if arguments.has("--show-toplevel") => path::text(&self.place.directory),
            "which" | "command" => format!("/usr/bin/{}", first?),
            "realpath" | "readlink" => self.tidy(first?),
            "basename" if words.len() == 1 && !has_hole(first?) => base_name(first?).into(),
            "dirname" if !has_hole(base_name(first?)) => {
                match first?.trim_end_matches('/').rsplit_once('/') {
                    Some(("", _)) => "/".into(),
                    Some((folder, _)) => folder.into(),
                    None => ".".into(),
                }
            }
            "mktemp" => {
                let folder = arguments.values_of("--tmpdir").next().unwrap_or("/tmp");
                format!("{folder}/tmp.{}", self.found.commands.len())
            }
            _ => return None,
        };
        Some(line + "\n")
    }

    fn printf(&mut self, words: &[String]) -> Option<String> {
        let (format, values) = words.split_first()?;
        let format = unescape(format);
        let mut values = values.iter();
        let mut output = String::new();
        while self.spend(format.len()) {
            let left = values.len();
            let mut characters = format.chars();
            while let Some(character) = characters.next() {
                if character != '%' {
                    output.push(character);
                    continue;
                }
                match characters.next()? {
                    '%' => output.push('%'),
                    's' | 'd' => output.extend(values.next().cloned()),
                    'b' => output.extend(values.next().map(|value| unescape(value))),
                    _ => return None,
                }
            }
            if values.len() == 0 || values.len() == left {
                break;
            }
        }
        Some(output)
    }
}
