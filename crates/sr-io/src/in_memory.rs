//! A table that is already in memory, such as a data frame. It is treated as the same table in a file is.

use std::borrow::Cow;
use std::path::Path;

use crate::cell::Words;
use crate::error::Fault;
use crate::frame::{Column, Frame, Hints, Missing};
use crate::matrix::gather;
use crate::source::is_regular_file;
use crate::{Error, Matrix, format};

/// The cells of one column.
#[derive(Debug)]
pub enum Cells<'a> {
    /// NaN is missing.
    Numbers(&'a [f64]),
    /// Each is 0 or 1. They stay numbers, unless the training data had the levels `True` and `False`.
    Flags(&'a [f64]),
    /// Each is read as a cell of a file is: as a number, as missing, or as a level.
    Texts(Vec<String>),
    /// The same, except that numbers are levels too.
    Levels(Vec<String>),
}

/// Named columns of one length. A row's line in messages is its number, from 1.
#[derive(Debug)]
pub struct Table<'a> {
    /// What messages call it.
    pub name: String,
    /// Each column with its name, which may be empty.
    pub columns: Vec<(String, Cells<'a>)>,
}

/// Where some data are.
#[derive(Clone, Copy, Debug)]
pub enum Origin<'a> {
    /// In a file of any format.
    File(&'a Path),
    /// In memory.
    Memory(&'a Table<'a>),
}

impl<'a> Origin<'a> {
    pub(crate) fn path(self) -> &'a Path {
        match self {
            Self::File(path) => path,
            Self::Memory(table) => Path::new(&table.name),
        }
    }

    pub(crate) fn can_be_read_twice(self) -> bool {
        match self {
            Self::File(path) => is_regular_file(path),
            Self::Memory(_) => true,
        }
    }

    /// Reads at least the rows that `hints` asks for. Call [`Frame::settle`] before using them.
    pub(crate) fn open(self, hints: Hints) -> Result<Frame, Error> {
        let frame = match self {
            Self::File(path) => format::read(path, hints),
            Self::Memory(table) => table.frame(hints),
        };
        let frame = frame.map_err(|fault| fault.of(self.path()))?;
        let mut frame =
            Frame { path: self.path().to_owned(), missing: Missing::new(hints), ..frame };
        if frame.doubt().is_none() {
            frame.finish()?;
        }
        Ok(frame)
    }
}

impl Table<'_> {
    fn frame(&self, hints: Hints) -> Result<Frame, Fault> {
        let mut words = Words::default();
        let (mut columns, mut cells) = (Vec::new(), Vec::new());
        let has_flag_levels = hints.levels.iter().any(|level| ["True", "False"].contains(level));
        for ((name, given), place) in self.columns.iter().zip(1..) {
            let mut column =
                Column { number: place, name: name.trim().into(), ..Column::default() };
            column.is_categorical = matches!(given, Cells::Levels(_));
            let texts: Vec<&str> = match given {
                Cells::Texts(texts) | Cells::Levels(texts) => {
                    texts.iter().map(|text| text.trim()).collect()
                }
                Cells::Flags(flags) if has_flag_levels => {
                    flags.iter().map(|&flag| if flag == 0.0 { "False" } else { "True" }).collect()
                }
                Cells::Numbers(numbers) | Cells::Flags(numbers) => {
                    cells.push(Cow::Borrowed(*numbers));
                    columns.push(column);
                    continue;
                }
            };
            let read = |(text, line)| {
                let number = column.marks.read(text, line, hints.dialect.decimal, true);
                number.unwrap_or_else(|| words.cell(text))
            };
            cells.push(texts.into_iter().zip(1..).map(read).collect());
            columns.push(column);
        }
        let rows = cells.first().map_or(0, |first| first.len());
        if rows == 0 || cells.iter().any(|column| column.len() != rows) {
            return Err("the table is empty, or its columns differ in length; give it rows".into());
        }
        // A NaN from outside may carry any bits, which must not pass for a word.
        let matrix = gather(rows, cells.len(), |row, col| match &cells[col] {
            Cow::Borrowed(numbers) if numbers[row].is_nan() => f64::NAN,
            column => column[row],
        })?;
        let (finite, lines) = (matrix.check_finite().is_ok(), (1..=rows).collect());
        let frame = Frame::new(Matrix::Dense(matrix));
        Ok(Frame { finite, columns, lines, words: words.into_list(), ..frame })
    }
}
