//! A dense symmetric matrix that stores and reads one triangle.

use std::ops::Deref;

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::operator::block_width;
use crate::parallel::{Outputs, Scratch, parts};
use crate::strip::{Piece, Product};
use crate::{ApplyError, Dense, Error, Operator};

/// A dense symmetric matrix, held as `L + Lᵀ`.
///
/// `L` is the lower triangle with its diagonal halved. It is cut into panels of rows, each stored
/// by rows and as wide as its last row.
#[derive(Debug)]
pub struct Symmetric {
    size: usize,
    height: usize,
    /// Where each panel starts in `data`, and where the last one ends.
    offsets: Vec<usize>,
    data: Buffer,
    scratch: Scratch,
}

/// A panel being filled: rows `top..top + rows`, columns `0..top + rows`.
pub(crate) struct PanelMut<'a> {
    pub data: &'a mut [f64],
    pub stride: usize,
    pub top: usize,
    pub rows: usize,
}

/// Rows start on a cache line, and an odd number of lines apart, so that they do not evict each other.
fn stride(width: usize) -> usize {
    8 * (width.div_ceil(8) | 1)
}

/// The first row of the `part`-th of `parts` equal areas of a triangle.
pub(crate) fn equal_area_start(size: usize, parts: usize, part: usize) -> usize {
    let row = size as f64 * (part as f64 / parts as f64).sqrt();
    (row as usize).next_multiple_of(8).min(size)
}

impl Symmetric {
    /// Takes a matrix whose halves agree to six digits, and averages them.
    pub fn from_dense(matrix: &Dense<impl Deref<Target = [f64]> + Sync>) -> Result<Self, Error> {
        let size = Error::check_square(matrix.shape())?;
        let entries = matrix.entries();
        let roots: Vec<f64> = (0..size).map(|i| entries[i * size + i].abs().sqrt()).collect();
        Self::from_panels(size, |PanelMut { data, stride, top, rows }| {
            // A few columns at a time, so that the mirror entries are read along their rows.
            for left in (0..top + rows).step_by(8) {
                for row in top.max(left)..top + rows {
                    for col in left..(left + 8).min(row + 1) {
                        let (upper, lower) = (entries[col * size + row], entries[row * size + col]);
                        data[(row - top) * stride + col] =
                            Error::check_mirror(col, row, upper, lower, roots[row] * roots[col])?;
                    }
                }
            }
            Ok(())
        })
    }

    /// The matrix with `entry(row, col)` in each place with `col ≤ row`.
    pub fn from_fn(size: usize, entry: impl Fn(usize, usize) -> f64 + Sync) -> Result<Self, Error> {
        Self::from_panels(size, |PanelMut { data, stride, top, .. }| {
            for (row, values) in (top..).zip(data.chunks_mut(stride)) {
                for (col, value) in values[..=row].iter_mut().enumerate() {
                    *value = Error::check_finite(row, col, entry(row, col))?;
                }
            }
            Ok(())
        })
    }

    /// Has `fill` write each panel, in parallel. What it leaves right of the diagonal is discarded.
    pub(crate) fn from_panels(
        size: usize,
        fill: impl Fn(PanelMut) -> Result<(), Error> + Sync,
    ) -> Result<Self, Error> {
        Error::check_shape(size, size)?;
        // Tall panels suit matrix multiplication, and waste height/size of the storage.
        let height = (size / 16).clamp(8, 384).next_multiple_of(8);
        let shapes = || (0..size).step_by(height).map(|top| (top, height.min(size - top)));
        let mut offsets = vec![0];
        for (top, rows) in shapes() {
            offsets.push(offsets[offsets.len() - 1] + rows * stride(top + rows));
        }
        let mut data = Buffer::zeros(offsets[offsets.len() - 1], 1)?;

        let mut rest = &mut data[..];
        let mut panels = Vec::new();
        for (top, rows) in shapes() {
            let (data, after) = rest.split_at_mut(rows * stride(top + rows));
            panels.push(PanelMut { data, stride: stride(top + rows), top, rows });
            rest = after;
        }
        let finish = |PanelMut { data, stride, top, rows }: PanelMut| {
            let failure = fill(PanelMut { data, stride, top, rows }).err();
            for (row, values) in (top..).zip(data.chunks_mut(stride)) {
                values[row] *= 0.5;
                values[row + 1..].fill(0.0);
            }
            failure.map(|error| (top, error))
        };
        // The widest panels go first, so that the threads finish together.
        let panels = panels.into_iter().rev();
        let failure = if size < 128 {
            panels.filter_map(finish).min_by_key(|failure| failure.0)
        } else {
            panels.par_bridge().filter_map(finish).min_by_key(|failure| failure.0)
        };
        match failure {
            Some((_, error)) => Err(error),
            None => Ok(Self { size, height, offsets, data, scratch: Scratch::default() }),
        }
    }

    /// A row of `L`, up to the diagonal.
    fn row(&self, row: usize) -> &[f64] {
        &self.piece(row, row + 1).data[..=row]
    }

    /// The rows from `top` to the end of their panel, or to `end` if that comes first.
    fn piece(&self, top: usize, end: usize) -> Piece<'_> {
        let panel = top / self.height;
        let width = self.size.min((panel + 1) * self.height);
        let data = &self.data[self.offsets[panel] + top % self.height * stride(width)..];
        Piece { data, stride: stride(width), top, left: 0, rows: width.min(end) - top, cols: width }
    }
}

impl Operator for Symmetric {
    fn shape(&self) -> (usize, usize) {
        (self.size, self.size)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let parts = parts(self.cost() * block_width(self.shape(), x, y)?);
        let start = |part| equal_area_start(self.size, parts, part);
        self.scratch.sum_parts(parts, y, |part, y| {
            let (mut top, end) = (start(part), start(part + 1));
            while top < end {
                let (piece, y) = (self.piece(top, end), Outputs::new(y, self.size));
                Product::<true, true> { piece, x, x_len: self.size, y, y_start: 0 }.run();
                top += piece.rows;
            }
        });
        Ok(())
    }

    fn cost(&self) -> usize {
        self.size * (self.size + 1) / 2
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        Some((0..self.size).map(|i| 2.0 * self.row(i)[i]).collect())
    }

    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        out.par_chunks_mut(self.size).zip(indices).for_each(|(column, &index)| {
            column[..=index].copy_from_slice(self.row(index));
            column[index] *= 2.0;
            for top in (index - index % self.height..self.size).step_by(self.height) {
                let Piece { data, stride, rows, .. } = self.piece(top, self.size);
                (top.max(index + 1)..top + rows)
                    .for_each(|row| column[row] = data[(row - top) * stride + index]);
            }
        });
        Ok(())
    }
}
