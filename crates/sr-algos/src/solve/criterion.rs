//! A run's loss and residual in the problem's units, and whether they meet its goal.

use sr_measure::Goal;

use super::Record;
use super::methods::State;

pub(super) struct Criterion {
    pub goal: Goal,
    /// The problem's target over the run's.
    pub unit: f64,
    /// The squared descent at 0, plainly and in the norm of `M⁻¹`.
    pub reference: [f64; 2],
}

impl Criterion {
    /// With nothing to be relative to, the residual is absolute.
    fn relative(&self, start: f64, now: f64) -> f64 {
        if start > 0.0 { (now / start).sqrt() } else { now.sqrt() * self.unit }
    }

    /// The norms that the two residuals of a record are relative to.
    pub fn initial_residuals(&self) -> [f64; 2] {
        self.reference.map(|square| square.sqrt() * self.unit)
    }

    pub fn record(&self, state: &State) -> Record {
        Record {
            loss: state.loss * self.unit * self.unit,
            residual: self.relative(self.reference[0], state.plain_square),
            preconditioned: self.relative(self.reference[1], state.descent_square),
        }
    }

    /// Whether the loss or the residual has reached the goal. A goal for the error asks nothing of them.
    pub fn holds(&self, state: &State) -> bool {
        match self.goal {
            goal if goal.is_zero() => false,
            Goal::Loss(share) => state.misfit_square <= share * state.target_square,
            Goal::Residual(share) => self.relative(self.reference[0], state.plain_square) <= share,
            Goal::Error(_) => true,
        }
    }
}
