//! Finds skills in the granted directories.

use std::fmt;

use creel_sdk::dirs::{self, Dir, Entry};
use creel_sdk::{Code, Failure, Result};

use crate::document::{Document, SKILL_FILE};

/// How far below a granted directory a skill may lie.
const MAX_DEPTH: usize = 4;

/// The most that MCP's skills extension advises.
const MAX_FILES: usize = 512;
const MAX_FILE_SIZE: u64 = 1 << 20;

pub struct Folder {
    /// The name of the granted directory.
    grant: String,
    /// Empty for that directory itself, or else ending in `/`.
    prefix: String,
    /// Its files besides `SKILL.md`.
    pub others: Vec<String>,
}

type Found = Result<(Document, Folder), String>;

pub fn search() -> Vec<Found> {
    let mut found = Vec::new();
    for grant in dirs::granted() {
        let before = found.len();
        Folder { grant: grant.clone(), prefix: String::new(), others: Vec::new() }
            .visit(&mut found);
        if found.len() == before {
            found.push(Err(format!("`{grant}/` holds no {SKILL_FILE}. Check its path")));
        }
    }
    found
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}/{}`", self.grant, self.prefix)
    }
}

impl Folder {
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        let (directory, path) = (Dir(&self.grant), format!("{}{path}", self.prefix));
        match directory.size(&path)? {
            // A pipe has no size either, and opening one would wait for its writer.
            0 => Ok(Vec::new()),
            1..=MAX_FILE_SIZE => directory.read(&path),
            _ => Err(Failure::new(Code::LimitExceeded, format!("`{path}` is over 1 MiB."))),
        }
    }

    pub fn has_files_of(&self, other: &Self) -> bool {
        let is_same = |path: &String| self.read(path).ok() == other.read(path).ok();
        self.others == other.others && self.others.iter().all(is_same)
    }

    /// Leaves out hidden files, such as `.env` and `.git`, and installed packages.
    fn list(&self, below: &str) -> Result<Vec<Entry>> {
        let mut entries = Dir(&self.grant).list(&format!("./{}{below}", self.prefix))?;
        let is_clutter = |name: &str| matches!(name, "node_modules" | "__pycache__" | "__MACOSX");
        entries.retain(|Entry { name, .. }| !name.starts_with('.') && !is_clutter(name));
        Ok(entries)
    }

    fn visit(self, found: &mut Vec<Found>) {
        let entries = match self.list("") {
            Ok(entries) => entries,
            // A plain file, or a link to nothing.
            Err(Failure { code: Code::ParamInvalid, .. }) => return,
            Err(Failure { code: Code::CapabilityDenied, .. }) => {
                let advice = "Grant the place that it leads to as well";
                return found.push(Err(format!("{self} is a link that is not followed. {advice}")));
            }
            Err(failure) => return found.push(Err(failure.message)),
        };
        if let Some(main) = entries.iter().find(|it| it.name.eq_ignore_ascii_case(SKILL_FILE)) {
            let place = self.to_string();
            found.push(self.load(&main.name).map_err(|flaw| format!("in {place}, {flaw}")));
        } else if self.prefix.matches('/').count() < MAX_DEPTH {
            for Entry { name, .. } in entries {
                let prefix = format!("{}{name}/", self.prefix);
                Self { grant: self.grant.clone(), prefix, others: Vec::new() }.visit(found);
            }
        }
    }

    fn load(mut self, main: &str) -> Found {
        let bytes = self.read(main).map_err(|failure| failure.message)?;
        let own_name = self.prefix.split_terminator('/').next_back().unwrap_or(&self.grant);
        let document = Document::parse(&bytes, own_name)?;
        self.collect("")?;
        self.others.retain(|path| !path.eq_ignore_ascii_case(SKILL_FILE));
        Ok((document, self))
    }

    fn collect(&mut self, below: &str) -> Result<(), String> {
        for Entry { name, is_dir } in self.list(below).map_err(|failure| failure.message)? {
            let path = format!("{below}{name}");
            if is_dir {
                self.collect(&format!("{path}/"))?;
            } else {
                self.others.push(path);
            }
            if self.others.len() > MAX_FILES {
                return Err(format!("there are over {MAX_FILES} files. Move some away"));
            }
        }
        Ok(())
    }
}
