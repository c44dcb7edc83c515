//! Cholesky's factorisation of a sparse matrix in its own order, which suits a narrow band.
//!
//! The factor fills each row from its first entry to the diagonal. That envelope needs no ordering and no indices.

use super::Price;
use super::cholesky::Solver;
use super::triangle::Triangle;
use crate::Error;
use crate::memory::Buffer;

/// The time of each entry of the factor, with a few solves, and of each multiplication that makes it. They are in the
/// units of `Operator::cost`.
const ENTRY: f64 = 150.0;
const MULTIPLICATION: f64 = 5.0;

/// The price for a matrix whose rows reach this far to the left of the diagonal.
pub(super) fn price(widths: impl Iterator<Item = usize>) -> Price {
    let add = |(fill, squares): (f64, f64), width: usize| {
        (fill + (width + 1) as f64, squares + (width as f64).powi(2))
    };
    let (fill, squares) = widths.fold((0.0, 0.0), add);
    Price {
        work: ENTRY * fill + MULTIPLICATION * 0.5 * squares,
        bytes: 28.0 * fill,
        is_known: true,
    }
}

/// The rows of the factor, end to end. Each ends with the inverse of its diagonal entry.
pub(super) struct Envelope {
    starts: Vec<usize>,
    entries: Buffer,
}

fn dot_of_ends(x: &[f64], y: &[f64]) -> f64 {
    let len = x.len().min(y.len());
    x[x.len() - len..].iter().zip(&y[y.len() - len..]).map(|(x, y)| x * y).sum()
}

impl Envelope {
    /// `None` if the matrix is not positive definite.
    pub fn factorise(matrix: &Triangle) -> Result<Option<Self>, Error> {
        let mut starts = Vec::with_capacity(matrix.size() + 1);
        starts.push(0);
        matrix.widths().for_each(|width| starts.push(starts[starts.len() - 1] + width + 1));
        let mut entries = Buffer::zeros(starts[matrix.size()], 1)?;
        let all = &mut entries[..];
        for (index, span) in starts.windows(2).enumerate() {
            let (above, row) = all[..span[1]].split_at_mut(span[0]);
            let ((places, diagonal), width) = (matrix.places(index), row.len() - 1);
            let first = index - width;
            places.for_each(|place| {
                row[matrix.indices[place] as usize - first] = matrix.values[place]
            });
            for (at, span) in starts[first..=index].windows(2).enumerate() {
                let (inverse, other) = (above[span[1] - 1], &above[span[0]..span[1] - 1]);
                row[at] = (row[at] - dot_of_ends(&row[..at], other)) * inverse;
            }
            let pivot = matrix.values[diagonal] - dot_of_ends(&row[..width], &row[..width]);
            if pivot.is_nan() || pivot <= 0.0 {
                return Ok(None);
            }
            row[width] = pivot.sqrt().recip();
        }
        Ok(Some(Self { starts, entries }))
    }
}

impl Solver for Envelope {
    fn solve(&self, block: &mut [f64]) {
        let (size, entries) = (self.starts.len() - 1, &self.entries[..]);
        let rows = || {
            self.starts
                .windows(2)
                .map(|span| (&entries[span[0]..span[1] - 1], entries[span[1] - 1]))
                .enumerate()
        };
        super::sparse::in_groups(block, size, self.cost(), |group| {
            for x in group.chunks_mut(size) {
                for (index, (row, inverse)) in rows() {
                    x[index] = (x[index] - dot_of_ends(row, &x[..index])) * inverse;
                }
                for (index, (row, inverse)) in rows().rev() {
                    x[index] *= inverse;
                    let known = x[index];
                    x[index - row.len()..index]
                        .iter_mut()
                        .zip(row)
                        .for_each(|(x, entry)| *x -= known * entry);
                }
            }
        })
    }

    fn cost(&self) -> usize {
        16 * self.entries.len()
    }
}
