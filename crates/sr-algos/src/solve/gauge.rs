//! How far a run has come, in the problem's units and in each norm that it is judged by.

use sr_measure::{Form, Goal};
use sr_operator::Preconditioner;
use sr_operator::vector::dot;

use super::Record;
use super::stepper::State;
use crate::{Error, Problem};

/// A squared descent at 0, and now.
type Squares = (f64, f64);

pub(super) struct Gauge<'a> {
    /// The problem's target over the run's.
    pub unit: f64,
    /// The squared misfit and descent at 0.
    reference: (f64, f64),
    /// The preconditioner whose effect on the residual is undone in the records.
    plain: Option<(&'a Preconditioner, Squares)>,
    /// The preconditioner in whose norm the goal must hold too.
    balance: Option<(&'a Preconditioner, Squares)>,
}

impl<'a> Gauge<'a> {
    /// From the run's target and its descent at 0.
    pub fn new(
        problem: &Problem<'a>,
        unit: f64,
        target: &[f64],
        descent: &[f64],
    ) -> Result<Self, Error> {
        let reference = (dot(target, target), dot(descent, descent));
        if !(reference.0 + reference.1).is_finite() {
            return Err(Error::NotFinite);
        }
        let plain = problem.preconditioner.filter(|_| problem.plain_norm);
        Ok(Self {
            unit,
            reference,
            plain: plain.map(|s| (s, (s.undone_square(descent), 0.0))),
            balance: problem.balance.map(|s| (s, (s.image_square(descent), 0.0))),
        })
    }

    /// Takes note of a new descent.
    pub fn read(&mut self, descent: &[f64]) {
        if let Some((preconditioner, (_, now))) = &mut self.plain {
            *now = preconditioner.undone_square(descent);
        }
        if let Some((preconditioner, (_, now))) = &mut self.balance {
            *now = preconditioner.image_square(descent);
        }
    }

    /// In the norm of the records.
    fn squares(&self, state: &State) -> Squares {
        self.plain.map_or((self.reference.1, state.descent_square), |plain| plain.1)
    }

    /// With nothing to be relative to, the residual is absolute.
    fn relative(&self, (start, now): Squares) -> f64 {
        if start > 0.0 { (now / start).sqrt() } else { now.sqrt() * self.unit }
    }

    /// The norm that the records' residual is relative to.
    pub fn initial_residual(&self, state: &State) -> f64 {
        self.squares(state).0.sqrt() * self.unit
    }

    /// The relative residual in the norm that the method works in.
    pub fn own_residual(&self, state: &State) -> f64 {
        self.relative((self.reference.1, state.descent_square))
    }

    pub fn record(&self, state: &State) -> Record {
        let squares = self.squares(state);
        let loss = if state.form == Form::Gram { 0.5 * squares.1 } else { state.loss };
        Record { loss: loss * self.unit * self.unit, residual: self.relative(squares) }
    }

    /// Whether the records have reached `goal`.
    pub fn holds(&self, state: &State, goal: Goal) -> bool {
        let (start, now) = self.squares(state);
        match goal {
            _ if goal.is_zero() => false,
            Goal::Loss(share) if state.form == Form::Gram => now <= share * start,
            Goal::Loss(share) => state.misfit_square <= share * self.reference.0,
            Goal::Residual(share) => self.relative((start, now)) <= share,
        }
    }

    /// Whether the run is done. A least-squares residual is dominated by the largest columns, so where
    /// their scales are known, it must be as small with those scaled away.
    pub fn reached(&self, state: &State, goal: Goal) -> bool {
        let scaled = match (self.balance, self.plain) {
            (Some((_, squares)), _) => self.relative(squares),
            (_, Some(_)) if state.form == Form::Design => self.own_residual(state),
            _ => 0.0,
        };
        self.holds(state, goal) && !matches!(goal, Goal::Residual(share) if scaled > share)
    }
}
