//! Operators made from other operators.

use rayon::prelude::*;

use crate::operator::{block_width, delegate};
use crate::parallel::{Scratch, parts};
use crate::stored::Entries;
use crate::vector::{add_scaled, dot, scale};
use crate::{ApplyError, Dense, Error, Operator, Precision, Stored, Transpose};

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
    delegate!(self, self.inner => shape, cost, precision);

    fn stored(&self) -> Option<Stored<'_>> {
        self.inner.stored().map(|stored| Stored { ridge: stored.ridge + self.ridge, ..stored })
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
}

/// `J` stacked on `√ridge·I`. With zeros under the target, its least squares is ridge regression.
#[derive(Debug)]
pub struct Stacked<A> {
    inner: A,
    ridge: f64,
    root: f64,
    scratch: Scratch,
}

impl<A: Transpose> Stacked<A> {
    /// Needs `ridge ≥ 0`.
    pub fn new(inner: A, ridge: f64) -> Result<Self, Error> {
        Ok(Self { inner, ridge, root: check_ridge(ridge)?.sqrt(), scratch: Scratch::default() })
    }
}

impl<A: Transpose> Operator for Stacked<A> {
    delegate!(self, self.inner => cost, precision);

    fn stored(&self) -> Option<Stored<'_>> {
        let bare = self.inner.stored().filter(|stored| stored.shape() == self.inner.shape())?;
        Some(Stored { ridge: self.ridge, ..bare })
    }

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
}

impl<A: Transpose> Transpose for Stacked<A> {
    fn descend(
        &self,
        x: &[f64],
        image: &mut [f64],
        misfit: &mut [f64],
        descent: &mut [f64],
    ) -> Result<(), ApplyError> {
        let (rows, cols) = self.inner.shape();
        self.scratch.with(rows * block_width(self.shape(), x, misfit)?, |tops| {
            for (top, misfit) in tops.chunks_mut(rows).zip(misfit.chunks(rows + cols)) {
                top.copy_from_slice(&misfit[..rows]);
            }
            self.inner.descend(x, &mut image[..tops.len()], tops, descent)?;
            let short = x.chunks(cols).zip(descent.chunks_mut(cols));
            for ((misfit, top), (x, descent)) in
                misfit.chunks_mut(rows + cols).zip(tops.chunks(rows)).zip(short)
            {
                misfit[..rows].copy_from_slice(top);
                add_scaled(&mut misfit[rows..], -self.root, x);
                add_scaled(descent, self.root, &misfit[rows..]);
            }
            Ok(())
        })
    }

    fn column_squares(&self) -> Option<Vec<f64>> {
        Some(self.inner.column_squares()?.iter().map(|square| square + self.ridge).collect())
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
    /// Wraps a stored matrix `A`, which gives the diagonal of `A Aᵀ` too.
    pub fn of_rows(rows: Dense) -> Self {
        let diagonal = rows.entries().chunks(rows.shape().1).map(|row| dot(row, row)).collect();
        Self { diagonal: Some(diagonal), ..Self::new(rows) }
    }
}

impl<A: Transpose> Operator for Outer<A> {
    delegate!(self, self.inner => precision);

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
}

/// `AᵀA`, in one pass over a matrix that allows it, and never formed.
#[derive(Debug)]
pub struct Normal<A> {
    inner: A,
    scratch: Scratch,
}

impl<A: Transpose> Normal<A> {
    /// Wraps `A`.
    pub fn new(inner: A) -> Self {
        Self { inner, scratch: Scratch::default() }
    }
}

impl<A: Transpose> Operator for Normal<A> {
    delegate!(self, self.inner => precision);

    fn shape(&self) -> (usize, usize) {
        (self.inner.shape().1, self.inner.shape().1)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let len = self.inner.shape().0 * block_width(self.shape(), x, y)?;
        self.scratch.with(2 * len, |room| {
            let (image, misfit) = room.split_at_mut(len);
            misfit.fill(0.0);
            self.inner.descend(x, image, misfit, y).map(|()| scale(y, -1.0))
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
    delegate!(self, self.0 => cost, precision);

    fn stored(&self) -> Option<Stored<'_>> {
        match self.0.stored().filter(|stored| stored.shape() == self.0.shape())?.entries {
            Entries::Dense(matrix) => Some(Stored::new(Entries::Dense(matrix.transpose()))),
            Entries::Triangle(_) | Entries::Sparse(_) => None,
        }
    }

    fn shape(&self) -> (usize, usize) {
        (self.0.shape().1, self.0.shape().0)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply_transpose(x, y)
    }
}

impl<A: Transpose> Transpose for Transposed<A> {
    fn column_squares(&self) -> Option<Vec<f64>> {
        let Entries::Dense(matrix) = self.stored()?.entries else { return None };
        let square =
            |col| matrix.col(col).try_as_col_major().map(|x| dot(x.as_slice(), x.as_slice()));
        let width = matrix.ncols().div_ceil(parts(self.cost()));
        (0..matrix.ncols()).into_par_iter().with_min_len(width).map(square).collect()
    }

    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply(x, y)
    }
}

/// `−A`, for a symmetric `A`.
#[derive(Debug)]
pub struct Negated<A>(pub A);

impl<A: Operator> Operator for Negated<A> {
    delegate!(self, self.0 => shape, cost, precision);

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply(x, y).map(|()| scale(y, -1.0))
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        Some(self.0.diagonal()?.iter().map(|entry| -entry).collect())
    }

    fn stored(&self) -> Option<Stored<'_>> {
        self.0.stored().map(|stored| Stored { sign: -stored.sign, ridge: -stored.ridge, ..stored })
    }

    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        self.0.columns(indices, out).map(|()| scale(out, -1.0))
    }
}

/// An operator whose reported precision is at best this one, such as one copied from an array of `f32`.
#[derive(Debug)]
pub struct Rounded<A>(pub A, pub Precision);

impl<A: Operator> Operator for Rounded<A> {
    delegate!(self, self.0 => apply_and_measure, stored, shape, apply, cost, diagonal, columns);

    fn precision(&self) -> Precision {
        self.0.precision().max(self.1)
    }
}

/// A block-diagonal matrix with this many copies of an operator.
#[derive(Debug)]
pub struct Repeated<A>(pub A, pub usize);

impl<A: Operator> Operator for Repeated<A> {
    delegate!(self, self.0 => apply, cost, precision);

    fn shape(&self) -> (usize, usize) {
        (self.1 * self.0.shape().0, self.1 * self.0.shape().1)
    }
}

impl<A: Transpose> Transpose for Repeated<A> {
    delegate!(self, self.0 => descend);

    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.0.apply_transpose(x, y)
    }
}
