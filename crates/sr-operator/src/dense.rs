//! Dense matrices: the rectangular one, and in the folder the symmetric ones and the loops that they share.

pub(crate) mod band;
mod dispatch;
mod from_faer;
pub(crate) mod gemm;
mod in_place;
pub(crate) mod piece;
mod strip;
mod subspace;
mod symmetric;
mod thin;
mod wide;

use std::ops::{Deref, Range};

use faer::{Accum, MatMut, MatRef};

pub use self::band::Float;
use self::piece::{Piece, Product};
pub use self::subspace::Subspace;
pub use self::symmetric::Symmetric;
use crate::memory::Buffer;
use crate::operator::{block_width, descend_in_turn};
use crate::parallel::{Outputs, Scratch, parts, stretch, stretches};
use crate::stored::Entries;
use crate::vector::add_scaled;
use crate::{ApplyError, Error, Operator, Stored, Transpose};

/// From this many vectors on, a product is a matrix multiplication.
const WIDE: usize = 16;
/// The matrix entries that stay in a core's own cache between two uses. `LOCAL` is the most entries of their product
/// that are kept beside them.
const CACHED: usize = 1 << 15;
const LOCAL: usize = 1 << 11;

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
    pub fn reserved(rows: usize, cols: usize) -> Result<Self, Error> {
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

    /// A copy, if there is memory for one.
    pub fn try_clone(&self) -> Result<Self, Error> {
        let mut copy = Self::zeros(self.rows, self.cols)?;
        copy.data.copy_from_slice(&self.data);
        Ok(copy)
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

    /// [`Transpose::descend`] for `width` vectors, on as many of the first rows as `misfit` has. It does nothing,
    /// and returns false, where two passes are as fast.
    fn descend_in_one_pass(
        &self,
        width: usize,
        x: &[f64],
        misfit: &mut [f64],
        descent: &mut [f64],
    ) -> bool {
        let (rows, height) =
            (misfit.len() / width.max(1), (CACHED / self.cols).min(LOCAL / width.max(1)));
        if height < 8 || width >= WIDE || rows * self.cols < 4 * CACHED {
            return false;
        }
        let (parts, misfit) =
            (parts(rows * self.cols), MatMut::from_column_major_slice_mut(misfit, rows, width));
        self.scratch.with(parts * x.len(), |sums| {
            self.descend_rows(0, height - height % 8, x, misfit, sums);
            descent.fill(0.0);
            sums.chunks(x.len()).for_each(|sum| add_scaled(descent, 1.0, sum));
        });
        true
    }

    /// [`Transpose::descend`] for the rows from `top` on, `height` at a time. `sums` has room for the
    /// descents of one or more parts, which share the rows.
    fn descend_rows(
        &self,
        top: usize,
        height: usize,
        x: &[f64],
        mut misfit: MatMut<f64>,
        sums: &mut [f64],
    ) {
        let (cols, parts) = (self.cols, sums.len() / x.len());
        if parts > 1 {
            let middle = misfit.nrows() * (parts / 2) / parts;
            let ((upper, lower), (first, second)) =
                (misfit.split_at_row_mut(middle), sums.split_at_mut(parts / 2 * x.len()));
            rayon::join(
                || self.descend_rows(top, height, x, upper, first),
                || self.descend_rows(top + middle, height, x, lower, second),
            );
            return;
        }
        sums.fill(0.0);
        let mut local = [0.0; LOCAL];
        for span in stretches(0..misfit.nrows(), height) {
            let (rows, data) = (span.len(), &self.data[(top + span.start) * cols..]);
            let (piece, local) = (
                Piece { data, stride: cols, top: 0, left: 0, rows, cols },
                &mut local[..rows * misfit.ncols()],
            );
            local.fill(0.0);
            Product::<f64, true, false> {
                piece,
                x,
                x_len: cols,
                y: Outputs::new(local, rows),
                y_start: 0,
            }
            .run();
            for (images, misfit) in
                local.chunks_mut(rows).zip(misfit.as_mut().get_mut(span, ..).col_iter_mut())
            {
                for (image, misfit) in images.iter_mut().zip(misfit.iter_mut()) {
                    *misfit -= *image;
                    *image = *misfit;
                }
            }
            Product::<f64, false, true> {
                piece,
                x: local,
                x_len: rows,
                y: Outputs::new(sums, cols),
                y_start: 0,
            }
            .run();
        }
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

    fn stored(&self) -> Option<Stored<'_>> {
        Some(Stored::new(Entries::Dense(self.view())))
    }

    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        for (row, entries) in self.data.chunks(self.cols).enumerate() {
            indices
                .iter()
                .enumerate()
                .for_each(|(i, &col)| out[i * self.rows + row] = entries[col]);
        }
        Ok(())
    }
}

impl<S: Deref<Target = [f64]> + Sync> Transpose for Dense<S> {
    fn descend(
        &self,
        x: &[f64],
        image: &mut [f64],
        misfit: &mut [f64],
        descent: &mut [f64],
    ) -> Result<(), ApplyError> {
        let width = block_width(self.shape(), x, misfit)?;
        match descent.len() == x.len() && self.descend_in_one_pass(width, x, misfit, descent) {
            true => Ok(()),
            false => descend_in_turn(self, x, image, misfit, descent),
        }
    }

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
