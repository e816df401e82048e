//! Works out what a shell command would run, touch and connect to, without running it.

mod facts;
mod path;

use std::path::PathBuf;

pub use facts::{Access, Analysis, Command, Touch};
pub use path::touch;

/// Where a command runs.
#[derive(Clone, Debug)]
pub struct Place {
    /// The working directory, absolute.
    pub directory: PathBuf,
    /// The user's home folder, absolute.
    pub home: PathBuf,
}

/// Analyses a command line in the syntax of `bash`.
pub fn analyse(_command: &str, _place: &Place) -> Analysis {
    Analysis { unknown: vec!["the command was not analysed".into()], ..Analysis::default() }
}

/// Analyses a program and its arguments, which no shell expands.
pub fn analyse_words(argv: &[String], place: &Place) -> Analysis {
    analyse(&argv.join(" "), place)
}
