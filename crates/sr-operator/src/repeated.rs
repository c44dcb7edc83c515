//! One operator on several vectors, as if they were one.

use crate::{ApplyError, Operator, Precision, Transpose};

/// A block-diagonal matrix with this many copies of an operator.
#[derive(Debug)]
pub struct Repeated<A>(pub A, pub usize);

impl<A: Operator> Operator for Repeated<A> {
    fn shape(&self) -> (usize, usize) {
        (self.1 * self.0.shape().0, self.1 * self.0.shape().1)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply(x, y)
    }

    fn cost(&self) -> usize {
        self.0.cost()
    }

    fn precision(&self) -> Precision {
        self.0.precision()
    }
}

impl<A: Transpose> Transpose for Repeated<A> {
    fn descend(
        &self,
        x: &[f64],
        image: &mut [f64],
        misfit: &mut [f64],
        descent: &mut [f64],
    ) -> Result<(), ApplyError> {
        self.0.descend(x, image, misfit, descent)
    }

    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply_transpose(x, y)
    }
}
