//! Runs one method on a problem.

mod attempts;
mod task;

use serde::Serialize;
use sr_algos::{Record, Stop};
use sr_measure::Goal;

use crate::plot::Chart;
use crate::rounding::Errors;
use crate::{
    Description, Error, Observer, Preconditioning, Rounding, Score, Shortfall, Spec, Subject,
};

/// What to run.
#[derive(Clone, Debug, Default)]
pub struct SolveRequest {
    /// The method. The default is the one that usually takes the least time.
    pub method: Option<Spec>,
    /// The most steps to take. The default is [`Subject::default_step_limit`].
    pub steps: Option<u64>,
    /// The default is a relative residual of 1e-6. A goal of 0 runs exactly `steps` steps.
    pub goal: Option<Goal>,
    /// In place of a goal, the noise in the target as a share of its norm: see [`Subject::goal_at_noise`].
    pub noise: Option<f64>,
    /// By default there is one only if no method is named, the goal is a residual, and it should be faster.
    pub precondition: Option<Preconditioning>,
    /// Whether to record every step.
    pub history: bool,
    /// Whether to probe the problem too, so that [`Solution::page`] can draw the run over its forecast.
    pub forecast: bool,
    /// The most products that a probe may take from the target, if the method needs one.
    pub products: Option<usize>,
    /// Picks the random vector that finds `λ_max`.
    pub seed: u64,
}

/// The result of a run. It serialises to the command's JSON, and displays as its text.
#[derive(Clone, Debug, Serialize)]
pub struct Solution {
    /// The version of the JSON layout.
    pub schema: u32,
    /// What was solved.
    pub problem: Description,
    /// The method as it was asked for, or as it was chosen.
    pub method: Spec,
    /// The same, with the omitted parameters filled in.
    pub spec: Spec,
    /// Why the method was chosen, if none was asked for.
    pub chosen_because: Option<&'static str>,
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
    /// Passes over the matrix that probes and dropped attempts took, before the run or after it.
    pub probe_products: usize,
    /// The loss and the relative residual, recomputed from the solution.
    #[serde(flatten)]
    pub last: Record,
    /// What is known of a run that ended short.
    #[serde(flatten)]
    pub shortfall: Shortfall,
    /// Says so if the run seems to have fitted noise.
    pub warning: Option<String>,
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
    #[serde(skip)]
    pub(crate) chart: Option<Chart>,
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
    subject.check_one_ridge()?;
    let for_noise = subject.for_noise(request.noise);
    let subject = for_noise.as_ref().unwrap_or(subject);
    let given = subject.given_goal(request.goal, request.noise)?;
    let goal = given.unwrap_or(subject.default_residual()).check(subject.description.form)?;
    if goal.is_zero() && request.steps.is_none() {
        return Err(Error::Options(
            "a goal of 0 is never reached; give the number of steps too".into(),
        ));
    }
    let mut solution = attempts::run(subject, request, given, goal, observer)?;
    solution.rounding = Errors::of(subject)?.map(|errors| errors.after_solving(&solution.solution));
    if let Some(held_out) = subject.held_out.as_ref().filter(|_| solution.stop != Stop::Diverged) {
        (solution.predictions, solution.held_out) = held_out.predict(&solution.solution)?;
    }
    Ok(solution)
}
