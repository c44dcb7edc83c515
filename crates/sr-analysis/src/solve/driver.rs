//! The loop that carries out the strategy's choices.

use std::cell::RefCell;
use std::ops::ControlFlow;

use sr_algos::{Extremes, Job, Method, Resolution, Settings, Step, Stop, extreme_eigenvalues};
use sr_measure::Goal;
use sr_operator::{Decomposition, Scales};

use super::Solution;
use super::adviser::Adviser;
use super::leg::{Leg, Task, Under};
use super::shortfall::Pace;
use super::strategy::{Action, Ending, Factor, Role, RunEnd, Situation};
use super::work::{Factorised, Work};
use crate::forecast::probing::LazyProbe;
use crate::input::precondition::{Built, uneven_columns};
use crate::input::subject::Source;
use crate::{Error, Observer, Progress};

/// A run to an error goal takes about this many times the steps of the search for the least eigenvalue.
const RUN_OVER_SEARCH: f64 = 1.5;

struct Driver<'a, 'o> {
    work: Work<'a>,
    adviser: Adviser<'a>,
    method: &'a Method,
    /// The work of one step.
    step_cost: f64,
    observer: &'a RefCell<Observer<'o>>,
    callback: &'a mut dyn FnMut(&Step) -> ControlFlow<()>,
}

pub(super) fn run(
    task: Task,
    observer: Observer,
    callback: &mut dyn FnMut(&Step) -> ControlFlow<()>,
) -> Result<Solution, Error> {
    let Task { subject, problem, request, goal, .. } = task;
    let asked = subject.preconditioner(request.precondition, request.seed)?;
    let preconditioned = asked.as_ref().map(|built| subject.preconditioned(built)).transpose()?;
    let observer = RefCell::new(observer);
    let mut on_probe = |progress| observer.borrow_mut()(progress);
    let probed = preconditioned.as_ref().unwrap_or(subject);
    let mut probing = LazyProbe::new(probed, request.products, request.seed, &mut on_probe)?;
    let plan = task.plan(&mut probing)?;

    let (work, step_cost) = (Work::new(task, asked.as_ref()), problem.step_cost() as f64);
    let (is_factorised, is_stored) =
        (work.findings().is_some(), problem.operator().stored().is_some());
    let must_search = matches!(goal, Goal::Error(_)) && !is_factorised;
    let may_factorise =
        matches!(subject.source, Source::Matrix(_)) && request.noise.is_none() && !is_factorised;
    let limit = if may_factorise { subject.default_step_limit() as f64 * step_cost } else { 0.0 };
    let adviser = Adviser::new(
        problem,
        Situation::new(task.role(), is_stored, must_search, step_cost),
        limit,
    );
    let callback = &mut |step: &Step| callback(step);
    let mut driver =
        Driver { work, adviser, method: &plan.method, step_cost, observer: &observer, callback };
    // The scales serve to choose a preconditioner, to estimate an error, and to notice uneven columns.
    let needs_scales = task.role() == Role::Solve || must_search || problem.form().is_factored();
    let mut is_prepared = goal.is_zero() || !needs_scales;
    loop {
        match driver.adviser.next()? {
            Action::Appraise => unreachable!("the adviser has done that"),
            Action::Factorise(decomposition) => driver.factorise(decomposition)?,
            // Preparing is put off until here, so that a solve that factorises at once skips it.
            Action::Search | Action::Iterate if !std::mem::replace(&mut is_prepared, true) => {
                driver.prepare()?
            }
            Action::Search => driver.search()?,
            Action::Iterate => driver.run(driver.preconditioning(), false)?,
            Action::Minimise => driver.run(Under::Nothing, true)?,
            Action::Measure => driver.measure()?,
            Action::Refine => {
                driver.adviser.situation.factor = Factor::Refined;
                driver.run(Under::Factor, false)?
            }
            Action::Finish => break,
        }
    }
    let Driver { mut work, adviser, .. } = driver;
    work.probe_products += adviser.products() as u64;
    work.finish(&adviser.situation, &plan, &mut probing, &mut |progress| {
        observer.borrow_mut()(progress)
    })
}

impl Driver<'_, '_> {
    fn prepare(&mut self) -> Result<(), Error> {
        let (work, situation) = (&mut self.work, &mut self.adviser.situation);
        let is_ours = situation.role == Role::Solve;
        work.prepare(is_ours)?;
        // Such a design's residual can reach any goal before its small columns are fitted.
        situation.must_search |=
            is_ours && uneven_columns(work.task.problem.form(), work.scales.as_ref()).is_some();
        if is_ours && work.evident_lambda_min(work.preconditioning()).is_some() {
            (situation.must_search, situation.is_resolved) = (false, true);
        }
        Ok(())
    }

    /// The preconditioner for the method's own run.
    fn preconditioning(&self) -> Under {
        if self.adviser.situation.role == Role::Solve || self.work.asked.is_some() {
            self.work.preconditioning()
        } else {
            Under::Nothing
        }
    }

    fn factorise(&mut self, decomposition: Decomposition) -> Result<(), Error> {
        let iterating = self.adviser.situation.iterating.max(self.adviser.situation.doubt);
        if let Some((factor, price)) = self.adviser.factorise(decomposition)? {
            self.work.factor = Some(Factorised { built: Built::Factor(factor), price, iterating });
        }
        Ok(())
    }

    fn search(&mut self) -> Result<(), Error> {
        let (step_cost, Self { work, adviser, observer, .. }) = (self.step_cost, self);
        let Task { subject, problem, request, .. } = work.task;
        let (scales, size) =
            (work.scales.as_ref().map(Scales::norms), problem.operator().shape().1);
        let (mut pace, mut gives_way, spent) =
            (Pace::default(), Ok(false), adviser.situation.spent);
        // The search is for one vector, and the run for all the targets.
        let own_cost = step_cost * 5.0 / (4 + problem.targets().len()) as f64;
        let run_cost = |steps: u64| RUN_OVER_SEARCH * steps as f64 * step_cost;
        // Limit the search to twice the requested steps, so that it does not dominate a short run.
        let budget = request
            .steps
            .map_or(u64::MAX, |steps| steps.saturating_mul(2))
            .clamp(1, subject.default_step_limit());
        let watch = |step: &Step| {
            pace.note(step.step, step.record, Goal::Residual(Extremes::goal(size)));
            let remaining =
                pace.remaining().map(|more| more as f64 * own_cost + run_cost(step.step + more));
            let progress =
                Progress::Probing { products: step.step as usize, budget: budget as usize };
            gives_way = match observer.borrow_mut()(progress) {
                ControlFlow::Break(()) => Err(sr_algos::Error::Interrupted.into()),
                ControlFlow::Continue(()) => {
                    adviser.gives_way(spent, step.step as f64 * own_cost, remaining)
                }
            };
            if matches!(gives_way, Ok(false)) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let found = work.task.under(work.built(work.preconditioning()), |problem| {
            extreme_eigenvalues(problem, scales, (budget, request.seed), watch)
        })?;
        let products = found.map_or(0, |found| found.products);
        work.probe_products += products;
        if !gives_way? {
            work.extremes = found;
            let situation = &mut adviser.situation;
            (situation.must_search, situation.iterating) = (false, run_cost(products));
            situation.is_resolved = work.resolution() == Some(Resolution::Resolved);
            if !situation.is_resolved {
                adviser.doubt(work.looks_singular());
            }
        }
        Ok(())
    }

    /// The relative error that a run goes on to after reaching its goal, if any. 0 means as far as rounding allows.
    fn aim(&self, under: Under) -> Option<f64> {
        let Task { subject, given, goal, .. } = self.work.task;
        let is_direct = under == Under::Factor;
        // What looks like a null space may hold small eigenvalues, which show only once the residual nears the rounding
        // level.
        let to_rounding = self.work.task.is_small() || self.work.looks_singular();
        let is_quick =
            is_direct || given.is_none() && matches!(self.method, Method::Cg | Method::StableCg);
        match goal {
            Goal::Error(_) if to_rounding && is_quick => Some(0.0),
            Goal::Residual(_) if to_rounding && is_direct && given.is_none() => Some(0.0),
            Goal::Residual(share @ 1e-300..) if is_direct => {
                Some(share.min(subject.default_tolerance()))
            }
            Goal::Residual(_) if self.work.looks_singular() => Some(0.0),
            Goal::Residual(_) if self.work.extremes.is_some() => Some(subject.default_tolerance()),
            _ => None,
        }
    }

    /// Runs the method from the start, until it ends or gives way to a factorisation.
    fn run(&mut self, under: Under, least_residual: bool) -> Result<(), Error> {
        let (aim, step_cost) = (self.aim(under), self.step_cost);
        let Self { work, adviser, observer, callback, .. } = self;
        let (task, request) = (work.task, work.task.request);
        let job = Job {
            start: request.start.as_deref(),
            known: work.known(under),
            aim,
            least_residual,
            ..self.method.into()
        };
        let steps =
            request.steps.map_or(task.subject.default_step_limit(), |limit| limit - work.steps);
        let settings =
            Settings { goal: task.goal, steps, history: request.history || request.forecast };
        let may_give_way = adviser.situation.role == Role::Solve && under != Under::Factor;
        let (spent, mut gives_way, mut flow) =
            (adviser.situation.spent, Ok(false), ControlFlow::Continue(()));
        let mut leg = task.run((under, work.built(under)), job, settings, |step, remaining| {
            if step.step > 0 && flow.is_continue() {
                let mut shown = *step;
                shown.step += work.steps;
                flow = observer.borrow_mut()(Progress::Solving {
                    step: shown.step,
                    residual: shown.record.residual,
                });
                flow = if flow.is_continue() { callback(&shown) } else { flow };
            }
            if may_give_way && matches!(gives_way, Ok(false)) {
                // If a search has finished, its forecast of this run already favoured iterating, and is better than the
                // run's own rate of progress.
                let remaining =
                    work.extremes.map(|_| 0.0).or(remaining.map(|steps| steps as f64 * step_cost));
                gives_way = adviser.gives_way(spent, step.step as f64 * step_cost, remaining);
            }
            if matches!(gives_way, Ok(false)) { flow } else { ControlFlow::Break(()) }
        })?;
        work.count(&leg);
        adviser.situation.spent = spent + leg.outcome.products as f64 * step_cost;
        if !(gives_way? && flow.is_continue() && leg.outcome.stop == Stop::Interrupted) {
            work.notice_floor(&mut leg);
            self.conclude(leg);
        }
        Ok(())
    }

    /// Tells the strategy how a run has ended, and keeps the best answer.
    fn conclude(&mut self, leg: Leg) {
        let (work, Task { problem, request, goal, .. }) = (&self.work, self.work.task);
        self.adviser.situation = self.adviser.situation.after_run(RunEnd {
            form: problem.form(),
            stop: leg.outcome.stop,
            under: leg.under,
            residual: leg.outcome.last.residual,
            error: leg.outcome.error,
            gap: work.known(leg.under).factorised.map(|findings| findings.uncertainty.gap()),
            to_error: matches!(goal, Goal::Error(_)),
            has_step_limit: request.steps.is_some(),
            could_minimise: !(leg.minimised || matches!(self.method, Method::Scheduled(_))),
            was_solved: work.best.as_ref().is_some_and(Leg::has_converged),
            looks_singular: work.looks_singular(),
            is_single: problem.operator().precision().has_single_entries(),
        });
        self.work.keep(leg);
    }

    /// Replaces the best answer's own estimate of its error by the factor's, and judges it again.
    fn measure(&mut self) -> Result<(), Error> {
        let (work, situation) = (&mut self.work, &mut self.adviser.situation);
        situation.factor = Factor::Measured;
        let Some(mut best) = work.best.take() else { return Ok(()) };
        let (task, outcome) = (work.task, &mut best.outcome);
        let job = Job {
            start: Some(&outcome.solution),
            known: work.known(Under::Factor),
            ..(&Method::Cg).into()
        };
        let settings = Settings { goal: Goal::Error(f64::EPSILON), steps: 0, history: false };
        let factor = (Under::Factor, work.built(Under::Factor));
        let measured = task.run(factor, job, settings, |_, _| ControlFlow::Continue(()))?.outcome;
        let claimed = std::mem::replace(&mut outcome.error, measured.error);
        let is_inconsistent = outcome.stop == Stop::Floor && !task.problem.form().is_factored();
        if let (Goal::Error(share), Some(error), false) =
            (task.goal, measured.error, is_inconsistent)
        {
            // If the factor may only measure, a converged run still counts as converged when its own error estimate was
            // right to a factor of 3.
            let claimed = claimed
                .filter(|_| outcome.stop == Stop::Converged && situation.role == Role::Measure);
            if error <= share.max(3.0 * claimed.unwrap_or(0.0)) {
                (outcome.stop, situation.ending) = (Stop::Converged, Ending::Over);
            } else if outcome.stop == Stop::Converged {
                (outcome.stop, situation.ending) = (Stop::Stalled, Ending::Stuck);
            }
        }
        (work.best, work.probe_products) = (Some(best), work.probe_products + measured.products);
        Ok(())
    }
}
