//! What a solve does next. It is a pure function of what is known so far.
//!
//! The rule is to factorise the matrix if that costs less than the iterations that are still expected, and
//! otherwise to iterate. All work is in the units of `Operator::cost`, each about 0.15 ns.

use sr_algos::Stop;
use sr_measure::Form;
use sr_operator::{Decomposition, Price};

use super::leg::Under;
use super::work::CONSISTENT;

/// A factorisation of at most this work, a few milliseconds, is always worth making for an answer accurate to rounding.
pub(super) const SMALL: f64 = 3e7;
/// A factorisation of at most this work is always worth making for an estimate of the error.
const TINY: f64 = 3e6;
/// No iteration is expected to take fewer steps than this.
const FEWEST_STEPS: f64 = 30.0;
/// A run's rate of convergence is extrapolated to at most this many times the work that it has done.
pub(super) const HORIZON: f64 = 8.0;
/// Refinement that stalls at a larger error than this has failed to contract.
const CONTRACTED: f64 = 0.1;

/// What a factorisation may be used for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// To solve the problem, since the user left the choice of method open.
    Solve,
    /// To check the error of the method that was asked for, and to finish where rounding stops that.
    Finish,
    /// Only to measure the error.
    Measure,
}

/// How the last run ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ending {
    /// There has been none, or it was stopped in favour of a factorisation.
    Open,
    /// Short of its goal, where another way might get further.
    Stuck,
    /// At its goal, at the user's step limit, or where nothing could get further.
    Over,
    /// Interrupted or diverged, so that there is nothing more to do.
    Abandoned,
}

/// How far a factor has been used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Factor {
    None,
    Fresh,
    Measured,
    Refined,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Situation {
    pub role: Role,
    /// The cheapest factorisation that is untried, fits in memory, and costs less than the step limit's work.
    pub offer: Option<(Decomposition, Price)>,
    /// Whether the matrix's entries are at hand. A product with any other operator may cost anything.
    pub is_stored: bool,
    pub factor: Factor,
    /// The work so far, and that which iterating is still expected to take.
    pub spent: f64,
    pub iterating: f64,
    /// The work that a factorisation is worth because the matrix may have eigenvalues that iterations cannot see.
    pub doubt: f64,
    /// Whether the goal needs the least eigenvalue, and it has not been searched for.
    pub must_search: bool,
    /// Whether a search has found the least eigenvalue.
    pub is_resolved: bool,
    pub ending: Ending,
    /// Whether a run that minimises the plain residual is untried, and might get further than the last.
    pub may_minimise: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    /// Learn more of the price of a sparse factor.
    Appraise,
    Factorise(Decomposition),
    /// Search for the least eigenvalue, from a random vector.
    Search,
    Iterate,
    /// Iterate with no preconditioner, for the shortest least-squares solution of a singular system.
    Minimise,
    /// Estimate the error of the best answer with the factor.
    Measure,
    /// Solve with the factor.
    Refine,
    Finish,
}

/// What is known when a run has ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct RunEnd {
    pub form: Form,
    pub stop: Stop,
    pub under: Under,
    pub residual: f64,
    pub error: Option<f64>,
    /// Under a factorisation, the relative error that may come from treating its smallest eigenvalues as 0.
    pub gap: Option<f64>,
    pub to_error: bool,
    /// Whether the user gave the step limit.
    pub has_step_limit: bool,
    /// Whether the method is an adaptive one that has not minimised the plain residual yet.
    pub could_minimise: bool,
    /// Whether an earlier run reached the goal.
    pub was_solved: bool,
    pub looks_singular: bool,
    pub is_single: bool,
}

impl RunEnd {
    /// Whether the solve should end here, because no other approach could do better or is allowed to try.
    fn is_final(&self) -> bool {
        match (self.stop, self.gap) {
            _ if self.was_solved => true,
            (Stop::StepLimit, _) => self.has_step_limit,
            // Without a gap between the kept eigenvalues and the rounding level, the eigenvalues that the factor drops
            // could still lower the residual.
            (_, Some(gap)) => {
                self.error.is_some_and(|error| error - gap < CONTRACTED)
                    && (self.to_error || gap < CONTRACTED)
            }
            // The residual has stalled at the rounding level, which no factorisation would improve on.
            (stop, None) => stop == Stop::Stalled && !self.to_error && self.residual < CONSISTENT,
        }
    }

    /// Whether the answer may not be the shortest least-squares solution. On a singular matrix, a preconditioner
    /// changes which solution is found and which residual is least, classical CG runs off along the null space,
    /// and in single precision a run fits the rounding.
    fn may_minimise(&self) -> bool {
        let is_cheap = matches!(self.under, Under::Diagonal | Under::Nystrom);
        let is_short = self.residual > CONSISTENT && self.could_minimise;
        match (self.stop, self.form) {
            (Stop::Converged, _) => is_cheap && self.looks_singular,
            (Stop::StepLimit | Stop::Diverged | Stop::Interrupted, _) => false,
            (_, Form::Design) => is_short && is_cheap,
            (_, Form::Gram) => {
                is_short
                    && (is_cheap || self.is_single || self.under == Under::Factor && !self.to_error)
            }
            (_, Form::Hessian) => is_short,
        }
    }
}

impl Situation {
    /// Before anything is known, for a problem whose steps take this much work.
    pub fn new(role: Role, is_stored: bool, must_search: bool, step_cost: f64) -> Self {
        Self {
            role,
            offer: None,
            is_stored,
            factor: Factor::None,
            spent: 0.0,
            iterating: FEWEST_STEPS * step_cost,
            doubt: 0.0,
            must_search,
            is_resolved: false,
            ending: Ending::Open,
            may_minimise: false,
        }
    }

    /// The situation during a run that has `done` this much work, of `spent` in all, and expects `remaining` more. A
    /// run that keeps underestimating gives way to a factorisation once it has spent twice that factorisation's price.
    pub fn during_run(self, spent: f64, done: f64, remaining: Option<f64>) -> Self {
        let iterating = remaining.unwrap_or(f64::INFINITY).min(HORIZON * done).max(0.5 * spent);
        Self { spent, iterating, ..self }
    }

    /// The situation after a run that ended as `end` says.
    pub fn after_run(self, end: RunEnd) -> Self {
        let (may_minimise, to_error) = (end.may_minimise(), end.to_error);
        // A converged solution that may not have the least norm is treated as having stopped at a floor.
        let stop = if may_minimise && end.stop == Stop::Converged { Stop::Floor } else { end.stop };
        let (ending, iterating) = match stop {
            Stop::Interrupted | Stop::Diverged => (Ending::Abandoned, 0.0),
            _ if stop == Stop::Converged || end.is_final() => (Ending::Over, 0.0),
            _ if self.role == Role::Measure && !to_error => (Ending::Stuck, 0.0),
            // A run that stopped at the null space, or at its residual's rounding level, has a usable answer, so a
            // factorisation is worth only a limited amount.
            Stop::Floor => (Ending::Stuck, HORIZON * self.spent),
            Stop::Stalled if !to_error => (Ending::Stuck, HORIZON * self.spent),
            _ => (Ending::Stuck, f64::INFINITY),
        };
        Self { ending, iterating, may_minimise, ..self }
    }

    /// The most that a factorisation is worth now.
    fn worth(&self) -> f64 {
        let regardless = match (self.role, self.ending, self.factor) {
            (_, _, Factor::Fresh | Factor::Measured)
            | (_, Ending::Over, Factor::Refined)
            | (_, Ending::Abandoned, _)
            | (Role::Measure, Ending::Open, _) => return 0.0,
            (Role::Solve | Role::Finish, Ending::Open | Ending::Stuck, _) => SMALL,
            _ if self.role == Role::Solve || self.is_resolved => 0.0,
            _ => TINY.max(self.spent / HORIZON),
        };
        self.iterating.max(self.doubt).max(if self.is_stored { regardless } else { 0.0 })
    }

    pub fn next(&self) -> Action {
        match self.offer.filter(|(_, price)| price.work <= self.worth()) {
            Some((_, price)) if !price.is_known => return Action::Appraise,
            Some((decomposition, _)) => return Action::Factorise(decomposition),
            None => {}
        }
        match (self.ending, self.factor, self.role) {
            (Ending::Open | Ending::Stuck, Factor::Fresh, Role::Solve)
            | (Ending::Stuck, Factor::Measured, Role::Finish) => Action::Refine,
            (Ending::Abandoned, ..) => Action::Finish,
            (Ending::Open, Factor::None, _) if self.must_search => Action::Search,
            (Ending::Open, ..) => Action::Iterate,
            (Ending::Stuck, Factor::Fresh, Role::Finish) => Action::Measure,
            (Ending::Stuck, ..) if self.may_minimise => Action::Minimise,
            (_, Factor::Fresh, _) => Action::Measure,
            _ => Action::Finish,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(work: f64, is_known: bool) -> Situation {
        let offer = Some((Decomposition::Cholesky, Price { work, bytes: 0.0, is_known }));
        Situation { offer, iterating: 1e9, ..Situation::new(Role::Solve, true, true, 1.0) }
    }

    #[test]
    fn it_factorises_when_that_costs_less_than_iterating() {
        let factorise = Action::Factorise(Decomposition::Cholesky);
        assert_eq!(offered(9e8, true).next(), factorise);
        assert_eq!(offered(9e8, false).next(), Action::Appraise);
        assert_eq!(offered(2e9, true).next(), Action::Search);
        assert_eq!(Situation { must_search: false, ..offered(2e9, true) }.next(), Action::Iterate);
        assert_eq!(Situation { offer: None, ..offered(1.0, true) }.next(), Action::Search);

        let small = Situation { iterating: 1.0, ..offered(SMALL, true) };
        assert_eq!(small.next(), factorise);
        assert_eq!(Situation { is_stored: false, ..small }.next(), Action::Search);
    }

    #[test]
    fn a_method_that_was_asked_for_runs_before_a_factor_is_used() {
        let next =
            |role, factor, ending| Situation { role, factor, ending, ..offered(1.0, true) }.next();
        assert_eq!(next(Role::Solve, Factor::Fresh, Ending::Open), Action::Refine);
        assert_eq!(next(Role::Finish, Factor::Fresh, Ending::Open), Action::Iterate);
        assert_eq!(next(Role::Finish, Factor::Fresh, Ending::Over), Action::Measure);
        assert_eq!(next(Role::Finish, Factor::Measured, Ending::Stuck), Action::Refine);
        assert_eq!(next(Role::Measure, Factor::Measured, Ending::Stuck), Action::Finish);
    }
}
