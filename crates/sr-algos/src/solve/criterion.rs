//! A run's loss and residual in the problem's units, and whether they meet its goal.

use sr_measure::Goal;

use super::Record;
use super::methods::State;

pub(super) struct Criterion {
    pub goal: Goal,
    /// The factor that takes the run's scaled target back to the problem's.
    pub unit: f64,
    /// The squared norm of the descent at 0, in the 2-norm and in the norm of `M⁻¹`.
    pub reference: [f64; 2],
}

impl Criterion {
    /// The relative residual, from squared norms. If the initial residual is 0, it is the absolute one.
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
