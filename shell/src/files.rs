//! Turns a command's words into the files that they name.

use std::path::{Path, PathBuf};

use crate::glob::{self, is_glob};
use crate::state::{State, has_hole, is_hole};
use crate::{Access, Touch, path};

pub fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

impl State<'_> {
    fn absolute(&self, word: &str) -> PathBuf {
        if word.starts_with(is_hole) {
            Path::new("/").join(word)
        } else {
            // A `~` is left if it was quoted, or came after `=`. Many programs expand it themselves.
            path::absolute(word, Path::new(&*self.scope.directory), &self.place.home)
        }
    }

    pub fn tidy(&mut self, word: &str) -> String {
        self.spend(self.scope.directory.len());
        path::text(&path::tidy(&self.absolute(word)))
    }

    pub fn exists(&self, word: &str) -> bool {
        !word.is_empty() && self.absolute(word).symlink_metadata().is_ok()
    }

    pub fn is_folder(&self, word: &str) -> bool {
        word.ends_with('/')
            || matches!(word, "." | "..")
            || self.place.home == Path::new(word)
            || self.absolute(word).is_dir()
    }

    pub fn change_directory(&mut self, word: &str) {
        let directory = self.tidy(word);
        self.set("OLDPWD", self.scope.directory.to_string());
        self.scope.directory = directory.into();
    }

    pub fn touches(&mut self, word: &str, access: Access, recursive: bool) -> Vec<Touch> {
        if matches!(word, "" | "-") || !self.spend(word.len() + self.scope.directory.len()) {
            return Vec::new();
        }
        let absolute = self.absolute(word);
        let text = path::text(&absolute);
        let is_partial = has_hole(&text);
        let pattern = is_glob(word).then(|| path::text(&path::tidy(&absolute)));
        let mut names = Vec::new();
        let mut is_complete = false;
        if pattern.is_some() && self.glob_entries_left > 0 && self.spend(text.len() * 20) {
            let (matches, is_all) = glob::expand(&absolute, &mut self.glob_entries_left);
            let ending = if word.ends_with('/') { "/" } else { "" };
            names.extend(matches.iter().map(|found| path::text(found) + ending));
            is_complete = is_all && !self.exists(word);
        }
        if names.is_empty() || !is_complete {
            names.push(text);
        }
        names.retain(|name| self.spend(400 + name.len() * 8));
        let touches = names.iter().map(|name| {
            let touch = path::touch(name, access, self.place);
            let recursive = recursive && !path::native(&touch.path).is_file();
            Touch { recursive, pattern: pattern.clone(), is_partial, ..touch }
        });
        touches.collect()
    }

    /// Notes what a file now holds. Earlier content is kept, as a write may append.
    pub fn remember(&mut self, file: &str, content: &str) {
        let path = self.tidy(file);
        let whole = self.content(file).unwrap_or_default() + content;
        if !path.starts_with("/dev/") && self.spend(whole.len()) {
            self.written.insert(path, whole.into());
        }
    }

    /// What the script itself has put in a file.
    pub fn content(&mut self, file: &str) -> Option<String> {
        let path = self.tidy(file);
        let content = self.written.get(&path)?.clone();
        self.spend(content.len()).then(|| content.to_string())
    }
}
