//! The distinct values of a column of text or classes. No cell of the rows given here is missing.

use std::collections::HashMap;

use crate::cell::{is_formatted_number, word_index};
use crate::frame::Frame;
use crate::text::{folded, quoted};
use crate::{Error, Levels};

/// The complaint about text where a number belongs.
const NOT_A_NUMBER: &str = ", which is not a plain number; write it like -1.5 or 2e-3 with no unit, leave the column out with --ignore-column, or say how the table is written with --missing, --decimal or --delimiter";

pub(super) fn first_text(frame: &Frame, col: usize, rows: &[usize]) -> Option<usize> {
    frame.columns.get(col).filter(|column| column.has_text)?;
    rows.iter().copied().find(|&row| frame.row(row)[col].is_nan())
}

/// Whether a column is text. Numbers mixed with text, or written with units, are refused.
pub(super) fn is_text(frame: &Frame, col: usize, rows: &[usize]) -> Result<bool, Error> {
    if frame.column(col).is_categorical {
        return Ok(true);
    }
    let Some(first) = first_text(frame, col, rows) else { return Ok(false) };
    let word = |row: usize| frame.word(frame.row(row)[col]);
    let mut judged = vec![None; frame.words.len()];
    let mut is_numeric = |index: usize| {
        *judged[index].get_or_insert_with(|| is_formatted_number(&frame.words[index]))
    };
    let numeric = rows
        .iter()
        .filter(|&&row| word_index(frame.row(row)[col]).is_none_or(&mut is_numeric))
        .count();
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
) -> Result<Levels, Error> {
    let mut cells: Vec<u64> = frame.bits(col, rows).collect();
    cells.sort_unstable();
    cells.dedup();
    let levels = Levels::new(cells.into_iter().map(|bits| frame.label(bits)));
    let (count, title) = (levels.names().len(), frame.title(col));
    if count > Levels::MAX || (count > 20 && 10 * count > 9 * rows.len()) {
        let example = quoted(&frame.label(frame.row(rows[0])[col].to_bits()).name());
        return Err(frame.error(format!("{title} has {count} different values in {} rows, such as {example}, which is too many to encode one-hot; {remedy}", rows.len())));
    }
    let mut spellings = HashMap::new();
    let alike = levels.names().iter().find_map(|label| {
        Some((spellings.insert(folded(label.trim_end_matches('.')), label)?, label))
    });
    notes.extend(
        alike.map(|(a, b)| format!("kept {} and {} apart in {title}", quoted(a), quoted(b))),
    );
    Ok(levels)
}
