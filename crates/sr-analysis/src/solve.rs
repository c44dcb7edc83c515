//! Runs one method on a problem.

use std::cell::RefCell;
use std::ops::ControlFlow;

use serde::Serialize;
use sr_algos::{Method, Outcome, Problem, Record, Settings, Stop, solve_observed};
use sr_measure::Goal;
use sr_operator::{Diagonal, Preconditioner};

use crate::analyze::measure;
use crate::charts::run_over_forecast;
use crate::growth::Growth;
use crate::inquiry::Inquiry;
use crate::plan::{Plan, Planner, Purpose};
use crate::plot::Chart;
use crate::rounding::Errors;
use crate::shortfall::{Pace, Shortfall, explain};
use crate::subject::Source;
use crate::{
    Description, Error, Name, Observer, Preconditioning, Progress, Rounding, Score, Spec, Subject,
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
    /// Passes over the matrix that probes took, before the run or after it.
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
    let given = subject.given_goal(request.goal, request.noise)?;
    let goal = given.unwrap_or(subject.default_residual()).check(subject.description.form)?;
    if goal.is_zero() && request.steps.is_none() {
        return Err(Error::Options(
            "a goal of 0 is never reached; give the number of steps too".into(),
        ));
    }
    // A preconditioner changes the path, so it suits only a run that is meant to go all the way.
    let all_the_way = matches!(goal, Goal::Residual(1e-300..))
        && request.noise.is_none()
        && (given.is_some() || request.steps.is_none());
    let kind = match request.precondition {
        Some(kind) => kind,
        None if all_the_way && request.method.is_none() => Preconditioning::fastest(subject),
        None => Preconditioning::None,
    };
    if request.noise.is_some() && kind != Preconditioning::None {
        return Err(Error::Options(
            "stopping at the noise level regularises by itself; drop the preconditioner".into(),
        ));
    }
    let preconditioner = kind.build(subject, request.seed)?;
    let task = Task { subject, request, given, goal };
    let mut result = task.run(preconditioner.as_ref(), observer);
    // Where there may be no solution, the nearest to one depends on the norm, and the user's is the plain one.
    let in_doubt = match &result {
        Ok(solution) => matches!(solution.stop, Stop::Floor | Stop::Stalled | Stop::Diverged),
        Err(error) => matches!(
            error,
            Error::Problem(sr_algos::Error::Indefinite { .. } | sr_algos::Error::NotFinite)
        ),
    };
    if in_doubt && preconditioner.is_some() && request.precondition.is_none() {
        result = task.run(None, observer);
    }
    let mut solution = result?;
    solution.rounding = Errors::of(subject)?.map(|errors| errors.after_solving(&solution.solution));
    if let Some(held_out) = subject.held_out.as_ref().filter(|_| solution.stop != Stop::Diverged) {
        (solution.predictions, solution.held_out) = held_out.predict(&solution.solution)?;
    }
    Ok(solution)
}

struct Task<'a> {
    subject: &'a Subject<'a>,
    request: &'a SolveRequest,
    /// The goal that the request gives, and the one that the run has.
    given: Option<Goal>,
    goal: Goal,
}

/// Calls `work` with the subject's matrix and targets.
fn with_problem<T>(
    subject: &Subject,
    work: impl FnOnce(&Problem) -> Result<T, sr_algos::Error>,
) -> Result<T, Error> {
    Ok(match &subject.source {
        Source::Matrix(problem) => work(problem)?,
        Source::Spectrum(measure) => {
            let (eigenvalues, target) =
                measure.atoms().rev().map(|(x, mass)| (x, mass.sqrt())).unzip();
            work(&Problem::gram(Diagonal::new(eigenvalues)?, target)?)?
        }
        Source::Saved(_) => return Err(Error::Options(
            "a saved probe can be analysed, but solving needs the matrix; name the problem itself"
                .into(),
        )),
    })
}

impl Task<'_> {
    fn method(&self) -> Result<(Spec, Option<&'static str>), Error> {
        if let Some(method) = &self.request.method {
            return Ok((method.clone(), None));
        }
        Ok(match with_problem(self.subject, |problem| Ok(Method::fastest(problem)))? {
            Method::StableCg => {
                (Name::StableCg.into(), Some("a product costs more than its basis does"))
            }
            _ => (Name::Cg.into(), Some("products are cheap, so a basis would not pay")),
        })
    }

    fn run(
        &self,
        preconditioner: Option<&Preconditioner>,
        observer: Observer,
    ) -> Result<Solution, Error> {
        let Self { request, goal, .. } = *self;
        let (method, chosen_because) = self.method()?;
        let preconditioned = preconditioner
            .map(|preconditioner| self.subject.preconditioned(preconditioner, true))
            .transpose()?;
        let subject = preconditioned.as_ref().unwrap_or(self.subject);
        let observer = RefCell::new(observer);
        let mut on_probe = |progress| observer.borrow_mut()(progress);
        let mut inquiry = Inquiry::new(subject, request.products, request.seed, &mut on_probe)?;
        // A run of a given length gets the parameters that its forecast had.
        let default = if request.steps.is_some() {
            subject.default_goal()
        } else {
            subject.default_residual()
        };
        let plan = Planner::new(Purpose::new(self.given, default, request.steps))
            .plan(&mut inquiry, &method)?;

        let steps = request.steps.unwrap_or(subject.default_step_limit());
        let settings = Settings { goal, steps, history: request.history || request.forecast };
        let watch_growth = request.noise.is_none()
            && subject.ridge == 0.0
            && !subject.is_model
            && matches!(subject.source, Source::Matrix(_));
        let mut watches = vec![(Pace::default(), Growth::default()); subject.description.targets];
        let outcome = with_problem(subject, |problem| {
            solve_observed(problem, &plan.method, settings, |step| {
                let (pace, growth) = &mut watches[step.job];
                pace.note(step.step, step.record, goal);
                if watch_growth {
                    growth.note(step, subject.description.form);
                }
                let progress =
                    Progress::Solving { step: step.step, residual: step.record.residual };
                if step.step == 0 {
                    ControlFlow::Continue(())
                } else {
                    observer.borrow_mut()(progress)
                }
            })
        })?;

        let interrupted = outcome.stop == Stop::Interrupted;
        let chart = (request.forecast && !interrupted)
            .then(|| self.chart(&mut inquiry, &plan, &outcome, preconditioner))
            .transpose()?;
        let shortfall = if is_done(outcome.stop, goal) || interrupted {
            Shortfall::default()
        } else {
            let remaining = watches.iter().filter_map(|watch| watch.0.remaining()).max();
            explain(&mut inquiry, &plan, &outcome, goal, remaining, preconditioner.is_some())?
        };
        let Outcome { solution, stop, steps, products, last, history, .. } = outcome;
        Ok(Solution {
            schema: 1,
            problem: subject.description.clone(),
            method,
            spec: plan.spec,
            chosen_because,
            goal,
            noise: request.noise,
            stop,
            steps,
            products,
            probe_products: inquiry.products().0.max(inquiry.products().1),
            last,
            shortfall,
            warning: watches
                .iter()
                .find_map(|watch| watch.1.warning())
                .filter(|_| stop != Stop::Diverged),
            held_out: None,
            rounding: None,
            predictions: Vec::new(),
            solution,
            history,
            chart,
        })
    }

    fn chart(
        &self,
        inquiry: &mut Inquiry,
        plan: &Plan,
        outcome: &Outcome,
        preconditioner: Option<&Preconditioner>,
    ) -> Result<Chart, Error> {
        let preconditioned = preconditioner
            .map(|preconditioner| self.subject.preconditioned(preconditioner, false))
            .transpose()?;
        let (subject, name) = (preconditioned.as_ref().unwrap_or(self.subject), plan.spec.name());
        let aim = if self.goal.is_zero() { subject.default_goal() } else { self.goal };
        measure(inquiry, std::slice::from_ref(plan), &[outcome.steps.min(name.step_limit())], aim)?;
        // The forecast is in the preconditioner's norm, and of targets that all keep stepping. If the
        // run's own history is not, it is run again.
        let differs =
            preconditioner.is_some() || (name.is_adaptive() && subject.description.targets > 1);
        let settings = Settings { goal: Goal::Residual(0.0), steps: outcome.steps, history: true };
        let again = differs
            .then(|| {
                with_problem(subject, |problem| sr_algos::solve(problem, &plan.method, settings))
            })
            .transpose()?;
        run_over_forecast(
            subject,
            inquiry.survey()?,
            plan,
            self.goal,
            &again.as_ref().unwrap_or(outcome).history,
        )
    }
}
