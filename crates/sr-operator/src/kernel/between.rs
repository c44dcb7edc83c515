//! A kernel between two sets of samples.

use std::fmt;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatRef, Par};

use super::tile::Features;
use crate::dense::band::{TILE, Tile};
use crate::operator::block_width;
use crate::parallel::{Outputs, parts, stretch, stretches};
use crate::{ApplyError, Dense, Error, Kernel, Operator};

/// The matrix `k(new sample, old sample)`, which maps coefficients to predictions. It is never
/// stored: each product computes it again, so give it wide blocks.
pub struct Between {
    /// The old samples, then the new.
    features: Features,
    old: usize,
}

impl Kernel {
    /// The kernel between each row of `new` and each row of `old`.
    pub fn between(self, new: &Dense, old: &Dense) -> Result<Between, Error> {
        let ((rows, cols), (old_rows, old_cols)) = (new.shape(), old.shape());
        if cols != old_cols {
            return Err(Error::Features { new: cols, old: old_cols });
        }
        let mut both = Dense::zeros(old_rows + rows, cols)?;
        let (first, second) = both.entries_mut().split_at_mut(old_rows * cols);
        first.copy_from_slice(old.entries());
        second.copy_from_slice(new.entries());
        Ok(Between { features: Features::new(self, both)?, old: old_rows })
    }
}

impl fmt::Debug for Between {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Between").field("shape", &self.shape()).finish_non_exhaustive()
    }
}

impl Operator for Between {
    fn shape(&self) -> (usize, usize) {
        (self.features.len() - self.old, self.old)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (rows, cols) = self.shape();
        let x = MatRef::from_column_major_slice(x, cols, block_width(self.shape(), x, y)?);
        let parts = parts(rows * cols);
        Outputs::new(y, rows).split(
            0..parts,
            &|part| stretch(rows, parts, part).start,
            &|span, mut y| {
                let mut data = vec![0.0; TILE.min(span.len()) * TILE];
                for rows in stretches(cols + span.start..cols + span.end, TILE) {
                    let mut y = y.matrix().subrows_mut(rows.start - cols - span.start, rows.len());
                    for cols in stretches(0..cols, TILE) {
                        let data = &mut data[..rows.len() * cols.len()];
                        self.features.compute(&mut Tile {
                            data,
                            stride: cols.len(),
                            rows: rows.clone(),
                            cols: cols.clone(),
                        });
                        let (tile, accum) = (
                            MatRef::from_row_major_slice(data, rows.len(), cols.len()),
                            if cols.start == 0 { Accum::Replace } else { Accum::Add },
                        );
                        matmul(
                            y.as_mut(),
                            accum,
                            tile,
                            x.subrows(cols.start, cols.len()),
                            1.0,
                            Par::Seq,
                        );
                    }
                }
            },
        );
        Ok(())
    }
}
