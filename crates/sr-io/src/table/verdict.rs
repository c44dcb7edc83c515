//! Judges by the rows below it whether a row is a header.

use std::collections::HashSet;

use super::sample::{Row, Sample};
use crate::cell::{is_missing, is_name, is_value, number};
use crate::text::occurrences;

/// With fewer rows below it, a row is unlike all of them by chance too often.
const FEWEST_ROWS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Header,
    /// Names above columns of text, which is a header unless another file needs the row.
    Likely,
    Ambiguous,
    Data,
}

/// How much a first column looks like the names of the rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Index {
    No,
    /// It has distinct whole numbers or texts.
    Distinct,
    /// It counts the rows, from 0 or 1.
    Counts,
}

/// The full rows below some line.
pub(super) struct Below<'a>(Vec<&'a Row>);

impl<'a> Below<'a> {
    pub fn new(row: &Row, sample: &'a Sample) -> Self {
        Self(sample.regular().filter(|other| other.line > row.line).collect())
    }

    fn column(&self, col: usize) -> impl Iterator<Item = &str> {
        self.0.iter().map(move |row| row.cells[col].as_str())
    }

    pub fn index(&self) -> Index {
        let counts =
            |from: usize| self.column(0).zip(from..).all(|(cell, count)| cell.parse() == Ok(count));
        let labels: HashSet<&str> = self
            .column(0)
            .filter(|cell| is_whole(cell) || !(is_missing(cell) || number(cell).is_some()))
            .collect();
        match labels.len() {
            2.. if counts(0) || counts(1) => Index::Counts,
            count if count > 0 && count == self.0.len() => Index::Distinct,
            _ => Index::No,
        }
    }

    fn is_mixed(&self, col: usize) -> bool {
        self.column(col).any(is_whole)
            && self.column(col).any(|cell| !is_whole(cell) && is_value(cell))
    }

    fn has_no_whole_number(&self, cols: &[usize]) -> bool {
        !self.0.is_empty() && !cols.iter().any(|&col| self.column(col).any(is_whole))
    }

    /// Whether the numbers that `row` has in these columns are in order and unlike the data, as wavelengths and years are.
    fn stand_out(&self, row: &Row, cols: &[usize]) -> bool {
        let numbers = |row: &Row| -> Vec<f64> {
            cols.iter().map(|&col| number(&row.cells[col]).unwrap_or(f64::NAN)).collect()
        };
        let (first, others): (_, Vec<_>) =
            (numbers(row), self.0.iter().map(|row| numbers(row)).collect());
        let is_in_order = first.is_sorted_by(|x, y| x < y) || first.is_sorted_by(|x, y| x > y);
        let is_far_above = |other: &Vec<f64>| {
            first.iter().zip(other).all(|(x, y)| y.is_nan() || *x > 10.0 * y.abs())
        };
        let is_even = |x: &[f64]| {
            x.len() > 2
                && x.windows(3)
                    .all(|x| (x[0] - 2.0 * x[1] + x[2]).abs() < 1e-6 * (x[1] - x[0]).abs())
        };
        let is_long_rise = |x: &[f64]| x.len() >= FEWEST_ROWS && x.is_sorted();
        let alone =
            |is: &dyn Fn(&[f64]) -> bool| is(&first) && !others.iter().any(|other| is(other));
        let alone_whole =
            cols.iter().all(|&col| is_whole(&row.cells[col])) && self.has_no_whole_number(cols);
        is_in_order
            && cols.len() > 1
            && match others.len() {
                0 => false,
                _ if others.iter().all(is_far_above) => true,
                count => {
                    count >= FEWEST_ROWS && (alone_whole || alone(&is_even) || alone(&is_long_rise))
                }
            }
    }
}

pub(super) fn is_whole(cell: &str) -> bool {
    cell.parse::<i64>().is_ok()
}

/// `levels` are texts that are known to be values.
pub(super) fn judge(row: &Row, sample: &Sample, levels: &[&str]) -> Verdict {
    let (width, cells, below) = (sample.width, &row.cells, Below::new(row, sample));
    let columns =
        |is: &dyn Fn(usize) -> bool| -> Vec<usize> { (0..width).filter(|&col| is(col)).collect() };
    let numbers = columns(&|col| number(&cells[col]).is_some());
    let known = columns(&|col| {
        let cell = cells[col].as_str();
        !sample.numeric[col]
            && is_name(cell)
            && (levels.contains(&cell) || below.column(col).any(|other| other == cell))
    });
    let names = columns(&|col| is_name(&cells[col]) && known.binary_search(&col).is_err());
    let has_more_names = names.len() > known.len() + row.count(is_value);
    let names_numbers = names.iter().any(|&col| sample.numeric[col]);
    // pandas and R leave the cell above their index empty.
    let has_corner = width > 1 && cells[0].is_empty();
    let index = if has_corner || (names.first() == Some(&0) && sample.numeric[0]) {
        below.index()
    } else {
        Index::No
    };

    // pandas numbers the columns that have no name.
    let counts = !numbers.is_empty()
        && numbers.iter().zip(0..).all(|(&col, count)| cells[col] == count.to_string());
    // Data often begin with `0` or `0,1`. They were not written by pandas if a column mixes `1` with `1.5`.
    let is_marked = names_numbers || has_corner;
    let counts = counts
        && (is_marked || numbers.len() > 2 || !numbers.iter().any(|&col| below.is_mixed(col)));
    let has_labels =
        known.is_empty() && !below.0.is_empty() && (counts || below.stand_out(row, &numbers));
    let is_quoted = |row: &Row| occurrences(row.raw.as_bytes(), b'"') >= 2 * width;
    let is_quoted_alone = is_quoted(row)
        && !numbers.is_empty()
        && row.count(|cell| cell.contains(',')) == 0
        && !below.0.is_empty()
        && !below.0.iter().any(|row| is_quoted(row));

    if is_quoted_alone
        || (is_marked && (has_more_names || has_labels || index == Index::Counts))
        || (has_labels
            && counts
            && width > 2
            && numbers.len() > 1
            && below.has_no_whole_number(&numbers))
    {
        Verdict::Header
    } else if names_numbers || has_labels || index != Index::No {
        Verdict::Ambiguous
    } else if has_more_names
        && known.is_empty()
        && numbers.is_empty()
        && !sample.numeric.contains(&true)
    {
        Verdict::Likely
    } else {
        Verdict::Data
    }
}
