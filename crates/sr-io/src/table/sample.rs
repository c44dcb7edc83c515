//! The first rows of a table, and the delimiter that fits them best.

use std::collections::BTreeMap;

use sr_operator::memory;

use super::records::{Records, SPACES};
use crate::cell::{is_missing, is_name, number};
use crate::error::Fault;
use crate::text::{counted, quoted, without_hash};

pub(super) struct Row {
    pub line: usize,
    pub raw: String,
    pub cells: Vec<String>,
    /// The bytes in the cells that are numbers.
    pub digits: usize,
}

impl Row {
    /// The number of cells up to the last that is not empty.
    pub fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(1, |last| last + 1)
    }

    pub fn is_mostly_names(&self) -> bool {
        2 * self.cells.iter().filter(|cell| is_name(cell)).count() > self.cells.len()
    }

    pub fn fits(&self, width: usize) -> bool {
        (self.filled()..=self.cells.len()).contains(&width)
    }
}

pub(super) struct Sample {
    pub delimiter: u8,
    pub rows: Vec<Row>,
    pub comments: Vec<Row>,
    /// The usual number of cells, less those that are empty at the end of every row.
    pub width: usize,
    /// Whether the first of several cells holds text, which may begin with `# ` as a comment does.
    labelled: bool,
}

/// What a line that begins like a comment is.
#[derive(PartialEq)]
pub(super) enum HashLine {
    Comment,
    /// A row whose label is like `# 1`. Without the `#` it would not fit the column.
    Data,
    /// A whole row, with or without the `#`.
    Ambiguous,
}

/// The start of a text: 200 rows, or as few as 8 if they are long.
fn head(text: &str) -> &str {
    let (mut end, mut rows) = (0, 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        rows += usize::from(!line.trim().is_empty() && !line.starts_with("# "));
        if rows >= 200 || (rows >= 8 && end > 1 << 18) {
            break;
        }
    }
    &text[..end]
}

impl Sample {
    /// The split that leaves the most digits in numbers, so `1,5;2,5` is two cells and not three.
    pub fn best(text: &str) -> Result<Self, Fault> {
        let head = head(text);
        memory::check("splitting the first lines", 64.0 * head.len() as f64)?;
        let present = |delimiter: &u8| head.as_bytes().contains(delimiter);
        let samples =
            b",;\t".iter().copied().filter(present).map(|delimiter| Self::new(head, delimiter));
        let best = samples.filter(Self::is_split).max_by_key(Self::score);
        let spaces = Self::new(&head.replace('\t', " "), SPACES);
        let (digits, rows) = spaces.score();
        // Spaces also occur inside cells, so they must fit more rows, or as many with less text.
        let better = best.as_ref().map_or(digits > 0, |best| {
            digits > best.score().0 && (rows, best.texts()) > (best.score().1, spaces.texts())
        });
        Ok(if spaces.is_split() && better {
            spaces
        } else {
            best.unwrap_or_else(|| Self::new(head, b','))
        })
    }

    fn new(head: &str, delimiter: u8) -> Self {
        let (mut records, mut rows, mut comments) =
            (Records::new(head, delimiter), Vec::new(), Vec::new());
        // A fault is reported when the whole text is read with the delimiter that wins.
        while records.advance().unwrap_or(false) {
            let cells: Vec<String> = records.cells().map(str::to_owned).collect();
            let digits = cells.iter().filter(|cell| number(cell).is_some()).map(String::len).sum();
            let row = Row { line: records.line, raw: records.raw.to_owned(), cells, digits };
            if records.is_comment() { &mut comments } else { &mut rows }.push(row);
        }
        // Rows with numbers outvote the lines of a title.
        let mut votes = BTreeMap::new();
        for row in &rows {
            *votes.entry(row.cells.len()).or_insert(0) += if row.digits > 0 { 4 } else { 1 };
        }
        let usual = votes.into_iter().max_by_key(|vote| vote.1).map_or(1, |vote| vote.0);
        let width = rows.iter().filter(|row| row.cells.len() == usual).map(Row::filled).max();
        let width = width.unwrap_or(1);
        let last = rows.iter().rfind(|row| row.fits(width) && !is_missing(&row.cells[0]));
        let labelled =
            delimiter != SPACES && width > 1 && last.is_some_and(|row| is_name(&row.cells[0]));
        let mut sample = Self { delimiter, rows, comments: Vec::new(), width, labelled };
        for row in comments {
            match sample.classify_hash_line(row.cells.iter().map(String::as_str)) {
                HashLine::Data => sample.rows.push(row),
                _ => sample.comments.push(row),
            }
        }
        sample.rows.sort_by_key(|row| row.line);
        sample
    }

    pub fn classify_hash_line<'a>(
        &self,
        mut cells: impl Iterator<Item = &'a str> + Clone,
    ) -> HashLine {
        if !self.labelled || cells.clone().count() < self.width {
            return HashLine::Comment;
        }
        let whole = cells.clone().skip(self.width).all(str::is_empty);
        let label = without_hash(cells.next().unwrap_or_default());
        if whole && number(label).is_some() {
            HashLine::Data
        } else if whole && cells.any(|cell| number(cell).is_some()) {
            HashLine::Ambiguous
        } else {
            HashLine::Comment
        }
    }

    /// The rows of the usual width.
    pub fn regular(&self) -> impl Iterator<Item = &Row> + Clone {
        self.rows.iter().filter(|row| row.fits(self.width))
    }

    /// The regular rows below a line.
    pub fn below(&self, line: usize) -> impl Iterator<Item = &Row> + Clone {
        self.regular().filter(move |row| row.line > line)
    }

    /// The refusal of a row whose number of cells is not the usual one.
    pub fn ragged(&self, line: usize, raw: &str, cells: usize) -> Fault {
        let delimiter = match self.delimiter {
            b',' => "commas",
            b';' => "semicolons",
            b'\t' => "tabs",
            _ => "spaces",
        };
        let (raw, cells, width) = (quoted(raw), counted(cells, "cell"), self.width);
        Fault::at(
            line,
            format!(
                "{raw} has {cells} between {delimiter}, but the table has {width}; correct the line, quote any cell that holds {delimiter}, or put \"# \" before it to skip it"
            ),
        )
    }

    fn is_split(&self) -> bool {
        2 * self.regular().filter(|row| row.cells.len() > 1).count() > self.regular().count()
    }

    fn texts(&self) -> usize {
        let cells = self.regular().flat_map(|row| &row.cells);
        cells.filter(|cell| !cell.is_empty() && number(cell).is_none()).count()
    }

    /// The digits in the regular rows, and the number of those rows.
    fn score(&self) -> (usize, usize) {
        (self.regular().map(|row| row.digits).sum(), self.regular().count())
    }
}
