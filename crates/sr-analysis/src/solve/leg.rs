//! One run of a solve, and what watches it.

use std::ops::ControlFlow;

use sr_algos::{Job, Outcome, Problem, Settings, Step, Stop, solve_observed};
use sr_measure::{Form, Goal};
use sr_operator::vector::norm;

use super::SolveRequest;
use super::semiconvergence::Growth;
use super::shortfall::Pace;
use super::strategy::{Role, SMALL};
use super::work::CONSISTENT;
use crate::input::precondition::Built;
use crate::input::subject::Source;
use crate::{Error, Subject};

/// What is to be solved.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub subject: &'a Subject<'a>,
    pub problem: &'a Problem<'a>,
    pub request: &'a SolveRequest,
    /// The goal that the request gives, if any. `goal` is the one that the runs use.
    pub given: Option<Goal>,
    pub goal: Goal,
}

/// The preconditioner of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Under {
    Nothing,
    /// One that was asked for, unless it is a factorisation.
    Asked,
    Diagonal,
    Nystrom,
    Factor,
}

/// A run that has ended.
pub(super) struct Leg {
    pub outcome: Outcome,
    pub under: Under,
    /// Whether it minimised the plain residual.
    pub minimised: bool,
    /// The further steps that it would need to reach its goal, at its recent rate of convergence.
    pub remaining: Option<u64>,
    /// The growth of the solution's norm, for each target.
    pub growth: Vec<Growth>,
}

impl Leg {
    pub fn has_converged(&self) -> bool {
        self.outcome.stop == Stop::Converged
    }
}

impl Task<'_> {
    pub(super) fn role(&self) -> Role {
        let Self { subject, request, given, goal, .. } = *self;
        let to_error = matches!(goal, Goal::Error(_));
        // A preconditioner changes the iterates, so one is chosen only for a run that is meant to converge.
        let all_the_way =
            (to_error || matches!(goal, Goal::Residual(1e-300..))) && request.noise.is_none();
        let is_named = request.precondition.is_some() || subject.preconditioner.is_some();
        match &request.method {
            _ if is_named || !matches!(subject.source, Source::Matrix(_)) => Role::Measure,
            None if all_the_way && (given.is_some() || request.steps.is_none()) => Role::Solve,
            method
                if to_error && method.as_ref().is_none_or(|method| method.name().is_adaptive()) =>
            {
                Role::Finish
            }
            _ => Role::Measure,
        }
    }

    /// Whether a few hundred steps, or as many as there are unknowns, take only milliseconds.
    pub fn is_small(&self) -> bool {
        self.problem.step_cost() as f64 * self.problem.operator().shape().1.min(300) as f64 <= SMALL
    }

    /// Calls `work` with the problem under a preconditioner, if there is one.
    pub fn under<T>(
        &self,
        built: Option<&Built>,
        work: impl FnOnce(&Problem) -> Result<T, sr_algos::Error>,
    ) -> Result<T, Error> {
        let preconditioned =
            built.map(|built| self.problem.preconditioned(built.get())).transpose()?;
        work(preconditioned.as_ref().unwrap_or(self.problem)).map_err(|error| match error {
            sr_algos::Error::Indefinite { .. } if self.subject.preconditioner.is_some() => {
                Error::IndefiniteUnderPreconditioner
            }
            error => error.into(),
        })
    }

    /// Runs `job`. `watch` sees each step, with an estimate of the steps that remain at the run's recent rate.
    pub(super) fn run(
        &self,
        (under, built): (Under, Option<&Built>),
        job: Job,
        settings: Settings,
        mut watch: impl FnMut(&Step, Option<u64>) -> ControlFlow<()>,
    ) -> Result<Leg, Error> {
        let (form, targets) = (self.problem.form(), self.problem.targets().len());
        let (mut paces, mut growth) =
            (vec![Pace::default(); targets], vec![Growth::default(); targets]);
        let watches_growth = under != Under::Factor && self.may_fit_noise();
        let outcome = self.under(built, |problem| {
            solve_observed(problem, job, settings, |step| {
                paces[step.job].note(step.step, step.record, settings.goal);
                if watches_growth {
                    growth[step.job].note(step, form);
                }
                watch(step, paces[step.job].remaining())
            })
        })?;
        let remaining = paces.iter().filter_map(Pace::remaining).max();
        Ok(Leg { outcome, under, minimised: job.least_residual, remaining, growth })
    }

    /// Whether `later` is no worse an answer than `earlier`.
    pub(super) fn prefers(&self, later: &Leg, earlier: &Leg) -> bool {
        let (new, old) = (&later.outcome, &earlier.outcome);
        // In single precision, a smaller residual is a fit to the matrix's rounding.
        let is_single = self.problem.operator().precision().has_single_entries();
        match (new.stop, self.goal, self.problem.form()) {
            (stop, ..) if later.minimised && earlier.has_converged() && stop != Stop::Converged => {
                false
            }
            // A solution of smaller norm is preferred only if it fits as well as the earlier one.
            (Stop::Converged, _, Form::Design) if later.minimised => {
                let slack = CONSISTENT * norm(self.problem.target());
                new.last.loss.sqrt() <= (1.0 + 1e-9) * old.last.loss.sqrt() + slack
            }
            (Stop::Converged | Stop::Interrupted, ..) => true,
            (Stop::Floor, goal, _)
                if is_single || matches!(goal, Goal::Error(_)) && later.under == Under::Factor =>
            {
                true
            }
            (_, Goal::Error(_), _) if new.error.is_some() && old.error.is_some() => {
                new.error <= old.error
            }
            (_, _, Form::Design) => new.last.loss <= (1.0 + 1e-9) * old.last.loss,
            _ => new.last.residual <= 1.001 * old.last.residual,
        }
    }
}
