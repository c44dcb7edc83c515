//! Reads a file of targets or weights, and matches its rows with those of the data.

use crate::error::Fault;
use crate::frame::{Column, Frame, Hints};
use crate::matrix::gather;
use crate::{Dialect, Error, Matrix, Origin};

/// Reads `what` the rows of `data` have, as dense columns. `hints` are those of the data.
///
/// The header, the delimiter and the skipped lines that the user gave describe the data. They apply to this file too
/// only if it does not match without them.
pub(super) fn read_beside(
    origin: Origin,
    what: &str,
    data: &mut Frame,
    hints: Hints,
) -> Result<Frame, Error> {
    let length = Some(data.rows_in_file);
    let mut read = |dialect| {
        let hints = Hints {
            rows: hints.rows,
            counts_rows: true,
            length,
            levels: hints.levels,
            ..Hints::new(dialect)
        };
        let mut other = origin.open(hints)?;
        align(data, other.take_labels().unwrap_or(other), what)
    };
    let plain = Dialect { header: None, delimiter: None, skip_rows: 0, ..hints.dialect.clone() };
    if plain == *hints.dialect || !origin.can_be_read_twice() {
        return read(hints.dialect);
    }
    read(&plain).or_else(|first| {
        read(hints.dialect).map_err(|second| if first.line.is_some() { second } else { first })
    })
}

/// Checks that each row of `data` has its own row of `other`. Nothing in `data` changes unless they match.
///
/// Empty rows are mere spacing if only one file has any, and the files match without them. Otherwise they keep their
/// places, as rows of missing values. A first row that may be a header is one if the files match only without it.
fn align(data: &mut Frame, mut other: Frame, what: &str) -> Result<Frame, Error> {
    if other.rows_in_file == 1 && other.width() > 1 && data.rows_in_file != 1 {
        other.settle(Some(1))?;
        other = transposed(other)?;
    }
    other.check_decimal_marks(&[])?;
    let is_certain = other.doubt().is_none() && other.gaps.is_empty();
    data.settle(is_certain.then_some(other.rows_in_file))?;

    let is_spacing = data.gaps.is_empty() || other.gaps.is_empty();
    let matches = |&(header, with_gaps): &(usize, bool)| {
        let count = |frame: &Frame| {
            frame.rows_in_file + if with_gaps { frame.inner_gaps().len() } else { 0 }
        };
        (header == 0 || other.doubt().is_some())
            && (with_gaps || is_spacing)
            && count(data) + header == count(&other)
    };
    let likely = usize::from(other.doubt().is_some_and(|doubt| doubt.refusal.is_none()));
    let readings = [likely, 1 - likely].map(|header| [(header, false), (header, true)]);
    let Some((header, with_gaps)) = readings.into_iter().flatten().find(matches) else {
        return Err(mismatch(data, &other, what));
    };
    other.settle(Some(other.rows_in_file - header))?;
    if with_gaps {
        data.fill_gaps()?;
        other.fill_gaps()?;
    }
    let cells = other.matrix.into_dense().map_err(|error| Fault::from(error).of(&other.path))?;
    Ok(Frame { matrix: Matrix::Dense(cells), ..other })
}

/// A single row as a column.
fn transposed(row: Frame) -> Result<Frame, Error> {
    row.check_decimal_marks(&[])?;
    let (length, has_text) = (row.width(), row.columns.iter().any(|column| column.has_text));
    let cells =
        row.matrix.into_dense().and_then(|cells| gather(length, 1, |at, _| cells.entries()[at]));
    Ok(Frame {
        matrix: Matrix::Dense(cells.map_err(|error| Fault::from(error).of(&row.path))?),
        rows_in_file: length,
        columns: vec![Column { number: 1, has_text, ..Column::default() }],
        lines: row.lines.repeat(length),
        gaps: Vec::new(),
        ..row
    })
}

fn mismatch(data: &Frame, other: &Frame, what: &str) -> Error {
    let (rows, len) = (data.rows_in_file, other.rows_in_file);
    let mut remarks: String = other.notes.iter().map(|note| format!(" ({note})")).collect();
    for frame in [data, other] {
        let path = frame.path.display();
        if let Some(line) = frame.gaps.first() {
            remarks += &format!(
                "; line {line} of {path} is empty, so write NA there for a missing value, or else delete it"
            );
        } else if frame.lacks_header() && frame.rows_in_file == rows.min(len) + 1 {
            remarks += &format!("; if {path} has a header, pass --header");
        }
    }
    other.error(format!("the {what} has {len} entries, but the matrix has {rows} rows in {}; they must match{remarks}", data.path.display()))
}
