//! A place in a text, with what lies around it.

use std::cell::Cell;
use std::ops::Range;

use super::files::File;
use super::text::Text;

/// A whole text, or the decoded content of a string in it.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub text: Text<'a>,
    /// What the name of the text's file says of its form.
    pub file_form: Option<Form>,
    pub files: &'a [File],
    /// Where the string that holds this text stands.
    pub outer: Option<(&'a Site<'a>, usize)>,
    /// How many strings lie around it, and how many of those have double quotes.
    pub depth: u8,
    pub double_quotes: u8,
}

/// A line of a layer, at a place outside any string.
#[derive(Clone)]
pub struct Site<'a> {
    pub layer: &'a Layer<'a>,
    pub line: Range<usize>,
    /// No string lies between here and that place.
    pub outside: usize,
    /// What the lines around say of the form, and for which place that was worked out.
    pub surroundings: &'a Cell<Option<(usize, Form)>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Code,
    Config,
    /// Logs, prose, and whatever is not known to be one of the others.
    Text,
}

impl<'a> Site<'a> {
    /// The text up to the end of this line.
    pub fn text(&self) -> Text<'a> {
        self.layer.text.until(self.line.end)
    }

    /// The site of a place on this line or soon after it.
    pub fn moved_to(&self, at: usize) -> Self {
        if at <= self.line.end {
            return self.clone();
        }
        let text = self.layer.text;
        let start = memchr::memrchr2(b'\n', b'\r', &text.0[self.line.end..at]);
        let start = self.line.end + start.map_or(0, |offset| offset + 1);
        Self { line: start..text.line_end(at), outside: start, ..self.clone() }
    }
}
