//! The run loop. It owns the products, the stopping, the history and the counting; a method
//! supplies one step.

mod conjugate;
mod gauge;
mod run;
mod scheduled;
mod stable;
mod stepper;
mod targets;

use std::ops::{ControlFlow, Range};

use serde::Serialize;
use sr_measure::Goal;
use sr_operator::memory::Buffer;
use sr_operator::{Operator, Preconditioner, memory, vector};

use self::run::{Run, Want};
use self::stepper::Vectors;
pub use self::targets::solve_observed;
use crate::problem::Matrix;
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
}

impl<'a> From<&'a Method> for Job<'a> {
    fn from(method: &'a Method) -> Self {
        Self { method, target: None, start: None }
    }
}

/// When to stop, and what to keep.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// A goal of 0 runs exactly `steps` steps.
    pub goal: Goal,
    /// The most steps to take.
    pub steps: u64,
    /// Whether to record every step.
    pub history: bool,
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
    /// Rounding keeps the true residual above the goal.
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
}

/// What a run returns.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// `w`, `c` or `x`.
    pub solution: Vec<f64>,
    /// Why it ended.
    pub stop: Stop,
    /// Steps taken.
    pub steps: u64,
    /// Products with the matrix, those that checked the residual included.
    pub products: u64,
    /// The loss and residual of `solution`, recomputed from it.
    pub last: Record,
    /// The norm that the residual is relative to.
    pub initial_residual: f64,
    /// The start and every step, if asked for. All but the last are running values, which
    /// keep falling once rounding has stopped the true ones.
    pub history: Vec<Record>,
}

/// What the callback sees after each step.
pub struct Step<'a> {
    /// The job's index.
    pub job: usize,
    /// Steps taken so far.
    pub step: u64,
    /// The loss and the residual now.
    pub record: Record,
    iterate: &'a [f64],
    unit: f64,
    preconditioner: Option<&'a Preconditioner>,
}

impl Step<'_> {
    /// The iterate now.
    pub fn solution(&self) -> impl Iterator<Item = f64> + '_ {
        let mapped = self.preconditioner.map(|preconditioner| mapped(preconditioner, self.iterate));
        (0..self.iterate.len())
            .map(move |i| self.unit * mapped.as_deref().unwrap_or(self.iterate)[i])
    }

    /// Its norm.
    pub fn solution_norm(&self) -> f64 {
        self.unit
            * self.preconditioner.map_or_else(
                || vector::norm(self.iterate),
                |preconditioner| preconditioner.image_square(self.iterate).sqrt(),
            )
    }
}

/// The solution that a preconditioned problem's iterate stands for.
fn mapped(preconditioner: &Preconditioner, iterate: &[f64]) -> Vec<f64> {
    let mut solution = vec![0.0; iterate.len()];
    preconditioner.apply(iterate, &mut solution).expect("the run has applied it to this length");
    solution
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
    solve_observed(problem, method, settings, |_| ControlFlow::Continue(()))
}

/// Runs several jobs, which share each pass over the matrix. `callback` sees every step of each,
/// and can stop that job.
///
/// A job keeps about seven vectors. A step allocates nothing, apart from the history, stable CG's
/// basis, and the rates of each new block of scheduled gradient descent.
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
    let (rows, cols) = problem.operator().shape();
    memory::check("the run", 32.0 * ((rows + cols) * jobs.len()) as f64)?;
    let mut blocks = Blocks::new(problem, jobs.len())?;
    let mut runs = Vec::new();
    for (slot, job) in jobs.iter().enumerate() {
        runs.push(Run::new(problem, (slot, jobs.len()), job, settings, &mut blocks.vectors(slot))?);
    }
    let mut outcomes: Vec<Option<Outcome>> = vec![None; jobs.len()];
    let (mut first, mut initial_loss) = (true, None);
    while !runs.is_empty() {
        // From 0, the first product is known to be 0, and each run has its first gradient.
        let skip = std::mem::take(&mut first) && jobs.iter().all(|job| job.start.is_none());
        if !skip {
            let (input, image) =
                (blocks.span(0..runs.len(), blocks.cols), blocks.span(0..runs.len(), blocks.rows));
            problem
                .operator()
                .apply(&blocks.input[input], &mut blocks.image[image])
                .map_err(Error::Apply)?;
        }
        for (slot, run) in runs.iter_mut().enumerate() {
            run.absorb(&mut blocks.vectors(slot), !skip);
        }
        if let (Matrix::Design(matrix), false) = (&problem.matrix, skip) {
            let (misfit, descent) =
                (blocks.span(0..runs.len(), blocks.rows), blocks.span(0..runs.len(), blocks.cols));
            matrix
                .apply_transpose(&blocks.misfit[misfit], &mut blocks.descent[descent])
                .map_err(Error::Apply)?;
        }
        for slot in (0..runs.len()).rev() {
            if let Want::Stop(stop) = runs[slot].decide(&mut blocks.vectors(slot), &mut callback)? {
                blocks.move_slot(runs.len() - 1, slot);
                let run = runs.swap_remove(slot);
                let job = run.job;
                outcomes[job] = Some(run.finish(stop));
            }
        }
        if let Some(share) = total {
            let loss: f64 = runs
                .iter()
                .map(Run::loss)
                .chain(outcomes.iter().flatten().map(|outcome| outcome.last.loss))
                .sum();
            if loss <= share * *initial_loss.get_or_insert(loss) {
                runs.iter_mut()
                    .enumerate()
                    .for_each(|(slot, run)| run.interrupt(&mut blocks.vectors(slot)));
            }
        }
    }
    Ok(outcomes.into_iter().flatten().collect())
}

/// The vectors that the matrix reads and writes, one slot for each run.
struct Blocks {
    rows: usize,
    cols: usize,
    input: Buffer,
    image: Buffer,
    misfit: Buffer,
    /// Empty unless the problem is in the design form.
    descent: Buffer,
}

impl Blocks {
    fn new(problem: &Problem, slots: usize) -> Result<Self, Error> {
        let (rows, cols) = problem.operator().shape();
        let zeros = |len: usize| Buffer::zeros(slots, len);
        let descent = zeros(if matches!(problem.matrix, Matrix::Design(_)) { cols } else { 0 })?;
        Ok(Self {
            rows,
            cols,
            input: zeros(cols)?,
            image: zeros(rows)?,
            misfit: zeros(rows)?,
            descent,
        })
    }

    fn span(&self, slots: Range<usize>, len: usize) -> Range<usize> {
        slots.start * len..slots.end * len
    }

    fn vectors(&mut self, slot: usize) -> Vectors<'_> {
        let (short, long) =
            (self.span(slot..slot + 1, self.cols), self.span(slot..slot + 1, self.rows));
        Vectors {
            input: &mut self.input[short.clone()],
            image: &mut self.image[long.clone()],
            misfit: &mut self.misfit[long],
            gradient: self.descent.get_mut(short),
        }
    }

    fn move_slot(&mut self, from: usize, to: usize) {
        for (block, len) in [
            (&mut self.input, self.cols),
            (&mut self.misfit, self.rows),
            (&mut self.descent, self.cols),
        ] {
            if from != to && !block.is_empty() {
                block.copy_within(from * len..(from + 1) * len, to * len);
            }
        }
    }
}
