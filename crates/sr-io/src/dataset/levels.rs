//! The distinct values of a column of text or classes. No cell of the rows given here is missing.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use crate::Error;
use crate::cell::is_formatted_number;
use crate::frame::Frame;
use crate::text::{folded, quoted};

/// The most levels or classes that a column may have.
const MAX_LEVELS: usize = 1000;

/// The complaint about text where a number belongs.
pub(super) const NOT_A_NUMBER: &str = ", which is not a plain number; write it like -1.5 or 2e-3, with no unit and nothing between thousands, or leave the column out with --ignore-column";

fn label(frame: &Frame, cell: f64) -> String {
    // Adding zero turns -0 into 0, and NFC stores each accent in one way.
    frame.word(cell).map_or_else(|| (cell + 0.0).to_string(), |word| word.nfc().collect())
}

pub(super) fn first_text(frame: &Frame, col: usize, rows: &[usize]) -> Option<usize> {
    frame.columns.get(col).filter(|column| column.has_text)?;
    rows.iter().copied().find(|&row| frame.row(row)[col].is_nan())
}

/// Whether a column is text. Numbers mixed with text, or written with units, are refused.
pub(super) fn is_text(frame: &Frame, col: usize, rows: &[usize]) -> Result<bool, Error> {
    let Some(first) = first_text(frame, col, rows) else { return Ok(false) };
    let word = |row: usize| frame.word(frame.row(row)[col]);
    let numeric = rows.iter().filter(|&&row| word(row).is_none_or(is_formatted_number)).count();
    let find = |is: fn(Option<&str>) -> bool| rows.iter().copied().find(|&row| is(word(row)));
    if 2 * numeric >= rows.len() {
        Err(frame.cell_error(first, col, NOT_A_NUMBER))
    } else if let Some(row) = find(|word| word.is_none()) {
        let (line, text) = (frame.lines[first], quoted(word(first).unwrap_or_default()));
        Err(frame.cell_error(row, col, &format!(", but line {line} has the text {text} there; make the column all numbers or all text, or leave it out with --ignore-column")))
    } else if let Some(row) = find(|word| word.is_some_and(|word| word.contains('\u{fffd}'))) {
        Err(frame.cell_error(row, col, ", which is not valid UTF-8; save the file as UTF-8"))
    } else {
        Ok(true)
    }
}

/// The labels in a column, in order. Too many, or nearly one for each row, are refused with `remedy`.
pub(super) fn distinct(
    frame: &Frame,
    col: usize,
    rows: &[usize],
    remedy: &str,
    notes: &mut Vec<String>,
) -> Result<Vec<String>, Error> {
    let mut cells: Vec<f64> = rows.iter().map(|&row| frame.row(row)[col]).collect();
    cells.sort_unstable_by(f64::total_cmp);
    cells.dedup_by(|a, b| a == b || a.to_bits() == b.to_bits());
    let (count, title) = (cells.len(), frame.title(col));
    if count > MAX_LEVELS || (count > 20 && 10 * count > 9 * rows.len()) {
        let example = quoted(&label(frame, frame.row(rows[0])[col]));
        return Err(frame.error(format!("{title} has {count} different values in {} rows, such as {example}, which is too many to encode one-hot; {remedy}", rows.len())));
    }
    let mut labels: Vec<String> = cells.iter().map(|&cell| label(frame, cell)).collect();
    if cells[0].is_nan() {
        labels.sort_unstable();
        labels.dedup();
    }
    let mut spellings = HashMap::new();
    let alike = labels.iter().find_map(|label| {
        Some((spellings.insert(folded(label.trim_end_matches('.')), label)?, label))
    });
    notes.extend(
        alike.map(|(a, b)| format!("kept {} and {} apart in {title}", quoted(a), quoted(b))),
    );
    Ok(labels)
}

/// The place in `labels` of each row's cell.
pub(super) fn places(
    frame: &Frame,
    col: usize,
    rows: &[usize],
    labels: &[String],
) -> Vec<Option<usize>> {
    let places: HashMap<&str, usize> = labels.iter().map(String::as_str).zip(0..).collect();
    let mut seen = HashMap::new();
    let place = |&row: &usize| {
        let cell = frame.row(row)[col];
        *seen.entry(cell.to_bits()).or_insert_with(|| places.get(&label(frame, cell)[..]).copied())
    };
    rows.iter().map(place).collect()
}
