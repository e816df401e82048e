//! A row of a table, whichever kind of file it is in.

use std::ops::ControlFlow;

use super::Fault;
use crate::reading::Cell;

pub trait Format {
    /// Each way to read each of the first rows.
    fn top(&mut self) -> Result<Vec<Line>, Fault>;

    /// Visits the rows from `header` on, with their numbers.
    fn rows(&mut self, header: &Line, visit: Visit) -> Result<(), Fault>;
}

/// A row that may be the header.
#[derive(Clone, Default)]
pub struct Line {
    /// As a spreadsheet counts.
    pub number: usize,
    pub cells: Vec<String>,
    /// In a workbook.
    pub sheet: Option<String>,
    /// In text: the mark between cells, and how many bytes come before the line.
    pub delimiter: u8,
    pub start: u64,
}

/// How far down the header may be.
pub const MAX_TITLE_ROWS: usize = 50;

pub type Visit<'a> = &'a mut dyn FnMut(usize, &mut Vec<Cell>) -> ControlFlow<()>;
