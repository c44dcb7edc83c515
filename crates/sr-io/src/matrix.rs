//! A matrix as its file stores it.

use rayon::prelude::*;
use sr_operator::{Dense, Entry, Error, Float, Operator, Rounded, Sparse, Symmetric, Transpose};

use crate::Cause;

/// The most rows or columns that a file may claim.
pub const MAX_SIDE: u64 = 200_000_000;

/// Checks a number of rows or columns from a header.
pub(crate) fn check_side(claimed: u64) -> Result<usize, Cause> {
    if claimed > MAX_SIDE {
        return Err(format!("the header claims a side of {claimed}, but the limit is {MAX_SIDE}; check that the file is intact").into());
    }
    Ok(claimed as usize)
}

/// As [`Dense::from_fn`], but the entries need not be finite.
pub(crate) fn gather(
    rows: usize,
    cols: usize,
    entry: impl Fn(usize, usize) -> f64 + Sync,
) -> Result<Dense, Error> {
    by_rows(rows, cols, |row, values| {
        values.iter_mut().enumerate().for_each(|(col, value)| *value = entry(row, col))
    })
}

/// A matrix of zeros, each of whose rows `fill` has written. Threads share the rows of a large one.
pub(crate) fn by_rows(
    rows: usize,
    cols: usize,
    fill: impl Fn(usize, &mut [f64]) + Sync,
) -> Result<Dense, Error> {
    const SHARE: usize = 1 << 16;
    let mut matrix = Dense::zeros(rows, cols)?;
    let rows = matrix.entries_mut().par_chunks_mut(cols).with_min_len(SHARE / cols);
    rows.enumerate().for_each(|(row, values)| fill(row, values));
    Ok(matrix)
}

/// A dense matrix, or a list of entries.
#[derive(Debug)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Matrix {
    Dense(Dense),
    Sparse { rows: usize, cols: usize, entries: Vec<Entry> },
}

impl Matrix {
    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(matrix) => matrix.shape(),
            &Self::Sparse { rows, cols, .. } => (rows, cols),
        }
    }

    /// The matrix with its zeros filled in.
    pub fn into_dense(self) -> Result<Dense, Error> {
        match self {
            Self::Dense(matrix) => Ok(matrix),
            Self::Sparse { rows, cols, entries } => {
                let mut matrix = Dense::zeros(rows, cols)?;
                for (row, col, value) in entries {
                    matrix.entries_mut()[row as usize * cols + col as usize] += value;
                }
                Ok(matrix)
            }
        }
    }

    /// The operator for a design matrix.
    pub fn into_rectangular(self) -> Result<Box<dyn Transpose + Send + Sync>, Error> {
        Ok(match self {
            Self::Dense(matrix) => Box::new(matrix),
            Self::Sparse { rows, cols, entries } => Box::new(Sparse::new(rows, cols, entries)?),
        })
    }

    /// The operator for a Gram matrix or a Hessian, which must be symmetric.
    pub fn into_symmetric(self) -> Result<Box<dyn Operator + Send + Sync>, Error> {
        self.into_symmetric_as(Float::Double)
    }

    /// The same in either precision. A sparse matrix keeps its entries, and only counts as rounded.
    pub fn into_symmetric_as(self, float: Float) -> Result<Box<dyn Operator + Send + Sync>, Error> {
        Ok(match self {
            Self::Dense(matrix) => {
                Box::new(Symmetric::from_entries(matrix.shape(), matrix.entries(), float)?)
            }
            Self::Sparse { rows, cols, entries } => Box::new(Rounded(
                Sparse::new(rows, cols, entries)?.symmetrized()?,
                float.precision(),
            )),
        })
    }

    /// The first `count` rows, or all if there are no more.
    pub(crate) fn first_rows(self, count: usize) -> Result<Self, Error> {
        Ok(match self {
            _ if count >= self.shape().0 => self,
            Self::Dense(matrix) => {
                Self::Dense(gather(count, matrix.shape().1, |row, col| matrix.row(row)[col])?)
            }
            Self::Sparse { cols, mut entries, .. } => {
                entries.retain(|entry| (entry.0 as usize) < count);
                Self::Sparse { rows: count, cols, entries }
            }
        })
    }
}
