//! What any reader delivers: cells that may still be text or missing, and their places in the file.

mod settle;

use std::path::PathBuf;

use sr_operator::Dense;

pub(crate) use settle::{Doubt, Heading};

use crate::cell::{DecimalMarks, check_decimal_marks, word_cell, word_index};
use crate::error::Fault;
use crate::matrix::gather;
use crate::text::quoted;
use crate::{Cause, Dialect, Error, Label, Matrix};

/// What the caller wants of a file, and knows about it.
#[derive(Clone, Copy)]
pub(crate) struct Hints<'a> {
    pub dialect: &'a Dialect,
    /// The rows to read. A reader may deliver more.
    pub rows: usize,
    /// Whether a table's further rows must be counted, to compare it with another file.
    pub counts_rows: bool,
    /// The file cannot be a single column.
    pub several_columns: bool,
    /// The number of entries that a target should have.
    pub length: Option<usize>,
    /// The header of the training data.
    pub names: &'a [String],
    /// Texts that are known to be values, not names.
    pub levels: &'a [&'a str],
    /// The first index of a LIBSVM file that does not state it.
    pub index_base: Option<u32>,
}

impl<'a> Hints<'a> {
    /// For the whole of a file about which nothing else is known.
    pub fn new(dialect: &'a Dialect) -> Self {
        Self {
            dialect,
            rows: usize::MAX,
            counts_rows: false,
            several_columns: false,
            length: None,
            names: &[],
            levels: &[],
            index_base: None,
        }
    }
}

/// Which cells stand for no value.
#[derive(Clone, Default)]
pub(crate) struct Missing {
    /// The user's words, in place of the usual ones.
    pub words: Option<Vec<String>>,
    /// Whether `None` is known to be a level.
    pub keeps_none: bool,
    /// For each of a frame's words, whether it is missing.
    marked: Vec<bool>,
}

impl Missing {
    pub fn new(hints: Hints) -> Self {
        let words = hints.dialect.missing.clone();
        Self { words, keeps_none: hints.levels.contains(&"None"), marked: Vec::new() }
    }

    fn has(&self, cell: f64) -> bool {
        cell.is_nan() && word_index(cell).and_then(|index| self.marked.get(index)) != Some(&false)
    }
}

/// A column of a file.
#[derive(Clone, Default)]
pub(crate) struct Column {
    /// Its place in the file, counting from 1.
    pub number: usize,
    /// Empty if it has none.
    pub name: String,
    pub has_text: bool,
    /// Whether its cells are levels, even if they look like numbers.
    pub is_categorical: bool,
    pub marks: DecimalMarks,
}

pub(crate) struct Frame {
    pub path: PathBuf,
    /// A cell that is not a number is NaN: see [`word_cell`]. Sparse entries are always finite.
    pub matrix: Matrix,
    /// Whether every cell is known to be a finite number.
    pub finite: bool,
    /// For a table whose further rows were not counted, the rows that were read.
    pub rows_in_file: usize,
    pub images: bool,
    /// The relative rounding of the type in which the numbers were stored.
    pub rounding: f64,
    /// Empty if the columns are only numbered, from 1.
    pub columns: Vec<Column>,
    /// The line of each row, in a table or a LIBSVM file.
    pub lines: Vec<usize>,
    /// The lines of a table's empty rows. They are left out until [`Self::fill_gaps`].
    pub gaps: Vec<usize>,
    /// The line of the last row in the file, or 0 once the gaps above it are filled.
    pub last_line: usize,
    /// Set for a table in a file.
    pub heading: Option<Heading>,
    pub missing: Missing,
    /// The line at which reading stopped short of the rows that were asked for, and what is wrong with it.
    pub unread: Option<(Option<usize>, String)>,
    /// The distinct cells that are not numbers.
    pub words: Vec<String>,
    /// The labels and the first index of a LIBSVM file.
    pub labels: Option<Dense>,
    pub index_base: Option<u32>,
    /// The choices that were made in reading it.
    pub notes: Vec<String>,
}

impl Frame {
    /// A whole file of finite numbers.
    pub fn new(matrix: Matrix) -> Self {
        Self {
            path: PathBuf::new(),
            finite: true,
            rows_in_file: matrix.shape().0,
            matrix,
            images: false,
            rounding: f64::EPSILON,
            columns: Vec::new(),
            lines: Vec::new(),
            gaps: Vec::new(),
            last_line: 0,
            heading: None,
            unread: None,
            missing: Missing::default(),
            words: Vec::new(),
            labels: None,
            index_base: None,
            notes: Vec::new(),
        }
    }

    pub fn width(&self) -> usize {
        self.matrix.shape().1
    }

    /// The cells of a row, or none if the matrix is sparse.
    pub fn row(&self, row: usize) -> &[f64] {
        match &self.matrix {
            Matrix::Dense(matrix) => matrix.row(row),
            Matrix::Sparse { .. } => &[],
        }
    }

    /// What the file says in a cell that is not a number.
    pub fn word(&self, cell: f64) -> Option<&str> {
        self.words.get(word_index(cell)?).map(String::as_str)
    }

    /// The bits of a column's cells in these rows. Equal words have equal bits.
    pub fn bits(&self, col: usize, rows: &[usize]) -> impl Iterator<Item = u64> {
        rows.iter().map(move |&row| self.row(row)[col].to_bits())
    }

    /// The cell with these bits, as a class or a level.
    pub fn label(&self, bits: u64) -> Label<'_> {
        let cell = f64::from_bits(bits);
        self.word(cell).map_or(Label::Real(cell), Label::Text)
    }

    /// The number in a cell, where `True` is 1 and `False` is 0.
    pub fn number(&self, cell: f64) -> Option<f64> {
        match self.word(cell) {
            None => Some(cell),
            Some(word) => word.to_lowercase().parse::<bool>().ok().map(f64::from),
        }
    }

    pub fn is_missing(&self, cell: f64) -> bool {
        self.missing.has(cell)
    }

    /// Refuses a file that was not read to its end because of a faulty line. Call it if its rows are too few.
    pub fn check_unread(&self) -> Result<(), Error> {
        self.unread
            .clone()
            .map_or(Ok(()), |(line, cause)| Err(Fault { line, cause: cause.into() }.of(&self.path)))
    }

    /// Whether every cell of a row is a finite number or a text that is not missing.
    pub fn is_complete(&self, row: usize) -> bool {
        self.row(row)
            .iter()
            .all(|&cell| cell.is_finite() || (cell.is_nan() && !self.missing.has(cell)))
    }

    /// Whether it is a table in a file, whose first row was read as data.
    pub fn lacks_header(&self) -> bool {
        self.heading.as_ref().is_some_and(|heading| heading.line.is_none())
    }

    pub fn column(&self, col: usize) -> Column {
        self.columns.get(col).cloned().unwrap_or(Column { number: col + 1, ..Column::default() })
    }

    /// The name of each column, or none if there is no header.
    pub fn names(&self) -> Vec<String> {
        let named = self.columns.iter().any(|column| !column.name.is_empty());
        self.columns.iter().filter(|_| named).map(|column| column.name.clone()).collect()
    }

    /// Whether an unnamed column before those of the header was dropped.
    pub fn had_index(&self) -> bool {
        self.columns.first().is_some_and(|first| first.number > 1 && !first.name.is_empty())
    }

    /// A column as messages name it.
    pub fn title(&self, col: usize) -> String {
        match self.column(col) {
            Column { number, name, .. } if name.is_empty() => format!("column {number}"),
            Column { number, name, .. } => format!("column {number} ({})", quoted(&name)),
        }
    }

    pub fn error(&self, cause: impl Into<Cause>) -> Error {
        Fault::from(cause).of(&self.path)
    }

    /// An error that gives the place and the value of a cell, followed by `complaint`.
    pub fn cell_error(&self, row: usize, col: usize, complaint: &str) -> Error {
        let cell = self.row(row)[col];
        let value = match self.word(cell) {
            Some("") => "empty".to_owned(),
            Some(word) => quoted(word),
            None => cell.to_string(),
        };
        let line = self.lines.get(row).copied();
        let place = match line {
            Some(_) => self.title(col),
            None => format!("entry ({}, {})", row + 1, self.column(col).number),
        };
        let may_be_name = row == 0 && self.lacks_header() && cell.is_nan();
        let remedy = if may_be_name { "; if this line is a header, pass --header" } else { "" };
        Fault { line, cause: format!("{place} is {value}{complaint}{remedy}").into() }
            .of(&self.path)
    }

    /// Refuses decimal marks that can be read in two ways, outside the sorted columns `skipped`.
    pub fn check_decimal_marks(&self, skipped: &[usize]) -> Result<(), Error> {
        let used =
            self.columns.iter().enumerate().filter(|(col, _)| !contains_sorted(skipped, *col));
        check_decimal_marks(used.map(|(_, column)| &column.marks))
            .map_err(|fault| fault.of(&self.path))
    }

    /// The empty rows above the last row.
    pub fn inner_gaps(&self) -> &[usize] {
        &self.gaps[..self.gaps.partition_point(|&gap| gap < self.last_line)]
    }

    /// Makes a row of empty cells of each of those, as far as the rows were read.
    pub fn fill_gaps(&mut self) -> Result<(), Error> {
        let inner = self.inner_gaps().len();
        if inner > 0 {
            let read = self.gaps.partition_point(|gap| Some(gap) < self.lines.last());
            let mut lines = [&self.lines, &self.gaps[..read]].concat();
            lines.sort_unstable();
            let empty = word_cell(self.words.len());
            let cell = |row: usize, col: usize| {
                self.lines.binary_search(&lines[row]).map_or(empty, |row| self.row(row)[col])
            };
            let cells =
                gather(lines.len(), self.width(), cell).map_err(|error| self.error(error))?;
            self.words.push(String::new());
            (self.matrix, self.finite) = (Matrix::Dense(cells), false);
            (self.rows_in_file, self.lines, self.last_line) = (self.rows_in_file + inner, lines, 0);
        }
        Ok(())
    }

    /// Whether a row was made by [`Self::fill_gaps`].
    pub fn is_gap(&self, row: usize) -> bool {
        self.lines.get(row).is_some_and(|&line| contains_sorted(&self.gaps, line))
    }

    /// Other cells of the same rows.
    fn beside(&self, matrix: Dense, columns: Vec<Column>) -> Self {
        Self {
            path: self.path.clone(),
            finite: self.finite,
            rows_in_file: self.rows_in_file,
            columns,
            lines: self.lines.clone(),
            gaps: self.gaps.clone(),
            words: self.words.clone(),
            missing: self.missing.clone(),
            unread: self.unread.clone(),
            ..Self::new(Matrix::Dense(matrix))
        }
    }

    /// A dense copy of some distinct columns.
    pub fn select(&self, cols: &[usize]) -> Result<Self, sr_operator::Error> {
        let matrix = match &self.matrix {
            Matrix::Dense(matrix) => {
                gather(self.matrix.shape().0, cols.len(), |row, at| matrix.row(row)[cols[at]])?
            }
            &Matrix::Sparse { rows, ref entries, .. } => {
                let entries = entries.iter().filter_map(|&(row, col, value)| {
                    Some((row, cols.iter().position(|&c| c == col as usize)? as u32, value))
                });
                Matrix::Sparse { rows, cols: cols.len(), entries: entries.collect() }
                    .into_dense()?
            }
        };
        Ok(self.beside(matrix, cols.iter().map(|&col| self.column(col)).collect()))
    }

    /// The labels of a LIBSVM file, as a column.
    pub fn take_labels(&mut self) -> Option<Self> {
        self.labels.take().map(|labels| self.beside(labels, Vec::new()))
    }

    /// The first `rows` rows, which must be all finite numbers.
    pub fn into_numbers(self, rows: usize) -> Result<Matrix, Error> {
        self.check_decimal_marks(&[])?;
        if self.matrix.shape().0 < rows {
            self.check_unread()?;
        }
        for row in (0..rows.min(self.matrix.shape().0)).take_while(|_| !self.finite) {
            if let Some(col) = self.row(row).iter().position(|cell| !cell.is_finite()) {
                return Err(self.cell_error(row, col, NOT_FINITE));
            }
        }
        self.matrix.first_rows(rows).map_err(|error| Fault::from(error).of(&self.path))
    }
}

pub(crate) const NO_ROWS: &str =
    "the table has no rows of data; check that the whole file was saved";

/// The complaint about a cell that should be a number and is not.
pub(crate) const NOT_FINITE: &str = "; every entry must be a finite number, such as -1.5 or 2e-3";

/// Whether a sorted list has `col`.
pub(crate) fn contains_sorted(sorted: &[usize], col: usize) -> bool {
    sorted.binary_search(&col).is_ok()
}
