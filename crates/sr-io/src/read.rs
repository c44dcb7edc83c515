//! Opens a file and hands it to the reader of its format.

use std::io::{BufReader, Cursor};
use std::path::Path;

use crate::error::Fault;
use crate::frame::{Frame, Hints};
use crate::source::{Source, split};

use crate::{Error, Matrix, idx, libsvm, market, npy, npz, table, text};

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

/// Reads at least the first `rows` rows, or all if there are no more.
pub(crate) fn open(path: &Path, rows: usize, hints: Hints) -> Result<Frame, Error> {
    let frame = read(path, rows, hints).map_err(|fault| fault.of(path))?;
    Ok(Frame { path: path.to_owned(), ..frame })
}

fn read(path: &Path, rows: usize, hints: Hints) -> Result<Frame, Fault> {
    let (file, name) = split(path);
    let mut source = Source::open(file)?;
    match source.head[..] {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => match source.plain_file() {
            Some(file) => npz::read(BufReader::new(file), name, rows),
            None => npz::read(Cursor::new(source.into_bytes()?), name, rows),
        },
        _ if name.is_some() => {
            Err("only an .npz archive has named arrays; drop the colon and the name"
                .to_owned()
                .into())
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
            npy::array(&mut source.input)?.read(source.input, rows)
        }
        [0, 0, 0x08..=0x0e, ..] => idx::read(source.input, rows),
        _ if text::decode(&source.head).contains(|c| c < '\u{8}') => {
            let message = "this is neither UTF-8 text nor IDX, .npy or .npz; save the data as CSV or .npy, compressed with gzip if at all";
            Err(message.to_owned().into())
        }
        _ => parse_text(&text::decode(&source.into_bytes()?), hints),
    }
}

fn parse_text(text: &str, hints: Hints) -> Result<Frame, Fault> {
    if text.trim_start().is_empty() {
        Err("the file is empty; save or copy it again".to_owned().into())
    } else if market::recognises(text) {
        market::read(text).map(Frame::new)
    } else if libsvm::recognises(text) {
        libsvm::read(text, hints.index_base)
    } else {
        table::read(text, hints)
    }
}
