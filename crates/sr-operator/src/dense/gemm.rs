//! Matrix multiplication and small eigenproblems, by faer.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par, Side};

use crate::parallel::{Scratch, parts, stretch, stretches, threads};
use crate::{Dense, Error, Operator};

/// The threads for one of faer's routines that takes about this many operations.
pub(crate) fn parallelism(operations: usize) -> Par {
    if parts(operations / 128) > 1 { Par::rayon(0) } else { Par::Seq }
}

/// `out ← factor·left·right`, or that added to `out`, on every thread.
pub(crate) fn multiply(
    out: MatMut<f64>,
    accum: Accum,
    left: MatRef<f64>,
    right: MatRef<f64>,
    factor: f64,
) {
    // An entry in the cache costs a small part of one from memory.
    let cost = (out.nrows() * out.ncols()).saturating_mul(left.ncols()) / 32;
    halves(out, accum, left, right, factor, parts(cost));
}

fn halves(
    out: MatMut<f64>,
    accum: Accum,
    left: MatRef<f64>,
    right: MatRef<f64>,
    factor: f64,
    parts: usize,
) {
    if parts < 2 || out.nrows().max(out.ncols()) < 64 {
        matmul(out, accum, left, right, factor, Par::Seq);
    } else if out.nrows() < out.ncols() {
        halves(out.transpose_mut(), accum, right.transpose(), left.transpose(), factor, parts);
    } else {
        let middle = out.nrows() / 2;
        let ((top, bottom), (upper, lower)) =
            (out.split_at_row_mut(middle), left.split_at_row(middle));
        rayon::join(
            || halves(top, accum, upper, right, factor, parts / 2),
            || halves(bottom, accum, lower, right, factor, parts / 2),
        );
    }
}

impl Dense {
    /// `AᵀA + ridge·I`.
    pub fn gram(tall: MatRef<f64>, ridge: f64) -> Result<Self, Error> {
        let (rows, size) = tall.shape();
        let mut gram = Self::zeros(size, size)?;
        // Threads that each sum their own rows never wait for each other, but each needs a whole result.
        let parts = threads(rows * size).min(rows.div_ceil(4 * size));
        let par = if parts > 1 { Par::Seq } else { parallelism(rows * size * size) };
        Scratch::default().sum_parts(parts, gram.entries_mut(), |part, sum| {
            let (own, whole) =
                (tall.get(stretch(rows, parts, part), ..), BlockStructure::Rectangular);
            let (sum, lower) = (
                MatMut::from_column_major_slice_mut(sum, size, size),
                BlockStructure::TriangularLower,
            );
            triangular::matmul(
                sum,
                lower,
                Accum::Replace,
                own.transpose(),
                whole,
                own,
                whole,
                1.0,
                par,
            );
        });
        let entries = gram.entries_mut();
        for cols in stretches(0..size, 8) {
            for row in cols.start..size {
                for col in cols.start..cols.end.min(row) {
                    entries[row * size + col] = entries[col * size + row];
                }
            }
        }
        entries.iter_mut().step_by(size + 1).for_each(|entry| *entry += ridge);
        Ok(gram)
    }

    pub(crate) fn view_mut(&mut self) -> MatMut<'_, f64> {
        let (rows, cols) = self.shape();
        MatMut::from_row_major_slice_mut(self.entries_mut(), rows, cols)
    }

    /// The eigenvalues, ascending, and the eigenvectors, one to a row, of the symmetric matrix that
    /// has this one's lower triangle.
    pub fn symmetric_eigen(&self) -> Result<(Vec<f64>, Dense), Error> {
        let size = Error::check_square(self.shape())?;
        let eigen =
            self.view().self_adjoint_eigen(Side::Lower).map_err(|_| Error::NoEigenvalues)?;
        let values = eigen.S().column_vector().iter().copied().collect();
        Ok((values, Self::from_fn(size, size, |row, col| eigen.U()[(col, row)])?))
    }
}
