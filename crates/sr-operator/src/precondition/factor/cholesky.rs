//! Cholesky's factorisation of a matrix that may be singular.
//!
//! The diagonal is scaled to 1 and raised by the matrix's rounding error, so that the factor exists. Inverse
//! iteration then finds the eigenvalues that are no larger than that shift, and they are projected out.

use super::null_space::{FEW, NullSpace, Scaled, has_dropped_entries};
use super::{Decomposition, Factor, Findings, largest_eigenvalue};
use crate::operator::block_width;
use crate::vector::{fused, irregular, norm, scale};
use crate::{ApplyError, Operator, Scales, Stored, Subspace, System};

/// An eigenvalue of the shifted matrix below this many times the shift belongs to the null space. On the others, a step
/// of refinement divides the error by at least as much.
const NULL_SHIFTS: f64 = 4.0;
/// A singular value of a scaled design counts as 0 below this share of the largest.
pub(super) const NULL_SINGULAR_VALUE: f64 = 256.0 * f64::EPSILON;
/// Steps of the power method for the least eigenvalue, and for the largest.
pub(super) const INVERSE_STEPS: usize = 3;
pub(super) const POWER_STEPS: usize = 6;

/// A symmetric matrix that is ready to be factorised.
pub(super) trait Matrix {
    fn diagonal(&self) -> Vec<f64>;

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError>;

    /// Multiplies its rows and columns by `factors`, and puts 1 on the diagonal where a factor is 0. Returns
    /// the largest sum of magnitudes in a row, and the largest norm of a row.
    fn scale(&mut self, factors: &[f64]) -> (f64, f64);

    /// The factor of the matrix plus `shift·I`, if that is positive definite.
    fn factorise(self: Box<Self>, shift: f64) -> Result<Option<Box<dyn Solver>>, ApplyError>;
}

/// A Cholesky factor.
pub(super) trait Solver {
    /// Replaces each vector of a block by the solution that has it as the right-hand side.
    fn solve(&self, block: &mut [f64]);

    fn cost(&self) -> usize;
}

/// How far rounding may have moved the eigenvalues of a scaled matrix, given its norms.
pub(super) fn rounding(system: System, terms: usize, (row_sum, row_norm): (f64, f64)) -> f64 {
    let entries = match system {
        System::Symmetric(matrix) => matrix.precision().entries,
        // The entries are sums of this many terms.
        System::Design(_) => f64::EPSILON * (1.0 + (terms as f64).sqrt() / 16.0),
    };
    2.0 * f64::EPSILON * row_sum + 4.0 * entries * row_norm
}

/// The pseudoinverse of a matrix, from the factor of its scaled and shifted form.
pub(super) struct Pseudoinverse {
    solver: Box<dyn Solver>,
    inverse_scales: Vec<f64>,
    pub null: NullSpace,
    pub shift: f64,
    /// The scaled matrix's least eigenvalue outside the null space, and a bound on its largest.
    pub lowest: f64,
    pub highest: f64,
}

impl Pseudoinverse {
    /// `terms` is the length of the sums that made the entries. No null space has been looked for yet.
    pub fn new(
        mut matrix: Box<dyn Matrix>,
        scales: &Scales,
        system: System,
        terms: usize,
    ) -> Result<Option<Self>, ApplyError> {
        let inverse_scales = scales.inverses();
        let norms = matrix.scale(&inverse_scales);
        let shift = rounding(system, terms, norms);
        Ok(matrix.factorise(shift)?.map(|solver| Self {
            solver,
            inverse_scales,
            null: NullSpace::default(),
            shift,
            lowest: 0.0,
            highest: norms.0,
        }))
    }

    /// Finds the null space and the least eigenvalue outside it. The factor must be of the matrix of `system`, whose
    /// entries may be `stored`. Returns `None` if the factor cannot serve as the pseudoinverse.
    ///
    /// Normal equations lose the singular values below about 1e-7. So for a design, `is_rounding` must accept each null
    /// vector's image under the design itself.
    pub fn deflated(
        mut self,
        system: System,
        stored: Option<Stored>,
        is_rounding: &dyn Fn(&[f64]) -> bool,
    ) -> Result<Option<Self>, ApplyError> {
        let size = self.inverse_scales.len();
        let mut found = Subspace::new(size, FEW.min(size))?;
        let mut start = irregular(size);
        loop {
            // Each null vector needs a start of its own.
            start.rotate_left(1);
            let mut vector = start.clone();
            let iterate = |vector: &mut [f64], found: &mut Subspace| {
                let before = norm(vector);
                self.solver.solve(vector);
                let length = found.orthogonalize(vector);
                scale(vector, length.recip());
                before / length
            };
            found.orthogonalize(&mut vector);
            let eigenvalue = (0..INVERSE_STEPS).fold(0.0, |_, _| iterate(&mut vector, &mut found));
            if eigenvalue > NULL_SHIFTS * self.shift {
                self.lowest = eigenvalue - self.shift;
                break;
            }
            for _ in 0..INVERSE_STEPS {
                iterate(&mut vector, &mut found);
            }
            if !found.push(&vector) || found.len() == size {
                return Ok(None);
            }
        }
        if !found.is_empty() {
            let solve = &|block: &mut [f64]| self.solver.solve(block);
            let scaled = Scaled { system, stored, inverse_scales: &self.inverse_scales, solve };
            let Some((vectors, noise)) = scaled.refine(found.columns(), is_rounding)? else {
                return Ok(None);
            };
            self.null = NullSpace::new(vectors.as_ref(), &self.inverse_scales, noise)?;
            self.null.uncertainty.gap = match system {
                System::Symmetric(_) => self.shift / self.lowest,
                System::Design(design) => {
                    16.0 * design.precision().products * (self.highest / self.lowest).sqrt()
                }
            };
        }
        Ok(Some(self))
    }

    fn rescale(&self, block: &mut [f64]) {
        for vector in block.chunks_mut(self.inverse_scales.len()) {
            fused([vector], [&self.inverse_scales], |[x], [factor]| ([x * factor], []));
        }
    }
}

impl Operator for Pseudoinverse {
    fn shape(&self) -> (usize, usize) {
        (self.inverse_scales.len(), self.inverse_scales.len())
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        block_width(self.shape(), x, y)?;
        y.copy_from_slice(x);
        self.null.remove(y);
        self.rescale(y);
        self.solver.solve(y);
        self.rescale(y);
        self.null.remove(y);
        Ok(())
    }

    fn cost(&self) -> usize {
        self.solver.cost() + 4 * self.null.dimension() * self.inverse_scales.len()
    }
}

/// Factorises `K`, `H` or `JᵀJ`, which `matrix` holds.
pub(super) fn factorise<'a>(
    system: System<'a>,
    stored: Stored,
    matrix: Box<dyn Matrix>,
) -> Result<Option<Factor<'a>>, ApplyError> {
    let Some(scales) = Scales::new(matrix.diagonal(), system) else { return Ok(None) };
    let (size, (least, most)) = (scales.norms().len(), scales.extremes());
    if has_dropped_entries(&scales, |x, y| matrix.apply(x, y))? {
        return Ok(None);
    }
    let lambda_max = largest_eigenvalue(size, POWER_STEPS, |x, y| matrix.apply(x, y))?;
    let Some(inverse) = Pseudoinverse::new(matrix, &scales, system, stored.shape().0)? else {
        return Ok(None);
    };
    let level = NULL_SINGULAR_VALUE * inverse.highest.sqrt();
    let Some(inverse) = inverse.deflated(system, Some(stored), &|image| norm(image) <= level)?
    else {
        return Ok(None);
    };
    let lambda_min = if most < 1.2 * least {
        inverse.lowest * least * most
    } else {
        largest_eigenvalue(size, INVERSE_STEPS, |x, y| inverse.apply(x, y))?.recip()
    };
    let findings = Findings {
        decomposition: Decomposition::Cholesky,
        rank: scales.count() - inverse.null.dimension(),
        lambda_min,
        lambda_max: lambda_max.max(most * most),
        scaled_lambda_min: inverse.lowest,
        scaled_condition: inverse.highest / inverse.lowest,
        uncertainty: inverse.null.uncertainty.clone(),
        scales,
        read: None,
    };
    Ok(Some(Factor { inverse: Box::new(inverse), findings }))
}
