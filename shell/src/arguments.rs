//! Sorts a program's arguments into flags and operands, by its grammar.

use std::collections::BTreeSet;

use crate::grammar::{Flag, Grammar, Role};

#[derive(Default)]
pub struct Arguments {
    /// The program's grammar, then those of its subcommands.
    grammars: Vec<Grammar>,
    pub operands: Vec<String>,
    pub subcommands: Vec<String>,
    pub flags: BTreeSet<String>,
    /// The flags' values and then the operands, each with its role.
    pub values: Vec<(Role, String)>,
}

type Words<'a> = std::slice::Iter<'a, String>;

impl Arguments {
    pub fn parse(grammar: Grammar, words: &[String]) -> Self {
        let mut parsed = Self { grammars: vec![grammar], ..Self::default() };
        let mut words = words.iter();
        // `tar czf a.tgz`
        if grammar.has_trait("bundles")
            && words.as_slice().first().is_some_and(|first| !first.starts_with('-'))
        {
            for letter in words.next().into_iter().flat_map(|first| first.chars()).take(32) {
                parsed.flag(&format!("-{letter}"), &mut words);
            }
        }
        // Where the operands of the innermost subcommand start.
        let mut start = 0;
        let (mut takes_flags, mut follows_unknown_flag, mut is_settled) = (true, false, false);
        while let Some(word) = words.next() {
            if takes_flags && word == "--" {
                parsed.flags.insert(word.clone());
                takes_flags = false;
            } else if takes_flags && word.len() > 1 && word.starts_with('-') {
                follows_unknown_flag = !parsed.flag(word, &mut words) && !word.contains('=');
            } else if takes_flags && word.starts_with('+') && grammar.has_trait("shell") {
                // `+x` switches an option off.
                if word.ends_with(['o', 'O']) {
                    words.next();
                }
            } else if grammar.has_trait("word-flags") && parsed.find(word).is_some() {
                parsed.flags.insert(word.clone());
            } else {
                let roles = parsed.roles();
                let role =
                    roles.get(parsed.operands.len() - start).and_then(|name| Role::named(name));
                parsed.operands.push(word.clone());
                match role {
                    Some(Role::Subcommand) if !is_settled => {
                        if parsed.grammars.len() == 1 {
                            parsed.subcommands.push(word.clone());
                        }
                        match parsed.grammar().subcommand(word) {
                            Some(inner) => parsed.grammars.push(inner),
                            None => is_settled = !follows_unknown_flag && !word.starts_with('+'),
                        }
                        if !is_settled {
                            start = parsed.operands.len();
                        }
                    }
                    Some(Role::Command | Role::Line | Role::File | Role::Script) => {
                        parsed.operands.extend(words.by_ref().cloned());
                    }
                    _ => {}
                }
                follows_unknown_flag = false;
            }
        }
        parsed.assign_roles(start);
        parsed
    }

    fn grammar(&self) -> Grammar {
        self.grammars.last().copied().unwrap_or_default()
    }

    pub fn has_trait(&self, name: &str) -> bool {
        self.grammars.iter().any(|grammar| grammar.has_trait(name))
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(flag)
    }

    /// The values given to a flag.
    pub fn values_of<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter_map(move |given| given.strip_prefix(flag)?.strip_prefix('='))
    }

    pub fn with_role(&self, wanted: Role) -> impl Iterator<Item = &String> {
        self.values.iter().filter(move |(role, _)| *role == wanted).map(|(_, value)| value)
    }

    fn roles(&self) -> Vec<&'static str> {
        self.grammar().roles(|flag| self.has(flag))
    }

    fn assign_roles(&mut self, start: usize) {
        let names = self.roles();
        let operands = self.operands.get(start..).unwrap_or_default();
        let repeated = names
            .iter()
            .position(|name| name.ends_with('*') || matches!(*name, "command" | "line"));
        for (index, operand) in operands.iter().enumerate() {
            let position = match repeated {
                // Those after the repeated role count from the end, and a lone operand is a source.
                Some(repeated) if index > repeated => {
                    names.len().saturating_sub(operands.len() - index).max(repeated)
                }
                _ => index,
            };
            let role = names.get(position).and_then(|name| Role::named(name));
            self.values.push((role.unwrap_or(Role::Auto), operand.clone()));
        }
    }

    fn known_flags(&self) -> impl Iterator<Item = Flag> {
        self.grammars.iter().rev().flat_map(Grammar::flags)
    }

    fn find(&self, name: &str) -> Option<Flag> {
        self.known_flags().find(|flag| flag.spellings.split(',').any(|spelling| spelling == name))
    }

    /// Takes one word that starts with `-`, and says whether it is known.
    fn flag(&mut self, word: &str, words: &mut Words) -> bool {
        if self.has_trait("cmdlet") {
            let (name, value) = word.split_once(':').unzip();
            let flag = self.completion(&name.unwrap_or(word).to_lowercase());
            self.flags.insert(word.into());
            return flag.map(|flag| self.add(flag, value, words)).is_some();
        }
        let (name, value) =
            word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let is_long = name.starts_with("--");
        if let Some(flag) = self.find(name).filter(|_| name.len() > 2 || value.is_none()) {
            self.add(flag, value, words);
            return true;
        }
        if self.has_trait("long-flags") {
            let bare = name.trim_start_matches('-');
            self.add_unknown(&format!("--{bare}"), value);
            self.add_unknown(&format!("-{bare}"), value);
            return false;
        }
        if is_long {
            if let Some(flag) = self.completion(name).filter(|_| self.has_trait("abbreviates")) {
                self.add(flag, value, words);
                return true;
            }
            self.add_unknown(name, value);
            return false;
        }
        let is_known = self.cluster(word, words);
        if !is_known {
            // It may as well be a long flag with one dash.
            self.add_unknown(name, value);
        }
        is_known
    }

    /// The flag that `prefix` abbreviates. If there are several the program refuses to run, so the
    /// first is as good as any.
    fn completion(&self, prefix: &str) -> Option<Flag> {
        let completes =
            |flag: &Flag| flag.spellings.split(',').any(|name| name.starts_with(prefix));
        self.known_flags().find(completes)
    }

    fn cluster(&mut self, word: &str, words: &mut Words) -> bool {
        let mut is_known = true;
        let mut seen = BTreeSet::new();
        let letters = word
            .char_indices()
            .skip(1)
            .take_while(|(_, letter)| letter.is_ascii_graphic() && *letter != '=');
        for (at, letter) in letters.filter(|(_, letter)| seen.insert(*letter)) {
            let name = format!("-{letter}");
            let Some(flag) = self.find(&name) else {
                self.flags.insert(name);
                is_known = false;
                continue;
            };
            let rest = &word[at + letter.len_utf8()..];
            let value =
                Some(rest.strip_prefix('=').unwrap_or(rest)).filter(|rest| !rest.is_empty());
            self.add(flag, flag.value.and(value), words);
            if flag.value.is_some() {
                return true;
            }
        }
        is_known
    }

    fn add(&mut self, flag: Flag, attached: Option<&str>, words: &mut Words) {
        let takes_next = flag.value.is_some() && !flag.is_value_optional && attached.is_none();
        let value = if takes_next { words.next().map(String::as_str) } else { attached };
        for spelling in flag.spellings.split(',') {
            self.flags.insert(spelling.into());
            self.flags.extend(value.map(|value| format!("{spelling}={value}")));
        }
        self.values.extend(flag.value.zip(value.map(String::from)));
    }

    fn add_unknown(&mut self, name: &str, value: Option<&str>) {
        self.flags.insert(name.into());
        if let Some(value) = value {
            self.flags.insert(format!("{name}={value}"));
            if self.roles().iter().all(|role| matches!(*role, "sub" | "auto*")) {
                self.values.push((Role::Auto, value.into()));
            }
        }
    }
}
