//! What a problem's diagonal says: which preconditioner suits it, and whether its residual misleads.

use sr_algos::Method;
use sr_measure::Form;
use sr_operator::Preconditioner;

use crate::subject::Source;
use crate::text::number;
use crate::{Error, Preconditioning, Subject};

/// A diagonal that varies by less than this factor is not worth scaling away. A rank-deficient design
/// would get another of its solutions, so it must vary by the square of this.
const UNEVEN: f64 = 10.0;
/// From this factor on, a residual of 1e-6 can leave the smallest entries' unknowns far from solved.
const MISLEADING: f64 = 1e4;
/// Smaller kernels are solved as soon without a preconditioner.
const LARGE: usize = 1000;

/// The diagonal of `JᵀJ`, `K` or `H`.
pub(crate) struct Scales {
    /// With 0 for each column that is only rounding beside the others, and must not be scaled up.
    diagonal: Vec<f64>,
    /// How many of those there are.
    faint: usize,
    /// The largest entry over the least that is positive.
    spread: f64,
}

impl Scales {
    pub fn of(subject: &Subject) -> Option<Self> {
        let Source::Matrix(problem) = &subject.source else { return None };
        let mut diagonal = problem
            .diagonal()
            .filter(|diagonal| diagonal.iter().all(|entry| (0.0..f64::INFINITY).contains(entry)))?;
        let mut positive: Vec<f64> =
            diagonal.iter().copied().filter(|&entry| entry > 0.0).collect();
        let (middle, rows) = (positive.len().checked_sub(1)?.div_ceil(2), problem.target().len());
        let median = *positive.select_nth_unstable_by(middle, f64::total_cmp).1;
        let least = median * (f64::EPSILON * rows.clamp(100, 10_000) as f64).powi(2);
        diagonal.iter_mut().filter(|entry| **entry < least).for_each(|entry| *entry = 0.0);
        let kept = || positive.iter().copied().filter(|&entry| entry >= least);
        let spread = kept().fold(0.0, f64::max) / kept().fold(f64::INFINITY, f64::min);
        Some(Self { diagonal, faint: positive.len() - kept().count(), spread })
    }

    /// Says so if some columns count as rounding.
    pub fn faint_note(&self) -> Option<String> {
        (self.faint > 0).then(|| format!("columns that are as small as the others' rounding are left unfitted ({} of them); to fit them, precondition by the diagonal", self.faint))
    }

    /// Those of a design whose largest columns drown the others in its residual.
    pub fn misleading(self, subject: &Subject) -> Option<Self> {
        (subject.description.form == Form::Design && self.spread > MISLEADING).then_some(self)
    }

    /// A warning for a run or a forecast with no preconditioner.
    pub fn note(&self) -> String {
        format!(
            "the columns' norms differ by a factor of {}, so a small residual can leave the small ones unfitted; precondition by the diagonal",
            number(self.spread.sqrt(), 2)
        )
    }

    pub fn preconditioner(&self) -> Result<Preconditioner, Error> {
        Ok(Preconditioner::diagonal(self.diagonal.clone())?)
    }

    /// The preconditioner with which CG usually solves `subject` soonest.
    pub fn fastest(&self, subject: &Subject) -> Preconditioning {
        let Source::Matrix(problem) = &subject.source else { return Preconditioning::None };
        let ((rows, cols), form) = (problem.operator().shape(), problem.form());
        let cheap = Method::fastest(problem) == Method::Cg;
        let uneven = match form {
            // Scaling would change which of its many solutions a wide design gets.
            _ if rows < cols => f64::INFINITY,
            Form::Gram if !cheap && cols < LARGE => f64::INFINITY,
            Form::Gram if !cheap && problem.operator().cost() >= rows * cols / 2 => {
                return Preconditioning::Nystrom { rank: None };
            }
            _ if !cheap && cols < LARGE => MISLEADING,
            Form::Design => UNEVEN * UNEVEN,
            Form::Gram | Form::Hessian => UNEVEN,
        };
        if self.spread > uneven { Preconditioning::Diagonal } else { Preconditioning::None }
    }
}
