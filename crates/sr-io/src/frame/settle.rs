//! The last steps in reading any file: its header, its missing values and its index.

use super::{Column, Frame, NO_ROWS};
use crate::cell::{is_missing, number, word_cell};
use crate::error::Fault;
use crate::matrix::gather;
use crate::{Delimiter, Error, Matrix};

/// How a table's file was split into a header and cells.
pub(crate) struct Heading {
    pub delimiter: Delimiter,
    /// The line of the header, if there is one.
    pub line: Option<usize>,
    pub doubt: Option<Doubt>,
}

/// A first row that was read as data, and may be the header.
pub(crate) struct Doubt {
    pub names: Vec<String>,
    /// What to say if nothing settles it. Without this, the row is the header.
    pub refusal: Option<String>,
}

impl Frame {
    pub fn doubt(&self) -> Option<&Doubt> {
        self.heading.as_ref()?.doubt.as_ref()
    }

    /// Decides about a doubtful first row. If the table must have a known number of `rows`, that decides.
    pub fn settle(&mut self, rows: Option<usize>) -> Result<(), Error> {
        let Some(Doubt { refusal, .. }) = self.doubt() else { return Ok(()) };
        let is_header = match (rows.and_then(|rows| self.rows_in_file.checked_sub(rows)), refusal) {
            (Some(0), _) => false,
            (Some(1), _) | (_, None) => true,
            (_, Some(refusal)) => {
                return Err(Fault::at(self.lines[0], refusal.as_str()).of(&self.path));
            }
        };
        if let Some(heading) = &mut self.heading
            && let Some(Doubt { names, .. }) = heading.doubt.take().filter(|_| is_header)
        {
            heading.line = Some(self.lines.remove(0));
            self.gaps.retain(|&gap| Some(gap) > heading.line);
            self.columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name);
            self.rows_in_file -= 1;
            let cells = gather(self.lines.len(), self.width(), |row, col| self.row(row + 1)[col]);
            self.matrix = Matrix::Dense(cells.map_err(|error| {
                if self.lines.is_empty() { self.error(NO_ROWS) } else { self.error(error) }
            })?);
        }
        self.finish()
    }

    /// Marks the missing cells, drops an index, and notes each choice. The header must not be in doubt.
    pub fn finish(&mut self) -> Result<(), Error> {
        if let Some(Heading { delimiter, line, .. }) = self.heading {
            let header =
                line.map_or("no header".into(), |line| format!("line {line} as the header"));
            let between = if self.width() > 1 {
                format!(", and {} between cells", delimiter.plural())
            } else {
                String::new()
            };
            self.notes.push(format!("read {header}{between}"));
        }
        if self.columns.iter().any(|column| column.marks.has_decimal_comma()) {
            self.notes.push("read commas as decimal marks".to_owned());
        }
        self.mark_missing();
        self.drop_index_and_margins().map_err(|error| self.error(error))
    }

    /// Finds which words are missing values, and which columns have others.
    fn mark_missing(&mut self) {
        let (width, Matrix::Dense(matrix)) = (self.width(), &mut self.matrix) else { return };
        let given = self.missing.words.as_deref();
        let is_given = |word: &String| {
            word.is_empty() || given.map_or(is_missing(word), |given| given.contains(word))
        };
        let mut marked: Vec<bool> = self.words.iter().map(is_given).collect();
        // Python's `None` is missing among numbers. Among texts it is a level like any other.
        let none = self
            .words
            .iter()
            .position(|word| word == "None")
            .filter(|_| given.is_none() && !self.missing.keeps_none)
            .map(|index| word_cell(index).to_bits());
        let mut add = |word: &str| {
            self.words.push(word.to_owned());
            marked.push(true);
            word_cell(marked.len() - 1)
        };
        for (word, value) in
            given.into_iter().flatten().filter_map(|word| Some((word, number(word)?)))
        {
            let cell = add(word);
            matrix
                .entries_mut()
                .iter_mut()
                .filter(|entry| **entry == value)
                .for_each(|entry| *entry = cell);
            self.finite = false;
        }
        let hole = none.map(|_| add("None"));
        self.missing.marked = marked;
        if self.finite || self.columns.is_empty() {
            return;
        }
        let is_text =
            |cell: f64| cell.is_nan() && Some(cell.to_bits()) != none && !self.missing.has(cell);
        for row in matrix.entries().chunks(width) {
            self.columns
                .iter_mut()
                .zip(row)
                .for_each(|(column, &cell)| column.has_text |= is_text(cell));
        }
        let Some(hole) = hole else { return };
        for row in matrix.entries_mut().chunks_mut(width) {
            for (column, cell) in self.columns.iter().zip(row) {
                if Some(cell.to_bits()) == none && !column.has_text && !column.is_categorical {
                    *cell = hole;
                }
            }
        }
    }

    /// Drops the unnamed columns with which pandas and R begin a table, and any that have neither name nor cells.
    fn drop_index_and_margins(&mut self) -> Result<(), sr_operator::Error> {
        let is_unnamed =
            |column: &Column| column.name.is_empty() || column.name.starts_with("Unnamed: ");
        let index = self.columns.iter().position(|column| !is_unnamed(column)).unwrap_or(0);
        let (mut kept, mut notes) = (Vec::new(), Vec::new());
        for (col, Column { name, number, .. }) in self.columns.iter().enumerate() {
            let is_empty = |row| self.word(self.row(row)[col]) == Some("");
            if name.is_empty() && (0..self.matrix.shape().0).all(is_empty) {
                notes.push(format!("ignored column {number}, which is empty"));
            } else if col < index || name.starts_with("Unnamed: 0") {
                notes.push(format!("ignored column {number}, an unnamed index"));
            } else {
                kept.push(col);
            }
        }
        if !kept.is_empty() && !notes.is_empty() {
            let Frame { matrix, columns, .. } = self.select(&kept)?;
            (self.matrix, self.columns) = (matrix, columns);
            self.notes.append(&mut notes);
        }
        Ok(())
    }
}
