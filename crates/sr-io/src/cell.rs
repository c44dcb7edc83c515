//! What one cell of a table holds.

use crate::error::Fault;
use crate::text::quoted;

/// Whether a cell stands for no value.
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
    pub(crate) fn record(&mut self, line: usize, number: &str, has_commas: bool) {
        if self.point.is_none() && number.contains('.') {
            self.point = Some((line, number.to_owned()));
        }
        if has_commas
            && !self.decimal_comma
            && let Some((whole, fraction)) = number.split_once(',')
        {
            self.comma.get_or_insert_with(|| (line, number.to_owned()));
            let whole = whole.trim_start_matches(['+', '-']);
            self.decimal_comma =
                fraction.len() != 3 || !(1..=3).contains(&whole.len()) || whole.starts_with('0');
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
    let (comma, remedy) = (quoted(comma), "write decimal points, and nothing between thousands");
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
