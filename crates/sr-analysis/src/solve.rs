//! Runs one method on a problem.

use std::ops::ControlFlow;

use serde::Serialize;
use sr_algos::{Method, Outcome, Problem, Record, Settings, Stop, solve_together};
use sr_measure::Goal;
use sr_operator::Diagonal;

use crate::analyze::measure;
use crate::charts::run_over_forecast;
use crate::inquiry::Inquiry;
use crate::plan::{Planner, Purpose};
use crate::plot::Chart;
use crate::shortfall::{Pace, Shortfall, explain};
use crate::subject::Source;
use crate::{Description, Error, Name, Observer, Progress, Spec, Subject};

const DEFAULT_GOAL: Goal = Goal::Residual(1e-6);

/// What to run.
#[derive(Clone, Debug, Default)]
pub struct SolveRequest {
    /// The method. The default is the one that usually takes the least time.
    pub method: Option<Spec>,
    /// The most steps to take. The default is [`Subject::default_step_limit`].
    pub steps: Option<u64>,
    /// The default is a relative residual of 1e-6. A goal of 0 runs exactly `steps` steps.
    pub goal: Option<Goal>,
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
    /// `w`, `c` or `x`.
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
    let goal = request.goal.unwrap_or(DEFAULT_GOAL).check(subject.description.form)?;
    if goal.is_zero() && request.steps.is_none() {
        return Err(Error::Options(
            "a goal of 0 is never reached; give the number of steps too".into(),
        ));
    }
    let diagonal;
    let problem = match &subject.source {
        Source::Matrix(problem) => problem,
        Source::Spectrum(measure) => {
            let (eigenvalues, target) =
                measure.atoms().rev().map(|(x, mass)| (x, mass.sqrt())).unzip();
            diagonal = Problem::gram(Diagonal::new(eigenvalues)?, target)?;
            &diagonal
        }
    };
    let (method, chosen_because) = match (&request.method, Method::fastest(problem)) {
        (Some(method), _) => (method.clone(), None),
        (None, Method::StableCg) => {
            (Name::StableCg.into(), Some("a product costs more than its basis does"))
        }
        (None, _) => (Name::Cg.into(), Some("products are cheap, so a basis would not pay")),
    };

    let observer = std::cell::RefCell::new(observer);
    let mut on_probe = |progress| observer.borrow_mut()(progress);
    let mut inquiry = Inquiry::new(subject, request.products, request.seed, &mut on_probe)?;
    // A run of a given length gets the parameters that its forecast had.
    let default = if request.steps.is_some() { subject.default_goal() } else { DEFAULT_GOAL };
    let plan = Planner::new(Purpose::new(request.goal, default, request.steps))
        .plan(&mut inquiry, &method)?;

    let settings = Settings {
        goal,
        steps: request.steps.unwrap_or(subject.default_step_limit()),
        history: request.history || request.forecast,
    };
    let mut pace = Pace::default();
    let outcome = solve_together(problem, &[(&plan.method).into()], settings, |step| {
        pace.note(step.step, step.record, goal);
        if step.step == 0 {
            ControlFlow::Continue(())
        } else {
            observer.borrow_mut()(Progress::Solving {
                step: step.step,
                residual: step.record.residual,
            })
        }
    })?
    .swap_remove(0);

    let chart = if request.forecast && outcome.stop != Stop::Interrupted {
        let last = outcome.steps.min(plan.spec.name().step_limit());
        let aim = if goal.is_zero() { subject.default_goal() } else { goal };
        measure(&mut inquiry, std::slice::from_ref(&plan), &[last], aim)?;
        let title = plan.spec.name().title();
        Some(run_over_forecast(
            inquiry.survey()?,
            title,
            &plan.method,
            goal,
            &outcome.history,
            subject.restart(),
        )?)
    } else {
        None
    };
    let shortfall = if is_done(outcome.stop, goal) || outcome.stop == Stop::Interrupted {
        Shortfall::default()
    } else {
        explain(&mut inquiry, &plan, &outcome, goal, &pace)?
    };
    let Outcome { solution, stop, steps, products, last, history } = outcome;
    Ok(Solution {
        schema: 1,
        problem: subject.description.clone(),
        method,
        spec: plan.spec,
        chosen_because,
        goal,
        stop,
        steps,
        products,
        probe_products: inquiry.products().0.max(inquiry.products().1),
        last,
        shortfall,
        solution,
        history,
        chart,
    })
}
