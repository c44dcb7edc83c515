//! Splits text into rows of cells.

use std::borrow::Cow;

use crate::Delimiter;
use crate::blocks::Block;
use crate::error::Fault;
use crate::text::occurrences;

/// The rows of a text that have something in them.
pub(super) struct Records<'a> {
    text: &'a str,
    first_line: usize,
    delimiter: Delimiter,
    reader: csv::Reader<&'a [u8]>,
    record: csv::StringRecord,
    /// The line on which the current row starts.
    pub line: usize,
    /// The text of the current row.
    pub raw: &'a str,
}

impl<'a> Records<'a> {
    /// The text to split. Where spaces are the delimiter, so are tabs.
    pub fn prepare(Block { text, .. }: &Block, delimiter: Delimiter) -> Cow<'_, str> {
        if delimiter == Delimiter::SPACES { text.replace('\t', " ").into() } else { text.into() }
    }

    pub fn new(text: &'a str, first_line: usize, delimiter: Delimiter) -> Self {
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter.0)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        Self {
            text,
            first_line,
            delimiter,
            reader,
            record: csv::StringRecord::new(),
            line: 0,
            raw: "",
        }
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
            self.line = self.first_line + start.line() as usize - 1 + span.len() - raw.len();
            self.raw = raw.trim_end_matches('\n');
            let open = || occurrences(raw.as_bytes(), b'"') % 2 == 1 || raw.starts_with('#');
            if self.raw.contains('\n') && open() {
                return Err(Fault::at(
                    self.line,
                    "a quote opens here and is not closed; close it or remove it",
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
        let keep_empty = self.delimiter != Delimiter::SPACES;
        self.record.iter().filter(move |cell| keep_empty || !cell.is_empty()).map(|cell| {
            // The `csv` crate leaves the quotes on a cell that begins with a space.
            let cell = cell.trim();
            cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
        })
    }
}
