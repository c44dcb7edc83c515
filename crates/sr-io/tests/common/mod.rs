//! Writes small files of each format, and reads them back.
#![allow(dead_code, reason = "each test file uses a part")]

pub mod matlab;
pub mod random;

use std::io::{Cursor, Write};
use std::path::PathBuf;

use sr_io::{Contents, Dataset, Dialect, Error, Matrix, Selection, read_dataset, read_matrix};
use sr_operator::Operator;

/// A temporary folder, whose path is left out of messages.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    pub fn plain<T>(&self, result: Result<T, Error>) -> Result<T, String> {
        result.map_err(|error| error.to_string().replace(self.path("").to_str().unwrap(), ""))
    }
}

pub fn read(bytes: impl AsRef<[u8]>, rows: Option<usize>) -> Result<Contents, String> {
    let folder = Folder::new();
    folder.plain(read_matrix(&folder.file("file", bytes), rows))
}

/// The dialect of the command's flags, with `=` before each value.
pub fn dialect(flags: &str) -> Dialect {
    let mut dialect = Dialect::default();
    for flag in flags.split_whitespace() {
        match flag.split_once('=').unwrap_or((flag, "")) {
            ("--header", _) => dialect.header = Some(true),
            ("--no-header", _) => dialect.header = Some(false),
            ("--delimiter", name) => dialect.delimiter = Some(name.parse().unwrap()),
            ("--skip-rows", lines) => dialect.skip_rows = lines.parse().unwrap(),
            ("--missing", words) => {
                dialect.missing = Some(words.split(',').map(Into::into).collect())
            }
            ("--decimal", mark) => dialect.decimal = Some(mark.parse().unwrap()),
            _ => panic!("{flag}"),
        }
    }
    dialect
}

pub fn read_with(bytes: impl AsRef<[u8]>, flags: &str) -> Result<Vec<Vec<f64>>, String> {
    let folder = Folder::new();
    folder.plain(dialect(flags).read_matrix(&folder.file("file", bytes), None)).map(rows_of)
}

/// Reads a data set, with a target file if `target` is not empty.
pub fn dataset(
    data: impl AsRef<[u8]>,
    target: impl AsRef<[u8]>,
    selection: Selection,
) -> Result<Dataset, String> {
    let folder = Folder::new();
    let target = (!target.as_ref().is_empty()).then(|| folder.file("target", target));
    folder.plain(read_dataset(&folder.file("file", data), &Selection { target, ..selection }))
}

/// Selects target columns, and ignores those written with a leading `-`.
pub fn columns(keys: &str) -> Selection {
    let keys = || keys.split_whitespace();
    Selection {
        target_columns: keys().filter(|key| !key.starts_with('-')).map(str::to_owned).collect(),
        ignore_columns: keys().filter_map(|key| key.strip_prefix('-')).map(str::to_owned).collect(),
        ..Selection::default()
    }
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, parts: &str) {
    let message = result.expect_err(parts);
    assert!(parts.split(" … ").all(|part| message.contains(part)), "{message}\nlacks {parts}");
}

pub fn cells(matrix: Matrix) -> Vec<Vec<f64>> {
    let matrix = matrix.into_dense().unwrap();
    matrix.entries().chunks(matrix.shape().1).map(<[f64]>::to_vec).collect()
}

pub fn rows_of(contents: Contents) -> Vec<Vec<f64>> {
    cells(contents.matrix)
}

#[track_caller]
pub fn dense(bytes: impl AsRef<[u8]>) -> Vec<Vec<f64>> {
    rows_of(read(bytes, None).unwrap())
}

pub fn market(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n{}\n", body.replace('|', "\n"))
}

pub fn npy(descr: &str, fortran: bool, shape: &str, body: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), body]
        .concat()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn floats(shape: &str, values: &[f64]) -> Vec<u8> {
    npy("<f8", false, shape, &Vec::from_iter(values.iter().flat_map(|x| x.to_le_bytes())))
}

pub fn integers(values: &[i32]) -> Vec<u8> {
    let bytes = Vec::from_iter(values.iter().flat_map(|x| x.to_le_bytes()));
    npy("<i4", false, &format!("{},", values.len()), &bytes)
}

/// The named `.npy` files of an archive.
pub type Arrays = Vec<(&'static str, Vec<u8>)>;

pub fn npz(arrays: &Arrays, compressed: bool) -> Vec<u8> {
    use zip::CompressionMethod::{Deflated, Stored};
    let options = zip::write::SimpleFileOptions::default().compression_method(if compressed {
        Deflated
    } else {
        Stored
    });
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The arrays that `scipy.sparse.save_npz` writes.
pub fn scipy(
    form: &str,
    shape: &[i32],
    data: Vec<u8>,
    indices: &[(&'static str, &[i32])],
) -> Arrays {
    let mut arrays = vec![
        ("format", npy("|S3", false, "", form.as_bytes())),
        ("shape", integers(shape)),
        ("data", data),
    ];
    arrays.extend(indices.iter().map(|(name, values)| (*name, integers(values))));
    arrays
}
