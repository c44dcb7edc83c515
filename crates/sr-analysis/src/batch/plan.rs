//! The schedule that a spec stands for under a batch.

use sr_algos::{Batch, Method, NoiseModel};
use sr_measure::Goal;
use sr_poly::{Rates, Schedule};

use super::noisy::Noisy;
use crate::method::plan::{Planner, Purpose};
use crate::text::rounded;
use crate::{Error, Name, Parameter, Spec, log_spaced};

/// With no number of steps given, `tuned` is designed for increasing round numbers of steps, up to this many, until one
/// design reaches the goal.
const MOST_TUNED_STEPS: u64 = 20_000;
/// The most times that an omitted learning rate is halved.
const HALVINGS: i32 = 40;

/// A schedule in the matrix's units, and the spec that names it in full.
pub(crate) struct BatchPlan {
    pub spec: Spec,
    pub schedule: Schedule,
}

/// What the parameters are chosen for.
#[derive(Clone, Copy)]
pub(crate) struct Aim {
    /// The share of the initial loss to reach.
    pub share: f64,
    /// Whether the user gave that share. If so, reaching it takes priority over the loss at the last step.
    pub is_given: bool,
    pub steps: Option<u64>,
}

impl Aim {
    /// The step at which to minimise the loss, or `None` if the aim is to reach the goal soonest.
    pub fn horizon(self) -> Option<u64> {
        self.steps.filter(|&steps| steps > 0 && !self.is_given)
    }
}

impl Spec {
    /// Refuses a method that has no schedule.
    pub(crate) fn check_batch(&self) -> Result<(), Error> {
        if self.name().is_adaptive() {
            return Err(self.refusal(
                "it needs the whole gradient, so it cannot take batches; choose sgd or tuned",
            ));
        }
        Ok(())
    }
}

impl Noisy<'_, '_> {
    /// Only `tuned`, and `sgd` with no learning rate, allow for the noise. Other methods are as at full batch.
    pub(crate) fn plan(&mut self, spec: &Spec, batch: Batch, aim: Aim) -> Result<BatchPlan, Error> {
        let (spec, scale) = (spec.clone().lasting(aim.steps)?, self.subject.loss_scale());
        match spec.name() {
            Name::Tuned => tuned(&self.model, spec, batch, aim),
            Name::Sgd if spec.get(Parameter::Lr).is_none() => {
                let unit = spec.clone().or(Parameter::Lr, 1.0).schedule(1.0)?;
                let rate = rounded(best_rate(&self.model, &unit, batch, aim)? / scale, 3);
                let spec = spec.or(Parameter::Lr, rate).completed();
                Ok(BatchPlan { schedule: spec.in_matrix_units(spec.schedule(1.0)?, scale)?, spec })
            }
            _ => {
                let goal = Goal::Loss(aim.share);
                let purpose = Purpose::new(aim.is_given.then_some(goal), goal, aim.steps);
                let plan = Planner::new(purpose).plan(self.probing, &spec)?;
                let Method::Scheduled(schedule) = plan.method else {
                    unreachable!("it was checked")
                };
                Ok(BatchPlan { spec: plan.spec, schedule })
            }
        }
    }
}

fn tuned(model: &NoiseModel, spec: Spec, batch: Batch, aim: Aim) -> Result<BatchPlan, Error> {
    let given = spec
        .get(Parameter::Steps)
        .map(|steps| steps as u64)
        .or(aim.steps.filter(|&steps| steps > 0));
    let last = if model.floor_share() < aim.share { MOST_TUNED_STEPS } else { 0 };
    let mut shorter =
        log_spaced(last).into_iter().filter(|&steps| (5..last).contains(&steps) && given.is_none());
    let (steps, schedule) = loop {
        let Some(steps) = shorter.next() else {
            let steps = given.unwrap_or(last.max(1000));
            break (steps, model.tuned_schedule(batch, steps)?.0);
        };
        let (schedule, loss) = model.tuned_schedule(batch, steps)?;
        if loss <= aim.share * model.initial_loss() {
            break (steps, schedule);
        }
    };
    Ok(BatchPlan { spec: spec.or(Parameter::Steps, steps as f64), schedule })
}

/// Tries half the largest stable rate, a quarter and so on, and returns the rate with the least loss at the last step.
/// With no last step, it returns the first rate whose noise floor is at most half the gap between the least loss and
/// the goal.
fn best_rate(model: &NoiseModel, unit: &Schedule, batch: Batch, aim: Aim) -> Result<f64, Error> {
    let (update, beta) = (unit.update(), unit.peak_rates().unwrap_or_default().beta);
    let half = 0.5 * model.largest_stable_rate(update, beta, batch);
    let room = aim.share * model.initial_loss() - model.floor();
    let mut least = f64::INFINITY;
    for alpha in (0..HALVINGS).map(|halving| half * 0.5_f64.powi(halving)) {
        if let Some(steps) = unit.end().or(aim.horizon()) {
            let last = model.walk(&unit.scaled(alpha)?, batch).nth(steps as usize - 1);
            let loss = last.map_or(f64::INFINITY, |last| last.loss());
            if loss >= std::mem::replace(&mut least, loss) {
                return Ok((2.0 * alpha).min(half));
            }
        } else if room <= 0.0
            || model.noise_floor(update, Rates { alpha, beta }, batch)? <= 0.5 * room
        {
            return Ok(alpha);
        }
    }
    Ok(half * 0.5_f64.powi(HALVINGS))
}
