//! A diagonal matrix.

use crate::operator::block_width;
use crate::{ApplyError, Error, Operator, Transpose, vector};

/// A diagonal matrix.
#[derive(Clone, Debug)]
pub struct Diagonal(Vec<f64>);

impl Diagonal {
    /// Takes the diagonal, which must be finite and not empty.
    pub fn new(entries: Vec<f64>) -> Result<Self, Error> {
        Error::check_shape(entries.len(), entries.len())?;
        for (i, &value) in entries.iter().enumerate() {
            Error::check_finite(i, i, value)?;
        }
        Ok(Self(entries))
    }
}

/// `y ← diag(entries) x`, for a block.
pub(crate) fn multiply(entries: &[f64], x: &[f64], y: &mut [f64]) {
    for (x, y) in x.chunks(entries.len()).zip(y.chunks_mut(entries.len())) {
        vector::fused([y], [x, entries], |_, [x, d]| ([d * x], []));
    }
}

impl Operator for Diagonal {
    fn shape(&self) -> (usize, usize) {
        (self.0.len(), self.0.len())
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        block_width(self.shape(), x, y)?;
        multiply(&self.0, x, y);
        Ok(())
    }

    fn cost(&self) -> usize {
        self.0.len()
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        Some(self.0.clone())
    }
}

impl Transpose for Diagonal {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.apply(x, y)
    }
}
