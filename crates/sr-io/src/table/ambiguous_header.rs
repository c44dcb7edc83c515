//! Headers that look like data, or like a title, as pandas and R write them.

use std::collections::HashSet;

use super::records::{SPACES, ambiguous_line};
use super::sample::{Row, Sample};
use crate::cell::{is_missing, is_name, is_value, number};
use crate::error::Fault;
use crate::text::{lines, occurrences};

/// Whether the cells are 0, 1, 2 and so on, which is how pandas names columns by default.
pub(super) fn counts_up<'a>(cells: impl IntoIterator<Item = &'a String>) -> bool {
    cells.into_iter().enumerate().all(|(count, cell)| *cell == count.to_string())
}

/// How much a first column looks like the names of the rows.
enum Index {
    /// It counts the rows, from 0 or 1.
    Surely,
    /// It has distinct integers or texts.
    Perhaps,
    No,
}

fn index_below(row: &Row, sample: &Sample) -> Index {
    let cells: Vec<&str> = sample.below(row.line).map(|row| row.cells[0].as_str()).collect();
    let counts =
        |from: usize| cells.iter().zip(from..).all(|(cell, count)| cell.parse() == Ok(count));
    let is_label = |cell: &&&str| {
        cell.parse::<usize>().is_ok() || !(is_missing(cell) || number(cell).is_some())
    };
    let labels = cells.iter().filter(is_label).collect::<HashSet<_>>().len();
    if labels > 1 && (counts(0) || counts(1)) {
        Index::Surely
    } else if labels > 0 && labels == cells.len() {
        Index::Perhaps
    } else {
        Index::No
    }
}

/// Whether `row` is a header with no cell over the index, as R writes it, and pandas between spaces.
pub(super) fn lacks_index_name(row: &Row, first: &Row, sample: &Sample) -> Result<bool, Fault> {
    if row.cells.len() + 1 != sample.width {
        return Ok(false);
    }
    let both_quoted = row.raw.starts_with('"') && first.raw.starts_with('"');
    let indented =
        sample.delimiter == SPACES && row.raw.starts_with(' ') && !first.raw.starts_with(' ');
    match index_below(row, sample) {
        _ if both_quoted => Ok(true),
        Index::No => Ok(false),
        _ if indented => Ok(true),
        _ if row.line + 1 < first.line || !row.is_mostly_names() => Ok(false),
        // One cell, or words between spaces, are as likely a title. R calls a vector `x`.
        Index::Surely
            if (row.cells.len() > 1 && sample.delimiter != SPACES) || row.cells == ["x"] =>
        {
            Ok(true)
        }
        _ => Err(ambiguous_line(
            row.line,
            &row.raw,
            "a title, or a header that is one name short",
            "put \"# \" before a title, or name every column, row names included",
        )),
    }
}

/// Whether the first row that has numbers is a header all the same.
pub(super) fn is_header_of_numbers(first: &Row, sample: &Sample) -> Result<bool, Fault> {
    Ok(is_quoted_alone(first, sample)
        || names_years(first, sample)
        || numbers_some_columns(first, sample)
        || is_numbering(first, sample)?
        || is_header_over_index(first, sample)?)
}

/// Whether only the first row has every cell in quotes, and not for the sake of decimal commas.
fn is_quoted_alone(first: &Row, sample: &Sample) -> bool {
    let is_quoted = |row: &Row| occurrences(&row.raw, b'"') >= 2 * sample.width;
    let mut below = sample.below(first.line).peekable();
    is_quoted(first)
        && !first.cells.iter().any(|cell| cell.contains(',') && is_value(cell))
        && !first.cells[1..sample.width].iter().any(|cell| is_missing(cell))
        && below.peek().is_some()
        && !below.any(is_quoted)
}

/// Whether the numbers in the first row are several years, and no row below has one.
fn names_years(first: &Row, sample: &Sample) -> bool {
    let is_year = |cell: &String| matches!(cell.parse(), Ok(1900..=2100));
    let numbers: Vec<&String> = first.cells.iter().filter(|cell| is_value(cell)).collect();
    let mut below = sample.below(first.line).peekable();
    numbers.len() > 1
        && numbers.is_sorted_by(|a, b| a < b)
        && numbers.into_iter().all(is_year)
        && below.peek().is_some()
        && !below.any(|row| row.cells.iter().any(is_year))
}

/// Whether the first row is the header `0,1,2`. That is certain only above rows without integers.
fn is_numbering(first: &Row, sample: &Sample) -> Result<bool, Fault> {
    let mut below = sample.below(first.line).peekable();
    if sample.width < 2 || below.peek().is_none() || !counts_up(&first.cells[..sample.width]) {
        return Ok(false);
    }
    let integers = below.any(|row| row.cells.iter().any(|cell| cell.parse::<i64>().is_ok()));
    match (sample.width, integers) {
        (2, true) => Ok(false),
        (3.., false) => Ok(true),
        _ => Err(data_or_numbering(first.line, &first.raw)),
    }
}

/// Whether the first row is like `0,1,2,label`, with no integers below those numbers.
fn numbers_some_columns(first: &Row, sample: &Sample) -> bool {
    let numbered = || (0..sample.width).filter(|&col| is_value(&first.cells[col]));
    let mut below = sample.below(first.line).peekable();
    (2..sample.width).contains(&numbered().count())
        && counts_up(numbered().map(|col| &first.cells[col]))
        && !first.cells[..sample.width].iter().any(|cell| is_missing(cell))
        && below.peek().is_some()
        && !below.any(|row| numbered().any(|col| row.cells[col].parse::<i64>().is_ok()))
}

fn data_or_numbering(line: usize, raw: &str) -> Fault {
    let remedy = "write its first cell as 0.0 if it is data, or else delete the line";
    ambiguous_line(line, raw, "data, or a header that numbers the columns", remedy)
}

/// Whether the row on line `first`, which is read as data, could be the header `0` or `0,1`. pandas
/// never mixes integers and floats in a column.
pub(super) fn could_be_numbering(sample: &Sample, first: usize) -> bool {
    let is_integers = |row: &Row| row.cells[0].parse::<i64>().is_ok() || !is_value(&row.cells[0]);
    sample.below(first - 1).next().is_some_and(|row| counts_up(&row.cells[..sample.width]))
        && (sample.width > 1 || sample.below(first).all(is_integers))
}

/// The refusal of a single column whose only integer is the `0` on its first line, `first`.
pub(super) fn likely_zero_header(text: &str, first: usize) -> Option<Fault> {
    let mut numbers = lines(text).filter(|&(line, raw)| line >= first && number(raw).is_some());
    let doubtful = numbers.next() == Some((first, "0"))
        && numbers.clone().next().is_some()
        && numbers.all(|(_, raw)| raw.parse::<i64>().is_err());
    doubtful.then(|| data_or_numbering(first, "0"))
}

/// Whether the first row is like `,400,410`, with an index below its first cell.
fn is_header_over_index(first: &Row, sample: &Sample) -> Result<bool, Fault> {
    let (corner, names) = (&first.cells[0], &first.cells[1..sample.width]);
    match index_below(first, sample) {
        _ if names.iter().any(|name| is_missing(name)) => Ok(false),
        Index::Surely => Ok(corner.is_empty() || is_name(corner)),
        Index::Perhaps if corner.is_empty() => Err(ambiguous_line(
            first.line,
            &first.raw,
            "data, or a header over an index",
            "write NA in its first cell if it is data, or else begin each name with a letter",
        )),
        _ => Ok(false),
    }
}
