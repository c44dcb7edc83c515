//! Splits text into rows of cells.

use crate::cell::number;
use crate::error::Fault;
use crate::text::{occurrences, quoted};

/// The delimiter that stands for any run of spaces.
pub(super) const SPACES: u8 = b' ';

/// The refusal of a line that has two readings.
pub(super) fn ambiguous_line(line: usize, raw: &str, readings: &str, remedy: &str) -> Fault {
    Fault::at(line, format!("{} may be {readings}; {remedy}", quoted(raw)))
}

/// The rows of a text that have something in them.
pub(super) struct Records<'a> {
    text: &'a str,
    delimiter: u8,
    reader: csv::Reader<&'a [u8]>,
    record: csv::StringRecord,
    /// The line on which the current row starts.
    pub line: usize,
    /// The text of the current row.
    pub raw: &'a str,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        Self { text, delimiter, reader, record: csv::StringRecord::new(), line: 0, raw: "" }
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> Result<bool, Fault> {
        loop {
            let start = self.reader.position().clone();
            if !self.reader.read_record(&mut self.record).map_err(std::io::Error::from)? {
                return Ok(false);
            }
            let span = &self.text[start.byte() as usize..self.reader.position().byte() as usize];
            let raw = span.trim_start_matches('\n');
            self.line = start.line() as usize + span.len() - raw.len();
            self.raw = raw.trim_end_matches('\n');
            let open = || occurrences(raw, b'"') % 2 == 1 || raw.starts_with('#');
            if self.raw.contains('\n') && open() {
                return Err(Fault::at(
                    self.line,
                    "a quote opens here and is not closed; close it or remove it".to_owned(),
                ));
            }
            // A lone pair of quotes is how a single column has an empty cell.
            if self.cells().any(|cell| !cell.is_empty()) || self.raw == "\"\"" {
                return Ok(true);
            }
        }
    }

    /// The cells, without the spaces and quotes around them.
    pub fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        let keep_empty = self.delimiter != SPACES;
        self.record.iter().filter(move |cell| keep_empty || !cell.is_empty()).map(|cell| {
            // The `csv` crate leaves the quotes on a cell that begins with a space.
            let cell = cell.trim();
            cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
        })
    }

    /// Whether the row is a comment. Data may begin with `#` too, as `#N/A` and `#ff0000` do.
    pub fn is_comment(&self) -> bool {
        let Some(rest) = self.raw.trim_start_matches(' ').strip_prefix('#') else { return false };
        let first = self.cells().next().and_then(|cell| cell.strip_prefix('#')).unwrap_or_default();
        let in_code =
            |c: char| c.is_ascii_hexdigit() || c.is_ascii_uppercase() || "/!?".contains(c);
        let code = !first.is_empty() && first.chars().all(in_code);
        let split = self.delimiter != SPACES && self.cells().skip(1).any(|cell| !cell.is_empty());
        let numbers = self.cells().any(|cell| number(cell).is_some());
        rest.starts_with([' ', '#']) || !(code || split || numbers)
    }
}
