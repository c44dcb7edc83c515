//! Estimates how far a run's iterate is from the solution.
//!
//! With `z = M⁻¹g` for the descent (negative gradient) `g`, the error is `(M⁻¹A)⁻¹ z`. So it is at most about `z` over
//! the least eigenvalue of `M⁻¹A`, and with a factorisation for `M` it is close to `z` itself. After a restart, the
//! distance that the iterate has moved is a second estimate, which the rounding of the iterate does not inflate.

use sr_measure::{Form, Goal};
use sr_operator::vector::{fused, largest};
use sr_operator::{Findings, Stored};

use super::methods::State;
use crate::{Job, Problem};

/// A step of refinement with a factorisation removes at least this share of the error.
const REFINEMENT: f64 = 0.5;
/// The error of a solution that is right but for its own rounding.
const LAST_DIGIT: f64 = 4.0 * f64::EPSILON;
/// A run that rounding has stopped counts as converged if its error is within this factor of what rounding explains,
/// and is at most `USEFUL`.
const EXPLAINED: f64 = 100.0;
/// The largest relative error with which such a run counts as converged.
const USEFUL: f64 = 0.1;

/// What is known of a problem beforehand, for estimating the error of its solution.
#[derive(Clone, Copy, Debug, Default)]
pub struct Known<'a> {
    /// The scale of each unknown. The error is then the larger of that in the 2-norm and that weighted by these scales.
    pub scales: Option<&'a [f64]>,
    /// The least positive eigenvalue of the preconditioned matrix. Without it, a run has only those that
    /// it meets, and the target may hide a smaller one: see [`extreme_eigenvalues`](crate::extreme_eigenvalues).
    pub lambda_min: Option<f64>,
    /// Set if the preconditioner is a factorisation of this very matrix, to that factorisation's findings. An adaptive
    /// method is then iterative refinement.
    pub factorised: Option<&'a Findings>,
}

/// A Ritz value below this share of the largest is rounding error. A design's threshold is squared, since its runs work
/// with singular values.
fn null_share(form: Form) -> f64 {
    match form {
        Form::Design => (450.0 * f64::EPSILON).powi(2),
        Form::Gram | Form::Hessian => 45.0 * f64::EPSILON,
    }
}

/// Whether a run has met an eigenvalue that rounding cannot tell from 0.
pub(super) fn has_met_null(state: &State, extremes: Option<(f64, f64)>) -> bool {
    extremes.is_some_and(|(_, highest)| state.ritz.has_below(null_share(state.form) * highest))
}

pub(super) struct Estimator<'a> {
    known: Known<'a>,
    /// The relative error to go on to: the smaller of the job's aim and an error goal.
    aim: Option<f64>,
    goal: Goal,
    /// The squared descent at 0.
    reference: f64,
    magnification: Option<f64>,
    stored: Option<Stored<'a>>,
    /// Whether the next recomputed residual is to be in doubled precision.
    doubled: bool,
    /// The iterate at the last recomputed residual.
    checked: Vec<f64>,
    /// The last running estimate, with its step and its squared descent.
    running: (f64, u64, f64),
    /// The error estimate from the last recomputed residual. `rounding` is the error that rounding alone explains.
    measured: f64,
    rounding: f64,
    /// No estimate is trusted below this.
    floor: f64,
    /// The factor by which the error in the 2-norm can exceed the error weighted by the unknowns' scales.
    leak: f64,
    /// The relative error that a factorisation's numerical null space adds.
    uncertainty: f64,
}

impl<'a> Estimator<'a> {
    pub fn new(problem: &'a Problem, job: Job<'a>, goal: Goal, reference: f64) -> Self {
        let Job { known, aim, .. } = job;
        let asked = if let Goal::Error(share) = goal { Some(share) } else { None };
        Self {
            known,
            aim: aim.into_iter().chain(asked).reduce(f64::min),
            goal,
            reference,
            magnification: problem.magnification(),
            // For a residual goal, the residual must come from the operator itself, not from a copy of its entries.
            stored: problem
                .operator()
                .stored()
                .or(asked.and(known.factorised).and_then(Findings::entries)),
            doubled: false,
            checked: Vec::new(),
            running: (f64::INFINITY, 0, 0.0),
            measured: f64::INFINITY,
            rounding: 0.0,
            floor: 0.0,
            leak: 1.0,
            uncertainty: 0.0,
        }
    }

    pub fn has_aim(&self) -> bool {
        self.aim.is_some()
    }

    /// The entries from which the next residual is to be recomputed in doubled precision, if it is.
    pub fn doubled(&self) -> Option<Stored<'a>> {
        self.stored.filter(|_| self.doubled)
    }

    fn is_direct(&self) -> bool {
        self.known.factorised.is_some()
    }

    /// The least positive eigenvalue of `M⁻¹A`, and the largest.
    pub fn extremes(&self, state: &State) -> Option<(f64, f64)> {
        if self.is_direct() {
            return Some((REFINEMENT, 1.0));
        }
        let known = self.known.lambda_min.map(|lowest| (lowest, lowest));
        let both = state.ritz.extremes(null_share(state.form)).into_iter().chain(known);
        both.reduce(|x, y| (x.0.min(y.0), x.1.max(y.1)))
    }

    /// `‖a·x + b·y‖`, in the 2-norm and weighted by the unknowns' scales.
    fn norms(&self, (a, x): (f64, &[f64]), (b, y): (f64, &[f64])) -> [f64; 2] {
        let sum = move |x: f64, y: f64| a * x + b * y;
        let Some(scales) = self.known.scales else {
            return [fused([], [x, y], move |[], [x, y]| ([], [sum(x, y).powi(2)]))[0].sqrt(); 2];
        };
        let part = |(x, y)| {
            fused([], [x, y, scales], move |[], [x, y, scale]| {
                ([], [sum(x, y).powi(2), (scale * sum(x, y)).powi(2)])
            })
        };
        let parts = x.chunks(scales.len()).zip(y.chunks(scales.len())).map(part);
        parts.fold([0.0; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]]).map(f64::sqrt)
    }

    /// The size of `change + factor·iterate` as a share of that of `iterate + ahead·change`.
    fn relative(&self, change: &[f64], factor: f64, iterate: &[f64], ahead: f64) -> f64 {
        // In this unit, the squares stay in range.
        let unit = largest(iterate).max(ahead * largest(change)).max(f64::MIN_POSITIVE).recip();
        let change_norms = self.norms((unit, change), (factor * unit, iterate));
        let norms = self.norms((ahead * unit, change), (unit, iterate));
        let share =
            |i: usize| if change_norms[i] == 0.0 { 0.0 } else { change_norms[i] / norms[i] };
        share(0).max(share(1))
    }

    /// The relative error that `search`, which is `M⁻¹` times the descent, implies.
    fn bound(&self, state: &State, search: &[f64], extremes: Option<(f64, f64)>) -> f64 {
        let share = self.relative(search, 0.0, &state.iterate, f64::from(self.is_direct()));
        match extremes {
            _ if share == 0.0 => 0.0,
            None => f64::INFINITY,
            // An iterate that has grown along the null space makes any error look small.
            Some((lowest, _)) if has_met_null(state, extremes) => {
                (share / lowest).max((state.descent_square / self.reference).sqrt())
            }
            Some((lowest, _)) => share / lowest,
        }
    }

    /// Estimates the error that rounding leaves, and decides whether to recompute the residual in doubled precision.
    fn assess(&mut self, state: &State, extremes: Option<(f64, f64)>) {
        let spread = extremes.map_or(1.0, |(lowest, highest)| highest / lowest);
        let condition = self.magnification.unwrap_or(1.0) * spread;
        let [plain, scaled] = self.norms((1.0, &state.iterate), (0.0, &state.iterate));
        self.rounding = state.rounding
            * match state.form {
                Form::Gram | Form::Hessian => condition,
                Form::Design => {
                    let fitted = (state.target_square - state.misfit_square).max(0.0).sqrt();
                    let size = fitted
                        .max(self.known.scales.map_or(0.0, |_| scaled))
                        .max(f64::MIN_POSITIVE);
                    condition.sqrt() + condition * state.misfit_square.sqrt() / size
                }
            };
        if let Some(findings) = self.known.factorised.filter(|_| self.stored.is_some()) {
            self.leak = (scaled / plain / findings.scales.extremes().0).max(1.0);
        }
        let Some(aim) = self.aim else { return };
        let needed = match self.goal {
            Goal::Error(share) if !self.is_direct() => share,
            Goal::Residual(share) => aim.min(share),
            _ => aim,
        };
        self.doubled = self.stored.is_some()
            && (self.magnification.is_none() || 10.0 * self.leak * self.rounding > needed);
        self.floor = match (self.doubled, self.stored.is_some() || self.is_direct()) {
            (true, _) => 4.0 * f64::EPSILON * f64::EPSILON * condition,
            (false, true) => self.rounding,
            // No floor is needed, since the recomputed residual's own rounding error shows in the estimate.
            (false, false) => 0.0,
        };
    }

    /// The estimate at which to stop.
    fn target(&self) -> f64 {
        // Going below the rounding of working precision takes a restart, which is cheap only with a factorisation.
        let enough = match self.goal {
            Goal::Error(share) if !self.is_direct() => share.min(self.rounding),
            _ => 0.0,
        };
        self.aim.map_or(f64::INFINITY, |aim| aim.max(enough).max(self.floor + f64::EPSILON))
    }

    /// Whether the descent from the recurrence says that the aim is reached. To save work, it checks only when that is
    /// likely, or when the steps have grown by a quarter.
    pub fn is_near(&mut self, state: &State, search: &[f64], step: u64) -> bool {
        if self.aim.is_none() {
            return true;
        }
        let (last, then, square) = self.running;
        let expected = last * (state.descent_square / square).sqrt();
        if expected > self.target() && step <= then + then / 4 {
            return false;
        }
        let extremes = self.extremes(state);
        self.assess(state, extremes);
        self.running = (self.bound(state, search, extremes), step, state.descent_square);
        self.running.0 <= 0.9 * self.target()
    }

    /// Estimates the error from the recurrence's `search` direction, if there is one, before the residual is
    /// recomputed.
    pub fn prepare(&mut self, state: &State, search: Option<&[f64]>) {
        if self.has_aim() {
            let extremes = self.extremes(state);
            self.assess(state, extremes);
            self.running.0 =
                search.map_or(f64::INFINITY, |search| self.bound(state, search, extremes));
        }
    }

    /// Takes note of a recomputed descent.
    pub fn measure(&mut self, state: &State, search: &[f64], step: u64) {
        let extremes = self.extremes(state);
        let bound = self.bound(state, search, extremes);
        self.measured = bound;
        if let Some(Findings { uncertainty, scales, .. }) = self.known.factorised {
            let each =
                state.iterate.chunks(scales.norms().len()).map(|x| uncertainty.of(x, scales));
            self.uncertainty = each.fold(0.0, f64::max);
        }
        if self.has_aim() && !self.is_direct() {
            if !self.checked.is_empty() {
                let moved = self.relative(&self.checked, -1.0, &state.iterate, 0.0);
                self.measured = bound.min(self.running.0 + moved);
            }
            self.checked.clone_from(&state.iterate);
            self.running = (bound, step, state.descent_square);
        }
    }

    /// Whether the last recomputed residual meets the aim, if there is one.
    pub fn is_reached(&self) -> bool {
        self.aim.is_none() || self.measured <= self.target()
    }

    /// The error estimate from the last recomputed residual, without the floors that `error` applies.
    pub fn measured(&self) -> f64 {
        self.measured
    }

    /// The estimate to report.
    pub fn error(&self) -> f64 {
        // Entries that were read from an operator came from products, so they carry its rounding errors.
        let read = self.known.factorised.and_then(Findings::entries).map_or(0.0, |_| self.rounding);
        self.measured.max(self.leak * self.floor + LAST_DIGIT).max(read) + self.uncertainty
    }

    /// Whether the estimate is as small as the conditioning allows.
    pub fn is_explained(&self) -> bool {
        self.measured <= USEFUL.min(EXPLAINED * (self.leak * self.rounding + self.uncertainty))
    }
}
