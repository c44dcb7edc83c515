//! One run of one method, with what watches it and explains its end.

use std::cell::RefCell;
use std::ops::ControlFlow;

use sr_algos::{Method, Outcome, Problem, Settings, Stop, solve_observed};
use sr_measure::{Form, Goal};
use sr_operator::{Diagonal, Precision, Preconditioner};

use super::{Solution, SolveRequest, is_done};
use crate::analyze::measure;
use crate::charts::run_over_forecast;
use crate::growth::Growth;
use crate::inquiry::Inquiry;
use crate::plan::{Plan, Planner, Purpose};
use crate::plot::Chart;
use crate::shortfall::{Pace, Shortfall, explain, has_resolved};
use crate::subject::Source;
use crate::{Error, Name, Observer, Progress, Spec, Subject};

#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub subject: &'a Subject<'a>,
    pub request: &'a SolveRequest,
    /// The goal that the request gives, and the one that the run has.
    pub given: Option<Goal>,
    pub goal: Goal,
    /// The steps that plain CG gets, if this is only a trial of it.
    pub trial: Option<u64>,
    pub preconditioner: Option<&'a Preconditioner>,
    /// The guards of [`Problem::guarded`].
    pub balance: Option<&'a Preconditioner>,
    pub null: f64,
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

/// For a matrix in single precision with some of the target in its null space, a share of `λ_max` well
/// above the eigenvalues that rounding has given that space.
fn blurred_null(
    subject: &Subject,
    inquiry: &mut Inquiry,
    outcome: &Outcome,
) -> Result<Option<f64>, Error> {
    let Source::Matrix(problem) = &subject.source else { return Ok(None) };
    if problem.form() == Form::Design || problem.operator().precision() == Precision::DOUBLE {
        return Ok(None);
    }
    let probe = inquiry.survey()?.target();
    Ok((probe.null_share() > 1e-12 && !has_resolved(outcome, probe))
        .then(|| 16.0 * probe.noise() / probe.lambda_max()))
}

/// From this size on, stable CG's basis costs little beside a dense product.
const LARGE: usize = 2000;

impl Task<'_> {
    /// The same task as a trial of plain CG, if stable CG would be chosen though its basis costs about as
    /// much as its products. A well-conditioned problem is then done in half the time.
    pub fn trial(self) -> Option<Self> {
        let Source::Matrix(problem) = &self.subject.source else { return None };
        let (rows, cols) = problem.operator().shape();
        let worth_it = self.request.method.is_none()
            && !self.subject.is_model
            && rows.max(cols) < LARGE
            && Method::fastest(problem) == Method::StableCg;
        worth_it.then_some(Self { trial: Some(rows.min(cols).min(400) as u64 / 2), ..self })
    }

    fn method(&self) -> Result<(Spec, Option<&'static str>), Error> {
        if let Some(method) = &self.request.method {
            return Ok((method.clone(), None));
        } else if self.trial.is_some() {
            return Ok((Name::Cg.into(), Some("it converged before a basis would have paid")));
        }
        Ok(match with_problem(self.subject, |problem| Ok(Method::fastest(problem)))? {
            Method::StableCg => {
                (Name::StableCg.into(), Some("a product costs more than its basis does"))
            }
            _ => (Name::Cg.into(), Some("products are cheap, so a basis would not pay")),
        })
    }

    /// Runs this task, and then `other` in its place unless it converges or ends in an `acceptable` way.
    pub fn or_else(
        &self,
        acceptable: &[Stop],
        other: Self,
        observer: Observer,
    ) -> Result<Solution, Error> {
        let spent = match self.run(observer) {
            Ok(solution)
                if matches!(solution.stop, Stop::Converged | Stop::Interrupted)
                    || acceptable.contains(&solution.stop) =>
            {
                return Ok(solution);
            }
            Ok(dropped) => dropped.probe_products + dropped.products as usize,
            Err(
                error @ Error::Problem(sr_algos::Error::Apply(_) | sr_algos::Error::Interrupted),
            ) => return Err(error),
            Err(_) => 0,
        };
        other.run_after(spent, observer)
    }

    /// Stable CG's images come from a recurrence, which single-precision products ruin on an ill-conditioned
    /// Hessian. If it was chosen and has `failed`, plain CG gets ten times its products.
    pub fn retry_with_cg(
        &self,
        failed: &Solution,
        observer: Observer,
    ) -> Result<Option<Solution>, Error> {
        let Source::Matrix(problem) = &self.subject.source else { return Ok(None) };
        if self.request.method.is_some()
            || failed.spec.name() != Name::StableCg
            || !matches!(failed.stop, Stop::Stalled | Stop::Floor)
            || problem.form() != Form::Hessian
            || problem.operator().precision().products <= f64::EPSILON
        {
            return Ok(None);
        }
        let spent = failed.probe_products + failed.products as usize;
        let plain = Self { trial: Some(10 * spent as u64), ..*self }.run_after(spent, observer)?;
        let chosen_because = Some("stable CG stalled in single precision");
        Ok((plain.stop == Stop::Converged).then_some(Solution { chosen_because, ..plain }))
    }

    /// Counts the products that were `spent` on a dropped attempt too.
    fn run_after(&self, spent: usize, observer: Observer) -> Result<Solution, Error> {
        let solution = self.run(observer)?;
        Ok(Solution { probe_products: solution.probe_products + spent, ..solution })
    }

    pub fn run(&self, observer: Observer) -> Result<Solution, Error> {
        let Self { request, goal, preconditioner, .. } = *self;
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

        let steps = request
            .steps
            .unwrap_or(subject.default_step_limit())
            .min(self.trial.unwrap_or(u64::MAX));
        let settings = Settings { goal, steps, history: request.history || request.forecast };
        let watch_growth = request.noise.is_none()
            && subject.ridge == 0.0
            && !subject.is_model
            && matches!(subject.source, Source::Matrix(_));
        let mut watches = vec![(Pace::default(), Growth::default()); subject.description.targets];
        let outcome = with_problem(subject, |problem| {
            let guarded = (self.balance.is_some() || self.null > 0.0)
                .then(|| problem.guarded(self.balance, self.null));
            solve_observed(guarded.as_ref().unwrap_or(problem), &plan.method, settings, |step| {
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

        // A trial that fails is dropped, so it needs no chart and no explanation.
        let dropped = outcome.stop == Stop::Interrupted
            || (self.trial.is_some() && outcome.stop != Stop::Converged);
        let stuck = matches!(outcome.stop, Stop::Stalled | Stop::Floor) && !dropped;
        if stuck
            && self.null == 0.0
            && preconditioner.is_none()
            && let Some(null) = blurred_null(subject, &mut inquiry, &outcome)?
        {
            // The run may have fitted the matrix's rounding, with a huge solution.
            let spent = inquiry.products().0 + outcome.products as usize;
            drop(inquiry);
            return Self { null, ..*self }.run_after(spent, observer.into_inner());
        }
        let chart = (request.forecast && !dropped)
            .then(|| self.chart(&mut inquiry, &plan, &outcome))
            .transpose()?;
        let shortfall = if is_done(outcome.stop, goal) || dropped {
            Shortfall::default()
        } else if self.balance.is_some()
            && matches!(goal, Goal::Residual(share) if outcome.last.residual <= share)
        {
            let message =
                "the run ended before it had fitted the small columns; raise the step limit";
            Shortfall { message: Some(message.into()), ..Shortfall::default() }
        } else {
            let remaining = watches.iter().filter_map(|watch| watch.0.remaining()).max();
            let shortfall =
                explain(&mut inquiry, &plan, &outcome, goal, remaining, preconditioner.is_some())?;
            if request.noise.is_some() { shortfall.at_noise(outcome.stop) } else { shortfall }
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

    fn chart(&self, inquiry: &mut Inquiry, plan: &Plan, outcome: &Outcome) -> Result<Chart, Error> {
        let preconditioner = self.preconditioner;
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
