//! Reads a whole file as a matrix, a vector or text.

use std::path::Path;

use crate::error::Fault;
use crate::format::open;
use crate::frame::Hints;
use crate::source::Source;
use crate::{Error, Matrix, text};

/// What a file holds.
#[derive(Debug)]
pub struct Contents {
    /// The rows that were asked for. An array of more than two axes has the later ones flattened.
    pub matrix: Matrix,
    /// The rows in the whole file.
    pub rows_in_file: usize,
    /// Whether each row was an image: an array of two axes or more.
    pub images: bool,
}

/// Reads a matrix, or only its first `rows` rows. Every entry is finite.
///
/// A table must be all numbers below its header. A LIBSVM file gives its features.
pub fn read_matrix(path: &Path, rows: Option<usize>) -> Result<Contents, Error> {
    let rows = rows.unwrap_or(usize::MAX);
    let frame = open(path, rows, Hints::default())?;
    let (rows_in_file, images) = (frame.rows_in_file, frame.images);
    Ok(Contents { matrix: frame.into_numbers(rows)?, rows_in_file, images })
}

/// Reads a matrix of two columns, so that a line like `2,1` is no decimal.
pub fn read_pairs(path: &Path) -> Result<Vec<(f64, f64)>, Error> {
    let pairs = |matrix: Matrix| match matrix.shape().1 {
        2 => Ok(matrix.into_dense()?.entries().chunks(2).map(|row| (row[0], row[1])).collect()),
        cols => Err(Fault::from(format!(
            "a spectrum has two columns, eigenvalue and mass, but this has {cols}"
        ))),
    };
    let frame = open(path, usize::MAX, Hints { several_columns: true, ..Hints::default() })?;
    pairs(frame.into_numbers(usize::MAX)?).map_err(|fault| fault.of(path))
}

/// Reads a table of numbers as its columns, each with its name, which is empty if there is no header.
pub fn read_columns(path: &Path) -> Result<Vec<(String, Vec<f64>)>, Error> {
    let frame = open(path, usize::MAX, Hints::default())?;
    let names: Vec<String> = (0..frame.width()).map(|col| frame.column(col).name).collect();
    let matrix = frame
        .into_numbers(usize::MAX)?
        .into_dense()
        .map_err(|error| Fault::from(error).of(path))?;
    let column =
        |col: usize| matrix.entries()[col..].iter().step_by(names.len()).copied().collect();
    Ok(names.iter().enumerate().map(|(col, name)| (name.clone(), column(col))).collect())
}

/// Reads a text file, such as JSON.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let read = || Ok(text::decode(&Source::open(path)?.into_bytes()?).into_owned());
    read().map_err(|fault: Fault| fault.of(path))
}

/// Reads a single column or a single row. A LIBSVM file gives its labels.
pub fn read_vector(path: &Path) -> Result<Vec<f64>, Error> {
    let vector = |matrix: Matrix| match matrix.shape() {
        (1, _) | (_, 1) => Ok(matrix.into_dense()?.entries().to_vec()),
        (rows, cols) => Err(Fault::from(format!(
            "a vector is needed, but this is a {rows} x {cols} matrix; save one column of it"
        ))),
    };
    let mut frame = open(path, usize::MAX, Hints::default())?;
    let frame = frame.take_labels().unwrap_or(frame);
    vector(frame.into_numbers(usize::MAX)?).map_err(|fault| fault.of(path))
}
