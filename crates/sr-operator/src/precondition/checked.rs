//! Refuses a preconditioner that is not symmetric positive definite, judging only by the vectors that it is applied to
//! anyway.

use std::cell::{Cell, RefCell};

use crate::vector::{dot, norm};
use crate::{ApplyError, Error, Preconditioner};

/// The asymmetry that counts as rounding. It allows for an ill-conditioned solve inside `M⁻¹`.
const ASYMMETRY: f64 = 1e-3;
/// How many later vectors are compared with the first.
const COMPARISONS: usize = 8;
/// `M⁻¹` counts as singular if a vector's Rayleigh quotient is at most this share of the largest so far.
const SINGULAR: f64 = 1e-31;

/// A preconditioner that fails once its results show that it is not symmetric positive definite. That
/// takes no further application of it.
#[derive(Debug)]
pub struct Checked<M> {
    inner: M,
    /// The first vector and its image, scaled so that their dot product is 1.
    first: RefCell<Option<[Vec<f64>; 2]>>,
    compared: Cell<usize>,
    /// The largest `x·M⁻¹x / x·x` so far.
    largest: Cell<f64>,
}

impl<M: Preconditioner> Checked<M> {
    /// Wraps `inner`.
    pub fn new(inner: M) -> Self {
        Self { inner, first: RefCell::new(None), compared: Cell::new(0), largest: Cell::new(0.0) }
    }

    fn check(&self, x: &[f64], y: &[f64]) -> Result<(), Error> {
        let length = norm(x);
        // Outside this range, the squares underflow or overflow. A vector that is not finite is not the
        // preconditioner's fault.
        if !(1e-100..1e150).contains(&length) {
            return Ok(());
        }
        let energy = dot(x, y);
        let quotient = energy / length / length;
        if !(quotient > SINGULAR * self.largest.get() && quotient.is_finite()) {
            return Err(Error::PreconditionerNotDefinite { quotient });
        }
        self.largest.set(self.largest.get().max(quotient));
        let (mut first, root) = (self.first.borrow_mut(), energy.sqrt());
        match &*first {
            None => *first = Some([x, y].map(|v| v.iter().map(|entry| entry / root).collect())),
            Some([u, image]) if self.compared.get() < COMPARISONS => {
                self.compared.set(self.compared.get() + 1);
                let gap = (dot(u, y) - dot(x, image)).abs() / root;
                if gap > ASYMMETRY {
                    return Err(Error::PreconditionerNotSymmetric { gap });
                }
            }
            Some(_) => {}
        }
        Ok(())
    }
}

impl<M: Preconditioner> Preconditioner for Checked<M> {
    fn size(&self) -> usize {
        self.inner.size()
    }

    fn apply_inverse(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.inner.apply_inverse(x, y)?;
        let mut pairs = x.chunks(self.size()).zip(y.chunks(self.size()));
        Ok(pairs.try_for_each(|(x, y)| self.check(x, y))?)
    }

    fn cost(&self) -> usize {
        self.inner.cost()
    }
}
