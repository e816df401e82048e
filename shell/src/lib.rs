//! Works out what a shell command would run, touch and connect to, without running it.
//!
//! `parse` makes a syntax tree, `walk` follows it, `word` expands its words, and `invoke` applies
//! what `data/programs.txt` says of each program. `docs/guards.md` says what it sees through.

mod arguments;
mod braces;
mod builtins;
mod code_tokens;
mod escapes;
mod facts;
mod fan_out;
mod files;
mod git;
mod glob;
mod grammar;
mod here_documents;
mod hosts;
mod invoke;
mod one_liner;
mod output;
mod parse;
mod path;
mod powershell;
mod redirect;
mod roles;
mod scan;
mod scripts;
mod state;
#[cfg(test)]
mod tests;
mod walk;
mod word;

use std::path::PathBuf;
use std::thread;

pub use facts::{Access, Analysis, Command, Touch};
pub use path::{native as native_path, text as path_text, touch};
pub use powershell::from_powershell;

use crate::state::State;

/// Enough for the deepest script that `parse` lets through. Only the pages used are mapped.
const STACK_BYTES: usize = 128 << 20;

/// Where a command runs.
#[derive(Clone, Debug)]
pub struct Place {
    /// The working directory, absolute.
    pub directory: PathBuf,
    /// The user's home folder, absolute.
    pub home: PathBuf,
}

/// Analyses a command line in the syntax of `bash`.
pub fn analyse(command: &str, place: &Place) -> Analysis {
    on_own_stack(place, |state| {
        state.script(command, None);
        state.run_uncalled();
    })
}

/// Analyses a program and its arguments, which no shell expands.
pub fn analyse_words(argv: &[String], place: &Place) -> Analysis {
    on_own_stack(place, |state| {
        if argv.iter().map(|word| word.len() + 1).sum::<usize>() > parse::MAX_SCRIPT_BYTES {
            state.give_up();
        }
        state.invoke(argv, None);
    })
}

/// The parser recurses, and the caller's stack may be small. Should it panic, the call is judged
/// as one that is not understood.
fn on_own_stack(place: &Place, work: impl FnOnce(&mut State) + Send) -> Analysis {
    let analysed = thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
            let mut state = State::new(place);
            work(&mut state);
            state.finish()
        });
        worker.ok()?.join().ok()
    });
    analysed.unwrap_or_else(|| {
        let mut state = State::new(place);
        state.unknown_code("the command could not be analysed", "");
        state.finish()
    })
}
