//! Turns target columns into vectors.

use sr_operator::memory;

use super::Schema;
use super::levels::{distinct, first_text, is_text};
use crate::frame::{Frame, NOT_FINITE};
use crate::text::{counted, listed};
use crate::{Error, Levels};

/// Whether a column has only whole numbers in single quotes, which is how Weka marks classes.
fn has_quoted_classes(target: &Frame, col: usize, rows: &[usize]) -> bool {
    let inner =
        |row: usize| target.word(target.row(row)[col])?.strip_prefix('\'')?.strip_suffix('\'');
    rows.iter().all(|&row| inner(row).is_some_and(|digits| digits.parse::<i64>().is_ok()))
}

/// The labels of the classes, if the target holds classes.
pub(super) fn classes(
    target: &Frame,
    rows: &[usize],
    one_hot: bool,
    notes: &mut Vec<String>,
) -> Result<Option<Levels>, Error> {
    let width = target.width();
    let mut text = None;
    for col in 0..target.columns.len() {
        let has_classes = has_quoted_classes(target, col, rows) || is_text(target, col, rows)?;
        text = text.or(has_classes.then_some(col));
    }
    let remedy = match text {
        None if !one_hot => return Ok(None),
        None if width > 1 => return Err(target.error(format!("--one-hot needs one column of classes, but the target has {width}; drop the flag, or keep one column"))),
        Some(col) if width > 1 => return Err(target.cell_error(rows[0], col, &format!(", a class, but the target has {width} columns; classes must be its only column"))),
        None => "drop --one-hot",
        Some(_) => "choose a target of numbers or of a few classes",
    };
    let labels = distinct(target, 0, rows, remedy, notes)?;
    notes.push(format!("one-hot encoded the target's classes: {}", listed(labels.names())));
    Ok(Some(labels))
}

/// [`encode`] for held-out rows. Where a row lacks a target, all of its targets are NaN. If every row does, there are none.
pub(super) fn encode_known(
    target: &Frame,
    rows: &[usize],
    schema: &Schema,
    notes: &mut Vec<String>,
) -> Result<Vec<Vec<f64>>, Error> {
    target.check_decimal_marks(&[])?;
    let is_known = |&row: &usize| !target.row(row).iter().any(|&cell| target.is_missing(cell));
    let known: Vec<usize> = rows.iter().copied().filter(is_known).collect();
    for &row in &known {
        if let Some(col) = target.row(row).iter().position(|cell| cell.is_infinite()) {
            return Err(target.cell_error(row, col, NOT_FINITE));
        }
    }
    if known.is_empty() {
        notes.push("every target is missing, so none is scored".to_owned());
        return Ok(Vec::new());
    } else if known.len() < rows.len() {
        let unknown = counted(rows.len() - known.len(), "row");
        notes.push(format!("the score leaves out {unknown} with no target"));
    }
    let spread = |column: Vec<f64>| {
        rows.iter().map(|row| known.binary_search(row).map_or(f64::NAN, |at| column[at])).collect()
    };
    Ok(encode(target, &known, schema)?.into_iter().map(spread).collect())
}

pub(super) fn encode(
    target: &Frame,
    rows: &[usize],
    schema: &Schema,
) -> Result<Vec<Vec<f64>>, Error> {
    let labels = schema.target_names();
    let width = if schema.has_classes() { labels.len() } else { target.width() };
    memory::check("the target", 8.0 * (rows.len() + 3) as f64 * width as f64)
        .map_err(|error| target.error(error))?;
    let Some(classes) = &schema.classes else {
        let column = |col| match first_text(target, col, rows) {
            Some(row) => Err(target.cell_error(row, col, NOT_FINITE)),
            None => Ok(rows.iter().map(|&row| target.row(row)[col]).collect()),
        };
        return (0..width).map(column).collect();
    };
    classes.one_hot(target.bits(0, rows), |bits| target.label(bits)).map_err(|at| {
        let complaint = format!(
            ", but the classes of the training data are {}; remove such rows, or train on some",
            listed(labels)
        );
        target.cell_error(rows[at], 0, &complaint)
    })
}
