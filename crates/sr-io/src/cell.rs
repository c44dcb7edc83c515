//! What one cell of a table holds.

use std::collections::HashMap;

use crate::DecimalMark;
use crate::error::Fault;
use crate::text::quoted;

/// A plain NaN is no word.
const FIRST_WORD: u64 = (0x7ff8 << 48) + 1;

/// The cell for the word at this place in a list: a NaN that carries the place, so that numbers need no tag.
pub(crate) fn word_cell(index: usize) -> f64 {
    f64::from_bits(FIRST_WORD + index as u64)
}

/// The inverse of [`word_cell`].
pub(crate) fn word_index(cell: f64) -> Option<usize> {
    cell.to_bits().checked_sub(FIRST_WORD).filter(|_| cell.is_nan())?.try_into().ok()
}

/// The distinct cells that are not numbers, each stored once.
#[derive(Default)]
pub(crate) struct Words(HashMap<String, usize>);

impl Words {
    pub fn cell(&mut self, word: &str) -> f64 {
        let next = self.0.len();
        let known = self.0.get(word).copied();
        word_cell(known.unwrap_or_else(|| *self.0.entry(word.to_owned()).or_insert(next)))
    }

    /// Takes over the words of another list, and points the `cells` that refer to that list at this one.
    pub fn absorb<'a>(&mut self, other: Self, cells: impl Iterator<Item = &'a mut f64>) {
        let new: Vec<f64> = other.into_list().iter().map(|word| self.cell(word)).collect();
        if !new.is_empty() {
            cells.for_each(|cell| *cell = word_index(*cell).map_or(*cell, |index| new[index]));
        }
    }

    /// About how much memory they take.
    pub fn bytes(&self) -> usize {
        128 * self.0.len()
    }

    pub fn into_list(self) -> Vec<String> {
        let mut list = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(word, index)| list[index] = word);
        list
    }
}

/// Whether a cell stands for no value, unless the user names other words.
pub(crate) fn is_missing(cell: &str) -> bool {
    matches!(cell, "" | "?" | "NA" | "<NA>" | "#N/A")
        || ["nan", "-nan", "n/a", "null"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// The number in a cell, which may have a decimal comma or Fortran's exponent. It is never NaN.
pub(crate) fn number(cell: &str) -> Option<f64> {
    let respelled = || {
        let mut buffer = [0; 64];
        let bytes = buffer.get_mut(..cell.len())?;
        bytes.copy_from_slice(cell.as_bytes());
        for at in 1..bytes.len() {
            match (bytes[at - 1], bytes[at]) {
                (b',', b'0'..=b'9') => bytes[at - 1] = b'.',
                (b'D' | b'd', b'+' | b'-') => bytes[at - 1] = b'e',
                _ => {}
            }
        }
        str::from_utf8(bytes).ok()?.parse().ok()
    };
    cell.parse().ok().or_else(respelled).filter(|value: &f64| !value.is_nan())
}

/// The number in a cell that has this decimal mark, and may have the other between its thousands.
fn grouped_number(cell: &str, mark: DecimalMark) -> Option<f64> {
    let (mark, separator) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    if !cell.contains(separator) {
        return number(cell);
    }
    let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, ""));
    let mut groups = whole.trim_start_matches(['+', '-']).split(separator);
    let is_grouped =
        groups.next().is_some_and(is_first_group) && groups.all(|group| group.len() == 3);
    (is_grouped && !fraction.contains(separator)).then(|| number(&cell.replace(separator, "")))?
}

/// Whether these digits can stand before a separator of thousands.
fn is_first_group(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

/// Whether a text is a number with more to it, such as `$5`, `1,234.5`, `(3)` or `12 kg`, and not a
/// name such as `1st` or `4WD`.
pub(crate) fn is_formatted_number(text: &str) -> bool {
    let bare = text.trim_start_matches(|c| "$€£¥(+-−–~'. ".contains(c));
    let unit = bare
        .trim_start_matches(|c: char| c.is_numeric() || c.is_whitespace() || ".,'’_".contains(c));
    let name = text.len() - unit.len() <= 2
        && text.starts_with(|c: char| c.is_ascii_digit())
        && unit.starts_with(char::is_alphabetic)
        && !text.contains(' ');
    bare.starts_with(char::is_numeric)
        && unit.len() <= 12
        && !unit.contains(|c: char| c.is_ascii_digit())
        && !name
}

/// Whether a cell is a number, plain or not.
pub(crate) fn is_value(cell: &str) -> bool {
    number(cell).is_some() || is_formatted_number(cell)
}

/// Whether a cell is text that could name a column.
pub(crate) fn is_name(cell: &str) -> bool {
    !is_missing(cell) && number(cell).is_none() && !is_formatted_number(cell)
}

/// The decimal marks in a column's numbers, with the line and the text of the first of each kind.
#[derive(Clone, Default)]
pub(crate) struct DecimalMarks {
    point: Option<(usize, String)>,
    comma: Option<(usize, String)>,
    /// Whether some comma cannot be one between thousands.
    decimal_comma: bool,
}

impl DecimalMarks {
    /// The number in a cell on this line. Its mark is recorded, unless the user has `given` the decimal one.
    pub(crate) fn read(
        &mut self,
        cell: &str,
        line: usize,
        given: Option<DecimalMark>,
        has_commas: bool,
    ) -> Option<f64> {
        match given {
            Some(mark) => grouped_number(cell, mark),
            None => number(cell).inspect(|_| self.record(line, cell, has_commas)),
        }
    }

    /// Adds the marks of later rows.
    pub(crate) fn append(&mut self, later: Self) {
        self.point = self.point.take().or(later.point);
        self.comma = self.comma.take().or(later.comma);
        self.decimal_comma |= later.decimal_comma;
    }

    fn record(&mut self, line: usize, number: &str, has_commas: bool) {
        if self.point.is_none() && number.contains('.') {
            self.point = Some((line, number.to_owned()));
        }
        if has_commas
            && !self.decimal_comma
            && let Some((whole, fraction)) = number.split_once(',')
        {
            self.comma.get_or_insert_with(|| (line, number.to_owned()));
            let whole = whole.trim_start_matches(['+', '-']);
            self.decimal_comma = fraction.len() != 3 || !is_first_group(whole);
        }
    }

    pub(crate) fn has_decimal_comma(&self) -> bool {
        self.decimal_comma
    }
}

/// Commas were read as decimal marks. That stands if one of them must be, and no number has a point.
pub(crate) fn check_decimal_marks<'a>(
    marks: impl Iterator<Item = &'a DecimalMarks> + Clone,
) -> Result<(), Fault> {
    let Some((line, comma)) = marks.clone().filter_map(|marks| marks.comma.as_ref()).min() else {
        return Ok(());
    };
    let (comma, remedy) = (
        quoted(comma),
        "pass --decimal point or --decimal comma, and the other mark then stands between thousands",
    );
    match marks.clone().filter_map(|marks| marks.point.as_ref()).min() {
        Some((other, point)) => {
            let point = quoted(point);
            Err(Fault::at(
                *line,
                format!("{comma} has a comma, but {point} on line {other} has a point; {remedy}"),
            ))
        }
        None if marks.clone().any(DecimalMarks::has_decimal_comma) => Ok(()),
        None => Err(Fault::at(
            *line,
            format!("the comma in {comma} may mark decimals or thousands; {remedy}"),
        )),
    }
}
