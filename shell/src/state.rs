//! What is known part-way through a script, and the budget that bounds the work.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use brush_parser::ast::FunctionBody;

use crate::facts::add_once;
use crate::{Analysis, Command, Place, Touch, path};

/// Loops, functions and variables can multiply a short script, so all work is charged for. A unit
/// is about a byte copied.
const BUDGET: usize = 8_000_000;
/// Scripts within scripts, wrappers and function calls.
const MAX_DEPTH: usize = 32;
/// How many entries of folders all globs together may read.
const MAX_GLOB_ENTRIES: usize = 20_000;
/// How many programs are remembered as the source of one value.
const MAX_ORIGINS: usize = 32;

/// A value that is known only at run time is one private-use character, a *hole*, so that it
/// survives being joined, split and parsed again. Its number indexes `State::origins`.
const FIRST_HOLE: u32 = 0xF_0000;

pub fn is_hole(character: char) -> bool {
    u32::from(character) >= FIRST_HOLE
}

pub fn has_hole(text: &str) -> bool {
    !text.is_ascii() && text.contains(is_hole)
}

/// What a subshell inherits and cannot change for its parent.
#[derive(Clone, Default)]
pub struct Scope {
    pub directory: Rc<str>,
    /// A scalar is an array of one.
    pub variables: BTreeMap<Rc<str>, Rc<[String]>>,
    /// `$0`, `$1` and so on.
    pub positional: Rc<[String]>,
}

pub struct State<'a> {
    pub place: &'a Place,
    pub found: Analysis,
    pub scope: Scope,
    pub functions: HashMap<String, Rc<FunctionBody>>,
    pub uncalled: BTreeSet<String>,
    pub aliases: HashMap<String, String>,
    /// What the script has written to files, by path, in case it goes on to run them.
    pub written: HashMap<String, Rc<str>>,
    /// The file that was last redirected into a command.
    pub redirected: String,
    pub glob_entries_left: usize,
    origins: Vec<Vec<String>>,
    budget: usize,
    depth: usize,
}

impl<'a> State<'a> {
    pub fn new(place: &'a Place) -> Self {
        let mut state = Self {
            place,
            found: Analysis::default(),
            scope: Scope { directory: path::text(&place.directory).into(), ..Scope::default() },
            functions: HashMap::new(),
            uncalled: BTreeSet::new(),
            aliases: HashMap::new(),
            written: HashMap::new(),
            redirected: String::new(),
            glob_entries_left: MAX_GLOB_ENTRIES,
            origins: Vec::new(),
            budget: BUDGET,
            depth: 0,
        };
        state.set("HOME", path::text(&place.home));
        state.set("XDG_CONFIG_HOME", path::text(&place.home.join(".config")));
        state.set("TMPDIR", "/tmp".into());
        state.set("IFS", " ".into());
        state
    }

    pub fn set(&mut self, name: &str, value: String) {
        if self.spend(value.len()) {
            self.scope.variables.insert(name.into(), [value].into());
        }
    }

    /// Whether the budget allows this much more work.
    pub fn spend(&mut self, cost: usize) -> bool {
        match self.budget.checked_sub(cost) {
            Some(left) => self.budget = left,
            None => self.give_up(),
        }
        !self.found.is_too_large
    }

    pub fn give_up(&mut self) {
        self.found.is_too_large = true;
    }

    pub fn nested<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            self.give_up();
        }
        if !self.spend(50) {
            return T::default();
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn copy_of_scope(&mut self) -> Scope {
        let is_allowed = self.spend(self.scope.variables.len() * 10);
        if is_allowed { self.scope.clone() } else { Scope::default() }
    }

    pub fn in_subshell<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.copy_of_scope();
        let result = work(self);
        self.scope = outer;
        result
    }

    /// For code that may not run: a variable that it changes could have either value afterwards.
    pub fn in_branch<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.copy_of_scope();
        let result = work(self);
        for (name, old) in before.variables {
            let Some(new) = self.scope.variables.get(&name).cloned() else { continue };
            if !Rc::ptr_eq(&old, &new) && old != new && &*name != "IFS" {
                let either = self.hole(&format!("${name}"), &new.concat());
                self.set(&name, either);
            }
        }
        result
    }

    /// A value that `origin` makes at run time out of `input`.
    pub fn hole(&mut self, origin: &str, input: &str) -> String {
        let mut origins = self.origins_of(input);
        add_once(&mut origins, origin.chars().take(64).collect());
        let number = FIRST_HOLE.saturating_add(self.origins.len().try_into().unwrap_or(u32::MAX));
        if self.spend(200 + input.len()) {
            self.origins.push(origins);
        }
        char::from_u32(number).unwrap_or(char::MAX).into()
    }

    /// The programs and variables from which the holes in `text` come.
    pub fn origins_of(&self, text: &str) -> Vec<String> {
        let numbers = text.chars().filter_map(|hole| u32::from(hole).checked_sub(FIRST_HOLE));
        let mut origins = Vec::new();
        for known in numbers.filter_map(|number| self.origins.get(number as usize)).take(64) {
            known.iter().for_each(|origin| add_once(&mut origins, origin.clone()));
        }
        origins.truncate(MAX_ORIGINS);
        origins
    }

    /// Records that something would run which cannot be worked out from `code`.
    pub fn unknown_code(&mut self, sentence: &str, code: &str) {
        add_once(&mut self.found.unknown, sentence.into());
        let code_from = self.origins_of(code);
        self.record(Command { program: "…".into(), code_from, ..Command::default() });
    }

    pub fn record(&mut self, command: Command) {
        self.found.paths.extend(command.paths.iter().cloned());
        self.found.commands.push(command);
    }

    pub fn finish(mut self) -> Analysis {
        let saved = self.written.iter().map(|(path, text)| (path.clone(), self.origins_of(text)));
        self.found.saved = saved
            .filter(|(path, from)| {
                !from.is_empty() && !has_hole(path) && !path.starts_with("/dev/")
            })
            .collect();
        let found = &mut self.found;
        found.scripts.retain(|path| !has_hole(path));
        if found.is_too_large {
            found.unknown.push("the command is too long or too deeply nested to analyse".into());
        }
        found.paths.iter_mut().for_each(show_holes_in_path);
        for command in &mut found.commands {
            let Command {
                program,
                arguments,
                operands,
                subcommands,
                flags,
                paths,
                input,
                code_from,
            } = command;
            let lists = [arguments, operands, subcommands, flags, code_from].into_iter().flatten();
            lists.chain(input).chain([program]).for_each(show_holes);
            paths.iter_mut().for_each(show_holes_in_path);
        }
        self.found
    }
}

fn show_holes(text: &mut String) {
    if has_hole(text) {
        *text = text.replace(is_hole, "…");
    }
}

fn show_holes_in_path(touch: &mut Touch) {
    touch.pattern.iter_mut().chain([&mut touch.path, &mut touch.written]).for_each(show_holes);
}
