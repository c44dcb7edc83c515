//! A product of two operators, and one operator on several vectors as if they were one.

use crate::operator::block_width;
use crate::parallel::Scratch;
use crate::{ApplyError, Operator, Precision, Transpose};

/// `A B`. The shapes must fit, or each product fails.
#[derive(Debug)]
pub struct Chain<A, B> {
    outer: A,
    inner: B,
    scratch: Scratch,
}

impl<A: Operator, B: Operator> Chain<A, B> {
    /// Applies `inner`, then `outer`.
    pub fn new(outer: A, inner: B) -> Self {
        Self { outer, inner, scratch: Scratch::default() }
    }
}

impl<A: Operator, B: Operator> Operator for Chain<A, B> {
    fn shape(&self) -> (usize, usize) {
        (self.outer.shape().0, self.inner.shape().1)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.scratch.with(self.inner.shape().0 * block_width(self.shape(), x, y)?, |between| {
            self.inner.apply(x, between)?;
            self.outer.apply(between, y)
        })
    }

    fn cost(&self) -> usize {
        self.outer.cost().saturating_add(self.inner.cost())
    }

    fn precision(&self) -> Precision {
        self.outer.precision().max(self.inner.precision())
    }
}

impl<A: Transpose, B: Transpose> Transpose for Chain<A, B> {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (rows, cols) = self.shape();
        self.scratch.with(self.inner.shape().0 * block_width((cols, rows), x, y)?, |between| {
            self.outer.apply_transpose(x, between)?;
            self.inner.apply_transpose(between, y)
        })
    }
}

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
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply_transpose(x, y)
    }
}
