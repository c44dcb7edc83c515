//! Reduces a tall design by QR to a small one with the same losses.

use sr_operator::faer::MatMut;
use sr_operator::{Dense, Precision, memory};

use crate::{Error, Problem};

/// With more columns, the reduction costs more than a probe's passes would.
const MOST_COLUMNS: usize = 2000;
/// A matrix with fewer entries is not reduced, since passes over it cost almost nothing.
const FEWEST_ENTRIES: usize = 1_000_000;

impl Problem<'_> {
    /// For a large dense design with at least four rows to a column, the equivalent problem that the triangular factor
    /// of `[J y]` gives. Every solution has the same loss and gradient in both. The factor comes from Householder
    /// reflections, which keep the small singular values.
    pub fn reduced(&self) -> Result<Option<Problem<'static>>, Error> {
        let ((rows, cols), targets) = (self.shape(), self.targets());
        let size = cols + targets.len();
        let entries = self.operator().stored().and_then(|stored| stored.dense());
        let is_plain = self.form().is_factored()
            && self.preconditioner.is_none()
            && self.operator().precision() == Precision::DOUBLE;
        let pays = rows >= 4 * size && size <= MOST_COLUMNS && rows * cols >= FEWEST_ENTRIES;
        let bytes = 8.0 * (size * (7 * size).max(4096) * rayon::current_num_threads()) as f64;
        let Some(entries) =
            entries.filter(|_| is_plain && pays && memory::check("the factor", bytes).is_ok())
        else {
            return Ok(None);
        };
        let factor =
            sr_operator::triangular_factor((rows, size), |span, mut block: MatMut<f64>| {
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
        let matrix = Dense::from_fn(size, cols, |row, col| factor[(row, col)])?;
        let targets = (cols..size).map(|col| factor.col_as_slice(col).to_vec()).collect();
        Problem::with_targets(targets, |target| Problem::design(matrix, target))?
            .with_ridge(self.ridge())
            .map(Some)
    }
}
