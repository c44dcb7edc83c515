//! Matrices under sample weights, and designs with the means of their columns removed.

use rayon::prelude::*;

use crate::operator::{block_width, delegate};
use crate::parallel::Scratch;
use crate::stored::Entries;
use crate::vector::{self, dot};
use crate::{ApplyError, Dense, Error, Operator, Sparse, Transpose};

/// A sparse design with at most this many rows times columns is made dense to be centred, so that it can be factorised.
const SMALL: usize = 10_000_000;

/// [`vector::multiply`], if there are any `factors`.
fn multiply(block: &mut [f64], factors: Option<&[f64]>) {
    if let Some(factors) = factors {
        vector::multiply(block, factors);
    }
}

/// `diag(rows) · A · diag(cols)`.
#[derive(Debug)]
pub struct Scaled<A> {
    inner: A,
    rows: Option<Vec<f64>>,
    cols: Option<Vec<f64>>,
    scratch: Scratch,
}

impl<A: Operator> Scaled<A> {
    /// Takes a factor for each row, for each column, or for both.
    pub fn new(inner: A, rows: Option<&[f64]>, cols: Option<&[f64]>) -> Result<Self, Error> {
        let shape = inner.shape();
        for (factors, wanted) in [(rows, shape.0), (cols, shape.1)] {
            if let Some(len) = factors.map(<[f64]>::len).filter(|&len| len != wanted) {
                return Err(Error::Length { rows: wanted, cols: 1, len });
            }
        }
        let [rows, cols] = [rows, cols].map(|factors| factors.map(<[f64]>::to_vec));
        Ok(Self { inner, rows, cols, scratch: Scratch::default() })
    }
}

impl<A: Operator> Operator for Scaled<A> {
    delegate!(self, self.inner => shape, cost, precision);

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.scratch.with(x.len(), |scaled| {
            scaled.copy_from_slice(x);
            multiply(scaled, self.cols.as_deref());
            self.inner.apply(scaled, y).map(|()| multiply(y, self.rows.as_deref()))
        })
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        let mut diagonal = self.inner.diagonal()?;
        [&self.rows, &self.cols].iter().for_each(|side| multiply(&mut diagonal, side.as_deref()));
        Some(diagonal)
    }

    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        self.inner.columns(indices, out)?;
        multiply(out, self.rows.as_deref());
        for (column, &index) in out.chunks_mut(self.shape().0).zip(indices) {
            vector::scale(column, self.cols.as_ref().map_or(1.0, |cols| cols[index]));
        }
        Ok(())
    }
}

/// How the rows of a design are changed for a regression: each loses the means, and is then multiplied by the
/// root of its weight.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowChange<'a> {
    /// The mean of each column.
    pub means: Option<&'a [f64]>,
    /// The square root of each row's weight.
    pub roots: Option<&'a [f64]>,
}

impl RowChange<'_> {
    /// The mean of each column under these weights, which add up to more than 0. For a matrix that is stored, that of
    /// a constant column is exact.
    pub fn means(matrix: &dyn Transpose, weights: Option<&[f64]>) -> Result<Vec<f64>, ApplyError> {
        let (rows, cols) = matrix.shape();
        let total = weights.map_or(rows as f64, |weights| weights.iter().sum());
        let shares: Vec<f64> =
            (0..rows).map(|row| weights.map_or(1.0, |w| w[row]) / total).collect();
        let mut means = vec![0.0; cols];
        matrix.apply_transpose(&shares, &mut means)?;
        // A second pass adds the mean of what the first has left.
        let mut rest = vec![0.0; cols];
        match matrix.stored().map(|stored| stored.entries) {
            Some(Entries::Dense(entries)) => {
                for (row, share) in entries.row_iter().zip(&shares) {
                    for ((rest, x), mean) in rest.iter_mut().zip(row.iter()).zip(&means) {
                        *rest += share * (x - mean);
                    }
                }
            }
            Some(Entries::Sparse(entries)) => {
                let mut absent = vec![(rows, 1.0); cols];
                for (row, col, x) in entries.entries() {
                    let (col, share) = (col as usize, shares[row as usize]);
                    rest[col] += share * (x - means[col]);
                    absent[col] = (absent[col].0 - 1, absent[col].1 - share);
                }
                for col in (0..cols).filter(|&col| absent[col].0 > 0) {
                    rest[col] -= absent[col].1 * means[col];
                }
            }
            Some(Entries::Triangle(_)) | None => {}
        }
        Ok(means.iter().zip(rest).map(|(mean, rest)| mean + rest).collect())
    }

    /// The changed design. A stored one is copied, but a large sparse one is centred only in its products.
    pub fn apply<'a>(
        self,
        matrix: Box<dyn Transpose + 'a>,
    ) -> Result<Box<dyn Transpose + 'a>, Error> {
        let ((rows, cols), Self { means, roots }) = (matrix.shape(), self);
        if means.is_none() && roots.is_none() {
            return Ok(matrix);
        } else if let Some(old) = means.map(<[f64]>::len).filter(|&old| old != cols) {
            return Err(Error::Features { new: cols, old });
        }
        let mean = |col: usize| means.map_or(0.0, |means| means[col]);
        let root = |row: usize| roots.map_or(1.0, |roots| roots[row]);
        let dense = |entry: &(dyn Fn(usize, &mut [f64]) + Sync)| {
            let mut copy = Dense::zeros(rows, cols)?;
            copy.entries_mut().par_chunks_mut(cols).enumerate().for_each(|(row, out)| {
                entry(row, out);
                out.iter_mut().enumerate().for_each(|(col, x)| *x = (*x - mean(col)) * root(row));
            });
            Ok(Box::new(copy) as Box<dyn Transpose>)
        };
        let inner: Box<dyn Transpose + 'a> = match matrix.stored().map(|stored| stored.entries) {
            Some(Entries::Dense(entries)) => {
                return dense(&|row, out| {
                    out.iter_mut().zip(entries.row(row).iter()).for_each(|(out, x)| *out = *x)
                });
            }
            Some(Entries::Sparse(entries))
                if means.is_some() && rows.saturating_mul(cols) <= SMALL =>
            {
                return dense(&|row, out| entries.row(row).for_each(|(col, x)| out[col] = x));
            }
            Some(Entries::Sparse(entries)) if roots.is_some() => {
                let scaled =
                    entries.entries().map(|(row, col, x)| (row, col, x * root(row as usize)));
                Box::new(Sparse::new(rows, cols, scaled.collect())?)
            }
            _ if roots.is_some() => Box::new(Scaled::new(matrix, roots, None)?),
            _ => matrix,
        };
        Ok(match means {
            Some(means) => Box::new(Centred {
                inner,
                roots: (0..rows).map(root).collect(),
                means: means.to_vec(),
            }),
            None => inner,
        })
    }
}

impl<A: Transpose> Transpose for Scaled<A> {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.scratch.with(x.len(), |scaled| {
            scaled.copy_from_slice(x);
            multiply(scaled, self.rows.as_deref());
            self.inner.apply_transpose(scaled, y).map(|()| multiply(y, self.cols.as_deref()))
        })
    }
}

/// `A − roots · meansᵀ`.
struct Centred<A> {
    inner: A,
    roots: Vec<f64>,
    means: Vec<f64>,
}

/// Subtracts `out · (inward · x)` from the image of each vector `x`.
fn subtract_outer(out: &[f64], inward: &[f64], x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
    block_width((out.len(), inward.len()), x, y)?;
    for (x, y) in x.chunks(inward.len()).zip(y.chunks_mut(out.len())) {
        vector::add_scaled(y, -dot(inward, x), out);
    }
    Ok(())
}

impl<A: Transpose> Operator for Centred<A> {
    delegate!(self, self.inner => shape, cost, precision);

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.inner.apply(x, y)?;
        subtract_outer(&self.roots, &self.means, x, y)
    }
}

impl<A: Transpose> Transpose for Centred<A> {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.inner.apply_transpose(x, y)?;
        subtract_outer(&self.means, &self.roots, x, y)
    }

    fn column_squares(&self) -> Option<Vec<f64>> {
        let total = dot(&self.roots, &self.roots);
        // What is left of a constant column is rounding, which a preconditioner must not scale up.
        let square = |(whole, mean): (f64, &f64)| {
            Some(whole - total * mean * mean).filter(|&rest| rest > 1e-12 * whole).unwrap_or(whole)
        };
        Some(self.inner.column_squares()?.into_iter().zip(&self.means).map(square).collect())
    }
}
