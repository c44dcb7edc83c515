//! Solves a problem: by the method that is named, or by whatever is fastest and right.

mod adviser;
mod driver;
mod finish;
mod fitted;
mod leg;
mod parameters;
mod semiconvergence;
mod shortfall;
mod strategy;
mod work;

use std::ops::ControlFlow;

use serde::Serialize;
use sr_algos::{Batch, Problem, Record, Sampling, Step, Stop};
use sr_measure::Goal;
use sr_operator::Diagonal;

pub use self::fitted::Fitted;
pub(crate) use self::leg::Task;
pub use self::shortfall::{Cause, Shortfall};
use crate::forecast::rounding::EntryErrors;
use crate::input::subject::Source;
use crate::text::Worded;
use crate::{
    Description, Error, Evidence, LossFactors, Model, Observer, Preconditioning, Refusal, Rounding,
    Score, Spec, Subject,
};

/// What to run.
#[derive(Clone, Debug, Default)]
pub struct SolveRequest {
    /// The method. The default is the one that usually takes the least time.
    pub method: Option<Spec>,
    /// The most steps to take. The default is [`Subject::default_step_limit`].
    pub steps: Option<u64>,
    /// The default is a relative error of 1e-6 for a design or a Hessian, unless the method is a predefined
    /// one, and otherwise a relative residual of 1e-6. A goal of 0 runs exactly `steps` steps.
    pub goal: Option<Goal>,
    /// In place of a goal, the noise in the target as a share of its norm: see [`Subject::goal_at_noise`].
    pub noise: Option<f64>,
    /// The preconditioner. With no method named, the default is the one that should be fastest, which may be a
    /// factorisation.
    pub precondition: Option<Preconditioning>,
    /// Has each step use a mini-batch. The default method is then `tuned`, and with no goal the run takes exactly
    /// its steps. A goal is checked after each epoch.
    pub batch: Option<Batch>,
    /// Where to start, in place of 0: a vector for each target, end to end.
    pub start: Option<Vec<f64>>,
    /// Whether to record every step.
    pub history: bool,
    /// Whether to probe the problem too, for [`Solution::trajectory`].
    pub forecast: bool,
    /// The most products that a probe may take from the target, if the method needs one.
    pub products: Option<usize>,
    /// Picks the random vector that finds `λ_max`, and the batches.
    pub seed: u64,
}

/// How near a solution is to the true one, as far as is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// An estimate of the relative error: the larger of that in the 2-norm and that with each unknown weighted by its
    /// scale.
    pub error: Option<f64>,
    /// The largest eigenvalue of `K`, `H` or `JᵀJ` over the least positive one.
    pub condition: Option<f64>,
    /// False if a smaller eigenvalue may have been missed, so that both figures may be too low.
    pub condition_resolved: bool,
    /// Whether the condition number is that under the preconditioner.
    pub condition_preconditioned: bool,
    /// The matrix's rank, if it was factorised.
    pub rank: Option<usize>,
}

/// A reason to doubt an answer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum Warning {
    /// The run seems to have fitted noise. Between two `steps`, the solution's norm grew by the factor
    /// `growth`, while the `misfit` stalled at this share of the target's norm.
    Semiconvergence { steps: [u64; 2], growth: f64, misfit: f64 },
    /// On the held-out data, the loss is this `factor` times that of the training targets' mean.
    WorseThanMean { factor: f64 },
}

/// The result of a run. It serialises to the command's JSON, and displays as its text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Solution {
    /// The version of the JSON layout.
    pub schema: u32,
    /// What was solved.
    pub problem: Description,
    /// The method as it was asked for, or as it was chosen.
    pub method: Spec,
    /// The method with its omitted parameters filled in.
    pub spec: Spec,
    /// The batch size.
    pub batch: Option<usize>,
    /// How batches were drawn from the rows.
    pub sampling: Option<Sampling>,
    /// The multiple of the loss that losses and learning rates are for.
    pub loss_scale: LossFactors,
    /// Why the method or the preconditioner was chosen, if it was not asked for.
    pub chosen_because: Option<String>,
    /// What the run aimed for.
    pub goal: Goal,
    /// The noise level that the goal stands for, if it does.
    pub noise: Option<f64>,
    /// Why it ended.
    pub stop: Stop,
    /// Steps taken.
    pub steps: u64,
    /// Products that the run took.
    pub products: u64,
    /// Passes over the matrix that probes and checks took, before the run or after it.
    pub probe_products: usize,
    /// The loss and the relative residual, recomputed from the solution.
    #[serde(flatten)]
    pub last: Record,
    /// The ridge, the intercept and the errors of the fit.
    #[serde(flatten)]
    pub fitted: Fitted,
    /// The model that predicts new rows. A Hessian has none, and a kernel on samples has one only if they were kept.
    #[serde(skip)]
    pub model: Option<Model>,
    /// The error and the condition number.
    #[serde(flatten)]
    pub accuracy: Accuracy,
    /// What is known of a run that ended short.
    #[serde(flatten)]
    pub shortfall: Shortfall,
    /// A reason to doubt the answer, though the run may have reached its goal.
    pub warning: Option<Worded<Warning>>,
    /// For a matrix in single precision, what its rounding may have changed.
    pub rounding: Option<Rounding>,
    /// The score of `predictions`, if the held-out data have targets.
    pub held_out: Option<Score>,
    /// The predictions on the held-out data, if any: those for each target, end to end.
    #[serde(skip)]
    pub predictions: Vec<f64>,
    /// `w`, `c` or `x`: that of each target, end to end.
    #[serde(skip)]
    pub solution: Vec<f64>,
    /// The start and every step, if asked for.
    #[serde(skip)]
    pub history: Vec<Record>,
    /// The run beside its forecast, if the request asked for that.
    #[serde(skip)]
    pub trajectory: Option<Trajectory>,
}

/// A run's history, with what is needed to set its forecast beside it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trajectory {
    /// The problem under the run's preconditioner.
    pub problem: Description,
    /// The start and every step. If the run was not the unmodified method started from 0, these come from a second run
    /// that was.
    pub history: Vec<Record>,
    /// What the forecast is computed from. There is none if a factorisation ended the run, since rounding decides those
    /// steps.
    pub evidence: Option<Evidence>,
    /// On batches, in place of `history` and `evidence`, the loss at some steps of the run, and the expected loss.
    pub on_batches: Option<[Vec<(u64, f64)>; 2]>,
}

impl Subject<'_> {
    /// [`solve()`] with no observer.
    pub fn solve(&self, request: &SolveRequest) -> Result<Solution, Error> {
        solve(self, request, &mut |_| ControlFlow::Continue(()))
    }
}

impl Solution {
    /// Whether the run did what was asked: reached its goal, or with a goal of 0 took all its steps.
    pub fn is_done(&self) -> bool {
        is_done(self.stop, self.goal)
    }
}

fn is_done(stop: Stop, goal: Goal) -> bool {
    stop == Stop::Converged || (stop == Stop::StepLimit && goal.is_zero())
}

/// Runs a method until its goal or its step limit.
pub fn solve(
    subject: &Subject,
    request: &SolveRequest,
    observer: Observer,
) -> Result<Solution, Error> {
    solve_calling(subject, request, observer, None)
}

/// [`solve()`] with a `callback` that sees each target's iterate after each step, and can stop the run.
/// On batches it costs a pass over the matrix at every step, for the loss.
pub fn solve_observed(
    subject: &Subject,
    request: &SolveRequest,
    observer: Observer,
    callback: Callback,
) -> Result<Solution, Error> {
    solve_calling(subject, request, observer, Some(callback))
}

/// Sees each step of a run, and can stop it.
pub type Callback<'a> = &'a mut dyn FnMut(&Step) -> ControlFlow<()>;

/// Adjusts a full-batch request whose schedule is finite: the schedule's length limits the steps, and with no goal they
/// are all taken.
fn to_its_end(request: &SolveRequest) -> Result<Option<SolveRequest>, Error> {
    let method = request.method.clone().map(|method| method.lasting(request.steps)).transpose()?;
    Ok(method.as_ref().and_then(Spec::end).filter(|_| request.batch.is_none()).map(|end| {
        SolveRequest {
            steps: Some(request.steps.map_or(end, |steps| steps.min(end))),
            goal: request.goal.or(request.noise.is_none().then_some(Goal::Residual(0.0))),
            ..request.clone()
        }
    }))
}

/// Converts a start from a kernel's coefficients to the weighted problem's unknowns, by dividing it by the square roots
/// of the weights.
fn with_weighted_start(subject: &Subject, request: &SolveRequest) -> Option<SolveRequest> {
    let roots = subject.solution_factors()?.iter().cycle();
    let divided = |(x, &root): (&f64, &f64)| if root > 0.0 { x / root } else { 0.0 };
    let start = request.start.as_ref()?.iter().zip(roots).map(divided).collect();
    Some(SolveRequest { start: Some(start), ..request.clone() })
}

fn solve_calling(
    subject: &Subject,
    request: &SolveRequest,
    observer: Observer,
    mut callback: Option<Callback>,
) -> Result<Solution, Error> {
    subject.check_one_ridge()?;
    let (whole, weighted) = (subject, with_weighted_start(subject, request));
    let request = weighted.as_ref().unwrap_or(request);
    let finite = to_its_end(request)?;
    let request = finite.as_ref().unwrap_or(request);
    if request.batch.is_some() {
        // Refuse batches on a Hessian now, before a noise level restates it as a Gram matrix.
        subject.population(&[], false)?;
    }
    let negated = subject.with_positive_sign()?;
    let subject = negated.as_ref().unwrap_or(subject);
    let for_noise = subject.for_noise(request.noise);
    let subject = for_noise.as_ref().unwrap_or(subject);
    let (given, form) =
        (subject.given_goal(request.goal, request.noise)?, subject.description.form);
    let is_adaptive = request.method.as_ref().is_none_or(|method| method.name().is_adaptive());
    let default =
        if is_adaptive && !form.loss_is_residual() { Goal::Error } else { Goal::Residual };
    let goal = given.unwrap_or(default(subject.default_tolerance())).check(form)?;
    let preconditions = request.precondition.is_some_and(|kind| kind != Preconditioning::None);
    if goal.is_zero() && request.steps.is_none() && request.batch.is_none() {
        return Err(Refusal::Endless.into());
    } else if request.noise.is_some() && (preconditions || subject.preconditioner.is_some()) {
        return Err(Refusal::RegularisedTwice.into());
    }
    let diagonal;
    let problem = match &subject.source {
        Source::Matrix(problem) => problem,
        Source::Spectrum(measure) => {
            // Batches sample the spectrum and not its ridge, so for them the two are kept apart.
            let ridge = request.batch.map_or(0.0, |_| subject.ridge);
            let (eigenvalues, target) =
                measure.atoms().rev().map(|(x, mass)| ((x - ridge).max(0.0), mass.sqrt())).unzip();
            diagonal = Problem::gram(Diagonal::new(eigenvalues)?, target)?.with_ridge(ridge)?;
            &diagonal
        }
        Source::Saved(_) => return Err(Refusal::SolveWithoutMatrix.into()),
    };
    let task = leg::Task { subject, problem, request, given, goal };
    let mut solution = match request.batch {
        Some(batch) => crate::batch::run::run(task, batch, observer, callback)?,
        None => driver::run(task, observer, &mut |step| {
            let Some(callback) = &mut callback else { return ControlFlow::Continue(()) };
            let mut step = *step;
            step.record = step.record.scaled(subject.loss_scale());
            callback(&step)
        })?,
    };
    solution.rounding =
        EntryErrors::of(subject)?.map(|errors| errors.after_solving(&solution.solution));
    whole.interpret(&mut solution)?;
    Ok(solution)
}
