//! faer's sparse matrices as operators. They are read where they lie, on one thread.

use faer::sparse::linalg::matmul::{SparseDenseMatMul, sparse_dense_matmul};
use faer::sparse::{SparseColMat, SparseColMatRef, SparseRowMat, SparseRowMatRef};
use faer::{Accum, Index, MatMut, MatRef, Par};

use crate::operator::block_width;
use crate::{ApplyError, Error, Operator, Sparse, Transpose};

fn product(
    matrix: impl SparseDenseMatMul<f64>,
    (rows, cols): (usize, usize),
    x: &[f64],
    y: &mut [f64],
) -> Result<(), ApplyError> {
    let width = block_width((rows, cols), x, y)?;
    let x = MatRef::from_column_major_slice(x, cols, width);
    let y = MatMut::from_column_major_slice_mut(y, rows, width);
    sparse_dense_matmul(y, Accum::Replace, matrix, x, 1.0, Par::Seq);
    Ok(())
}

/// Visits each `(row, column, value)`. faer allows several entries in one place: the first of them is
/// visited with their sum, and the others with 0.
fn for_each_sum<I: Index>(
    matrix: SparseColMatRef<I, f64>,
    mut visit: impl FnMut(usize, usize, f64),
) {
    let mut sums = vec![0.0; matrix.nrows()];
    for col in 0..matrix.ncols() {
        let rows = || matrix.row_idx_of_col(col);
        rows().zip(matrix.val_of_col(col)).for_each(|(row, value)| sums[row] += value);
        rows().for_each(|row| visit(row, col, std::mem::take(&mut sums[row])));
    }
}

/// The squared norm of each column of a matrix in compressed columns.
fn column_squares<I: Index>(matrix: SparseColMatRef<I, f64>) -> Vec<f64> {
    let mut squares = vec![0.0; matrix.ncols()];
    for_each_sum(matrix, |_, col, value| squares[col] += value * value);
    squares
}

/// The squared norm of each column of a matrix in compressed rows.
fn column_squares_by_rows<I: Index>(matrix: SparseRowMatRef<I, f64>) -> Vec<f64> {
    let mut squares = vec![0.0; matrix.ncols()];
    for_each_sum(matrix.transpose(), |col, _, value| squares[col] += value * value);
    squares
}

macro_rules! operator {
    ($matrix:ty, $column_squares:ident) => {
        impl<I: Index> Operator for $matrix {
            fn shape(&self) -> (usize, usize) {
                (self.nrows(), self.ncols())
            }

            fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
                product(self.as_dyn(), (self.nrows(), self.ncols()), x, y)
            }

            fn cost(&self) -> usize {
                2 * self.val().len() + self.nrows()
            }

            fn diagonal(&self) -> Option<Vec<f64>> {
                let mut diagonal = vec![0.0; Error::check_square(Operator::shape(self)).ok()?];
                let entries = self.triplet_iter().filter(|entry| entry.row == entry.col);
                entries.for_each(|entry| diagonal[entry.row] += entry.val);
                Some(diagonal)
            }
        }

        impl<I: Index> Transpose for $matrix {
            fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
                product(self.transpose(), (self.ncols(), self.nrows()), x, y)
            }

            fn column_squares(&self) -> Option<Vec<f64>> {
                Some($column_squares(self.as_dyn()))
            }
        }

        /// A copy, whose products use every thread, and which has sparse factorisations.
        impl<I: Index> TryFrom<&$matrix> for Sparse {
            type Error = Error;

            fn try_from(matrix: &$matrix) -> Result<Self, Error> {
                let (rows, cols) = (matrix.nrows(), matrix.ncols());
                if u32::try_from(rows.max(cols)).is_err() {
                    let (name, value) = ("the longer side", rows.max(cols) as f64);
                    return Err(Error::Parameter { name, value, expected: "below 2^32" });
                }
                let entries = matrix.triplet_iter().map(|e| (e.row as u32, e.col as u32, *e.val));
                Self::new(rows, cols, entries.collect())
            }
        }
    };
}
operator!(SparseColMatRef<'_, I, f64>, column_squares);
operator!(SparseColMat<I, f64>, column_squares);
operator!(SparseRowMatRef<'_, I, f64>, column_squares_by_rows);
operator!(SparseRowMat<I, f64>, column_squares_by_rows);
