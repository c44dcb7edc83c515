//! A dense rectangular matrix.

use std::ops::{Deref, Range};

use faer::{Accum, MatMut, MatRef};

use crate::buffer::Buffer;
use crate::operator::block_width;
use crate::parallel::{Outputs, Scratch, parts, stretch};
use crate::strip::{Piece, Product};
use crate::{ApplyError, Error, Operator, Transpose, gemm};

/// From this many vectors on, a product is a matrix multiplication.
const WIDE: usize = 16;

/// A dense matrix, stored by rows. It owns its entries, or borrows them.
#[derive(Debug)]
pub struct Dense<S = Buffer> {
    rows: usize,
    cols: usize,
    data: S,
    scratch: Scratch,
}

impl Dense {
    /// Takes the entries row after row. All must be finite.
    pub fn new(rows: usize, cols: usize, data: Vec<f64>) -> Result<Self, Error> {
        Self::checked(rows, cols, data.into())
    }

    /// A matrix of zeros, to be filled through [`Self::entries_mut`].
    pub fn zeros(rows: usize, cols: usize) -> Result<Self, Error> {
        Error::check_shape(rows, cols)?;
        Ok(Self { rows, cols, data: Buffer::zeros(rows, cols)?, scratch: Scratch::default() })
    }

    /// Room for rows that may never be written.
    pub(crate) fn reserved(rows: usize, cols: usize) -> Result<Self, Error> {
        Error::check_shape(rows, cols)?;
        Ok(Self { rows, cols, data: Buffer::reserved(rows, cols)?, scratch: Scratch::default() })
    }

    /// The matrix with `entry(row, col)` in each place.
    pub fn from_fn(
        rows: usize,
        cols: usize,
        mut entry: impl FnMut(usize, usize) -> f64,
    ) -> Result<Self, Error> {
        let mut matrix = Self::zeros(rows, cols)?;
        for (row, values) in matrix.data.chunks_mut(cols).enumerate() {
            values.iter_mut().enumerate().for_each(|(col, value)| *value = entry(row, col));
        }
        matrix.check_finite()?;
        Ok(matrix)
    }

    /// The entries, row after row.
    pub fn entries_mut(&mut self) -> &mut [f64] {
        &mut self.data
    }

    /// Subtracts its mean from each column, and returns the means. A constant column becomes
    /// exactly zero.
    pub fn center(&mut self) -> Vec<f64> {
        let origin = self.row(0).to_vec();
        let mut means = vec![0.0; self.cols];
        for row in self.data.chunks(self.cols) {
            means.iter_mut().zip(row).zip(&origin).for_each(|((sum, x), first)| *sum += x - first);
        }
        means
            .iter_mut()
            .zip(&origin)
            .for_each(|(sum, first)| *sum = first + *sum / self.rows as f64);
        for row in self.data.chunks_mut(self.cols) {
            row.iter_mut().zip(&means).for_each(|(x, mean)| *x -= mean);
        }
        means
    }
}

impl<'a> Dense<&'a [f64]> {
    /// [`Dense::new`] for entries that stay where they are.
    pub fn borrowed(rows: usize, cols: usize, data: &'a [f64]) -> Result<Self, Error> {
        Self::checked(rows, cols, data)
    }
}

impl<S: Deref<Target = [f64]> + Sync> Dense<S> {
    fn checked(rows: usize, cols: usize, data: S) -> Result<Self, Error> {
        Error::check_shape(rows, cols)?;
        if rows.checked_mul(cols) != Some(data.len()) {
            return Err(Error::Length { rows, cols, len: data.len() });
        }
        let matrix = Self { rows, cols, data, scratch: Scratch::default() };
        matrix.check_finite()?;
        Ok(matrix)
    }

    /// Names the first entry that is NaN or infinite.
    pub fn check_finite(&self) -> Result<(), Error> {
        if crate::vector::largest(&self.data).is_finite() {
            return Ok(());
        }
        let check = |(i, &value): (usize, &f64)| {
            Error::check_finite(i / self.cols, i % self.cols, value).map(drop)
        };
        self.data.iter().enumerate().try_for_each(check)
    }

    /// The entries, row after row.
    pub fn entries(&self) -> &[f64] {
        &self.data
    }

    /// One row.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.data[row * self.cols..][..self.cols]
    }

    pub(crate) fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.data, self.rows, self.cols)
    }

    /// The product of the first `rows` rows, or of their transpose, with a block.
    pub(crate) fn product<const DIRECT: bool, const TRANSPOSED: bool>(
        &self,
        rows: usize,
        x: &[f64],
        y: &mut [f64],
    ) {
        let (x_len, y_len) = if DIRECT { (self.cols, rows) } else { (rows, self.cols) };
        let width = y.len() / y_len;
        if width >= WIDE {
            let matrix = self.view().subrows(0, rows);
            let (x, y) = (
                MatRef::from_column_major_slice(x, x_len, width),
                MatMut::from_column_major_slice_mut(y, y_len, width),
            );
            return gemm::multiply(
                y,
                Accum::Replace,
                if DIRECT { matrix } else { matrix.transpose() },
                x,
                1.0,
            );
        }
        let run = |inputs: Range<usize>, outputs: Range<usize>, y: Outputs| {
            let y_start = outputs.start;
            let (rows, cols) = if DIRECT { (outputs, inputs) } else { (inputs, outputs) };
            let (top, left, stride) = (rows.start, cols.start, self.cols);
            let piece = Piece {
                data: &self.data[top * stride + left..],
                stride,
                top,
                left,
                rows: rows.len(),
                cols: cols.len(),
            };
            Product::<f64, DIRECT, TRANSPOSED> { piece, x, x_len, y, y_start }.run();
        };
        let parts = parts(rows * self.cols);
        // Threads take whole rows where there are enough of them.
        if (rows >= 64 * parts) == DIRECT {
            y.fill(0.0);
            let start = |part| stretch(y_len, parts, part).start;
            Outputs::new(y, y_len).split(0..parts, &start, &|outputs, y| run(0..x_len, outputs, y));
        } else {
            let job = |part, y: &mut [f64]| {
                run(stretch(x_len, parts, part), 0..y_len, Outputs::new(y, y_len))
            };
            self.scratch.sum_parts(parts, y, job);
        }
    }
}

impl<S: Deref<Target = [f64]> + Sync> Operator for Dense<S> {
    fn shape(&self) -> (usize, usize) {
        (self.rows, self.cols)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        block_width(self.shape(), x, y)?;
        self.product::<true, false>(self.rows, x, y);
        Ok(())
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        (self.rows == self.cols).then(|| self.data.iter().step_by(self.cols + 1).copied().collect())
    }
}

impl<S: Deref<Target = [f64]> + Sync> Transpose for Dense<S> {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        block_width((self.cols, self.rows), x, y)?;
        self.product::<false, true>(self.rows, x, y);
        Ok(())
    }

    fn column_squares(&self) -> Option<Vec<f64>> {
        let (mut squares, parts) = (vec![0.0; self.cols], parts(self.data.len()));
        self.scratch.sum_parts(parts, &mut squares, |part, squares| {
            pulp::Arch::new().dispatch(|| {
                for row in stretch(self.rows, parts, part) {
                    squares.iter_mut().zip(self.row(row)).for_each(|(sum, x)| *sum += x * x);
                }
            })
        });
        Some(squares)
    }
}
