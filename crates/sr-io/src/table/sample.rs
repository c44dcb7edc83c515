//! The first rows of a table, which show its delimiter and its width.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sr_operator::memory;

use super::records::Records;
use crate::Delimiter;
use crate::blocks::Block;
use crate::cell::{is_missing, is_name, is_value, number};
use crate::error::Fault;
use crate::frame::Hints;
use crate::text::{counted, quoted, without_hash};

/// The most rows in a sample.
const ROWS: usize = 200;

pub(super) struct Row {
    pub line: usize,
    pub raw: String,
    pub cells: Vec<String>,
}

impl Row {
    /// The number of cells up to the last that is not empty.
    pub fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(1, |last| last + 1)
    }

    pub fn fits(&self, width: usize) -> bool {
        (self.filled()..=self.cells.len()).contains(&width)
    }

    pub fn count(&self, is: impl Fn(&str) -> bool) -> usize {
        self.cells.iter().filter(|cell| is(cell)).count()
    }
}

pub(super) struct Sample {
    pub delimiter: Delimiter,
    pub rows: Vec<Row>,
    pub comments: Vec<Row>,
    /// The usual number of cells, less those that are empty at the end of every row.
    pub width: usize,
    /// Whether each column mostly holds numbers.
    pub numeric: Vec<bool>,
}

impl Sample {
    /// Splits the rows at the tab, semicolon, bar or comma that fits the most rows, then gives the most numbers, and then
    /// comes first in that list. Spaces also occur inside cells, so they win only by leaving nothing but numbers.
    pub fn new(head: &Block, hints: Hints) -> Result<Self, Fault> {
        memory::check("splitting the first lines", 64.0 * head.text.len() as f64)?;
        let split = |delimiter| {
            Self::split(head, delimiter, hints.dialect.missing.as_deref().unwrap_or_default())
        };
        if let Some(delimiter) = hints.dialect.delimiter {
            return Ok(split(delimiter));
        }
        let present = b",|;\t".iter().filter(|byte| head.text.as_bytes().contains(byte));
        let samples = present.map(|&byte| split(Delimiter(byte))).filter(Self::is_split);
        let best = samples.max_by_key(|sample| (Reverse(sample.flaws().0), sample.count(is_value)));
        let spaces = Some(split(Delimiter::SPACES)).filter(|spaces| {
            let (flaws @ (_, texts), is_quoted) = (spaces.flaws(), head.text.starts_with('"'));
            spaces.is_split()
                && match &best {
                    Some(best) => texts == 0 && flaws < best.flaws(),
                    // A target such as `Type 1` is a class.
                    None if hints.length.is_some() => texts == 0 || is_quoted,
                    None => spaces.count(is_value) > 0,
                }
        });
        let sample = spaces.or(best).unwrap_or_else(|| split(Delimiter::COMMA));
        sample.check_delimiter(hints).map(|()| sample)
    }

    /// The user's `missing` words become `NA`, so that they are not taken for names.
    fn split(head: &Block, delimiter: Delimiter, missing: &[String]) -> Self {
        let is_given = |cell: &str| is_name(cell) && missing.iter().any(|word| word == cell);
        let text = Records::prepare(head, delimiter);
        let (mut records, mut all, mut count) =
            (Records::new(&text, head.line, delimiter), Vec::new(), 0);
        // A fault is reported when the rows are read with the delimiter that wins.
        while count < ROWS && records.advance().unwrap_or(false) {
            count += usize::from(!records.raw.starts_with('#'));
            let cells = records
                .cells()
                .map(|cell| if is_given(cell) { "NA" } else { cell }.to_owned())
                .collect();
            all.push(Row { line: records.line, raw: records.raw.to_owned(), cells });
        }
        // Titles and comments must not decide the shape of the table.
        let is_plain = |row: &&Row| count == 0 || !row.raw.trim_start().starts_with('#');
        let mut votes = BTreeMap::new();
        for row in all.iter().filter(is_plain) {
            *votes.entry(row.cells.len()).or_insert(0) +=
                if row.count(is_value) > 0 { 4 } else { 1 };
        }
        let usual = votes.into_iter().max_by_key(|vote| vote.1).map_or(1, |vote| vote.0);
        let width = all
            .iter()
            .filter(|row| is_plain(row) && row.cells.len() == usual)
            .map(Row::filled)
            .max()
            .unwrap_or(1);
        let full: Vec<&Row> = all.iter().filter(|row| is_plain(row) && row.fits(width)).collect();
        let count = |col: usize, is: fn(&str) -> bool| {
            full[full.len() / 2..].iter().filter(|row| is(&row.cells[col])).count()
        };
        let numeric = (0..width).map(|col| count(col, is_value) >= count(col, is_name)).collect();

        let sample = Self { delimiter, rows: Vec::new(), comments: Vec::new(), width, numeric };
        let is_comment =
            |row: &Row| sample.is_comment(row.line, &row.raw, row.cells.iter().map(String::as_str));
        let (comments, rows) = all.into_iter().partition(|row| is_comment(row).unwrap_or(true));
        Self { rows, comments, ..sample }
    }

    /// Refuses a table whose rows could be split in another way too.
    fn check_delimiter(&self, hints: Hints) -> Result<(), Fault> {
        let Some(last) = self.regular().last() else { return Ok(()) };
        let is_decimal = |row: &Row| {
            number(row.raw.trim()).is_some() && !row.raw.contains('.') && !row.cells[0].is_empty()
        };
        let is_row = self.rows.len() == 1 && hints.length == Some(2);
        if self.width == 2
            && self.delimiter == Delimiter::COMMA
            && self.regular().all(is_decimal)
            && !hints.several_columns
            && !is_row
        {
            let remedy = "pass --delimiter , for two columns, or --delimiter ';' for one";
            let first = self.regular().next().unwrap_or(last);
            return Err(Fault::ambiguous(
                first.line,
                &first.raw,
                "two columns, or one number with a decimal comma",
                remedy,
            ));
        }
        let parts = last.cells[0].split(|c: char| c.is_ascii_punctuation() && !"+-.,".contains(c));
        if self.width == 1
            && hints.length.is_none()
            && parts.clone().count() > 1
            && parts.filter_map(number).count() > 0
        {
            let remedy =
                "name what is between them with --delimiter, or pass --delimiter tab for one";
            return Err(Fault::ambiguous(last.line, &last.raw, "one cell, or several", remedy));
        }
        Ok(())
    }

    /// A line that begins with `#` is a comment, unless it is a whole row whose first cell, such as `#N/A` or
    /// `#ff0000`, has no space after the `#`. In a column of text, `# 1` is a cell too, and `# b` could be either.
    pub fn is_comment<'a>(
        &self,
        line: usize,
        raw: &str,
        cells: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<bool, Fault> {
        let Some(rest) = raw.trim_start().strip_prefix('#') else { return Ok(false) };
        let (label, has_labels) = (cells.clone().next().unwrap_or_default(), !self.numeric[0]);
        let is_whole = cells.clone().count() >= self.width
            && cells.clone().skip(self.width).all(str::is_empty);
        let has_values = cells.take(self.width).any(|cell| is_value(cell) || is_missing(cell));
        match rest.starts_with([' ', '#']) {
            _ if !is_whole => Ok(true),
            false => Ok(!has_values && !has_labels),
            true if !has_labels || !has_values || self.delimiter == Delimiter::SPACES => Ok(true),
            true if number(without_hash(label)).is_some() => Ok(false),
            true => Err(Fault::ambiguous(
                line,
                raw,
                "a comment, or data",
                "quote its first cell if it is data, or else delete the line",
            )),
        }
    }

    /// Whether a line has the table's width and nothing in any cell. In a single column, that is a blank line.
    pub fn is_empty_row(&self, raw: &str) -> bool {
        let cells = raw.split(char::from(self.delimiter.0));
        let is_empty = |cell: &str| cell.trim().is_empty() || (self.width > 1 && cell == "\"\"");
        cells.clone().all(is_empty)
            && cells.count() >= self.width
            && (self.width == 1 || self.delimiter != Delimiter::SPACES)
    }

    /// The rows of the usual width.
    pub fn regular(&self) -> impl Iterator<Item = &Row> + Clone {
        self.rows.iter().filter(|row| row.fits(self.width))
    }

    /// The refusal of a row whose number of cells is not the usual one.
    pub fn ragged(&self, line: usize, raw: &str, cells: usize) -> Fault {
        let (raw, cells, width, between) =
            (quoted(raw), counted(cells, "cell"), self.width, self.delimiter.plural());
        Fault::at(
            line,
            format!(
                "{raw} has {cells} between {between}, but the table has {width}; correct the line, name another delimiter with --delimiter, or leave out lines at the top with --skip-rows"
            ),
        )
    }

    /// The rows that are not of the usual width, and the cells of the last full row that are not numbers.
    fn flaws(&self) -> (usize, usize) {
        let is_text = |cell: &str| !is_missing(cell) && number(cell).is_none();
        (
            self.rows.len() - self.regular().count(),
            self.regular().last().map_or(0, |row| row.count(is_text)),
        )
    }

    /// Whether a row's text recurs below it in its column, or is among the `levels` that are known.
    pub fn is_level(&self, row: &Row, col: usize, levels: &[&str]) -> bool {
        let below =
            self.regular().filter(|other| other.line > row.line).map(|other| &*other.cells[col]);
        !self.numeric[col] && below.chain(levels.iter().copied()).any(|cell| cell == row.cells[col])
    }

    fn is_split(&self) -> bool {
        2 * self.regular().filter(|row| row.cells.len() > 1).count() > self.regular().count()
    }

    fn count(&self, is: impl Fn(&str) -> bool) -> usize {
        self.regular().map(|row| row.count(&is)).sum()
    }
}
