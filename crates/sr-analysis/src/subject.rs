//! A problem together with how it is described to the user.

use serde::Serialize;
use sr_algos::Problem;
use sr_measure::{Discrete, Form, Goal};

use crate::Error;
use crate::text::count;

/// What a problem is, in words.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Description {
    /// The form, which fixes the meaning of loss and residual.
    pub form: Form,
    /// One line that says what it is.
    pub summary: String,
    /// Further facts, including every choice made on the user's behalf.
    pub notes: Vec<String>,
}

pub(crate) enum Source<'a> {
    Matrix(Problem<'a>),
    /// A diagonal problem, which needs no probe.
    Spectrum(Discrete),
}

/// What is analysed: a problem with a matrix, or a spectrum that is already known.
pub struct Subject<'a> {
    pub(crate) source: Source<'a>,
    /// How reports introduce it.
    pub description: Description,
}

impl<'a> Subject<'a> {
    /// A problem that will be probed.
    pub fn new(problem: Problem<'a>) -> Self {
        let (form, (rows, cols)) = (problem.form(), problem.operator().shape());
        let (rows, cols) = (count(rows as u64), count(cols as u64));
        let summary = match form {
            Form::Design => format!("least squares, {rows} x {cols} design matrix"),
            Form::Gram => format!("kernel regression, {rows} x {cols} Gram matrix"),
            Form::Hessian => format!("positive semidefinite system, {rows} x {cols}"),
        };
        Self {
            source: Source::Matrix(problem),
            description: Description { form, summary, notes: Vec::new() },
        }
    }

    /// The diagonal problem, in the gram form, that has this measure.
    pub fn spectrum(measure: Discrete) -> Self {
        let summary =
            format!("diagonal problem, {} eigenvalues", count(measure.eigenvalues().len() as u64));
        Self {
            source: Source::Spectrum(measure),
            description: Description { form: Form::Gram, summary, notes: Vec::new() },
        }
    }

    /// Adds `ridge` to the diagonal, or `½ ridge ‖w‖²` to a least-squares loss.
    pub fn with_ridge(mut self, ridge: f64) -> Result<Self, Error> {
        sr_poly::require("ridge", ridge, ridge >= 0.0, "finite and at least 0")?;
        self.source = match self.source {
            Source::Matrix(problem) => Source::Matrix(problem.with_ridge(ridge)?),
            Source::Spectrum(measure) => {
                Source::Spectrum(Discrete::new(measure.atoms().map(|(x, mass)| (x + ridge, mass)))?)
            }
        };
        self.description.notes.push(format!("ridge {ridge:?}, included in the loss"));
        Ok(self)
    }

    /// The numbers that a step reads, and the rows plus the columns.
    pub(crate) fn costs(&self) -> (f64, f64) {
        match &self.source {
            Source::Matrix(problem) => {
                let (rows, cols) = problem.operator().shape();
                (problem.step_cost() as f64, (rows + cols) as f64)
            }
            Source::Spectrum(measure) => {
                (9.0 * measure.eigenvalues().len() as f64, 2.0 * measure.eigenvalues().len() as f64)
            }
        }
    }

    /// The step after which stable CG starts afresh.
    pub(crate) fn restart(&self) -> u64 {
        sr_algos::Method::basis_capacity(self.costs().1 as usize) as u64
    }

    /// The steps that read 2e11 numbers, but from ten thousand to a million.
    pub fn default_step_limit(&self) -> u64 {
        ((2e11 / self.costs().0) as u64).clamp(10_000, 1_000_000)
    }

    /// A thousandth of the loss for a kernel problem, and a relative residual of 1e-6 otherwise.
    pub fn default_goal(&self) -> Goal {
        if self.description.form == Form::Gram { Goal::Loss(1e-3) } else { Goal::Residual(1e-6) }
    }
}
