//! Operators made from other operators.

use crate::operator::block_width;
use crate::parallel::Scratch;
use crate::vector::{add_scaled, scale};
use crate::{ApplyError, Error, Operator, Transpose};

fn check_ridge(value: f64) -> Result<f64, Error> {
    let valid = value >= 0.0 && value.is_finite();
    if valid {
        Ok(value)
    } else {
        Err(Error::Parameter { name: "ridge", value, expected: "finite and at least 0" })
    }
}

/// `A + ridge·I`.
#[derive(Debug)]
pub struct Shifted<A> {
    inner: A,
    ridge: f64,
}

impl<A: Operator> Shifted<A> {
    /// Needs a square operator and `ridge ≥ 0`.
    pub fn new(inner: A, ridge: f64) -> Result<Self, Error> {
        Error::check_square(inner.shape())?;
        Ok(Self { inner, ridge: check_ridge(ridge)? })
    }
}

impl<A: Operator> Operator for Shifted<A> {
    fn shape(&self) -> (usize, usize) {
        self.inner.shape()
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.inner.apply(x, y)?;
        add_scaled(y, self.ridge, x);
        Ok(())
    }

    fn cost(&self) -> usize {
        self.inner.cost()
    }
}

/// `J` stacked on `√ridge·I`. With zeros under the target, its least squares is ridge regression.
#[derive(Debug)]
pub struct Stacked<A> {
    inner: A,
    root: f64,
    scratch: Scratch,
}

impl<A: Transpose> Stacked<A> {
    /// Needs `ridge ≥ 0`.
    pub fn new(inner: A, ridge: f64) -> Result<Self, Error> {
        Ok(Self { inner, root: check_ridge(ridge)?.sqrt(), scratch: Scratch::default() })
    }
}

impl<A: Transpose> Operator for Stacked<A> {
    fn shape(&self) -> (usize, usize) {
        let (rows, cols) = self.inner.shape();
        (rows + cols, cols)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (rows, cols) = self.inner.shape();
        self.scratch.with(rows * block_width(self.shape(), x, y)?, |images| {
            self.inner.apply(x, images)?;
            for ((y, x), image) in
                y.chunks_mut(rows + cols).zip(x.chunks(cols)).zip(images.chunks(rows))
            {
                y[..rows].copy_from_slice(image);
                y[rows..].copy_from_slice(x);
                scale(&mut y[rows..], self.root);
            }
            Ok(())
        })
    }

    fn cost(&self) -> usize {
        self.inner.cost()
    }
}

impl<A: Transpose> Transpose for Stacked<A> {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (rows, cols) = self.inner.shape();
        self.scratch.with(rows * block_width((cols, rows + cols), x, y)?, |tops| {
            tops.chunks_mut(rows)
                .zip(x.chunks(rows + cols))
                .for_each(|(top, x)| top.copy_from_slice(&x[..rows]));
            self.inner.apply_transpose(tops, y)?;
            y.chunks_mut(cols)
                .zip(x.chunks(rows + cols))
                .for_each(|(y, x)| add_scaled(y, self.root, &x[rows..]));
            Ok(())
        })
    }
}

/// `A Aᵀ`, applied as two products and never formed.
#[derive(Debug)]
pub struct Outer<A> {
    inner: A,
    scratch: Scratch,
}

impl<A: Transpose> Outer<A> {
    /// Wraps `A`.
    pub fn new(inner: A) -> Self {
        Self { inner, scratch: Scratch::default() }
    }
}

impl<A: Transpose> Operator for Outer<A> {
    fn shape(&self) -> (usize, usize) {
        (self.inner.shape().0, self.inner.shape().0)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.scratch.with(self.inner.shape().1 * block_width(self.shape(), x, y)?, |between| {
            self.inner.apply_transpose(x, between)?;
            self.inner.apply(between, y)
        })
    }

    fn cost(&self) -> usize {
        self.inner.cost().saturating_mul(2)
    }
}

/// `Aᵀ`.
#[derive(Debug)]
pub struct Transposed<A>(pub A);

impl<A: Transpose> Operator for Transposed<A> {
    fn shape(&self) -> (usize, usize) {
        (self.0.shape().1, self.0.shape().0)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply_transpose(x, y)
    }

    fn cost(&self) -> usize {
        self.0.cost()
    }
}

impl<A: Transpose> Transpose for Transposed<A> {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply(x, y)
    }
}
