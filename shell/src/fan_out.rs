//! Programs that find many things, or run a command for each, such as `find` and `xargs`.

use crate::Access;
use crate::arguments::Arguments;
use crate::escapes::quote;
use crate::glob::is_glob;
use crate::grammar::Role;
use crate::state::State;

impl State<'_> {
    /// `index` is that of the command's record, whose flags and paths are filled in here.
    pub fn find(&mut self, words: &[String], index: usize) -> String {
        let is_option = |word: &&String| {
            matches!(&***word, "-H" | "-L" | "-P" | "-E" | "-x" | "--") || word.starts_with("-O")
        };
        let words = &words[words.iter().take_while(is_option).count()..];
        let roots = words.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count();
        let (roots, expression) = words.split_at(roots);
        let roots = if roots.is_empty() { vec![".".into()] } else { roots.to_vec() };

        let (mut flags, mut names, mut commands, mut paths) = (vec![], vec![], vec![], vec![]);
        // Whether the names before the first action bound what the search finds.
        let mut is_by_name = true;
        let mut expression = expression.iter();
        while let Some(word) = expression.next() {
            match &**word {
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let command =
                        expression.by_ref().take_while(|word| !matches!(&***word, ";" | "+"));
                    commands.push(command.cloned().collect::<Vec<_>>());
                }
                "-name" | "-iname" => {
                    names.extend(expression.next().filter(|_| commands.is_empty()))
                }
                "!" | "-not" => {
                    let negated = expression.as_slice().first();
                    if negated.is_some_and(|test| matches!(&**test, "-name" | "-iname" | "-path")) {
                        expression.nth(1);
                    } else {
                        is_by_name = false;
                    }
                }
                "-o" | "-or" => {
                    is_by_name &= !names.is_empty()
                        && expression.as_slice().first().is_some_and(|next| next.ends_with("name"))
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    paths.extend(self.touches(
                        expression.next().map_or("", |file| file),
                        Access::Write,
                        false,
                    ));
                }
                "-path" | "-ipath" | "-regex" | "-iregex" | "-wholename" | "-printf" | "-newer"
                | "-perm" | "-type" | "-mtime" | "-size" => drop(expression.next()),
                _ => {}
            }
            flags.extend(word.starts_with('-').then(|| word.clone()));
        }
        let deletes = flags.iter().any(|flag| flag == "-delete");
        let access = if deletes { Access::Delete } else { Access::Look };
        let hole = self.hole("find", "");
        let mut results = Vec::new();
        for root in &roots {
            paths.extend(self.touches(root, access, true));
            if names.is_empty() || !is_by_name {
                results.push(format!("{root}/{hole}"));
            } else if self.spend(names.iter().map(|name| root.len() + name.len() + 50).sum()) {
                results.extend(names.iter().map(|name| format!("{root}/{hole}/{name}")));
            }
        }
        self.found.paths.extend(paths.iter().cloned());
        if let Some(command) = self.found.commands.get_mut(index) {
            (command.flags, command.operands, command.paths) = (flags, roots, paths);
        }
        let outputs = commands.iter().map(|command| self.for_each(command, "{}", &results));
        outputs.collect::<String>() + &results.join("\n")
    }

    pub fn fd(&mut self, words: &[String], arguments: &Arguments) -> String {
        let is_exec = |word: &String| matches!(&**word, "-x" | "--exec" | "-X" | "--exec-batch");
        let start = words.iter().position(is_exec);
        let mut command = start.map_or(Vec::new(), |at| words[at + 1..].to_vec());
        let roots = arguments.with_role(Role::Look).filter(|root| Some(*root) != command.first());
        let root = roots.map(String::as_str).next().unwrap_or(".");
        let result = format!("{root}/{}", self.hole("find", ""));
        if command.is_empty() {
            return result;
        }
        if !command.iter().any(|word| word.contains("{}")) {
            command.push("{}".into());
        }
        self.for_each(&command, "{}", &[result])
    }

    /// What PowerShell's `Get-ChildItem` lists.
    pub fn child_items(&mut self, arguments: &Arguments) -> String {
        let name = arguments.values_of("-filter").next();
        let below = if arguments.has("-recurse") {
            self.hole("find", "") + &name.map_or(String::new(), |name| format!("/{name}"))
        } else {
            name.unwrap_or("*").into()
        };
        let here = [".".into()];
        let roots = if arguments.operands.is_empty() { &here } else { &*arguments.operands };
        if !self.spend(roots.len() * below.len()) {
            return String::new();
        }
        let items = roots.iter().map(|root| {
            let is_item = is_glob(root) || self.exists(root) && !self.is_folder(root);
            if is_item { format!("{root}\n") } else { format!("{root}/{below}\n") }
        });
        items.collect()
    }

    pub fn xargs(&mut self, arguments: &Arguments, input: Option<&str>) -> String {
        let mut command: Vec<_> = arguments.with_role(Role::Command).cloned().collect();
        if command.is_empty() {
            command.push("echo".into());
        }
        let input = self.items(input.filter(|_| !arguments.has("--arg-file")));
        let named =
            ["-I", "-J", "--replace"].iter().find_map(|flag| arguments.values_of(flag).next());
        match named.or(arguments.has("--replace").then_some("{}")) {
            Some(placeholder) => self.for_each(&command, placeholder, &lines(&input)),
            None => {
                let items = input.split([' ', '\t', '\n', '\0']).filter(|item| !item.is_empty());
                command.extend(items.map(|item| item.trim_matches(['\'', '"']).into()));
                self.in_subshell(|state| state.invoke(&command, None))
            }
        }
    }

    pub fn parallel(&mut self, arguments: &Arguments, input: Option<&str>) -> String {
        let words: Vec<_> = arguments.with_role(Role::Command).cloned().collect();
        let is_separator = |word: &String| word.starts_with(":::");
        let (command, lists) =
            words.split_at(words.iter().position(is_separator).unwrap_or(words.len()));
        // Each job takes one item of each list.
        let mut jobs = vec![Vec::new()];
        for list in lists.split(is_separator).filter(|list| !list.is_empty()) {
            let size = lists.iter().map(|item| item.len() + 30).sum::<usize>();
            if !self.spend(size.saturating_mul(jobs.len())) {
                return String::new();
            }
            let longer = |job: Vec<String>| {
                list.iter().map(move |item| [&job[..], std::slice::from_ref(item)].concat())
            };
            jobs = jobs.into_iter().flat_map(longer).collect();
        }
        if lists.is_empty() || lists.iter().any(|word| word.starts_with("::::")) {
            let items = lines(&self.items(input.filter(|_| lists.is_empty())));
            jobs = items.into_iter().map(|item| vec![item]).collect();
        }
        let mut template =
            if arguments.has("--quote") { quote(command) } else { command.join(" ") };
        let custom = arguments.values_of("-I").filter(|placeholder| !placeholder.is_empty());
        for placeholder in
            ["{.}", "{/}", "{//}", "{/.}", "{1}", "{2}", "{3}"].into_iter().chain(custom.take(1))
        {
            template = template.replace(placeholder, "{}");
        }
        let mut output = String::new();
        for job in jobs {
            let item = job.join(" ");
            if !self
                .spend(template.len() + template.matches("{}").count().saturating_mul(item.len()))
            {
                break;
            }
            let quoted = quote(&job);
            let script = match &*template {
                "" | "{}" => item,
                _ if template.contains("{}") => template.replace("{}", &quoted),
                _ => format!("{template} {quoted}"),
            };
            output += &self.in_subshell(|state| state.script(&script, None));
        }
        output
    }

    fn items(&mut self, input: Option<&str>) -> String {
        let known = input.filter(|text| !text.trim().is_empty() && self.spend(text.len() * 8));
        known.map_or_else(|| self.hole("read", ""), String::from)
    }

    fn for_each(&mut self, command: &[String], placeholder: &str, items: &[String]) -> String {
        let mut output = String::new();
        for item in items {
            let size = |word: &String| {
                word.len() + word.matches(placeholder).count().saturating_mul(item.len())
            };
            if !self.spend(command.iter().map(size).fold(50, usize::saturating_add)) {
                break;
            }
            let argv: Vec<_> = command.iter().map(|word| word.replace(placeholder, item)).collect();
            output += &self.in_subshell(|state| state.invoke(&argv, None));
        }
        output
    }
}

fn lines(text: &str) -> Vec<String> {
    text.split(['\n', '\0']).filter(|line| !line.is_empty()).map(String::from).collect()
}
