//! Reads matrices and vectors from IDX, NumPy `.npy` and Matrix Market files, gzipped or not,
//! and writes results as `.npy`, CSV or Matrix Market.
//!
//! The format is recognised from the contents, not the name.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("b.mtx");
//! std::fs::write(&path, "%%MatrixMarket matrix array real general\n2 1\n1.5\n-3\n")?;
//! assert_eq!(sr_io::read_vector(&path)?, [1.5, -3.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binary;
mod destination;
mod error;
mod idx;
mod market;
mod matrix;
mod npy;
mod read;
mod write;

pub use destination::Destination;
pub use error::{Cause, Error};
pub use matrix::{MAX_SIDE, Matrix};
pub use read::{Contents, read_matrix, read_vector};
pub use write::{Output, write_csv};
