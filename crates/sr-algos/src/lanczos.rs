//! Lanczos runs that share each pass over the matrix.
//!
//! A symmetric matrix is tridiagonalised. A design matrix is bidiagonalised (Golub and Kahan), which
//! gives the measures of both `y` and `Jᵀy`, and keeps them positive.

use std::ops::Range;

use sr_operator::Basis;
use sr_operator::vector::{fused, norm, norm_from_square, scale};
use sr_poly::Recurrence;

use crate::problem::Matrix;
use crate::{Error, Problem};

/// A coupling this small, against the operator's norm, is rounding: the run has seen its whole measure.
const EXHAUSTED: f64 = 16.0 * f64::EPSILON;
/// A basis of this many numbers is always worth keeping: it fits in a processor's last cache.
const CHEAP_BASIS: usize = 7_000_000;

/// The coefficients of one run.
#[derive(Default)]
pub(crate) struct Run {
    /// The norm of the starting vector.
    pub norm: f64,
    /// The diagonal of the tridiagonal or bidiagonal matrix.
    alpha: Vec<f64>,
    /// The entries below it.
    beta: Vec<f64>,
    pub exhausted: bool,
    /// The vectors so far, while it pays to orthogonalise against them.
    basis: Option<Basis>,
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
    /// Starts a run at each vector. Only the first is reorthogonalised.
    pub fn new(problem: &'a Problem<'a>, starts: &[&[f64]]) -> Result<Self, Error> {
        let (rows, cols) = problem.operator().shape();
        let mut current = Block { len: rows, numbers: starts.concat() };
        let mut runs = Vec::new();
        for (i, start) in starts.iter().enumerate() {
            let norm = norm(start);
            scale(current.at(i), if norm > 0.0 { norm.recip() } else { 0.0 });
            runs.push(Run { norm, exhausted: norm == 0.0, ..Run::default() });
        }
        // Without reorthogonalisation the brackets still hold, but converged eigenvalues return
        // and waste products. It pays while it costs no more than the product itself.
        let short = rows.min(cols);
        let capacity = (CHEAP_BASIS.max(problem.step_cost() / 2) / short).min(short);
        if capacity >= short.min(32) {
            let mut basis = Basis::new(short, capacity)?;
            if rows <= cols {
                basis.push(current.at(0));
            }
            runs[0].basis = Some(basis);
        }
        let (other, product) =
            (Block::zeros(cols, starts.len()), vec![0.0; rows.max(cols) * starts.len()]);
        Ok(Self { problem, runs, current, other, product, norm: 0.0 })
    }

    /// Advances the given runs, none of them exhausted, by one product.
    pub fn step(&mut self, runs: Range<usize>) -> Result<(), Error> {
        let Self { problem, current, other, product, norm, .. } = self;
        let (rows, cols) = (current.len, other.len);
        let states = &mut self.runs[runs.clone()];
        if let Matrix::Design(matrix) = &problem.matrix {
            // Keeping the shorter vectors orthogonal is enough for the coefficients.
            let images = &mut product[..cols * runs.len()];
            matrix.apply_transpose(current.of(runs.clone()), images).map_err(Error::Apply)?;
            for ((i, run), image) in runs.clone().zip(&mut *states).zip(images.chunks(cols)) {
                let square =
                    subtract_from(image, run.beta.last().copied().unwrap_or(0.0), other.at(i));
                let alpha = run.normalize(other.at(i), square, rows > cols, norm)?;
                run.alpha.push(alpha);
            }
            let images = &mut product[..rows * runs.len()];
            matrix.apply(other.of(runs.clone()), images).map_err(Error::Apply)?;
            for ((i, run), image) in runs.zip(states).zip(images.chunks(rows)) {
                let square = subtract_from(image, run.alpha[run.beta.len()], current.at(i));
                let beta = if run.exhausted {
                    0.0
                } else {
                    run.normalize(current.at(i), square, rows <= cols, norm)?
                };
                run.beta.push(beta);
            }
        } else {
            let images = &mut product[..rows * runs.len()];
            problem.operator().apply(current.of(runs.clone()), images).map_err(Error::Apply)?;
            for ((i, run), image) in runs.zip(states).zip(images.chunks(rows)) {
                // `current` moves to `other` as the new vector takes its place.
                let beta = run.beta.last().copied().unwrap_or(0.0);
                let (now, before) = (current.at(i), other.at(i));
                let [alpha] =
                    fused([], [image, now, before], |[], [y, q, p]| ([], [q * (y - beta * p)]));
                let [square] = fused([&mut *now, before], [image], |[q, p], [y]| {
                    let next = y - beta * p - alpha * q;
                    ([next, q], [next * next])
                });
                *norm = norm.max(alpha.abs());
                let beta = run.normalize(now, square, true, norm)?;
                run.alpha.push(alpha);
                run.beta.push(beta);
            }
        }
        Ok(())
    }

    /// The recurrence of a run's measure under `JJᵀ`, `K` or `H`, after at most `steps` products.
    pub fn recurrence(&self, run: usize, steps: usize) -> Result<Recurrence, Error> {
        let Run { alpha, beta, .. } = &self.runs[run];
        let design = matches!(self.problem.matrix, Matrix::Design(_));
        let term = |k: usize| {
            let above = if k > 0 { beta[k - 1] } else { 0.0 };
            if design {
                (alpha[k] * alpha[k] + above * above, alpha[k] * beta[k])
            } else {
                (alpha[k], beta[k])
            }
        };
        Recurrence::new((0..steps.min(alpha.len())).map(term)).map_err(|_| Error::NotFinite)
    }

    /// For a design matrix, the recurrence and the mass of the measure of `(JᵀJ, Jᵀy/‖y‖)`.
    pub fn gradient_recurrence(
        &self,
        run: usize,
        steps: usize,
    ) -> Result<(Recurrence, f64), Error> {
        let Run { alpha, beta, exhausted, .. } = &self.runs[run];
        // Each term needs the next α. That of an exhausted run is 0, or is multiplied by 0.
        let known = if *exhausted && steps >= alpha.len() {
            alpha.len()
        } else {
            steps.min(alpha.len()).saturating_sub(1)
        };
        let term = |k: usize| {
            (alpha[k] * alpha[k] + beta[k] * beta[k], alpha.get(k + 1).unwrap_or(&0.0) * beta[k])
        };
        let recurrence = Recurrence::new((0..known).take_while(|&k| alpha[k] > 0.0).map(term));
        Ok((
            recurrence.map_err(|_| Error::NotFinite)?,
            alpha.first().map_or(0.0, |alpha| alpha * alpha),
        ))
    }
}

/// `x ← image − factor·x`. Returns the new `‖x‖²`.
fn subtract_from(image: &[f64], factor: f64, x: &mut [f64]) -> f64 {
    fused([x], [image], |[x], [y]| ([y - factor * x], [(y - factor * x).powi(2)]))[0]
}

impl Run {
    pub fn len(&self) -> usize {
        self.beta.len()
    }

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
        if length <= EXHAUSTED * *operator_norm || !length.is_normal() {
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
