//! Tells the title and the header of a table from its data.

use std::collections::HashSet;

use super::sample::{Row, Sample};
use super::verdict::{Verdict, is_whole, judge};
use crate::Delimiter;
use crate::cell::{is_name, is_value};
use crate::error::Fault;
use crate::frame::{Doubt, Hints, NO_ROWS};
use crate::text::{counted, quoted, without_hash};

/// What stands above the data.
#[derive(Default)]
pub(super) struct Header {
    /// One for each column, or none.
    pub names: Vec<String>,
    /// The data are the rows that start below this line.
    pub line: usize,
    /// Set if the first of those rows may be the header.
    pub doubt: Option<Doubt>,
    pub notes: Vec<String>,
}

impl Header {
    pub fn find(sample: &Sample, hints: Hints) -> Result<Self, Fault> {
        let (width, told) = (sample.width, hints.dialect.header);
        // A spreadsheet pads a title with empty cells.
        let is_title = |row: &Row| {
            width > 1
                && row.filled() == 1
                && is_name(&row.cells[0])
                && !sample.is_level(row, 0, hints.levels)
        };
        let is_full = |row: &&Row| row.fits(width) && (told == Some(false) || !is_title(row));
        let full = sample.rows.iter().filter(is_full);
        let first = full.clone().next().or(sample.regular().next()).ok_or(NO_ROWS)?;
        let verdict = |row: &Row| judge(row, sample, hints.levels);
        let headings: Vec<&Row> = match told {
            None if names_the_training_columns(first, width, hints.names) => vec![first],
            None => full.take_while(|row| verdict(row) == Verdict::Header).collect(),
            Some(_) => Vec::new(),
        };
        let mut header = match headings.last() {
            Some(row) => {
                check_one_header(&headings, sample, verdict)?;
                Self::at(row, &row.cells[..width])
            }
            None if told == Some(false) => Self::default(),
            None => match Self::beside_the_rows(first, sample, told.is_some(), verdict(first))? {
                Some(header) => header,
                None if told.is_some() => Self::at(first, &first.cells[..width]),
                None => Self { doubt: doubt(first, width, verdict(first)), ..Self::default() },
            },
        };
        let has_names = !header.names.is_empty();
        let top = if has_names { header.line } else { first.line };
        if !has_names {
            header.line = top - 1;
        }

        // A row that lacks a cell must not pass for a title.
        let title: Vec<&Row> = sample.rows.iter().filter(|row| row.line < top).collect();
        let may_be_title =
            |row: &Row| row.count(is_name) > if has_names { 0 } else { row.count(is_value) };
        if let Some(row) = title.iter().find(|row| !may_be_title(row)) {
            return Err(sample.ragged(row.line, &row.raw, row.cells.len()));
        } else if let Some(row) = title.first() {
            let (count, text) = (counted(title.len(), "line"), quoted(&row.raw));
            header.notes.push(format!("skipped a title of {count}: {text}"));
        }
        Ok(header)
    }

    fn at(row: &Row, names: &[String]) -> Self {
        let mut names = names.to_vec();
        if names[0] == "#" {
            names[0].clear();
        }
        Self { names, line: row.line, ..Self::default() }
    }

    /// A header that is no full row: one that R left one name short, or that NumPy wrote as a comment.
    fn beside_the_rows(
        first: &Row,
        sample: &Sample,
        is_told: bool,
        verdict: Verdict,
    ) -> Result<Option<Self>, Fault> {
        let (width, by_spaces) = (sample.width, sample.delimiter == Delimiter::SPACES);
        let above = sample.rows.iter().rfind(|row| row.line < first.line);
        let is_quoted = above.iter().chain([&first]).all(|row| row.raw.starts_with('"'));
        let is_short = |row: &&Row| row.cells.len() + 1 == width && row.line + 1 == first.line;
        if verdict == Verdict::Header {
            return Ok(None);
        } else if let Some(row) =
            above.filter(is_short).filter(|row| is_told || is_quoted || row.count(is_value) == 0)
        {
            let names = [&[String::new()], &row.cells[..]].concat();
            let readings = "a title, or a header that is one name short";
            let remedy = format!(
                "pass --header if the first column names the rows, --skip-rows {} for a title, or name another --delimiter",
                row.line
            );
            let header = (is_told || is_quoted).then(|| Self::at(row, &names));
            return header
                .map(Some)
                .ok_or_else(|| Fault::ambiguous(row.line, &row.raw, readings, &remedy));
        }
        let between = above.map_or(0, |row| row.line)..first.line;
        let comment = sample.comments.iter().rfind(|row| between.contains(&row.line));
        Ok(comment.filter(|_| verdict != Verdict::Likely).and_then(|row| {
            let names = &row.cells[usize::from(by_spaces && row.cells[0] == "#")..];
            let has_values = names.iter().any(|name| is_value(without_hash(name)));
            (names.len() == width && (!has_values || (is_told && verdict == Verdict::Data)))
                .then(|| Self::at(row, names))
        }))
    }
}

/// Whether a row of held-out data has several of the training data's names, in their order, and nothing else.
fn names_the_training_columns(row: &Row, width: usize, names: &[String]) -> bool {
    let mut names = names.iter();
    width > 1 && row.cells[..width].iter().all(|cell| names.any(|name| name == cell))
}

/// Refuses a header of two rows, as pandas writes for two levels of names, and people for names and units.
fn check_one_header(
    headings: &[&Row],
    sample: &Sample,
    verdict: impl Fn(&Row) -> Verdict,
) -> Result<(), Fault> {
    let next = |row: &Row| sample.regular().find(|next| next.line == row.line + 1);
    let second = match *headings {
        // In one column, or between spaces, the words of a title can fill a row.
        _ if sample.width == 1 || sample.delimiter == Delimiter::SPACES => None,
        [.., upper, lower] if upper.line + 1 == lower.line => Some(lower),
        [.., row] => {
            let mut seen = HashSet::new();
            let repeats = row.cells.iter().any(|name| !name.is_empty() && !seen.insert(name));
            let has_labels = |next: &&Row| {
                verdict(next) != Verdict::Data || next.count(is_value) == next.count(is_whole)
            };
            next(row).filter(|_| repeats).filter(has_labels)
        }
        [] => None,
    };
    second.map_or(Ok(()), |row| {
        let remedy = format!(
            "pass --header if it is data, or else --skip-rows {} --header to take its names",
            row.line - 1
        );
        Err(Fault::ambiguous(row.line, &row.raw, "data, or a second row of the header", &remedy))
    })
}

fn doubt(row: &Row, width: usize, verdict: Verdict) -> Option<Doubt> {
    let refusal = match verdict {
        Verdict::Header | Verdict::Data => return None,
        Verdict::Likely => None,
        Verdict::Ambiguous => {
            Some(quoted(&row.raw) + " may be data, or a header; pass --header or --no-header")
        }
    };
    Some(Doubt { names: row.cells[..width].to_vec(), refusal })
}
