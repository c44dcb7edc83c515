//! A symmetric matrix that is used in place, with no copy.

use super::WIDE;
use super::band::equal_area;
use super::piece::Piece;
use crate::operator::{block_width, delegate};
use crate::parallel::{Scratch, parts, stretches};
use crate::{ApplyError, Dense, Error, Operator, Stored, Symmetric, vector};

/// Rows that share a block on the diagonal, which is read whole.
const HEIGHT: usize = 32;

/// A square matrix, of which products read only the lower triangle.
struct Lower<'a> {
    matrix: Dense<&'a [f64]>,
    scratch: Scratch,
}

impl<'a> Dense<&'a [f64]> {
    /// The operator for a symmetric matrix. If its halves differ by more than rounding, it is that of
    /// [`Symmetric::from_dense`], and otherwise nothing is copied.
    pub fn into_symmetric(self) -> Result<Box<dyn Operator + Send + Sync + 'a>, Error> {
        let size = Error::check_square(self.shape())?;
        // Two products are much faster than comparing each entry with its mirror image, and on an
        // irregular vector they agree only if the halves do.
        let (x, [mut direct, mut mirrored]) =
            (vector::irregular(size), [(); 2].map(|()| vec![0.0; size]));
        self.product::<true, false>(size, &x, &mut direct);
        self.product::<false, true>(size, &x, &mut mirrored);
        let roots: Vec<f64> = (0..size).map(|i| self.row(i)[i].abs().sqrt()).collect();
        let rounding = 64.0 * f64::EPSILON * vector::norm(&roots);
        let symmetric = (0..size).all(|i| (direct[i] - mirrored[i]).abs() <= rounding * roots[i]);
        Ok(if symmetric {
            Box::new(Lower { matrix: self, scratch: Scratch::default() })
        } else {
            Box::new(Symmetric::from_dense(&self)?)
        })
    }
}

impl Operator for Lower<'_> {
    delegate!(self, self.matrix => shape, diagonal, stored);

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (size, width) = (self.shape().0, block_width(self.shape(), x, y)?);
        // With many vectors the arithmetic is the limit, and reading one triangle saves none of it.
        if width >= WIDE {
            return self.matrix.apply(x, y);
        }
        let parts = parts(self.cost() * width);
        self.scratch.sum_parts(parts, y, |part, y| {
            for rows in stretches(equal_area(&(0..size), parts, part), HEIGHT) {
                let (top, rows) = (rows.start, rows.len());
                let data = &self.matrix.entries()[top * size..];
                let piece = Piece { data, stride: size, top, left: 0, rows, cols: top };
                piece.add_product::<true, true>(size, x, y);
                let piece = Piece { data: &data[top..], left: top, cols: rows, ..piece };
                piece.add_product::<false, true>(size, x, y);
            }
        });
        Ok(())
    }

    fn cost(&self) -> usize {
        self.shape().0 * (self.shape().0 + 1) / 2
    }

    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        out.chunks_mut(self.shape().0)
            .zip(indices)
            .for_each(|(column, &index)| column.copy_from_slice(self.matrix.row(index)));
        Ok(())
    }
}
