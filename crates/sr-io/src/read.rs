//! Reads a whole file as a matrix, a vector or text.

use std::path::Path;

use crate::error::Fault;
use crate::frame::{Frame, Hints};
use crate::source::Source;
use crate::{Dialect, Error, Matrix, Origin, text};

/// What a file holds.
#[derive(Debug)]
pub struct Contents {
    /// The rows that were asked for. An array of more than two axes has the later ones flattened.
    pub matrix: Matrix,
    /// The rows in the whole file.
    pub rows_in_file: usize,
    /// Whether each row was an image: an array of two axes or more.
    pub images: bool,
    /// A short line for each choice that was made for the user.
    pub notes: Vec<String>,
}

impl Contents {
    /// `expected` is the number of rows that the file should have, if that is known.
    fn new(mut frame: Frame, rows: usize, expected: Option<usize>) -> Result<Self, Error> {
        frame.settle(expected)?;
        let (rows_in_file, images, notes) =
            (frame.rows_in_file, frame.images, std::mem::take(&mut frame.notes));
        Ok(Self { matrix: frame.into_numbers(rows)?, rows_in_file, images, notes })
    }
}

impl Dialect {
    /// [`read_matrix`] for a file in this dialect.
    pub fn read_matrix(&self, path: &Path, rows: Option<usize>) -> Result<Contents, Error> {
        let rows = rows.unwrap_or(usize::MAX);
        let hints = Hints { rows: rows.max(1), counts_rows: true, ..Hints::new(self) };
        Contents::new(Origin::File(path).open(hints)?, rows, None)
    }

    /// Reads a matrix of two columns, so that a line like `2,1` is no decimal. The notes on how it was read come with it.
    #[allow(clippy::type_complexity, reason = "a list and its notes")]
    pub fn read_pairs(&self, path: &Path) -> Result<(Vec<(f64, f64)>, Vec<String>), Error> {
        let pairs = |matrix: Matrix| match matrix.shape().1 {
            2 => Ok(matrix.into_dense()?.entries().chunks(2).map(|row| (row[0], row[1])).collect()),
            cols => Err(Fault::from(format!(
                "a spectrum has two columns, eigenvalue and mass, but this has {cols}"
            ))),
        };
        let frame = Origin::File(path).open(Hints { several_columns: true, ..Hints::new(self) })?;
        let Contents { matrix, notes, .. } = Contents::new(frame, usize::MAX, None)?;
        Ok((pairs(matrix).map_err(|fault| fault.of(path))?, notes))
    }
}

/// Reads a matrix, or only its first `rows` rows. Every entry is finite.
///
/// A table must be all numbers below its header. A LIBSVM file gives its features.
pub fn read_matrix(path: &Path, rows: Option<usize>) -> Result<Contents, Error> {
    Dialect::default().read_matrix(path, rows)
}

/// Reads a matrix that should have this many rows, which settles whether a first row of numbers is a header.
pub fn read_matrix_of(path: &Path, rows: usize) -> Result<Contents, Error> {
    let frame =
        Origin::File(path).open(Hints { length: Some(rows), ..Hints::new(&Dialect::default()) })?;
    Contents::new(frame, usize::MAX, Some(rows))
}

/// Reads a table of numbers as its columns, each with its name, which is empty if there is no header.
pub fn read_columns(path: &Path) -> Result<Vec<(String, Vec<f64>)>, Error> {
    let mut frame = Origin::File(path).open(Hints::new(&Dialect::default()))?;
    frame.settle(None)?;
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
///
/// A first line `0` is a value, although pandas writes that header above a series with no name. Check the length, or
/// use [`Dialect::read_matrix`].
pub fn read_vector(path: &Path) -> Result<Vec<f64>, Error> {
    let vector = |matrix: Matrix| match matrix.shape() {
        (1, _) | (_, 1) => Ok(matrix.into_dense()?.entries().to_vec()),
        (rows, cols) => Err(Fault::from(format!(
            "a vector is needed, but this is a {rows} x {cols} matrix; save one column of it"
        ))),
    };
    let mut frame = Origin::File(path).open(Hints::new(&Dialect::default()))?;
    let frame = frame.take_labels().unwrap_or(frame);
    let expected = (frame.width() == 1).then_some(frame.rows_in_file);
    vector(Contents::new(frame, usize::MAX, expected)?.matrix).map_err(|fault| fault.of(path))
}
