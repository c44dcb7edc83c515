//! The run loop. It owns the products, the stopping, the history and the counting; a method
//! supplies one step.

mod accuracy;
mod batch;
mod blocks;
mod criterion;
mod descend;
mod extremes;
mod methods;
mod ritz;
mod run;
mod targets;

use std::ops::ControlFlow;

use serde::Serialize;
use sr_measure::Goal;
use sr_operator::vector::{dot, norm, scale};

pub use self::accuracy::Known;
pub use self::batch::BatchRun;
use self::blocks::Blocks;
pub use self::descend::descend;
pub use self::extremes::{Extremes, Resolution, extreme_eigenvalues};
use self::methods::Vectors;
use self::run::{Run, Want};
pub use self::targets::solve_observed;
use crate::{Error, Method, Problem};

/// One run on a problem's matrix.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// How to step.
    pub method: &'a Method,
    /// A target to use in place of the problem's first.
    pub target: Option<&'a [f64]>,
    /// Where to start, in place of 0. The goal is still measured against the start at 0.
    pub start: Option<&'a [f64]>,
    /// What helps to estimate the error.
    pub known: Known<'a>,
    /// A relative error to go on to once the goal holds, as far as rounding and the step limit allow.
    pub aim: Option<f64>,
    /// Whether to look for the least-squares solution of a singular system. Eigenvalues below the rounding of single
    /// precision then count as 0, and a Hessian is solved by conjugate residuals. Use it without a preconditioner,
    /// which would change the norm.
    pub least_residual: bool,
}

impl<'a> From<&'a Method> for Job<'a> {
    fn from(method: &'a Method) -> Self {
        Self {
            method,
            target: None,
            start: None,
            known: Known::default(),
            aim: None,
            least_residual: false,
        }
    }
}

impl<'a> Job<'a> {
    /// The same job, from `start`.
    pub fn starting_at(self, start: &'a [f64]) -> Self {
        Self { start: Some(start), ..self }
    }

    /// Runs it on each of the problem's targets, as [`solve_observed`] does.
    pub fn run(self, problem: &Problem, settings: Settings) -> Result<Outcome, Error> {
        solve_observed(problem, self, settings, |_| ControlFlow::Continue(()))
    }
}

/// When to stop, and what to keep. The default is a relative residual of 1e-6 within 10,000 steps.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// A goal of 0 runs exactly `steps` steps.
    pub goal: Goal,
    /// The most steps to take.
    pub steps: u64,
    /// Whether to record every step.
    pub history: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { goal: Goal::Residual(1e-6), steps: 10_000, history: false }
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The goal holds for the returned solution, recomputed from it.
    Converged,
    /// The steps ran out.
    StepLimit,
    /// The residual grew beyond what a stable schedule allows.
    Diverged,
    /// Rounding keeps the run from its goal.
    Stalled,
    /// What is left of the target lies in the null space.
    Floor,
    /// The callback asked.
    Interrupted,
}

/// The state after one step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Record {
    /// The form's loss.
    pub loss: f64,
    /// The form's relative residual.
    pub residual: f64,
    /// The relative residual in the norm of `M⁻¹`, as a probe measures it.
    #[serde(skip)]
    pub preconditioned: f64,
}

impl Record {
    /// The record for `factor` times the loss.
    pub fn scaled(self, factor: f64) -> Self {
        Self { loss: factor * self.loss, ..self }
    }
}

/// What a run returns.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// `w`, `c` or `x`: the best of the iterates whose residual was recomputed, as the last always is.
    pub solution: Vec<f64>,
    /// Why it ended.
    pub stop: Stop,
    /// Steps taken.
    pub steps: u64,
    /// Products with the matrix, those that checked the residual included.
    pub products: u64,
    /// The loss and residual of `solution`, recomputed from it.
    pub last: Record,
    /// An estimate of the solution's relative error, where the least eigenvalue is known or was met.
    pub error: Option<f64>,
    /// The least positive eigenvalue and the largest, under the preconditioner, as far as the run knows them.
    pub extremes: Option<(f64, f64)>,
    /// Whether the run has also met an eigenvalue that rounding cannot tell from 0.
    pub met_null: bool,
    /// The norms that the two residuals of a record are relative to.
    pub initial_residuals: [f64; 2],
    /// The start and every step, if asked for. All but the last are values from the recurrences, which keep falling
    /// once rounding has stopped the true ones.
    pub history: Vec<Record>,
}

/// What the callback sees after each step.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// The job's index.
    pub job: usize,
    /// Steps taken so far.
    pub step: u64,
    /// The loss and the residual now.
    pub record: Record,
    iterate: &'a [f64],
    unit: f64,
}

impl<'a> Step<'a> {
    /// A step of a run that has one job.
    pub fn new(step: u64, record: Record, iterate: &'a [f64]) -> Self {
        Self { job: 0, step, record, iterate, unit: 1.0 }
    }

    /// The iterate now.
    pub fn solution(&self) -> impl Iterator<Item = f64> + '_ {
        self.iterate.iter().map(|entry| self.unit * entry)
    }

    /// Its norm.
    pub fn solution_norm(&self) -> f64 {
        self.unit * norm(self.iterate)
    }
}

/// Runs one method from 0, on each of the problem's targets as [`solve_observed`] does.
///
/// ```
/// use sr_algos::{Method, Problem, Settings, Stop, solve};
///
/// let problem = Problem::hessian(sr_operator::Diagonal::new(vec![1.0, 2.0, 4.0])?, vec![1.0; 3])?;
/// let settings = Settings { goal: sr_measure::Goal::Residual(1e-10), steps: 100, history: false };
/// let outcome = solve(&problem, &Method::Cg, settings)?;
/// assert_eq!((outcome.stop, outcome.steps), (Stop::Converged, 3));
/// assert!((outcome.solution[2] - 0.25).abs() < 1e-12);
/// # Ok::<(), sr_algos::Error>(())
/// ```
pub fn solve(problem: &Problem, method: &Method, settings: Settings) -> Result<Outcome, Error> {
    Job::from(method).run(problem, settings)
}

/// Runs several jobs, which share each pass over the matrix. `callback` sees every step of each,
/// and can stop that job.
///
/// A job keeps about seven vectors. A step allocates nothing, apart from the history, two numbers for
/// the error estimate, stable CG's basis, and the rates of each new block of scheduled gradient descent.
pub fn solve_together(
    problem: &Problem,
    jobs: &[Job],
    settings: Settings,
    callback: impl FnMut(&Step) -> ControlFlow<()>,
) -> Result<Vec<Outcome>, Error> {
    run_jobs(problem, jobs, settings, None, callback)
}

/// With a `total`, all the jobs are interrupted once their losses add up to that share of their start.
fn run_jobs(
    problem: &Problem,
    jobs: &[Job],
    settings: Settings,
    total: Option<f64>,
    mut callback: impl FnMut(&Step) -> ControlFlow<()>,
) -> Result<Vec<Outcome>, Error> {
    settings.goal.check(problem.form())?;
    let mut blocks = Blocks::new(problem, jobs.len())?;
    let mut runs = Vec::new();
    for (slot, unit) in load(problem, jobs, &mut blocks)?.into_iter().enumerate() {
        let (place, v) = ((slot, jobs.len()), &mut blocks.vectors(slot));
        runs.push(Run::new(problem, place, jobs[slot], settings, unit, v)?);
    }
    let mut outcomes: Vec<Option<Outcome>> = vec![None; jobs.len()];
    // From a start at 0, the first product is known to be 0, and each run already has its first negative gradient.
    let (mut multiplied, mut initial_loss) = (jobs.iter().any(|job| job.start.is_some()), None);
    while !runs.is_empty() {
        pass(problem, &mut blocks, &mut runs, std::mem::replace(&mut multiplied, true))?;
        for slot in (0..runs.len()).rev() {
            if let Want::Stop(stop) = runs[slot].decide(&mut blocks.vectors(slot), &mut callback)? {
                blocks.move_slot(runs.len() - 1, slot);
                let run = runs.swap_remove(slot);
                let index = run.index;
                outcomes[index] = Some(run.finish(stop));
            }
        }
        if let Some(share) = total {
            let ended = outcomes.iter().flatten().map(|outcome| outcome.last);
            let loss: f64 =
                runs.iter().map(Run::record).chain(ended).map(|record| record.loss).sum();
            let start = |job: &Job| 0.5 * norm(job.target.unwrap_or(problem.target())).powi(2);
            if loss
                <= share * *initial_loss.get_or_insert_with(|| jobs.iter().map(start).sum::<f64>())
            {
                for (slot, run) in runs.iter_mut().enumerate() {
                    run.check(&mut blocks.vectors(slot), Some(Stop::Interrupted));
                }
            }
        }
    }
    Ok(outcomes.into_iter().flatten().collect())
}

/// Puts each job's target in its slot, with its descent (negative gradient) at 0. Returns each job's unit, which scales
/// that descent to order 1. The squared norms of the target and of the images then lie evenly on either side of 1.
fn load(problem: &Problem, jobs: &[Job], blocks: &mut Blocks) -> Result<Vec<f64>, Error> {
    for (slot, job) in jobs.iter().enumerate() {
        let target = job.target.unwrap_or(problem.target());
        Problem::check_target(target, problem.target().len())?;
        blocks.vectors(slot).misfit.copy_from_slice(target);
    }
    let mut units = vec![1.0; jobs.len()];
    let mut divide = |blocks: &mut Blocks, size: fn(&Vectors) -> f64| {
        for (slot, unit) in units.iter_mut().enumerate() {
            let v = blocks.vectors(slot);
            // Dividing by a power of two changes no digit.
            let power = Some(size(&v))
                .filter(|size| size.is_normal())
                .map_or(1.0, |size| size.log2().round().exp2());
            [Some(v.misfit), v.gradient, v.search]
                .into_iter()
                .flatten()
                .for_each(|x| scale(x, power.recip()));
            *unit *= power;
        }
    };
    blocks.multiply_back(jobs.len())?;
    divide(blocks, |v| {
        Some(norm(v.descent())).filter(|&size| size > 0.0).unwrap_or_else(|| norm(v.misfit))
    });
    if problem.preconditioner.is_some() {
        blocks.precondition_descents(jobs.len())?;
        divide(blocks, |v| dot(v.descent(), v.search()).sqrt());
    }
    Ok(units)
}

/// Makes one pass over the matrix for all the runs, each of which steps or recomputes its residual. The product is
/// skipped unless `multiplied`.
fn pass(
    problem: &Problem,
    blocks: &mut Blocks,
    runs: &mut [Run],
    multiplied: bool,
) -> Result<(), Error> {
    let slots = runs.len();
    if multiplied && problem.form().is_factored() && runs.iter().all(Run::takes_whole_image) {
        runs.iter_mut()
            .enumerate()
            .for_each(|(slot, run)| run.before_descending(&mut blocks.vectors(slot)));
        blocks.descend(slots)?;
        runs.iter_mut()
            .enumerate()
            .for_each(|(slot, run)| run.after_descending(&blocks.vectors(slot)));
    } else {
        let shared = multiplied && !runs.iter().all(Run::works_alone);
        if shared {
            blocks.multiply(slots, runs.iter().any(Run::needs_sums))?;
        }
        for (slot, run) in runs.iter_mut().enumerate() {
            run.evaluate(&mut blocks.vectors(slot), multiplied)?;
        }
        if multiplied {
            blocks.precondition_images(slots)?;
        }
        runs.iter_mut()
            .enumerate()
            .for_each(|(slot, run)| run.absorb(&mut blocks.vectors(slot), multiplied));
        if shared {
            blocks.multiply_back(slots)?;
        }
    }
    // In the gram form, the search directions have already been updated from the preconditioned images.
    let mut searched =
        !multiplied || problem.form().loss_is_residual() || problem.preconditioner.is_none();
    let mut wanted = false;
    for (slot, run) in runs.iter_mut().enumerate() {
        wanted |= run.measure(&mut blocks.vectors(slot));
    }
    if wanted && !std::mem::replace(&mut searched, true) {
        blocks.precondition_descents(slots)?;
    }
    runs.iter_mut()
        .enumerate()
        .for_each(|(slot, run)| run.state.measure_search(&mut blocks.vectors(slot), searched));
    Ok(())
}
