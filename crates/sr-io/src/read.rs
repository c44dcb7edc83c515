//! Opens a file and hands it to the reader of its format.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use crate::error::Fault;
use crate::{Error, Matrix, idx, market, npy};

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
pub fn read_matrix(path: &Path, rows: Option<usize>) -> Result<Contents, Error> {
    locate(path, read(path, rows.unwrap_or(usize::MAX)))
}

/// Reads a single column or a single row.
pub fn read_vector(path: &Path) -> Result<Vec<f64>, Error> {
    let vector = |matrix: Matrix| match matrix.shape() {
        (1, _) | (_, 1) => Ok(matrix.into_dense()?.entries().to_vec()),
        (rows, cols) => Err(format!(
            "a vector is needed, but this is a {rows} x {cols} matrix; save one column of it"
        )
        .into()),
    };
    locate(path, read(path, usize::MAX).and_then(|contents| vector(contents.matrix)))
}

fn locate<T>(path: &Path, result: Result<T, Fault>) -> Result<T, Error> {
    result.map_err(|Fault { line, cause }| Error { path: path.to_owned(), line, cause })
}

/// The first bytes of a stream, and the whole stream.
fn peek(mut input: impl Read) -> std::io::Result<(Vec<u8>, impl BufRead)> {
    let mut head = Vec::new();
    input.by_ref().take(6).read_to_end(&mut head)?;
    Ok((head.clone(), BufReader::with_capacity(1 << 16, Cursor::new(head).chain(input))))
}

fn read(path: &Path, rows: usize) -> Result<Contents, Fault> {
    let (head, input) = peek(File::open(path)?)?;
    let input: Box<dyn Read> = match head[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        _ => Box::new(input),
    };
    let (head, mut input) = peek(input)?;
    let mut contents = match &head[..] {
        b"\x93NUMPY" => npy::read(input, rows)?,
        [0, 0, 0x08..=0x0e, ..] => idx::read(input, rows)?,
        _ => {
            let mut bytes = Vec::new();
            input.read_to_end(&mut bytes)?;
            let matrix = market::read(&encoding_rs::UTF_8.decode(&bytes).0)?;
            Contents { rows_in_file: matrix.shape().0, matrix, images: false }
        }
    };
    contents.matrix = contents.matrix.first_rows(rows)?;
    Ok(contents)
}
