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

impl Operator for Diagonal {
    fn shape(&self) -> (usize, usize) {
        (self.0.len(), self.0.len())
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        block_width(self.shape(), x, y)?;
        for (x, y) in x.chunks(self.0.len()).zip(y.chunks_mut(self.0.len())) {
            vector::fused([y], [x, &self.0], |_, [x, d]| ([d * x], []));
        }
        Ok(())
    }

    fn cost(&self) -> usize {
        self.0.len()
    }
}

impl Transpose for Diagonal {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.apply(x, y)
    }
}
