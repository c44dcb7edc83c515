//! Tells the title and the header of a table from its data.

use std::collections::HashSet;

use super::ambiguous_header::{counts_up, is_header_of_numbers, lacks_index_name};
use super::gaps::gaps;
use super::records::SPACES;
use super::sample::{Row, Sample};
use crate::cell::{is_name, is_value, number};
use crate::error::Fault;
use crate::frame::Hints;
use crate::text::{counted, lines, quoted, without_hash};

/// What stands above the data.
#[derive(Default)]
pub(super) struct Header {
    /// One for each column, or none.
    pub names: Vec<String>,
    /// The data are the rows that start below this line.
    pub line: usize,
    pub notes: Vec<String>,
}

impl Header {
    pub fn find(text: &str, sample: &Sample, hints: Hints) -> Result<Self, Fault> {
        let numeric = numeric_columns(sample);
        let is_data =
            |row: &&Row| row.cells.iter().any(|cell| is_value(cell)) && !is_heading(row, &numeric);
        let mut header = match sample.regular().find(is_data) {
            Some(first) => Self::above(first, sample, &numeric)?,
            None => Self::of_text(text, sample, hints),
        };
        let heading = if header.names.is_empty() { 0 } else { header.line };
        let title: Vec<&Row> = sample
            .rows
            .iter()
            .filter(|row| row.line <= header.line && row.line != heading)
            .collect();
        // A row that lacks a cell must not pass for a title.
        let may_be_title = |row: &Row| {
            let prose = sample.delimiter == SPACES && row.is_mostly_names();
            let alone = row.filled() == 1 && row.digits == 0;
            alone || prose || (heading > 0 && row.cells.iter().any(|cell| is_name(cell)))
        };
        if let Some(row) = title.iter().find(|row| !may_be_title(row)) {
            return Err(sample.ragged(row.line, &row.raw, row.cells.len()));
        } else if let Some(first) = title.first() {
            let (count, text) = (counted(title.len(), "line"), quoted(&first.raw));
            header.notes.insert(0, format!("skipped a title of {count}: {text}"));
        }
        Ok(header)
    }

    fn at(row: &Row, names: &[String], width: usize) -> Self {
        let mut names = names[..width].to_vec();
        if names[0] == "#" {
            names[0].clear();
        }
        Self { names, line: row.line, notes: Vec::new() }
    }

    /// A header that is not plainly one.
    fn guessed(row: &Row, width: usize) -> Self {
        let notes = vec![format!("took line {} for a header: {}", row.line, quoted(&row.raw))];
        Self { notes, ..Self::at(row, &row.cells, width) }
    }

    /// The header of a table whose first row with numbers is `first`.
    fn above(first: &Row, sample: &Sample, numeric: &[bool]) -> Result<Self, Fault> {
        let width = sample.width;
        let above = &sample.rows[..sample.rows.partition_point(|row| row.line < first.line)];
        if let Some(row) = heading(above, sample, numeric) {
            return Ok(if row.digits > 0 {
                Self::guessed(row, width)
            } else {
                Self::at(row, &row.cells, width)
            });
        } else if let Some(row) = above.last()
            && lacks_index_name(row, first, sample)?
        {
            return Ok(Self::at(row, &[&[String::new()], &row.cells[..]].concat(), width));
        } else if is_header_of_numbers(first, sample)? {
            return Ok(Self::guessed(first, width));
        }
        // A row whose numbers are all missing is data too.
        let start = sample.regular().find(|row| !is_heading(row, numeric)).unwrap_or(first).line;
        let title = above.iter().map(|row| row.line).rfind(|&line| line < start).unwrap_or(0);
        let comment = sample.comments.iter().rfind(|row| (title..start).contains(&row.line));
        // `numpy.savetxt` writes its header as a comment.
        let named = comment.and_then(|row| {
            let names =
                &row.cells[usize::from(sample.delimiter == SPACES && row.cells[0] == "#")..];
            let header = (names.len() == width).then(|| Self::at(row, names, width));
            header.filter(|_| !names.iter().any(|name| is_value(without_hash(name))))
        });
        Ok(named.unwrap_or(Self { line: title, ..Self::default() }))
    }

    /// In a table without numbers, the first row is a header unless it reads as data.
    fn of_text(text: &str, sample: &Sample, hints: Hints) -> Self {
        let Some(first) = sample.regular().next() else { return Self::default() };
        let below = || lines(text).filter(|(line, _)| *line > first.line);
        let recurs = below().any(|(_, line)| {
            let cells =
                line.split(char::from(sample.delimiter)).map(|cell| cell.trim_matches([' ', '"']));
            cells.zip(&first.cells).any(|(cell, name)| cell == name && !cell.is_empty())
        });
        let known = first.cells.iter().any(|cell| hints.levels.contains(&cell.as_str()));
        let fits = |length| {
            let last = below().last().map_or(0, |(line, _)| line);
            let empty = gaps(text, sample, first.line).take_while(|&line| line < last).count();
            length == below().count() + empty + 1 || (last == 0 && length == sample.width)
        };
        if recurs || known || hints.length.is_some_and(fits) {
            Self { line: first.line - 1, ..Self::default() }
        } else {
            Self::guessed(first, sample.width)
        }
    }
}

fn numeric_columns(sample: &Sample) -> Vec<bool> {
    (0..sample.width).map(|col| sample.regular().any(|row| is_value(&row.cells[col]))).collect()
}

/// Whether a row has names over numbers, or leaves only an index unnamed.
fn is_heading(row: &Row, numeric: &[bool]) -> bool {
    let cells = &row.cells[..numeric.len()];
    let names =
        cells.iter().zip(numeric).filter(|(cell, numeric)| **numeric && is_name(cell)).count();
    let numbers: Vec<&String> = cells.iter().filter(|cell| number(cell).is_some()).collect();
    let indexed = cells.len() > 1
        && cells[0].is_empty()
        && (cells[1..].iter().all(|cell| is_name(cell)) || counts_up(&cells[1..]));
    indexed || names > numbers.len() || (names > 0 && counts_up(numbers))
}

/// The header among the rows above the data: in the last run of headings, the one that names the
/// most columns. A second heading below it, such as a row of units, is then refused as data.
fn heading<'a>(above: &'a [Row], sample: &Sample, numeric: &[bool]) -> Option<&'a Row> {
    let width = sample.width;
    let rows = above.iter().filter(|row| row.fits(width) && is_heading(row, numeric));
    let rows: Vec<&Row> = rows.filter(|row| row.filled() >= width.min(2)).collect();
    let run = rows.chunk_by(|row, next| row.line + 1 == next.line).next_back()?;
    if width == 1 || sample.delimiter == SPACES {
        // Here the words of a title can fill a row.
        return run.last().copied();
    }
    let distinct =
        |row: &&Row| row.cells.iter().filter(|cell| !cell.is_empty()).collect::<HashSet<_>>().len();
    run.iter().copied().rev().max_by_key(distinct)
}
