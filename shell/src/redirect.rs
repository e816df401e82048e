//! Redirections and here-documents.

use brush_parser::ast::{
    CompoundList, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect,
    RedirectList,
};

use crate::Access;
use crate::state::State;

/// Where a command's redirections lead.
#[derive(Default)]
pub struct Streams {
    pub input: Option<String>,
    output_file: Option<String>,
    /// The commands of `>(…)`.
    pub readers: Vec<CompoundList>,
}

impl State<'_> {
    pub fn streams(&mut self, redirects: Option<&RedirectList>) -> Streams {
        let mut streams = Streams::default();
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            self.redirect(redirect, &mut streams);
        }
        streams
    }

    pub fn redirect(&mut self, redirect: &IoRedirect, streams: &mut Streams) {
        let (descriptor, kind, word) = match redirect {
            IoRedirect::HereDocument(_, document) => {
                let text = &document.doc.value;
                self.spend(text.len());
                let expanded = document.requires_expansion.then(|| self.expand_document(text));
                streams.input = expanded.or_else(|| Some(text.clone()));
                return;
            }
            IoRedirect::HereString(_, word) => {
                streams.input = Some(self.expand_whole(&word.value) + "\n");
                return;
            }
            IoRedirect::File(_, kind, Target::ProcessSubstitution(_, shell)) => {
                match kind {
                    Kind::Read => streams.input = Some(self.output_of(&shell.list, None)),
                    _ => streams.readers.push(shell.list.clone()),
                }
                return;
            }
            IoRedirect::File(_, _, Target::Fd(_)) => return,
            IoRedirect::File(
                descriptor,
                kind,
                Target::Filename(word) | Target::Duplicate(word),
            ) => (*descriptor, kind, word),
            IoRedirect::OutputAndError(word, _) => (None, &Kind::Write, word),
        };
        for file in self.expand(&word.value) {
            let is_duplicate = matches!(kind, Kind::DuplicateInput | Kind::DuplicateOutput);
            if is_duplicate && (file == "-" || file.parse::<u32>().is_ok()) || self.socket(&file) {
                continue;
            }
            if matches!(kind, Kind::Read | Kind::ReadAndWrite | Kind::DuplicateInput) {
                let paths = self.touches(&file, Access::Read, false);
                self.found.paths.extend(paths);
                streams.input = self.content(&file).or_else(|| Some(self.hole("<", "")));
                self.redirected.clone_from(&file);
            }
            if !matches!(kind, Kind::Read | Kind::DuplicateInput) {
                let paths = self.touches(&file, Access::Write, false);
                self.found.paths.extend(paths);
                if matches!(descriptor, None | Some(1)) {
                    streams.output_file = Some(file);
                }
            }
        }
    }

    /// Sends output where it was redirected, and returns what is left for the pipe.
    pub fn deliver(&mut self, output: String, streams: Streams) -> String {
        streams.readers.iter().for_each(|reader| drop(self.output_of(reader, Some(&output))));
        self.spend(output.len());
        match streams.output_file {
            Some(file) if file != "/dev/stdout" => {
                self.remember(&file, &output);
                String::new()
            }
            _ => output,
        }
    }
}
