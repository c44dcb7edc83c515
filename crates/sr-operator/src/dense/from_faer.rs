//! faer's dense matrices as operators. They are read where they lie, with any strides.

use faer::{Accum, Mat, MatMut, MatRef};

use super::gemm::multiply;
use crate::operator::block_width;
use crate::stored::Entries;
use crate::{ApplyError, Operator, Stored, Transpose};

fn product(matrix: MatRef<f64>, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
    let ((rows, cols), width) = (matrix.shape(), block_width(matrix.shape(), x, y)?);
    let x = MatRef::from_column_major_slice(x, cols, width);
    multiply(MatMut::from_column_major_slice_mut(y, rows, width), Accum::Replace, matrix, x, 1.0);
    Ok(())
}

macro_rules! operator {
    ($matrix:ty) => {
        impl Operator for $matrix {
            fn shape(&self) -> (usize, usize) {
                (self.nrows(), self.ncols())
            }

            fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
                product(self.as_dyn(), x, y)
            }

            fn diagonal(&self) -> Option<Vec<f64>> {
                let size = self.nrows();
                (size == self.ncols()).then(|| (0..size).map(|i| self[(i, i)]).collect())
            }

            fn stored(&self) -> Option<Stored<'_>> {
                let contiguous = self.row_stride() == 1 || self.col_stride() == 1;
                contiguous.then(|| Stored::new(Entries::Dense(self.as_dyn())))
            }

            fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
                let entries = indices.iter().flat_map(|&col| self.col(col).iter());
                out.iter_mut().zip(entries).for_each(|(out, &entry)| *out = entry);
                Ok(())
            }
        }

        impl Transpose for $matrix {
            fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
                product(self.transpose(), x, y)
            }

            fn column_squares(&self) -> Option<Vec<f64>> {
                Some(self.col_iter().map(|column| column.squared_norm_l2()).collect())
            }
        }
    };
}
operator!(MatRef<'_, f64>);
operator!(Mat<f64>);
