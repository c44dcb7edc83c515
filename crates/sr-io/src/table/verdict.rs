//! Judges by the rows below it whether a row is a header.

use super::sample::{Row, Sample};
use crate::Delimiter;
use crate::cell::{is_name, is_value, number};
use crate::text::occurrences;

/// Fewer rows than this are all unlike the first by chance too often, and fewer numbers are in order by chance.
const MANY: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Header,
    /// Names above columns of text, which is a header unless another file needs the row.
    Likely,
    Ambiguous,
    Data,
}

pub(super) fn is_whole(cell: &str) -> bool {
    cell.parse::<i64>().is_ok()
}

/// Whether the cells are the whole numbers that start at `first`.
fn counts_from<'a>(first: usize, cells: impl Iterator<Item = &'a str>) -> bool {
    cells.zip(first..).all(|(cell, count)| cell == count.to_string())
}

/// Whether the `first` numbers are in order and unlike those of every other row, as wavelengths and years are.
fn stand_out(first: &[f64], others: &[Vec<f64>], are_only_whole: bool) -> bool {
    let is_in_order = first.is_sorted_by(|x, y| x < y) || first.is_sorted_by(|x, y| x > y);
    let is_far_below =
        |row: &Vec<f64>| row.iter().zip(first).all(|(x, top)| x.is_nan() || 10.0 * x.abs() < *top);
    let is_straight = |x: &[f64]| (x[0] - 2.0 * x[1] + x[2]).abs() < 1e-6 * (x[1] - x[0]).abs();
    let is_scale = |x: &[f64]| {
        x.iter().all(|x| x.fract() == 0.0 && (1900.0..=2100.0).contains(x))
            || (x.len() > 2 && x.windows(3).all(is_straight))
            || (x.len() >= MANY && x.is_sorted())
    };
    let is_only_scale = is_scale(first) && !others.iter().any(|row| is_scale(row));
    let is_alone = others.len() >= MANY && (are_only_whole || is_only_scale);
    first.len() > 1 && is_in_order && (is_alone || others.iter().all(is_far_below))
}

/// A header needs two signs: a mark that data lack, and cells that are names or labels. One sign alone is ambiguous.
/// `levels` are texts that are known to be values.
pub(super) fn judge(row: &Row, sample: &Sample, levels: &[&str]) -> Verdict {
    let &Sample { width, ref numeric, .. } = sample;
    let (cells, below): (_, Vec<&Row>) =
        (&row.cells[..width], sample.regular().filter(|other| other.line > row.line).collect());
    let column = |col: usize| below.iter().map(move |row| row.cells[col].as_str());
    let is_level = |&col: &usize| sample.is_level(row, col, levels);
    let (known, names): (Vec<_>, Vec<_>) =
        (0..width).filter(|&col| is_name(&cells[col])).partition(is_level);
    let has_more_names = names.len() > known.len() + row.count(is_value);
    // pandas and R leave the cell above their index empty, and R quotes names but not numbers.
    let is_quoted = |row: &&Row| occurrences(row.raw.as_bytes(), b'"') >= 2 * width;
    let has_corner = width > 1 && cells[0].is_empty();
    let is_marked = has_corner || names.iter().any(|&col| numeric[col]);

    let cols: Vec<usize> = (0..width).filter(|&col| number(&cells[col]).is_some()).collect();
    let own = || cols.iter().map(|&col| cells[col].as_str());
    let values = |row: &Row| {
        cols.iter().map(|&col| number(&row.cells[col]).unwrap_or(f64::NAN)).collect::<Vec<_>>()
    };
    let has_whole = |&col: &usize| column(col).any(is_whole);
    let are_only_whole = own().all(is_whole) && !cols.iter().any(has_whole);
    // pandas numbers the columns that have no name. Data often begin with `0` or `0,1` too, but pandas never mixes
    // `1` with `1.5` in a column.
    let is_mixed =
        |col: &usize| has_whole(col) && column(*col).any(|cell| is_value(cell) && !is_whole(cell));
    let counts =
        counts_from(0, own()) && (is_marked || cols.len() > 2 || !cols.iter().any(is_mixed));
    let may_be_labels = known.is_empty() && !below.is_empty() && !cols.is_empty();
    let has_labels = may_be_labels
        && (counts
            || stand_out(
                &values(row),
                &Vec::from_iter(below.iter().map(|row| values(row))),
                are_only_whole,
            ));

    let has_index = below.len() > 1 && (counts_from(0, column(0)) || counts_from(1, column(0)));
    let is_numbering = has_labels
        && counts
        && are_only_whole
        && width > 2
        && cols.len() > 1
        && sample.delimiter != Delimiter::SPACES;
    let is_quoted_alone = may_be_labels
        && is_quoted(&row)
        && !below.iter().any(is_quoted)
        && !own().any(|cell| cell.contains(','));
    match is_marked {
        true if has_more_names || has_labels || (has_index && !is_value(&cells[0])) => {
            Verdict::Header
        }
        _ if is_numbering || is_quoted_alone => Verdict::Header,
        true => Verdict::Ambiguous,
        false if has_labels => Verdict::Ambiguous,
        false if names.len() == width && !numeric.contains(&true) => Verdict::Likely,
        false => Verdict::Data,
    }
}
