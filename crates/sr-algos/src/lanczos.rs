//! Lanczos runs that share each pass over the matrix.
//!
//! A symmetric matrix is tridiagonalised. A design matrix is bidiagonalised (Golub and Kahan), which
//! gives the measures of both `y` and `Jᵀy`, and keeps them positive.

use std::ops::Range;

use sr_operator::vector::{fused, norm, norm_from_square, scale};
use sr_operator::{Basis, memory};

use crate::problem::Matrix;
use crate::trace::Coefficients;
use crate::{Error, Problem};

/// A basis of this many numbers is always worth keeping: it fits in a processor's last cache.
const CHEAP_BASIS: usize = 7_000_000;

pub(crate) struct Run {
    pub coefficients: Coefficients,
    exhausted: bool,
    /// The vectors so far, while it pays to orthogonalise against them.
    basis: Option<Basis>,
    /// A coupling this small, against the operator's norm, is rounding: the run has seen its whole measure.
    negligible: f64,
}

/// One vector for each run, end to end.
struct Block {
    len: usize,
    numbers: Vec<f64>,
}

impl Block {
    fn zeros(len: usize, runs: usize) -> Self {
        Self { len, numbers: vec![0.0; len * runs] }
    }

    fn of(&mut self, runs: Range<usize>) -> &mut [f64] {
        &mut self.numbers[runs.start * self.len..runs.end * self.len]
    }

    fn at(&mut self, run: usize) -> &mut [f64] {
        self.of(run..run + 1)
    }
}

pub(crate) struct Lanczos<'a> {
    problem: &'a Problem<'a>,
    pub runs: Vec<Run>,
    /// The newest vectors, in the target's space.
    current: Block,
    /// The vectors before them, which for a design matrix are in the solution's space.
    other: Block,
    product: Vec<f64>,
    /// The largest coefficient so far: a lower bound on the operator's norm.
    norm: f64,
}

impl<'a> Lanczos<'a> {
    /// Starts a run at each vector. The first `targets` are reorthogonalised.
    pub fn new(problem: &'a Problem<'a>, starts: &[&[f64]], targets: usize) -> Result<Self, Error> {
        let (rows, cols) = problem.operator().shape();
        memory::check("the probe", 16.0 * ((rows + cols) * starts.len()) as f64)?;
        let mut current = Block { len: rows, numbers: starts.concat() };
        // Without reorthogonalisation the brackets still hold, but converged eigenvalues return
        // and waste products. It pays while it costs no more than the product itself.
        let short = rows.min(cols);
        let capacity = (CHEAP_BASIS.max(problem.step_cost() / 2) / (short * targets)).min(short);
        let capacity = memory::affordable(capacity, 8 * short * targets);
        let mut runs = Vec::new();
        for (i, start) in starts.iter().enumerate() {
            let norm = norm(start);
            scale(current.at(i), if norm > 0.0 { norm.recip() } else { 0.0 });
            let mut basis = (i < targets && capacity >= short.min(32))
                .then(|| Basis::new(short, capacity))
                .transpose()?;
            if let Some(basis) = basis.as_mut().filter(|_| rows <= cols) {
                basis.push(current.at(i));
            }
            let coefficients = Coefficients { norm, ..Coefficients::default() };
            runs.push(Run {
                coefficients,
                exhausted: norm == 0.0,
                basis,
                negligible: 16.0 * problem.precision().products,
            });
        }
        let (other, product) =
            (Block::zeros(cols, starts.len()), vec![0.0; rows.max(cols) * starts.len()]);
        Ok(Self { problem, runs, current, other, product, norm: 0.0 })
    }

    /// Advances those of `runs` that are not exhausted by one product, and returns them.
    pub fn step(&mut self, runs: Range<usize>) -> Result<Vec<usize>, Error> {
        let open: Vec<usize> = runs.filter(|&run| !self.runs[run].exhausted).collect();
        if let (Some(&first), Some(&last)) = (open.first(), open.last()) {
            self.step_all(first..last + 1)?;
        }
        Ok(open)
    }

    /// An exhausted run among these rides along in the product, and nothing more.
    fn step_all(&mut self, runs: Range<usize>) -> Result<(), Error> {
        let Self { problem, current, other, product, norm, .. } = self;
        let (rows, cols) = (current.len, other.len);
        let states = &mut self.runs[runs.clone()];
        let is_open =
            |((_, run), _): &((usize, &mut Run), &[f64])| !run.coefficients.is_exhausted();
        if let Matrix::Design(matrix) = &problem.matrix {
            // Keeping the shorter vectors orthogonal is enough for the coefficients.
            let images = &mut product[..cols * runs.len()];
            matrix.apply_transpose(current.of(runs.clone()), images).map_err(Error::Apply)?;
            for ((i, run), image) in
                runs.clone().zip(&mut *states).zip(images.chunks(cols)).filter(is_open)
            {
                let square = subtract_from(
                    image,
                    run.coefficients.beta.last().copied().unwrap_or(0.0),
                    other.at(i),
                );
                let alpha = run.normalize(other.at(i), square, rows > cols, norm)?;
                run.coefficients.alpha.push(alpha);
            }
            let images = &mut product[..rows * runs.len()];
            matrix.apply(other.of(runs.clone()), images).map_err(Error::Apply)?;
            for ((i, run), image) in runs.zip(states).zip(images.chunks(rows)).filter(is_open) {
                let square = subtract_from(
                    image,
                    run.coefficients.alpha[run.coefficients.beta.len()],
                    current.at(i),
                );
                let beta = if run.exhausted {
                    0.0
                } else {
                    run.normalize(current.at(i), square, rows <= cols, norm)?
                };
                run.coefficients.beta.push(beta);
            }
        } else {
            let images = &mut product[..rows * runs.len()];
            problem.operator().apply(current.of(runs.clone()), images).map_err(Error::Apply)?;
            for ((i, run), image) in runs.zip(states).zip(images.chunks(rows)).filter(is_open) {
                // `current` moves to `other` as the new vector takes its place.
                let beta = run.coefficients.beta.last().copied().unwrap_or(0.0);
                let (now, before) = (current.at(i), other.at(i));
                let [alpha] =
                    fused([], [image, now, before], |[], [y, q, p]| ([], [q * (y - beta * p)]));
                let [square] = fused([&mut *now, before], [image], |[q, p], [y]| {
                    let next = y - beta * p - alpha * q;
                    ([next, q], [next * next])
                });
                *norm = norm.max(alpha.abs());
                let beta = run.normalize(now, square, true, norm)?;
                run.coefficients.alpha.push(alpha);
                run.coefficients.beta.push(beta);
            }
        }
        Ok(())
    }

    /// The vector in the solution's space that a run's last product was made with.
    pub fn last_vector(&mut self, run: usize) -> &[f64] {
        self.other.at(run)
    }
}

/// `x ← image − factor·x`. Returns the new `‖x‖²`.
fn subtract_from(image: &[f64], factor: f64, x: &mut [f64]) -> f64 {
    fused([x], [image], |[x], [y]| ([y - factor * x], [(y - factor * x).powi(2)]))[0]
}

impl Run {
    /// Scales the run's next vector to length 1 and returns its old length, or 0 if the run has ended.
    fn normalize(
        &mut self,
        x: &mut [f64],
        square: f64,
        orthogonalize: bool,
        operator_norm: &mut f64,
    ) -> Result<f64, Error> {
        let mut basis = self.basis.as_mut().filter(|_| orthogonalize);
        let length = match &mut basis {
            Some(basis) if basis.len() == x.len() => 0.0,
            Some(basis) => basis.orthogonalize(x),
            None => norm_from_square(x, square),
        };
        if square.is_nan() || !length.is_finite() {
            return Err(Error::NotFinite);
        }
        *operator_norm = operator_norm.max(length);
        if length <= self.negligible * *operator_norm || !length.is_normal() {
            (self.exhausted, self.basis) = (true, None);
            return Ok(0.0);
        }
        scale(x, length.recip());
        if basis.is_some_and(|basis| !basis.push(x)) {
            self.basis = None;
        }
        Ok(length)
    }
}
