//! A kernel between two sets of samples.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatRef, Par};

use super::tile::Features;
use crate::operator::block_width;
use crate::parallel::{Outputs, parts, stretch};
use crate::symmetric::PanelMut;
use crate::{ApplyError, Dense, Error, Kernel, Operator};

/// Rows that are computed at a time.
const PANEL: usize = 192;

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
                let mut panel = vec![0.0; PANEL.min(span.len()) * cols];
                for first in (0..span.len()).step_by(PANEL) {
                    let rows = PANEL.min(span.len() - first);
                    let data = &mut panel[..rows * cols];
                    self.features.fill(
                        PanelMut { data, stride: cols, top: cols + span.start + first, rows },
                        cols,
                    );
                    let panel = MatRef::from_row_major_slice(data, rows, cols);
                    matmul(
                        y.matrix().subrows_mut(first, rows),
                        Accum::Replace,
                        panel,
                        x,
                        1.0,
                        Par::Seq,
                    );
                }
            },
        );
        Ok(())
    }
}
