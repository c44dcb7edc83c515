//! The loop of a run on mini-batches. The loss costs a pass over the matrix, so it is computed only where needed.

use sr_algos::{BatchRun, Record, Step, Stop};
use sr_operator::vector::largest;

use crate::{Callback, Error, Observer, Progress};

/// A run has diverged if its loss exceeds this many times the first, or its last loss [`ENDS_BELOW`] times the first.
const DIVERGED: f64 = 1e12;
const ENDS_BELOW: f64 = 10.0;
/// The steps between checks for overflow and calls to the observer. The losses of a history are computed for up to this
/// many iterates in one pass over the matrix.
const STRETCH: u64 = 32;

/// When a run stops, and what is recorded of it.
pub(super) struct Watch {
    pub limit: u64,
    /// The loss of the zero vector.
    pub initial_loss: f64,
    /// The share of the initial loss to reach. It is checked every `epoch` steps.
    pub goal: Option<f64>,
    pub epoch: u64,
    pub loss_scale: f64,
    pub history: bool,
    /// The steps, in order, at which the loss is to be drawn.
    pub drawn: Vec<u64>,
}

/// A run that has ended.
pub(super) struct Watched {
    pub stop: Stop,
    pub steps: u64,
    pub last: Record,
    pub history: Vec<Record>,
    /// The loss at the steps that are drawn, and at the last.
    pub curve: Vec<(u64, f64)>,
    /// Passes over the whole matrix.
    pub products: u64,
}

impl Watch {
    /// Why the run ends with this loss, if it does. `highest` is the larger of the losses of the zero vector and of the
    /// starting point.
    fn verdict(&self, step: u64, loss: f64, highest: f64) -> Option<Stop> {
        let is_last = step == self.limit;
        let is_checked = is_last || step.is_multiple_of(self.epoch);
        if !(0.0..=highest * if is_last { ENDS_BELOW } else { DIVERGED }).contains(&loss) {
            Some(Stop::Diverged)
        } else if is_checked && self.goal.is_some_and(|share| loss <= share * self.initial_loss) {
            Some(Stop::Converged)
        } else {
            is_last.then_some(Stop::StepLimit)
        }
    }

    pub fn run(
        &self,
        run: &mut BatchRun,
        observer: Observer,
        mut callback: Option<Callback>,
    ) -> Result<Watched, Error> {
        let (mut history, mut waiting, mut curve) = (Vec::new(), Vec::new(), Vec::new());
        let (mut products, mut residual, mut highest) = (0, 1.0, self.initial_loss);
        for step in 0.. {
            let (is_drawn, is_look) =
                (self.drawn.binary_search(&step).is_ok(), step % STRETCH == 0);
            let is_due =
                [0, self.limit].contains(&step) || (self.goal.is_some() && step % self.epoch == 0);
            let has_overflowed = is_look && !(0.0..1e150).contains(&largest(run.iterate()));
            let must_know = is_due || is_drawn || has_overflowed || callback.is_some();
            if is_look && observer(Progress::Solving { step, residual }).is_break() {
                return Err(sr_algos::Error::Interrupted.into());
            } else if must_know || self.history {
                waiting.extend(run.iterate());
            }
            let mut records = Vec::new();
            if must_know || (is_look && self.history) {
                records.extend(
                    run.records(&waiting)?.iter().map(|record| record.scaled(self.loss_scale)),
                );
                history.extend(records.iter().filter(|_| self.history));
                (waiting, products) = (Vec::new(), products + 1);
            }
            if let Some(&last) = records.last().filter(|_| must_know) {
                (residual, highest) =
                    (last.residual, if step == 0 { highest.max(last.loss) } else { highest });
                let seen = Step::new(step, last, run.iterate());
                let is_stopped =
                    callback.as_mut().is_some_and(|callback| callback(&seen).is_break());
                let stop = self
                    .verdict(step, last.loss, highest)
                    .or(is_stopped.then_some(Stop::Interrupted));
                curve.extend((is_drawn || stop.is_some()).then_some((step, last.loss)));
                if let Some(stop) = stop {
                    return Ok(Watched { stop, steps: step, last, history, curve, products });
                }
            }
            run.step()?;
        }
        unreachable!("the last step has a verdict")
    }
}
