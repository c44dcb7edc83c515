//! Reads matrices, vectors and data sets from delimited text, LIBSVM, Matrix Market, MATLAB, IDX and NumPy
//! `.npy` and `.npz` files, gzipped or not, and writes results as `.npy`, CSV or Matrix Market.
//!
//! The format is recognised from the contents, not the name. The path `-` is standard input, and
//! `a.npz:name` or `a.mat:name` is one array of a file that has several.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("b.mtx");
//! std::fs::write(&path, "%%MatrixMarket matrix array real general\n2 1\n1.5\n-3\n")?;
//! assert_eq!(sr_io::read_vector(&path)?, [1.5, -3.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_debug_implementations)]

mod blocks;
mod bundle;
mod cell;
mod dataset;
mod dialect;
mod error;
mod format;
mod frame;
mod in_memory;
mod levels;
mod matrix;
mod read;
mod source;
mod table;
mod text;
mod write;

// The crates whose types appear in this one's API.
pub use sr_operator as operator;

pub use bundle::{Bundle, write_bundle};
pub use dataset::{
    Dataset, Schema, Selection, dataset_from, features_from, held_out_from, match_columns,
    read_dataset, read_held_out,
};
pub use dialect::{DecimalMark, Delimiter, Dialect};
pub use error::{Cause, Error};
pub use in_memory::{Cells, Origin, Table};
pub use levels::{Label, Levels};
pub use matrix::{MAX_SIDE, Matrix};
pub use read::{Contents, read_columns, read_matrix, read_matrix_of, read_text, read_vector};
pub use source::file_of;
pub use write::{Destination, Output, write_csv, write_texts};
