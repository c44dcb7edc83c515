//! A closure on one vector, as an operator.

use std::fmt;

use crate::operator::block_width;
use crate::{ApplyError, Operator, Transpose};

/// The operator whose product is a closure `|x, y|`. The closure is called once for each vector of a
/// block, and writes the image of `x` to `y`, which starts as zeros.
///
/// ```
/// use sr_operator::{FnOperator, Operator};
///
/// let reversal = FnOperator::new(3, 3, |x, y| (0..3).for_each(|i| y[i] = x[2 - i]));
///
/// let mut y = [0.0; 6];
/// reversal.apply(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &mut y)?;
/// assert_eq!(y, [3.0, 2.0, 1.0, 6.0, 5.0, 4.0]);
/// # Ok::<(), sr_operator::ApplyError>(())
/// ```
///
/// For a product that can fail, or to give the diagonal, implement [`Operator`] instead.
#[derive(Clone)]
pub struct FnOperator<F, G = ()> {
    shape: (usize, usize),
    cost: usize,
    product: F,
    transpose: G,
}

impl<F: Fn(&[f64], &mut [f64])> FnOperator<F> {
    /// A map from `cols` numbers to `rows` numbers.
    pub fn new(rows: usize, cols: usize, product: F) -> Self {
        Self { shape: (rows, cols), cost: rows.saturating_mul(cols), product, transpose: () }
    }

    /// Adds the product with the transpose, which least squares needs.
    pub fn with_transpose<G: Fn(&[f64], &mut [f64])>(self, transpose: G) -> FnOperator<F, G> {
        FnOperator { shape: self.shape, cost: self.cost, product: self.product, transpose }
    }
}

impl<F, G> FnOperator<F, G> {
    /// Sets [`Operator::cost`], which is otherwise that of a dense matrix.
    pub fn with_cost(self, cost: usize) -> Self {
        Self { cost, ..self }
    }
}

fn apply_to_each(
    product: &impl Fn(&[f64], &mut [f64]),
    (rows, cols): (usize, usize),
    x: &[f64],
    y: &mut [f64],
) -> Result<(), ApplyError> {
    block_width((rows, cols), x, y)?;
    for (x, y) in x.chunks(cols).zip(y.chunks_mut(rows)) {
        y.fill(0.0);
        product(x, y);
    }
    Ok(())
}

impl<F: Fn(&[f64], &mut [f64]), G> Operator for FnOperator<F, G> {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        apply_to_each(&self.product, self.shape, x, y)
    }

    fn cost(&self) -> usize {
        self.cost
    }
}

impl<F: Fn(&[f64], &mut [f64]), G: Fn(&[f64], &mut [f64])> Transpose for FnOperator<F, G> {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        apply_to_each(&self.transpose, (self.shape.1, self.shape.0), x, y)
    }
}

impl<F, G> fmt::Debug for FnOperator<F, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FnOperator").field("shape", &self.shape).finish_non_exhaustive()
    }
}
