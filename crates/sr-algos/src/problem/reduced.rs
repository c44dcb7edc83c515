//! Reduces a tall or a wide design by QR to a small one with the same losses.

use sr_operator::faer::MatMut;
use sr_operator::{Dense, Precision, memory};

use crate::{Error, Problem};

/// With a longer short side, the reduction costs more than a probe's passes would.
const LONGEST_SHORT_SIDE: usize = 2000;
/// A matrix with fewer entries is not reduced, since passes over it cost almost nothing.
const FEWEST_ENTRIES: usize = 1_000_000;

impl Problem<'_> {
    /// For a large dense design with one side at least four times the other, an equivalent small problem. Every method
    /// has the same losses and residuals in both. It comes from Householder reflections, which keep the small singular
    /// values.
    ///
    /// A tall design becomes the triangular factor of `[J y]`, which has the same unknowns. A wide one becomes a factor
    /// of `JJᵀ`, with one column of zeros in place of its null space.
    pub fn reduced(&self) -> Result<Option<Problem<'static>>, Error> {
        let ((rows, cols), targets) = (self.shape(), self.targets());
        let (long, size) = if rows < cols { (cols, rows) } else { (rows, cols + targets.len()) };
        let entries = self.operator().stored().and_then(|stored| stored.dense());
        let is_plain = self.form().is_factored()
            && self.preconditioner.is_none()
            && self.operator().precision() == Precision::DOUBLE;
        let pays = long >= 4 * size && size <= LONGEST_SHORT_SIDE && rows * cols >= FEWEST_ENTRIES;
        let bytes = 8.0 * (size * (7 * size).max(4096) * rayon::current_num_threads()) as f64;
        let Some(entries) =
            entries.filter(|_| is_plain && pays && memory::check("the factor", bytes).is_ok())
        else {
            return Ok(None);
        };
        let factor =
            sr_operator::triangular_factor((long, size), |span, mut block: MatMut<f64>| {
                if rows < cols {
                    return block.copy_from(entries.transpose().get(span, ..));
                }
                block.as_mut().get_mut(.., ..cols).copy_from(entries.get(span.clone(), ..));
                for (column, target) in block.get_mut(.., cols..).col_iter_mut().zip(targets) {
                    column
                        .iter_mut()
                        .zip(&target[span.clone()])
                        .for_each(|(to, &value)| *to = value);
                }
            });
        if !factor.is_all_finite() {
            return Ok(None);
        }
        let (matrix, targets) = if rows < cols {
            let entry = |row, col| if col < rows { factor[(col, row)] } else { 0.0 };
            (
                Dense::from_fn(rows, rows + 1, entry)?,
                targets.iter().map(|target| target[..rows].to_vec()).collect(),
            )
        } else {
            (
                Dense::from_fn(size, cols, |row, col| factor[(row, col)])?,
                (cols..size).map(|col| factor.col_as_slice(col).to_vec()).collect(),
            )
        };
        Problem::with_targets(targets, |target| Problem::design(matrix, target))?
            .with_ridge(self.ridge())
            .map(Some)
    }
}
