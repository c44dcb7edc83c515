//! A table that is already in memory, such as a data frame. It is treated as the same table in a file is.

use std::collections::HashMap;
use std::path::Path;

use crate::cell::{is_missing, number};
use crate::error::Fault;
use crate::frame::{Column, Frame, Hints, word_cell};
use crate::matrix::gather;
use crate::{Error, Matrix, format, table};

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

    /// Reads at least the first `rows` rows, or all if there are no more.
    pub(crate) fn open(self, rows: usize, hints: Hints) -> Result<Frame, Error> {
        match self {
            Self::File(path) => format::open(path, rows, hints),
            Self::Memory(table) => {
                let frame = table.frame(hints).map_err(|fault| fault.of(self.path()))?;
                Ok(Frame { path: self.path().to_owned(), ..frame })
            }
        }
    }
}

impl Table<'_> {
    fn frame(&self, hints: Hints) -> Result<Frame, Fault> {
        // A plain NaN is the first word's cell.
        let mut words = HashMap::from([("NaN", 0)]);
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
                    cells.push(std::borrow::Cow::Borrowed(*numbers));
                    columns.push(column);
                    continue;
                }
            };
            let read = |(text, line)| match number(text) {
                Some(value) => {
                    column.marks.record(line, text, true);
                    value
                }
                None => {
                    column.has_text |= !is_missing(text);
                    let next = words.len();
                    word_cell(*words.entry(text).or_insert(next))
                }
            };
            cells.push(texts.into_iter().zip(1..).map(read).collect());
            columns.push(column);
        }
        let rows = cells.first().map_or(0, |first| first.len());
        if rows == 0 || cells.iter().any(|column| column.len() != rows) {
            return Err("the table is empty, or its columns differ in length; give it rows".into());
        }
        let matrix = gather(rows, cells.len(), |row, col| match cells[col][row] {
            cell if cell.is_nan() && !columns[col].has_text => word_cell(0),
            cell => cell,
        })?;
        let mut list = vec![String::new(); words.len()];
        words.into_iter().for_each(|(word, index)| list[index] = word.into());
        let (finite, lines) = (matrix.check_finite().is_ok(), (1..=rows).collect());
        let frame = Frame::new(Matrix::Dense(matrix));
        table::without_index_or_margins(Frame { finite, columns, lines, words: list, ..frame })
    }
}
