//! Turns the used rows and columns into the matrix of features.

use std::collections::BTreeMap;

use sr_operator::Dense;

use super::Schema;
use super::levels::{distinct, first_text, is_text};
use crate::error::Fault;
use crate::frame::{Frame, contains_sorted};
use crate::matrix::by_rows;
use crate::text::{counted, listed, quoted};
use crate::{Error, Levels, Matrix};

/// The columns below `width` that are not in the sorted list `skipped`.
pub(super) fn used(width: usize, skipped: &[usize]) -> impl Iterator<Item = usize> {
    (0..width).filter(|&col| !contains_sorted(skipped, col))
}

/// The levels of each text column, by its place among the used columns.
pub(super) fn levels(
    frame: &Frame,
    skipped: &[usize],
    rows: &[usize],
    notes: &mut Vec<String>,
) -> Result<BTreeMap<usize, Levels>, Error> {
    let mut levels = BTreeMap::new();
    for (place, col) in used(frame.columns.len(), skipped).enumerate() {
        if is_text(frame, col, rows)? {
            let labels = distinct(frame, col, rows, "leave it out with --ignore-column", notes)?;
            let (title, count) = (frame.title(col), counted(labels.names().len(), "column"));
            notes.push(format!("one-hot encoded {title} as {count}: {}", listed(labels.names())));
            levels.insert(place, labels);
        }
    }
    Ok(levels)
}

pub(super) fn encode(
    frame: Frame,
    skipped: &[usize],
    rows: &[usize],
    schema: &Schema,
    notes: &mut Vec<String>,
) -> Result<Matrix, Error> {
    check_kinds(&frame, skipped, rows, schema)?;
    let has_text = frame.columns.iter().any(|column| column.has_text);
    let whole_rows = skipped.is_empty() && schema.levels.is_empty() && !has_text;
    let matrix = match frame.matrix {
        matrix if whole_rows && rows.last() == Some(&(rows.len() - 1)) => {
            matrix.first_rows(rows.len())
        }
        Matrix::Dense(_) => dense(&frame, skipped, rows, schema, notes).map(Matrix::Dense),
        Matrix::Sparse { cols, mut entries, .. } => {
            entries.retain_mut(|(row, col, _)| {
                let places =
                    (rows.binary_search(&(*row as usize)), skipped.binary_search(&(*col as usize)));
                let (Ok(place), Err(before)) = places else { return false };
                (*row, *col) = (place as u32, *col - before as u32);
                true
            });
            Ok(Matrix::Sparse { rows: rows.len(), cols: cols - skipped.len(), entries })
        }
    };
    matrix.map_err(|error| Fault::from(error).of(&frame.path))
}

/// Whether some column of a table has the same value in every row, other than 0.
pub(super) fn has_constant(matrix: &Matrix) -> bool {
    let (Matrix::Dense(cells), (rows, cols)) = (matrix, matrix.shape()) else { return false };
    let first = cells.row(0);
    (0..cols).any(|col| first[col] != 0.0 && (1..rows).all(|row| cells.row(row)[col] == first[col]))
}

/// Checks that the columns of text are those that have levels.
fn check_kinds(
    frame: &Frame,
    skipped: &[usize],
    rows: &[usize],
    schema: &Schema,
) -> Result<(), Error> {
    let width = if schema.levels.is_empty() { frame.columns.len() } else { frame.width() };
    for (place, col) in used(width, skipped).enumerate() {
        match (schema.levels.get(&place), first_text(frame, col, rows)) {
            (None, Some(_)) => {
                let is_text = |&&row: &&usize| frame.number(frame.row(row)[col]).is_none();
                if let Some(&row) = rows.iter().find(is_text) {
                    let complaint = ", which is not a plain number as in the training data; write it like -1.5 or 2e-3";
                    return Err(frame.cell_error(row, col, complaint));
                }
            }
            (Some(labels), None)
                if labels.names().iter().all(|name| name.parse::<f64>().is_err()) =>
            {
                let (title, example) = (frame.title(col), quoted(&labels.names()[0]));
                return Err(frame.error(format!("{title} holds numbers, but in the training data it holds text such as {example}; save both files alike")));
            }
            _ => {}
        }
    }
    Ok(())
}

fn dense(
    frame: &Frame,
    skipped: &[usize],
    rows: &[usize],
    schema: &Schema,
    notes: &mut Vec<String>,
) -> Result<Dense, sr_operator::Error> {
    // Each used column, with its first column in the result.
    let (mut numbers, mut texts, mut width) = (Vec::new(), Vec::new(), 0);
    for (place, col) in used(frame.width(), skipped).enumerate() {
        let labels = schema.levels.get(&place);
        match labels {
            Some(labels) => texts.push((col, width, labels)),
            None => numbers.push((col, width)),
        }
        width += labels.map_or(1, |labels| labels.names().len());
    }
    let mut matrix = by_rows(rows.len(), width, |place, out| {
        let cells = frame.row(rows[place]);
        for &(col, start) in &numbers {
            out[start] = if cells[col].is_nan() {
                frame.number(cells[col]).unwrap_or_default()
            } else {
                cells[col]
            };
        }
    })?;
    for (col, start, labels) in texts {
        let places = labels.places(frame.bits(col, rows), |bits| frame.label(bits));
        for (out, place) in matrix.entries_mut().chunks_mut(width).zip(&places) {
            place.inspect(|place| out[start + place] = 1.0);
        }
        if let Some(first) = places.iter().position(Option::is_none) {
            let count = counted(places.iter().filter(|place| place.is_none()).count(), "row");
            let complaint = format!(
                ", which the training data lack; such values are encoded as all zeros, in {count}"
            );
            let Error { line, cause, .. } = frame.cell_error(rows[first], col, &complaint);
            notes.push(format!("on line {}, {cause}", line.unwrap_or_default()));
        }
    }
    Ok(matrix)
}
