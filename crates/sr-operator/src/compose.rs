//! Operators made from other operators.

use crate::operator::block_width;
use crate::parallel::Scratch;
use crate::vector::{add_scaled, dot, scale};
use crate::{ApplyError, Dense, Error, Operator, Precision, Transpose};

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

    fn diagonal(&self) -> Option<Vec<f64>> {
        Some(self.inner.diagonal()?.iter().map(|entry| entry + self.ridge).collect())
    }

    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        self.inner.columns(indices, out)?;
        out.chunks_mut(self.shape().0)
            .zip(indices)
            .for_each(|(column, &index)| column[index] += self.ridge);
        Ok(())
    }

    fn cost(&self) -> usize {
        self.inner.cost()
    }

    fn precision(&self) -> Precision {
        self.inner.precision()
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

    fn precision(&self) -> Precision {
        self.inner.precision()
    }
}

impl<A: Transpose> Transpose for Stacked<A> {
    fn column_squares(&self) -> Option<Vec<f64>> {
        Some(
            self.inner
                .column_squares()?
                .iter()
                .map(|square| square + self.root * self.root)
                .collect(),
        )
    }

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
    diagonal: Option<Vec<f64>>,
    scratch: Scratch,
}

impl<A: Transpose> Outer<A> {
    /// Wraps `A`.
    pub fn new(inner: A) -> Self {
        Self { inner, diagonal: None, scratch: Scratch::default() }
    }
}

impl Outer<Dense> {
    /// The same for a stored matrix, which gives the diagonal too.
    pub fn of_rows(rows: Dense) -> Self {
        let diagonal = rows.entries().chunks(rows.shape().1).map(|row| dot(row, row)).collect();
        Self { diagonal: Some(diagonal), ..Self::new(rows) }
    }
}

impl<A: Transpose> Operator for Outer<A> {
    fn diagonal(&self) -> Option<Vec<f64>> {
        self.diagonal.clone()
    }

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

    fn precision(&self) -> Precision {
        self.inner.precision()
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

    fn precision(&self) -> Precision {
        self.0.precision()
    }
}

impl<A: Transpose> Transpose for Transposed<A> {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply(x, y)
    }
}

/// An operator that is no finer than this precision, such as one copied from an array of `f32`.
#[derive(Debug)]
pub struct Rounded<A>(pub A, pub Precision);

impl<A: Operator> Operator for Rounded<A> {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply(x, y)
    }

    fn cost(&self) -> usize {
        self.0.cost()
    }

    fn precision(&self) -> Precision {
        self.0.precision().max(self.1)
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        self.0.diagonal()
    }

    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        self.0.columns(indices, out)
    }
}
