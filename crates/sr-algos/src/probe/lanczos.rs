//! Lanczos runs that share each pass over the matrix.
//!
//! A symmetric matrix is tridiagonalised. A design matrix is bidiagonalised (Golub and Kahan), which
//! gives the measures of both `y` and `Jᵀy`, and keeps them positive.
//!
//! Under a preconditioner, each vector on the solution's side is orthonormal in the norm of `M⁻¹`, and has a
//! twin, `M⁻¹` times itself, to which the matrix is applied.

use std::ops::Range;

use sr_operator::vector::{fused, norm, norm_from_square, scale};
use sr_operator::{Operator, Precision, Subspace, Transpose, memory};

use super::coefficients::RunCoefficients;
use crate::problem::Matrix;
use crate::{Error, Problem};

/// A basis of this many numbers is always worth keeping: it fits in a processor's last cache.
const CHEAP_BASIS: usize = 7_000_000;

/// The size of basis that is always kept for a single run that counts eigenvalues. It is smaller, since that run must
/// add little to the probe of a sparse matrix.
const CHEAP_CENSUS: usize = 500_000;

pub(crate) struct Run {
    pub coefficients: RunCoefficients,
    exhausted: bool,
    /// The vectors so far, while it pays to orthogonalise against them.
    basis: Option<Subspace>,
    /// Their twins, if they have any.
    twins: Option<Subspace>,
    overlaps: Vec<f64>,
    /// The plain norm of each vector that has a twin.
    pub lengths: Vec<f64>,
    /// A coupling below this share of the operator's norm is rounding error: the Krylov space is exhausted.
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

    /// `None` if the block is empty.
    fn get(&mut self, run: usize) -> Option<&mut [f64]> {
        Some(self.at(run)).filter(|vector| !vector.is_empty())
    }
}

pub(crate) struct Lanczos<'a> {
    problem: &'a Problem<'a>,
    pub precision: Precision,
    pub runs: Vec<Run>,
    /// The newest vectors, in the target's space.
    current: Block,
    /// The vectors before them, which for a design matrix are in the solution's space.
    other: Block,
    /// Under a preconditioner, the twins of `current` and of `other`. A design has only the second.
    twins: [Block; 2],
    product: Vec<f64>,
    /// The largest coefficient so far: a lower bound on the operator's norm.
    norm: f64,
}

impl<'a> Lanczos<'a> {
    /// Starts a run at each vector. The first `targets` are reorthogonalised.
    pub fn new(problem: &'a Problem<'a>, starts: &[&[f64]], targets: usize) -> Result<Self, Error> {
        Self::with_census(problem, starts, targets, (0, 0), 0)
    }

    /// Starts a run at each vector. The first `census` runs take at most `steps` steps, and the next `targets` are the
    /// targets' runs. Any after those are reorthogonalised for their first `kept` steps, if that is cheap.
    pub fn with_census(
        problem: &'a Problem<'a>,
        starts: &[&[f64]],
        targets: usize,
        (census, steps): (usize, usize),
        kept: usize,
    ) -> Result<Self, Error> {
        let ((rows, cols), count) = (problem.operator().shape(), starts.len());
        let (precision, preconditioned) = (problem.precision()?, problem.preconditioner.is_some());
        let is_design = matches!(problem.matrix, Matrix::Design(_));
        let lens =
            [preconditioned && !is_design, preconditioned].map(|needed| cols * usize::from(needed));
        memory::check("the probe", 16.0 * ((rows + cols + lens[1]) * count) as f64)?;
        let mut current = Block { len: rows, numbers: starts.concat() };
        let mut twins = lens.map(|len| Block::zeros(len, count));
        let norms: Vec<f64> = starts.iter().map(|start| norm(start)).collect();
        let inverse = |norm: f64| if norm > 0.0 { norm.recip() } else { 0.0 };
        norms.iter().enumerate().for_each(|(i, &norm)| scale(current.at(i), inverse(norm)));
        if !is_design {
            problem.precondition(&current.numbers, &mut twins[0].numbers)?;
        }
        // Without reorthogonalisation the brackets still hold, but converged eigenvalues reappear as spurious copies
        // and waste products. It pays while it costs no more than the product itself.
        let (short, has_twins) = (rows.min(cols), preconditioned && (!is_design || rows > cols));
        let capacity = (CHEAP_BASIS.max(problem.step_cost() / 2) / (short * targets)).min(short);
        let capacity = memory::affordable(capacity, (8 << u8::from(has_twins)) * short * targets);
        let counted = short * census.max(1);
        let cheap = CHEAP_CENSUS.max(problem.step_cost() / 2) / short;
        let spare = if census > 1 { capacity } else { cheap.min(short) };
        // The targets' bases have priority, so the census's bases get only the memory that is left.
        let taken = (capacity * targets).div_ceil(census.max(1));
        let spare = memory::affordable(taken + spare.min(steps.saturating_add(1)), 8 * counted)
            .saturating_sub(taken);
        let mut runs = Vec::new();
        for (i, mut length) in norms.into_iter().enumerate() {
            let capacity = match i.checked_sub(census) {
                None => spare,
                Some(target) if target < targets => capacity,
                Some(_) => memory::affordable(kept.min(cheap).min(short), 16 * short),
            };
            let basis = |needed: bool| {
                (needed && capacity >= short.min(32))
                    .then(|| Subspace::new(short, capacity))
                    .transpose()
            };
            let mut run = Run {
                coefficients: RunCoefficients::default(),
                exhausted: length == 0.0,
                basis: basis(true)?,
                twins: basis(has_twins)?,
                overlaps: Vec::new(),
                lengths: Vec::new(),
                negligible: 16.0 * precision.products,
            };
            match twins[0].get(i) {
                Some(twin) => {
                    length *= run.normalize(current.at(i), Some(twin), 1.0, true, &mut 0.0)?
                }
                None if rows <= cols => {
                    run.basis.iter_mut().for_each(|basis| _ = basis.push(current.at(i)))
                }
                None => {}
            }
            run.coefficients.norm = length;
            runs.push(run);
        }
        let (other, product) = (Block::zeros(cols, count), vec![0.0; rows.max(cols) * count]);
        Ok(Self { problem, precision, runs, current, other, twins, product, norm: 0.0 })
    }

    /// Advances those of `runs` that are not exhausted by one product, and returns them.
    pub fn step(&mut self, runs: Range<usize>) -> Result<Vec<usize>, Error> {
        let open: Vec<usize> = runs.filter(|&run| !self.runs[run].exhausted).collect();
        // An exhausted run inside this range is included in the block product, but its result is ignored.
        if let (Some(&first), Some(&last)) = (open.first(), open.last()) {
            match &self.problem.matrix {
                Matrix::Design(matrix) => self.bidiagonalise(matrix, first..last + 1, &open)?,
                Matrix::Gram(matrix) | Matrix::Hessian(matrix) => {
                    self.tridiagonalise(matrix, first..last + 1, &open)?
                }
            }
        }
        Ok(open)
    }

    fn bidiagonalise(
        &mut self,
        matrix: &dyn Transpose,
        span: Range<usize>,
        open: &[usize],
    ) -> Result<(), Error> {
        let Self { problem, runs, current, other, twins: [_, twins], product, norm, .. } = self;
        let (rows, cols) = (current.len, other.len);
        let images = &mut product[..cols * span.len()];
        matrix.apply_transpose(current.of(span.clone()), images).map_err(Error::Apply)?;
        let subtract = |&i: &usize| {
            let beta = runs[i].coefficients.beta.last().copied().unwrap_or(0.0);
            subtract_from(&images[(i - span.start) * cols..][..cols], beta, other.at(i))
        };
        let squares: Vec<f64> = open.iter().map(subtract).collect();
        open.iter().for_each(|&i| runs[i].orthogonalize_before_twin(other.at(i)));
        problem.precondition(other.of(span.clone()), twins.of(span.clone()))?;
        for (&i, square) in open.iter().zip(squares) {
            // Keeping the shorter vectors orthogonal is enough for the coefficients.
            let alpha = runs[i].normalize(other.at(i), twins.get(i), square, rows > cols, norm)?;
            runs[i].coefficients.alpha.push(alpha);
        }
        let (inputs, images) =
            (if twins.len > 0 { twins } else { other }, &mut product[..rows * span.len()]);
        matrix.apply(inputs.of(span.clone()), images).map_err(Error::Apply)?;
        for &i in open {
            let (run, image) = (&mut runs[i], &images[(i - span.start) * rows..][..rows]);
            let square =
                subtract_from(image, run.coefficients.alpha[run.coefficients.len()], current.at(i));
            let beta = if run.exhausted {
                0.0
            } else {
                run.normalize(current.at(i), None, square, rows <= cols, norm)?
            };
            run.coefficients.beta.push(beta);
        }
        Ok(())
    }

    fn tridiagonalise(
        &mut self,
        matrix: &dyn Operator,
        span: Range<usize>,
        open: &[usize],
    ) -> Result<(), Error> {
        let Self {
            problem, runs, current, other, twins: [twins, last_twins], product, norm, ..
        } = self;
        let (size, mut squares) = (current.len, Vec::new());
        let (inputs, images) = (
            if twins.len > 0 { &mut *twins } else { &mut *current },
            &mut product[..size * span.len()],
        );
        matrix.apply(inputs.of(span.clone()), images).map_err(Error::Apply)?;
        for &i in open {
            let (coefficients, image) =
                (&mut runs[i].coefficients, &images[(i - span.start) * size..][..size]);
            let beta = coefficients.beta.last().copied().unwrap_or(0.0);
            let (now, before) = (current.at(i), other.at(i));
            let input: &[f64] = twins.get(i).map_or(now, |twin| twin);
            let [alpha] =
                fused([], [image, input, before], |[], [y, q, p]| ([], [q * (y - beta * p)]));
            // `current` moves to `other` as the new vector takes its place.
            squares.extend(fused([now, before], [image], |[q, p], [y]| {
                let next = y - beta * p - alpha * q;
                ([next, q], [next * next])
            }));
            last_twins.at(i).copy_from_slice(twins.at(i));
            *norm = norm.max(alpha.abs());
            coefficients.alpha.push(alpha);
            runs[i].orthogonalize_before_twin(current.at(i));
        }
        problem.precondition(current.of(span.clone()), twins.of(span))?;
        for (&i, square) in open.iter().zip(squares) {
            let beta = runs[i].normalize(current.at(i), twins.get(i), square, true, norm)?;
            runs[i].coefficients.beta.push(beta);
        }
        Ok(())
    }

    /// The vector in the solution's space that a run's last product was made with.
    pub fn last_vector(&mut self, run: usize) -> &[f64] {
        if self.twins[1].len > 0 { self.twins[1].at(run) } else { self.other.at(run) }
    }
}

/// `x ← image − factor·x`. Returns the new `‖x‖²`.
fn subtract_from(image: &[f64], factor: f64, x: &mut [f64]) -> f64 {
    fused([x], [image], |[x], [y]| ([y - factor * x], [(y - factor * x).powi(2)]))[0]
}

impl Run {
    /// Orthogonalises `x` in the inner product of `M⁻¹`, if the run keeps twins. The twin of `x` is computed
    /// afterwards, since one that was updated along with `x` would drift from `M⁻¹x`.
    fn orthogonalize_before_twin(&mut self, x: &mut [f64]) {
        if let (Some(basis), Some(twins)) = (&mut self.basis, &mut self.twins) {
            self.overlaps.resize(basis.len(), 0.0);
            for _ in 0..2 {
                twins.overlaps(x, &mut self.overlaps);
                basis.subtract(&self.overlaps, x);
            }
        }
    }

    /// Scales the run's next vector to length 1 and returns its old length, or 0 if the run has ended.
    fn normalize(
        &mut self,
        x: &mut [f64],
        mut twin: Option<&mut [f64]>,
        square: f64,
        orthogonalize: bool,
        operator_norm: &mut f64,
    ) -> Result<f64, Error> {
        let mut basis = self.basis.as_mut().filter(|_| orthogonalize);
        let length = match (&mut basis, &mut twin) {
            (Some(basis), _) if basis.len() == x.len() => 0.0,
            (_, Some(twin)) => length_of_pair(x, twin),
            (Some(basis), None) => basis.orthogonalize(x),
            (None, None) => norm_from_square(x, square),
        };
        if square.is_nan() || !length.is_finite() {
            return Err(Error::NotFinite);
        }
        *operator_norm = operator_norm.max(length);
        if length <= self.negligible * *operator_norm || !length.is_normal() {
            (self.exhausted, self.basis, self.twins) = (true, None, None);
            return Ok(0.0);
        }
        scale(x, length.recip());
        if let Some(twin) = twin {
            scale(twin, length.recip());
            self.lengths.push(norm(x));
            self.twins.iter_mut().for_each(|twins| _ = twins.push(twin));
        }
        if basis.is_some_and(|basis| !basis.push(x)) {
            (self.basis, self.twins) = (None, None);
        }
        Ok(length)
    }
}

/// The norm `√(x·M⁻¹x)`, or 0 if that sum cancels more than it could for any numerically definite `M`. In that case `x`
/// lies in the null space of a pseudoinverse.
fn length_of_pair(x: &[f64], twin: &[f64]) -> f64 {
    let [square, size] = fused([], [x, twin], |[], [x, z]| ([], [x * z, (x * z).abs()]));
    if square < f64::EPSILON.sqrt() * size { 0.0 } else { square.sqrt() }
}
